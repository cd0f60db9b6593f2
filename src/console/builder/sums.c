#include "console/builder/sums.h"

#include <string.h>

enum {
	FIRST_SLOT_COUNT = 256,
	SLOTS_PER_ITEM = 3,
	/** How many blocks ahead an item is fetched; its slot is fetched twice as far ahead. */
	LOOK_AHEAD = 8,
};

void ht_sums_deinit(struct ht_sums *sums)
{
	ht_vector_deinit(sums);
	ht_vector_deinit(&sums->guesses);
	free(ht_take(sums->slots));
	sums->slot_count = 0;
}

void ht_sums_clear(struct ht_sums *sums)
{
	// Wiping a large index for each of many small tables would take quadratic time.
	if (sums->slot_count > FIRST_SLOT_COUNT + sums->count * SLOTS_PER_ITEM * 4)
		ht_sums_deinit(sums);
	else if (sums->slots)
		memset(sums->slots, 0, sums->slot_count * sizeof(*sums->slots));
	sums->count = 0;
}

static inline size_t first_slot(const struct ht_sums *sums, int32_t pid, uint32_t stack)
{
	uint64_t key = (uint64_t)(uint32_t)pid * 0xc2b2ae3d27d4eb4fU + stack * 0x9e3779b97f4a7c15U;

	return (size_t)(key >> 32) & (sums->slot_count - 1);
}

static inline uint32_t *find_slot(const struct ht_sums *sums, int32_t pid, uint32_t stack)
{
	for (size_t i = first_slot(sums, pid, stack);; i++) {
		uint32_t *slot = &sums->slots[i & (sums->slot_count - 1)];
		if (!*slot ||
		    (sums->items[*slot - 1].stack == stack && sums->items[*slot - 1].pid == pid))
			return slot;
	}
}

static struct ht_error *grow(struct ht_sums *sums)
{
	size_t count = HT_MAX(sums->slot_count * 2, FIRST_SLOT_COUNT);
	uint32_t *slots = sums->count < INT32_MAX ? ht_new_array(uint32_t, count) : NULL;

	if (!slots)
		return &ht_out_of_memory;
	free(sums->slots);
	sums->slots = slots;
	sums->slot_count = count;
	for (uint32_t i = 0; i < sums->count; i++)
		*find_slot(sums, sums->items[i].pid, sums->items[i].stack) = i + 1;
	return NULL;
}

struct ht_error *ht_sums_add(struct ht_sums *sums, int32_t pid, uint32_t stack,
			     struct ht_amount amount)
{
	if (!sums->slots || sums->count * SLOTS_PER_ITEM >= sums->slot_count)
		HT_TRY(grow(sums));

	uint32_t *slot = find_slot(sums, pid, stack);
	if (!*slot) {
		HT_TRY(ht_vector_push(sums, (struct ht_sum){ .pid = pid, .stack = stack }));
		*slot = (uint32_t)sums->count;
	}
	ht_amount_add(&sums->items[*slot - 1].amount, amount);
	return NULL;
}

static inline struct ht_error *add_block(struct ht_sums *sums, const struct ht_block *block)
{
	uint32_t item = sums->slots ? *find_slot(sums, block->pid, block->stack) : 0;
	struct ht_amount amount = { 1, block->size_bytes };

	if (item) {
		ht_amount_add(&sums->items[item - 1].amount, amount);
		return NULL;
	}
	HT_TRY(ht_sums_add(sums, block->pid, block->stack, amount));
	// Guesses for stacks far beyond the table's own would cost more than they save.
	while (sums->guesses.count <= block->stack && block->stack < sums->slot_count)
		HT_TRY(ht_vector_push(&sums->guesses, 0));
	if (block->stack < sums->guesses.count)
		sums->guesses.items[block->stack] = (uint32_t)sums->count - 1;
	return NULL;
}

/** Where tasks share their stacks, guesses fail and the table outgrows the nearest caches. */
static struct ht_error *add_shared_blocks(struct ht_sums *sums, const struct ht_block *blocks,
					  size_t count)
{
	for (size_t i = 0; i < count; i++) {
		if (i + (size_t)2 * LOOK_AHEAD < count) {
			const struct ht_block *near = &blocks[i + LOOK_AHEAD];
			const struct ht_block *far = near + LOOK_AHEAD;
			__builtin_prefetch(&sums->slots[first_slot(sums, far->pid, far->stack)]);
			uint32_t item = sums->slots[first_slot(sums, near->pid, near->stack)];
			__builtin_prefetch(&sums->items[item - (item > 0)]);
		}
		HT_TRY(add_block(sums, &blocks[i]));
	}
	return NULL;
}

struct ht_error *ht_sums_add_blocks(struct ht_sums *sums, const struct ht_block *blocks,
				    size_t count)
{
	if (sums->count > sums->guesses.count + sums->guesses.count / 4)
		return add_shared_blocks(sums, blocks, count);
	for (const struct ht_block *block = blocks; block < blocks + count; block++) {
		size_t guess = block->stack < sums->guesses.count ?
				       sums->guesses.items[block->stack] :
				       SIZE_MAX;
		if (guess < sums->count && sums->items[guess].pid == block->pid &&
		    sums->items[guess].stack == block->stack)
			ht_amount_add(&sums->items[guess].amount,
				      (struct ht_amount){ 1, block->size_bytes });
		else
			HT_TRY(add_block(sums, block));
	}
	return NULL;
}

struct ht_error *ht_sums_add_coarsely(struct ht_sums *sums, const struct ht_block *blocks,
				      size_t count)
{
	struct ht_amount amounts[2][2] = { 0 };

	for (const struct ht_block *block = blocks; block < blocks + count; block++)
		ht_amount_add(
			&amounts[block->pid != HT_PID_UNKNOWN][block->stack != HT_STACK_EMPTY],
			(struct ht_amount){ 1, block->size_bytes });
	for (uint32_t owned = 0; owned < 2; owned++) {
		for (uint32_t traced = 0; traced < 2; traced++) {
			if (amounts[owned][traced].count)
				HT_TRY(ht_sums_add(sums, owned ? 0 : HT_PID_UNKNOWN,
						   HT_STACK_EMPTY + traced,
						   amounts[owned][traced]));
		}
	}
	return NULL;
}
