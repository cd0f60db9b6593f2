/* The heap of NEWLIB, of NANO, or of PICOLIBC as from 1.8.12 on. */
#include "image.h"

enum { CHUNK = 0x160, WORD = sizeof(size_t), TOP = 0x400 };

static _Alignas(16) char g_ram[BLOCKS * CHUNK + TOP];

#ifdef NEWLIB
enum { H = 2 * WORD, NEXT = H, BIN = 40 };
char *__malloc_av_[2 * 128 + 2], *__malloc_sbrk_base;
size_t __malloc_current_mallinfo[10];

static void lay_out(void)
{
	for (int i = 1; i < 128; i++)
		__malloc_av_[2 * i + 2] = __malloc_av_[2 * i + 3] = (char *)&__malloc_av_[2 * i];
	for (int i = 0; i <= BLOCKS; i++) {
		size_t *chunk = (void *)(g_ram + (size_t)i * CHUNK);
		chunk[0] = is_free(i - 1) ? CHUNK : 0;
		chunk[1] = (i < BLOCKS ? CHUNK : TOP) | !is_free(i - 1);
		if (i < BLOCKS)
			g_blocks[i] = (char *)&chunk[2];
		if (!is_free(i))
			continue;
		char **bin = &__malloc_av_[2 * (BIN + i)];
		bin[2] = bin[3] = (char *)chunk;
		chunk[2] = chunk[3] = (size_t)bin;
	}
	__malloc_av_[2] = g_ram + (size_t)BLOCKS * CHUNK;
	__malloc_sbrk_base = g_ram;
	__malloc_current_mallinfo[0] = sizeof(g_ram);
}
#else
enum { H = WORD };
char *__malloc_free_list, *__malloc_sbrk_start;
#ifdef PICOLIBC
enum { NEXT = 0, FREE_BIT = 1 };
#define BREAK __malloc_sbrk_top
#else
enum { NEXT = H, FREE_BIT = 0 };
#define BREAK g_heap_cursor
#endif
char *BREAK;

static void lay_out(void)
{
	for (int i = BLOCKS - 1; i >= 0; i--) {
		*(size_t *)(g_ram + (size_t)i * CHUNK) = CHUNK | (is_free(i) ? FREE_BIT : 0);
		g_blocks[i] = g_ram + (size_t)i * CHUNK + H;
		if (!is_free(i))
			continue;
		*link_of(g_blocks[i]) = __malloc_free_list;
		__malloc_free_list = g_blocks[i] - NEXT;
	}
	__malloc_sbrk_start = g_ram;
	BREAK = g_ram + (size_t)BLOCKS * CHUNK;
	// What an earlier boot left beyond the break looks like one more chunk.
	*(size_t *)BREAK = CHUNK;
}
#endif

static size_t usable_bytes(int block)
{
	(void)block;
	return CHUNK - WORD;
}

static void **link_of(char *payload)
{
	return (void **)payload;
}

static void free_again(char *payload)
{
	*link_of(payload) = payload - NEXT;
}
