/* The open table. */
#include <inttypes.h>
#include <string.h>

#include "console/builder/state.h"

enum { MOST_CORRUPT_WARNINGS = 10 };

struct ht_error *ht_table_open(struct ht_ledger *ledger, struct ht_title title,
			       ht_table_end_fn *end, void *dialect)
{
	struct ht_open_table *table = &ledger->table;
	struct ht_boot *boot = &ledger->boot;

	HT_TRY(ht_table_end(ledger));
	HT_TRY(ht_boot_see_time(ledger, true));
	HT_TRY(ht_boot_use(ledger));
	table->open = true;
	table->end = end;
	table->dialect = dialect;
	table->entry = (struct ht_table){ .place = ledger->place };
	table->notes = (struct ht_table_notes){
		.last_line = ledger->place.line,
		.has_start = title.kind != HT_DUMP_UNKNOWN,
	};
	table->title = title;
	table->request = ledger->request;
	table->dump = (struct ht_dump){
		.command = ledger->request.command,
		.boot = boot->number,
		.seconds = ht_boot_seconds(ledger),
		.listings_before = ledger->run->listings.count,
		.events_before = ledger->run->events.count,
		.rtos = title.rtos,
		.task_name = title.task_name,
	};
	table->stats = (struct ht_stat_range){ boot->first_heap_stat,
					       boot->heap_stats_fresh ? boot->heap_stat_count : 0 };
	boot->heap_stats_fresh = false;
	boot->crashed = false;
	ht_survey_init(&table->survey);
	ht_sums_clear(&table->sums);
	ht_sums_clear(&table->backing);
	table->blocks.count = 0;
	return NULL;
}

static struct ht_error *survey_blocks(struct ht_survey *restrict survey,
				      const struct ht_block *restrict blocks, size_t count)
{
	for (const struct ht_block *block = blocks; block < blocks + count; block++) {
		if (block->size_bytes > INT64_MAX - survey->rows.weight)
			return ht_error_input(
				"the sizes are too large to be real: their sum overflows");
		ht_amount_add(&survey->rows, (struct ht_amount){ 1, block->size_bytes });
		if (block->flags & HT_BLOCK_HAS_ADDRESS) {
			survey->low_address = HT_MIN(survey->low_address, block->address);
			survey->high_address = HT_MAX(survey->high_address, block->address);
		}
		if (block->flags & HT_BLOCK_CORRUPT) {
			survey->corrupt_blocks++;
			continue;
		}
		if (block->flags & HT_BLOCK_HAS_SEQUENCE) {
			uint64_t sequence = block->sequence;
			survey->low_sequence = HT_MIN(survey->low_sequence, sequence);
			survey->high_sequence = HT_MAX(survey->high_sequence, sequence);
			survey->sequences[sequence / 64 % HT_SEQUENCE_WORDS] |= 1ULL
										<< sequence % 64;
		}
		survey->low_pid = HT_MIN(survey->low_pid, block->pid);
		survey->high_pid = HT_MAX(survey->high_pid, block->pid);
		survey->guards += (block->flags & HT_BLOCK_GUARD) != 0;
	}
	return NULL;
}

struct ht_error *ht_table_add(struct ht_ledger *ledger, const struct ht_block *blocks, size_t count)
{
	struct ht_open_table *table = &ledger->table;

	HT_TRY(survey_blocks(&table->survey, blocks, count));
	if (ledger->options.detail & HT_DETAIL_BLOCKS && count > 0) {
		HT_TRY(ht_vector_reserve(&table->blocks, table->blocks.count + count));
		memcpy(table->blocks.items + table->blocks.count, blocks, count * sizeof(*blocks));
		table->blocks.count += count;
	}
	if (!(ledger->options.detail & (HT_DETAIL_PROFILE | HT_DETAIL_TABLE_PIDS)))
		return ht_sums_add_coarsely(&table->sums, blocks, count);
	return ht_sums_add_blocks(&table->sums, blocks, count);
}

struct ht_error *ht_table_add_backing(struct ht_ledger *ledger, const struct ht_block *block)
{
	HT_TRY(survey_blocks(&ledger->table.survey, block, 1));
	return ht_sums_add(&ledger->table.backing, block->pid, HT_STACK_EMPTY,
			   (struct ht_amount){ 1, block->size_bytes });
}

void ht_table_note_damage(struct ht_ledger *ledger, uint64_t line)
{
	if (ledger->table.entry.damaged_lines++ == 0)
		ledger->table.notes.first_damaged_line = line;
}

void ht_table_note_lost_backtrace(struct ht_ledger *ledger, uint64_t line)
{
	ht_table_note_damage(ledger, line);
	if (ledger->table.survey.lost_backtraces++ == 0)
		ledger->table.dump.lost_backtrace_line = line;
}

struct ht_error *ht_table_note_corrupt(struct ht_ledger *ledger, const struct ht_block *block,
				       uint64_t line, const char *what)
{
	size_t known = ht_intern_count(&ledger->corrupt_addresses);
	uint32_t id = 0;

	if (known >= MOST_CORRUPT_WARNINGS)
		return NULL;
	HT_TRY(ht_intern_add(&ledger->corrupt_addresses, &block->address, sizeof(block->address),
			     &id));
	if (id < known)
		return NULL;
	return ht_warn(ledger->warnings, "corrupt-heap",
		       "%s:%" PRIu64 ": the heap looks corrupt: this block %s; "
		       "suspect an overrun of the block or stack next to it",
		       ledger->place.file, line, what);
}

bool ht_table_agrees(const struct ht_ledger *ledger, int64_t blocks, int64_t bytes)
{
	struct ht_amount rows = ledger->table.survey.rows;
	bool wrapped = bytes >= INT32_MIN && bytes <= UINT32_MAX &&
		       (uint32_t)bytes == (uint32_t)rows.weight;

	return blocks == (int64_t)rows.count && (bytes == (int64_t)rows.weight || wrapped);
}

void ht_table_set_footer(struct ht_ledger *ledger, int64_t blocks, int64_t bytes)
{
	struct ht_table *entry = &ledger->table.entry;

	entry->has_footer = true;
	entry->footer_blocks = blocks;
	entry->footer_bytes = bytes;
	entry->complete = ht_table_agrees(ledger, blocks, bytes);
}

static int compare_pids(const void *a, const void *b)
{
	return HT_COMPARE(((const struct ht_pid_sum *)a)->pid, ((const struct ht_pid_sum *)b)->pid);
}

static struct ht_error *add_by_pid(struct ht_sums *by_pid, const struct ht_sums *sums)
{
	ht_vector_for_each(sum, sums) {
		if (sum->pid != HT_PID_UNKNOWN)
			HT_TRY(ht_sums_add(by_pid, sum->pid, HT_STACK_EMPTY, sum->amount));
	}
	return NULL;
}

static struct ht_error *keep_pids(struct ht_ledger *ledger)
{
	struct ht_open_table *table = &ledger->table;
	ht_scoped(ht_sums) by_pid = { 0 };

	HT_TRY(add_by_pid(&by_pid, &table->sums));
	HT_TRY(add_by_pid(&by_pid, &table->backing));
	if (by_pid.count == 0)
		return NULL;
	struct ht_pid_sum *pids =
		ht_arena_new(&ledger->run->arena, struct ht_pid_sum, by_pid.count);
	if (!pids)
		return &ht_out_of_memory;
	for (size_t i = 0; i < by_pid.count; i++)
		pids[i] = (struct ht_pid_sum){ by_pid.items[i].pid, by_pid.items[i].amount };
	ht_sort(pids, by_pid.count, sizeof(*pids), compare_pids);
	table->entry.pids = pids;
	table->entry.pid_count = by_pid.count;
	return NULL;
}

struct ht_error *ht_table_close(struct ht_ledger *ledger)
{
	struct ht_open_table *table = &ledger->table;

	table->open = false;
	table->entry.rows = table->survey.rows;
	if (ledger->options.detail & HT_DETAIL_TABLE_PIDS)
		HT_TRY(keep_pids(ledger));
	return ht_dump_take_table(ledger);
}

struct ht_error *ht_table_end(struct ht_ledger *ledger)
{
	const struct ht_open_table *table = &ledger->table;

	if (!table->open)
		return NULL;
	return table->end ? table->end(table->dialect) : ht_table_close(ledger);
}
