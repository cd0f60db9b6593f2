// The demo firmware's devices on QEMU's mps2-an385.
#include "board.h"

// NOLINTNEXTLINE(performance-no-int-to-ptr): devices are at fixed addresses.
#define REGISTER(address) (*(volatile uint32_t *)(address))
#define UART_DATA REGISTER(0x40004000)
#define UART_STATE REGISTER(0x40004004)
#define UART_CONTROL REGISTER(0x40004008)
#define UART_DIVIDER REGISTER(0x40004010)
#define COUNTER_100HZ REGISTER(0x40028014)
#define SYSTICK_CONTROL REGISTER(0xe000e010)
#define SYSTICK_RELOAD REGISTER(0xe000e014)
#define SCB_ICSR REGISTER(0xe000ed04)
#define SCB_AIRCR REGISTER(0xe000ed0c)

enum {
	CLOCK_HZ = 25000000,
	UART_TX_FULL = 1,
	UART_RX_FULL = 2,
	UART_ENABLE_TX_RX = 3,
	SYSTICK_RUN_AND_PEND = 7,
	ICSR_CLEAR_SYSTICK = 1 << 25,
	AIRCR_RESET = 0x05fa0004,
	SEMIHOSTING_EXIT = 0x18,
	SEMIHOSTING_EXIT_SUCCESS = 0x20026,
};

const char board_name[] = "arm mps2-an385";
const bool board_log_timestamps = true;

void board_init(void)
{
	UART_DIVIDER = CLOCK_HZ / 115200;
	UART_CONTROL = UART_ENABLE_TX_RX;
	SYSTICK_RELOAD = CLOCK_HZ / 1000 * BOARD_TICK_MS - 1;
	SYSTICK_CONTROL = SYSTICK_RUN_AND_PEND;
}

void board_putc(char c)
{
	while (UART_STATE & UART_TX_FULL)
		continue;
	UART_DATA = (uint8_t)c;
}

int board_getc(void)
{
	return UART_STATE & UART_RX_FULL ? (uint8_t)UART_DATA : -1;
}

// A pending tick ends the sleep even though it is masked.
void board_idle(void)
{
	SCB_ICSR = ICSR_CLEAR_SYSTICK;
	__asm__ volatile("wfi");
}

uint32_t board_ticks(void)
{
	return COUNTER_100HZ;
}

void board_reset(void)
{
	SCB_AIRCR = AIRCR_RESET;
	for (;;)
		board_idle();
}

// The board has no power switch, so this needs QEMU's -semihosting.
void board_poweroff(void)
{
	register uint32_t operation __asm__("r0") = SEMIHOSTING_EXIT;
	register uint32_t reason __asm__("r1") = SEMIHOSTING_EXIT_SUCCESS;

	__asm__ volatile("bkpt 0xab" : : "r"(operation), "r"(reason));
	for (;;)
		board_idle();
}
