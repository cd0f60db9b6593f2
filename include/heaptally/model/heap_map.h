/**
 * @file
 * One snapshot laid out by address, for drawing: its used blocks and free runs, region by region.
 *
 * Ownership: a map owns its arrays, and borrows the rest. A zeroed map is empty.
 */
#ifndef HT_MODEL_HEAP_MAP_H
#define HT_MODEL_HEAP_MAP_H

#include "heaptally/model/snapshot.h"

struct ht_map_span {
	/** Of a free run, only the address, size and heap mean anything. */
	struct ht_block block;
	bool free;
	/** The place of the site among the frames of the block's stack. */
	uint32_t site_frame;
	/** For one of the blocks that split free space: the run that it splits. Else 0. */
	uint64_t splits_bytes;
	/** Of those blocks, the one that would gain the most has rank 0. */
	uint32_t split_rank;
};

/** Spans of one heap that lie together. */
struct ht_map_region {
	/** NULL if unknown. */
	const char *heap_name;
	uint64_t address;
	uint64_t size_bytes;
	/** Whether there is room between its spans of which the log says nothing. */
	bool has_holes;
	size_t first_span;
	size_t span_count;
};

struct ht_heap_map {
	const struct ht_snapshot *snapshot;
	const struct ht_stacks *stacks;
	/** By heap, then by address. */
	HT_VECTOR(struct ht_map_span) spans;
	HT_VECTOR(struct ht_map_region) regions;
};

#endif
