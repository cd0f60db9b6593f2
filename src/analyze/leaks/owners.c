#include "analyze/leaks/owners.h"

static int compare_owners(const void *a, const void *b)
{
	return HT_COMPARE(((const struct ht_owner *)a)->task.pid,
			  ((const struct ht_owner *)b)->task.pid);
}

struct ht_owner *ht_owners_find(const struct ht_owners *owners, int32_t pid)
{
	struct ht_owner key = { .task.pid = pid };

	if (owners->count == 0)
		return NULL;
	return bsearch(&key, owners->items, owners->count, sizeof(key), compare_owners);
}

bool ht_owners_is_running(const struct ht_owners *owners, const struct ht_task *task)
{
	return task->boot == owners->history->timeline.boot &&
	       task->last_listing + 1 >= owners->whole_end;
}

static struct ht_error *list_pids(struct ht_owners *owners)
{
	ht_scoped(ht_intern) seen = { 0 };

	ht_vector_for_each(track, &owners->history->tracks) {
		int32_t pid = track->key.pid;
		uint32_t id = 0;
		HT_TRY(ht_intern_add(&seen, &pid, sizeof(pid), &id));
		if (id == owners->count)
			HT_TRY(ht_vector_push(owners, (struct ht_owner){ .task.pid = pid }));
	}
	ht_vector_sort(owners, compare_owners);
	return NULL;
}

static void note_blocks(struct ht_owners *owners)
{
	ht_vector_for_each(live, &owners->history->blocks) {
		struct ht_owner *owner = ht_owners_find(owners, live->owner);
		owner->all_in_leak_table =
			live->in_leak_table && (!owner->newest || owner->all_in_leak_table);
		if (!owner->newest || live->first_dump > owner->newest->first_dump)
			owner->newest = live;
	}
}

/** Finds the boot's task lists and each owner's entry. Returns the highest pid listed. */
static int32_t note_listings(struct ht_owners *owners)
{
	const struct ht_run *run = owners->run;
	uint32_t boot = owners->history->timeline.boot;
	int32_t highest = HT_PID_UNKNOWN;

	for (size_t i = 0; i < run->listings.count && run->listings.items[i].boot <= boot; i++) {
		const struct ht_ps_listing *listing = &run->listings.items[i];
		owners->first_listing += listing->boot < boot;
		if (listing->boot < boot || listing->extent != HT_LISTING_PARTIAL)
			owners->listings_end = i + 1;
		if (listing->boot < boot || listing->extent == HT_LISTING_WHOLE)
			owners->whole_end = i + 1;
	}
	ht_vector_for_each(task, &run->tasks) {
		if (task->boot != boot)
			continue;
		highest = HT_MAX(highest, task->pid);
		struct ht_owner *owner = ht_owners_find(owners, task->pid);
		if (owner && (!owner->listed || task->last_listing >= owner->listed->last_listing))
			owner->listed = task;
	}
	return highest;
}

size_t ht_owners_listings_before(const struct ht_owners *owners, size_t dump)
{
	return owners->run->dumps.items[dump].listings_before;
}

/** The fate of a task that holds blocks, but is not in the last task list. */
static enum ht_fate fate_of_unlisted(const struct ht_owners *owners, const struct ht_owner *owner,
				     int32_t highest_pid)
{
	const struct ht_leak_timeline *timeline = &owners->history->timeline;
	const struct ht_live_block *newest = owner->newest;
	// The first listing that shows it gone.
	size_t proof = ht_owners_listings_before(owners, newest->first_dump);

	if (newest->older_listings >= owners->whole_end)
		return HT_FATE_UNKNOWN;
	if (owner->listed)
		proof = HT_MAX(owner->listed->last_listing + 1, (size_t)newest->older_listings);
	else if (proof >= owners->listings_end && owner->task.pid < highest_pid)
		proof = owners->listings_end -
			1; // Pids are handed out in order: it started before.
	while (proof < owners->whole_end &&
	       owners->run->listings.items[proof].extent != HT_LISTING_WHOLE)
		proof++;
	if (proof >= owners->whole_end || timeline->point_count == 0)
		return HT_FATE_UNKNOWN;
	if (proof < ht_owners_listings_before(owners, timeline->dumps[timeline->point_count - 1]))
		return HT_FATE_GONE;
	// A task that was never listed has exited if its newest block is in two whole dumps.
	return !owner->listed && newest->born + 1 < timeline->whole_dumps ? HT_FATE_GONE :
									    HT_FATE_GONE_LATER;
}

static enum ht_fate fate_of(const struct ht_owners *owners, const struct ht_owner *owner,
			    int32_t highest_pid)
{
	bool has_listings = owners->first_listing < owners->listings_end;
	enum ht_fate fate = HT_FATE_UNKNOWN;

	if (owner->task.pid < 0)
		return HT_FATE_UNKNOWN;
	if (owner->all_in_leak_table)
		return HT_FATE_GONE;
	// Pid 0 is the idle task, which never exits.
	if ((owner->listed && owner->listed->last_listing + 1 >= owners->listings_end) ||
	    (has_listings && owner->task.pid == 0))
		return HT_FATE_RUNNING;
	if (!owner->newest)
		return has_listings ? HT_FATE_GONE : HT_FATE_UNKNOWN;
	if (has_listings)
		fate = fate_of_unlisted(owners, owner, highest_pid);
	// A table of leaks that omits its blocks shows that it was still running.
	if (fate == HT_FATE_UNKNOWN && owner->newest->first_dump < owners->history->leak_table_end)
		return HT_FATE_RUNNING;
	return fate;
}

/**
 * The task of the last command is in no listing, and none follows its blocks. It has exited if a
 * whole one followed the command, and if earlier tasks left such blocks when they exited.
 */
static struct ht_error *find_last_run(struct ht_owners *owners)
{
	ht_scoped(ht_intern) left = { 0 };
	uint32_t id = 0;

	ht_vector_for_each(live, &owners->history->blocks) {
		const uint32_t *stack = &live->block.stack;
		if (ht_owners_find(owners, live->owner)->fate == HT_FATE_GONE && !live->from_start)
			HT_TRY(ht_intern_add(&left, stack, sizeof(*stack), &id));
	}
	ht_vector_for_each(live, &owners->history->blocks) {
		struct ht_owner *owner = ht_owners_find(owners, live->owner);
		if (owner->fate == HT_FATE_UNKNOWN && owner->task.from_command &&
		    ht_intern_find(&left, &live->block.stack, sizeof(live->block.stack), &id))
			owner->fate = HT_FATE_GONE;
	}
	return NULL;
}

struct ht_error *ht_owners_init(struct ht_owners *owners, const struct ht_history *history,
				const struct ht_run *run)
{
	*owners = (struct ht_owners){ .history = history, .run = run };
	HT_TRY(list_pids(owners));
	note_blocks(owners);

	int32_t highest_pid = note_listings(owners);
	bool has_last_run = false;
	ht_vector_for_each(owner, owners) {
		owner->fate = fate_of(owners, owner, highest_pid);
		if (!owner->listed) {
			owner->task =
				ht_run_exited_task(run, history->timeline.boot, owner->task.pid);
			has_last_run |= owner->task.from_command && owner->fate == HT_FATE_UNKNOWN;
			continue;
		}
		owner->task.name = owner->listed->name;
		owner->seen_alive =
			history->timeline.point_count &&
			owner->listed->last_listing + 1 >=
				ht_owners_listings_before(owners, history->timeline.dumps[0]);
	}
	return has_last_run ? find_last_run(owners) : NULL;
}
