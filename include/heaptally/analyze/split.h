/**
 * @file
 * Divides a profile, or the two of a diff, among their tasks.
 *
 * Ownership: the list owns its profiles, which borrow the stack tables. A zeroed list is empty.
 */
#ifndef HT_ANALYZE_SPLIT_H
#define HT_ANALYZE_SPLIT_H

#include "heaptally/analyze/tally.h"

struct ht_task_part {
	struct ht_label task;
	/** Empty on a side that lacks the task, and NULL on one that was not given. */
	struct ht_profile *profiles[HT_SIDE_COUNT];
	uint64_t weight;
	/** Its place before sorting. */
	uint32_t id;
};

/** The heaviest first. */
struct ht_task_parts {
	HT_VECTOR_OF(struct ht_task_part);
};

/** Tasks are told apart by pid, or with @p by_name by the name where they have one. */
struct ht_error *ht_split_by_task(const struct ht_profile *const sides[HT_SIDE_COUNT], bool by_name,
				  struct ht_task_parts *ret);
void ht_task_parts_deinit(struct ht_task_parts *parts);

#endif
