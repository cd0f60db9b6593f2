/* The slices of `perf top` and `perf diff`: one for each thread's name, as with --comm. */
#include "heaptally/view/slices.h"

#include "heaptally/analyze/split.h"
#include "heaptally/base/text.h"

/** Of its recording, it owns only the Children figures. */
struct narrowed {
	struct ht_recording recording;
	struct ht_warnings told_already;
};

static void narrowed_deinit(struct narrowed *narrowed)
{
	ht_vector_deinit(&narrowed->recording.inclusive);
	ht_warnings_deinit(&narrowed->told_already);
}

/** Gives the recording that would have been read if a filter had kept just @p profile. */
static struct ht_error *narrow(const struct ht_recording *whole, const char *name,
			       struct ht_profile *profile, struct narrowed *ret)
{
	struct ht_recording *one = &ret->recording;

	*one = *whole;
	one->profile = profile;
	one->warnings = &ret->told_already;
	one->filtered_out.count += whole->profile->total.count - profile->total.count;
	one->filtered_out.weight += whole->profile->total.weight - profile->total.weight;
	if (one->filtered_out.weight) {
		one->filtered_out.weight += whole->unlisted_weight;
		one->unlisted_weight = 0;
	}
	one->inclusive = (__typeof__(one->inclusive)){ 0 };
	ht_vector_for_each(row, &whole->inclusive) {
		if (ht_text_compare(whole->profile->labels.items[row->label].name, name) == 0)
			HT_TRY(ht_vector_push(&one->inclusive, *row));
	}
	return NULL;
}

struct ht_error *ht_slice_top(const struct ht_recording *recording,
			      const struct ht_top_options *options, struct ht_slices *slices)
{
	ht_scoped(ht_task_parts) parts = { 0 };

	HT_TRY(ht_split_by_task((const struct ht_profile *[]){ NULL, recording->profile }, true,
				&parts));
	for (size_t i = 0; parts.count > 1 && i < parts.count; i++) {
		const struct ht_task_part *part = &parts.items[i];
		ht_scoped(narrowed) one = { 0 };
		struct ht_slice *slice = NULL;

		HT_TRY(ht_slices_add(slices, "", NULL, &part->task, &slice));
		if (i >= HT_MOST_SLICED_TASKS)
			continue;
		HT_TRY(narrow(recording, part->task.name, part->profiles[HT_SIDE_NEW], &one));
		HT_TRY(ht_top_report(&one.recording, options, &slice->result));
	}
	return NULL;
}

static struct ht_error *diff_thread(const struct ht_perf_diff *whole,
				    const struct ht_task_part *part, size_t top,
				    struct ht_result **ret)
{
	ht_scoped(narrowed) old = { 0 };
	ht_scoped(narrowed) new = { 0 };
	struct narrowed *sides[] = { &old, &new };
	ht_scoped(ht_perf_diff) diff = { .merger = whole->merger, .children = whole->children };

	for (enum ht_side side = 0; side < HT_SIDE_COUNT; side++) {
		HT_TRY(narrow(whole->sides[side].recording, part->task.name, part->profiles[side],
			      sides[side]));
		diff.sides[side].recording = &sides[side]->recording;
		diff.sides[side].measured_seconds = whole->sides[side].measured_seconds;
	}
	HT_TRY(ht_perf_diff_compare(&diff));
	return ht_perf_diff_report(&diff, top, ret);
}

struct ht_error *ht_slice_perf_diff(const struct ht_perf_diff *diff, size_t top,
				    struct ht_slices *slices)
{
	const struct ht_profile *sides[] = { diff->sides[HT_SIDE_OLD].recording->profile,
					     diff->sides[HT_SIDE_NEW].recording->profile };
	ht_scoped(ht_task_parts) parts = { 0 };

	HT_TRY(ht_split_by_task(sides, true, &parts));
	for (size_t i = 0; parts.count > 1 && i < parts.count; i++) {
		struct ht_slice *slice = NULL;
		HT_TRY(ht_slices_add(slices, "", NULL, &parts.items[i].task, &slice));
		if (i < HT_MOST_SLICED_TASKS)
			HT_TRY(diff_thread(diff, &parts.items[i], top, &slice->result));
	}
	return NULL;
}
