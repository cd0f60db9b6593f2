/**
 * @file
 * Who holds the heap in one dump.
 */
#ifndef HT_ANALYZE_HEAP_HEAP_H
#define HT_ANALYZE_HEAP_HEAP_H

#include "heaptally/analyze/group.h"
#include "heaptally/model/result.h"
#include "heaptally/model/run.h"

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

/** Narrows the snapshot's profile to one task. Fails if the dump cannot tell what that holds. */
struct ht_error *ht_heap_keep_task(struct ht_snapshot *snapshot, int64_t pid);

struct ht_error *ht_heap_report(const struct ht_heap_query *query, struct ht_result **ret);

#endif
