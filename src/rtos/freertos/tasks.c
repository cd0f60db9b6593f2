/* FreeRTOS's tasks in memory. Each is on one of the scheduler's lists, which are rings. */
#include "rtos/freertos/heap.h"

enum { MOST_LISTS = 256, MOST_CORES = 16, MOST_LISTED = 4096 };

static const char *const list_names[] = {
	"pxReadyTasksLists",  "xDelayedTaskList1",	  "xDelayedTaskList2",
	"xSuspendedTaskList", "xTasksWaitingTermination", "xPendingReadyList",
};

/** How many items a variable has: it is an array where there are several cores or priorities. */
static uint64_t count_of(struct ht_object object, uint64_t most)
{
	if (!object.type)
		return 0;
	return object.type->kind == HT_DATA_ARRAY ? HT_MIN(object.type->count, most) : 1;
}

static struct ht_object item_of(struct ht_walker *walker, struct ht_object object, uint64_t index)
{
	return object.type->kind == HT_DATA_ARRAY ? ht_object_element(walker, object, index) :
						    object;
}

/** Unless the control block has it, a stack ends with the block or variable that it lies in. */
static uint64_t stack_end(struct ht_walker *walker, struct ht_object tcb, uint64_t start)
{
	const struct ht_chunk *chunk = ht_walker_chunk_at(walker, start);
	uint64_t last_word = ht_object_get(walker, tcb, "pxEndOfStack");

	if (last_word > start && !chunk)
		return last_word + walker->word;
	return chunk ? chunk->payload + chunk->usable_bytes :
		       ht_walker_symbol_at(walker, start).end;
}

static void add_task(struct ht_walker *walker, struct ht_object tcb, struct ht_object current)
{
	uint64_t start = ht_object_get(walker, tcb, "pxStack");
	struct ht_walk_task task = { HT_PID_UNKNOWN, .control_block = tcb.address };

	ht_vector_for_each(known, &walker->walk->tasks) {
		if (known->control_block == tcb.address)
			return;
	}
	if (!start)
		return;
	task.name = ht_object_text(walker, ht_object_member(walker, tcb, "pcTaskName"));
	task.stack = (struct ht_range){ start, HT_MAX(start, stack_end(walker, tcb, start)) };
	for (uint64_t i = 0; i < count_of(current, MOST_CORES); i++)
		task.running |= ht_object_value(walker, item_of(walker, current, i)) == tcb.address;
	ht_walker_add_task(walker, task, start, ht_object_get(walker, tcb, "pxTopOfStack"));
}

void ht_freertos_list_tasks(struct ht_walker *walker)
{
	const struct ht_data_type *type = ht_types_find(walker->types, "tskTaskControlBlock");
	struct ht_object current = ht_object_global(walker, "pxCurrentTCB");
	unsigned steps_left = MOST_LISTED;

	if (!current.type)
		current = ht_object_global(walker, "pxCurrentTCBs");
	struct ht_range started = ht_walker_symbol(walker, "xSchedulerRunning");
	walker->has_scheduler = !started.start || ht_walker_word(walker, started.start);
	for (size_t i = 0; type && i < HT_COUNT_OF(list_names); i++) {
		struct ht_object lists = ht_object_global(walker, list_names[i]);
		for (uint64_t n = 0; n < count_of(lists, MOST_LISTS); n++) {
			struct ht_object end =
				ht_object_member(walker, item_of(walker, lists, n), "xListEnd");
			for (struct ht_object item = end; steps_left > 0; steps_left--) {
				item = ht_object_element(
					walker, ht_object_member(walker, item, "pxNext"), 0);
				if (!item.type || item.address == end.address)
					break;
				struct ht_object tcb = { ht_object_get(walker, item, "pvOwner"),
							 type };
				add_task(walker, tcb, current);
			}
		}
	}
}
