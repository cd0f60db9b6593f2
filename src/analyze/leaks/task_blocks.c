/* Tells running tasks' stacks and control blocks from other blocks: by name, else by size. */
#include <stdio.h>

#include "analyze/leaks/owners.h"
#include "heaptally/base/sorted.h"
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
	/** The blocks in the order in which each task allocated them, and each block's place there.
	 */
	const struct ht_live_block **by_age;
	size_t *age_places;
	/** The blocks by size, and within a size the likeliest stack first. */
	struct candidate *by_size;
	uint64_t most_overhead_bytes;
};

struct candidate {
	const struct ht_live_block *live;
	int64_t likelihood;
	/** The first place of the next size. */
	size_t size_end;
	/** Only in the first place of a size: the candidates before this one are all claimed. */
	size_t unclaimed;
};

static void search_deinit(struct search *search)
{
	free(search->by_creator);
	free(search->claimed);
	free(search->by_age);
	free(search->age_places);
	free(search->by_size);
}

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

/** The places in by_age from @p ret[0] up to @p ret[1] were allocated with the block at @p index.
 */
static void find_neighbours(const struct search *search, size_t index, uint64_t before,
			    uint64_t after, size_t ret[2])
{
	const struct ht_live_block *stack = &search->blocks[index];

	ret[0] = ret[1] = search->age_places[index];
	while (ret[0] > 0 && allocated_with(search->by_age[ret[0] - 1], stack, before, after))
		ret[0]--;
	while (ret[1] < search->count &&
	       allocated_with(search->by_age[ret[1]], stack, before, after))
		ret[1]++;
}

static void mark_with_control_blocks(const struct search *search, size_t index,
				     enum ht_block_use use)
{
	bool launcher = has_exited(search, &search->blocks[index]);
	size_t places[2] = { search->age_places[index], search->age_places[index] + 1 };

	// Where the stack is known by name, so are the control blocks.
	if (!search->by_creator[index])
		find_neighbours(search, index, launcher ? LAUNCHER_SEQUENCES : CREATION_SEQUENCES,
				launcher ? CREATION_SEQUENCES : 0, places);
	for (size_t place = places[0]; place < places[1]; place++) {
		uint8_t *known = &search->uses[search->by_age[place] - search->blocks];
		*known = HT_MAX(*known, (uint8_t)use);
	}
}

/** As a stack, a creator's block ranks highest, then that of the latest launcher that has exited.
 */
static int64_t likelihood(const struct search *search, size_t index)
{
	const struct ht_live_block *live = &search->blocks[index];

	return (live->owner >= 0 && has_exited(search, live) ? 1 + (int64_t)live->block.pid : 0) +
	       (search->by_creator[index] ? 2 * (int64_t)INT32_MAX : 0);
}

static int compare_likelihoods(const struct candidate *a, const struct candidate *b)
{
	return HT_COMPARE(b->likelihood, a->likelihood)				    ?:
		       HT_COMPARE(a->live->block.sequence, b->live->block.sequence) ?:
		       HT_COMPARE(a->live, b->live);
}

static int compare_sizes(const void *left, const void *right)
{
	const struct candidate *a = left;
	const struct candidate *b = right;

	return HT_COMPARE(a->live->block.size_bytes, b->live->block.size_bytes) ?:
		       compare_likelihoods(a, b);
}

static int compare_ages(const void *left, const void *right)
{
	const struct ht_live_block *a = *(const struct ht_live_block *const *)left;
	const struct ht_live_block *b = *(const struct ht_live_block *const *)right;

	return HT_COMPARE(a->block.pid, b->block.pid) ?:
		       HT_COMPARE(a->born, b->born)   ?:
		       HT_COMPARE(a->block.sequence, b->block.sequence);
}

static void sort_blocks(struct search *search)
{
	struct candidate *by_size = search->by_size;

	for (size_t i = 0; i < search->count; i++) {
		search->by_age[i] = &search->blocks[i];
		by_size[i] = (struct candidate){ &search->blocks[i], likelihood(search, i) };
		search->most_overhead_bytes = HT_MAX(search->most_overhead_bytes,
						     overhead_at_most(&search->blocks[i].block));
	}
	qsort(search->by_age, search->count, sizeof(struct ht_live_block *), compare_ages);
	qsort(by_size, search->count, sizeof(*by_size), compare_sizes);
	for (size_t i = search->count; i-- > 0;) {
		bool is_last = i + 1 == search->count || by_size[i + 1].live->block.size_bytes >
								 by_size[i].live->block.size_bytes;
		by_size[i].size_end = is_last ? i + 1 : by_size[i + 1].size_end;
		by_size[i].unclaimed = i;
		search->age_places[search->by_age[i] - search->blocks] = i;
	}
}

/** The likeliest block of one size that may be the task's stack; NULL if none may. */
static const struct candidate *best_of_size(const struct search *search, const struct ht_task *task,
					    struct candidate *first)
{
	uint64_t extra = first->live->block.size_bytes - (uint64_t)task->stack_bytes;

	for (size_t i = first->unclaimed; i < first->size_end; i++) {
		const struct ht_live_block *live = search->by_size[i].live;
		if (search->claimed[live - search->blocks] || live->owner < 0)
			first->unclaimed += first->unclaimed == i;
		else if (extra <= STACK_EXTRA_BYTES + overhead_at_most(&live->block) &&
			 live->block.pid < task->pid && same_time(search, task, live))
			return &search->by_size[i];
	}
	return NULL;
}

/** Each task claims only one block, so that a leak of stack-sized blocks is still found. */
static bool claim_stack(const struct search *search, const struct ht_task *task)
{
	uint64_t wanted = (uint64_t)task->stack_bytes;
	const struct candidate *best = NULL;
	size_t place = ht_first_where(i, search->count,
				      search->by_size[i].live->block.size_bytes >= wanted);

	for (; place < search->count && search->by_size[place].live->block.size_bytes - wanted <=
						STACK_EXTRA_BYTES + search->most_overhead_bytes;
	     place = search->by_size[place].size_end) {
		const struct candidate *found = best_of_size(search, task, &search->by_size[place]);
		if (found && (!best || compare_likelihoods(found, best) < 0))
			best = found;
	}
	if (best) {
		size_t index = (size_t)(best->live - search->blocks);
		search->claimed[index] = true;
		mark_with_control_blocks(search, index, HT_USE_TASK);
	}
	return best != NULL;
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
	size_t places[2];

	if (size < MIN_LIKELY_STACK_BYTES ||
	    size % STACK_GRAIN_BYTES > overhead_at_most(&stack->block) + 64)
		return false;
	find_neighbours(search, (size_t)(stack - search->blocks), CREATION_SEQUENCES, 0, places);
	for (size_t place = places[0]; place < places[1]; place++) {
		const struct ht_live_block *live = search->by_age[place];
		if (live->block.size_bytes >= size)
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
	ht_scoped(search) search = {
		.owners = owners,
		.blocks = owners->history->blocks.items,
		.count = count,
		.by_creator = ht_new_array(bool, count),
		.claimed = ht_new_array(bool, count),
		.by_age = ht_new_array(const struct ht_live_block *, count),
		.age_places = ht_new_array(size_t, count),
		.by_size = ht_new_array(struct candidate, count),
	};

	search.uses = ret;
	if (!search.by_creator || !search.claimed || !search.by_age || !search.age_places ||
	    !search.by_size)
		return &ht_out_of_memory;
	if (by_name)
		HT_TRY(find_creators(&search));
	sort_blocks(&search);
	search_blocks(&search);
	return NULL;
}
