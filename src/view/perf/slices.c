/* The slices of `perf top`, `diff` and `hotspots`: one for each thread's name, as with --comm. */
#include "heaptally/view/slices.h"

#include "heaptally/analyze/split.h"
#include "heaptally/base/text.h"

/** Each of these has its code disassembled anew. */
enum { MOST_HOTSPOT_THREADS = 16 };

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

/** Makes one command's report of the recordings. Only a diff has an old one. */
typedef struct ht_error *report_fn(const void *context, const struct ht_recording *old,
				   const struct ht_recording *new, struct ht_result **ret);

static struct ht_error *slice_threads(const struct ht_recording *old,
				      const struct ht_recording *new, size_t most,
				      report_fn *report, const void *context,
				      struct ht_slices *slices)
{
	const struct ht_profile *sides[] = { old ? old->profile : NULL, new->profile };
	ht_scoped(ht_task_parts) parts = { 0 };

	HT_TRY(ht_split_by_task(sides, true, &parts));
	for (size_t i = 0; parts.count > 1 && i < parts.count; i++) {
		const struct ht_task_part *part = &parts.items[i];
		ht_scoped(narrowed) of_old = { 0 };
		ht_scoped(narrowed) of_new = { 0 };
		struct ht_slice *slice = NULL;

		HT_TRY(ht_slices_add(slices, "", NULL, &part->task, &slice));
		if (i >= most)
			continue;
		if (old)
			HT_TRY(narrow(old, part->task.name, part->profiles[HT_SIDE_OLD], &of_old));
		HT_TRY(narrow(new, part->task.name, part->profiles[HT_SIDE_NEW], &of_new));
		HT_TRY(report(context, &of_old.recording, &of_new.recording, &slice->result));
	}
	return NULL;
}

static struct ht_error *report_top(const void *options, const struct ht_recording *old,
				   const struct ht_recording *new, struct ht_result **ret)
{
	(void)old;
	return ht_top_report(new, options, ret);
}

struct ht_error *ht_slice_top(const struct ht_recording *recording,
			      const struct ht_top_options *options, struct ht_slices *slices)
{
	return slice_threads(NULL, recording, HT_MOST_SLICED_TASKS, report_top, options, slices);
}

struct diff_request {
	const struct ht_perf_diff *whole;
	size_t top;
};

static struct ht_error *report_diff(const void *context, const struct ht_recording *old,
				    const struct ht_recording *new, struct ht_result **ret)
{
	const struct diff_request *request = context;
	const struct ht_perf_diff *whole = request->whole;
	ht_scoped(ht_perf_diff) diff = {
		.sides = { { old, whole->sides[HT_SIDE_OLD].measured_seconds },
			   { new, whole->sides[HT_SIDE_NEW].measured_seconds } },
		.merger = whole->merger,
		.children = whole->children,
	};

	HT_TRY(ht_perf_diff_compare(&diff));
	return ht_perf_diff_report(&diff, request->top, ret);
}

struct ht_error *ht_slice_perf_diff(const struct ht_perf_diff *diff, size_t top,
				    struct ht_slices *slices)
{
	return slice_threads(diff->sides[HT_SIDE_OLD].recording, diff->sides[HT_SIDE_NEW].recording,
			     HT_MOST_SLICED_TASKS, report_diff, &(struct diff_request){ diff, top },
			     slices);
}

struct hotspots_request {
	const struct ht_hotspots_query *query;
	struct ht_hotspots_options options;
};

static struct ht_error *report_hotspots(const void *context, const struct ht_recording *old,
					const struct ht_recording *new, struct ht_result **ret)
{
	const struct hotspots_request *request = context;
	struct ht_hotspots_query query = *request->query;
	ht_scoped(ht_hotspots) hotspots = { 0 };

	(void)old;
	query.recording = new;
	HT_TRY(ht_hotspots_init(&hotspots, &query));
	return ht_hotspots_report(&hotspots, request->options, ret);
}

struct ht_error *ht_slice_hotspots(const struct ht_hotspots_query *query,
				   struct ht_hotspots_options options, struct ht_slices *slices)
{
	return slice_threads(NULL, query->recording, MOST_HOTSPOT_THREADS, report_hotspots,
			     &(struct hotspots_request){ query, options }, slices);
}
