#include "analyze/leaks/groups.h"

#include <inttypes.h>
#include <string.h>

static struct ht_error *list_members(struct ht_members *members)
{
	const struct ht_history *history = members->history;
	ht_cleanup_free size_t *ends = ht_new_array(size_t, history->tracks.count + 1);

	if (!ends)
		return &ht_out_of_memory;
	ht_vector_for_each(live, &history->blocks)
		ends[live->track + 1]++;
	for (size_t i = 0; i < history->tracks.count; i++)
		ends[i + 1] += ends[i];
	for (size_t i = 0; i < history->blocks.count; i++)
		members->block_order[ends[history->blocks.items[i].track]++] = (uint32_t)i;

	for (size_t i = 0; i < history->tracks.count; i++) {
		const struct ht_track *track = &history->tracks.items[i];
		size_t start = i ? ends[i - 1] : 0;
		struct ht_group_member member = {
			.track = track,
			.owner = ht_owners_find(&members->owners, track->key.pid),
			.blocks = members->block_order + start,
			.block_count = ends[i] - start,
		};
		for (size_t j = 0; j < member.block_count; j++) {
			uint64_t size = history->blocks.items[member.blocks[j]].block.size_bytes;
			member.smallest_bytes = j ? HT_MIN(member.smallest_bytes, size) : size;
		}
		// Skips the blocks that pools are carved from: what lies in them is counted.
		if (track->key.pid >= 0 || track->key.pid == HT_PID_UNKNOWN)
			HT_TRY(ht_vector_push(members, member));
	}
	return NULL;
}

static size_t common_depth(struct ht_stack a, struct ht_stack b)
{
	size_t depth = 0;

	while (depth < a.depth && depth < b.depth && a.locations[depth] == b.locations[depth])
		depth++;
	return depth;
}

static int compare_stacks(const void *a, const void *b)
{
	const struct ht_track *x = ((const struct ht_group_member *)a)->track;
	const struct ht_track *y = ((const struct ht_group_member *)b)->track;

	return x->key.stack != y->key.stack ? HT_COMPARE(x->key.stack, y->key.stack) :
					      HT_COMPARE(x, y);
}

static int compare_paths(const void *a, const void *b)
{
	struct ht_stack x = ((const struct ht_group_member *)a)->path;
	struct ht_stack y = ((const struct ht_group_member *)b)->path;
	size_t depth = common_depth(x, y);

	if (depth < x.depth && depth < y.depth)
		return HT_COMPARE(x.locations[depth], y.locations[depth]);
	return x.depth != y.depth ? HT_COMPARE(x.depth, y.depth) : compare_stacks(a, b);
}

/** Gives a call an id by its source line if known: an unrolled loop has it at many addresses. */
static struct ht_error *number_call(struct ht_intern *calls, const struct ht_location *location,
				    uint32_t *ret)
{
	ht_scoped(ht_buffer) key = { 0 };

	for (uint32_t i = 0; i < location->frame_count; i++) {
		const struct ht_frame *frame = &location->frames[i];
		if (frame->function && frame->file && frame->line)
			ht_buffer_printf(&key, "%s\n%s\n%" PRIu32 "\n", frame->function,
					 frame->file, frame->line);
		else
			ht_buffer_printf(&key, "%" PRIx64 "\n", location->address);
	}
	HT_TRY(ht_buffer_check(&key));
	return ht_intern_add(calls, ht_buffer_text(&key), key.count, ret);
}

static struct ht_error *find_named_path(struct ht_members *members, struct ht_group_member *member,
					const struct ht_wrappers *wrappers)
{
	const struct ht_stacks *stacks = members->owners.run->stacks;
	struct ht_stack whole = ht_stacks_get(stacks, member->track->key.stack);
	struct ht_site site = ht_site_find_direct(stacks, wrappers, member->track->key.stack);
	size_t depth = whole.depth - site.location_index;
	uint32_t *calls = ht_arena_new(&members->arena, uint32_t, depth + 1);

	if (!calls)
		return &ht_out_of_memory;
	for (size_t i = 0; i < depth; i++) {
		uint32_t location = whole.locations[site.location_index + i];
		HT_TRY(number_call(&members->calls, &stacks->locations.items[location], &calls[i]));
	}
	member->site_named = site.function != NULL;
	member->path = (struct ht_stack){ calls, depth };
	return NULL;
}

static struct ht_error *find_paths(struct ht_members *members, struct ht_stacks *stacks,
				   const struct ht_wrappers *wrappers)
{
	if (wrappers) {
		ht_vector_for_each(member, members)
			HT_TRY(ht_stacks_want(stacks, member->track->key.stack));
		HT_TRY(ht_stacks_name(stacks));
		ht_vector_sort(members, compare_stacks);
	}
	ht_vector_for_each(member, members) {
		uint32_t stack = member->track->key.stack;
		if (!wrappers) {
			member->path = ht_stacks_get(stacks, stack);
		} else if (member > members->items && stack == member[-1].track->key.stack) {
			member->path = member[-1].path;
			member->site_named = member[-1].site_named;
		} else {
			HT_TRY(find_named_path(members, member, wrappers));
		}
	}
	return NULL;
}

/** A path shares the id of its prefix, since a fixed backtrace depth cuts some paths shorter. */
static void number_paths(struct ht_members *members)
{
	struct ht_stack previous = { 0 };
	uint32_t id = 0;

	ht_vector_sort(members, compare_paths);
	ht_vector_for_each(member, members) {
		if (member->path.depth &&
		    (!previous.depth || common_depth(previous, member->path) < previous.depth))
			id++;
		member->path_id = id;
		previous = member->path;
	}
}

struct ht_error *ht_members_init(struct ht_members *members, const struct ht_history *history,
				 const struct ht_run *run, const struct ht_wrappers *wrappers)
{
	*members = (struct ht_members){
		.history = history,
		.uses = ht_new_array(uint8_t, history->blocks.count),
		.block_order = ht_new_array(uint32_t, history->blocks.count),
	};
	if (!members->uses || !members->block_order)
		return &ht_out_of_memory;
	HT_TRY(ht_owners_init(&members->owners, history, run));
	HT_TRY(list_members(members));
	HT_TRY(find_paths(members, run->stacks, wrappers));
	number_paths(members);
	return ht_find_task_blocks(&members->owners, wrappers != NULL, members->uses);
}

void ht_members_deinit(struct ht_members *members)
{
	ht_vector_deinit(members);
	ht_vector_deinit(&members->owners);
	ht_intern_deinit(&members->calls);
	ht_arena_deinit(&members->arena);
	free(members->uses);
	free(members->block_order);
}

static int compare_entries(const void *a, const void *b)
{
	const struct ht_entry *x = a;
	const struct ht_entry *y = b;

	for (size_t i = 0; i < HT_COUNT_OF(x->key); i++) {
		if (x->key[i] != y->key[i])
			return HT_COMPARE(x->key[i], y->key[i]);
	}
	if (x->member->owner != y->member->owner)
		return HT_COMPARE(x->member->owner, y->member->owner);
	return HT_COMPARE(x->member, y->member);
}

void ht_entries_sort(struct ht_entries *entries)
{
	ht_vector_sort(entries, compare_entries);
}

static bool same_key(const struct ht_entry *a, const struct ht_entry *b)
{
	return memcmp(a->key, b->key, sizeof(a->key)) == 0;
}

static bool same_owner(const struct ht_entry *a, const struct ht_entry *b)
{
	return a->member->owner == b->member->owner;
}

static bool same_path(const struct ht_entry *a, const struct ht_entry *b)
{
	return a->member->path_id == b->member->path_id;
}

static bool next_run(struct ht_track_group all, struct ht_track_group *run,
		     bool (*same)(const struct ht_entry *, const struct ht_entry *))
{
	size_t start = run->entries ? (size_t)(run->entries - all.entries) + run->count : 0;

	if (start == all.count)
		return false;
	*run = (struct ht_track_group){ all.entries + start, 1 };
	while (start + run->count < all.count && same(run->entries, &run->entries[run->count]))
		run->count++;
	return true;
}

bool ht_entries_next(const struct ht_entries *entries, struct ht_track_group *group)
{
	return next_run((struct ht_track_group){ entries->items, entries->count }, group, same_key);
}

bool ht_track_group_next_owner(struct ht_track_group group, struct ht_track_group *part)
{
	return next_run(group, part, same_owner);
}

bool ht_track_group_next_path(struct ht_track_group group, struct ht_track_group *part)
{
	return next_run(group, part, same_path);
}

bool ht_track_group_is_empty(struct ht_track_group group)
{
	for (size_t i = 0; i < group.count; i++) {
		if (group.entries[i].member->block_count)
			return false;
	}
	return true;
}

static bool is_older(const struct ht_live_block *a, const struct ht_live_block *b)
{
	if (a->first_dump != b->first_dump)
		return a->first_dump < b->first_dump;
	return a->block.sequence != b->block.sequence ? a->block.sequence < b->block.sequence :
							a < b;
}

static void note_arrival(struct ht_series *series, double position)
{
	if (series->first_arrival == 0 || position < series->first_arrival)
		series->first_arrival = position;
	series->last_arrival = HT_MAX(series->last_arrival, position);
}

static void hold(struct ht_holding *holding, const struct ht_history *history,
		 const struct ht_live_block *live)
{
	struct ht_amount amount = { 1, live->block.size_bytes };
	size_t point = ht_history_point(history, live->born);

	ht_amount_add(&holding->held, amount);
	ht_amount_add(&holding->series.survivors[point], amount);
	if (point > 0 && point < holding->series.count)
		note_arrival(&holding->series,
			     history->positions[point] -
				     (double)(history->ordinals[point] - live->born));

	if (!holding->newest || is_older(holding->newest, live))
		holding->newest = live;

	size_t place = holding->oldest_count;
	holding->oldest_count = HT_MIN(place + 1, (size_t)HT_LEAK_MAX_OLDEST);
	for (; place > 0 && is_older(live, holding->oldest[place - 1]); place--) {
		if (place < HT_LEAK_MAX_OLDEST)
			holding->oldest[place] = holding->oldest[place - 1];
	}
	if (place < HT_LEAK_MAX_OLDEST)
		holding->oldest[place] = live;
}

/** Takes a block out of the series, as if it had never been allocated. */
static void leave_out(struct ht_series *series, const struct ht_history *history,
		      const struct ht_live_block *live)
{
	size_t aged_from = live->born ? ht_history_point(history, live->born + 1) : 0;

	for (size_t i = ht_history_point(history, live->born); i < series->count; i++) {
		struct ht_level *level = &series->levels[i];
		level->bytes -= HT_MIN(level->bytes, live->block.size_bytes);
		level->blocks -= level->blocks > 0;
		level->aged -= level->aged > 0 && i >= aged_from;
	}
}

static struct ht_holding holding_of(const struct ht_members *members, struct ht_track_group group,
				    bool with_tasks)
{
	const struct ht_history *history = members->history;
	const struct ht_owner *last_holder = NULL;
	struct ht_holding holding = {
		.series = { .count = history->timeline.point_count,
			    .positions = history->positions },
		.maybe_tasks = true,
	};

	for (size_t i = 0; i < group.count; i++) {
		const struct ht_group_member *member = group.entries[i].member;
		if (i + 1 < group.count)
			ht_track_prefetch_steps(group.entries[i + 1].member->track);
		ht_track_add_levels(member->track, holding.series.levels, holding.series.count);
		holding.series.has_freed |= member->track->has_freed;
		holding.series.mixed |= member->path_id == 0;
		for (size_t j = 0; j < member->block_count; j++) {
			const struct ht_live_block *live =
				&history->blocks.items[member->blocks[j]];
			enum ht_block_use use = members->uses[member->blocks[j]];
			if ((use == HT_USE_TASK && !with_tasks) ||
			    live->block.flags & HT_BLOCK_GUARD) {
				leave_out(&holding.series, history, live);
				continue;
			}
			hold(&holding, history, live);
			holding.series.has_sequences |= live->block.flags & HT_BLOCK_HAS_SEQUENCE;
			holding.maybe_tasks &= use == HT_USE_MAYBE_TASK;
			holding.owner_seen_alive |= member->owner->seen_alive;
			holding.task_count += member->owner != last_holder;
			last_holder = member->owner;
		}
	}
	return holding;
}

struct ht_holding ht_holding_of(const struct ht_members *members, struct ht_track_group group)
{
	return holding_of(members, group, false);
}

struct ht_holding ht_holding_with_tasks(const struct ht_members *members,
					struct ht_track_group group)
{
	return holding_of(members, group, true);
}
