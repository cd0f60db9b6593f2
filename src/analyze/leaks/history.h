/**
 * @file
 * What the leak analysis remembers of one boot: the live blocks with their ages, and the tracks.
 *
 * Whole dumps have ordinals from 0, and each begins as a point of its own. When the points run out,
 * all but the latest are joined into stretches of equal length. A stretch keeps the least and the
 * most that was held in it, so no period of the workload can pass for a trend.
 */
#ifndef HT_ANALYZE_LEAKS_HISTORY_H
#define HT_ANALYZE_LEAKS_HISTORY_H

#include "analyze/leaks/tracks.h"
#include "heaptally/analyze/leaks/leaks.h"

struct ht_live_block {
	struct ht_block block;
	/** The block's pid, or HT_PID_CORRUPT. */
	int32_t owner;
	uint32_t track;
	/** The ordinal of the first whole dump since the block was seen. */
	uint32_t born;
	/** The index of the first dump of any kind that lists it. */
	uint32_t first_dump;
	/** How many task lists were printed before it was allocated, at least. */
	uint32_t older_listings;
	/** Whether a table of leaks listed it, which means that its owner has exited. */
	bool in_leak_table;
	/** Whether it was in the first whole dump, or in a first table of leaks before that. */
	bool from_start;
};

struct ht_history {
	struct ht_leak_timeline timeline;
	/** How many whole dumps a stretch has, and the ordinal at which each point begins. */
	size_t stride;
	size_t ordinals[HT_LEAK_MAX_POINTS];
	/** Each point's place among the boot's dumps of used blocks, damaged ones included. */
	double positions[HT_LEAK_MAX_POINTS];
	size_t used_dumps;
	/** The index of the latest complete table of leaks, plus 1; else 0. */
	size_t leak_table_end;
	struct ht_tracks tracks;
	/** Room to add up a dump in, with a level for each track. */
	HT_VECTOR(struct ht_level) sums;
	/** How many tracks the last pruning left. */
	size_t pruned_count;
	/** By address, then by sequence number. */
	HT_VECTOR(struct ht_live_block) blocks;
	/** Whether this boot is never dropped, because it was the first to show some suspect. */
	bool pinned;
};

void ht_history_destroy(struct ht_history *history);

/** Takes a whole dump or a table of leaks. */
struct ht_error *ht_history_add(struct ht_history *history, const struct ht_run *run,
				const struct ht_snapshot *snapshot);

/** The first point that begins at or after an ordinal, or the number of points if there is none. */
size_t ht_history_point(const struct ht_history *history, size_t ordinal);

/** The history of a boot, or of HT_LATEST_BOOT, if it is kept and has a whole dump; else NULL. */
const struct ht_history *ht_leaks_history(const struct ht_leaks *leaks, uint32_t boot);

#endif
