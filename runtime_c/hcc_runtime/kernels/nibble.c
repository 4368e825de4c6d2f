/* Dot product of 4-bit weights, two to a byte, the first in the high half. */

#include "in_place.c"

static int32_t hcc_dot(const hcc_weight_t *row, const hcc_operand_t *x, unsigned count)
{
    int32_t sum = 0;
#if HCC_HAS_REMAINDER
    if (count % 2 != 0) {
        sum = (int32_t)((HCC_READ(row[count / 2]) >> 4) - HCC_WEIGHT_OFFSET) * x[count - 1];
        if (--count == 0) {
            return sum;
        }
    }
#endif
    const hcc_operand_t *const end = x + count;
    do {
        const int pair = HCC_READ(*row);
        sum += (int32_t)((pair >> 4) - HCC_WEIGHT_OFFSET) * x[0];
        sum += (int32_t)((pair & 15) - HCC_WEIGHT_OFFSET) * x[1];
        row++;
        x += 2;
    } while (x != end);
    return sum;
}
