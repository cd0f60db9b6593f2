#include "heaptally/model/run.h"

#include <inttypes.h>
#include <string.h>

struct ht_error *ht_run_create(struct ht_stacks *stacks, const struct ht_rtos *const *rtos_table,
			       struct ht_run **ret)
{
	*ret = calloc(1, sizeof(**ret));
	if (!*ret)
		return &ht_out_of_memory;
	(*ret)->stacks = stacks;
	(*ret)->rtos_table = rtos_table;
	return NULL;
}

void ht_run_destroy(struct ht_run *run)
{
	if (!run)
		return;
	ht_vector_deinit(&run->dumps);
	ht_vector_deinit(&run->tables);
	ht_vector_deinit(&run->heap_stats);
	ht_vector_deinit(&run->readings);
	ht_vector_deinit(&run->tasks);
	ht_vector_deinit(&run->listings);
	ht_vector_deinit(&run->events);
	ht_crashes_deinit(&run->crashes);
	ht_vector_deinit(&run->steps);
	ht_vector_deinit(&run->launches);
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
		[HT_DUMP_LOST] = "lost",       [HT_DUMP_UNKNOWN] = "unknown",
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

const struct ht_rtos *ht_run_rtos(const struct ht_run *run)
{
	return run->dumps.count ? run->dumps.items[run->dumps.count - 1].rtos :
	       run->writer	?:
				  run->rtos_table[0];
}

bool ht_run_has_only_totals(const struct ht_run *run)
{
	for (size_t i = 0; run->dumps.count == 0 && i < run->readings.count; i++) {
		if (!run->readings.items[i].damaged && run->readings.items[i].scope != HT_REGION)
			return true;
	}
	return false;
}

struct ht_error *ht_warn_of_clock_jump(struct ht_warnings *warnings, struct ht_place place)
{
	if (ht_warnings_find(warnings, "clock-jump"))
		return NULL;
	return ht_warn(warnings, "clock-jump",
		       "%s:%" PRIu64
		       ": the time stamps jump, as when a clock is set, so no rate per "
		       "hour is taken across this line",
		       place.file, place.line);
}

bool ht_one_byte_apart(const char *a, const char *b)
{
	if (strlen(a) < strlen(b))
		HT_SWAP(a, b);
	for (; *a && *a == *b; b++)
		a++;
	return *a && strcmp(a + 1, b) == 0;
}

static int compare_with_launch(const void *key, const void *item)
{
	const struct ht_launch *a = key;
	const struct ht_launch *b = item;

	return HT_COMPARE(a->boot, b->boot) ?:
					      (a->low_pid > b->high_pid) - (a->low_pid < b->low_pid);
}

struct ht_label ht_run_exited_task(const struct ht_run *run, uint32_t boot, int32_t pid)
{
	struct ht_launch key = { boot, pid };
	const struct ht_launch *launch =
		run->launches.count ? bsearch(&key, run->launches.items, run->launches.count,
					      sizeof(key), compare_with_launch) :
				      NULL;

	// Without a whole listing after the command, the task may still run under a name of its
	// own.
	for (size_t i = launch ? launch->listings_before : SIZE_MAX;
	     i < run->listings.count && run->listings.items[i].boot == boot; i++) {
		if (run->listings.items[i].extent == HT_LISTING_WHOLE)
			return (struct ht_label){ pid, launch->command, true };
	}
	return (struct ht_label){ pid };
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

struct candidate {
	struct ht_label task;
	size_t distance;
	size_t order;
};

static int compare_candidates(const void *left, const void *right)
{
	const struct candidate *a = left;
	const struct candidate *b = right;

	return HT_COMPARE(a->task.pid, b->task.pid)	    ?:
		       HT_COMPARE(a->distance, b->distance) ?:
							      HT_COMPARE(a->order, b->order);
}

struct ht_error *ht_run_name_tasks(const struct ht_run *run, struct ht_snapshot *snapshot)
{
	const struct ht_dump *dump = &snapshot->dump;
	ht_scoped_vector(struct candidate) all = { 0 };

	if (dump->task_name)
		HT_TRY(ht_vector_push(&all,
				      (struct candidate){ { dump->task_pid, dump->task_name } }));
	ht_vector_for_each(task, &run->tasks) {
		struct candidate candidate = { { task->pid, task->name },
					       distance(task, dump),
					       all.count };
		if (task->boot == dump->boot)
			HT_TRY(ht_vector_push(&all, candidate));
	}
	for (size_t i = 0; snapshot->profile && i < snapshot->profile->labels.count; i++) {
		int32_t pid = snapshot->profile->labels.items[i].pid;
		struct candidate exited = { ht_run_exited_task(run, dump->boot, pid), SIZE_MAX };
		if (exited.task.name)
			HT_TRY(ht_vector_push(&all, exited));
	}
	ht_sort(all.items, all.count, sizeof(*all.items), compare_candidates);
	snapshot->tasks.count = 0;
	ht_vector_for_each(candidate, &all) {
		if (candidate == all.items || candidate->task.pid != candidate[-1].task.pid)
			HT_TRY(ht_vector_push(&snapshot->tasks, candidate->task));
	}
	if (snapshot->profile) {
		ht_vector_for_each(label, &snapshot->profile->labels)
			*label = ht_snapshot_task(snapshot, label->pid);
	}
	return NULL;
}

const char *ht_run_task_name_advice(const struct ht_run *run)
{
	const struct ht_rtos *rtos = ht_run_rtos(run);
	size_t nameless = 0;

	ht_vector_for_each(task, &run->tasks)
		nameless += rtos->nameless_task && task->name &&
			    strcmp(task->name, rtos->nameless_task) == 0;
	// A few rows of a task list may be damaged.
	return nameless * 4 > run->tasks.count * 3 ? rtos->advice.task_names : NULL;
}
