/**
 * @file
 * Where one heap is free, and which small blocks keep its free runs apart.
 *
 * A block is taken to span its size from its address on. Its header lies before that address, but
 * every header of a heap is as long as the next, so the gaps come out right.
 */
#ifndef HT_ANALYZE_HEAP_FREE_SPACE_H
#define HT_ANALYZE_HEAP_FREE_SPACE_H

#include "heaptally/model/snapshot.h"

enum { HT_SIZE_CLASSES = 63 };

struct ht_extent {
	uint64_t address;
	uint64_t size_bytes;
};

/** A block that, alone or with a few neighbours, lies between two free runs. */
struct ht_pin {
	struct ht_block block;
	/** The free run that it would become part of, were it alone freed. */
	uint64_t run_if_freed_bytes;
	/** The run that it and its neighbours split. */
	uint64_t joined_bytes;
	size_t neighbour_count;
};

/** Zeroed when empty. */
struct ht_free_space {
	/** By address. */
	HT_VECTOR(struct ht_extent) runs;
	/** The runs by size: class n has those from 2^n bytes to below twice that. */
	struct ht_amount size_classes[HT_SIZE_CLASSES];
	/** Those that would gain the most come first. */
	HT_VECTOR(struct ht_pin) pins;
	/** Free blocks inside pools, which serve one size only. */
	struct ht_amount pooled;
	/** Of the runs and the pooled blocks. */
	uint64_t free_bytes;
	uint64_t largest_bytes;
	/** Why the runs may not be just the heap's free space, as a clause; else NULL. */
	const char *doubt;
};

/**
 * Takes the runs from @p free, a snapshot of free blocks, or else from the gaps in @p used. Pins
 * need @p used. One of the two may be NULL.
 */
struct ht_error *ht_free_space_find(const struct ht_snapshot *free, const struct ht_snapshot *used,
				    uint16_t heap, struct ht_free_space *ret);
void ht_free_space_deinit(struct ht_free_space *space);

#endif
