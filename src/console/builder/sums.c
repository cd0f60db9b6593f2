#include <string.h>

#include "console/builder/state.h"

enum {
	/** The most cells in a grid, which is 4 MiB. */
	MOST_CELLS = 1 << 18,
	/** How many blocks ahead a cell is fetched. */
	LOOK_AHEAD = 32,
};

void ht_sums_deinit(struct ht_sums *sums)
{
	ht_vector_deinit(sums);
	ht_index_deinit(&sums->index);
}

void ht_sums_clear(struct ht_sums *sums)
{
	ht_index_clear(&sums->index);
	sums->count = 0;
}

static uint32_t hash_of(int32_t pid, uint32_t stack)
{
	return ht_index_hash((uint32_t)pid, stack);
}

struct ht_error *ht_sums_add(struct ht_sums *sums, int32_t pid, uint32_t stack,
			     struct ht_amount amount)
{
	// Items are indexed only once they are searched.
	for (size_t i = sums->index.count; i < sums->count; i++)
		HT_TRY(ht_index_add(&sums->index,
				    hash_of(ht_sum_pid(&sums->items[i]), sums->items[i].stack), i));
	ht_index_for_each(i, &sums->index, hash_of(pid, stack)) {
		if (sums->items[i].stack == stack && ht_sum_pid(&sums->items[i]) == pid) {
			ht_amount_add(&sums->items[i].amount, amount);
			return NULL;
		}
	}
	return ht_vector_push(sums, (struct ht_share){ stack, (uint32_t)pid, amount });
}

void ht_sum_grid_deinit(struct ht_sum_grid *grid)
{
	for (size_t i = 0; i < HT_GRID_COLUMNS; i++)
		ht_vector_deinit(&grid->columns[i]);
	ht_sums_deinit(&grid->used);
}

static struct ht_grid_column *column_of(struct ht_sum_grid *grid, int32_t pid)
{
	return &grid->columns[(uint32_t)pid % HT_GRID_COLUMNS];
}

/** Adds a block whose cell is missing or empty. */
static struct ht_error *add_first(struct ht_sum_grid *grid, const struct ht_block *block,
				  struct ht_sums *others)
{
	struct ht_grid_column *column = column_of(grid, block->pid);
	struct ht_amount amount = { 1, block->size_bytes };
	size_t more = HT_MAX(column->count, (size_t)block->stack + 1) - column->count;

	if ((column->taken && column->pid != block->pid) || grid->cell_count + more > MOST_CELLS)
		return ht_sums_add(others, block->pid, block->stack, amount);
	HT_TRY(ht_vector_reserve(column, column->count + more));
	HT_TRY(ht_vector_push(&grid->used,
			      (struct ht_share){ block->stack, (uint32_t)block->pid }));
	memset(column->items + column->count, 0, more * sizeof(*column->items));
	column->count += more;
	grid->cell_count += more;
	column->taken = true;
	column->pid = block->pid;
	column->items[block->stack] = amount;
	return NULL;
}

struct ht_error *ht_sum_grid_add(struct ht_sum_grid *grid, const struct ht_block *blocks,
				 size_t count, struct ht_sums *others)
{
	for (const struct ht_block *block = blocks; block < blocks + count; block++) {
		const struct ht_block *ahead = HT_MIN(block + LOOK_AHEAD, blocks + count - 1);
		struct ht_grid_column *column = column_of(grid, ahead->pid);
		if (ahead->stack < column->count)
			__builtin_prefetch(&column->items[ahead->stack]);

		column = column_of(grid, block->pid);
		if (block->stack < column->count && column->pid == block->pid &&
		    column->items[block->stack].count)
			ht_amount_add(&column->items[block->stack],
				      (struct ht_amount){ 1, block->size_bytes });
		else
			HT_TRY(add_first(grid, block, others));
	}
	return NULL;
}

/** Moves the amounts from the cells to the list of those in use. */
static void empty_cells(struct ht_sum_grid *grid)
{
	ht_vector_for_each(sum, &grid->used) {
		struct ht_grid_column *column = column_of(grid, ht_sum_pid(sum));
		HT_SWAP(sum->amount, column->items[sum->stack]);
		column->taken = false;
	}
}

void ht_sum_grid_clear(struct ht_sum_grid *grid)
{
	empty_cells(grid);
	ht_sums_clear(&grid->used);
}

struct ht_error *ht_sum_grid_move(struct ht_sum_grid *grid, struct ht_sums *others)
{
	struct ht_error *error = NULL;

	empty_cells(grid);
	// No key is in both, so the shorter list is simply appended to the longer one.
	if (others->count < grid->used.count)
		HT_SWAP(*others, grid->used);
	for (size_t i = 0; i < grid->used.count && !error; i++)
		error = ht_vector_push(others, grid->used.items[i]);
	ht_sums_clear(&grid->used);
	return error;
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
