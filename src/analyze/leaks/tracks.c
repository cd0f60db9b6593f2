#include "analyze/leaks/tracks.h"

#include <string.h>

void ht_tracks_deinit(struct ht_tracks *tracks)
{
	ht_vector_for_each(track, tracks)
		ht_vector_deinit(&track->steps);
	ht_vector_deinit(tracks);
	ht_index_deinit(&tracks->index);
}

static uint32_t hash_of(struct ht_track_key key)
{
	return ht_index_hash((uint64_t)key.heap << 32 | (uint32_t)key.pid, key.stack);
}

void ht_tracks_prefetch(const struct ht_tracks *tracks, struct ht_track_key key)
{
	ht_index_prefetch(&tracks->index, hash_of(key));
}

struct ht_error *ht_tracks_find(struct ht_tracks *tracks, struct ht_track_key key, uint32_t *ret)
{
	ht_index_for_each(i, &tracks->index, hash_of(key)) {
		*ret = i;
		if (memcmp(&tracks->items[i].key, &key, sizeof(key)) == 0)
			return NULL;
	}
	*ret = (uint32_t)tracks->count;
	HT_TRY(ht_vector_push(tracks, (struct ht_track){ .key = key }));
	return ht_index_add(&tracks->index, hash_of(key), *ret);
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

void ht_track_thin(struct ht_track *track)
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
	ht_index_clear(&tracks->index);
	for (size_t i = 0; i < kept; i++)
		HT_TRY(ht_index_add(&tracks->index, hash_of(tracks->items[i].key), i));
	return NULL;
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
