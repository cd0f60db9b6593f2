/* The open table. */
#include <inttypes.h>
#include <string.h>

#include "console/builder/state.h"

enum { MOST_CORRUPT_WARNINGS = 10 };

const struct ht_table *ht_table_current(const struct ht_dump_builder *builder)
{
	return &builder->table.entry;
}

struct ht_table_notes *ht_table_notes(struct ht_dump_builder *builder)
{
	return &builder->table.notes;
}

struct ht_blocks *ht_table_blocks(struct ht_dump_builder *builder)
{
	return &builder->table.blocks;
}

void ht_table_set_start(struct ht_dump_builder *builder, struct ht_place place)
{
	builder->table.entry.place = place;
	builder->table.has_start = true;
	builder->table.last_line = builder->place.line;
}

void ht_table_set_kind(struct ht_dump_builder *builder, enum ht_dump_kind kind)
{
	builder->table.title = (struct ht_title){ .kind = kind };
}

static struct ht_error *count_rows(struct ht_open_table *table, const struct ht_block *blocks,
				   size_t count, uint64_t line)
{
	HT_TRY(ht_row_stats_add(&table->stats, blocks, count));
	table->entry.rows = table->stats.rows;
	table->last_line = line;
	return NULL;
}

struct ht_error *ht_table_add(struct ht_dump_builder *builder, const struct ht_block *blocks,
			      size_t count, uint64_t line)
{
	struct ht_open_table *table = &builder->table;

	HT_TRY(count_rows(table, blocks, count, line));
	if (builder->options.detail & HT_DETAIL_BLOCKS && count > 0) {
		HT_TRY(ht_vector_reserve(&table->blocks, table->blocks.count + count));
		memcpy(table->blocks.items + table->blocks.count, blocks, count * sizeof(*blocks));
		table->blocks.count += count;
	}
	if (!(builder->options.detail & (HT_DETAIL_PROFILE | HT_DETAIL_TABLE_PIDS)))
		return ht_sums_add_coarsely(&table->sums, blocks, count);
	return ht_sum_grid_add(&table->grid, blocks, count, &table->sums);
}

struct ht_error *ht_table_add_backing(struct ht_dump_builder *builder, const struct ht_block *block,
				      uint64_t line)
{
	HT_TRY(count_rows(&builder->table, block, 1, line));
	return ht_sums_add(&builder->table.backing, block->pid, HT_STACK_EMPTY,
			   (struct ht_amount){ 1, block->size_bytes });
}

void ht_table_note_damage(struct ht_dump_builder *builder, uint64_t line)
{
	if (builder->table.entry.damaged_lines++ == 0)
		builder->table.first_damaged_line = line;
}

void ht_table_note_lost_backtrace(struct ht_dump_builder *builder, uint64_t line)
{
	ht_table_note_damage(builder, line);
	if (builder->table.stats.lost_backtraces++ == 0)
		builder->table.dump.lost_backtrace_line = line;
}

void ht_table_note_cut_backtrace(struct ht_dump_builder *builder, uint64_t line)
{
	builder->table.dump.cut_backtraces++;
	if (!builder->first_cut.line)
		builder->first_cut = (struct ht_place){ builder->place.file, line };
}

struct ht_error *ht_table_note_corrupt(struct ht_dump_builder *builder,
				       const struct ht_block *block, uint64_t line,
				       const char *what)
{
	size_t known = ht_intern_count(&builder->corrupt_addresses);
	uint32_t id = 0;

	if (known >= MOST_CORRUPT_WARNINGS)
		return NULL;
	HT_TRY(ht_intern_add(&builder->corrupt_addresses, &block->address, sizeof(block->address),
			     &id));
	if (id < known)
		return NULL;
	return ht_warn(builder->warnings, "corrupt-heap",
		       "%s:%" PRIu64 ": the heap looks corrupt: this block %s; "
		       "suspect an overrun of the block or stack next to it",
		       builder->place.file, line, what);
}

void ht_table_set_no_footer(struct ht_dump_builder *builder, uint64_t damaged_lines)
{
	builder->table.needs_no_footer = true;
	builder->table.entry.complete = damaged_lines == 0;
	builder->table.entry.damaged_lines = damaged_lines;
}

bool ht_table_agrees(const struct ht_dump_builder *builder, int64_t blocks, int64_t bytes)
{
	struct ht_amount rows = builder->table.stats.rows;
	bool wrapped = bytes >= INT32_MIN && bytes <= UINT32_MAX &&
		       (uint32_t)bytes == (uint32_t)rows.weight;

	return blocks == (int64_t)rows.count && (bytes == (int64_t)rows.weight || wrapped);
}

void ht_table_set_footer(struct ht_dump_builder *builder, int64_t blocks, int64_t bytes)
{
	struct ht_table *entry = &builder->table.entry;

	entry->has_footer = true;
	entry->footer_blocks = blocks;
	entry->footer_bytes = bytes;
	entry->complete = ht_table_agrees(builder, blocks, bytes);
}

static int compare_pids(const void *a, const void *b)
{
	return HT_COMPARE(((const struct ht_pid_sum *)a)->pid, ((const struct ht_pid_sum *)b)->pid);
}

static struct ht_error *add_by_pid(struct ht_sums *by_pid, const struct ht_sums *sums)
{
	ht_vector_for_each(sum, sums) {
		if (ht_sum_pid(sum) != HT_PID_UNKNOWN)
			HT_TRY(ht_sums_add(by_pid, ht_sum_pid(sum), HT_STACK_EMPTY, sum->amount));
	}
	return NULL;
}

static struct ht_error *keep_pids(struct ht_dump_builder *builder)
{
	struct ht_open_table *table = &builder->table;
	ht_scoped(ht_sums) by_pid = { 0 };

	HT_TRY(add_by_pid(&by_pid, &table->sums));
	HT_TRY(add_by_pid(&by_pid, &table->backing));
	if (by_pid.count == 0)
		return NULL;
	struct ht_pid_sum *pids =
		ht_arena_new(&builder->run->arena, struct ht_pid_sum, by_pid.count);
	if (!pids)
		return &ht_out_of_memory;
	for (size_t i = 0; i < by_pid.count; i++)
		pids[i] =
			(struct ht_pid_sum){ ht_sum_pid(&by_pid.items[i]), by_pid.items[i].amount };
	ht_sort(pids, by_pid.count, sizeof(*pids), compare_pids);
	table->entry.pids = pids;
	table->entry.pid_count = by_pid.count;
	return NULL;
}

struct ht_error *ht_table_close(struct ht_dump_builder *builder)
{
	builder->table.open = false;
	HT_TRY(ht_sum_grid_move(&builder->table.grid, &builder->table.sums));
	HT_TRY(ht_repair_addresses(builder));
	if (builder->options.detail & HT_DETAIL_TABLE_PIDS)
		HT_TRY(keep_pids(builder));
	return ht_dump_take_table(builder);
}

void ht_table_discard(struct ht_dump_builder *builder)
{
	builder->table.open = false;
}

struct ht_error *ht_table_end(struct ht_dump_builder *builder, bool cut)
{
	const struct ht_open_table *table = &builder->table;

	if (!table->open)
		return NULL;
	return table->end ? table->end(table->dialect, cut) : ht_table_close(builder);
}
