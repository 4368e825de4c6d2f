/* Dot product of 4-bit weights with Arm's DSP extension. One mask takes two weights from a word, for one SMLAD, so each
 * eight are stored in the order 2, 0, 6, 4, 3, 1, 7, 5: unsigned, two to a byte, the first in the high half.
 * Contract: count >= 1, and a multiple of 16 unless there is a tail; weights aligned to 4 bytes; reads weights up to the
 * next multiple of 16; needs 2 bytes of scratch for each weight that it reads, and one word. */

#include "hcc.h"
#include "kernels/dsp.h"

#define HCC_HAS_U4_DSP_TAIL 1
#define HCC_HAS_U4_DSP_LONG 1
#define HCC_HAS_U4_DSP_SHORT 1
#define HCC_HAS_HALF_BLOCKS 0

#define HCC_U4_DSP_ZERO_POINT 8

#if defined(HCC_DSP)

/* The first word cancels the zero point. Sums wrap modulo 2^32 on the way to a result that fits. */
static HCC_NOINLINE const void *hcc_prepare_u4_dsp(uint32_t *scratch, const int16_t *inputs, unsigned count)
{
    uint32_t total = 0;
#if HCC_HAS_U4_DSP_TAIL
    hcc_pad_pairs(scratch + 1, inputs, count);
#endif
    hcc_copy_pairs(scratch + 1, inputs, count);
    do {
        total -= (uint32_t)inputs[--count];
    } while (count != 0);
    scratch[0] = total * HCC_U4_DSP_ZERO_POINT;
    return scratch;
}

#define HCC_U4_DSP_TWO(shift, pair)                   \
    "and   %[half], %[mask], %[word]" shift "   \n\t" \
    "smlad %[sum], %[half], " pair ", %[sum]    \n\t"

#if HCC_HAS_U4_DSP_LONG
#define HCC_U4_DSP_EIGHT                                          \
    "ldr %[word], [%[w]], #4          \n\t"                       \
    "ldmia %[x]!, {r10, r11, r12, lr} \n\t"                       \
    HCC_U4_DSP_TWO("", "r10") HCC_U4_DSP_TWO(", lsr #4", "r11")   \
    HCC_U4_DSP_TWO(", lsr #8", "r12") HCC_U4_DSP_TWO(", lsr #12", "lr")

static HCC_NOINLINE int32_t hcc_dot_u4_dsp(const void *weights, const void *prepared, unsigned count)
{
    const char *const end = (const char *)weights + (count + 1) / 2;
    const int32_t *x = (const int32_t *)prepared;
    int32_t sum = *x++, word, half;
#if HCC_HAS_HALF_BLOCKS
    __asm__("1: " HCC_U4_DSP_EIGHT
#else
    __asm__("1: " HCC_U4_DSP_EIGHT HCC_U4_DSP_EIGHT
#endif
            "cmp %[w], %[end] \n\t"
            "blo 1b"
            : [sum] "+&r"(sum), [w] "+&r"(weights), [x] "+&r"(x), [word] "=&r"(word), [half] "=&r"(half)
            : [end] "r"(end), [mask] "r"(UINT32_C(0x000F000F))
            : "r10", "r11", "r12", "lr", "cc", "memory");
    return sum;
}
#endif

#if HCC_HAS_U4_DSP_SHORT
#define HCC_U4_DSP_EIGHT_AT(i)                                                                   \
    __asm__("ldr  %[word], [%[w], #" #i "/2]      \n\t"                                          \
            "ldrd %[a], %[b], [%[x], #2*" #i "+4] \n\t"                                          \
            HCC_U4_DSP_TWO("", "%[a]") HCC_U4_DSP_TWO(", lsr #4", "%[b]")                        \
            "ldrd %[a], %[b], [%[x], #2*" #i "+12]\n\t"                                          \
            HCC_U4_DSP_TWO(", lsr #8", "%[a]") HCC_U4_DSP_TWO(", lsr #12", "%[b]")               \
            : [sum] "+&r"(total), [word] "=&r"(word), [a] "=&r"(a), [b] "=&r"(b), [half] "=&r"(half) \
            : [w] "r"(weights), [x] "r"(prepared), [mask] "r"(UINT32_C(0x000F000F))              \
            : "memory")

static HCC_INLINE int32_t hcc_add_short(const void *weights, const void *prepared, unsigned count, int32_t sum)
{
    uint32_t total = (uint32_t)sum + *(const uint32_t *)prepared, word, a, b, half;
    HCC_U4_DSP_EIGHT_AT(0);
    if (count > 8) {
        HCC_U4_DSP_EIGHT_AT(8);
    }
    return (int32_t)total;
}
#endif

#else /* the same weights, in portable C */

#define hcc_prepare_u4_dsp NULL

static HCC_NOINLINE int32_t hcc_dot_u4_dsp(const void *weights, const void *inputs, unsigned count)
{
    const uint8_t *const w = (const uint8_t *)weights;
    const int16_t *const x = (const int16_t *)inputs;
    int32_t sum = 0;
    do {
        count--;
        const int pair = HCC_READ(w[count / 8 * 4 + count % 2 * 2 + count / 4 % 2]);
        sum += (int32_t)((count / 2 % 2 != 0 ? pair >> 4 : pair & 15) - HCC_U4_DSP_ZERO_POINT) * x[count];
    } while (count != 0);
    return sum;
}
#if HCC_HAS_U4_DSP_SHORT

static HCC_INLINE int32_t hcc_add_short(const void *weights, const void *inputs, unsigned count, int32_t sum)
{
    return sum + hcc_dot_u4_dsp(weights, inputs, count);
}
#endif

#endif
