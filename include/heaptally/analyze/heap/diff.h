/**
 * @file
 * What changed between two snapshots, of one build or of two.
 */
#ifndef HT_ANALYZE_HEAP_DIFF_H
#define HT_ANALYZE_HEAP_DIFF_H

#include "heaptally/analyze/site.h"
#include "heaptally/analyze/tally.h"
#include "heaptally/model/run.h"
#include "heaptally/model/warnings.h"

struct ht_heap_diff_side {
	const struct ht_run *run;
	/** With a profile whose tasks are named. */
	const struct ht_snapshot *snapshot;
	const struct ht_wrappers *wrappers;
};

struct ht_changes {
	/** Largest change first. */
	struct ht_tally rows;
	/** For each side, whether a row that it lacks is known to be empty there. */
	bool absent_is_zero[HT_SIDE_COUNT];
};

/** Set the sides and zero the rest, then call ht_heap_diff_compare(). */
struct ht_heap_diff {
	struct ht_heap_diff_side sides[HT_SIDE_COUNT];
	/** Whether both list the same part of the heap, so that their totals can be compared. */
	bool comparable;
	/** Sides with one stack table are matched by address, others by function names. */
	bool by_address;
	/** A pid means the same task only within one boot. May be set beforehand. */
	bool tasks_by_name;
	/** The rows' examples are labels. There are none unless both sides have owners. */
	struct ht_changes tasks;
	/** The rows' examples are stacks. */
	struct ht_changes stacks;
};

struct ht_error *ht_heap_diff_compare(struct ht_heap_diff *diff, struct ht_warnings *warnings);
void ht_heap_diff_deinit(struct ht_heap_diff *diff);

#endif
