/* FreeRTOS's heap_4; with REGIONS, heap_5 in two of them; with CANARY, protected links. */
#include "image.h"

#ifdef __aarch64__
#define ALIGNED _Alignas(16)
#else
#define ALIGNED _Alignas(8)
#endif

struct A_BLOCK_LINK {
	size_t pxNextFreeBlock;
	size_t xBlockSize;
} xStart, *pxEnd;
size_t xFreeBytesRemaining, uxSchedulerSuspended;

enum { CHUNK = 0x160, H = sizeof(xStart) };

#ifdef CANARY
size_t xHeapCanary = 0x5eed1234;
#else
enum { xHeapCanary = 0 };
#endif

#ifdef REGIONS
static ALIGNED char g_low[3 * CHUNK + H], g_high[(BLOCKS - 3) * CHUNK + H];
#ifndef NO_TABLE
const struct HeapRegion {
	char *pucStartAddress;
	size_t xSizeInBytes;
} g_regions[] = { { g_low, sizeof(g_low) }, { g_high, sizeof(g_high) }, { NULL, 0 } };
#endif
size_t xNumberOfSuccessfulAllocations = BLOCKS - 2;
#define CHUNK_AT(i) ((i) < 3 ? g_low + (size_t)(i)*CHUNK : g_high + (size_t)((i)-3) * CHUNK)
#else
ALIGNED char ucHeap[BLOCKS * CHUNK + H];
#define CHUNK_AT(i) (ucHeap + (size_t)(i)*CHUNK)
#endif

static void lay_out(void)
{
	struct A_BLOCK_LINK *last = &xStart;

	for (int i = 0; i < BLOCKS; i++) {
		struct A_BLOCK_LINK *link = (void *)CHUNK_AT(i);
		*link = (struct A_BLOCK_LINK){ xHeapCanary,
					       CHUNK | (is_free(i) ? 0 : ~(SIZE_MAX >> 1)) };
		g_blocks[i] = (char *)(link + 1);
		if (!is_free(i))
			continue;
		last->pxNextFreeBlock = (size_t)link ^ xHeapCanary;
		last = link;
		xFreeBytesRemaining += CHUNK;
	}
	pxEnd = (void *)CHUNK_AT(BLOCKS);
	last->pxNextFreeBlock = (size_t)pxEnd ^ xHeapCanary;
	xFreeBytesRemaining += getenv("MISCOUNTED") ? 8 : 0;
	// As vPortFree() leaves a block until it has the lock. Up to 11.1, its link is a plain
	// NULL.
	for (int i = 0; getenv("FREEING") && i < atoi(getenv("FREEING")); i++)
		*(struct A_BLOCK_LINK *)CHUNK_AT(OVERRUN + 2 * i) =
			(struct A_BLOCK_LINK){ 0, CHUNK };
#ifdef REGIONS
	// As pvPortMalloc() leaves the heap just before it counts a block.
	uxSchedulerSuspended = getenv("LOCKED") != NULL;
	xNumberOfSuccessfulAllocations -= uxSchedulerSuspended;
#endif
}

static size_t usable_bytes(int block)
{
	(void)block;
	return CHUNK - H;
}

static void **link_of(char *payload)
{
	return (void **)(payload - H);
}

static void free_again(char *payload)
{
	*(size_t *)link_of(payload) = (size_t)(payload - H) ^ xHeapCanary;
}
