/* The result of `perf buckets`: by arm for programs, and by bucket for people. */
#include "heaptally/base/number.h"
#include "heaptally/view/perf/reports.h"
#include "view/cut.h"
#include "view/perf/parts.h"

static const struct ht_column function_columns[] = {
	{ "name", NULL, HT_TYPE_TEXT },
	{ "dso", NULL, HT_TYPE_TEXT },
	{ "percent", NULL, HT_TYPE_PERCENT },
	{ "seconds", NULL, HT_TYPE_SECONDS },
	{ 0 },
};

static const struct ht_column bucket_columns[] = {
	{ "bucket", NULL, HT_TYPE_TEXT },
	{ "percent", NULL, HT_TYPE_PERCENT },
	{ "seconds", NULL, HT_TYPE_SECONDS },
	{ "change_seconds", NULL, HT_TYPE_SECONDS },
	{ "significant", NULL, HT_TYPE_BOOL },
	{ "functions", NULL, HT_TYPE_TABLE, 0, function_columns },
	{ 0 },
};

static const struct ht_column arm_columns[] = {
	{ "name", "Arm", HT_TYPE_TEXT, HT_COLUMN_STRONG },
	{ "cpu_seconds", "CPU s", HT_TYPE_SECONDS },
	{ "user_seconds", "User", HT_TYPE_SECONDS, HT_COLUMN_OPTIONAL },
	{ "system_seconds", "System", HT_TYPE_SECONDS, HT_COLUMN_OPTIONAL },
	{ "wall_seconds", "Wall", HT_TYPE_SECONDS, HT_COLUMN_OPTIONAL },
	{ "minor_faults", "Minor faults", HT_TYPE_COUNT, HT_COLUMN_OPTIONAL },
	{ "peak_resident_bytes", "Peak RSS", HT_TYPE_BYTES, HT_COLUMN_OPTIONAL },
	{ "samples", "Samples", HT_TYPE_COUNT, HT_COLUMN_OPTIONAL },
	{ "event", NULL, HT_TYPE_TEXT },
	{ "kfault_estimated", NULL, HT_TYPE_BOOL },
	{ "unlisted_percent", NULL, HT_TYPE_PERCENT },
	{ "buckets", NULL, HT_TYPE_TABLE, HT_COLUMN_MAP | HT_COLUMN_CSV, bucket_columns },
	{ 0 },
};

static const struct ht_column share_columns[] = {
	{ NULL, "Bucket", HT_TYPE_TEXT, HT_COLUMN_STRONG | HT_COLUMN_OPTIONAL | HT_COLUMN_DITTO },
	{ NULL, "Arm", HT_TYPE_TEXT },
	{ NULL, "Seconds", HT_TYPE_SECONDS, HT_COLUMN_OPTIONAL },
	{ NULL, "Change", HT_TYPE_SECONDS, HT_COLUMN_SIGNED | HT_COLUMN_OPTIONAL },
	{ NULL, "", HT_TYPE_TEXT, HT_COLUMN_OPTIONAL },
	{ NULL, "Share", HT_TYPE_PERCENT, HT_COLUMN_BAR },
	{ 0 },
};

static const struct ht_column behind_columns[] = {
	{ NULL, "Bucket", HT_TYPE_TEXT, HT_COLUMN_STRONG | HT_COLUMN_OPTIONAL | HT_COLUMN_DITTO },
	{ NULL, "Arm", HT_TYPE_TEXT, HT_COLUMN_OPTIONAL | HT_COLUMN_DITTO },
	{ NULL, "Share", HT_TYPE_PERCENT },
	{ NULL, "Function", HT_TYPE_TEXT },
	{ 0 },
};

static const struct ht_column report_columns[] = {
	{ NULL, "", HT_TYPE_TEXT, HT_COLUMN_PROSE | HT_COLUMN_STRONG | HT_COLUMN_OPTIONAL },
	{ "cell", NULL, HT_TYPE_TEXT },
	{ "baseline", NULL, HT_TYPE_TEXT },
	{ "arms", "", HT_TYPE_TABLE, HT_COLUMN_CSV, arm_columns },
	{ NULL, "", HT_TYPE_TABLE, 0, share_columns },
	{ NULL, "Behind the buckets", HT_TYPE_TABLE, 0, behind_columns },
	{ 0 },
};

static uint32_t bucket_count(const struct ht_bucket_comparison *comparison)
{
	return (uint32_t)ht_intern_count(&comparison->rules->buckets);
}

/** The user's buckets follow engine, so that `other` stays last. */
static uint32_t bucket_at(const struct ht_bucket_comparison *comparison, uint32_t place)
{
	uint32_t own = bucket_count(comparison) - HT_BUCKET_BUILTIN_COUNT;

	if (place == 0)
		return HT_BUCKET_ENGINE;
	return place <= own ? HT_BUCKET_BUILTIN_COUNT + place - 1 : place - own;
}

static const char *name_of(const struct ht_bucket_comparison *comparison, uint32_t bucket)
{
	return ht_intern_key(&comparison->rules->buckets, bucket);
}

/** The function of a row of a split's parts, or NULL if the row is of another bucket. */
static const struct ht_function *function_in(const struct ht_bucket_split *split,
					     const struct ht_tally_row *row, uint32_t bucket)
{
	static const struct ht_function unknown = { 0 };
	const struct ht_bucket_part *part = row->key;

	if (part->bucket != bucket)
		return NULL;
	return part->function == HT_FUNCTION_NONE ? &unknown :
						    &split->functions.items[part->function];
}

static double percent_of(const struct ht_bucket_split *split, const struct ht_tally_row *row)
{
	return ht_recording_percent(split->recording, row->sides[HT_SIDE_NEW].weight);
}

static void put_bucket(struct ht_result *table, const struct ht_bucket_comparison *comparison,
		       const struct ht_bucket_split *split, uint32_t bucket, size_t top)
{
	struct ht_bucket_figures figures =
		ht_bucket_figures_of(split, comparison->baseline, bucket);
	struct ht_cut cut = { .top = top };

	ht_put_text(table, name_of(comparison, bucket));
	ht_put_real(table, figures.percent);
	ht_put_real(table, figures.seconds);
	ht_put_real(table, figures.change_seconds);
	ht_put_significance(table, figures.kind);

	struct ht_result *functions = ht_put_child(table);
	ht_vector_for_each(row, &split->parts) {
		const struct ht_function *function = function_in(split, row, bucket);
		if (!function || !ht_cut_shows(&cut, 0))
			continue;
		ht_put_text(functions, function->name);
		ht_put_text(functions, function->dso);
		ht_put_real(functions, percent_of(split, row));
		ht_put_real(functions, percent_of(split, row) / 100 * split->seconds);
	}
}

static double cpu_seconds_of(const struct ht_bucket_split *split)
{
	double measured = split->arm->usage.cpu_seconds;
	return measured > 0 && !split->recording->filtered_out.weight ? measured : split->seconds;
}

static void put_arm(struct ht_result *table, const struct ht_bucket_comparison *comparison,
		    const struct ht_bucket_split *split, size_t top)
{
	const struct ht_usage *usage = &split->arm->usage;
	const struct ht_recording *recording = split->recording;
	int64_t samples = ht_recording_samples(recording);

	ht_put_text(table, split->arm->name);
	ht_put_real(table, cpu_seconds_of(split));
	ht_put_real(table, usage->user_seconds);
	ht_put_real(table, usage->system_seconds);
	ht_put_real(table, usage->wall_seconds);
	ht_put_integer_if(table, usage->minor_faults >= 0, usage->minor_faults);
	ht_put_integer_if(table, usage->peak_resident_bytes >= 0, usage->peak_resident_bytes);
	ht_put_integer_if(table, samples >= 0 && !ht_recording_samples_are_rounded(recording),
			  samples);
	ht_put_text(table, ht_recording_event_name(recording));
	ht_put_bool(table, ht_bucket_split_estimates_kfault(split));
	ht_put_real(table, ht_recording_percent(recording, recording->unlisted_weight));

	struct ht_result *buckets = ht_put_child(table);
	for (uint32_t place = 0; place < bucket_count(comparison); place++)
		put_bucket(buckets, comparison, split, bucket_at(comparison, place), top);
}

static bool has_samples(const struct ht_bucket_comparison *comparison, uint32_t bucket)
{
	for (size_t i = 0; i < comparison->count; i++) {
		if (comparison->splits[i].sums[bucket].weight)
			return true;
	}
	return false;
}

static void describe_arm(struct ht_buffer *text, const struct ht_bucket_comparison *comparison,
			 const struct ht_bucket_split *split)
{
	double before = cpu_seconds_of(comparison->baseline);
	double gain = cpu_seconds_of(split) - before;
	const char *mover = NULL;
	double moved = 0;

	if (split == comparison->baseline || isnan(gain) || before <= 0)
		return;
	for (uint32_t bucket = 0; bucket < bucket_count(comparison); bucket++) {
		struct ht_bucket_figures figures =
			ht_bucket_figures_of(split, comparison->baseline, bucket);
		if (!ht_change_mark(figures.kind) && fabs(figures.change_seconds) > fabs(moved)) {
			mover = name_of(comparison, bucket);
			moved = figures.change_seconds;
		}
	}
	ht_buffer_printf(text, "%s%s against %s: %+.3f s of CPU time (%+.0f%%)",
			 text->count ? "\n" : "", split->arm->name, comparison->baseline->arm->name,
			 gain, ht_percent(gain, before));
	if (mover)
		ht_buffer_printf(text, "; %s %+.3f s", mover, moved);
}

static void put_notes(struct ht_result *table, const struct ht_bucket_comparison *comparison,
		      const bool kinds[HT_CHANGE_KIND_COUNT])
{
	bool estimated = false;
	bool timeless = false;
	bool filtered = false;

	for (size_t i = 0; i < comparison->count; i++) {
		estimated |= ht_bucket_split_estimates_kfault(&comparison->splits[i]);
		timeless |= isnan(comparison->splits[i].seconds);
		filtered |= comparison->splits[i].recording->filtered_out.weight != 0;
	}
	const char *const notes[] = {
		estimated ? "Without call chains, kfault is an estimate from function names." :
			    NULL,
		has_samples(comparison, HT_BUCKET_LIBC) ?
			"libc is what a stripped libc leaves unnamed, so alloc and memops are too "
			"low; install its debug symbols (Debian: libc6-dbg)." :
			NULL,
		timeless ? "Seconds need cpu-clock, or cycles and a run file's CPU times." : NULL,
		filtered ?
			"CPU seconds, samples and shares are of what the filter keeps; the rest of "
			"an arm's figures are of its whole run." :
			NULL,
	};
	ht_scoped(ht_buffer) text = { 0 };
	ht_change_add_legend(&text, kinds);
	for (size_t i = 0; i < HT_COUNT_OF(notes); i++) {
		if (notes[i])
			ht_buffer_printf(&text, "%s%s", text.count ? "\n" : "", notes[i]);
	}
	if (text.count)
		ht_result_set_note(table, "%s", ht_buffer_text(&text));
}

static void put_shares(struct ht_result *table, const struct ht_bucket_comparison *comparison)
{
	bool kinds[HT_CHANGE_KIND_COUNT] = { 0 };

	for (uint32_t place = 0; place < bucket_count(comparison); place++) {
		uint32_t bucket = bucket_at(comparison, place);
		size_t rows = has_samples(comparison, bucket) ? comparison->count : 0;
		for (size_t i = 0; i < rows; i++) {
			const struct ht_bucket_split *split = &comparison->splits[i];
			struct ht_bucket_figures figures =
				ht_bucket_figures_of(split, comparison->baseline, bucket);

			ht_put_text(table, i ? NULL : name_of(comparison, bucket));
			ht_put_text(table, split->arm->name);
			ht_put_real(table, figures.seconds);
			ht_put_real(table, figures.change_seconds);
			ht_put_text(table, ht_change_mark(figures.kind));
			ht_put_real(table, figures.percent);
			kinds[figures.kind] = true;
		}
	}
	put_notes(table, comparison, kinds);
}

/** The bucket and the arm are named in their first row alone. */
static void put_behind_bucket(struct ht_result *table,
			      const struct ht_bucket_comparison *comparison, uint32_t bucket,
			      size_t top)
{
	const char *title = name_of(comparison, bucket);

	for (size_t i = 0; i < comparison->count; i++) {
		const struct ht_bucket_split *split = &comparison->splits[i];
		struct ht_cut cut = { .top = top };
		ht_vector_for_each(row, &split->parts) {
			const struct ht_function *function = function_in(split, row, bucket);
			if (!function || !ht_cut_shows(&cut, 0))
				continue;
			ht_put_text(table, ht_take(title));
			ht_put_text(table, cut.shown == 1 ? split->arm->name : NULL);
			ht_put_real(table, percent_of(split, row));
			ht_put_function_label(table, function->name, function->dso);
		}
	}
}

struct ht_error *ht_buckets_report(const struct ht_bucket_comparison *comparison, size_t top,
				   size_t top_for_people, struct ht_result **ret)
{
	ht_scoped(ht_buffer) summary = { 0 };

	HT_TRY(ht_result_create(report_columns, ret));
	for (size_t i = 0; i < comparison->count; i++)
		describe_arm(&summary, comparison, &comparison->splits[i]);
	ht_put_buffer(*ret, &summary);
	ht_put_text(*ret, comparison->baseline->arm->cell);
	ht_put_text(*ret, comparison->baseline->arm->name);

	struct ht_result *arms = ht_put_child(*ret);
	for (size_t i = 0; i < comparison->count; i++)
		put_arm(arms, comparison, &comparison->splits[i], top);
	put_shares(ht_put_child(*ret), comparison);
	struct ht_result *behind = ht_put_child(*ret);
	for (uint32_t place = 0; place < bucket_count(comparison); place++)
		put_behind_bucket(behind, comparison, bucket_at(comparison, place), top_for_people);
	return ht_result_check(*ret);
}
