/**
 * @file
 * A track is how much one owner, stack and heap held at each point. A zeroed table is ready.
 *
 * Every block of every dump passes through here, so the tracks lie in one array, with a flat index.
 */
#ifndef HT_ANALYZE_LEAKS_TRACKS_H
#define HT_ANALYZE_LEAKS_TRACKS_H

#include <stdbool.h>

#include "heaptally/base/index.h"
#include "heaptally/base/vector.h"
#include "heaptally/model/snapshot.h"

/** Replaces the pid of a corrupt block, which cannot be trusted. */
enum { HT_PID_CORRUPT = HT_PID_UNKNOWN + 1 };

static inline int32_t ht_block_owner(const struct ht_block *block)
{
	return block->flags & HT_BLOCK_CORRUPT ? HT_PID_CORRUPT : block->pid;
}

/** The least that was held during a point, and how much more at most. */
struct ht_level {
	uint64_t bytes;
	uint32_t blocks;
	/** How many of the blocks were in the previous dump too. */
	uint32_t aged;
	/** Both are 0 for a point of one dump, and stop at their largest value. */
	uint32_t extra_bytes;
	uint16_t extra_blocks;
	/** In a track, it holds from the point @c start on; a step holds up to just before @c end.
	 */
	uint8_t start;
	uint8_t end;
};

struct ht_track_key {
	int32_t pid;
	uint32_t stack;
	uint32_t heap;
};

struct ht_track {
	struct ht_track_key key;
	/** Whether a block of it was ever freed. */
	bool has_freed;
	/** Whether it ever had more than one block. */
	bool had_several;
	/** The level at the latest point, which is not among the steps. */
	struct ht_level now;
	/** The earlier levels, in order. At points that none covers, it held nothing. */
	HT_VECTOR(struct ht_level) steps;
};

/** One of the steps, or after the last of them the latest level. */
static inline const struct ht_level *ht_track_step(const struct ht_track *track, size_t index)
{
	return index < track->steps.count ? &track->steps.items[index] : &track->now;
}

struct ht_tracks {
	HT_VECTOR_OF(struct ht_track);
	struct ht_index index;
};

void ht_tracks_deinit(struct ht_tracks *tracks);
/** A hint that two blocks will be looked for soon; @p near was the @p far of an earlier hint. */
void ht_tracks_prefetch(const struct ht_tracks *tracks, const struct ht_block *far,
			const struct ht_block *near);
/** A hint that the track's steps will be read soon. */
void ht_track_prefetch_steps(const struct ht_track *track);
/** Finds or adds a block's track, and gives its index. */
struct ht_error *ht_tracks_find(struct ht_tracks *tracks, const struct ht_block *block,
				uint32_t *ret);

/**
 * Begins the point @p point, at which the tracks hold @p levels. @p levels has one for each track.
 */
struct ht_error *ht_tracks_begin_point(struct ht_tracks *tracks, size_t point,
				       const struct ht_level *levels);

/** Joins points: of the @p count that there are, each becomes part of its @p new_points entry. */
struct ht_error *ht_track_join_points(struct ht_track *track, const uint16_t *new_points,
				      size_t count);

/**
 * Drops tracks that never held anything throughout a point, but for the first few of each stack.
 * @p places is nonzero for each track that must stay, and gets the new index of each that stays.
 */
struct ht_error *ht_tracks_prune(struct ht_tracks *tracks, uint32_t *places);

/**
 * Adds the track's level at each of @p count points to @p levels. Peaks of different tracks need
 * not coincide, so a sum has only the largest of their extras.
 */
void ht_track_add_levels(const struct ht_track *track, struct ht_level *levels, size_t count);

#endif
