#include "perf/read/text/report.h"

#include <math.h>

enum {
	/** Up to here, a percentage with two decimals stands for one number of samples. */
	MOST_SAMPLES_TOLD_APART = 10000,
	MOST_CANDIDATES = 1000000,
	/** The weight of 100% where the text has only percentages. */
	PARTS_OF_WHOLE = 1000000,
};

static const double rounding_percent = 0.005001;

static uint64_t part_of(uint64_t whole, double percent)
{
	double part = round((double)whole * percent / 100);
	return part < (double)whole ? (uint64_t)part : whole;
}

static bool fits_sample_total(const struct ht_report_table *table, uint64_t samples)
{
	ht_vector_for_each(row, table) {
		uint64_t count =
			table->has_samples ? row->self.count : part_of(samples, row->self_percent);
		if (fabs(100.0 * (double)count / (double)samples - row->self_percent) >
		    rounding_percent)
			return false;
	}
	return true;
}

/**
 * A clock's samples all have one period. So their true number divides the event count, rounds to
 * the heading's, and gives every percentage. Yields it if only one number does all that, else 0.
 */
static uint64_t recover_sample_total(const struct ht_report_table *table)
{
	uint64_t found = 0;

	if (!table->has_percents || !table->event_count || !table->least_samples ||
	    table->most_samples - table->least_samples >= MOST_CANDIDATES ||
	    (!table->has_samples && table->most_samples > MOST_SAMPLES_TOLD_APART))
		return 0;
	for (uint64_t samples = table->least_samples; samples <= table->most_samples; samples++) {
		if (table->event_count % samples || !fits_sample_total(table, samples))
			continue;
		if (found)
			return 0;
		found = samples;
	}
	return found;
}

static void weigh_by_samples(struct ht_report_table *table, uint64_t samples)
{
	ht_vector_for_each(row, table) {
		if (!table->has_samples)
			row->self.count = part_of(samples, row->self_percent);
		row->self.weight =
			HT_MIN(row->self.count, samples) * (table->event_count / samples);
	}
	table->has_samples = true;
	table->least_samples = table->most_samples = samples;
}

/** Where rounding takes the sum over 100%, each row gives up the same sliver of it. */
static void weigh_by_percents(struct ht_report_table *table, uint64_t whole, double sum_percent)
{
	size_t nonzero = 0;

	ht_vector_for_each(row, table)
		nonzero += row->self_percent > 0;
	double sliver = sum_percent > 100 ? (sum_percent - 100) / (double)nonzero : 0;
	ht_vector_for_each(row, table)
		row->self.weight = part_of(whole, fmax(row->self_percent - sliver, 0));
}

/** Sets each row's weight, and gives the weight of 100%. */
static uint64_t weigh(struct ht_report_table *table, double sum_percent, enum ht_unit *unit)
{
	uint64_t samples = *unit == HT_UNIT_NANOSECONDS ? recover_sample_total(table) : 0;
	uint64_t whole = table->event_count;
	double listed = 0;

	if (samples) {
		weigh_by_samples(table, samples);
		return whole;
	}
	if (!table->has_periods && (!whole || !table->has_percents)) {
		*unit = HT_UNIT_EVENTS;
		whole = table->has_percents ? PARTS_OF_WHOLE : 0;
	}
	if (!table->has_periods && table->has_percents) {
		weigh_by_percents(table, whole, sum_percent);
		return whole;
	}
	ht_vector_for_each(row, table) {
		if (!table->has_periods)
			row->self.weight = row->self.count;
		listed += (double)row->self.weight;
	}
	if (whole)
		return whole;
	if (sum_percent > 0 && sum_percent < 100 - rounding_percent * (double)table->count)
		listed *= 100 / sum_percent;
	return listed < (double)INT64_MAX ? (uint64_t)listed : INT64_MAX;
}

static struct ht_error *add_row(const struct ht_report_table *table,
				const struct ht_report_row *row, uint64_t whole,
				struct ht_recording *recording)
{
	uint32_t image = recording->stacks->locations.items[row->location].image;
	uint32_t stack = 0;

	struct ht_inclusive inclusive = { row->location, row->label,
					  part_of(whole, row->children_percent) };
	if (table->has_children && ht_recording_keeps(recording, row->label, image))
		HT_TRY(ht_vector_push(&recording->inclusive, inclusive));
	if (row->self.weight == 0 && row->self.count == 0)
		return NULL;
	HT_TRY(ht_stacks_add(recording->stacks, &row->location, 1, &stack));
	return ht_recording_add(recording, stack, row->label, row->self, 0);
}

static struct ht_error *account_for_gap(struct ht_recording *recording, uint64_t whole)
{
	uint64_t listed = recording->profile->total.weight + recording->filtered_out.weight;
	if (listed >= whole)
		return NULL;

	// Nothing tells whether a filter would have kept the missing rows.
	if (recording->filtered_out.weight)
		recording->filtered_out.weight += whole - listed;
	else
		recording->unlisted_weight = whole - listed;
	double listed_percent = 100 * (double)listed / (double)whole;
	if (listed_percent > 100 - HT_NOTABLE_GAP_PERCENT)
		return NULL;
	return ht_warn(recording->warnings, "partial-report",
		       "%s: its rows cover %.1f%% of the profile; the rest was filtered out, cut "
		       "off or rounded to 0.00%%",
		       recording->name, listed_percent);
}

struct ht_error *ht_report_table_add(struct ht_report_table *table, struct ht_recording *recording)
{
	double sum_percent = 0;

	ht_vector_for_each(row, table)
		sum_percent += row->self_percent;
	if (sum_percent > 100 + rounding_percent * (double)table->count)
		return ht_error_input("%s: its rows add up to %.2f%%, so they are not one event's "
				      "own time; save the report again with its headings",
				      recording->name, sum_percent);

	uint64_t whole = weigh(table, sum_percent, &recording->profile->unit);
	recording->has_counts = table->has_samples;
	if (table->least_samples) {
		recording->stated_samples =
			HT_MAX(recording->stated_samples, 0) + (int64_t)table->least_samples;
		recording->stated_samples_rounded |= table->most_samples > table->least_samples;
	}
	uint64_t earlier = ht_recording_whole(recording) + recording->filtered_out.weight;
	if (earlier && !table->event_count && !table->has_periods)
		return ht_error_input(
			"%s: its tables for each kind of core cannot be added without "
			"their 'Event count' lines; --event chooses one",
			recording->name);
	ht_vector_for_each(row, table)
		HT_TRY(add_row(table, row, whole, recording));
	return account_for_gap(recording, HT_MIN(earlier + whole, INT64_MAX));
}
