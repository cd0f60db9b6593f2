/* The result of `perf diff`. */
#include "heaptally/base/number.h"
#include "heaptally/base/text.h"
#include "heaptally/view/perf/reports.h"
#include "view/cut.h"
#include "view/perf/parts.h"

static const struct ht_column function_columns[] = {
	{ "name", NULL, HT_TYPE_TEXT },
	{ "dso", NULL, HT_TYPE_TEXT },
	{ "old_seconds", "Old s", HT_TYPE_SECONDS, HT_COLUMN_OPTIONAL },
	{ "new_seconds", "New s", HT_TYPE_SECONDS, HT_COLUMN_OPTIONAL },
	{ "change_seconds", "Change", HT_TYPE_SECONDS, HT_COLUMN_SIGNED | HT_COLUMN_OPTIONAL },
	{ "noise_seconds", NULL, HT_TYPE_SECONDS },
	{ "old_percent", NULL, HT_TYPE_PERCENT },
	{ "new_percent", NULL, HT_TYPE_PERCENT },
	{ "significant", NULL, HT_TYPE_BOOL },
	{ NULL, "Old", HT_TYPE_PERCENT, HT_COLUMN_OPTIONAL },
	{ NULL, "New", HT_TYPE_PERCENT, HT_COLUMN_OPTIONAL },
	{ NULL, "Change", HT_TYPE_PERCENT, HT_COLUMN_SIGNED | HT_COLUMN_OPTIONAL },
	{ NULL, "", HT_TYPE_TEXT, HT_COLUMN_OPTIONAL },
	{ NULL, "Function", HT_TYPE_TEXT, HT_COLUMN_STRONG },
	{ 0 },
};

static const struct ht_column side_columns[] = {
	{ "event", NULL, HT_TYPE_TEXT },
	{ "samples", NULL, HT_TYPE_COUNT },
	{ "cpu_seconds", NULL, HT_TYPE_SECONDS },
	{ 0 },
};

static const struct ht_column report_columns[] = {
	{ NULL, "", HT_TYPE_TEXT, HT_COLUMN_PROSE | HT_COLUMN_STRONG },
	{ "old", NULL, HT_TYPE_RECORD, 0, side_columns },
	{ "new", NULL, HT_TYPE_RECORD, 0, side_columns },
	{ "functions", "", HT_TYPE_TABLE, HT_COLUMN_CSV, function_columns },
	{ 0 },
};

static const char *mark_of(const struct ht_perf_diff_row *row)
{
	if (ht_change_mark(row->kind))
		return ht_change_mark(row->kind);
	if (row->percents[HT_SIDE_OLD] == 0)
		return "new";
	return row->percents[HT_SIDE_NEW] == 0 ? "gone" : NULL;
}

static void put_row(struct ht_result *table, const struct ht_perf_diff *diff,
		    const struct ht_perf_diff_row *row)
{
	bool in_seconds = diff->in_seconds;

	ht_put_text(table, row->name);
	ht_put_text(table, row->dso);
	for (size_t i = 0; i < HT_SIDE_COUNT; i++)
		ht_put_real(table,
			    in_seconds ? row->percents[i] / 100 * diff->sides[i].seconds : NAN);
	ht_put_real(table, in_seconds ? row->change : NAN);
	ht_put_real(table, in_seconds ? row->noise : NAN);
	for (size_t i = 0; i < HT_SIDE_COUNT; i++)
		ht_put_real(table, row->percents[i]);
	ht_put_significance(table, row->kind);
	for (size_t i = 0; i < HT_SIDE_COUNT; i++)
		ht_put_real(table, in_seconds ? NAN : row->percents[i]);
	ht_put_real(table, in_seconds ? NAN : row->change);
	ht_put_text(table, mark_of(row));
	ht_put_function_label(table, row->name, row->dso);
}

static void put_rows(struct ht_result *table, const struct ht_perf_diff *diff, size_t top)
{
	struct ht_cut cut = { .top = top };
	ht_scoped(ht_buffer) note = { 0 };
	bool kinds[HT_CHANGE_KIND_COUNT] = { 0 };

	ht_vector_for_each(row, &diff->rows) {
		if (!ht_cut_shows(&cut, 0))
			continue;
		put_row(table, diff, row);
		kinds[row->kind] = true;
	}
	ht_cut_note(&cut, table, "shows all.", "%s more function%s changed less",
		    ht_grouped((int64_t)cut.hidden.count).text, ht_plural(cut.hidden.count));
	ht_buffer_add_text(&note, table && table->note ? table->note : "");
	ht_change_add_legend(&note, kinds);
	if (note.count)
		ht_result_set_note(table, "%s", ht_buffer_text(&note));
}

static void put_summary(struct ht_result *result, const struct ht_perf_diff *diff)
{
	double old = diff->sides[HT_SIDE_OLD].seconds;
	double new = diff->sides[HT_SIDE_NEW].seconds;
	const char *callees = diff->children ? ". Figures include callees." : "";

	if (diff->in_seconds && old > 0)
		ht_put_textf(result, "CPU time: %.3f s -> %.3f s (%+.3f s, %+.1f%%)%s", old, new,
			     new - old, ht_percent(new - old, old), callees);
	else
		ht_put_textf(result, "Each function's part of its own recording%s", callees);
	for (size_t i = 0; i < HT_SIDE_COUNT; i++) {
		const struct ht_perf_diff_side *side = &diff->sides[i];
		struct ht_result *record = ht_put_child(result);
		int64_t samples = ht_recording_samples(side->recording);
		ht_put_text(record, ht_recording_event_name(side->recording));
		ht_put_integer_if(record, samples >= 0, samples);
		ht_put_real(record, side->seconds);
	}
}

struct ht_error *ht_perf_diff_report(const struct ht_perf_diff *diff, size_t top,
				     struct ht_result **ret)
{
	HT_TRY(ht_result_create(report_columns, ret));
	put_summary(*ret, diff);
	put_rows(ht_put_child(*ret), diff, top);
	return ht_result_check(*ret);
}
