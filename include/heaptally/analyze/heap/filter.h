/**
 * @file
 * Narrows a snapshot to the blocks that the user asks about: by owner, by age and by heap.
 */
#ifndef HT_ANALYZE_HEAP_FILTER_H
#define HT_ANALYZE_HEAP_FILTER_H

#include "heaptally/model/snapshot.h"

/** A block must meet all that is set. Zeroed, it takes every block. */
struct ht_block_filter {
	bool has_pid;
	int64_t pid;
	/** A pattern for the owner's name; or NULL. */
	const char *task;
	/** The lowest sequence number. */
	bool has_since;
	uint64_t since;
	/** A heap's name, or its number from 1; or NULL. */
	const char *heap;
};

bool ht_block_filter_is_set(const struct ht_block_filter *filter);
/** Whether it needs each block, and not only the profile. */
bool ht_block_filter_needs_blocks(const struct ht_block_filter *filter);

/**
 * Narrows the profile, whose tasks must have their names, and the blocks. Fails if the dump cannot
 * tell which blocks are meant.
 */
struct ht_error *ht_block_filter_apply(const struct ht_block_filter *filter,
				       struct ht_snapshot *snapshot);

#endif
