/*
 * What the programs here share. Each lays out one allocator's heap in its own globals, does the
 * damage that its second argument names, and writes the globals to the file in its first argument.
 * It prints "ram ADDRESS", "used ADDRESS" for each used block, and "culprit ADDRESS".
 */
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { BLOCKS = 24, FREED = 5, ALSO_FREED = 17, OVERRUN = 9, ALSO_OVERRUN = 19 };

extern char __init_array_start[], _end[];
char *g_blocks[BLOCKS];
struct {
	int id;
	char *buffer;
} g_session;

/** Each program defines these four. */
static void lay_out(void);
/** Where the allocator links a freed block, and how it would leave one that is freed again. */
static void **link_of(char *payload);
static void free_again(char *payload);
static size_t usable_bytes(int block);

static bool is_free(int block)
{
	return block == FREED || block == ALSO_FREED;
}

static void overflow(int block, size_t beyond)
{
	memset(g_blocks[block], 'A', usable_bytes(block) + beyond);
	printf("culprit %p\n", (void *)g_blocks[block]);
}

/** Text that runs on with @p hex, in the order of memory. */
static void spill(int block, const char *hex)
{
	char *next = g_blocks[block] + usable_bytes(block);

	overflow(block, 0);
	for (; sscanf(hex, "%2hhx", next) == 1; hex += 2)
		next++;
}

int main(int argc, char **argv)
{
	const char *damage = argc > 2 ? argv[2] : "";

	lay_out();
	char *freed = g_blocks[FREED];
	for (int i = 0; i < BLOCKS; i++) {
		if (is_free(i))
			g_blocks[i] = NULL;
		else
			printf("used %p\n", (void *)g_blocks[i]);
	}
	if (strncmp(damage, "overflow", 8) == 0)
		overflow(OVERRUN, strtoul(damage + 8, NULL, 10));
	if (strncmp(damage, "spill", 5) == 0)
		spill(OVERRUN, damage + 5);
	if (strncmp(damage, "into-free", 9) == 0)
		spill(FREED - 1, damage + 9);
	if (strcmp(damage, "cleared") == 0) {
		*link_of(freed) = NULL;
		g_session.buffer = freed;
	}
	if (strcmp(damage, "twice") == 0) {
		overflow(OVERRUN, 16);
		overflow(ALSO_OVERRUN, 16);
	}
	if (strcmp(damage, "stale") == 0)
		memset(link_of(freed), 'B', sizeof(void *));
	if (strcmp(damage, "stale") == 0 || strcmp(damage, "dangling") == 0)
		g_session.buffer = freed;
	if (strcmp(damage, "double") == 0)
		free_again(freed);
	if (g_session.buffer || strcmp(damage, "double") == 0)
		printf("culprit %p\n", (void *)freed);

	FILE *file = fopen(argv[1], "wb");
	printf("ram %p\n", (void *)__init_array_start);
	return !file || !fwrite(__init_array_start, _end - __init_array_start, 1, file) ||
	       fclose(file);
}
