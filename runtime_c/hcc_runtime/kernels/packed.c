/* Dot product of weights that are packed end to end, highest bit first. Each row starts on a byte. */

#include "in_place.c"

#define HCC_WINDOW_BITS ((int)sizeof(unsigned) * CHAR_BIT)

static int32_t hcc_dot(const hcc_weight_t *row, const hcc_operand_t *x, unsigned count)
{
    const hcc_operand_t *const end = x + count;
    int32_t sum = 0;
    unsigned window = 0;               /* the next weight is at its top */
    int spare = HCC_WINDOW_BITS - 8;   /* how far to shift a new byte, so that it follows the bits held */
    do {
        if (spare > HCC_WINDOW_BITS - 8 - HCC_BITS) {
            window |= (unsigned)HCC_READ(*row) << spare;
            spare -= 8;
            row++;
        }
        sum += (int32_t)((int)window >> (HCC_WINDOW_BITS - HCC_BITS)) * *x++;
        window <<= HCC_BITS;
        spare += HCC_BITS;
    } while (x != end);
    return sum;
}
