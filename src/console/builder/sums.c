#include "console/builder/state.h"

/** How many blocks ahead an item is fetched; its slot is fetched twice as far ahead. */
enum { LOOK_AHEAD = 8 };

void ht_sums_deinit(struct ht_sums *sums)
{
	ht_vector_deinit(sums);
	ht_vector_deinit(&sums->guesses);
	ht_index_deinit(&sums->index);
}

void ht_sums_clear(struct ht_sums *sums)
{
	ht_index_clear(&sums->index);
	sums->count = 0;
}

static inline uint32_t hash_of(int32_t pid, uint32_t stack)
{
	return ht_index_hash((uint32_t)pid, stack);
}

static struct ht_error *add_new(struct ht_sums *sums, struct ht_sum sum)
{
	HT_TRY(ht_vector_push(sums, sum));
	HT_TRY(ht_index_add(&sums->index, hash_of(sum.pid, sum.stack), sums->count - 1));
	// Guesses for stacks far beyond the table's own would cost more than they save.
	while (sums->guesses.count <= sum.stack && sum.stack <= sums->index.mask)
		HT_TRY(ht_vector_push(&sums->guesses, 0));
	if (sum.stack < sums->guesses.count)
		sums->guesses.items[sum.stack] = (uint32_t)sums->count - 1;
	return NULL;
}

inline struct ht_error *ht_sums_add(struct ht_sums *sums, int32_t pid, uint32_t stack,
				    struct ht_amount amount)
{
	ht_index_for_each(i, &sums->index, hash_of(pid, stack)) {
		if (sums->items[i].stack == stack && sums->items[i].pid == pid) {
			ht_amount_add(&sums->items[i].amount, amount);
			return NULL;
		}
	}
	return add_new(sums, (struct ht_sum){ pid, stack, amount });
}

/** Where tasks share their stacks, guesses fail and the table outgrows the nearest caches. */
static struct ht_error *add_shared_blocks(struct ht_sums *sums, const struct ht_block *blocks,
					  size_t count)
{
	for (size_t i = 0; i < count; i++) {
		if (i + (size_t)2 * LOOK_AHEAD < count) {
			const struct ht_block *near = &blocks[i + LOOK_AHEAD];
			const struct ht_block *far = near + LOOK_AHEAD;
			ht_index_prefetch(&sums->index, hash_of(far->pid, far->stack));
			uint32_t item =
				ht_index_first(&sums->index, hash_of(near->pid, near->stack));
			if (item != HT_INDEX_NONE)
				__builtin_prefetch(&sums->items[item]);
		}
		HT_TRY(ht_sums_add(sums, blocks[i].pid, blocks[i].stack,
				   (struct ht_amount){ 1, blocks[i].size_bytes }));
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
			HT_TRY(ht_sums_add(sums, block->pid, block->stack,
					   (struct ht_amount){ 1, block->size_bytes }));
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
