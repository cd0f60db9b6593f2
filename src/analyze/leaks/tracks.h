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

struct ht_level {
	uint64_t bytes;
	uint32_t blocks;
	/** How many of the blocks were in the previous dump too. */
	uint32_t aged;
};

/** A level that holds from its point until the next step's. */
struct ht_step {
	struct ht_level level;
	uint32_t point;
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
	/** The level of the last step. */
	struct ht_level before;
	HT_VECTOR(struct ht_step) steps;
};

struct ht_tracks {
	HT_VECTOR_OF(struct ht_track);
	struct ht_index index;
};

void ht_tracks_deinit(struct ht_tracks *tracks);
/** A hint that the track will be looked for soon. */
void ht_tracks_prefetch(const struct ht_tracks *tracks, struct ht_track_key key);
/** Finds or adds a track, and gives its index. */
struct ht_error *ht_tracks_find(struct ht_tracks *tracks, struct ht_track_key key, uint32_t *ret);

/** Keeps the present levels as those of @p point, before the next point begins. */
struct ht_error *ht_tracks_close_point(struct ht_tracks *tracks, size_t point);

/** Drops every second point. */
void ht_track_thin(struct ht_track *track);

/**
 * Drops the tracks that held nothing at any closed point. @p places is nonzero for each track that
 * must stay all the same, and gets the new index of each that stays.
 */
struct ht_error *ht_tracks_prune(struct ht_tracks *tracks, uint32_t *places);

/** Adds the track's level at each of @p count points to @p levels. */
void ht_track_add_levels(const struct ht_track *track, struct ht_level *levels, size_t count);

#endif
