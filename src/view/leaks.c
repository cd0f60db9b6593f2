#include "heaptally/view/reports.h"

#include <inttypes.h>
#include <math.h>

#include "heaptally/analyze/heap/choose.h"
#include "heaptally/base/number.h"
#include "view/cause.h"
#include "view/cut.h"
#include "view/describe.h"
#include "view/evidence.h"
#include "view/lost.h"
#include "view/totals.h"

enum { FEWEST_MINOR_ROWS = 5 };

static const struct ht_column survivor_columns[] = {
	{ "address", NULL, HT_TYPE_ADDRESS },
	{ "sequence", NULL, HT_TYPE_ID },
	{ "bytes", NULL, HT_TYPE_BYTES },
	{ "first_dump", NULL, HT_TYPE_ID },
	{ 0 },
};

static const struct ht_column series_columns[] = {
	{ "dumps", NULL, HT_TYPE_SERIES },
	{ "blocks", NULL, HT_TYPE_SERIES },
	{ "bytes", NULL, HT_TYPE_SERIES },
	{ 0 },
};

static const struct ht_column finding_columns[] = {
	{ "verdict", NULL, HT_TYPE_TEXT },
	{ "pid", NULL, HT_TYPE_ID },
	{ "name", NULL, HT_TYPE_TEXT },
	{ "site", NULL, HT_TYPE_TEXT },
	{ "blocks", NULL, HT_TYPE_COUNT },
	{ "bytes", NULL, HT_TYPE_BYTES },
	{ "bytes_per_dump", NULL, HT_TYPE_REAL },
	{ "bytes_per_hour", NULL, HT_TYPE_REAL },
	{ "seconds_until_full", NULL, HT_TYPE_SECONDS },
	{ "tasks", NULL, HT_TYPE_COUNT },
	{ "heap", NULL, HT_TYPE_TEXT },
	{ "boot", NULL, HT_TYPE_ID },
	{ "boots", NULL, HT_TYPE_COUNT },
	{ "evidence", NULL, HT_TYPE_TEXT },
	{ "series", NULL, HT_TYPE_RECORD, 0, series_columns },
	{ "oldest", NULL, HT_TYPE_TABLE, 0, survivor_columns },
	{ "frames", NULL, HT_TYPE_FRAMES },
	{ "dumps_needed", NULL, HT_TYPE_COUNT, HT_COLUMN_NO_CSV },
	HT_CAUSE_COLUMNS,
	{ NULL, "Bytes/dump", HT_TYPE_BYTES, HT_COLUMN_SIGNED | HT_COLUMN_OPTIONAL },
	{ NULL, "Bytes", HT_TYPE_BYTES, .same_as = "bytes" },
	{ NULL, "Blocks", HT_TYPE_COUNT, .same_as = "blocks" },
	{ NULL, "Task", HT_TYPE_TEXT, HT_COLUMN_OPTIONAL },
	{ NULL, "Site", HT_TYPE_TEXT, HT_COLUMN_STRONG | HT_COLUMN_OPTIONAL },
	{ NULL, "", HT_TYPE_TEXT, HT_COLUMN_PROSE },
	{ NULL, "Bytes by dump", HT_TYPE_SERIES, HT_COLUMN_OPTIONAL },
	{ NULL, "Oldest", HT_TYPE_TEXT, HT_COLUMN_PROSE | HT_COLUMN_OPTIONAL },
	{ NULL, "Backtrace", HT_TYPE_FRAMES, HT_COLUMN_OPTIONAL | HT_COLUMN_ABRIDGED },
	// The rest is for lost blocks: see lost.c.
	{ "type", NULL, HT_TYPE_TEXT, HT_COLUMN_NO_CSV },
	{ "type_is_guess", NULL, HT_TYPE_BOOL, HT_COLUMN_NO_CSV },
	{ "shape", NULL, HT_TYPE_TEXT, HT_COLUMN_NO_CSV },
	{ "structures", NULL, HT_TYPE_COUNT, HT_COLUMN_NO_CSV },
	{ "strings", NULL, HT_TYPE_TABLE, HT_COLUMN_LIST, ht_text_list },
	{ "functions", NULL, HT_TYPE_TABLE, HT_COLUMN_LIST, ht_text_list },
	{ "globals", NULL, HT_TYPE_TABLE, HT_COLUMN_LIST, ht_text_list },
	{ "addresses", NULL, HT_TYPE_TABLE, HT_COLUMN_LIST, ht_address_list },
	{ NULL, "What", HT_TYPE_TEXT, HT_COLUMN_STRONG | HT_COLUMN_OPTIONAL },
	{ 0 },
};

static const struct ht_column outlook_columns[] = {
	{ "name", NULL, HT_TYPE_TEXT },
	{ "free_bytes", NULL, HT_TYPE_BYTES },
	{ "bytes_per_dump", NULL, HT_TYPE_REAL },
	{ "bytes_per_hour", NULL, HT_TYPE_REAL },
	{ "seconds_until_full", NULL, HT_TYPE_SECONDS },
	{ 0 },
};

static const struct ht_column report_columns[] = {
	{ NULL, "", HT_TYPE_TEXT, HT_COLUMN_PROSE | HT_COLUMN_STRONG },
	{ NULL, "", HT_TYPE_TEXT, HT_COLUMN_PROSE },
	{ "boot", NULL, HT_TYPE_ID },
	{ "whole_dumps", NULL, HT_TYPE_COUNT },
	{ "heaps", NULL, HT_TYPE_TABLE, 0, outlook_columns },
	{ "suspects", "Suspects", HT_TYPE_TABLE, HT_COLUMN_CSV | HT_COLUMN_OPTIONAL,
	  finding_columns },
	{ "possibly_lost", "Possibly lost", HT_TYPE_TABLE, HT_COLUMN_OPTIONAL, finding_columns },
	{ "undecided", "Undecided", HT_TYPE_TABLE, HT_COLUMN_OPTIONAL, finding_columns },
	{ "settled", "Settled: grew and stopped", HT_TYPE_TABLE, HT_COLUMN_OPTIONAL,
	  finding_columns },
	{ "already_orphaned", "Orphaned before the first dump, and not growing", HT_TYPE_TABLE,
	  HT_COLUMN_OPTIONAL, finding_columns },
	{ "advice", "", HT_TYPE_TEXT, HT_COLUMN_PROSE },
	{ 0 },
};

/** For a log that has only totals: the same keys, but people see just the heaps. */
static const struct ht_column totals_report_columns[] = {
	{ NULL, "", HT_TYPE_TEXT, HT_COLUMN_PROSE | HT_COLUMN_STRONG },
	{ NULL, "", HT_TYPE_TEXT, HT_COLUMN_PROSE },
	{ "boot", NULL, HT_TYPE_ID },
	{ "whole_dumps", NULL, HT_TYPE_COUNT },
	{ "heaps", "Heaps", HT_TYPE_TABLE, HT_COLUMN_CSV, ht_totals_columns },
	{ "suspects", NULL, HT_TYPE_TABLE, 0, finding_columns },
	{ "undecided", NULL, HT_TYPE_TABLE, 0, finding_columns },
	{ "settled", NULL, HT_TYPE_TABLE, 0, finding_columns },
	{ "already_orphaned", NULL, HT_TYPE_TABLE, 0, finding_columns },
	{ "advice", "", HT_TYPE_TEXT, HT_COLUMN_PROSE },
	{ 0 },
};

static void put_evidence(struct ht_result *table, const struct ht_run *run,
			 const struct ht_leak *leak)
{
	size_t count = leak->timeline->point_count;
	double numbers[HT_LEAK_MAX_POINTS];
	ht_scoped(ht_buffer) text = { 0 };

	ht_leak_add_evidence(&text, run, leak);
	ht_put_buffer(table, &text);
	struct ht_result *series = ht_put_child(table);
	for (size_t i = 0; i < count; i++)
		numbers[i] = (double)leak->timeline->dumps[i] + 1;
	ht_put_series(series, numbers, count);
	ht_put_series(series, leak->blocks_series, count);
	ht_put_series(series, leak->bytes_series, count);

	struct ht_result *oldest = ht_put_child(table);
	for (size_t i = 0; i < leak->oldest_count; i++) {
		const struct ht_block *block = &leak->oldest[i].block;
		if (block->flags & HT_BLOCK_HAS_ADDRESS)
			ht_put_address(oldest, block->address);
		else
			ht_put_unknown(oldest);
		ht_put_integer_if(oldest, block->flags & HT_BLOCK_HAS_SEQUENCE,
				  (int64_t)block->sequence);
		ht_put_unsigned(oldest, block->size_bytes);
		ht_put_unsigned(oldest, leak->oldest[i].first_dump + 1);
	}
}

static void put_keys(struct ht_result *table, const struct ht_run *run, const struct ht_leak *leak)
{
	ht_put_text(table, ht_leak_verdict_name(leak->verdict));
	ht_put_task(table, leak->task);
	ht_put_text(table, leak->site.function);
	ht_put_unsigned(table, leak->held.count);
	ht_put_unsigned(table, leak->held.weight);
	ht_put_real(table, leak->bytes_per_dump);
	ht_put_real(table, leak->bytes_per_hour);
	ht_put_real(table, leak->seconds_until_full);
	ht_put_integer_if(table, leak->task.pid != HT_PID_UNKNOWN, (int64_t)leak->task_count);
	ht_put_text(table, leak->heap_name);
	ht_put_unsigned(table, leak->timeline->boot + 1);
	ht_put_unsigned(table, leak->boot_count);
	put_evidence(table, run, leak);
	ht_put_frames(table, run->stacks, leak->stack,
		      ht_cause_first_frame(leak->cause, &leak->site));
	ht_put_integer_if(table, leak->dumps_needed > 0, (int64_t)leak->dumps_needed);
	ht_put_cause(table, run, leak->cause, ht_leak_is_for_good(leak));
}

static void put_oldest(struct ht_result *table, const struct ht_leak *leak)
{
	const struct ht_block *block = &leak->oldest->block;
	ht_scoped(ht_buffer) text = { 0 };

	if (leak->verdict <= HT_LEAK_LAST_SUSPECT && block->flags & HT_BLOCK_HAS_ADDRESS) {
		ht_buffer_printf(&text, "%s bytes at 0x%" PRIx64,
				 ht_grouped((int64_t)block->size_bytes).text, block->address);
		if (block->flags & HT_BLOCK_HAS_SEQUENCE)
			ht_buffer_printf(&text, ", sequence %" PRIu64, block->sequence);
		ht_buffer_printf(&text, ", since dump %zu", leak->oldest->first_dump + 1);
	}
	ht_put_buffer(table, &text);
}

/** Suspects get all their evidence, the undecided their series, and the rest a line. */
static void put_for_people(struct ht_result *table, const struct ht_run *run,
			   const struct ht_leak *leak)
{
	bool suspect = leak->verdict <= HT_LEAK_LAST_SUSPECT;
	bool open = leak->verdict <= HT_LEAK_UNDECIDED;
	ht_scoped(ht_buffer) text = { 0 };

	ht_put_integer_if(
		table, isfinite(leak->bytes_per_dump),
		isfinite(leak->bytes_per_dump) ? llround(ceil(leak->bytes_per_dump - 0.49)) : 0);
	// A thread that was in no task list would be named after the last command.
	if (ht_cause_has_no_caller(leak->cause) && leak->task.from_command)
		ht_task_describe(&text, (struct ht_label){ leak->task.pid });
	else if (leak->task.pid != HT_PID_UNKNOWN)
		ht_task_describe(&text, leak->task);
	if (leak->task_count > 1)
		ht_buffer_printf(&text, " and %s more",
				 ht_grouped((int64_t)leak->task_count - 1).text);
	ht_put_buffer(table, &text);
	ht_put_site_label(table, ht_cause_culprit(leak->cause, &leak->site),
			  leak->stack == HT_STACK_EMPTY);

	ht_buffer_clear(&text);
	if (open)
		ht_leak_add_explanation(&text, run, leak);
	ht_put_buffer(table, &text);
	ht_put_series(table, leak->bytes_series,
		      open && leak->timeline->point_count > 1 ? leak->timeline->point_count : 0);
	put_oldest(table, leak);
	ht_put_frames(table, run->stacks,
		      suspect || !leak->site.function ? leak->stack : HT_STACK_EMPTY,
		      ht_cause_first_frame(leak->cause, &leak->site));
}

/** Puts a table of the findings with a verdict from @p first to @p last. */
static void put_findings(struct ht_result *report, const struct ht_leak_findings *findings,
			 enum ht_leak_verdict first, enum ht_leak_verdict last, size_t top)
{
	struct ht_result *table = ht_put_child(report);
	struct ht_cut cut = { top };

	if (first == 0)
		ht_lost_put_rows(table, findings->run, &findings->lost, true, &cut);
	ht_vector_for_each(leak, findings) {
		if (leak->verdict < first || leak->verdict > last ||
		    !ht_cut_shows(&cut, leak->held.weight))
			continue;
		put_keys(table, findings->run, leak);
		put_for_people(table, findings->run, leak);
		ht_skip_to(table, NULL);
	}
	ht_cut_note_bytes(&cut, table);
}

static void put_headline(struct ht_result *report, const struct ht_leak_findings *findings)
{
	size_t count = findings->suspect_count;
	size_t undecided = findings->counts[HT_LEAK_UNDECIDED];
	uint64_t bytes = 0;

	for (size_t i = 0; i < count; i++)
		bytes += findings->items[i].held.weight;
	if (findings->lost.graph)
		ht_lost_put_headline(report, findings);
	else if (count)
		ht_put_textf(report, "%zu suspect%s %s %s bytes: %zu growing, %zu orphaned", count,
			     ht_plural(count), count == 1 ? "holds" : "hold",
			     ht_grouped((int64_t)bytes).text, findings->counts[HT_LEAK_GROWING],
			     findings->counts[HT_LEAK_ORPHANED]);
	else if (findings->timeline.whole_dumps < HT_LEAK_MIN_DUMPS)
		ht_put_text(report, "Too few dumps to tell what leaks");
	else if (undecided)
		ht_put_textf(report, "Cannot tell: no leak is proven, but %zu undecided",
			     undecided);
	else
		ht_put_text(report, "No leak found");
}

static void add_outlook(struct ht_buffer *text, const struct ht_leak_findings *findings,
			const struct ht_leak_outlook *outlook)
{
	bool several = findings->run->dumps.items[findings->timeline.dumps[0]].heap_count > 1;

	ht_buffer_add_text(text, several ? "\nThe " : "\nThe heap");
	if (several)
		ht_add_heap(text, outlook->heap_name, outlook->heap);
	ht_buffer_printf(text, " loses %s bytes a dump", ht_rounded(outlook->bytes_per_dump).text);
	if (isfinite(outlook->bytes_per_hour))
		ht_buffer_printf(text, ", %s an hour", ht_rounded(outlook->bytes_per_hour).text);
	ht_buffer_add_text(text, ".");
	if (!isfinite(outlook->free_bytes))
		return;
	ht_buffer_printf(text, "\nIts %s free bytes last ", ht_rounded(outlook->free_bytes).text);
	if (isfinite(outlook->seconds_until_full))
		ht_add_duration(text, outlook->seconds_until_full);
	else
		ht_buffer_printf(text, "%s dumps",
				 ht_rounded(outlook->free_bytes / outlook->bytes_per_dump).text);
	ht_buffer_add_text(text, " at most.");
}

/** Stands in for the summary, whose figures are those of all tasks and heaps. */
static void put_sharing(struct ht_result *report, const struct ht_leak_findings *whole)
{
	bool shared = false;

	ht_vector_for_each(leak, whole)
		shared |= leak->task_count > 1;
	ht_put_text(report, shared ? "What several tasks share is listed under one of them, "
				     "with the figures of all." :
				     NULL);
}

static void put_summary(struct ht_result *report, const struct ht_leak_findings *findings)
{
	const struct ht_leak_timeline *timeline = &findings->timeline;
	const struct ht_dump *dumps = findings->run->dumps.items;
	ht_scoped(ht_buffer) text = { 0 };

	if (findings->whole)
		return put_sharing(report, findings->whole);
	if (findings->lost.graph)
		ht_graph_add_summary(&text, findings->run, findings->lost.graph);
	if (findings->only_images)
		return ht_put_buffer(report, &text);
	ht_buffer_add_text(&text, text.count ? "\n" : "");
	ht_buffer_printf(&text, "%s whole dump%s", ht_grouped((int64_t)timeline->whole_dumps).text,
			 ht_plural(timeline->whole_dumps));
	if (ht_has_several_boots(findings->run))
		ht_buffer_printf(&text, " of boot %" PRIu32, timeline->boot + 1);
	if (timeline->point_count > 1) {
		const struct ht_dump *first = &dumps[timeline->dumps[0]];
		const struct ht_dump *last = &dumps[timeline->dumps[timeline->point_count - 1]];
		if (last->seconds - first->seconds >= 1) {
			ht_buffer_add_text(&text, " over ");
			ht_add_duration(&text, last->seconds - first->seconds);
		}
		ht_buffer_printf(&text, "; the heap went from %s to %s bytes",
				 ht_grouped((int64_t)first->total.weight).text,
				 ht_grouped((int64_t)last->total.weight).text);
	}
	ht_buffer_add_text(&text, ".");
	ht_vector_for_each(outlook, &findings->outlooks)
		add_outlook(&text, findings, outlook);
	ht_put_buffer(report, &text);
}

static void put_outlooks(struct ht_result *table, const struct ht_leak_findings *findings)
{
	ht_vector_for_each(outlook, &findings->outlooks) {
		bool known = isfinite(outlook->free_bytes);
		ht_put_text(table, outlook->heap_name);
		ht_put_integer_if(table, known, known ? llround(outlook->free_bytes) : 0);
		ht_put_real(table, outlook->bytes_per_dump);
		ht_put_real(table, outlook->bytes_per_hour);
		ht_put_real(table, outlook->seconds_until_full);
	}
}

static void put_advice(struct ht_result *report, const struct ht_leak_findings *findings)
{
	const struct ht_leak_timeline *timeline = &findings->timeline;
	const struct ht_run *run = findings->run;
	ht_scoped(ht_buffer) text = { 0 };
	const char *how = ht_run_rtos(run)->advice.series;

	if (findings->lost.graph)
		ht_lost_add_advice(&text, &findings->lost);
	if (timeline->whole_dumps < HT_LEAK_MIN_DUMPS && !findings->only_images)
		ht_buffer_printf(
			&text,
			"It takes %d whole dumps of one boot to tell a leak from a cache that "
			"fills, and 6 or more for a slow one. Repeat the workload, and %s.\n",
			HT_LEAK_MIN_DUMPS, how ?: "dump after each round");
	if (findings->exits_unknown)
		ht_add_task_list(&text, run, "Without ",
				 ", what exited tasks left cannot be found.\n");
	if (findings->count && timeline->point_count)
		ht_dump_add_advice(&text, run, timeline->dumps[timeline->point_count - 1]);
	ht_put_sentences(report, &text);
}

struct ht_error *ht_leak_findings_result(const struct ht_leak_findings *findings, size_t top,
					 struct ht_result **ret)
{
	// People see fewer of the findings that need no action, if any are cut at all.
	size_t minor_top = top == SIZE_MAX ? top : HT_MIN(top, HT_MAX(top / 4, FEWEST_MINOR_ROWS));

	if (findings->totals.count) {
		HT_TRY(ht_result_create(totals_report_columns, ret));
		ht_totals_put_report(*ret, findings);
		return ht_result_check(*ret);
	}
	HT_TRY(ht_result_create(report_columns, ret));
	put_headline(*ret, findings);
	put_summary(*ret, findings);
	ht_put_unsigned(*ret, findings->timeline.boot + 1);
	ht_put_unsigned(*ret, findings->timeline.whole_dumps);
	put_outlooks(ht_put_child(*ret), findings);
	put_findings(*ret, findings, 0, HT_LEAK_LAST_SUSPECT, top);
	ht_lost_put_possible(*ret, findings->run, &findings->lost, top);
	put_findings(*ret, findings, HT_LEAK_UNDECIDED, HT_LEAK_UNDECIDED,
		     findings->suspect_count ? minor_top : top);
	put_findings(*ret, findings, HT_LEAK_SETTLED, HT_LEAK_SETTLED, minor_top);
	put_findings(*ret, findings, HT_LEAK_ALREADY_ORPHANED, HT_LEAK_ALREADY_ORPHANED, minor_top);
	put_advice(*ret, findings);
	return ht_result_check(*ret);
}

struct ht_error *ht_leak_findings_warn(const struct ht_leak_findings *findings,
				       struct ht_warnings *warnings)
{
	size_t count = findings->timeline.whole_dumps;

	if (findings->totals.count)
		return ht_totals_warn(findings->run, warnings);
	HT_TRY(ht_dumps_warn_of_left_out(findings->run, warnings));
	if (findings->lost.graph && findings->lost.graph->unseen)
		HT_TRY(ht_warn(warnings, "lost-unproven", "no block can be proven lost: %s",
			       findings->lost.graph->unseen));
	if (count >= HT_LEAK_MIN_DUMPS || findings->only_images)
		return NULL;
	return ht_warn(
		warnings, "too-few-dumps",
		"growth is not judged: that takes %d whole dumps of one boot, and the log has "
		"%zu",
		HT_LEAK_MIN_DUMPS, count);
}
