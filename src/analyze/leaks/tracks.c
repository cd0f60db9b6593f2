#include "analyze/leaks/tracks.h"

#include <string.h>

enum { FEWEST_SLOTS = 256 };

/** Open addressing. It has a copy of the key, so that a search touches no track. */
struct ht_track_slot {
	struct ht_track_key key;
	/** The track's index plus 1, or 0. */
	uint32_t number;
};

void ht_tracks_deinit(struct ht_tracks *tracks)
{
	ht_vector_for_each(track, tracks)
		ht_vector_deinit(&track->steps);
	ht_vector_deinit(tracks);
	free(tracks->slots);
}

static uint64_t hash_of(struct ht_track_key key)
{
	uint64_t hash = ((uint64_t)(uint32_t)key.pid << 32 | key.stack) ^ (uint64_t)key.heap << 24;

	hash *= 0x9e3779b97f4a7c15U;
	return (hash ^ hash >> 32) * 0x9e3779b97f4a7c15U >> 32;
}

void ht_tracks_expect(const struct ht_tracks *tracks, struct ht_track_key key)
{
	if (tracks->slots)
		__builtin_prefetch(&tracks->slots[hash_of(key) & (tracks->slot_count - 1)]);
}

static struct ht_track_slot *slot_for(const struct ht_tracks *tracks, struct ht_track_key key)
{
	for (uint64_t hash = hash_of(key);; hash++) {
		struct ht_track_slot *slot = &tracks->slots[hash & (tracks->slot_count - 1)];
		if (!slot->number || memcmp(&slot->key, &key, sizeof(key)) == 0)
			return slot;
	}
}

static struct ht_error *reindex(struct ht_tracks *tracks)
{
	size_t count = FEWEST_SLOTS;

	while (count <= 2 * tracks->count)
		count *= 2;
	free(tracks->slots);
	tracks->slots =
		tracks->count < INT32_MAX ? ht_new_array(struct ht_track_slot, count) : NULL;
	tracks->slot_count = tracks->slots ? count : 0;
	if (!tracks->slots)
		return &ht_out_of_memory;
	for (uint32_t i = 0; i < tracks->count; i++)
		*slot_for(tracks, tracks->items[i].key) =
			(struct ht_track_slot){ tracks->items[i].key, i + 1 };
	return NULL;
}

struct ht_error *ht_tracks_find(struct ht_tracks *tracks, struct ht_track_key key, uint32_t *ret)
{
	if (tracks->slot_count <= 2 * tracks->count)
		HT_TRY(reindex(tracks));

	struct ht_track_slot *slot = slot_for(tracks, key);
	if (!slot->number) {
		HT_TRY(ht_vector_push(tracks, (struct ht_track){ .key = key }));
		*slot = (struct ht_track_slot){ key, (uint32_t)tracks->count };
	}
	*ret = slot->number - 1;
	return NULL;
}

static bool differ(struct ht_level a, struct ht_level b)
{
	return a.bytes != b.bytes || a.blocks != b.blocks || a.aged != b.aged;
}

struct ht_error *ht_tracks_close_point(struct ht_tracks *tracks, size_t point)
{
	ht_vector_for_each(track, tracks) {
		if (!differ(track->now, track->before))
			continue;
		HT_TRY(ht_vector_push(&track->steps,
				      (struct ht_step){ track->now, (uint32_t)point }));
		track->before = track->now;
	}
	return NULL;
}

static void thin_steps(struct ht_track *track)
{
	struct ht_step *steps = track->steps.items;
	size_t count = track->steps.count;

	track->steps.count = 0;
	track->before = (struct ht_level){ 0 };
	for (size_t i = 0; i < count; i++) {
		uint32_t point = (steps[i].point + 1) / 2;
		bool superseded = i + 1 < count && (steps[i + 1].point + 1) / 2 == point;
		if (superseded || !differ(steps[i].level, track->before))
			continue;
		track->before = steps[i].level;
		steps[track->steps.count++] = (struct ht_step){ track->before, point };
	}
}

void ht_tracks_thin(struct ht_tracks *tracks)
{
	ht_vector_for_each(track, tracks)
		thin_steps(track);
}

struct ht_error *ht_tracks_prune(struct ht_tracks *tracks, uint32_t *places)
{
	uint32_t kept = 0;

	for (size_t i = 0; i < tracks->count; i++) {
		struct ht_track *track = &tracks->items[i];
		if (track->steps.count || places[i]) {
			places[i] = kept;
			tracks->items[kept++] = *track;
		} else {
			ht_vector_deinit(&track->steps);
		}
	}
	tracks->count = kept;
	return reindex(tracks);
}

static void add_level(struct ht_level *sum, struct ht_level level)
{
	sum->bytes += level.bytes;
	sum->blocks += level.blocks;
	sum->aged += level.aged;
}

void ht_track_add_levels(const struct ht_track *track, struct ht_level *levels, size_t count)
{
	for (size_t i = 0; i < track->steps.count; i++) {
		const struct ht_step *step = &track->steps.items[i];
		size_t end = i + 1 < track->steps.count ? step[1].point : count - 1;
		for (size_t point = step->point; step->level.blocks && point < end; point++)
			add_level(&levels[point], step->level);
	}
	if (count)
		add_level(&levels[count - 1], track->now);
}
