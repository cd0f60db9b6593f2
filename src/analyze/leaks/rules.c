/* The rules that find the suspects of one boot. accounting.c accounts for all else. */
#include "analyze/leaks/judge.h"

enum {
	/** How deep in a backtrace the call to realloc may lie, stale frames included. */
	MAX_ALLOCATOR_FRAMES = 6,
	/** A buffer's backtraces: first allocated, grown in place, moved, moved to a pool. */
	MAX_REALLOC_BACKTRACES = 4,
};

static struct ht_holding holding_of_one(const struct ht_judge *judge,
					struct ht_group_member *member)
{
	struct ht_entry entry = { .member = member };

	return ht_holding_of(judge->members, (struct ht_track_group){ &entry, 1 });
}

/** Whether an allocation failed just before the point, or soon after it. */
static bool ran_out_near(const struct ht_judge *judge, size_t point)
{
	const struct ht_run *run = judge->members->owners.run;
	const struct ht_leak_timeline *timeline = &judge->members->history->timeline;
	size_t from = timeline->dumps[point - 1];
	size_t to = timeline->dumps[HT_MIN(point + 2, timeline->point_count - 1)];

	for (size_t i = run->dumps.items[from].events_before;
	     i < run->dumps.items[to].events_before; i++) {
		if (run->events.items[i].kind == HT_EVENT_ALLOCATION_FAILED)
			return true;
	}
	return false;
}

/** Growth that ended only because the heap ran out is judged as it stood then. */
static struct ht_trend trend_of(const struct ht_judge *judge, const struct ht_series *series)
{
	struct ht_trend trend = ht_trend_of(series);

	if (trend.kind == HT_TREND_GROWING || trend.rises < HT_MANY_RISES ||
	    !ran_out_near(judge, trend.last))
		return trend;

	struct ht_series until_full = *series;
	until_full.count = trend.last + 1;
	// Counts the later survivors as if they had come at the new last point.
	for (size_t i = until_full.count; i < series->count; i++)
		ht_amount_add(&until_full.survivors[trend.last], series->survivors[i]);
	struct ht_trend earlier = ht_trend_of(&until_full);
	return earlier.kind == HT_TREND_GROWING ? earlier : trend;
}

static struct ht_error *add_if_growing(const struct ht_judge *judge, struct ht_track_group group,
				       const struct ht_holding *holding, enum ht_leak_reason reason,
				       size_t min_rises)
{
	struct ht_trend trend = trend_of(judge, &holding->series);

	if (trend.kind != HT_TREND_GROWING || trend.rises < min_rises || !holding->newest)
		return NULL;
	return ht_judge_add(judge, group, holding,
			    (struct ht_leak){ HT_LEAK_GROWING, reason, trend });
}

static bool all_from_first_dump(const struct ht_holding *holding)
{
	return holding->newest->from_start;
}

/* Tasks that have exited: a job that is run again and again makes one finding. */

static struct ht_error *key_exited(struct ht_judge *judge, struct ht_group_member *member)
{
	const struct ht_owner *owner = member->owner;

	// A job's latest run may be too new for a task list to show its end.
	if (owner->fate != HT_FATE_GONE &&
	    (owner->fate == HT_FATE_RUNNING || !judge->last_exited || owner < judge->last_exited))
		return NULL;
	if (member->path_id)
		return ht_enter(&judge->entries, member, 0, member->path_id, 0);

	// Without backtraces, runs of the same job are recognised by their block size.
	struct ht_holding holding = holding_of_one(judge, member);
	if (holding.newest && !all_from_first_dump(&holding) && !member->owner->listed)
		return ht_enter(&judge->entries, member, 0, 0, member->smallest_bytes);
	return ht_enter(&judge->entries, member, ht_owner_key(member), 0, 0);
}

/** Whether the group held as much before any of its present blocks came. */
static bool was_as_full(const struct ht_holding *holding)
{
	const struct ht_series *series = &holding->series;

	for (size_t i = 0; i < series->count && !series->survivors[i].count; i++) {
		if (series->levels[i].blocks >= holding->held.count)
			return true;
	}
	return false;
}

static struct ht_error *judge_exited(const struct ht_judge *judge, struct ht_track_group runs)
{
	struct ht_track_group group = runs;

	while (group.count && group.entries[group.count - 1].member->owner->fate != HT_FATE_GONE)
		group.count--;
	if (group.count == 0)
		return NULL;

	struct ht_holding holding = ht_holding_of(judge->members, group);
	struct ht_leak leak = { HT_LEAK_UNDECIDED, HT_REASON_EXITED, ht_trend_of(&holding.series) };
	if (!holding.newest) {
		// Earlier runs held as much and freed it all, so the latest is still at work.
		holding = ht_holding_of(judge->members, runs);
		if (holding.newest && was_as_full(&holding))
			ht_take_group(runs);
		return NULL;
	}
	if (all_from_first_dump(&holding) && !holding.owner_seen_alive) {
		leak.verdict = HT_LEAK_ALREADY_ORPHANED;
		leak.reason = HT_REASON_EXITED_AT_START;
	} else if (holding.maybe_tasks) {
		leak.reason = HT_REASON_MAYBE_TASK;
	} else if (group.count > holding.task_count && leak.trend.kind != HT_TREND_GROWING &&
		   group.entries->member->owner != group.entries[group.count - 1].member->owner &&
		   was_as_full(&holding)) {
		leak.reason = HT_REASON_HANDED_ON;
	} else {
		leak.verdict = HT_LEAK_ORPHANED;
	}
	if (leak.verdict == HT_LEAK_ORPHANED && holding.task_count > 1 &&
	    group.count < runs.count) {
		group = runs;
		holding = ht_holding_of(judge->members, group);
		leak.trend = ht_trend_of(&holding.series);
	}
	return ht_judge_add(judge, group, &holding, leak);
}

/* One buffer that realloc reaches by several backtraces: they all hold the address of its call. */

static struct ht_error *key_buffer(struct ht_judge *judge, struct ht_group_member *member)
{
	size_t depth = HT_MIN(member->path.depth, (size_t)MAX_ALLOCATOR_FRAMES);

	if (member->track->had_several)
		return NULL;
	for (size_t i = 0; i < depth; i++)
		HT_TRY(ht_enter(&judge->entries, member, ht_owner_key(member),
				member->path.locations[i], 0));
	return NULL;
}

static struct ht_error *judge_buffer(const struct ht_judge *judge, struct ht_track_group group)
{
	size_t blocks = 0;

	for (size_t i = 0; i < group.count; i++) {
		blocks += group.entries[i].member->block_count;
		if (group.entries[i].member->taken || blocks > 1)
			return NULL;
	}
	struct ht_holding holding = ht_holding_of(judge->members, group);
	if (!holding.newest)
		return NULL;
	for (size_t i = 0; i < holding.series.count; i++) {
		struct ht_level *level = &holding.series.levels[i];
		if (level->blocks > 1)
			return NULL;
		// In a stretch in which it changed backtraces, only its largest size is known.
		if (level->blocks == 0 && level->extra_blocks)
			*level = (struct ht_level){ level->extra_bytes, 1 };
	}

	// Each backtrace alone comes and goes, so no later rule would see the buffer grow.
	struct ht_trend trend = trend_of(judge, &holding.series);
	if (trend.kind == HT_TREND_OPEN && trend.by_size)
		return ht_judge_add(judge, group, &holding,
				    (struct ht_leak){ HT_LEAK_UNDECIDED, HT_REASON_TREND, trend });
	return add_if_growing(judge, group, &holding, HT_REASON_TREND, 0);
}

/* One task's stack. */

static struct ht_error *key_path(struct ht_judge *judge, struct ht_group_member *member)
{
	return ht_enter(&judge->entries, member, 0, member->path_id,
			member->path_id ? 0 : ht_owner_key(member));
}

/** Whether the gain of @p part is matched by a loss in the rest of @p whole. */
static bool only_moved(const struct ht_series *part, struct ht_trend trend,
		       const struct ht_series *whole)
{
	size_t middle = (trend.first + trend.last - 1) / 2;
	double gain = (double)part->levels[trend.last].blocks - part->levels[middle].blocks;
	double net = (double)whole->levels[trend.last].blocks - whole->levels[middle].blocks;

	return !trend.by_size && 2 * net < gain &&
	       ht_trend_of(whole).kind <= HT_TREND_LAST_HARMLESS;
}

/** Whether a stack only took over its task's blocks, because backtraces were switched on. */
static bool moved_from_no_backtrace(const struct ht_judge *judge, struct ht_track_group part,
				    const struct ht_holding *holding, struct ht_trend trend)
{
	const struct ht_group_member *member = part.entries->member;

	ht_vector_for_each(entry, &judge->no_backtrace) {
		const struct ht_track *track = entry->member->track;
		if (!member->path_id || entry->member->owner != member->owner ||
		    track->key.heap != member->track->key.heap)
			continue;
		struct ht_series both = holding->series;
		ht_track_add_levels(track, both.levels, both.count);
		both.has_freed = true;
		return only_moved(&holding->series, trend, &both);
	}
	return false;
}

static struct ht_error *judge_path(const struct ht_judge *judge, struct ht_track_group group)
{
	struct ht_holding all = { 0 };

	for (struct ht_track_group part = { 0 }; ht_track_group_next_owner(group, &part);) {
		if (ht_track_group_is_empty(part))
			continue;
		struct ht_holding holding = ht_holding_of(judge->members, part);
		struct ht_trend trend = trend_of(judge, &holding.series);
		bool grows = trend.kind > HT_TREND_LAST_HARMLESS;
		if (grows && moved_from_no_backtrace(judge, part, &holding, trend))
			continue;
		// Tasks that share a pool or a queue take turns at holding its blocks.
		if (grows && part.count < group.count) {
			if (!all.newest)
				all = ht_holding_of(judge->members, group);
			if (only_moved(&holding.series, trend, &all.series))
				continue;
		}
		for (size_t i = 0; i < part.count; i++)
			part.entries[i].member->trend = trend.kind;
		if (trend.kind != HT_TREND_GROWING)
			continue;
		HT_TRY(add_if_growing(judge, part, &holding,
				      holding.series.mixed ? HT_REASON_TASK_TREND : HT_REASON_TREND,
				      0));
	}
	return NULL;
}

/* One stack in many tasks: workers that take turns, or jobs that no task list shows. */

static size_t count_survivor_points(const struct ht_series *series)
{
	size_t points = 0;

	for (size_t i = 0; i < series->count; i++)
		points += series->survivors[i].count > 0;
	return points;
}

static struct ht_error *key_shared(struct ht_judge *judge, struct ht_group_member *member)
{
	if (member->path_id)
		return ht_enter(&judge->entries, member, 0, member->path_id, 0);

	struct ht_holding holding = holding_of_one(judge, member);
	if (member->owner->fate == HT_FATE_RUNNING || count_survivor_points(&holding.series) != 1 ||
	    all_from_first_dump(&holding))
		return NULL;
	return ht_enter(&judge->entries, member, 0, 0, member->smallest_bytes);
}

static struct ht_error *judge_shared(const struct ht_judge *judge, struct ht_track_group group)
{
	bool only_set_up = true;

	if (group.entries->member->owner == group.entries[group.count - 1].member->owner)
		return NULL;
	struct ht_holding all = ht_holding_of(judge->members, group);
	if (ht_trend_of(&all.series).kind != HT_TREND_GROWING)
		return NULL;

	// Running tasks that each allocate once are no leak, however many start.
	for (struct ht_track_group part = { 0 }; ht_track_group_next_owner(group, &part);) {
		struct ht_holding holding = ht_holding_of(judge->members, part);
		enum ht_fate fate = part.entries->member->owner->fate;
		only_set_up &= count_survivor_points(&holding.series) <= (fate == HT_FATE_RUNNING);
	}
	return only_set_up ? NULL : add_if_growing(judge, group, &all, HT_REASON_TREND, 0);
}

/* One call under many backtraces, as stale frames and recursion give. */

static struct ht_error *key_site(struct ht_judge *judge, struct ht_group_member *member)
{
	if (!member->path_id || (!member->site_named && member->track->has_freed))
		return NULL;
	// The first frame may be the allocator's, and then only the size tells calls apart.
	return ht_enter(&judge->entries, member, ht_owner_key(member), member->path.locations[0],
			member->site_named ? 0 : member->smallest_bytes);
}

static struct ht_error *judge_site(const struct ht_judge *judge, struct ht_track_group group)
{
	if (group.entries->member->path_id == group.entries[group.count - 1].member->path_id)
		return NULL;

	struct ht_holding holding = ht_holding_of(judge->members, group);
	// Without names, the group omits tracks that freed blocks. A ring buffer then seems to
	// grow, but only in the last dumps.
	if (!group.entries->member->site_named &&
	    2 * ht_trend_of(&holding.series).first > holding.series.count)
		return NULL;
	return add_if_growing(judge, group, &holding, HT_REASON_SITE_TREND,
			      HT_MAX((size_t)HT_MANY_RISES, holding.series.count / 2));
}

/* A task whose backtraces were switched on or off while it grew. */

static struct ht_error *judge_task(const struct ht_judge *judge, struct ht_track_group group)
{
	// Members are sorted by path, so the one without a backtrace comes first.
	struct ht_holding no_backtrace = holding_of_one(judge, group.entries->member);

	if (!no_backtrace.series.mixed || ht_trend_of(&no_backtrace.series).rises < 2)
		return NULL;
	struct ht_holding holding = ht_holding_of(judge->members, group);
	return add_if_growing(judge, group, &holding, HT_REASON_TASK_TREND, 0);
}

static const struct ht_rule rules[] = {
	{ key_exited, judge_exited, 1, .sees_exited = true },
	// Larger groups go first: that of the realloc call has all the buffer's backtraces.
	{ key_buffer, judge_buffer, MAX_REALLOC_BACKTRACES },
	{ key_buffer, judge_buffer, 3 },
	{ key_buffer, judge_buffer, 2 },
	{ key_path, judge_path, 1 },
	{ key_shared, judge_shared, 2 },
	{ key_site, judge_site, 2 },
	{ ht_key_task, judge_task, 2 },
	{ 0 },
};

static void ht_judge_deinit(struct ht_judge *judge)
{
	ht_vector_deinit(&judge->no_backtrace);
	ht_vector_deinit(&judge->entries);
}

struct ht_error *ht_leak_rules_apply(struct ht_members *members, bool suspects_only,
				     struct ht_leak_findings *ret)
{
	ht_scoped(ht_judge) judge = { members, ret, suspects_only };

	ht_vector_for_each(member, members) {
		if (!member->path_id && member->track->has_freed &&
		    member->owner->fate != HT_FATE_GONE)
			HT_TRY(ht_enter(&judge.no_backtrace, member, ht_owner_key(member), 0, 0));
	}
	ht_vector_for_each(owner, &members->owners) {
		if (owner->fate == HT_FATE_GONE)
			judge.last_exited = owner;
	}
	HT_TRY(ht_judge_apply(&judge, rules));
	return suspects_only ? NULL : ht_judge_apply(&judge, ht_book_rules);
}
