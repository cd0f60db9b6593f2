#include "heaptally/model/run.h"

struct ht_error *ht_run_create(struct ht_stacks *stacks, struct ht_run **ret)
{
	*ret = calloc(1, sizeof(**ret));
	if (!*ret)
		return &ht_out_of_memory;
	(*ret)->stacks = stacks;
	return NULL;
}

void ht_run_destroy(struct ht_run *run)
{
	if (!run)
		return;
	ht_vector_deinit(&run->dumps);
	ht_vector_deinit(&run->tables);
	ht_vector_deinit(&run->heap_stats);
	ht_vector_deinit(&run->tasks);
	ht_vector_deinit(&run->listings);
	ht_vector_deinit(&run->events);
	ht_arena_deinit(&run->arena);
	free(run);
}

const char *ht_dump_kind_name(enum ht_dump_kind kind)
{
	static const char *const names[] = {
		[HT_DUMP_USED] = "used",       [HT_DUMP_PID] = "pid",
		[HT_DUMP_SEQ] = "seq",	       [HT_DUMP_LEAK] = "leak",
		[HT_DUMP_BIGGEST] = "biggest", [HT_DUMP_FREE] = "free",
		[HT_DUMP_ORPHAN] = "orphan",   [HT_DUMP_MEMPOOL] = "mempool",
		[HT_DUMP_UNKNOWN] = "unknown",
	};
	return names[kind];
}

size_t ht_run_count_events(const struct ht_run *run, enum ht_event_kind kind)
{
	size_t count = 0;

	ht_vector_for_each(event, &run->events)
		count += event->kind == kind;
	return count;
}

const struct ht_heap_stat *ht_run_heap_stat(const struct ht_run *run, const struct ht_dump *dump,
					    size_t heap)
{
	if (dump->heap_stat_count < dump->table_count)
		return NULL;
	return &run->heap_stats.items[dump->first_heap_stat + heap];
}

/** How many listings lie between a task's and a dump; of two as near, the earlier is nearer. */
static size_t distance(const struct ht_task *task, const struct ht_dump *dump)
{
	if (task->first_listing >= dump->listings_before)
		return 2 * (task->first_listing - dump->listings_before) + 1;
	if (task->last_listing + 1 < dump->listings_before)
		return 2 * (dump->listings_before - task->last_listing - 1);
	return 0;
}

const char *ht_run_task_name(const struct ht_run *run, size_t dump, int32_t pid)
{
	const struct ht_dump *at = &run->dumps.items[dump];
	const struct ht_task *nearest = NULL;

	ht_vector_for_each(task, &run->tasks) {
		if (task->pid == pid && task->boot == at->boot &&
		    (!nearest || distance(task, at) < distance(nearest, at)))
			nearest = task;
	}
	if (at->task_name && at->task_pid == pid)
		return at->task_name;
	return nearest ? nearest->name : NULL;
}

void ht_run_name_tasks(const struct ht_run *run, size_t dump, struct ht_profile *profile)
{
	ht_vector_for_each(label, &profile->labels)
		label->name = ht_run_task_name(run, dump, label->pid);
}
