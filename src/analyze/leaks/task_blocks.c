/* Tells running tasks' stacks and control blocks from other blocks: by name, else by size. */
#include <stdio.h>

#include "analyze/leaks/owners.h"
#include "heaptally/base/text.h"

enum {
	/** A task list's stack size leaves out the thread-local data and the arguments. */
	STACK_EXTRA_BYTES = 256,
	/** For a header whose size the dump does not print. */
	MAX_OVERHEAD_BYTES = 160,
	MIN_LIKELY_STACK_BYTES = 1024,
	STACK_GRAIN_BYTES = 256,
	/** How many allocations lie between a task's first control block and its stack. */
	CREATION_SEQUENCES = 8,
	/** The same for a launcher that has exited, which may have copied many variables. */
	LAUNCHER_SEQUENCES = 32,
};

struct search {
	const struct ht_owners *owners;
	const struct ht_live_block *blocks;
	size_t count;
	uint8_t *uses;
	/** For each block: whether its backtrace names one of the creators. */
	bool *by_creator;
	/** For each block: whether it was taken for a task's stack. */
	bool *claimed;
};

static bool is_in_creator(const struct ht_location *location, const struct ht_patterns *creators)
{
	for (uint32_t i = 0; i < location->frame_count; i++) {
		const char *name = location->frames[i].function;
		char stem[128];
		if (name && snprintf(stem, sizeof(stem), "%.*s", (int)ht_symbol_stem(name), name) &&
		    ht_patterns_match(creators, stem))
			return true;
	}
	return false;
}

static struct ht_error *find_creators(const struct search *search)
{
	const struct ht_run *run = search->owners->run;
	ht_cleanup_free bool *in_creator = ht_new_array(bool, run->stacks->locations.count);
	ht_scoped(ht_patterns) creators = { 0 };

	if (!in_creator)
		return &ht_out_of_memory;
	for (const struct ht_rtos *const *rtos = run->rtos_table; *rtos; rtos++)
		HT_TRY(ht_patterns_add_list(&creators, (*rtos)->task_creators ?: ""));
	for (size_t i = 0; i < run->stacks->locations.count; i++)
		in_creator[i] = is_in_creator(&run->stacks->locations.items[i], &creators);
	for (size_t i = 0; i < search->count; i++) {
		struct ht_stack stack = ht_stacks_get(run->stacks, search->blocks[i].block.stack);
		for (size_t j = 0; j < stack.depth; j++)
			search->by_creator[i] |= in_creator[stack.locations[j]];
	}
	return NULL;
}

static bool has_exited(const struct search *search, const struct ht_live_block *live)
{
	return ht_owners_find(search->owners, live->owner)->fate >= HT_FATE_GONE_LATER;
}

/** Whether the task may have started when the block was allocated. */
static bool same_time(const struct search *search, const struct ht_task *task,
		      const struct ht_live_block *live)
{
	return task->first_listing >= live->older_listings &&
	       task->first_listing <= ht_owners_listings_before(search->owners, live->first_dump);
}

static bool some_task_may_own(const struct search *search, const struct ht_live_block *live)
{
	const struct ht_owners *owners = search->owners;

	if (has_exited(search, live) ||
	    ht_owners_listings_before(search->owners, live->first_dump) >= owners->whole_end)
		return true;
	ht_vector_for_each(task, &owners->run->tasks) {
		if (ht_owners_is_running(owners, task) && same_time(search, task, live))
			return true;
	}
	return false;
}

static uint64_t overhead_at_most(const struct ht_block *block)
{
	return block->flags & HT_BLOCK_HAS_OVERHEAD ? block->overhead_bytes : MAX_OVERHEAD_BYTES;
}

static bool allocated_with(const struct ht_live_block *live, const struct ht_live_block *stack,
			   uint64_t before, uint64_t after)
{
	uint64_t sequence = live->block.sequence;

	return live->block.pid == stack->block.pid && live->born == stack->born &&
	       (sequence <= stack->block.sequence ? stack->block.sequence - sequence <= before :
						    sequence - stack->block.sequence <= after);
}

static void mark_with_control_blocks(const struct search *search, size_t index,
				     enum ht_block_use use)
{
	const struct ht_live_block *stack = &search->blocks[index];
	bool launcher = has_exited(search, stack);

	for (size_t i = 0; i < search->count; i++) {
		// Where the stack is known by name, so are the control blocks.
		if (search->by_creator[index] && i != index)
			continue;
		if (allocated_with(&search->blocks[i], stack,
				   launcher ? LAUNCHER_SEQUENCES : CREATION_SEQUENCES,
				   launcher ? CREATION_SEQUENCES : 0))
			search->uses[i] = HT_MAX(search->uses[i], (uint8_t)use);
	}
}

/**
 * Ranks a block as the task's stack; 0 if it cannot be. A creator's block ranks highest, then that
 * of the latest launcher that has exited, then any other.
 */
static int64_t likelihood(const struct search *search, const struct ht_task *task, size_t index)
{
	const struct ht_live_block *live = &search->blocks[index];
	uint64_t size = live->block.size_bytes;
	uint64_t wanted = (uint64_t)task->stack_bytes;

	if (size < wanted || size - wanted > STACK_EXTRA_BYTES + overhead_at_most(&live->block) ||
	    search->claimed[index] || live->owner < 0 || live->block.pid >= task->pid ||
	    !same_time(search, task, live))
		return 0;
	return 1 + (has_exited(search, live) ? 1 + (int64_t)live->block.pid : 0) +
	       (search->by_creator[index] ? 2 * (int64_t)INT32_MAX : 0);
}

/** Each task claims only one block, so that a leak of stack-sized blocks is still found. */
static bool claim_stack(const struct search *search, const struct ht_task *task)
{
	int64_t best_likelihood = 0;
	size_t best = 0;

	for (size_t i = 0; i < search->count; i++) {
		int64_t mine = likelihood(search, task, i);
		if (mine > best_likelihood ||
		    (mine && mine == best_likelihood &&
		     search->blocks[i].block.sequence < search->blocks[best].block.sequence)) {
			best_likelihood = mine;
			best = i;
		}
	}
	if (best_likelihood) {
		search->claimed[best] = true;
		mark_with_control_blocks(search, best, HT_USE_TASK);
	}
	return best_likelihood > 0;
}

/** A task list may have lost a row without a trace, so no task has exited while it has a stack. */
static void find_unlisted_stacks(const struct search *search)
{
	const struct ht_owners *owners = search->owners;

	ht_vector_for_each(task, &owners->run->tasks) {
		struct ht_owner *owner = ht_owners_find(owners, task->pid);
		bool accused = owner && owner->listed == task && owner->newest &&
			       owner->fate == HT_FATE_GONE && !owner->all_in_leak_table;
		// One that holds nothing matters only if its stack would pass for another's leak.
		bool just_gone = task->boot == owners->history->timeline.boot &&
				 task->last_listing + 2 == owners->whole_end &&
				 !(owner && owner->all_in_leak_table);
		if ((accused || just_gone) && task->stack_bytes > 0 && claim_stack(search, task) &&
		    accused)
			owner->fate = HT_FATE_UNKNOWN;
	}
}

/** A large block of a round size, allocated just after smaller ones of at least two sizes. */
static bool looks_like_stack(const struct search *search, const struct ht_live_block *stack)
{
	uint64_t size = stack->block.size_bytes;
	uint64_t smaller = 0;

	if (size < MIN_LIKELY_STACK_BYTES ||
	    size % STACK_GRAIN_BYTES > overhead_at_most(&stack->block) + 64)
		return false;
	for (size_t i = 0; i < search->count; i++) {
		const struct ht_live_block *live = &search->blocks[i];
		if (live->block.size_bytes >= size ||
		    !allocated_with(live, stack, CREATION_SEQUENCES, 0))
			continue;
		if (smaller && smaller != live->block.size_bytes)
			return true;
		smaller = live->block.size_bytes;
	}
	return false;
}

static void search_blocks(const struct search *search)
{
	const struct ht_owners *owners = search->owners;
	bool sizes_known = true;

	ht_vector_for_each(task, &owners->run->tasks) {
		if (!ht_owners_is_running(owners, task))
			continue;
		struct ht_owner *owner = ht_owners_find(owners, task->pid);
		// A damaged list leaves a task's fate open, but its stack shows that it runs.
		if (task->stack_bytes > 0 && claim_stack(search, task) && owner &&
		    owner->fate == HT_FATE_UNKNOWN)
			owner->fate = HT_FATE_RUNNING;
		sizes_known &= task->stack_bytes >= 0;
	}
	find_unlisted_stacks(search);
	for (size_t i = 0; i < search->count; i++) {
		const struct ht_live_block *live = &search->blocks[i];
		bool unchecked = !sizes_known ||
				 ht_owners_listings_before(search->owners, live->first_dump) >=
					 owners->whole_end;
		if (search->by_creator[i] && some_task_may_own(search, live))
			search->uses[i] = HT_USE_TASK;
		else if (!search->uses[i] && unchecked && !live->from_start &&
			 has_exited(search, live) && looks_like_stack(search, live))
			mark_with_control_blocks(search, i, HT_USE_MAYBE_TASK);
	}
}

struct ht_error *ht_find_task_blocks(const struct ht_owners *owners, bool by_name, uint8_t *ret)
{
	size_t count = owners->history->blocks.count;
	ht_cleanup_free bool *by_creator = ht_new_array(bool, count);
	ht_cleanup_free bool *claimed = ht_new_array(bool, count);
	struct search search = { owners, owners->history->blocks.items, count,
				 .by_creator = by_creator, .claimed = claimed };

	search.uses = ret;
	if (!by_creator || !claimed)
		return &ht_out_of_memory;
	if (by_name)
		HT_TRY(find_creators(&search));
	search_blocks(&search);
	return NULL;
}
