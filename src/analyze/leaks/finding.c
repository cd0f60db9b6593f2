/* Fills in a finding: its series, its oldest blocks and its rates. */
#include <math.h>

#include "analyze/leaks/groups.h"
#include "heaptally/base/text.h"

enum { SECONDS_PER_HOUR = 3600 };

static const char *heap_name(const struct ht_run *run, size_t dump_index, uint16_t heap)
{
	const struct ht_dump *dump = &run->dumps.items[dump_index];

	return heap < dump->heap_count ? dump->heaps[heap].name : NULL;
}

double ht_leak_free_bytes(const struct ht_run *run, const struct ht_leak_timeline *timeline,
			  uint16_t heap)
{
	if (timeline->point_count == 0)
		return NAN;

	size_t last = timeline->dumps[timeline->point_count - 1];
	const char *name = heap_name(run, last, heap);
	bool only_heap = run->dumps.items[last].heap_count == 1;
	for (size_t i = run->heap_stats.count; i-- > 0;) {
		const struct ht_heap_stat *stat = &run->heap_stats.items[i];
		bool same =
			name ? ht_text_compare(stat->name, name) == 0 : only_heap && !stat->name;
		if (stat->boot == timeline->boot && same && stat->free_bytes >= 0)
			return (double)stat->free_bytes;
	}
	return NAN;
}

static double seconds_per_dump(const struct ht_run *run, const struct ht_history *history,
			       struct ht_trend trend)
{
	const size_t *dumps = history->timeline.dumps;
	size_t from = trend.first < trend.last ? trend.first : 0;
	double seconds =
		run->dumps.items[dumps[trend.last]].seconds - run->dumps.items[dumps[from]].seconds;

	return seconds > 0 ? seconds / (history->positions[trend.last] - history->positions[from]) :
			     NAN;
}

static struct ht_error *add_evidence(struct ht_arena *arena, const struct ht_holding *holding,
				     struct ht_leak *leak)
{
	size_t count = holding->series.count;
	double *values = ht_arena_new(arena, double, 2 * count + 1);

	if (!values)
		return &ht_out_of_memory;
	for (size_t i = 0; i < count; i++) {
		values[i] = holding->series.levels[i].blocks;
		values[count + i] = (double)holding->series.levels[i].bytes;
	}
	leak->blocks_series = values;
	leak->bytes_series = values + count;
	leak->has_freed = holding->series.has_freed;
	leak->in_leak_table = holding->newest->in_leak_table;
	leak->oldest_count = holding->oldest_count;
	for (size_t i = 0; i < holding->oldest_count; i++)
		leak->oldest[i] = (struct ht_leak_survivor){ holding->oldest[i]->block,
							     holding->oldest[i]->first_dump };
	return NULL;
}

struct ht_error *ht_leak_findings_add(struct ht_leak_findings *findings,
				      const struct ht_members *members,
				      const struct ht_holding *holding, struct ht_leak leak)
{
	const struct ht_history *history = members->history;
	const struct ht_run *run = members->owners.run;
	const struct ht_live_block *newest = holding->newest;

	leak.task = ht_owners_find(&members->owners, newest->owner)->task;
	leak.task_count = holding->task_count;
	leak.stack = leak.reason == HT_REASON_TASK_TREND ? HT_STACK_EMPTY : newest->block.stack;
	leak.heap = newest->block.heap;
	leak.heap_name = heap_name(run, newest->first_dump, leak.heap);
	leak.held = holding->held;
	leak.boot_count = 1;
	if (leak.verdict == HT_LEAK_UNDECIDED)
		leak.dumps_needed = HT_MAX(leak.trend.dumps_needed, (size_t)1);
	leak.bytes_per_dump = leak.bytes_per_hour = leak.seconds_until_full = NAN;
	if (leak.trend.kind == HT_TREND_GROWING && leak.verdict <= HT_LEAK_LAST_SUSPECT) {
		leak.bytes_per_dump = leak.trend.bytes_per_dump;
		double per_second =
			leak.bytes_per_dump / seconds_per_dump(run, history, leak.trend);
		leak.bytes_per_hour = per_second * SECONDS_PER_HOUR;
		leak.seconds_until_full =
			ht_leak_free_bytes(run, &history->timeline, leak.heap) / per_second;
	}
	HT_TRY(add_evidence(&findings->arena, holding, &leak));
	return ht_vector_push(findings, leak);
}

struct ht_error *ht_leak_findings_profile(const struct ht_leak_findings *findings,
					  struct ht_profile **ret)
{
	HT_TRY(ht_profile_create(findings->run->stacks, HT_UNIT_BYTES, ret));
	for (size_t i = 0; i < findings->suspect_count; i++) {
		const struct ht_leak *leak = &findings->items[i];
		uint32_t label = 0;
		HT_TRY(ht_profile_label(*ret, leak->task, &label));
		HT_TRY(ht_profile_add(*ret, leak->stack, label, leak->held));
	}
	HT_TRY(ht_lost_add_to_profile(&findings->lost, *ret));
	return NULL;
}
