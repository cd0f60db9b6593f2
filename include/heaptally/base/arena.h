/**
 * @file
 * Memory that is handed out piece by piece and freed all at once. A zeroed arena is ready.
 *
 * Every function gives NULL when memory runs out. Threading: one thread at a time.
 */
#ifndef HT_BASE_ARENA_H
#define HT_BASE_ARENA_H

#include <stdarg.h>
#include <stddef.h>

#include "heaptally/base/cleanup.h"

struct ht_arena {
	struct ht_arena_chunk *chunks;
	char *next;
	size_t left_bytes;
	size_t total_bytes;
};

void ht_arena_deinit(struct ht_arena *arena);

/** Zeroed room for @p count items, aligned for pointers and 64-bit numbers. */
void *ht_arena_alloc(struct ht_arena *arena, size_t count, size_t item_size);
#define ht_arena_new(arena, type, count) ((type *)ht_arena_alloc(arena, count, sizeof(type)))

/** A copy of @p size bytes with a NUL after them. */
void *ht_arena_copy(struct ht_arena *arena, const void *bytes, size_t size);
char *ht_arena_printf(struct ht_arena *arena, const char *format, ...) HT_PRINTF(2, 3);
char *ht_arena_vprintf(struct ht_arena *arena, const char *format, va_list arguments)
	HT_PRINTF(2, 0);

#endif
