/* The firmware that `hcc flash` writes: the serial check on a polled UART, with no interrupts.
 * uart.h is made from the board's file. */
#include <stdint.h>

#define REG8(address) (*(volatile uint8_t *)(address))
#define REG32(address) (*(volatile uint32_t *)(address))

#include "uart.h"

void serial_check_start(void);
void serial_check_receive(uint8_t byte);

void serial_check_send(uint8_t byte)
{
    uart_send(byte);
}

int main(void)
{
    uart_setup();
    serial_check_start();
    for (;;) {
        serial_check_receive(uart_receive());
    }
}
