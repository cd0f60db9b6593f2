/* Makes a finding of a ruling: its figures, and the sentence that tells why. */
#include <math.h>

#include "analyze/leaks/rules.h"
#include "heaptally/base/number.h"
#include "heaptally/base/text.h"

enum { SECONDS_PER_HOUR = 3600 };

const char *ht_leak_verdict_name(enum ht_leak_verdict verdict)
{
	static const char *const names[] = {
		[HT_LEAK_GROWING] = "growing",
		[HT_LEAK_ORPHANED] = "orphaned",
		[HT_LEAK_UNDECIDED] = "undecided",
		[HT_LEAK_SETTLED] = "settled",
		[HT_LEAK_ALREADY_ORPHANED] = "already-orphaned",
	};
	return names[verdict];
}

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

static void tell_growth(struct ht_buffer *text, const struct ht_history *history,
			const struct ht_ruling *ruling)
{
	const struct ht_series *series = &ruling->holding->series;
	const struct ht_trend *trend = &ruling->trend;
	const struct ht_level *from = &series->levels[trend->first - (trend->first > 0)];
	const struct ht_level *to = &series->levels[series->count - 1];
	size_t first = history->timeline.dumps[trend->first] + 1;

	if (trend->by_size && to->blocks == 1)
		ht_buffer_printf(text, "One buffer that got larger %zu times", trend->rises);
	else if (trend->by_size)
		ht_buffer_printf(text, "Its blocks got larger %zu times", trend->rises);
	else
		ht_buffer_printf(text, "Went from %s to %s blocks in %zu step%s",
				 ht_grouped(from->blocks).text, ht_grouped(to->blocks).text,
				 trend->rises, ht_plural(trend->rises));
	ht_buffer_printf(text, " since dump %zu", first);
	if (!trend->by_size)
		ht_buffer_add_text(text, series->has_freed ? ", among others that come and go" :
							     "; none was freed");
	ht_buffer_add_text(text, ".");
	if (ruling->ground == HT_GROUND_SITE_TREND)
		ht_buffer_add_text(text, " The backtraces differ; the newest is shown.");
}

static void tell_trend(struct ht_buffer *text, const struct ht_history *history,
		       const struct ht_ruling *ruling)
{
	const struct ht_trend *trend = &ruling->trend;
	size_t first = history->timeline.dumps[trend->first] + 1;
	size_t last = history->timeline.dumps[trend->last] + 1;

	if (trend->shape == HT_SHAPE_GROWING)
		tell_growth(text, history, ruling);
	else if (trend->shape == HT_SHAPE_STOPPED && trend->rises == 1)
		ht_buffer_printf(text, "Grew at dump %zu, and not since.", last);
	else if (trend->shape == HT_SHAPE_STOPPED)
		ht_buffer_printf(text, "Grew from dump %zu to dump %zu, and not since.", first,
				 last);
	else if (trend->shape == HT_SHAPE_PAUSED)
		ht_buffer_printf(text, "Grew until dump %zu: a full cache, or a leak at rest.",
				 last);
	else if (trend->shape == HT_SHAPE_SLOWING)
		ht_buffer_add_text(text, "Grows less and less, as a cache does when it fills.");
	else if (trend->shape == HT_SHAPE_NOISY)
		ht_buffer_add_text(text, "Rose, but its blocks come and go as much.");
	else if (trend->rises == 1)
		ht_buffer_printf(text, "Grew once, at dump %zu; later dumps would tell more.",
				 last);
	else
		ht_buffer_printf(text, "Grew %zu times, too few to tell.", trend->rises);
}

static void tell_exit(struct ht_buffer *text, const struct ht_holding *holding)
{
	const struct ht_live_block *newest = holding->newest;

	if (holding->task_count > 1)
		ht_buffer_printf(text, "Left by %s tasks that have exited",
				 ht_grouped((int64_t)holding->task_count).text);
	else
		ht_buffer_add_text(text, "Left by a task that has exited");
	ht_buffer_add_text(text,
			   newest->in_leak_table ? ", says the table of leaks." : ", says 'ps'.");
}

static void tell_why(struct ht_buffer *text, const struct ht_history *history,
		     const struct ht_ruling *ruling)
{
	static const char *const fixed[] = {
		[HT_GROUND_EXITED_AT_START] = "There from the first dump on; its owner has exited.",
		[HT_GROUND_EXITED_AFTER_DUMPS] =
			"Its owner is gone by a 'ps' after the last dump; dump once more.",
		[HT_GROUND_NOT_LISTED] = "Its owner has exited, or started after the last 'ps'.",
		[HT_GROUND_MAYBE_TASK] =
			"Its owner has exited, but may have started a task with it; run 'ps'.",
		[HT_GROUND_HANDED_ON] =
			"Its owner has exited, but what earlier ones left was freed.",
		[HT_GROUND_ONE_TRACE] =
			"Allocated during the only trace, and not freed by its end.",
	};

	if (ruling->ground < HT_GROUND_EXITED)
		tell_trend(text, history, ruling);
	else if (ruling->ground == HT_GROUND_EXITED)
		tell_exit(text, ruling->holding);
	else
		ht_buffer_add_text(text, fixed[ruling->ground]);
}

static struct ht_error *add_evidence(struct ht_arena *arena, const struct ht_history *history,
				     const struct ht_ruling *ruling, struct ht_leak *leak)
{
	const struct ht_holding *holding = ruling->holding;
	size_t count = holding->series.count;
	double *values = ht_arena_new(arena, double, 2 * count + 1);
	ht_scoped(ht_buffer) text = { 0 };

	tell_why(&text, history, ruling);
	HT_TRY(ht_buffer_check(&text));
	leak->evidence = ht_arena_copy(arena, ht_buffer_text(&text), text.count);
	if (!values || !leak->evidence)
		return &ht_out_of_memory;
	for (size_t i = 0; i < count; i++) {
		values[i] = holding->series.levels[i].blocks;
		values[count + i] = (double)holding->series.levels[i].bytes;
	}
	leak->blocks_series = values;
	leak->bytes_series = values + count;
	leak->oldest_count = holding->oldest_count;
	for (size_t i = 0; i < holding->oldest_count; i++)
		leak->oldest[i] = (struct ht_leak_survivor){ holding->oldest[i]->block,
							     holding->oldest[i]->first_dump };
	return NULL;
}

struct ht_error *ht_leak_findings_add(struct ht_leak_findings *findings,
				      const struct ht_members *members,
				      const struct ht_ruling *ruling)
{
	const struct ht_history *history = members->history;
	const struct ht_run *run = members->owners.run;
	const struct ht_live_block *newest = ruling->holding->newest;
	struct ht_leak leak = {
		.verdict = ruling->verdict,
		.task = ht_owners_find(&members->owners, newest->owner)->task,
		.task_count = ruling->holding->task_count,
		.stack = ruling->ground == HT_GROUND_TASK_TREND ? HT_STACK_EMPTY :
								  newest->block.stack,
		.heap = newest->block.heap,
		.heap_name = heap_name(run, newest->first_dump, newest->block.heap),
		.held = ruling->holding->held,
		.bytes_per_dump = NAN,
		.bytes_per_hour = NAN,
		.seconds_until_full = NAN,
		.boot_count = 1,
	};

	if (ruling->trend.shape == HT_SHAPE_GROWING && ruling->verdict <= HT_LEAK_ORPHANED) {
		double per_second = ruling->trend.bytes_per_dump /
				    seconds_per_dump(run, history, ruling->trend);
		leak.bytes_per_dump = ruling->trend.bytes_per_dump;
		leak.bytes_per_hour = per_second * SECONDS_PER_HOUR;
		leak.seconds_until_full =
			ht_leak_free_bytes(run, &history->timeline, leak.heap) / per_second;
	}
	HT_TRY(add_evidence(&findings->arena, history, ruling, &leak));
	return ht_vector_push(findings, leak);
}
