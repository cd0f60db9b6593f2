#include "view/evidence.h"

#include <inttypes.h>

#include "view/cause.h"
#include "view/describe.h"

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

static void add_growth(struct ht_buffer *text, const struct ht_leak *leak)
{
	const struct ht_trend *trend = &leak->trend;
	size_t first = leak->timeline->dumps[trend->first] + 1;
	int64_t from = (int64_t)leak->blocks_series[trend->first - (trend->first > 0)];
	int64_t to = (int64_t)leak->blocks_series[leak->timeline->point_count - 1];

	if (trend->by_size)
		ht_buffer_printf(text, "%s got larger %zu times since dump %zu.",
				 to == 1 ? "One buffer that" : "Its blocks", trend->rises, first);
	else
		ht_buffer_printf(text, "Went from %s to %s blocks in %zu step%s since dump %zu%s.",
				 ht_grouped(from).text, ht_grouped(to).text, trend->rises,
				 ht_plural(trend->rises), first,
				 leak->has_freed ? ", among others that come and go" :
						   "; none was freed");
	if (leak->reason == HT_REASON_SITE_TREND)
		ht_buffer_add_text(text, " The backtraces differ; the newest is shown.");
}

static void add_trend(struct ht_buffer *text, const struct ht_leak *leak)
{
	const struct ht_trend *trend = &leak->trend;
	size_t first = leak->timeline->dumps[trend->first] + 1;
	size_t last = leak->timeline->dumps[trend->last] + 1;
	int64_t gain = (int64_t)(leak->bytes_series[leak->timeline->point_count - 1] -
				 leak->bytes_series[trend->first - (trend->first > 0)]);

	if (leak->verdict == HT_LEAK_GROWING) {
		add_growth(text, leak);
		return;
	}
	ht_buffer_add_text(
		text,
		leak->reason == HT_REASON_SPREAD ?
			"No one stack is to blame (the newest is shown), but together they grew" :
			"Grew");
	if (gain > 0)
		ht_buffer_printf(text, " by %s bytes", ht_grouped(gain).text);
	if (first == last)
		ht_buffer_printf(text, " at dump %zu", last);
	else
		ht_buffer_printf(text, " from dump %zu to dump %zu", first, last);
	if (leak->verdict == HT_LEAK_UNDECIDED)
		ht_buffer_printf(text, ". %s more dump%s without growth would settle it.",
				 ht_grouped((int64_t)leak->dumps_needed).text,
				 ht_plural(leak->dumps_needed));
	else if (trend->kind == HT_TREND_DIED_DOWN)
		ht_buffer_add_text(text, ", less and less, and stopped.");
	else
		ht_buffer_add_text(text, ", and then rested at least as long.");
}

static void add_exit(struct ht_buffer *text, const struct ht_run *run, const struct ht_leak *leak)
{
	if (leak->task_count > 1)
		ht_buffer_printf(text, "Left by %s tasks that have exited",
				 ht_grouped((int64_t)leak->task_count).text);
	else
		ht_buffer_add_text(text, "Left by a task that has exited");
	if (leak->in_leak_table)
		ht_buffer_add_text(text, ", says the table of leaks.");
	else
		ht_add_task_list(text, run, ", says ", ".");
}

void ht_leak_add_evidence(struct ht_buffer *text, const struct ht_run *run,
			  const struct ht_leak *leak)
{
	// Where there are two parts, the name of the task list goes between them.
	static const char *const sentences[][2] = {
		[HT_REASON_EXITED_AT_START] = { "There from the first dump on; its owner has "
						"exited." },
		[HT_REASON_EXITED_AFTER_DUMPS] = { "Its owner is gone by a ",
						   " after the last dump; dump once more." },
		[HT_REASON_NOT_LISTED] = { "Its owner has exited, or started after the last ",
					   ", or lost its row there; list the tasks and dump "
					   "again." },
		[HT_REASON_MAYBE_TASK] = { "Its owner has exited, but may have started a task with "
					   "it; run ",
					   "." },
		[HT_REASON_HANDED_ON] = { "Its owner has exited, but what earlier ones left was "
					  "freed; dump once more." },
		[HT_REASON_ONE_TRACE] = { "Allocated during the only trace, and not freed by its "
					  "end." },
	};
	const char *const *parts = sentences[leak->reason];

	if (parts[1])
		ht_add_task_list(text, run, parts[0], parts[1]);
	else if (parts[0])
		ht_buffer_add_text(text, parts[0]);
	else if (leak->reason == HT_REASON_EXITED)
		add_exit(text, run, leak);
	else
		add_trend(text, leak);
}

bool ht_leak_is_for_good(const struct ht_leak *leak)
{
	return leak->verdict <= HT_LEAK_LAST_SUSPECT && !leak->has_freed;
}

void ht_leak_add_explanation(struct ht_buffer *text, const struct ht_run *run,
			     const struct ht_leak *leak)
{
	ht_cause_add_sentences(text, run, leak->cause, ht_leak_is_for_good(leak));
	ht_leak_add_evidence(text, run, leak);
	if (run->dumps.items[leak->oldest->first_dump].heap_count > 1) {
		ht_buffer_add_text(text, " In ");
		ht_add_heap(text, leak->heap_name, leak->heap);
		ht_buffer_add_text(text, ".");
	}
	if (leak->boot_count > 1)
		ht_buffer_printf(text, " That is boot %" PRIu32 ", one of %zu that show it.",
				 leak->timeline->boot + 1, leak->boot_count);
	else if (ht_has_several_boots(run) && leak->verdict <= HT_LEAK_LAST_SUSPECT)
		ht_buffer_printf(text, " In boot %" PRIu32 ".", leak->timeline->boot + 1);
}
