/* Dot product of 8-bit weights with Arm's DSP extension: SMLAD does two products at once. */

#if defined(__GNUC__) && defined(__ARM_FEATURE_DSP) && defined(__thumb2__) && defined(__ARMEL__)

/* SXTB16 takes bytes 0 and 2 from a word of weights, then 1 and 3, so inputs are paired in that order. Zeros fill up
 * the last block of sixteen, and cancel whatever follows a row's end. */
typedef uint32_t hcc_operand_t;
#define HCC_ROOM(count) (((count) + 15) / 16 * 8)
#define HCC_PAIR(low, high) ((uint32_t)(uint16_t)(low) | (uint32_t)(uint16_t)(high) << 16)

static const hcc_operand_t *hcc_arrange(hcc_operand_t *room, const int16_t *values, unsigned count)
{
    hcc_operand_t *pairs = room;
    const int16_t *const end = values + count / 4 * 4;
    for (; values != end; values += 4, pairs += 2) {
        pairs[0] = HCC_PAIR(values[0], values[2]);
        pairs[1] = HCC_PAIR(values[1], values[3]);
    }
#if HCC_HAS_REMAINDER
    for (unsigned left = count % 4; pairs != room + HCC_ROOM(count); pairs += 2, left = 0) {
        pairs[0] = HCC_PAIR(left > 0 ? values[0] : 0, left > 2 ? values[2] : 0);
        pairs[1] = HCC_PAIR(left > 1 ? values[1] : 0, 0);
    }
#endif
    return room;
}

#define HCC_ADD_FOUR(weights)                           \
    "ldrd   %[a], %[b], [%[x]], #8              \n\t" \
    "sxtb16 %[even], " weights "                \n\t" \
    "sxtb16 " weights ", " weights ", ror #8    \n\t" \
    "smlad  %[sum], %[even], %[a], %[sum]       \n\t" \
    "smlad  %[sum], " weights ", %[b], %[sum]   \n\t"
#define HCC_ADD_EIGHT "ldrd %[w0], %[w1], [%[row]], #8 \n\t" HCC_ADD_FOUR("%[w0]") HCC_ADD_FOUR("%[w1]")

static int32_t hcc_dot(const hcc_weight_t *row, const hcc_operand_t *x, unsigned count)
{
    int32_t sum = 0;
    unsigned blocks = (count + 15) / 16;
    do {
        uint32_t w0, w1, even, a, b;
        __asm__(HCC_ADD_EIGHT HCC_ADD_EIGHT
                : [sum] "+r"(sum), [row] "+r"(row), [x] "+r"(x), [w0] "=&r"(w0), [w1] "=&r"(w1), [even] "=&r"(even),
                  [a] "=&r"(a), [b] "=&r"(b)
                :
                : "memory");
    } while (--blocks != 0);
    return sum;
}

#else
#include "loop.c"
#endif
