/* Finds the test between two dumps, and charges it with what the heap gained. */
#include "analyze/tests/charges.h"

#include "heaptally/base/buffer.h"

enum {
	/** An allocator may hand out a free block whole that is this much larger than needed. */
	SLACK_BYTES = 64,
	/** The slack of more blocks than this evens out. */
	MOST_SLACK_BLOCKS = 4,
	/** A name of many commands or markers is cut after about this many bytes. */
	LONGEST_NAME = 200,
	/** If more single blocks than this vanish at once, that is no buffer being moved. */
	MOST_MOVED_BUFFERS = 64,
};

struct ht_error *ht_tests_create(struct ht_tests **ret)
{
	*ret = calloc(1, sizeof(**ret));
	return *ret ? NULL : &ht_out_of_memory;
}

void ht_tests_destroy(struct ht_tests *tests)
{
	if (!tests)
		return;
	ht_vector_for_each(account, &tests->accounts)
		ht_vector_deinit(&account->charges);
	ht_vector_deinit(&tests->accounts);
	ht_vector_deinit(&tests->runs);
	ht_vector_deinit(&tests->active);
	ht_vector_deinit(&tests->sequences);
	ht_intern_deinit(&tests->names);
	ht_intern_deinit(&tests->account_ids);
	free(tests);
}

/** Adds the commands, or else the markers, among the steps from @p first to before @p end. */
static size_t add_steps(struct ht_buffer *name, const struct ht_run *run, size_t first, size_t end,
			bool markers)
{
	const char *last = NULL;
	size_t count = 0;

	ht_buffer_clear(name);
	for (size_t i = first; i < end; i++) {
		const struct ht_workload_step *step = &run->steps.items[i];
		if (step->is_marker != markers || step->text == last)
			continue;
		if (name->count < LONGEST_NAME)
			ht_buffer_printf(name, "%s%s", count ? "; " : "", step->text);
		last = step->text;
		count++;
	}
	return count;
}

static struct ht_error *add_run(struct ht_tests *tests, const struct ht_run *run,
				const struct ht_dump *dump)
{
	struct ht_test_run added = { .boot = dump->boot, .traced = dump->traced };
	size_t first = tests->steps_before;
	ht_scoped(ht_buffer) name = { 0 };

	if (add_steps(&name, run, first, dump->steps_before, true) != 1 &&
	    add_steps(&name, run, first, dump->steps_before, false) == 0 &&
	    add_steps(&name, run, first, dump->steps_before, true) == 0)
		ht_buffer_add_text(&name, HT_NO_TEST);
	HT_TRY(ht_buffer_check(&name));
	HT_TRY(ht_intern_add(&tests->names, name.items, name.count, &added.test));
	return ht_vector_push(&tests->runs, added);
}

static struct ht_error *add_share(struct ht_tests *tests, uint32_t stack, int32_t pid,
				  struct ht_amount amount)
{
	const uint32_t key[] = { tests->boot, stack, stack == HT_STACK_EMPTY ? (uint32_t)pid : 0 };
	uint32_t id = 0;

	HT_TRY(ht_intern_add(&tests->account_ids, key, sizeof(key), &id));
	if (id == tests->accounts.count)
		HT_TRY(ht_vector_push(&tests->accounts, (struct ht_account){ stack }));

	struct ht_account *account = &tests->accounts.items[id];
	if (!account->level.count && !account->now.count)
		HT_TRY(ht_vector_push(&tests->active, id));
	// Pids are handed out in order, so the highest is the latest owner.
	account->pid = account->now.count ? HT_MAX(account->pid, pid) : pid;
	ht_amount_add(&account->now, amount);
	return NULL;
}

/** A buffer has another backtrace each time that realloc moves it: its account goes with it. */
static void follow_buffers(struct ht_tests *tests)
{
	struct ht_account *gone[MOST_MOVED_BUFFERS];
	size_t count = 0;

	ht_vector_for_each(id, &tests->active) {
		struct ht_account *account = &tests->accounts.items[*id];
		if (account->level.count == 1 && !account->now.count && count < HT_COUNT_OF(gone))
			gone[count++] = account;
	}
	ht_vector_for_each(id, &tests->active) {
		struct ht_account *account = &tests->accounts.items[*id];
		for (size_t i = 0; i < count && !account->level.count && account->now.count == 1;
		     i++) {
			if (gone[i]->pid != account->pid || !gone[i]->level.count)
				continue;
			HT_SWAP(account->level, gone[i]->level);
			HT_SWAP(account->charges, gone[i]->charges);
			HT_SWAP(account->peak, gone[i]->peak);
			HT_SWAP(account->falls, gone[i]->falls);
		}
	}
}

static uint64_t excess(uint64_t a, uint64_t b)
{
	return a - HT_MIN(a, b);
}

static void take_back(struct ht_account *account, struct ht_amount freed)
{
	while (account->charges.count && (freed.count || freed.weight)) {
		struct ht_amount *last = &account->charges.items[account->charges.count - 1].amount;
		struct ht_amount was = *last;
		*last = (struct ht_amount){ excess(was.count, freed.count),
					    excess(was.weight, freed.weight) };
		if (last->count || (last->weight && !was.count && !freed.count))
			return;
		freed = (struct ht_amount){ excess(freed.count, was.count),
					    excess(freed.weight, was.weight) };
		account->charges.count--;
	}
}

static struct ht_error *settle_account(const struct ht_tests *tests, struct ht_account *account)
{
	struct ht_amount level = account->level;
	struct ht_amount now = account->now;
	struct ht_amount gained = { excess(now.count, level.count),
				    excess(now.weight, level.weight) };
	struct ht_amount freed = { excess(level.count, now.count),
				   excess(level.weight, now.weight) };
	uint64_t slack = SLACK_BYTES * HT_MIN(now.count, (uint64_t)MOST_SLACK_BLOCKS);
	bool within_peak =
		now.count <= account->peak.count && now.weight <= account->peak.weight + slack;

	account->now = (struct ht_amount){ 0 };
	if (now.count == level.count && gained.weight + freed.weight <= slack)
		return NULL;
	account->level = now;
	account->peak = (struct ht_amount){ HT_MAX(account->peak.count, now.count),
					    HT_MAX(account->peak.weight, now.weight) };
	account->falls += freed.count || (!gained.count && freed.weight);
	if (!gained.count)
		take_back(account, freed);
	if (!tests->has_levels || (!gained.count && gained.weight <= slack))
		return NULL;
	return ht_vector_push(&account->charges,
			      (struct ht_charge){ tests->first_open_run,
						  (uint32_t)tests->runs.count - 1, account->pid,
						  within_peak, gained,
						  tests->sequences.items[account->stack] });
}

static struct ht_error *note_sequences(struct ht_tests *tests, const struct ht_run *run,
				       const struct ht_blocks *blocks)
{
	while (tests->sequences.count < ht_stacks_count(run->stacks))
		HT_TRY(ht_vector_push(&tests->sequences, 0));
	ht_vector_for_each(block, blocks) {
		uint64_t *highest = &tests->sequences.items[block->stack];
		if (block->flags & HT_BLOCK_HAS_SEQUENCE)
			*highest = HT_MAX(*highest, block->sequence);
	}
	return NULL;
}

static struct ht_error *measure(struct ht_tests *tests, const struct ht_profile *profile)
{
	size_t kept = 0;

	ht_vector_for_each(share, &profile->shares)
		HT_TRY(add_share(tests, share->stack, profile->labels.items[share->label].pid,
				 share->amount));
	follow_buffers(tests);
	ht_vector_for_each(id, &tests->active) {
		HT_TRY(settle_account(tests, &tests->accounts.items[*id]));
		if (tests->accounts.items[*id].level.count)
			tests->active.items[kept++] = *id;
	}
	tests->active.count = kept;
	for (size_t i = tests->first_open_run; i < tests->runs.count; i++)
		tests->runs.items[i].measured = tests->has_levels;
	tests->first_open_run = (uint32_t)tests->runs.count;
	tests->has_levels = true;
	return NULL;
}

struct ht_error *ht_tests_offer(void *tests, const struct ht_run *run, struct ht_snapshot *snapshot)
{
	struct ht_tests *self = tests;
	const struct ht_dump *dump = &snapshot->dump;

	if (dump->repeat)
		self->steps_before = dump->steps_before;
	if (dump->repeat ||
	    (!dump->whole && dump->kind != HT_DUMP_USED && dump->kind != HT_DUMP_UNKNOWN))
		return NULL;
	if (self->has_dump && self->boot == dump->boot) {
		HT_TRY(add_run(self, run, dump));
	} else {
		self->has_levels = false;
		self->active.count = 0;
		self->sequences.count = 0;
		self->first_open_run = (uint32_t)self->runs.count;
	}
	self->has_dump = true;
	self->boot = dump->boot;
	self->steps_before = dump->steps_before;
	HT_TRY(note_sequences(self, run, &snapshot->blocks));
	// A block without its backtrace would seem freed here, and allocated by the next test.
	return dump->whole && !dump->lost_backtraces ? measure(self, snapshot->profile) : NULL;
}
