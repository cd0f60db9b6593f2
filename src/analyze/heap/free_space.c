#include "heaptally/analyze/heap/frag.h"

enum {
	/** TLSF leaves one word that is in no block's size between two neighbours. */
	WIDEST_SEAM = 8,
	MOST_BLOCKS_IN_PIN = 4,
};

/** With nothing else to go by, a wider gap is taken to lie between two regions. */
static const uint64_t widest_unmarked_gap = UINT64_C(64) << 20;

struct blocks {
	HT_VECTOR_OF(struct ht_block);
};

/** The used blocks of one heap, by address. */
struct layout {
	struct blocks heap;
	struct blocks pooled;
	/** The bytes between two blocks that touch. */
	uint64_t seam;
	bool lacks_address;
};

static void layout_deinit(struct layout *layout)
{
	ht_vector_deinit(&layout->heap);
	ht_vector_deinit(&layout->pooled);
}

void ht_free_space_deinit(struct ht_free_space *space)
{
	ht_vector_deinit(&space->runs);
	ht_vector_deinit(&space->pins);
}

static uint64_t end_of(uint64_t address, uint64_t size_bytes)
{
	return address + HT_MIN(size_bytes, UINT64_MAX - address);
}

/** The bytes from one block's end to the next one's start; 0 if they overlap. */
static uint64_t gap_after(const struct ht_block *block)
{
	uint64_t end = end_of(block->address, block->size_bytes);
	return block[1].address > end ? block[1].address - end : 0;
}

static int compare_blocks(const void *left, const void *right)
{
	const struct ht_block *a = left;
	const struct ht_block *b = right;

	return a->address != b->address ? HT_COMPARE(a->address, b->address) :
					  HT_COMPARE(a->size_bytes, b->size_bytes);
}

static struct ht_error *lay_out(const struct ht_blocks *blocks, uint16_t heap, struct layout *ret)
{
	ht_vector_for_each(block, blocks) {
		struct blocks *list = block->flags & HT_BLOCK_IN_POOL ? &ret->pooled : &ret->heap;
		if (block->heap == heap && block->flags & HT_BLOCK_HAS_ADDRESS)
			HT_TRY(ht_vector_push(list, *block));
		else if (block->heap == heap)
			ret->lacks_address = true;
	}
	ht_vector_sort(&ret->heap, compare_blocks);
	ht_vector_sort(&ret->pooled, compare_blocks);

	uint64_t narrowest = UINT64_MAX;
	for (size_t i = 0; i + 1 < ret->heap.count; i++)
		narrowest = HT_MIN(narrowest, gap_after(&ret->heap.items[i]));
	ret->seam = narrowest <= WIDEST_SEAM ? narrowest : 0;
	return NULL;
}

static struct ht_error *add_run(struct ht_free_space *space, uint64_t address, uint64_t size_bytes)
{
	int class = size_bytes ? 63 - __builtin_clzll(size_bytes) : 0;

	ht_amount_add(&space->size_classes[HT_MIN(class, HT_SIZE_CLASSES - 1)],
		      (struct ht_amount){ 1, size_bytes });
	space->free_bytes += size_bytes;
	space->largest_bytes = HT_MAX(space->largest_bytes, size_bytes);
	return ht_vector_push(&space->runs, (struct ht_free_run){ address, size_bytes });
}

static struct ht_error *runs_from_table(const struct ht_blocks *free, uint16_t heap,
					struct ht_free_space *space)
{
	ht_scoped(layout) table = { 0 };

	HT_TRY(lay_out(free, heap, &table));
	ht_vector_for_each(block, &table.heap)
		HT_TRY(add_run(space, block->address, block->size_bytes));
	ht_vector_for_each(block, &table.pooled) {
		ht_amount_add(&space->pooled, (struct ht_amount){ 1, block->size_bytes });
		space->largest_bytes = HT_MAX(space->largest_bytes, block->size_bytes);
	}
	space->free_bytes += space->pooled.weight;
	return NULL;
}

/** Whether each region has a guard at both ends. NuttX before 12.2 lists only the first. */
static bool has_end_guards(const struct blocks *blocks)
{
	size_t guards = 0;

	ht_vector_for_each(block, blocks) {
		if (!(block->flags & HT_BLOCK_GUARD))
			continue;
		bool follows_guard = block > blocks->items && block[-1].flags & HT_BLOCK_GUARD;
		if (guards > 0 && guards % 2 == 0 && !follows_guard)
			return false;
		guards++;
	}
	return guards > 0 && guards % 2 == 0 && blocks->items[0].flags & HT_BLOCK_GUARD &&
	       blocks->items[blocks->count - 1].flags & HT_BLOCK_GUARD;
}

static bool has_overlap(const struct blocks *blocks)
{
	for (size_t i = 0; i + 1 < blocks->count; i++) {
		const struct ht_block *block = &blocks->items[i];
		if (end_of(block->address, block->size_bytes) > block[1].address)
			return true;
	}
	return false;
}

/** Whether a pooled block lies below @p end. Steps past all that do. */
static bool skip_pooled_below(const struct layout *layout, size_t *next, uint64_t end)
{
	size_t first = *next;

	while (*next < layout->pooled.count && layout->pooled.items[*next].address < end)
		(*next)++;
	return *next > first;
}

static struct ht_error *runs_from_gaps(const struct layout *layout, const struct ht_heap_stat *stat,
				       struct ht_free_space *space)
{
	bool closed = has_end_guards(&layout->heap);
	uint64_t widest =
		stat && stat->total_bytes >= 0 ? (uint64_t)stat->total_bytes : widest_unmarked_gap;
	size_t guards = 0;
	size_t next_pooled = 0;

	for (size_t i = 0; i + 1 < layout->heap.count; i++) {
		const struct ht_block *block = &layout->heap.items[i];
		uint64_t gap = gap_after(block);

		guards += (block->flags & HT_BLOCK_GUARD) != 0;
		skip_pooled_below(layout, &next_pooled, block->address);
		bool holds_pool = skip_pooled_below(layout, &next_pooled, block[1].address);
		bool between_regions =
			closed ? guards % 2 == 0 : block[1].flags & HT_BLOCK_GUARD || gap > widest;
		if (gap <= 2 * layout->seam || holds_pool || between_regions)
			continue;
		if (gap > INT64_MAX / 2 - space->free_bytes)
			return ht_error_input(
				"the gaps between the blocks are too wide to be real");
		HT_TRY(add_run(space, block->address + block->size_bytes + layout->seam,
			       gap - 2 * layout->seam));
	}
	if (layout->pooled.count)
		space->doubt =
			"a table of used blocks leaves out the blocks that pools are cut from";
	else if (has_overlap(&layout->heap))
		space->doubt = "some blocks overlap, so a size or an address is wrong";
	else if (layout->lacks_address)
		space->doubt = "a block has a damaged address, so its place counts as free";
	else if (!closed)
		space->doubt = "no guard blocks mark where the heap's regions end";
	return NULL;
}

/** Whether the blocks from @p first to @p end fill just the space between two runs. */
static bool fill_between(const struct ht_free_run *before, const struct ht_block *first,
			 const struct ht_block *end, uint64_t seam)
{
	uint64_t next = end_of(before->address, before->size_bytes) + seam;

	for (const struct ht_block *block = first; block < end; block++) {
		if (block->address != next || block->flags & HT_BLOCK_GUARD)
			return false;
		next = end_of(block->address, block->size_bytes) + seam;
	}
	return first < end && next == before[1].address;
}

static struct ht_error *add_pins(struct ht_free_space *space, const struct ht_free_run *before,
				 const struct ht_block *first, size_t count, uint64_t seam)
{
	uint64_t left = before[0].size_bytes;
	uint64_t right = before[1].size_bytes;
	uint64_t held = before[1].address - before[0].address - left;

	// Blocks that are larger than the runs around them do not count as pins.
	if (held > left + right)
		return NULL;
	for (size_t i = 0; i < count; i++) {
		uint64_t alone = first[i].size_bytes + (i == 0 ? left + seam : 0) +
				 (i == count - 1 ? right + seam : 0);
		HT_TRY(ht_vector_push(
			&space->pins,
			(struct ht_pin){ first[i], alone, left + held + right, count - 1 }));
	}
	return NULL;
}

static int compare_pins(const void *left, const void *right, void *largest_bytes)
{
	const struct ht_pin *a = left;
	const struct ht_pin *b = right;
	uint64_t largest = *(const uint64_t *)largest_bytes;
	int order = HT_COMPARE(HT_MAX(b->run_if_freed_bytes, largest),
			       HT_MAX(a->run_if_freed_bytes, largest));

	if (!order)
		order = HT_COMPARE(b->joined_bytes, a->joined_bytes);
	return order ? order : HT_COMPARE(a->block.address, b->block.address);
}

static struct ht_error *find_pins(const struct layout *layout, struct ht_free_space *space)
{
	const struct ht_block *blocks = layout->heap.items;
	size_t end = 0;

	for (size_t i = 0; blocks && i + 1 < space->runs.count; i++) {
		const struct ht_free_run *before = &space->runs.items[i];
		size_t first = end;

		while (first < layout->heap.count && blocks[first].address < before->address)
			first++;
		for (end = first;
		     end < layout->heap.count && blocks[end].address < before[1].address;)
			end++;
		if (end - first <= MOST_BLOCKS_IN_PIN &&
		    fill_between(before, &blocks[first], &blocks[end], layout->seam))
			HT_TRY(add_pins(space, before, &blocks[first], end - first, layout->seam));
	}
	if (space->pins.count)
		qsort_r(space->pins.items, space->pins.count, sizeof(struct ht_pin), compare_pins,
			&space->largest_bytes);
	return NULL;
}

struct ht_error *ht_free_space_find(const struct ht_snapshot *free, const struct ht_snapshot *used,
				    uint16_t heap, struct ht_free_space *ret)
{
	ht_scoped(layout) layout = { 0 };

	if (used)
		HT_TRY(lay_out(&used->blocks, heap, &layout));
	if (free)
		HT_TRY(runs_from_table(&free->blocks, heap, ret));
	else if (used && used->dump.from_memory)
		HT_TRY(runs_from_table(&used->free_blocks, heap, ret));
	else if (used)
		HT_TRY(runs_from_gaps(&layout, used->dump.heaps[heap].stat, ret));
	return find_pins(&layout, ret);
}
