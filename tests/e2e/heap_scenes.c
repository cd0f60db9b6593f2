/*
 * A stand-in for firmware, for test_lost.py and the benchmark: `heap_scenes FILE SCENE [COUNT]`
 * builds a scene on a heap that is laid out as FreeRTOS's heap_4, and saves its RAM to FILE. It
 * prints "GROUP ADDRESS" for each named block, and last "ram ADDRESS". Build it with -no-pie.
 */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifndef HEAP_BYTES
#define HEAP_BYTES 65536
#endif
#define USED ((size_t)1 << (8 * sizeof(size_t) - 1))
#define NEW(group, type) ((type *)take(group, sizeof(type)))

struct header {
	struct header *next;
	size_t size;
} xStart, *pxEnd;
_Alignas(16) char ucHeap[HEAP_BYTES];
size_t xFreeBytesRemaining;
size_t uxSchedulerSuspended;
extern char _end[];
extern char __init_array_start[];

struct node {
	struct node *next;
	struct node *other;
	long value;
};

struct sensor {
	void (*read)(void);
	const char *kind;
	struct calibration {
		int table[20];
	} * calibration;
	char name[32];
	const int *limits;
};

struct Circle {
	const void *vtable;
	struct calibration *centre;
} g_unit_circle;
const void *const _ZTV6Circle[4] = { 0 };

const int g_limits[] = { -40, 125 };
struct sensor *g_sensors[2];
struct node *g_history;
struct node *g_head;
struct node *g_tail;
char *g_middle;
char *g_end;
void *g_opaque;
_Alignas(8) struct __attribute__((packed)) {
	char tag;
	void *block;
} g_packed;

static void *take(const char *group, size_t size)
{
	struct header *block = xStart.next;

	size = sizeof(*block) + (size + 15) / 16 * 16;
	xFreeBytesRemaining -= size;
	xStart.next = (struct header *)((char *)block + size);
	*xStart.next = (struct header){ pxEnd, xFreeBytesRemaining };
	*block = (struct header){ NULL, size | USED };
	if (group)
		printf("%s %p\n", group, (void *)(block + 1));
	return block + 1;
}

static struct node *make_list(const char *group, struct node *head, long count)
{
	while (count-- > 0) {
		struct node *node = NEW(group, struct node);
		node->next = head;
		head = node;
	}
	return head;
}

static void thermo_read(void)
{
}

static struct sensor *make_sensor(const char *group)
{
	struct sensor *sensor = NEW(group, struct sensor);

	*sensor = (struct sensor){ thermo_read, "thermometer", NEW(group, struct calibration),
				   "=1+1 <b>\"boiler\"</b>", g_limits };
	return sensor;
}

static void hold(long count)
{
	g_history = make_list("history", NULL, count);
	g_sensors[0] = make_sensor("held");
	g_sensors[1] = make_sensor("held");
	g_packed.block = take("held", 8);
	g_head = NEW("queue", struct node);
	g_tail = g_head->next = NEW("queue", struct node);
	g_tail->other = g_head;
}

static void lose(void)
{
	make_list("list", NULL, 5);
	for (int i = 0; i < 3; i++)
		make_sensor("sensor");

	void **first = take("cycle", 200);
	*(void **)(*first = take("cycle", 200)) = first;
	*NEW("circle", struct Circle) = (struct Circle){ &_ZTV6Circle[2] };
	memcpy(take("text", 100), "GET /status\0stale letters", 26);
	for (int i = 0; i < 2; i++)
		*(uint32_t *)take("packet", 500) = 0xfeedc0de;
	g_middle = (char *)take("interior", 300) + 40;
	g_end = (char *)take("interior", 300) + 300;

	// Stale pointers: one in free memory, and an old free-list link in a held block.
	char *hidden = take("hidden", 400);
	g_opaque = take("held", 32);
	*(void **)g_opaque = hidden + 400;
	xStart.next[4].next = (struct header *)hidden;
}

/** Every block points to two others, which leaves about a fifth of them lost. */
static void tangle(long count)
{
	struct node **nodes = calloc((size_t)count, sizeof(struct node *));

	for (long i = 0; i < count; i++)
		nodes[i] = NEW(NULL, struct node);
	for (long i = 0; i < count; i++)
		*nodes[i] = (struct node){ nodes[random() % count], nodes[random() % count], i };
	g_head = nodes[0];
	free(nodes);
}

int main(int argc, char **argv)
{
	long count = argc > 3 ? strtol(argv[3], NULL, 10) : 10;
	FILE *ram = fopen(argv[1], "wb");

	pxEnd = (struct header *)(ucHeap + HEAP_BYTES) - 1;
	xStart.next = (struct header *)ucHeap;
	xFreeBytesRemaining = HEAP_BYTES - sizeof(*pxEnd);
	if (strcmp(argv[2], "list") == 0)
		g_history = make_list(NULL, NULL, count);
	else if (strcmp(argv[2], "random") == 0)
		tangle(count);
	else
		hold(count);
	uxSchedulerSuspended = strcmp(argv[2], "busy") == 0;
	if (strcmp(argv[2], "leaky") == 0 || uxSchedulerSuspended)
		lose();
	printf("ram %p\n", (void *)__init_array_start);
	fwrite(__init_array_start, 1, (uintptr_t)_end - (uintptr_t)__init_array_start, ram);
	return fclose(ram);
}
