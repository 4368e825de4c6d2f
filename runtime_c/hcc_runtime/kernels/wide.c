/* Dot product of 16-bit weights. Each product drops 8 fraction bits, which keeps the sum within 32. */

#include "in_place.c"

static int32_t hcc_dot(const hcc_weight_t *row, const hcc_operand_t *x, unsigned count)
{
    int32_t sum = 0;
    do {
        count--;
        sum += ((int32_t)HCC_READ(row[count]) * x[count]) >> 8;
    } while (count != 0);
    return sum;
}
