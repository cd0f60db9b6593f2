/**
 * @file
 * The CPU seconds that each function gained or lost between two recordings.
 *
 * Functions are matched by name alone, since the programs may be named differently. One that a
 * side lacks counts as zero there. Without seconds on both sides, shares are compared instead.
 */
#ifndef HT_PERF_ANALYZE_DIFF_H
#define HT_PERF_ANALYZE_DIFF_H

#include "heaptally/analyze/tally.h"
#include "heaptally/model/recording.h"
#include "heaptally/model/result.h"
#include "heaptally/perf/analyze/diff_names.h"

struct ht_perf_diff {
	const struct ht_recording *recordings[HT_SIDE_COUNT];
	/** Each run's measured CPU time; NaN to go by the event's own clock. */
	double cpu_seconds[HT_SIDE_COUNT];
	const struct ht_name_merger *merger;
	/** Whether a function's time includes all that it calls. */
	bool children;
	size_t rows;
};

struct ht_error *ht_perf_diff_report(const struct ht_perf_diff *diff, struct ht_result **ret);

#endif
