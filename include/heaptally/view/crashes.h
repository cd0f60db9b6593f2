/**
 * @file
 * The report of `crashes`, and a crash's frames as text.
 */
#ifndef HT_VIEW_CRASHES_H
#define HT_VIEW_CRASHES_H

#include "heaptally/analyze/crashes/groups.h"
#include "heaptally/model/result.h"

struct ht_crashes_query {
	const struct ht_crashes *crashes;
	const struct ht_crash_groups *groups;
	struct ht_stacks *stacks;
	/** How many files were read, and how many could not be. */
	size_t file_count;
	size_t unread_count;
	/** Whether there is a file of known crashes to hold them against. */
	bool has_known;
	/** The most groups to list. */
	size_t top;
};

struct ht_error *ht_crashes_report(const struct ht_crashes_query *query, struct ht_result **ret);

/** Adds a line for each frame, or bare addresses, with guesses marked and no last line end. */
void ht_crash_add_frames(struct ht_buffer *text, const struct ht_crash *crash,
			 const struct ht_stacks *stacks);

#endif
