/* Dot product of 8-bit weights: the smallest form. */

#include "in_place.c"

static int32_t hcc_dot(const hcc_weight_t *row, const hcc_operand_t *x, unsigned count)
{
    int32_t sum = 0;
    do {
        count--;
#if HCC_HAS_WEIGHT_OFFSET
        sum += (int32_t)(HCC_READ(row[count]) - HCC_WEIGHT_OFFSET) * x[count];
#else
        sum += (int32_t)HCC_READ(row[count]) * x[count];
#endif
    } while (count != 0);
    return sum;
}
