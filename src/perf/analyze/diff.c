#include "heaptally/perf/analyze/diff.h"

#include <string.h>

#include "heaptally/base/number.h"
#include "heaptally/base/text.h"
#include "heaptally/perf/analyze/cpu_time.h"
#include "heaptally/analyze/functions.h"

static const struct ht_column function_columns[] = {
	{ "name", NULL, HT_TYPE_TEXT, 0, NULL },
	{ "dso", NULL, HT_TYPE_TEXT, 0, NULL },
	{ "old_seconds", "Old s", HT_TYPE_SECONDS, HT_COLUMN_OPTIONAL, NULL },
	{ "new_seconds", "New s", HT_TYPE_SECONDS, HT_COLUMN_OPTIONAL, NULL },
	{ "change_seconds", "Change", HT_TYPE_SECONDS, HT_COLUMN_SIGNED | HT_COLUMN_OPTIONAL,
	  NULL },
	{ "noise_seconds", NULL, HT_TYPE_SECONDS, 0, NULL },
	{ "old_percent", NULL, HT_TYPE_PERCENT, 0, NULL },
	{ "new_percent", NULL, HT_TYPE_PERCENT, 0, NULL },
	{ "significant", NULL, HT_TYPE_BOOL, 0, NULL },
	{ NULL, "Old", HT_TYPE_PERCENT, HT_COLUMN_OPTIONAL, NULL },
	{ NULL, "New", HT_TYPE_PERCENT, HT_COLUMN_OPTIONAL, NULL },
	{ NULL, "Change", HT_TYPE_PERCENT, HT_COLUMN_SIGNED | HT_COLUMN_OPTIONAL, NULL },
	{ NULL, "", HT_TYPE_TEXT, HT_COLUMN_OPTIONAL, NULL },
	{ NULL, "Function", HT_TYPE_TEXT, HT_COLUMN_STRONG, NULL },
	{ 0 },
};

static const struct ht_column side_columns[] = {
	{ "event", NULL, HT_TYPE_TEXT, 0, NULL },
	{ "samples", NULL, HT_TYPE_COUNT, 0, NULL },
	{ "cpu_seconds", NULL, HT_TYPE_SECONDS, 0, NULL },
	{ 0 },
};

static const struct ht_column report_columns[] = {
	{ NULL, "", HT_TYPE_TEXT, HT_COLUMN_PROSE | HT_COLUMN_STRONG, NULL },
	{ "old", NULL, HT_TYPE_RECORD, 0, side_columns },
	{ "new", NULL, HT_TYPE_RECORD, 0, side_columns },
	{ "functions", "", HT_TYPE_TABLE, HT_COLUMN_CSV, function_columns },
	{ 0 },
};

struct side {
	const struct ht_recording *recording;
	struct ht_functions functions;
	/** NaN if unknown. */
	double seconds;
	/** What 100% is in the unit of the comparison: seconds, or else percent. */
	double whole;
};

struct row {
	const char *name;
	const char *dso;
	double percents[HT_SIDE_COUNT];
	/** In the unit of the comparison. */
	double change;
	double noise;
	enum ht_change_kind kind;
};

struct comparer {
	const struct ht_perf_diff *diff;
	struct side sides[HT_SIDE_COUNT];
	bool in_seconds;
	/** Keyed by merged name, or for unnamed code by a NUL and the image's name. */
	struct ht_tally tally;
	HT_VECTOR(struct row) rows;
};

static void comparer_deinit(struct comparer *comparer)
{
	for (size_t i = 0; i < HT_SIDE_COUNT; i++)
		ht_functions_deinit(&comparer->sides[i].functions);
	ht_tally_deinit(&comparer->tally);
	ht_vector_deinit(&comparer->rows);
}

/** A sample counts once for a row, however many of the row's functions are in its stack. */
static struct ht_error *add_chains(struct comparer *comparer, enum ht_side which,
				   const uint32_t *row_of)
{
	const struct side *side = &comparer->sides[which];
	const struct ht_profile *profile = side->recording->profile;
	ht_cleanup_free size_t *last_share = ht_new_array(size_t, comparer->tally.count);
	if (!last_share)
		return &ht_out_of_memory;

	for (size_t i = 0; i < profile->shares.count; i++) {
		const struct ht_share *share = &profile->shares.items[i];
		struct ht_stack stack = ht_stacks_get(profile->stacks, share->stack);
		for (size_t depth = 0; depth < stack.depth; depth++) {
			uint32_t row = row_of[side->functions.of_location[stack.locations[depth]]];
			if (depth && last_share[row] != i + 1)
				ht_amount_add(&comparer->tally.items[row].sides[which],
					      share->amount);
			last_share[row] = i + 1;
		}
	}
	return NULL;
}

/** Children figures of merged functions may overlap, so only a lower bound is known. */
static struct ht_error *add_children_figures(struct comparer *comparer, enum ht_side which,
					     const uint32_t *row_of)
{
	const struct side *side = &comparer->sides[which];
	const char *merged = NULL;

	for (size_t i = 0; i < side->functions.count; i++) {
		const struct ht_function *function = &side->functions.items[i];
		struct ht_tally_row *row = &comparer->tally.items[row_of[i]];
		row->sides[which].weight = HT_MAX(row->sides[which].weight, function->total.weight);
		if (!merged && row->parts[which] > 1 &&
		    function->total.weight > function->self.weight)
			merged = function->name;
	}
	if (!merged)
		return NULL;
	return ht_warn(
		side->recording->warnings, "children-overlap",
		"%s: Children figures cannot be added, so merged functions such as %s may be "
		"too low; compare perf.data files or perf script text instead",
		side->recording->name, merged);
}

static struct ht_error *add_side(struct comparer *comparer, enum ht_side which)
{
	struct side *side = &comparer->sides[which];
	struct ht_usage usage = HT_USAGE_UNKNOWN;
	ht_scoped(ht_buffer) key = { 0 };

	side->recording = comparer->diff->recordings[which];
	usage.cpu_seconds = comparer->diff->cpu_seconds[which];
	HT_TRY(ht_cpu_time_of(side->recording, &usage, &side->seconds));
	HT_TRY(ht_functions_sum(side->recording, &side->functions));
	ht_cleanup_free uint32_t *row_of = ht_new_array(uint32_t, side->functions.count);
	if (!row_of)
		return &ht_out_of_memory;

	for (uint32_t i = 0; i < side->functions.count; i++) {
		const struct ht_function *function = &side->functions.items[i];
		ht_buffer_clear(&key);
		if (function->name)
			HT_TRY(ht_name_merger_apply(comparer->diff->merger, function->name, &key));
		else
			ht_buffer_printf(&key, "%c%s", '\0', function->dso ? function->dso : "");
		HT_TRY(ht_buffer_check(&key));
		struct ht_tally_part part = { key.items, key.count, which, function->self, i };
		HT_TRY(ht_tally_add(&comparer->tally, part, &row_of[i]));
	}
	if (!comparer->diff->children)
		return NULL;
	if (!side->functions.has_totals)
		return ht_error_input("%s: has no call chains for --children; record with -g",
				      side->recording->name);
	return side->recording->has_chains ? add_chains(comparer, which, row_of) :
					     add_children_figures(comparer, which, row_of);
}

static struct ht_error *choose_unit(struct comparer *comparer)
{
	struct side *old = &comparer->sides[HT_SIDE_OLD];
	struct side *new = &comparer->sides[HT_SIDE_NEW];
	struct ht_warnings *warnings = new->recording->warnings;

	comparer->in_seconds = !isnan(old->seconds) && !isnan(new->seconds);
	old->whole = comparer->in_seconds ? old->seconds : 100;
	new->whole = comparer->in_seconds ? new->seconds : 100;
	HT_TRY(ht_warn_unless_alike(old->recording, new->recording));
	if (comparer->in_seconds)
		return NULL;
	return ht_warn(warnings, "no-seconds",
		       "%s: its samples have no time unit, so shares are compared; for seconds, "
		       "record cpu-clock, or with cycles give --old-seconds and --new-seconds",
		       (isnan(old->seconds) ? old : new)->recording->name);
}

static struct row row_from(const struct comparer *comparer, const struct ht_tally_row *sums)
{
	const char *key = sums->key;
	struct row row = { .name = *key ? key : NULL };
	double values[HT_SIDE_COUNT];
	double variances[HT_SIDE_COUNT];
	double blind = 0;

	for (size_t i = 0; i < HT_SIDE_COUNT; i++) {
		const struct side *side = &comparer->sides[i];
		if (sums->parts[i])
			row.dso = side->functions.items[sums->examples[i]].dso;
		if (!sums->sides[i].weight)
			blind = ht_unlisted_part(side->recording, side->whole);
		row.percents[i] = ht_recording_percent(side->recording, sums->sides[i].weight);
		values[i] = row.percents[i] / 100 * side->whole;
		variances[i] = ht_sampling_variance(side->recording, values[i], side->whole);
	}
	row.change = values[HT_SIDE_NEW] - values[HT_SIDE_OLD];
	row.noise = ht_sampling_noise(variances[HT_SIDE_OLD], variances[HT_SIDE_NEW]);
	row.kind = ht_change_judge(row.change, row.noise, blind);
	return row;
}

static int compare_rows(const void *left, const void *right)
{
	const struct row *a = left;
	const struct row *b = right;
	// To the nanosecond, so that equal changes tie whatever their rounding.
	int order = HT_COMPARE(round(fabs(b->change) * 1e9), round(fabs(a->change) * 1e9));

	if (!order)
		order = ht_text_compare(a->name, b->name);
	return order ? order : ht_text_compare(a->dso, b->dso);
}

static const char *mark_of(const struct row *row)
{
	if (ht_change_mark(row->kind))
		return ht_change_mark(row->kind);
	if (row->percents[HT_SIDE_OLD] == 0)
		return "new";
	return row->percents[HT_SIDE_NEW] == 0 ? "gone" : NULL;
}

static void put_row(struct ht_result *table, const struct comparer *comparer, const struct row *row)
{
	bool in_seconds = comparer->in_seconds;

	ht_put_text(table, row->name);
	ht_put_text(table, row->dso);
	for (size_t i = 0; i < HT_SIDE_COUNT; i++)
		ht_put_real(table,
			    in_seconds ? row->percents[i] / 100 * comparer->sides[i].seconds : NAN);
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

static void put_rows(struct ht_result *table, const struct comparer *comparer)
{
	size_t shown = HT_MIN(comparer->rows.count, comparer->diff->rows);
	size_t hidden = comparer->rows.count - shown;
	ht_scoped(ht_buffer) note = { 0 };
	bool kinds[HT_CHANGE_KIND_COUNT] = { 0 };

	for (size_t i = 0; i < shown; i++) {
		const struct row *row = &comparer->rows.items[i];
		put_row(table, comparer, row);
		kinds[row->kind] = true;
	}
	if (hidden)
		ht_buffer_printf(&note, "%s more function%s changed less; --top 0 shows all.",
				 ht_grouped((int64_t)hidden).text, ht_plural(hidden));
	ht_change_add_legend(&note, kinds);
	if (note.count)
		ht_result_set_note(table, "%s", ht_buffer_text(&note));
}

static void put_summary(struct ht_result *result, const struct comparer *comparer)
{
	double old = comparer->sides[HT_SIDE_OLD].seconds;
	double new = comparer->sides[HT_SIDE_NEW].seconds;
	const char *callees = comparer->diff->children ? ". Figures include callees." : "";

	if (comparer->in_seconds && old > 0)
		ht_put_textf(result, "CPU time: %.3f s -> %.3f s (%+.3f s, %+.1f%%)%s", old, new,
			     new - old, ht_percent(new - old, old), callees);
	else
		ht_put_textf(result, "Each function's part of its own recording%s", callees);
	for (size_t i = 0; i < HT_SIDE_COUNT; i++) {
		const struct side *side = &comparer->sides[i];
		struct ht_result *record = ht_put_child(result);
		int64_t samples = ht_recording_samples(side->recording);
		ht_put_text(record, ht_recording_event_name(side->recording));
		ht_put_integer_if(record, samples >= 0, samples);
		ht_put_real(record, side->seconds);
	}
}

struct ht_error *ht_perf_diff_report(const struct ht_perf_diff *diff, struct ht_result **ret)
{
	ht_scoped(comparer) comparer = { .diff = diff };
	ht_owned(ht_result) *result = NULL;

	HT_TRY(add_side(&comparer, HT_SIDE_OLD));
	HT_TRY(add_side(&comparer, HT_SIDE_NEW));
	HT_TRY(choose_unit(&comparer));
	ht_vector_for_each(sums, &comparer.tally) {
		if (sums->sides[HT_SIDE_OLD].weight || sums->sides[HT_SIDE_NEW].weight)
			HT_TRY(ht_vector_push(&comparer.rows, row_from(&comparer, sums)));
	}
	ht_vector_sort(&comparer.rows, compare_rows);

	HT_TRY(ht_result_create(report_columns, &result));
	put_summary(result, &comparer);
	put_rows(ht_put_child(result), &comparer);
	HT_TRY(ht_result_check(result));
	*ret = ht_take(result);
	return NULL;
}
