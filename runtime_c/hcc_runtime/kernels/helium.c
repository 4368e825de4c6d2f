/* Dot product of 8-bit weights with Arm's Helium: eight products at once, and the loop masks its own last round. */

#if defined(__GNUC__) && defined(__ARM_FEATURE_MVE) && defined(__ARMEL__)

#include "in_place.c"

static int32_t hcc_dot(const hcc_weight_t *row, const hcc_operand_t *x, unsigned count)
{
    int32_t sum = 0;
    __asm__("dlstp.16    lr, %[count]       \n"
            "1:                             \n\t"
            "vldrb.s16   q0, [%[row]], #8   \n\t"
            "vldrh.u16   q1, [%[x]], #16    \n\t"
            "vmladava.s16 %[sum], q0, q1    \n\t"
            "letp        lr, 1b"
            : [sum] "+&Te"(sum), [row] "+&l"(row), [x] "+&r"(x)
            : [count] "r"(count)
            : "lr", "d0", "d1", "d2", "d3", "memory");
    return sum;
}

#else
#include "loop.c"
#endif
