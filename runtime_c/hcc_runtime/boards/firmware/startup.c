/* From reset to main on Cortex-M and RISC-V. AVR uses avr-libc's start-up code. */
#include <stdint.h>

extern uint32_t data_in_flash[], data_start[], data_end[], bss_end[], stack_top[];

int main(void);

__attribute__((used)) void start(void)
{
    const uint32_t *from = data_in_flash;
    volatile uint32_t *to = data_start; /* volatile, so that the loops do not become library calls */
#ifdef __ARM_FP
    *(volatile uint32_t *)0xE000ED88 |= 0xFu << 20; /* CPACR: the floating-point and vector units */
    __asm__ volatile("dsb\n isb" : : : "memory");
#endif
    while (to < data_end) {
        *to++ = *from++;
    }
    while (to < bss_end) {
        *to++ = 0;
    }
    main();
}

#ifdef __riscv
__attribute__((naked, section(".boot"))) void reset(void)
{
    __asm__("la sp, stack_top\n j start");
}
#else
/* It sets the stack itself, since a debugger starts here without a reset. */
__attribute__((naked)) void reset(void)
{
    __asm__("cpsid i\n ldr r0, =stack_top\n mov sp, r0\n bl start\n .ltorg");
}

static void halt(void)
{
    for (;;) {
    }
}

__attribute__((used, section(".boot"))) static const struct {
    uint32_t *stack;
    void (*reset)(void), (*nmi)(void), (*hard_fault)(void);
} vectors = {stack_top, reset, halt, halt};
#endif
