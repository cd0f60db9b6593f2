/* From a row to a block: its stack, and whether it is a guard, a pool's, or a pool's backing. */
#include "heaptally/base/sorted.h"
#include "rtos/nuttx/reader.h"

enum {
	/** The header of a block that has no owner: two words. */
	LARGEST_BARE_GUARD_BYTES = 16,
	LARGEST_POOL_BLOCK_BYTES = 8192,
	MOST_UNMARKED_POOL_BLOCKS = 16384,
};

struct ht_error *ht_nuttx_intern(struct ht_nuttx *nuttx, struct ht_span text, uint8_t form,
				 uint64_t line, uint32_t *ret)
{
	ht_stack_cache_find(&nuttx->cache, &text, 1, form, ret);
	if (*ret != HT_STACK_NOT_CACHED)
		return NULL;
	struct ht_error *error = ht_row_intern_frames(nuttx->host.stacks, text, ret);
	if (error) {
		// Reading ends here, and the error is reported at this line.
		nuttx->host.place->line = line;
		return error;
	}
	return ht_stack_cache_add(&nuttx->cache, text, form, *ret);
}

void ht_nuttx_note_frames(struct ht_nuttx *nuttx, enum ht_row_frames frames, unsigned digits,
			  uint64_t count)
{
	if (count == 0)
		return;
	ht_votes_add(&nuttx->frames, frames == HT_FRAMES_PADDED, count);
	nuttx->table.has_backtraces = true;
	if (frames == HT_FRAMES_PADDED && digits)
		ht_table_notes(nuttx->host.builder)->frame_digits = digits;
}

static bool is_guard(struct ht_nuttx *nuttx, const struct ht_row *row)
{
	const struct ht_block *block = &row->block;

	if (nuttx->table.title.kind == HT_DUMP_FREE)
		return false;
	if (row->layout & HT_ROW_OVERHEAD)
		return block->size_bytes == block->overhead_bytes;
	if (block->stack != HT_STACK_EMPTY || block->pid > 0)
		return false;
	// The first block of all is a guard, and every guard has its size.
	if (row->layout & HT_ROW_SEQUENCE ?
		    block->sequence == 0 :
		    ht_table_current(nuttx->host.builder)->rows.count == 0 &&
			    block->size_bytes <= LARGEST_BARE_GUARD_BYTES && !nuttx->guard_bytes)
		nuttx->guard_bytes = block->size_bytes;
	return block->size_bytes == nuttx->guard_bytes;
}

/** Only these kinds leave the pools' own blocks out, so that their backing counts once. */
static bool lists_backing(const struct ht_dump_builder *builder)
{
	enum ht_dump_kind kind = ht_table_kind(builder);

	return kind == HT_DUMP_BIGGEST || kind == HT_DUMP_ORPHAN || kind == HT_DUMP_MEMPOOL;
}

bool ht_nuttx_seeks_backing(const struct ht_nuttx *nuttx, unsigned layout)
{
	return layout == HT_ROW_PID && nuttx->table.title.ambiguous &&
	       (!nuttx->table.past_pools || nuttx->pool_addresses.count > 0);
}

/** Pool blocks are listed first. The heap's guard ends them: it is lower and smaller than all. */
static struct ht_error *collect_pool_block(struct ht_nuttx *nuttx, const struct ht_block *block)
{
	bool first = nuttx->pool_addresses.count == 0;
	bool lowest = first || block->address < nuttx->lowest_pool_address;
	bool smallest = first || block->size_bytes <= nuttx->smallest_pool_block;

	if (!first && lowest && smallest && block->pid == 0 && block->stack == HT_STACK_EMPTY) {
		nuttx->table.past_pools = true;
		ht_vector_sort(&nuttx->pool_addresses, ht_compare_uint64);
		return NULL;
	}
	if (block->size_bytes > LARGEST_POOL_BLOCK_BYTES ||
	    nuttx->pool_addresses.count == MOST_UNMARKED_POOL_BLOCKS) {
		nuttx->table.past_pools = true;
		nuttx->pool_addresses.count = 0;
		return NULL;
	}
	if (lowest)
		nuttx->lowest_pool_address = block->address;
	if (smallest)
		nuttx->smallest_pool_block = block->size_bytes;
	return ht_vector_push(&nuttx->pool_addresses, block->address);
}

static bool holds_pool_block(const struct ht_nuttx *nuttx, const struct ht_block *block)
{
	const uint64_t *addresses = nuttx->pool_addresses.items;
	size_t next =
		ht_first_where(i, nuttx->pool_addresses.count, addresses[i] >= block->address);

	return next < nuttx->pool_addresses.count &&
	       addresses[next] - block->address < block->size_bytes;
}

static struct ht_error *add_block(struct ht_nuttx *nuttx, struct ht_row *row, uint64_t line)
{
	struct ht_dump_builder *builder = nuttx->host.builder;
	struct ht_nuttx_table *table = &nuttx->table;
	struct ht_block *block = &row->block;
	const char *impossibility =
		ht_row_impossibility(block, row->digits, nuttx->status.highest_pid);

	table->layouts_seen |= 1U << row->layout;
	if (impossibility) {
		block->flags |= HT_BLOCK_CORRUPT;
		HT_TRY(ht_table_note_corrupt(builder, block, line, impossibility));
	} else if (is_guard(nuttx, row)) {
		block->flags |= HT_BLOCK_GUARD;
		if (!table->first_guard.flags)
			table->first_guard = *block;
	}
	if (block->pid == HT_PID_POOL_BACKING && !lists_backing(builder))
		return ht_table_add_backing(builder, block, line);
	if (ht_nuttx_seeks_backing(nuttx, row->layout) && !impossibility) {
		if (!table->past_pools)
			HT_TRY(collect_pool_block(nuttx, block));
		else if (holds_pool_block(nuttx, block))
			return ht_table_add_backing(builder, block, line);
	}
	return ht_table_add(builder, block, 1, line);
}

struct ht_error *ht_nuttx_enter(struct ht_nuttx *nuttx, struct ht_span text, struct ht_row *row,
				uint64_t line)
{
	size_t known_stacks = ht_stacks_count(nuttx->host.stacks);

	ht_votes_add(&nuttx->columns, ht_row_is_aligned(row), 1);
	if (row->frames == HT_FRAMES_NONE)
		return add_block(nuttx, row, line);
	ht_nuttx_note_frames(nuttx, row->frames, row->digits, 1);
	HT_TRY(ht_nuttx_intern(nuttx, ht_span_after(text, row->address_end),
			       ht_row_form(row->frames, row->digits), line, &row->block.stack));
	// A row that was cut between two frames looks sound, but its stack is one never seen.
	if (nuttx->cut && nuttx->table.has_header && row->block.stack >= known_stacks) {
		row->block.stack = HT_STACK_EMPTY;
		ht_table_note_lost_backtrace(nuttx->host.builder, line);
	}
	return add_block(nuttx, row, line);
}

static struct ht_error *drop_damaged_address(struct ht_nuttx *nuttx, struct ht_row *row,
					     uint64_t line)
{
	if (row->address_aligned || ht_votes_mostly_flawed(nuttx->columns))
		return NULL;
	uint64_t printed = row->block.address;
	row->block.flags &= (uint16_t)~HT_BLOCK_HAS_ADDRESS;
	row->block.address = 0;
	return ht_table_note_lost_address(nuttx->host.builder, printed, line);
}

struct ht_error *ht_nuttx_enter_broken(struct ht_nuttx *nuttx, struct ht_row *row, uint64_t line)
{
	HT_TRY(drop_damaged_address(nuttx, row, line));
	if (row->layout & HT_ROW_PID &&
	    (nuttx->frames.sound || nuttx->frames.flawed || row->frames != HT_FRAMES_NONE))
		ht_table_note_lost_backtrace(nuttx->host.builder, line);
	else
		ht_table_note_damage(nuttx->host.builder, line);
	return add_block(nuttx, row, line);
}

/** The known stacks that differ from a damaged backtrace by one byte. */
struct repair {
	const struct ht_stack_cache *cache;
	uint8_t form;
	struct ht_span frames;
	struct ht_buffer *text;
	uint32_t stack;
	bool ambiguous;
};

/** Looks up the backtrace with @p inserted in place of the @p removed bytes at @p at. */
static void try_repair(struct repair *repair, size_t at, size_t removed, struct ht_span inserted)
{
	uint32_t stack = HT_STACK_NOT_CACHED;

	ht_buffer_clear(repair->text);
	ht_buffer_add(repair->text, repair->frames.text, at);
	ht_buffer_add(repair->text, inserted.text, inserted.length);
	ht_buffer_add(repair->text, repair->frames.text + at + removed,
		      repair->frames.length - at - removed);
	struct ht_span text = ht_buffer_span(repair->text);
	ht_stack_cache_find(repair->cache, &text, 1, repair->form, &stack);
	if (stack == HT_STACK_NOT_CACHED)
		return;
	repair->ambiguous |= repair->stack != HT_STACK_NOT_CACHED && repair->stack != stack;
	repair->stack = stack;
}

/** Tries each way to undo one lost or doubled byte in the first frame that is malformed. */
static void try_repairs(struct repair *repair, unsigned digits)
{
	static const char bytes[] = "0123456789abcdefx ";
	struct ht_span rest = repair->frames;
	struct ht_span word = ht_span_take_word(&rest);
	size_t width = digits + 2;

	try_repair(repair, 0, 0, ht_span_of(""));
	while (word.length == width)
		word = ht_span_take_word(&rest);
	size_t end = repair->frames.length - rest.length;
	for (size_t at = end - word.length;
	     word.length > 0 && word.length <= 2 * width && at <= end; at++) {
		if (at < end)
			try_repair(repair, at, 1, ht_span_of(""));
		for (const char *byte = bytes; *byte; byte++)
			try_repair(repair, at, 0, (struct ht_span){ byte, 1 });
	}
}

struct ht_error *ht_nuttx_enter_repaired(struct ht_nuttx *nuttx, struct ht_span text,
					 struct ht_row *row, uint64_t line)
{
	struct ht_dump_builder *builder = nuttx->host.builder;
	unsigned digits = row->digits ?: ht_table_notes(builder)->frame_digits;
	ht_scoped(ht_buffer) tried = { 0 };
	struct repair repair = { &nuttx->cache, ht_row_form(HT_FRAMES_PADDED, digits),
				 ht_span_after(text, row->address_end), &tried,
				 HT_STACK_NOT_CACHED };

	if (!ht_table_takes_repairs(builder) || nuttx->cut)
		return ht_nuttx_enter_broken(nuttx, row, line);
	if (row->frames == HT_FRAMES_NONE)
		repair.stack = HT_STACK_EMPTY;
	else
		try_repairs(&repair, digits);
	HT_TRY(ht_buffer_check(&tried));
	if (repair.stack == HT_STACK_NOT_CACHED || repair.ambiguous)
		return ht_nuttx_enter_broken(nuttx, row, line);
	row->block.stack = repair.stack;
	ht_table_notes(builder)->rejoined_rows++;
	HT_TRY(drop_damaged_address(nuttx, row, line));
	return add_block(nuttx, row, line);
}

/** How many blocks at the start have one overhead, if all the others have another. */
static size_t count_by_overhead(const struct ht_blocks *blocks)
{
	size_t count = 0;

	for (size_t i = 1; i < blocks->count; i++) {
		if (blocks->items[i].overhead_bytes == blocks->items[i - 1].overhead_bytes)
			continue;
		if (count > 0)
			return 0;
		count = i;
	}
	return count;
}

/** How many blocks stand before the guard that starts a region. */
static size_t count_by_guards(const struct ht_blocks *blocks)
{
	for (size_t i = 0; i + 1 < blocks->count; i++) {
		const struct ht_block *block = &blocks->items[i];
		if (block->flags & HT_BLOCK_GUARD)
			return block->address < blocks->items[0].address ? i : 0;
	}
	return 0;
}

void ht_nuttx_mark_pools(struct ht_nuttx *nuttx)
{
	struct ht_blocks *blocks = ht_table_blocks(nuttx->host.builder);
	size_t count = nuttx->table.past_pools ?
			       HT_MIN(nuttx->pool_addresses.count, blocks->count) :
			       count_by_overhead(blocks);

	if (count == 0 && !lists_backing(nuttx->host.builder))
		count = count_by_guards(blocks);
	for (size_t i = 0; i < count; i++)
		blocks->items[i].flags |= HT_BLOCK_IN_POOL;
}
