/* Dot product of 8-bit weights for AVR: two 8-bit multiplications a weight, straight from program memory. */

#if defined(__GNUC__) && defined(__AVR_HAVE_MUL__) && defined(__AVR_HAVE_LPMX__)

/* An unsigned product needs no sign extension, so weights are stored plus 128, and every sum starts from the value that
 * takes the 128s back out. Sums wrap modulo 2^32 on the way to a result that fits. */
typedef struct {
    const int16_t *values;
    uint32_t start;
} hcc_operand_t;
#define HCC_ROOM(count) 1

static const hcc_operand_t *hcc_arrange(hcc_operand_t *room, const int16_t *values, unsigned count)
{
    uint32_t total = 0;
    room->values = values;
    do {
        total -= (uint32_t)*values++;
    } while (--count != 0);
    room->start = total * HCC_WEIGHT_OFFSET;
    return room;
}

/* Carries out of the sum's low half are counted, and added once a block. */
#define HCC_ADD_ONE                                                                          \
    "lpm %[w], Z+ \n\t"                                                                      \
    "ld %[part], X+ \n\t mul %[part], %[w] \n\t"                                             \
    "add %A[sum], r0 \n\t adc %B[sum], r1 \n\t adc %[carries], %[zero] \n\t"                 \
    "ld %[part], X+ \n\t mulsu %[part], %[w] \n\t sbc %D[sum], %[zero] \n\t"                 \
    "add %B[sum], r0 \n\t adc %C[sum], r1 \n\t adc %D[sum], %[zero] \n\t"
#define HCC_RUN(block)                                                                       \
    __asm__("clr %[carries] \n\t" block                                                      \
            "add %C[sum], %[carries] \n\t adc %D[sum], %[zero] \n\t clr __zero_reg__"        \
            : [sum] "+&r"(sum), "+&z"(row), "+&x"(values), [w] "=&a"(w), [part] "=&a"(part), \
              [carries] "=&r"(carries)                                                       \
            : [zero] "r"((uint8_t)0)                                                         \
            : "memory")

static int32_t hcc_dot(const hcc_weight_t *row, const hcc_operand_t *x, unsigned count)
{
    const int16_t *values = x->values;
    uint32_t sum = x->start;
    uint8_t w, part, carries;
#if HCC_HAS_REMAINDER
    for (uint8_t left = (uint8_t)(count % 8); left != 0; left--) {
        HCC_RUN(HCC_ADD_ONE);
    }
#endif
    for (unsigned blocks = count / 8; blocks != 0; blocks--) {
        HCC_RUN(HCC_ADD_ONE HCC_ADD_ONE HCC_ADD_ONE HCC_ADD_ONE HCC_ADD_ONE HCC_ADD_ONE HCC_ADD_ONE HCC_ADD_ONE);
    }
    return (int32_t)sum;
}

#else
#include "loop.c"
#endif
