#include "heaptally/perf/analyze/diff.h"

#include "heaptally/base/text.h"

void ht_perf_diff_deinit(struct ht_perf_diff *diff)
{
	for (size_t i = 0; i < HT_SIDE_COUNT; i++)
		ht_functions_deinit(&diff->sides[i].functions);
	ht_tally_deinit(&diff->tally);
	ht_vector_deinit(&diff->rows);
}

/** A sample counts once for a row, however many of the row's functions are in its stack. */
static struct ht_error *add_chains(struct ht_perf_diff *diff, enum ht_side which,
				   const uint32_t *row_of)
{
	const struct ht_perf_diff_side *side = &diff->sides[which];
	size_t location_count = side->recording->stacks->locations.count;
	uint32_t empty = side->functions.of_empty_stack;
	ht_cleanup_free struct ht_amount *totals = NULL;
	ht_cleanup_free uint32_t *rows = ht_new_array(uint32_t, location_count);
	if (!rows)
		return &ht_out_of_memory;

	for (size_t i = 0; i < location_count; i++) {
		uint32_t function = side->functions.of_location[i];
		rows[i] = function == HT_FUNCTION_NONE ? HT_KEY_NONE : row_of[function];
	}
	HT_TRY(ht_group_totals(side->recording->profile, rows,
			       empty == HT_FUNCTION_NONE ? HT_KEY_NONE : row_of[empty],
			       diff->tally.count, &totals));
	ht_vector_for_each(row, &diff->tally)
		row->sides[which] = totals[row->id];
	return NULL;
}

/** Children figures of merged functions may overlap, so only a lower bound is known. */
static struct ht_error *add_children_figures(struct ht_perf_diff *diff, enum ht_side which,
					     const uint32_t *row_of)
{
	const struct ht_perf_diff_side *side = &diff->sides[which];
	const char *merged = NULL;

	for (size_t i = 0; i < side->functions.count; i++) {
		const struct ht_function *function = &side->functions.items[i];
		struct ht_tally_row *row = &diff->tally.items[row_of[i]];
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

static struct ht_error *add_side(struct ht_perf_diff *diff, enum ht_side which)
{
	struct ht_perf_diff_side *side = &diff->sides[which];
	struct ht_usage usage = HT_USAGE_UNKNOWN;
	ht_scoped(ht_buffer) key = { 0 };

	usage.cpu_seconds = side->measured_seconds;
	HT_TRY(ht_cpu_time_of(side->recording, &usage, &side->seconds));
	HT_TRY(ht_functions_rank(side->recording, &side->functions));
	ht_cleanup_free uint32_t *row_of = ht_new_array(uint32_t, side->functions.count);
	if (!row_of)
		return &ht_out_of_memory;

	for (uint32_t i = 0; i < side->functions.count; i++) {
		const struct ht_function *function = &side->functions.items[i];
		ht_buffer_clear(&key);
		if (function->name)
			HT_TRY(ht_name_merger_apply(diff->merger, function->name, &key));
		else
			ht_buffer_printf(&key, "%c%s", '\0', function->dso ? function->dso : "");
		HT_TRY(ht_buffer_check(&key));
		struct ht_tally_part part = { key.items, key.count, which, function->self, i };
		HT_TRY(ht_tally_add(&diff->tally, part, &row_of[i]));
	}
	if (!diff->children)
		return NULL;
	if (!side->functions.has_totals)
		return ht_error_input("%s: has no call chains for --children; record with -g",
				      side->recording->name);
	return side->recording->has_chains ? add_chains(diff, which, row_of) :
					     add_children_figures(diff, which, row_of);
}

static struct ht_error *choose_unit(struct ht_perf_diff *diff)
{
	struct ht_perf_diff_side *old = &diff->sides[HT_SIDE_OLD];
	struct ht_perf_diff_side *new = &diff->sides[HT_SIDE_NEW];
	struct ht_warnings *warnings = new->recording->warnings;

	diff->in_seconds = !isnan(old->seconds) && !isnan(new->seconds);
	old->whole = diff->in_seconds ? old->seconds : 100;
	new->whole = diff->in_seconds ? new->seconds : 100;
	HT_TRY(ht_warn_unless_alike(old->recording, new->recording));
	if (diff->in_seconds)
		return NULL;
	return ht_warn(warnings, "no-seconds",
		       "%s: its samples have no time unit, so shares are compared; for seconds, "
		       "record cpu-clock, or with cycles give --old-seconds and --new-seconds",
		       (isnan(old->seconds) ? old : new)->recording->name);
}

static struct ht_perf_diff_row row_from(const struct ht_perf_diff *diff,
					const struct ht_tally_row *sums)
{
	const char *key = sums->key;
	struct ht_perf_diff_row row = { .name = *key ? key : NULL };
	double values[HT_SIDE_COUNT];
	double variances[HT_SIDE_COUNT];
	double blind = 0;

	for (size_t i = 0; i < HT_SIDE_COUNT; i++) {
		const struct ht_perf_diff_side *side = &diff->sides[i];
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
	const struct ht_perf_diff_row *a = left;
	const struct ht_perf_diff_row *b = right;
	// To the nanosecond, so that equal changes tie whatever their rounding.
	int order = HT_COMPARE(round(fabs(b->change) * 1e9), round(fabs(a->change) * 1e9));

	if (!order)
		order = ht_text_compare(a->name, b->name);
	return order ? order : ht_text_compare(a->dso, b->dso);
}

struct ht_error *ht_perf_diff_compare(struct ht_perf_diff *diff)
{
	HT_TRY(add_side(diff, HT_SIDE_OLD));
	HT_TRY(add_side(diff, HT_SIDE_NEW));
	HT_TRY(choose_unit(diff));
	ht_vector_for_each(sums, &diff->tally) {
		if (sums->sides[HT_SIDE_OLD].weight || sums->sides[HT_SIDE_NEW].weight)
			HT_TRY(ht_vector_push(&diff->rows, row_from(diff, sums)));
	}
	ht_vector_sort(&diff->rows, compare_rows);
	return NULL;
}
