// The demo firmware's devices on QEMU's virt board.
#include "board.h"

#define UART_DATA (*(volatile uint8_t *)0x10000000)
#define UART_STATUS (*(volatile uint8_t *)0x10000005)
#define POWER_CONTROL (*(volatile uint32_t *)0x00100000)
#define TIMER_COMPARE (*(volatile uint64_t *)0x02004000)
#define TIMER_NOW (*(volatile uint64_t *)0x0200bff8)

enum {
	UART_RX_READY = 0x01,
	UART_TX_EMPTY = 0x20,
	POWER_OFF = 0x5555,
	POWER_RESET = 0x7777,
	TIMER_COUNTS_PER_TICK = 10000 * BOARD_TICK_MS,
};

const char board_name[] = "risc-v rv-virt";
const bool board_log_timestamps = false;

// The UART works as it comes out of reset, and setting up its FIFO would drop early input.
void board_init(void)
{
}

void board_putc(char c)
{
	while (!(UART_STATUS & UART_TX_EMPTY))
		continue;
	UART_DATA = (uint8_t)c;
}

int board_getc(void)
{
	return UART_STATUS & UART_RX_READY ? UART_DATA : -1;
}

void board_idle(void)
{
	TIMER_COMPARE = TIMER_NOW + TIMER_COUNTS_PER_TICK;
	__asm__ volatile("wfi");
}

// Dividing in two steps keeps to 32 bits, for which no helper from libgcc is needed.
uint32_t board_ticks(void)
{
	return (uint32_t)(TIMER_NOW / 32) / (TIMER_COUNTS_PER_TICK / 32);
}

void board_reset(void)
{
	POWER_CONTROL = POWER_RESET;
	for (;;)
		board_idle();
}

void board_poweroff(void)
{
	POWER_CONTROL = POWER_OFF;
	for (;;)
		board_idle();
}
