/**
 * @file
 * A report once more for each task and each heap, so that a page can narrow to one without
 * working out any figure itself.
 *
 * Ownership: the list owns its results, profiles and heap names. A zeroed list is empty.
 */
#ifndef HT_MODEL_SLICES_H
#define HT_MODEL_SLICES_H

#include "heaptally/model/result.h"

/** Each slice costs time for the whole stack table, so only this many tasks get one. */
enum { HT_MOST_SLICED_TASKS = 1000 };

/** What makes two labels one task. */
enum ht_task_match { HT_MATCH_PID_AND_NAME, HT_MATCH_PID, HT_MATCH_NAME };

struct ht_slice {
	/** The key of the part of `report` that it narrows; "" for another command. */
	const char *part;
	/** NULL for all heaps. */
	const char *heap;
	bool has_task;
	struct ht_label task;
	/** NULL if it was not worked out. */
	struct ht_result *result;
	/** For the flame graph of a heap's slice; else NULL. */
	struct ht_profile *profile;
	struct ht_profile *old_profile;
};

struct ht_slices {
	HT_VECTOR_OF(struct ht_slice);
	enum ht_task_match match;
	struct ht_intern heap_names;
};

void ht_slices_deinit(struct ht_slices *slices);
/** Adds an empty slice, which moves when the next is added. @p heap and @p task may be NULL. */
struct ht_error *ht_slices_add(struct ht_slices *slices, const char *part, const char *heap,
			       const struct ht_label *task, struct ht_slice **ret);

#endif
