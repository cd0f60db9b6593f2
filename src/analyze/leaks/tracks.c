#include "analyze/leaks/tracks.h"

#include "heaptally/analyze/leaks/leaks.h"

/** So many tasks keep their past peaks at one stack; short-lived ones would fill memory. */
enum { IDLE_TRACKS_PER_STACK = 32 };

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

void ht_tracks_prefetch(const struct ht_tracks *tracks, struct ht_track_key far,
			struct ht_track_key near)
{
	uint32_t likely = ht_index_first(&tracks->index, hash_of(near));

	ht_index_prefetch(&tracks->index, hash_of(far));
	if (likely != HT_INDEX_NONE)
		__builtin_prefetch(&tracks->items[likely]);
}

struct ht_error *ht_tracks_find(struct ht_tracks *tracks, struct ht_track_key key, uint32_t *ret)
{
	ht_index_for_each(i, &tracks->index, hash_of(key)) {
		*ret = i;
		const struct ht_track_key *found = &tracks->items[i].key;
		if (found->pid == key.pid && found->stack == key.stack && found->heap == key.heap)
			return NULL;
	}
	*ret = (uint32_t)tracks->count;
	HT_TRY(ht_vector_push(tracks, (struct ht_track){ .key = key }));
	return ht_index_add(&tracks->index, hash_of(key), *ret);
}

static bool differ(const struct ht_level *a, const struct ht_level *b)
{
	return a->bytes != b->bytes || a->blocks != b->blocks || a->aged != b->aged ||
	       a->extra_bytes != b->extra_bytes || a->extra_blocks != b->extra_blocks;
}

/** There are many tracks and few steps to each, so their room grows by adding, not doubling. */
static struct ht_error *add_step(struct ht_track *track, const struct ht_level *level)
{
	enum { FIRST_STEPS = 2, MORE_STEPS = 20 };

	if (track->steps.count == track->steps.capacity) {
		size_t capacity =
			track->steps.count ? track->steps.count + MORE_STEPS : FIRST_STEPS;
		struct ht_level *items = reallocarray(track->steps.items, capacity, sizeof(*items));
		if (!items)
			return &ht_out_of_memory;
		track->steps.items = items;
		track->steps.capacity = capacity;
	}
	track->steps.items[track->steps.count++] = *level;
	return NULL;
}

struct ht_error *ht_tracks_begin_point(struct ht_tracks *tracks, size_t point,
				       const struct ht_level *levels)
{
	enum { LOOK_AHEAD = 16 };

	for (size_t i = 0; i < tracks->count; i++) {
		struct ht_track *track = &tracks->items[i];
		if (i + LOOK_AHEAD < tracks->count && track[LOOK_AHEAD].steps.items)
			__builtin_prefetch(track[LOOK_AHEAD].steps.items +
					   track[LOOK_AHEAD].steps.count);
		if (track->changed)
			HT_TRY(add_step(track, &track->now));
		track->changed = differ(&levels[i], &track->now);
		track->has_freed |= levels[i].aged < track->now.blocks;
		track->had_several |= levels[i].blocks > 1;
		track->now = levels[i];
		track->now.point = (uint16_t)point;
	}
	return NULL;
}

/** Makes @p joined the level of its own dumps and those of @p next. */
static void join_level(struct ht_level *joined, const struct ht_level *next)
{
	uint64_t most_bytes =
		HT_MAX(joined->bytes + joined->extra_bytes, next->bytes + next->extra_bytes);
	uint32_t most_blocks =
		HT_MAX(joined->blocks + joined->extra_blocks, next->blocks + next->extra_blocks);

	joined->bytes = HT_MIN(joined->bytes, next->bytes);
	joined->blocks = HT_MIN(joined->blocks, next->blocks);
	joined->aged = HT_MIN(joined->aged, next->aged);
	joined->extra_bytes = (uint32_t)HT_MIN(most_bytes - joined->bytes, (uint64_t)UINT32_MAX);
	joined->extra_blocks = (uint16_t)HT_MIN(most_blocks - joined->blocks, (uint32_t)UINT16_MAX);
}

struct ht_error *ht_track_join_points(struct ht_track *track, const uint16_t *new_points,
				      size_t count)
{
	static const struct ht_level nothing;
	struct ht_level joined[HT_LEAK_MAX_POINTS] = { 0 };
	const struct ht_level *level = &nothing;
	size_t next = 0;
	size_t last = new_points[count - 1];

	// The latest point is never joined with another, and is not among the steps.
	for (size_t point = 0; point + 1 < count; point++) {
		if (next < track->steps.count && track->steps.items[next].point == point)
			level = &track->steps.items[next++];
		if (point > 0 && new_points[point] == new_points[point - 1])
			join_level(&joined[new_points[point]], level);
		else
			joined[new_points[point]] = *level;
	}
	track->steps.count = 0;
	for (size_t point = 0; point < last; point++) {
		joined[point].point = (uint16_t)point;
		if (differ(&joined[point], point ? &joined[point - 1] : &nothing))
			HT_TRY(add_step(track, &joined[point]));
	}
	track->now.point = (uint16_t)last;
	return NULL;
}

static bool is_idle(const struct ht_track *track)
{
	ht_vector_for_each(step, &track->steps) {
		if (step->blocks)
			return false;
	}
	return track->now.blocks == 0;
}

struct ht_error *ht_tracks_prune(struct ht_tracks *tracks, uint32_t *places)
{
	uint32_t stacks = 0;
	uint32_t kept = 0;

	for (size_t i = 0; i < tracks->count; i++)
		stacks = HT_MAX(stacks, tracks->items[i].key.stack + 1);
	ht_cleanup_free uint32_t *idle = ht_new_array(uint32_t, stacks);
	if (!idle)
		return &ht_out_of_memory;
	for (size_t i = 0; i < tracks->count; i++) {
		struct ht_track *track = &tracks->items[i];
		if (places[i] || !is_idle(track) ||
		    idle[track->key.stack]++ < IDLE_TRACKS_PER_STACK) {
			places[i] = kept;
			tracks->items[kept++] = *track;
		} else {
			ht_vector_deinit(&track->steps);
		}
	}
	if (kept == tracks->count)
		return NULL;
	tracks->count = kept;
	ht_index_clear(&tracks->index);
	for (size_t i = 0; i < kept; i++)
		HT_TRY(ht_index_add(&tracks->index, hash_of(tracks->items[i].key), i));
	return NULL;
}

static void add_level(struct ht_level *sum, const struct ht_level *level)
{
	sum->bytes += level->bytes;
	sum->blocks += level->blocks;
	sum->aged += level->aged;
	sum->extra_bytes = HT_MAX(sum->extra_bytes, level->extra_bytes);
	sum->extra_blocks = HT_MAX(sum->extra_blocks, level->extra_blocks);
}

void ht_track_add_levels(const struct ht_track *track, struct ht_level *levels, size_t count)
{
	for (size_t i = 0; i < track->steps.count; i++) {
		const struct ht_level *step = &track->steps.items[i];
		size_t end = i + 1 < track->steps.count ? step[1].point : count - 1;
		if (!step->blocks && !step->extra_blocks)
			continue;
		for (size_t point = step->point; point < end; point++)
			add_level(&levels[point], step);
	}
	if (count)
		add_level(&levels[count - 1], &track->now);
}
