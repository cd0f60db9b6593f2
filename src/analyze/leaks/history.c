#include "analyze/leaks/history.h"

#include <string.h>

enum {
	LOOK_AHEAD = 32,
	/** The points left after a join. The rest are free for new dumps, so joins are rare. */
	RECENT_POINTS = 24,
	MAX_STRETCHES = 24,
};

void ht_history_destroy(struct ht_history *history)
{
	ht_tracks_deinit(&history->tracks);
	ht_vector_deinit(&history->sums);
	ht_vector_deinit(&history->blocks);
	free(history);
}

size_t ht_history_point(const struct ht_history *history, size_t ordinal)
{
	const struct ht_leak_timeline *timeline = &history->timeline;

	if (ordinal >= timeline->whole_dumps)
		return timeline->point_count;

	size_t recent = timeline->point_count -
			HT_MIN(timeline->whole_dumps - ordinal, timeline->point_count);
	if (history->ordinals[recent] == ordinal)
		return recent;
	return (ordinal + history->stride - 1) / history->stride;
}

/*
 * Blocks that compare equal are the same block in two dumps. The sequence number shows whether an
 * address was reused; without one, the stacks must match too.
 */
static int compare_blocks(const struct ht_block *a, const struct ht_block *b)
{
	if (a->address != b->address)
		return HT_COMPARE(a->address, b->address);
	if (a->sequence != b->sequence)
		return HT_COMPARE(a->sequence, b->sequence);
	if (a->size_bytes != b->size_bytes)
		return HT_COMPARE(a->size_bytes, b->size_bytes);
	if (a->pid != b->pid)
		return HT_COMPARE(a->pid, b->pid);
	if (a->heap != b->heap)
		return HT_COMPARE(a->heap, b->heap);
	return a->flags & b->flags & HT_BLOCK_HAS_SEQUENCE ? 0 : HT_COMPARE(a->stack, b->stack);
}

static int compare_pointers(const void *a, const void *b)
{
	const struct ht_block *const *x = a;
	const struct ht_block *const *y = b;
	int order = compare_blocks(*x, *y);

	return order ? order : HT_COMPARE(*x, *y);
}

/** Pointers to the snapshot's blocks in sorted order; the caller frees them. */
static const struct ht_block **sort_blocks(const struct ht_snapshot *snapshot)
{
	const struct ht_block **order =
		ht_new_array(const struct ht_block *, snapshot->blocks.count);
	bool sorted = true;

	for (size_t i = 0; order && i < snapshot->blocks.count; i++) {
		order[i] = &snapshot->blocks.items[i];
		sorted &= i == 0 || compare_blocks(order[i - 1], order[i]) <= 0;
	}
	if (!sorted)
		ht_sort((void *)order, snapshot->blocks.count, sizeof(const struct ht_block *),
			compare_pointers);
	return order;
}

struct merge {
	struct ht_history *history;
	bool is_leak_table;
	/** The values that every new block starts with. */
	struct ht_live_block fresh;
	/** The owners that a complete table of leaks lists. */
	struct ht_intern exited;
	HT_VECTOR(struct ht_live_block) merged;
};

static void merge_deinit(struct merge *merge)
{
	ht_intern_deinit(&merge->exited);
	ht_vector_deinit(&merge->merged);
}

/** Drops a block that the dump lacks, unless that is a table of leaks that omits its owner. */
static void merge_unlisted(struct merge *merge, const struct ht_live_block *live)
{
	uint32_t id = 0;

	if (merge->is_leak_table &&
	    !ht_intern_find(&merge->exited, &live->block.pid, sizeof(live->block.pid), &id))
		merge->merged.items[merge->merged.count++] = *live;
	else if (merge->is_leak_table)
		merge->history->tracks.items[live->track].has_freed = true;
}

static struct ht_error *merge_listed(struct merge *merge, const struct ht_live_block *before,
				     const struct ht_block *block)
{
	struct ht_live_block *live = &merge->merged.items[merge->merged.count++];

	*live = *before;
	live->in_leak_table |= merge->is_leak_table;
	// A block that was seen before changes only if it gains a backtrace that was lost.
	if (before != &merge->fresh &&
	    (live->block.stack != HT_STACK_EMPTY || block->stack == HT_STACK_EMPTY))
		return NULL;
	live->block = *block;
	live->owner = ht_block_owner(block);
	return ht_tracks_find(&merge->history->tracks, block, &live->track);
}

static struct ht_error *merge_blocks(struct merge *merge, const struct ht_snapshot *snapshot)
{
	struct ht_history *history = merge->history;
	ht_cleanup_free const struct ht_block **order = sort_blocks(snapshot);
	const struct ht_live_block *old = history->blocks.items;
	size_t next = 0;

	merge->merged.capacity =
		snapshot->blocks.count + (merge->is_leak_table ? history->blocks.count : 0) + 1;
	merge->merged.items = reallocarray(NULL, merge->merged.capacity, sizeof(*old));
	if (!order || !merge->merged.items)
		return &ht_out_of_memory;
	for (size_t i = 0; i < snapshot->blocks.count; i++) {
		int place = 1;
		while (next < history->blocks.count &&
		       (place = compare_blocks(&old[next].block, order[i])) < 0)
			merge_unlisted(merge, &old[next++]);
		if (place != 0 && i + LOOK_AHEAD < snapshot->blocks.count)
			ht_tracks_prefetch(&history->tracks, order[i + LOOK_AHEAD],
					   order[i + LOOK_AHEAD / 2]);
		HT_TRY(merge_listed(merge, place == 0 ? &old[next++] : &merge->fresh, order[i]));
	}
	while (next < history->blocks.count)
		merge_unlisted(merge, &old[next++]);

	free(history->blocks.items);
	history->blocks.items = ht_take(merge->merged.items);
	history->blocks.count = merge->merged.count;
	history->blocks.capacity = merge->merged.capacity;
	return NULL;
}

static struct ht_error *join_old_points(struct ht_history *history)
{
	struct ht_leak_timeline *timeline = &history->timeline;
	size_t recent = timeline->whole_dumps - RECENT_POINTS;
	uint16_t new_points[HT_LEAK_MAX_POINTS];
	uint16_t count = 0;

	while (recent > MAX_STRETCHES * history->stride)
		history->stride *= 2;
	for (size_t point = 0; point < HT_LEAK_MAX_POINTS; point++) {
		size_t ordinal = history->ordinals[point];
		if (ordinal >= recent || ordinal % history->stride == 0) {
			history->ordinals[count] = ordinal;
			history->positions[count] = history->positions[point];
			timeline->dumps[count++] = timeline->dumps[point];
		}
		new_points[point] = count - 1;
	}
	timeline->point_count = count;
	for (size_t i = 0; i < history->tracks.count; i++) {
		struct ht_track *track = &history->tracks.items[i];
		if (i + 1 < history->tracks.count)
			ht_track_prefetch_steps(track + 1);
		HT_TRY(ht_track_join_points(track, new_points, HT_LEAK_MAX_POINTS));
	}
	return NULL;
}

static struct ht_error *prune(struct ht_history *history)
{
	ht_cleanup_free uint32_t *places = ht_new_array(uint32_t, history->tracks.count);

	if (!places)
		return &ht_out_of_memory;
	ht_vector_for_each(live, &history->blocks)
		places[live->track] = 1;
	HT_TRY(ht_tracks_prune(&history->tracks, places));
	ht_vector_for_each(live, &history->blocks)
		live->track = places[live->track];
	history->pruned_count = history->tracks.count;
	return NULL;
}

static struct ht_error *measure_tracks(struct ht_history *history, size_t ordinal)
{
	HT_TRY(ht_vector_reserve(&history->sums, history->tracks.count + 1));

	struct ht_level *levels =
		memset(history->sums.items, 0, history->tracks.count * sizeof(*levels));
	ht_vector_for_each(live, &history->blocks) {
		levels[live->track].bytes += live->block.size_bytes;
		levels[live->track].blocks++;
		levels[live->track].aged += live->born < ordinal || ordinal == 0;
	}
	return ht_tracks_begin_point(&history->tracks, history->timeline.point_count - 1, levels);
}

static struct ht_error *add_point(struct ht_history *history, size_t dump)
{
	struct ht_leak_timeline *timeline = &history->timeline;

	if (timeline->point_count == HT_LEAK_MAX_POINTS) {
		HT_TRY(join_old_points(history));
		if (history->tracks.count > 2 * history->pruned_count)
			HT_TRY(prune(history));
	}

	size_t point = timeline->point_count++;
	timeline->dumps[point] = dump;
	history->ordinals[point] = timeline->whole_dumps++;
	history->positions[point] = (double)history->used_dumps;
	return measure_tracks(history, history->ordinals[point]);
}

struct ht_error *ht_history_add(struct ht_history *history, const struct ht_run *run,
				const struct ht_snapshot *snapshot)
{
	const struct ht_dump *dump = &snapshot->dump;
	const struct ht_leak_timeline *timeline = &history->timeline;
	ht_scoped(merge) merge = {
		.history = history,
		.is_leak_table = !dump->whole,
		.fresh = { .born = (uint32_t)timeline->whole_dumps,
			   .first_dump = (uint32_t)snapshot->dump.index,
			   .from_start = timeline->whole_dumps == 0 &&
					 (dump->whole || !history->leak_table_end) },
	};

	if (timeline->point_count) {
		size_t previous = timeline->dumps[timeline->point_count - 1];
		merge.fresh.older_listings = (uint32_t)run->dumps.items[previous].listings_before;
	}
	if (merge.is_leak_table && dump->complete) {
		history->leak_table_end = snapshot->dump.index + 1;
		ht_vector_for_each(block, &snapshot->blocks) {
			uint32_t id = 0;
			HT_TRY(ht_intern_add(&merge.exited, &block->pid, sizeof(block->pid), &id));
		}
	}
	HT_TRY(merge_blocks(&merge, snapshot));
	return dump->whole ? add_point(history, snapshot->dump.index) : NULL;
}
