#include "view/totals.h"

#include <inttypes.h>
#include <math.h>

#include "heaptally/base/number.h"
#include "heaptally/base/text.h"
#include "view/describe.h"

static const char *const verdict_names[] = {
	[HT_TOTALS_TOO_FEW] = "too-few", [HT_TOTALS_STEADY] = "steady",
	[HT_TOTALS_SETTLED] = "settled", [HT_TOTALS_UNDECIDED] = "undecided",
	[HT_TOTALS_GROWING] = "growing",
};

const struct ht_column ht_totals_columns[] = {
	{ "name", "Heap", HT_TYPE_TEXT, HT_COLUMN_OPTIONAL },
	{ "verdict", "Verdict", HT_TYPE_TEXT, HT_COLUMN_STRONG },
	{ "readings", "Readings", HT_TYPE_COUNT },
	{ "used_bytes", "Used", HT_TYPE_BYTES, HT_COLUMN_OPTIONAL },
	{ "free_bytes", "Free", HT_TYPE_BYTES },
	{ "largest_free", "Largest free", HT_TYPE_BYTES, HT_COLUMN_OPTIONAL },
	{ "bytes_per_dump", NULL, HT_TYPE_REAL },
	{ "bytes_per_hour", NULL, HT_TYPE_REAL },
	{ "seconds_until_full", NULL, HT_TYPE_SECONDS },
	{ "evidence", "", HT_TYPE_TEXT, HT_COLUMN_PROSE },
	{ NULL, "Bytes taken", HT_TYPE_SERIES, HT_COLUMN_OPTIONAL },
	{ 0 },
};

/** A slow leak keeps its fraction of a byte. */
static void add_rate(struct ht_buffer *text, double bytes)
{
	if (bytes < 10)
		ht_buffer_printf(text, "%.2g", bytes);
	else
		ht_buffer_add_text(text, ht_rounded(bytes).text);
}

static void add_outlook(struct ht_buffer *text, const struct ht_heap_totals *heap)
{
	if (isnan(heap->bytes_per_reading))
		return ht_buffer_add_text(text, "It keeps losing memory.");
	ht_buffer_add_text(text, heap->ran_out ? "It lost " : "It loses ");
	add_rate(text, heap->bytes_per_reading);
	ht_buffer_add_text(text, " bytes a reading");
	if (isfinite(heap->bytes_per_hour)) {
		ht_buffer_add_text(text, ", ");
		add_rate(text, heap->bytes_per_hour);
		ht_buffer_add_text(text, " an hour");
	}
	if (heap->ran_out)
		return ht_buffer_add_text(text, ", until it ran out.");
	ht_buffer_add_text(text, ". What is free lasts ");
	if (isfinite(heap->seconds_until_full))
		ht_add_duration(text, heap->seconds_until_full);
	else
		ht_buffer_printf(
			text, "%s readings",
			ht_rounded((double)heap->last->stat.free_bytes / heap->bytes_per_reading)
				.text);
	ht_buffer_add_text(text, " at most.");
}

static void add_change(struct ht_buffer *text, const struct ht_heap_totals *heap)
{
	const struct ht_heap_stat *first = &heap->first->stat;
	const struct ht_heap_stat *last = &heap->last->stat;
	double seconds = heap->last->seconds - heap->first->seconds;

	ht_buffer_printf(text, " In %s readings", ht_grouped((int64_t)heap->reading_count).text);
	if (seconds >= 1 && heap->first->clock_jumps == heap->last->clock_jumps) {
		ht_buffer_add_text(text, " over ");
		ht_add_duration(text, seconds);
	}
	if (last->boot > 0)
		ht_buffer_printf(text, " of boot %" PRIu32, last->boot + 1);
	ht_buffer_printf(text, ", free space went from %s to %s bytes",
			 ht_grouped(first->free_bytes).text, ht_grouped(last->free_bytes).text);
	if (last->largest_free_bytes >= 0 && first->largest_free_bytes > last->largest_free_bytes)
		ht_buffer_printf(text, ", and the largest free block from %s to %s",
				 ht_grouped(first->largest_free_bytes).text,
				 ht_grouped(last->largest_free_bytes).text);
	ht_buffer_add_text(text, ".");
}

static void add_evidence(struct ht_buffer *text, const struct ht_heap_totals *heap)
{
	static const char *const sentences[] = {
		[HT_TOTALS_STEADY] = "Its use does not rise beyond its own ups and downs.",
		[HT_TOTALS_SETTLED] = "Its use grew, and stopped.",
		[HT_TOTALS_UNDECIDED] =
			"Its use grew, and a longer run must show whether it stops.",
	};

	if (heap->verdict == HT_TOTALS_GROWING)
		add_outlook(text, heap);
	else if (heap->verdict == HT_TOTALS_TOO_FEW)
		ht_buffer_printf(text, "A verdict takes %d readings of one boot.",
				 HT_TOTALS_MIN_READINGS);
	else
		ht_buffer_add_text(text, sentences[heap->verdict]);
	if (heap->reading_count > 1)
		add_change(text, heap);
}

static void add_next_step(struct ht_buffer *text, const struct ht_run *run)
{
	const char *advice =
		run->writer ? run->writer->advice.sites ?: run->writer->advice.dump : NULL;

	ht_buffer_printf(text, "Totals cannot show who takes the memory. To find the site, %s.",
			 advice ?: HT_ADVICE_FOR_ANY_RTOS);
}

static void put_heap(struct ht_result *table, const struct ht_heap_totals *heap)
{
	const struct ht_heap_stat *stat = &heap->last->stat;
	ht_scoped(ht_buffer) text = { 0 };

	ht_put_text(table, stat->name);
	ht_put_text(table, verdict_names[heap->verdict]);
	ht_put_unsigned(table, heap->reading_count);
	ht_put_integer_if(table, stat->used_bytes >= 0, stat->used_bytes);
	ht_put_integer(table, stat->free_bytes);
	ht_put_integer_if(table, stat->largest_free_bytes >= 0, stat->largest_free_bytes);
	ht_put_real(table, heap->bytes_per_reading);
	ht_put_real(table, heap->bytes_per_hour);
	ht_put_real(table, heap->seconds_until_full);
	add_evidence(&text, heap);
	ht_put_buffer(table, &text);
	ht_put_series(table, heap->bytes, heap->point_count > 1 ? heap->point_count : 0);
}

/** Each heap with @p verdict is also a finding, for the scripts that look there. */
static void put_findings(struct ht_result *table, const struct ht_totals *totals,
			 enum ht_totals_verdict verdict)
{
	ht_vector_for_each(heap, totals) {
		ht_scoped(ht_buffer) text = { 0 };
		if (heap->verdict != verdict)
			continue;
		ht_put_text(table, verdict_names[verdict]);
		ht_put_integer(ht_skip_to(table, "bytes"), HT_MAX(heap->lost_bytes, 0));
		ht_put_real(table, heap->bytes_per_reading);
		ht_put_real(table, heap->bytes_per_hour);
		ht_put_real(table, heap->seconds_until_full);
		ht_put_text(ht_skip_to(table, "heap"), heap->last->stat.name);
		ht_put_unsigned(table, heap->last->stat.boot + 1);
		add_evidence(&text, heap);
		ht_put_buffer(ht_skip_to(table, "evidence"), &text);

		struct ht_result *series = ht_put_child(ht_skip_to(table, "series"));
		ht_put_series(series, heap->numbers, heap->point_count);
		ht_put_unknown(series);
		ht_put_series(series, heap->bytes, heap->point_count);
		ht_skip_to(table, NULL);
	}
}

static void put_headline(struct ht_result *report, const struct ht_heap_totals *worst)
{
	static const char *const headlines[] = {
		[HT_TOTALS_TOO_FEW] = "Too few readings to tell whether the heap leaks",
		[HT_TOTALS_STEADY] = "No leak shows in the totals",
		[HT_TOTALS_SETTLED] = "No leak shows in the totals",
		[HT_TOTALS_UNDECIDED] = "Cannot tell: the heap's use grew, but no leak is proven",
		[HT_TOTALS_GROWING] = "The heap keeps losing memory",
	};

	ht_put_text(report, headlines[worst->verdict]);
	ht_put_textf(report, "The log lists no blocks, so this goes by the totals from %s.",
		     worst->last->source);
}

void ht_totals_put_report(struct ht_result *report, const struct ht_leak_findings *findings)
{
	const struct ht_totals *totals = &findings->totals;
	const struct ht_heap_totals *worst = ht_totals_worst(totals);
	ht_scoped(ht_buffer) advice = { 0 };

	put_headline(report, worst);
	ht_put_unsigned(report, worst->last->stat.boot + 1);
	ht_put_unsigned(report, 0);
	struct ht_result *heaps = ht_put_child(report);
	ht_vector_for_each(heap, totals)
		put_heap(heaps, heap);
	put_findings(ht_put_child(report), totals, HT_TOTALS_GROWING);
	put_findings(ht_put_child(report), totals, HT_TOTALS_UNDECIDED);
	put_findings(ht_put_child(report), totals, HT_TOTALS_SETTLED);
	ht_put_child(report);
	if (worst->verdict == HT_TOTALS_TOO_FEW)
		ht_buffer_add_text(&advice,
				   "Repeat the workload, and print the totals after each round.\n");
	add_next_step(&advice, findings->run);
	ht_put_buffer(report, &advice);
}

void ht_totals_put_chart(struct ht_result *chart, const struct ht_totals *totals)
{
	const struct ht_heap_totals *heap = ht_totals_worst(totals);
	const struct ht_heap_stat *stat = &heap->last->stat;

	ht_put_series(chart, heap->numbers, heap->point_count);
	struct ht_result *bands = ht_put_child(chart);
	ht_put_task(bands, (struct ht_label){ HT_PID_UNKNOWN, stat->name ?: "heap" });
	ht_put_series(bands, heap->bytes, heap->point_count);
	ht_put_textf(chart, "%s, in %s reading%s from %s",
		     stat->used_bytes >= 0 ? "bytes in use" : "bytes below the most that was free",
		     ht_grouped((int64_t)heap->reading_count).text, ht_plural(heap->reading_count),
		     heap->last->source);
}

static void describe_budget(struct ht_buffer *title, struct ht_buffer *text,
			    const struct ht_outcome *outcome)
{
	const struct ht_budget_evidence *budget = &outcome->budget;
	const struct ht_budget_section *section = budget->section;
	const char *unit = budget->measure == HT_MEASURE_BYTES ? "bytes" : "blocks";

	ht_buffer_printf(title, "%s%s%s, %s", section->is_task ? "task" : "heap",
			 section->pattern ? " " : "", section->pattern ?: "", unit);
	if (budget->peak.known)
		ht_buffer_printf(text, "By its totals it holds up to %s %s, %s the budget of %s",
				 ht_grouped((int64_t)budget->peak.values[budget->measure]).text,
				 unit, outcome->status == HT_STATUS_FAIL ? "over" : "within",
				 ht_grouped((int64_t)section->limits[budget->measure]).text);
	else
		ht_buffer_printf(
			text, "The log has only totals, and none of one heap gives these %s in use",
			unit);
	ht_add_place(text, " (", section->place, ").");
}

void ht_totals_describe_outcome(struct ht_buffer *title, struct ht_buffer *text,
				const struct ht_outcomes *outcomes,
				const struct ht_outcome *outcome)
{
	if (outcome->kind == HT_OUTCOME_TOTALS_BUDGET)
		return describe_budget(title, text, outcome);

	const struct ht_heap_totals *heap = outcome->totals;
	if (!heap) {
		ht_buffer_add_text(title, "all heaps");
		return ht_buffer_add_text(text, "Their totals prove no other leak.");
	}
	const char *name = heap->last->stat.name;
	ht_buffer_printf(title, "heap%s%s", name ? " " : "", name ?: "");
	ht_buffer_printf(text, "Judged by the totals from %s. ", heap->last->source);
	add_evidence(text, heap);
	if (outcome->missing)
		ht_buffer_add_text(text, " A suppression may be meant for it.");
	if (outcome->status == HT_STATUS_SUPPRESSED)
		ht_buffer_add_text(text, " Allowed by --allow-undecided.");
	if (heap->verdict == HT_TOTALS_GROWING) {
		ht_buffer_add_text(text, " ");
		add_next_step(text, outcomes->run);
	}
}
