#include "heaptally/analyze/leaks/history.h"

#include <string.h>

struct live_blocks {
	HT_VECTOR_OF(struct ht_live_block);
};

struct ht_error *ht_history_create(uint32_t boot, struct ht_history **ret)
{
	*ret = calloc(1, sizeof(**ret));
	if (!*ret)
		return &ht_out_of_memory;
	(*ret)->timeline.boot = boot;
	(*ret)->stride = 1;
	return NULL;
}

static void track_destroy(struct ht_track *track)
{
	ht_vector_deinit(&track->steps);
	free(track);
}

void ht_history_destroy(struct ht_history *history)
{
	if (!history)
		return;
	HASH_CLEAR(hh, history->tracks_by_key);
	ht_vector_for_each(track, &history->tracks)
		track_destroy(*track);
	ht_vector_deinit(&history->tracks);
	ht_vector_deinit(&history->blocks);
	free(history);
}

static size_t slot_of(const struct ht_history *history, size_t ordinal)
{
	return (ordinal + history->stride - 1) / history->stride;
}

size_t ht_history_point(const struct ht_history *history, size_t ordinal)
{
	return ordinal < history->timeline.whole_dumps ? slot_of(history, ordinal) :
							 history->timeline.point_count;
}

void ht_history_add_levels(const struct ht_history *history, const struct ht_track *track,
			   struct ht_level *levels)
{
	for (size_t i = 0; i < track->steps.count; i++) {
		const struct ht_step *step = &track->steps.items[i];
		size_t end =
			i + 1 < track->steps.count ? step[1].point : history->timeline.point_count;
		for (size_t point = step->point; point < end; point++) {
			levels[point].bytes += step->level.bytes;
			levels[point].blocks += step->level.blocks;
			levels[point].aged += step->level.aged;
		}
	}
}

static struct ht_error *find_track(struct ht_history *history, const struct ht_block *block,
				   struct ht_track **ret)
{
	struct ht_track_key key = {
		.pid = block->flags & HT_BLOCK_CORRUPT ? HT_PID_CORRUPT : block->pid,
		.stack = block->stack,
		.heap = block->heap,
	};

	HASH_FIND(hh, history->tracks_by_key, &key, sizeof(key), *ret);
	if (*ret)
		return NULL;

	HT_TRY(ht_vector_reserve(&history->tracks, history->tracks.count + 1));
	struct ht_track *track = calloc(1, sizeof(*track));
	if (!track)
		return &ht_out_of_memory;
	track->key = key;
	track->index = (uint32_t)history->tracks.count;
	history->tracks.items[history->tracks.count++] = track;
	*ret = track;
	return ht_hash_add(history->tracks_by_key, &track->key, sizeof(key), track);
}

/*
 * Equal blocks are taken for one block seen twice. A sequence number tells a reused address from
 * a survivor; without one the stack has to help, and without an address equal blocks are paired
 * off in turn.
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

/** The snapshot's blocks in order, from malloc. Most heaps print them so. */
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
		ht_sort((void *)order, snapshot->blocks.count, sizeof(*order), compare_pointers);
	return order;
}

struct merge {
	struct ht_history *history;
	bool is_leak_table;
	/** A new block, but for its row and its track. */
	struct ht_live_block fresh;
	/** The owners that a complete table of leaks lists. */
	struct ht_intern exited;
	struct live_blocks merged;
};

static void merge_deinit(struct merge *merge)
{
	ht_intern_deinit(&merge->exited);
	ht_vector_deinit(&merge->merged);
}

/** A table of leaks says nothing of the blocks of owners that it does not list. */
static void merge_unlisted(struct merge *merge, const struct ht_live_block *live)
{
	uint32_t id = 0;

	if (merge->is_leak_table &&
	    !ht_intern_find(&merge->exited, &live->block.pid, sizeof(live->block.pid), &id))
		merge->merged.items[merge->merged.count++] = *live;
	else
		live->track->has_freed = true;
}

static struct ht_error *merge_listed(struct merge *merge, const struct ht_live_block *before,
				     const struct ht_block *block)
{
	struct ht_live_block *live = &merge->merged.items[merge->merged.count++];

	*live = *before;
	live->in_leak_table |= merge->is_leak_table;
	// A backtrace that damage took from one dump is known from another.
	if (live->track && (live->block.stack != HT_STACK_EMPTY || block->stack == HT_STACK_EMPTY))
		return NULL;
	live->block = *block;
	return find_track(merge->history, block, &live->track);
}

static struct ht_error *merge_blocks(struct merge *merge, const struct ht_snapshot *snapshot)
{
	struct ht_history *history = merge->history;
	ht_cleanup_free const struct ht_block **order = sort_blocks(snapshot);
	const struct ht_live_block *old = history->blocks.items;
	size_t next = 0;

	if (!order)
		return &ht_out_of_memory;
	HT_TRY(ht_vector_reserve(&merge->merged,
				 snapshot->blocks.count +
					 (merge->is_leak_table ? history->blocks.count : 0) + 1));
	for (size_t i = 0; i < snapshot->blocks.count; i++) {
		int place = 1;
		while (next < history->blocks.count &&
		       (place = compare_blocks(&old[next].block, order[i])) < 0)
			merge_unlisted(merge, &old[next++]);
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

/** Makes @p step the track's last, unless it changes nothing. There must be room for it. */
static void set_step(struct ht_track *track, struct ht_step step)
{
	struct ht_step *steps = track->steps.items;
	struct ht_level before = { 0 };

	if (track->steps.count && steps[track->steps.count - 1].point == step.point)
		track->steps.count--;
	if (track->steps.count)
		before = steps[track->steps.count - 1].level;
	if (memcmp(&before, &step.level, sizeof(before)) != 0)
		steps[track->steps.count++] = step;
}

/** Drops every second point, and the tracks that held nothing at the others. */
static void thin(struct ht_history *history)
{
	size_t kept = 0;

	history->stride *= 2;
	for (size_t point = 0; point < HT_LEAK_MAX_POINTS / 2; point++) {
		history->timeline.dumps[point] = history->timeline.dumps[2 * point];
		history->positions[point] = history->positions[2 * point];
	}
	ht_vector_for_each(slot, &history->tracks) {
		struct ht_track *track = *slot;
		size_t count = track->steps.count;
		track->steps.count = 0;
		for (size_t i = 0; i < count; i++) {
			struct ht_step step = track->steps.items[i];
			step.point = (step.point + 1) / 2;
			set_step(track, step);
		}
		if (track->steps.count || track->now.blocks) {
			track->index = (uint32_t)kept;
			history->tracks.items[kept++] = track;
		} else {
			// NOLINTNEXTLINE(clang-analyzer-*): it cannot see that the table holds the
			// track
			HASH_DEL(history->tracks_by_key, track);
			track_destroy(track);
		}
	}
	history->tracks.count = kept;
}

static struct ht_error *add_point(struct ht_history *history, size_t dump)
{
	struct ht_leak_timeline *timeline = &history->timeline;
	size_t ordinal = timeline->whole_dumps++;

	ht_vector_for_each(track, &history->tracks)
		(*track)->now = (struct ht_level){ 0 };
	ht_vector_for_each(live, &history->blocks) {
		live->track->now.bytes += live->block.size_bytes;
		live->track->now.blocks++;
		live->track->now.aged += live->born < ordinal || ordinal == 0;
	}
	if (slot_of(history, ordinal) == HT_LEAK_MAX_POINTS)
		thin(history);

	size_t point = slot_of(history, ordinal);
	timeline->point_count = point + 1;
	timeline->dumps[point] = dump;
	history->positions[point] = (double)history->used_dumps;
	ht_vector_for_each(slot, &history->tracks) {
		struct ht_track *track = *slot;
		HT_TRY(ht_vector_reserve(&track->steps, track->steps.count + 1));
		set_step(track, (struct ht_step){ track->now, (uint32_t)point });
	}
	return NULL;
}

struct ht_error *ht_history_add(struct ht_history *history, const struct ht_run *run,
				const struct ht_snapshot *snapshot)
{
	const struct ht_dump *dump = &run->dumps.items[snapshot->dump];
	const struct ht_leak_timeline *timeline = &history->timeline;
	ht_scoped(merge) merge = {
		.history = history,
		.is_leak_table = !dump->whole,
		.fresh = { .born = (uint32_t)timeline->whole_dumps,
			   .first_dump = (uint32_t)snapshot->dump },
	};

	if (timeline->point_count) {
		size_t previous = timeline->dumps[timeline->point_count - 1];
		merge.fresh.older_listings = (uint32_t)run->dumps.items[previous].listings_before;
	}
	if (merge.is_leak_table && dump->complete) {
		history->leak_table_end = snapshot->dump + 1;
		ht_vector_for_each(block, &snapshot->blocks) {
			uint32_t id = 0;
			HT_TRY(ht_intern_add(&merge.exited, &block->pid, sizeof(block->pid), &id));
		}
	}
	HT_TRY(merge_blocks(&merge, snapshot));
	return dump->whole ? add_point(history, snapshot->dump) : NULL;
}
