#include "analyze/leaks/tracks.h"

#include "heaptally/analyze/leaks/leaks.h"

/** So many tasks keep their past peaks at one stack; short-lived ones would fill memory. */
enum { IDLE_TRACKS_PER_STACK = 32 };

/** So many tracks get their steps together, so that the waits for memory overlap. */
enum { BATCH_TRACKS = 128 };

_Static_assert(HT_LEAK_MAX_POINTS <= UINT8_MAX, "a level holds its points in bytes");

void ht_tracks_deinit(struct ht_tracks *tracks)
{
	ht_vector_for_each(track, tracks)
		ht_vector_deinit(&track->steps);
	ht_vector_deinit(tracks);
	ht_index_deinit(&tracks->index);
}

static struct ht_track_key key_of(const struct ht_block *block)
{
	return (struct ht_track_key){ ht_block_owner(block), block->stack, block->heap };
}

static uint32_t hash_of(struct ht_track_key key)
{
	return ht_index_hash((uint64_t)key.heap << 32 | (uint32_t)key.pid, key.stack);
}

void ht_tracks_prefetch(const struct ht_tracks *tracks, const struct ht_block *far,
			const struct ht_block *near)
{
	uint32_t likely = ht_index_first(&tracks->index, hash_of(key_of(near)));

	ht_index_prefetch(&tracks->index, hash_of(key_of(far)));
	if (likely != HT_INDEX_NONE)
		__builtin_prefetch(&tracks->items[likely]);
}

void ht_track_prefetch_steps(const struct ht_track *track)
{
	for (size_t i = 0; i < track->steps.count; i += 2)
		__builtin_prefetch(&track->steps.items[i]);
}

struct ht_error *ht_tracks_find(struct ht_tracks *tracks, const struct ht_block *block,
				uint32_t *ret)
{
	struct ht_track_key key = key_of(block);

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

/*
 * In a busy heap, whether a level has changed is like the toss of a coin. The loops below count
 * with the answer, as a branch on it would be mispredicted half the time.
 */
static bool differ(const struct ht_level *a, const struct ht_level *b)
{
	return (a->bytes ^ b->bytes) | (a->blocks ^ b->blocks) | (a->aged ^ b->aged) |
	       (a->extra_bytes ^ b->extra_bytes) | (uint32_t)(a->extra_blocks ^ b->extra_blocks);
}

static bool is_something(const struct ht_level *level)
{
	return level->blocks | level->extra_blocks;
}

/** There are many tracks and few steps to each, so their room grows by adding, not doubling. */
static struct ht_error *make_room(struct ht_track *track, size_t steps)
{
	enum { FIRST_STEPS = 2, MORE_STEPS = 20 };

	if (steps <= track->steps.capacity)
		return NULL;

	size_t capacity = FIRST_STEPS;
	while (capacity < steps)
		capacity += MORE_STEPS;
	struct ht_level *items = reallocarray(track->steps.items, capacity, sizeof(*items));
	if (!items)
		return &ht_out_of_memory;
	track->steps.items = items;
	track->steps.capacity = capacity;
	return NULL;
}

/**
 * Moves @p now on to the level @p next, which holds at @p point. Returns 1 if that completes a
 * step, which is then in @p ret; else 0.
 */
static size_t advance(struct ht_level *now, const struct ht_level *next, size_t point,
		      struct ht_level *ret)
{
	bool changed = differ(now, next);
	bool ended = changed & is_something(now);
	uint8_t start = (uint8_t)(now->start + changed * (point - now->start));

	*ret = *now;
	ret->end = (uint8_t)point;
	*now = *next;
	now->start = start;
	return ended;
}

static struct ht_error *advance_batch(struct ht_track *tracks, size_t count, size_t point,
				      const struct ht_level *levels)
{
	struct ht_track *owners[BATCH_TRACKS];
	struct ht_level steps[BATCH_TRACKS];
	size_t ended = 0;

	for (size_t i = 0; i < count; i++) {
		tracks[i].has_freed |= levels[i].aged < tracks[i].now.blocks;
		tracks[i].had_several |= levels[i].blocks > 1;
		owners[ended] = &tracks[i];
		ended += advance(&tracks[i].now, &levels[i], point, &steps[ended]);
	}
	for (size_t i = 0; i < ended; i++) {
		HT_TRY(make_room(owners[i], owners[i]->steps.count + 1));
		__builtin_prefetch(owners[i]->steps.items + owners[i]->steps.count, 1);
	}
	for (size_t i = 0; i < ended; i++)
		owners[i]->steps.items[owners[i]->steps.count++] = steps[i];
	return NULL;
}

struct ht_error *ht_tracks_begin_point(struct ht_tracks *tracks, size_t point,
				       const struct ht_level *levels)
{
	for (size_t i = 0; i < tracks->count; i += BATCH_TRACKS)
		HT_TRY(advance_batch(&tracks->items[i],
				     HT_MIN(tracks->count - i, (size_t)BATCH_TRACKS), point,
				     &levels[i]));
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
	struct ht_level levels[HT_LEAK_MAX_POINTS] = { 0 };
	struct ht_level steps[HT_LEAK_MAX_POINTS];
	size_t last = new_points[count - 1];
	size_t start = 0;
	size_t kept = 0;

	ht_track_add_levels(track, levels, count);
	for (size_t point = 1; point < count; point++) {
		if (new_points[point] == new_points[point - 1])
			join_level(&levels[new_points[point]], &levels[point]);
		else
			levels[new_points[point]] = levels[point];
	}
	// Not through advance(): reading back a level that was just patched stalls the CPU.
	for (size_t point = 1; point <= last; point++) {
		bool changed = differ(&levels[point - 1], &levels[point]);
		steps[kept] = levels[point - 1];
		steps[kept].start = (uint8_t)start;
		steps[kept].end = (uint8_t)point;
		kept += changed & is_something(&levels[point - 1]);
		start += changed * (point - start);
	}
	HT_TRY(make_room(track, kept));
	for (size_t i = 0; i < kept; i++)
		track->steps.items[i] = steps[i];
	track->steps.count = kept;
	track->now.start = (uint8_t)start;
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
	ht_vector_for_each(step, &track->steps) {
		for (size_t point = step->start; point < step->end; point++)
			add_level(&levels[point], step);
	}
	for (size_t point = track->now.start; track->now.blocks && point < count; point++)
		add_level(&levels[point], &track->now);
}
