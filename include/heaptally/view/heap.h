/**
 * @file
 * The reports of `heap`, `diff`, `frag` and `dumps`, each in the file of that name.
 */
#ifndef HT_VIEW_HEAP_H
#define HT_VIEW_HEAP_H

#include "heaptally/analyze/group.h"
#include "heaptally/analyze/heap/diff.h"
#include "heaptally/analyze/heap/frag.h"
#include "heaptally/model/result.h"

struct ht_heap_query {
	const struct ht_run *run;
	/** With a profile whose tasks are named; with blocks too, to group by size. */
	const struct ht_snapshot *snapshot;
	const struct ht_wrappers *wrappers;
	enum ht_grouping by;
	/** The most groups and tasks to list. */
	size_t top;
	size_t top_tasks;
	/** Whether ht_heap_keep_task() narrowed the profile. */
	bool one_task;
};

/** Who holds the heap in one snapshot. */
struct ht_error *ht_heap_report(const struct ht_heap_query *query, struct ht_result **ret);

struct ht_diff_limits {
	size_t top;
	bool lists_unchanged;
};

/** Leaves in @p diff only the rows that it shows. */
struct ht_error *ht_heap_diff_report(struct ht_heap_diff *diff, struct ht_diff_limits limits,
				     struct ht_result **ret);

/** Lists at most @p top pins for each heap, and the last @p top failed allocations. */
struct ht_error *ht_frag_report(const struct ht_frag *frag, const struct ht_wrappers *wrappers,
				size_t top, struct ht_result **ret);

/** Lists the last @p top dumps, their tables as printed, and what happened between them. */
struct ht_error *ht_dumps_report(const struct ht_run *run, size_t top, struct ht_result **ret);

#endif
