/**
 * @file
 * Fragmentation: each heap's free space, the blocks that split it, why an allocation failed, and
 * the map of it all.
 */
#ifndef HT_ANALYZE_HEAP_FRAG_H
#define HT_ANALYZE_HEAP_FRAG_H

#include "heaptally/analyze/site.h"
#include "heaptally/analyze/totals.h"
#include "heaptally/model/heap_map.h"
#include "heaptally/model/run.h"
#include "heaptally/model/warnings.h"

enum { HT_SIZE_CLASSES = 63 };

struct ht_free_run {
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

/**
 * Where one heap is free. Zeroed when empty. A block is taken to span its size from its address on:
 * its header lies before that, but all headers of a heap are equally long, so the gaps are right.
 */
struct ht_free_space {
	/** By address. */
	HT_VECTOR(struct ht_free_run) runs;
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

struct ht_held_dump {
	bool held;
	struct ht_snapshot snapshot;
};

struct ht_frag_heap {
	struct ht_free_space space;
	/** Whether the figures below are the allocator's own totals, since @c space is in doubt. */
	bool from_totals;
	bool exact;
	uint64_t free_bytes;
	uint64_t largest_bytes;
	/** -1 if unknown. */
	int64_t free_blocks;
};

/** Zeroed apart from @c number at first. It must not move after ht_frag_finish(). */
struct ht_frag {
	/** The user's choice, from 1; or 0 for the last free table, else the last whole dump. */
	uint64_t number;
	/** The candidates while a log streams by: a free table, the whole dump nearest to it, and
	 * the last whole dump if that is another. */
	struct ht_held_dump last_free;
	struct ht_held_dump beside_free;
	struct ht_held_dump last_whole;

	/** The rest is set by ht_frag_finish(). */
	const struct ht_run *run;
	/** The snapshots of free and of used blocks that it goes by; either may be NULL. */
	const struct ht_snapshot *free;
	const struct ht_snapshot *used;
	/** The dump of @c free, or else of @c used; NULL if the log has only failed allocations. */
	const struct ht_dump *dump;
	HT_VECTOR(struct ht_frag_heap) heaps;
	/** In place of @c heaps, if no dump shows the free space: the last totals of each. */
	struct ht_readings readings;
};

void ht_frag_deinit(struct ht_frag *frag);
/** The console reader's callback, for HT_DETAIL_BLOCKS. It may take the snapshot. */
struct ht_error *ht_frag_offer(void *frag, const struct ht_run *run, struct ht_snapshot *snapshot);
/** Whether the log has what ht_frag_finish() needs. */
bool ht_frag_is_possible(struct ht_frag *frag, const struct ht_run *run);
/** After reading: measures the free space of each heap, or fails with the reason why it cannot. */
struct ht_error *ht_frag_finish(struct ht_frag *frag, const struct ht_run *run,
				struct ht_warnings *warnings);

enum ht_failure_cause {
	/** The log does not say what was free. */
	HT_FAILURE_UNKNOWN,
	HT_FAILURE_TOO_LARGE,
	HT_FAILURE_EXHAUSTED,
	HT_FAILURE_FRAGMENTED,
	/** By the figures, the request would have fitted. */
	HT_FAILURE_UNEXPLAINED,
};

struct ht_failure {
	enum ht_failure_cause cause;
	/** As printed with the failure, or from @c next_dump if @c from_next_dump. */
	struct ht_heap_stat heap;
	bool from_next_dump;
	/** The totals that @c heap is from, if it is from neither; else NULL. */
	const struct ht_reading *reading;
	/** The whole dump that follows at once, or NULL; and whether its gaps were measured. */
	const struct ht_dump *next_dump;
	bool measured;
	/** The block to move so that the request would have fitted, or NULL. */
	const struct ht_pin *obstacle;
};

/** Why the allocation failed that is number @p event of the run's events. */
struct ht_failure ht_failure_explain(const struct ht_frag *frag, size_t event);

/**
 * Lays out the blocks of @p used, and names their stacks; NULL leaves the map empty. The free runs
 * come from @p free, or if that is NULL from the gaps of a whole snapshot.
 */
struct ht_error *ht_map_lay_out(const struct ht_snapshot *used, const struct ht_snapshot *free,
				struct ht_stacks *stacks, const struct ht_wrappers *wrappers,
				struct ht_heap_map *ret);
void ht_heap_map_deinit(struct ht_heap_map *map);

#endif
