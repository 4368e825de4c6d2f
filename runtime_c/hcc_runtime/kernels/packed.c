/* Dot product of weights that are packed end to end, lowest bit first. Each row starts on a byte. */

#include "in_place.c"

static int32_t hcc_dot(const hcc_weight_t *row, const hcc_operand_t *x, unsigned count)
{
    int32_t sum = 0;
    unsigned window = 0;
    int held = 0; /* bits in the window */
    do {
        if (held < HCC_BITS) {
            window |= (unsigned)HCC_READ(*row) << held;
            held += 8;
            row++;
        }
        sum += (int32_t)((int)(window % (1u << HCC_BITS)) - HCC_WEIGHT_OFFSET) * *x++;
        window >>= HCC_BITS;
        held -= HCC_BITS;
    } while (--count != 0);
    return sum;
}
