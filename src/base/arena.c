#include "heaptally/base/arena.h"

#include <stdint.h>
#include <stdio.h>
#include <string.h>

enum { ALIGNMENT = 8, SMALLEST_CHUNK = 4096, LARGEST_CHUNK = 1 << 20 };

struct ht_arena_chunk {
	struct ht_arena_chunk *older;
	uint64_t room[];
};

void ht_arena_deinit(struct ht_arena *arena)
{
	while (arena->chunks) {
		struct ht_arena_chunk *chunk = arena->chunks;
		arena->chunks = chunk->older;
		free(chunk);
	}
	*arena = (struct ht_arena){ 0 };
}

void *ht_arena_alloc(struct ht_arena *arena, size_t count, size_t item_size)
{
	size_t size = 0;
	if (__builtin_mul_overflow(count, item_size, &size) || size > SIZE_MAX / 2)
		return NULL;
	size = (HT_MAX(size, 1) + ALIGNMENT - 1) & ~(size_t)(ALIGNMENT - 1);

	if (size > arena->left_bytes) {
		size_t usual = HT_MIN(HT_MAX(arena->total_bytes, SMALLEST_CHUNK), LARGEST_CHUNK);
		size_t room = HT_MAX(size, usual);
		struct ht_arena_chunk *chunk = calloc(1, sizeof(*chunk) + room);
		if (!chunk)
			return NULL;
		chunk->older = arena->chunks;
		arena->chunks = chunk;
		arena->next = (char *)chunk->room;
		arena->left_bytes = room;
		arena->total_bytes += room;
	}
	void *piece = arena->next;
	arena->next += size;
	arena->left_bytes -= size;
	return piece;
}

void *ht_arena_copy(struct ht_arena *arena, const void *bytes, size_t size)
{
	char *copy = ht_arena_alloc(arena, size + 1, 1);
	if (copy && size)
		memcpy(copy, bytes, size);
	return copy;
}

char *ht_arena_vprintf(struct ht_arena *arena, const char *format, va_list arguments)
{
	va_list trial;
	va_copy(trial, arguments);
	int length = vsnprintf(NULL, 0, format, trial);
	va_end(trial);

	char *text = length < 0 ? NULL : ht_arena_alloc(arena, (size_t)length + 1, 1);
	if (text)
		vsnprintf(text, (size_t)length + 1, format, arguments);
	return text;
}

char *ht_arena_printf(struct ht_arena *arena, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	char *text = ht_arena_vprintf(arena, format, arguments);
	va_end(arguments);
	return text;
}
