/*
 * A NuttX heap of two regions, with a delayed free and two tasks.
 * RELEASE is 103, 110 or 121 (and later); OWNERS adds pids and backtraces; POOL a pool; TLSF that
 * allocator; NESTED a second heap in a block of the first.
 */
#include "image.h"

#ifndef RELEASE
#define RELEASE 121
#endif
#ifdef OWNERS
#define OWNER    \
	int pid; \
	void *backtrace[3];
#else
#define OWNER
#endif
#if RELEASE < 121
#define HEADER OWNER uint32_t size, preceding;
#elif defined(TLSF)
#define HEADER size_t preceding, size;
#else
#define HEADER                  \
	size_t preceding, size; \
	OWNER
#endif

struct mm_allocnode_s {
	HEADER
};

struct mm_freenode_s {
	HEADER
	struct mm_freenode_s *flink, *blink;
};

struct queue {
	void **head;
};

struct mempool_s {
	size_t blocksize;
	struct queue queue, equeue;
	size_t nalloc;
};

struct mempool_multiple_s {
	struct mempool_s *pools;
	size_t npools, expandsize, minpoolsize;
};

struct mm_heap_s {
	struct {
		short semcount;
		int holder;
	} mm_lock;
	size_t mm_heapsize, mm_curused;
	void *mm_heapstart[2], *mm_heapend[2];
	int mm_nregions;
	struct mm_freenode_s mm_nodelist[1];
	void **mm_delaylist[1];
	struct mempool_multiple_s *mm_mpool;
#ifdef TLSF
	struct control_t {
		struct mm_freenode_s block_null, *blocks[1][1];
	} * mm_tlsf;
#else
	bool mm_nokasan;
#endif
} * g_mmheap, *g_kmmheap;

struct tcb_s {
	int pid;
	char name[8];
	char *stack_alloc_ptr, *stack_base_ptr;
	size_t adj_stack_size;
	struct {
		char *regs;
	} xcp;
} * *g_pidhash, *g_running_tasks[1];
uint8_t g_nx_initstate;
int g_npidhash, g_lastpid = 7;

enum { CHUNK = 0x160, H = sizeof(struct mm_allocnode_s), WORD = sizeof(size_t), SLAB = 256 };
enum { USED_BIT = RELEASE == 103 ? (int)0x80000000 : 1 };

static _Alignas(SLAB) char g_ram[2][0x4000];
static struct mm_heap_s g_heaps[2];
static struct mm_freenode_s *g_last_free;

struct cursor {
	struct mm_heap_s *heap;
	char *next;
	size_t previous;
	bool previous_is_free;
};

static void write_header(struct cursor *at, struct mm_allocnode_s *node, size_t size, bool used)
{
#if RELEASE < 121
	node->size = size;
	node->preceding = at->previous | (used ? USED_BIT : 0);
#elif defined(TLSF)
	node->size = (size - WORD) | !used | at->previous_is_free << 1;
	if (at->previous_is_free)
		node->preceding = (size_t)node - at->previous;
#else
	node->size = size | used | at->previous_is_free << 1;
	if (at->previous_is_free)
		node->preceding = at->previous;
#endif
#ifdef OWNERS
	node->pid = 7;
	node->backtrace[0] = __builtin_return_address(0);
#endif
}

static char *add(struct cursor *at, size_t size, bool used)
{
	struct mm_freenode_s *node = (void *)at->next;

	write_header(at, (void *)node, size, used);
	if (!used) {
		node->flink = g_last_free->flink;
		node->blink = g_last_free;
		g_last_free = g_last_free->flink = node;
	}
	at->heap->mm_curused += used ? size : 0;
	*at = (struct cursor){ at->heap, at->next + size, size, !used };
	return (char *)node + H;
}

static struct cursor open_region(struct mm_heap_s *heap, char *start)
{
	struct cursor at = { heap, start };

	heap->mm_lock.semcount = getenv("LOCKED") ? 0 : 1;
	heap->mm_lock.holder = atoi(getenv("LOCKED") ?: "-1");
	heap->mm_heapstart[heap->mm_nregions] = start;
#ifdef TLSF
	at.next -= WORD;
#else
	add(&at, H, true);
#endif
	return at;
}

static void close_region(struct cursor *at)
{
	struct mm_heap_s *heap = at->heap;
	char *start = heap->mm_heapstart[heap->mm_nregions];

#ifdef TLSF
	heap->mm_heapend[heap->mm_nregions++] = at->next + H;
#else
	heap->mm_heapend[heap->mm_nregions++] = at->next;
	add(at, H, true);
	at->next -= H;
#endif
	heap->mm_heapsize += at->next + H - start;
}

#ifdef POOL
/** One slab of seven blocks, of which the first is used and the others are free. */
static void add_pool(struct cursor *at)
{
	struct mempool_multiple_s *table = (void *)add(at, CHUNK, true);
	char *slab = (char *)(((size_t)add(at, 2 * SLAB + H, true) + SLAB - 1) & -SLAB);
	struct mempool_s *pool = (void *)(table + 1);

	*table = (struct mempool_multiple_s){ pool, 1, SLAB, 16 };
	*pool = (struct mempool_s){ 32, { (void *)(slab + 48) }, { (void *)(slab + 240) }, 1 };
	for (char *block = slab + 48; block < slab + 208; block += 32)
		*(char **)block = block + 32;
	at->heap->mm_mpool = table;
	printf("used %p\n", (void *)(slab + 16));
}
#endif

static void add_tasks(void)
{
	static char stack[256];
	static struct tcb_s tasks[] = { { 0, "idle" },
					{ 7, "sensor", stack, stack + 32, 224, { stack + 128 } } };
	static struct tcb_s *table[] = { &tasks[0], NULL, &tasks[1] };

	g_pidhash = table;
	g_npidhash = 3;
	g_running_tasks[0] = &tasks[1];
	g_nx_initstate = getenv("PANIC") ? 7 : 6;
}

static void lay_out(void)
{
	g_mmheap = &g_heaps[0];
	g_last_free = g_mmheap->mm_nodelist;
#ifdef TLSF
	static struct control_t control;
	g_mmheap->mm_tlsf = &control;
	g_last_free = control.block_null.flink = &control.block_null;
#endif
	// The second region lies below the first.
	struct cursor at = open_region(g_mmheap, g_ram[1] + 16);
	for (int i = 0; i < BLOCKS; i++)
		g_blocks[i] = add(&at, CHUNK, !is_free(i));
	close_region(&at);
	at = open_region(g_mmheap, g_ram[0] + 16);
	g_mmheap->mm_delaylist[0] = (void *)add(&at, CHUNK, true);
#ifdef POOL
	add_pool(&at);
#endif
#ifdef NESTED
	char *host = add(&at, 4 * CHUNK, true);
	struct cursor inner = open_region(g_kmmheap = &g_heaps[1], host);
	printf("used %p\n", (void *)add(&inner, CHUNK, true));
	close_region(&inner);
#endif
	close_region(&at);
#ifdef TLSF
	control.blocks[0][0] = control.block_null.flink;
	g_mmheap->mm_curused -= (BLOCKS - 1) * WORD;
#endif
	g_mmheap->mm_curused += getenv("MISCOUNTED") ? 8 : 0;
	g_last_free = NULL;
	add_tasks();
}

static size_t usable_bytes(int block)
{
	(void)block;
	return CHUNK - H + (RELEASE < 121 ? 0 : WORD);
}

static void **link_of(char *payload)
{
	return (void **)payload;
}

static void free_again(char *payload)
{
	struct mm_freenode_s *node = (void *)(payload - H);

	node->flink = node->blink = node;
}
