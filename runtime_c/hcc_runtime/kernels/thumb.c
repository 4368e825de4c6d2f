/* Dot product of 8-bit weights for Cortex-M0+ and M3. */

#if defined(__GNUC__) && defined(__thumb__) && defined(__ARM_ARCH_PROFILE) && __ARM_ARCH_PROFILE == 'M'

/* Thumb's quick loads are unsigned bytes and several words at once. So weights are stored plus 128, inputs are widened
 * to words, and the first word takes the 128s back out. Sums wrap modulo 2^32 on the way to a result that fits. Zeros
 * fill up the last block of sixteen, and cancel whatever follows a row's end. */
typedef int32_t hcc_operand_t;
#define HCC_ROOM(count) (1 + ((count) + 15) / 16 * 16)

static const hcc_operand_t *hcc_arrange(hcc_operand_t *room, const int16_t *values, unsigned count)
{
    uint32_t total = 0;
#if HCC_HAS_REMAINDER
    for (unsigned i = count + 1; i < HCC_ROOM(count); i++) {
        ((volatile hcc_operand_t *)room)[i] = 0; /* volatile, or the compiler calls memset */
    }
#endif
    do {
        room[count] = values[count - 1];
        total -= (uint32_t)values[count - 1];
    } while (--count != 0);
    room[0] = (int32_t)(total * HCC_WEIGHT_OFFSET);
    return room;
}

#if defined(__thumb2__)
#define HCC_ADD_ONE(i, input) "ldrb %[w], [%[row], #" i "] \n\t mla %[sum], %[w], " input ", %[sum] \n\t"
#else
#define HCC_ADD_ONE(i, input) "ldrb %[w], [%[row], #" i "] \n\t muls %[w], " input " \n\t adds %[sum], %[w] \n\t"
#endif
#define HCC_ADD_TWO(i) "ldmia %[x]!, {r4, r5} \n\t" HCC_ADD_ONE(#i, "r4") HCC_ADD_ONE(#i "+1", "r5")

static int32_t hcc_dot(const hcc_weight_t *row, const hcc_operand_t *x, unsigned count)
{
    int32_t sum = *x++, w;
    const hcc_weight_t *const end = row + count;
    __asm__(".syntax unified \n"
            "1: \n\t"
            HCC_ADD_TWO(0) HCC_ADD_TWO(2) HCC_ADD_TWO(4) HCC_ADD_TWO(6)
            HCC_ADD_TWO(8) HCC_ADD_TWO(10) HCC_ADD_TWO(12) HCC_ADD_TWO(14)
            "adds %[row], #16    \n\t"
            "cmp  %[row], %[end] \n\t"
            "blo  1b"
            : [sum] "+&l"(sum), [row] "+&l"(row), [x] "+&l"(x), [w] "=&l"(w)
            : [end] "r"(end)
            : "r4", "r5", "cc", "memory");
    return sum;
}

#else
#include "loop.c"
#endif
