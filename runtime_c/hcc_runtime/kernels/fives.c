/* Dot product of 5-bit weights, eight from every five bytes, highest bit first. Each row starts on a byte. */

#include "in_place.c"

#define HCC_BYTE(i) (uint32_t)HCC_READ(row[i])
#define HCC_ADD_TOP(window, i) sum += ((int32_t)(window) >> 27) * x[i]

static int32_t hcc_dot(const hcc_weight_t *row, const hcc_operand_t *x, unsigned count)
{
    const hcc_operand_t *const end = x + count / 8 * 8;
    int32_t sum = 0;
    for (; x != end; x += 8, row += 5) {
        uint32_t window = HCC_BYTE(0) << 24 | HCC_BYTE(1) << 16 | HCC_BYTE(2) << 8 | HCC_BYTE(3);
        HCC_ADD_TOP(window, 0);
        HCC_ADD_TOP(window << 5, 1);
        HCC_ADD_TOP(window << 10, 2);
        HCC_ADD_TOP(window << 15, 3);
        HCC_ADD_TOP(window << 20, 4);
        HCC_ADD_TOP(window << 25, 5);
        window = window << 8 | HCC_BYTE(4);
        HCC_ADD_TOP(window << 22, 6);
        HCC_ADD_TOP(window << 27, 7);
    }
#if HCC_HAS_REMAINDER
    for (unsigned bit = 0; bit != count % 8 * 5; bit += 5, x++) {
        const uint32_t window = HCC_BYTE(bit / 8) << 24 | HCC_BYTE((bit + 4) / 8) << 16;
        HCC_ADD_TOP(window << bit % 8, 0);
    }
#endif
    return sum;
}
