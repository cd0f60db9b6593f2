/*
 * A bare-metal program on the toolchain's own C library. It loses some blocks and holds others,
 * prints "lost ADDRESS", "held ADDRESS" or "interior ADDRESS" for each, and then "ready".
 * Keys: 'o' overflows a block, 'l' loses one more, 's' allocates and frees for ever.
 */
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

// NOLINTBEGIN(performance-no-int-to-ptr,clang-analyzer-unix.Malloc,bugprone-reserved-identifier)
#define UART ((volatile uint32_t *)0x40004000)
#define SYSTICK ((volatile uint32_t *)0xe000e010)
#define SCB_ICSR (*(volatile uint32_t *)0xe000ed04)

enum { DATA, STATE, CONTROL, DIVIDER = 4 };
enum { TX_FULL = 1, RX_FULL = 2, CLEAR_SYSTICK = 1 << 25, TICK_CYCLES = 250000 };

struct reading {
	struct reading *next;
	uint32_t values[5];
};

extern char __heap_start[], __heap_end[], stack_top[], thread_data[];

struct reading *history;
char *cursor;
char *name;
char *neighbour;

void reset(void);
void *_sbrk(intptr_t more);
void *__aeabi_read_tp(void);

static const struct {
	void *stack;
	void (*entry)(void);
} vectors __attribute__((section(".vectors"), used)) = { stack_top, reset };

#ifdef __PICOLIBC__
__attribute__((naked)) void *__aeabi_read_tp(void)
{
	__asm__("ldr r0, =thread_data - 8; bx lr");
}
#else
void *_sbrk(intptr_t more)
{
	static char *heap_end = __heap_start;

	if (more > __heap_end - heap_end)
		return (void *)-1;
	heap_end += more;
	return heap_end - more;
}
#endif

static void print(const char *text)
{
	for (; *text; text++) {
		while (UART[STATE] & TX_FULL)
			continue;
		UART[DATA] = (uint8_t)*text;
	}
}

static void *allocate(const char *verdict, size_t size)
{
	void *block = calloc(1, size);
	char digits[] = " 0x00000000\n";

	for (int i = 0; i < 8; i++)
		digits[10 - i] = "0123456789abcdef"[(uintptr_t)block >> 4 * i & 15];
	print(verdict);
	print(digits);
	return block;
}

static struct reading *make_list(const char *verdict, int length)
{
	struct reading *head = NULL;

	while (length--) {
		struct reading *reading = allocate(verdict, sizeof(*reading));
		reading->next = head;
		head = reading;
	}
	return head;
}

static void plant(void)
{
	name = allocate("held", 24);
	neighbour = allocate("held", 24);
	history = make_list("held", 10);
	void *hole = malloc(200);
	make_list("lost", 5);
	struct reading *cycle = make_list("lost", 2);
	cycle->next->next = cycle;
	cursor = (char *)allocate("interior", 64) + 20;
	allocate("lost", 300);
	history->values[0] = (uintptr_t)allocate("held", 40);
	free(hole);
}

static void overflow(void)
{
	memset(name, 'A', (size_t)(neighbour - name));
	print("overflowed\n");
}

static void churn(void)
{
	for (;;)
		free(calloc(1, 100));
}

/** Sleeps until a key comes. A pending tick ends the sleep, though interrupts are masked. */
static char read_key(void)
{
	while (!(UART[STATE] & RX_FULL)) {
		SCB_ICSR = CLEAR_SYSTICK;
		__asm__ volatile("wfi");
	}
	return (char)UART[DATA];
}

/** What returned calls left on the stack and in registers would pass for pointers. */
static void forget(void)
{
	volatile uint32_t words[256];

	for (size_t i = 0; i < sizeof(words) / sizeof(words[0]); i++)
		words[i] = 0;
#ifdef __arm__
	__asm__ volatile("movs r0, #0; movs r1, #0; movs r2, #0; movs r3, #0; mov r12, r0"
			 :
			 :
			 : "r0", "r1", "r2", "r3", "r12");
#endif
}

void reset(void)
{
	__asm__ volatile("cpsid i");
	UART[DIVIDER] = 16;
	UART[CONTROL] = 3;
	SYSTICK[1] = TICK_CYCLES;
	SYSTICK[0] = 7;

	void *volatile on_stack = allocate("held", 48);
	plant();
	while (on_stack) {
		forget();
		print("ready\n");
		char key = read_key();
		if (key == 'o')
			overflow();
		if (key == 'l')
			allocate("lost", 400);
		if (key == 's')
			churn();
	}
}
// NOLINTEND(performance-no-int-to-ptr,clang-analyzer-unix.Malloc,bugprone-reserved-identifier)
