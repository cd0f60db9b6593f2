/**
 * @file
 * What changed between two dumps, of one build or of two.
 */
#ifndef HT_ANALYZE_HEAP_DIFF_H
#define HT_ANALYZE_HEAP_DIFF_H

#include "heaptally/analyze/tally.h"
#include "heaptally/base/patterns.h"
#include "heaptally/model/result.h"
#include "heaptally/model/run.h"
#include "heaptally/model/snapshot.h"

struct ht_heap_diff_side {
	const struct ht_run *run;
	/** With a profile whose tasks are named. */
	const struct ht_snapshot *snapshot;
	const struct ht_wrappers *wrappers;
};

struct ht_heap_diff_query {
	/** Sides with one stack table are matched by address, others by function names. */
	struct ht_heap_diff_side sides[HT_SIDE_COUNT];
	struct ht_warnings *warnings;
	size_t top;
	bool lists_unchanged;
};

/** Whether both dumps list the same part of the heap, so that their totals can be compared. */
bool ht_heap_diff_is_comparable(const struct ht_heap_diff_query *query);

struct ht_error *ht_heap_diff(const struct ht_heap_diff_query *query, struct ht_result **ret);

#endif
