/**
 * @file
 * The CPU seconds that each function gained or lost between two recordings.
 *
 * Functions are matched by name alone, since the programs may be named differently. One that a
 * side lacks counts as zero there. Without seconds on both sides, shares are compared instead.
 */
#ifndef HT_PERF_ANALYZE_DIFF_H
#define HT_PERF_ANALYZE_DIFF_H

#include "heaptally/analyze/functions.h"
#include "heaptally/analyze/tally.h"
#include "heaptally/base/buffer.h"
#include "heaptally/model/result.h"
#include "heaptally/perf/analyze/cpu_time.h"

/** Gives a function one name in both builds. Zeroed, it drops versions and clone suffixes. */
struct ht_name_merger {
	bool keeps_clones;
	/** Whether to drop the `_123` and `$4` that code generators add. */
	bool strips_suffixes;
	HT_VECTOR(struct ht_rename *) renames;
};

void ht_name_merger_deinit(struct ht_name_merger *merger);
/** @p rule is REGEX=TEXT, and is borrowed. Renames apply last, in the order added. */
struct ht_error *ht_name_merger_add_rename(struct ht_name_merger *merger, const char *rule);
/** Replaces the contents of @p ret. */
struct ht_error *ht_name_merger_apply(const struct ht_name_merger *merger, const char *name,
				      struct ht_buffer *ret);

struct ht_perf_diff_side {
	const struct ht_recording *recording;
	/** The run's measured CPU time; NaN to go by the event's own clock. */
	double measured_seconds;

	struct ht_functions functions;
	/** NaN if unknown. */
	double seconds;
	/** What 100% is in the unit of the comparison: seconds, or else percent. */
	double whole;
};

struct ht_perf_diff_row {
	const char *name;
	const char *dso;
	double percents[HT_SIDE_COUNT];
	/** In the unit of the comparison. */
	double change;
	double noise;
	enum ht_change_kind kind;
};

struct ht_perf_diff {
	struct ht_perf_diff_side sides[HT_SIDE_COUNT];
	const struct ht_name_merger *merger;
	/** Whether a function's time includes all that it calls. */
	bool children;

	bool in_seconds;
	/** Keyed by merged name, or for unnamed code by a NUL and the image's name. */
	struct ht_tally tally;
	/** Largest change first. */
	HT_VECTOR(struct ht_perf_diff_row) rows;
};

/** Set the members above the blank line of @p diff and of each side; this fills in the rest. */
struct ht_error *ht_perf_diff_compare(struct ht_perf_diff *diff);
void ht_perf_diff_deinit(struct ht_perf_diff *diff);

#endif
