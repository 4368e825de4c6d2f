/* Dot product of 8-bit weights, sixteen at a time, in portable C. */

#include "in_place.c"

#define HCC_ADD_ONE(i) sum += (int32_t)HCC_READ(row[i]) * x[i]
#define HCC_ADD_FOUR(i) HCC_ADD_ONE(i); HCC_ADD_ONE(i + 1); HCC_ADD_ONE(i + 2); HCC_ADD_ONE(i + 3)

static int32_t hcc_dot(const hcc_weight_t *row, const hcc_operand_t *x, unsigned count)
{
    int32_t sum = 0;
#if HCC_HAS_REMAINDER
    for (; count % 16 != 0; count--, row++, x++) {
        HCC_ADD_ONE(0);
    }
    if (count == 0) {
        return sum;
    }
#endif
    const hcc_weight_t *const end = row + count;
    do {
        HCC_ADD_FOUR(0);
        HCC_ADD_FOUR(4);
        HCC_ADD_FOUR(8);
        HCC_ADD_FOUR(12);
        row += 16;
        x += 16;
    } while (row != end);
    return sum;
}
