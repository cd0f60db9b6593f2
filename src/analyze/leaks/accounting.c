/*
 * Accounts for the growth that is no suspect: it has settled, comes and goes, or is undecided.
 * Stacks go first, then what is left of each task, and of each heap.
 */
#include "analyze/leaks/judge.h"

/** Whether the blocks' owner, or the lack of a series, leaves them in doubt; then says why. */
static bool doubt_owner(const struct ht_owners *owners, const struct ht_owner *owner,
			const struct ht_holding *holding, struct ht_leak *leak)
{
	if (owner->fate == HT_FATE_GONE_LATER && holding->newest->from_start &&
	    !owner->seen_alive) {
		leak->verdict = HT_LEAK_ALREADY_ORPHANED;
		leak->reason = HT_REASON_EXITED_AT_START;
	} else if (owner->fate == HT_FATE_GONE_LATER) {
		leak->reason = HT_REASON_EXITED_AFTER_DUMPS;
	} else if (owner->fate == HT_FATE_UNKNOWN && owner->task.pid >= 0 &&
		   owners->first_listing < owners->listings_end) {
		leak->reason = HT_REASON_NOT_LISTED;
	} else if (holding->series.count == 1 && owner->task.pid == HT_PID_UNKNOWN &&
		   !holding->series.mixed) {
		leak->reason = HT_REASON_ONE_TRACE;
	} else {
		return false;
	}
	return true;
}

/** The most bytes that some stacks together gave back from one point to the next. */
static uint64_t most_given_back(struct ht_track_group group)
{
	uint64_t drops[HT_LEAK_MAX_POINTS] = { 0 };
	uint64_t most = 0;

	for (size_t i = 0; i < group.count; i++) {
		const struct ht_track *track = group.entries[i].member->track;
		const struct ht_level *steps = track->steps.items;
		for (size_t j = 0; track->has_freed && j < track->steps.count; j++) {
			const struct ht_level *next = ht_track_step(track, j + 1);
			uint64_t left = next->start == steps[j].end ? next->bytes : 0;
			drops[steps[j].end] += steps[j].bytes - HT_MIN(steps[j].bytes, left);
			most = HT_MAX(most, drops[steps[j].end]);
		}
	}
	return most;
}

/** What a stack gained with the last dump alone is in flight, up to the @p allowance. */
static bool is_in_flight(const struct ht_series *series, uint64_t *allowance)
{
	const struct ht_level *end = &series->levels[series->count - 1];
	uint64_t gain = end->bytes - HT_MIN(end->bytes, end[-1].bytes);

	if (gain > *allowance)
		return false;
	*allowance -= gain;
	return true;
}

static struct ht_error *doubt_task(const struct ht_judge *judge, struct ht_track_group task,
				   uint64_t *allowance)
{
	const struct ht_owner *owner = task.entries->member->owner;
	const struct ht_owners *owners = &judge->members->owners;
	bool may_doubt = owner->fate != HT_FATE_RUNNING &&
			 (owners->first_listing < owners->listings_end ||
			  judge->members->history->timeline.point_count == 1);

	for (struct ht_track_group stack = { 0 }; ht_track_group_next_path(task, &stack);) {
		bool grows = stack.entries->member->trend > HT_TREND_LAST_HARMLESS;
		if (ht_track_group_is_empty(stack) || (!grows && !may_doubt))
			continue;
		struct ht_holding holding = ht_holding_of(judge->members, stack);
		struct ht_leak leak = { HT_LEAK_UNDECIDED, HT_REASON_TREND };
		if (!holding.newest || (!doubt_owner(owners, owner, &holding, &leak) && !grows))
			continue;
		leak.trend = ht_trend_of(&holding.series);
		if (leak.reason == HT_REASON_TREND && leak.trend.kind == HT_TREND_NEW &&
		    is_in_flight(&holding.series, allowance))
			continue;
		HT_TRY(ht_judge_add(judge, stack, &holding, leak));
	}
	return NULL;
}

static struct ht_error *key_heap(struct ht_judge *judge, struct ht_group_member *member)
{
	return ht_enter(&judge->entries, member, 0, 0, 0);
}

/** One dump cannot show what stays, so the last may add as much as the heap has given back. */
static struct ht_error *doubt_stacks(const struct ht_judge *judge, struct ht_track_group heap)
{
	bool has_new = false;

	for (size_t i = 0; i < heap.count; i++)
		has_new |= heap.entries[i].member->trend == HT_TREND_NEW;

	uint64_t allowance = has_new ? most_given_back(heap) : 0;
	for (struct ht_track_group task = { 0 }; ht_track_group_next_owner(heap, &task);)
		HT_TRY(doubt_task(judge, task, &allowance));
	return NULL;
}

/** How often the number of its blocks rose after the first point; 2 stands for more. */
static size_t count_rises(const struct ht_track *track)
{
	size_t rises = 0;

	// The latest steps come first, as the old ones are joined and show few rises.
	for (size_t i = track->steps.count + 1; rises < 2 && i-- > 0;) {
		const struct ht_level *step = ht_track_step(track, i);
		const struct ht_level *before = ht_track_step(track, i ? i - 1 : 0);
		uint32_t blocks = before->blocks * (before->end == step->start);
		rises += step->start > 0 && step->blocks > blocks;
	}
	return rises;
}

/** Whether only a sum can show its growth: it rose just once, or holds new tasks' stacks. */
static bool needs_a_sum(const struct ht_members *members, const struct ht_group_member *member)
{
	const struct ht_track *track = member->track;
	size_t rises = count_rises(track);

	for (size_t i = 0; rises > 1 && i < member->block_count; i++) {
		if (members->uses[member->blocks[i]] == HT_USE_TASK)
			return true;
	}
	// A ring or queue that is still in use has shown by itself that it is bounded.
	return rises == 1 && !(track->has_freed && track->now.blocks);
}

static struct ht_error *key_task_rest(struct ht_judge *judge, struct ht_group_member *member)
{
	return needs_a_sum(judge->members, member) ? ht_key_task(judge, member) : NULL;
}

static struct ht_error *key_heap_rest(struct ht_judge *judge, struct ht_group_member *member)
{
	return needs_a_sum(judge->members, member) ? key_heap(judge, member) : NULL;
}

/**
 * Growth under ever new stacks or tasks, each of which settles at once. Caches and set-up that
 * follow one another add up to a few rises too, so it takes many.
 */
static struct ht_error *doubt_sum(const struct ht_judge *judge, struct ht_track_group group)
{
	struct ht_holding holding = ht_holding_with_tasks(judge->members, group);

	holding.series.mixed = true;
	struct ht_trend trend = ht_trend_of(&holding.series);
	if (!holding.newest || trend.kind <= HT_TREND_LAST_HARMLESS || trend.rises < HT_MANY_RISES)
		return NULL;
	return ht_judge_add(judge, group, &holding,
			    (struct ht_leak){ HT_LEAK_UNDECIDED, HT_REASON_SPREAD, trend });
}

static struct ht_error *key_settled(struct ht_judge *judge, struct ht_group_member *member)
{
	if (member->trend != HT_TREND_RESTED && member->trend != HT_TREND_DIED_DOWN)
		return NULL;
	return ht_enter(&judge->entries, member, ht_owner_key(member), member->path_id, 0);
}

static struct ht_error *add_settled(const struct ht_judge *judge, struct ht_track_group group)
{
	struct ht_holding holding = ht_holding_of(judge->members, group);
	struct ht_leak leak = { HT_LEAK_SETTLED, HT_REASON_TREND, ht_trend_of(&holding.series) };

	return holding.newest ? ht_judge_add(judge, group, &holding, leak) : NULL;
}

const struct ht_rule ht_book_rules[] = {
	{ key_heap, doubt_stacks, 1 },
	{ key_task_rest, doubt_sum, 1 },
	{ key_heap_rest, doubt_sum, 1, .sees_exited = true },
	{ key_settled, add_settled, 1 },
	{ 0 },
};
