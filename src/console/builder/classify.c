/*
 * Which tables make a dump, what kind it is, and whether it is whole.
 *
 * No table names its heap, and a part of the heap can stand under the title of all of it, so the
 * title and the echoed command are checked against the rows and the earlier dumps. Each rule uses
 * only what the dialect reported: guards, sequence numbers, an ambiguous title, the heaps' totals.
 */
#include <inttypes.h>

#include "console/builder/state.h"
#include "heaptally/base/number.h"

enum {
	MOST_HEAPS = 256,
	/** One command prints its tables without a pause. */
	LONGEST_PAUSE_SECONDS = 3,
	/** From this many blocks on, two heaps do not have equal counts by chance. */
	UNLIKELY_EQUAL_COUNT = 20,
	/** A heap's oldest blocks are from the start-up, and this many are not freed at once. */
	LASTING_OLD_BLOCKS = 4,
};

static bool has_one_owner(const struct ht_row_stats *stats)
{
	return ht_row_stats_has_owners(stats) && stats->low_pid == stats->high_pid;
}

enum ht_dump_kind ht_table_kind(const struct ht_dump_builder *builder)
{
	const struct ht_open_table *table = &builder->table;
	const struct ht_request *request = &table->request;
	bool ambiguous = table->title.ambiguous;

	if (table->title.kind != HT_DUMP_UNKNOWN && !ambiguous)
		return table->title.kind;
	if (!request->has_kind || (ambiguous && request->kind == HT_DUMP_FREE))
		return HT_DUMP_USED;
	if (request->kind == HT_DUMP_PID && table->stats.low_pid < table->stats.high_pid)
		return HT_DUMP_USED;
	return request->kind;
}

/** A heap's first and last blocks stay where they are. */
static bool repeats_a_heap(const struct ht_open_dump *dump, const struct ht_row_stats *stats)
{
	ht_vector_for_each(range, &dump->ranges) {
		if (range->low <= range->high &&
		    (range->low == stats->low_address || range->high == stats->high_address))
			return true;
	}
	return false;
}

/** One heap may lie between another's regions or in one of its blocks: only guards prove that. */
static bool is_surely_another_heap(const struct ht_open_dump *dump,
				   const struct ht_row_stats *stats)
{
	ht_vector_for_each(range, &dump->ranges) {
		if (!range->guarded)
			return false;
	}
	return ht_row_stats_is_guarded(stats);
}

static bool lies_apart(const struct ht_open_dump *dump, const struct ht_row_stats *stats)
{
	ht_vector_for_each(range, &dump->ranges) {
		if (range->low > range->high ||
		    (range->low <= stats->high_address && stats->low_address <= range->high) ||
		    (range->blocks == stats->rows.count && range->blocks >= UNLIKELY_EQUAL_COUNT))
			return false;
	}
	return ht_row_stats_has_addresses(stats);
}

static bool selects_other_blocks(const struct ht_open_dump *dump, const struct ht_open_table *table)
{
	const struct ht_row_stats *ours = &dump->stats;
	const struct ht_row_stats *theirs = &table->stats;

	// A title may be torn, so its name does not outweigh the command.
	if (dump->entry.task_name != table->title.task_name && !table->request.once)
		return true;
	if (ours->rows.count == 0 || theirs->rows.count == 0)
		return false;
	return ht_row_stats_has_owners(ours) != ht_row_stats_has_owners(theirs) ||
	       (dump->entry.kind == HT_DUMP_PID && ours->low_pid != theirs->low_pid);
}

bool ht_classify_same_dump(const struct ht_dump_builder *builder, enum ht_dump_kind kind)
{
	const struct ht_open_dump *dump = &builder->dump;
	const struct ht_open_table *table = &builder->table;
	const struct ht_row_stats *stats = &table->stats;
	size_t count = dump->entry.heap_count;

	if (table->title.alone || dump->title.alone)
		return table->notes.continues && dump->title.alone && count == 1;
	if (kind != dump->entry.kind || count == MOST_HEAPS || selects_other_blocks(dump, table) ||
	    repeats_a_heap(dump, stats))
		return false;
	// The heaps keep their order, so the first starts a dump even if the last one lost a table.
	if (builder->boot.whole_tables > 1 && !table->request.once &&
	    ht_row_stats_has_addresses(stats) &&
	    stats->low_address == builder->boot.first_heap_address)
		return false;
	if (!table->request.once && table->dump.seconds - dump->end_seconds > LONGEST_PAUSE_SECONDS)
		return false;
	if (is_surely_another_heap(dump, stats))
		return true;
	if (table->request.once && (builder->heap_count == 0 || lies_apart(dump, stats)))
		return true;
	if (builder->heap_count > 0)
		return count < builder->heap_count;
	return lies_apart(dump, stats);
}

static void describe_footer(struct ht_buffer *text, const struct ht_open_table *table)
{
	const struct ht_table *entry = &table->entry;
	uint64_t line = entry->place.line;

	if (!entry->has_footer) {
		ht_buffer_printf(text,
				 "the table at line %" PRIu64 " breaks off after line %" PRIu64
				 ", with no footer",
				 line, table->last_line);
		return;
	}
	ht_buffer_printf(
		text,
		"the table at line %" PRIu64 " has %s block%s and %s bytes, but its footer "
		"says %s and %s",
		line, ht_grouped((int64_t)entry->rows.count).text, ht_plural(entry->rows.count),
		ht_grouped((int64_t)entry->rows.weight).text, ht_grouped(entry->footer_blocks).text,
		ht_grouped(entry->footer_bytes).text);
	if (entry->footer_blocks <= (int64_t)entry->rows.count ||
	    entry->footer_bytes <= (int64_t)entry->rows.weight)
		return;
	uint64_t blocks = (uint64_t)entry->footer_blocks - entry->rows.count;
	ht_buffer_printf(text, ": %s block%s and %s bytes are missing",
			 ht_grouped((int64_t)blocks).text, ht_plural(blocks),
			 ht_grouped(entry->footer_bytes - (int64_t)entry->rows.weight).text);
}

static struct ht_error *set_shortfall(struct ht_dump_builder *builder, const char *why)
{
	return ht_builder_keep(builder, ht_span_of(why), &builder->dump.entry.shortfall);
}

struct ht_error *ht_classify_note_table(struct ht_dump_builder *builder)
{
	const struct ht_open_table *table = &builder->table;
	struct ht_dump *dump = &builder->dump.entry;
	uint64_t damaged = table->entry.damaged_lines;
	ht_scoped(ht_buffer) text = { 0 };

	if (!dump->lost_backtrace_line)
		dump->lost_backtrace_line = table->dump.lost_backtrace_line;
	if (table->needs_no_footer)
		dump->complete &= table->entry.complete;
	if (table->entry.complete == dump->complete && table->notes.omission && !dump->shortfall)
		return set_shortfall(builder, table->notes.omission);
	if (table->entry.complete || !dump->complete)
		return NULL;
	dump->complete = false;
	describe_footer(&text, table);
	if (table->notes.omission)
		ht_buffer_printf(&text, " (%s)", table->notes.omission);
	else if (!table->has_start)
		ht_buffer_add_text(&text, " (its start was not captured)");
	else if (damaged == 1)
		ht_buffer_printf(&text, " (line %" PRIu64 " is damaged)",
				 table->first_damaged_line);
	else if (damaged > 1)
		ht_buffer_printf(&text,
				 " (%" PRIu64 " lines are damaged, from line %" PRIu64 " on)",
				 damaged, table->first_damaged_line);
	HT_TRY(ht_buffer_check(&text));
	dump->shortfall = ht_arena_copy(&builder->run->arena, text.items, text.count);
	return dump->shortfall ? NULL : &ht_out_of_memory;
}

static bool fits_window(const struct ht_row_stats *stats, struct ht_window window)
{
	if (!window.set || (window.low == 0 && window.high >= UINT32_MAX))
		return false;
	if (stats->rows.count == 0)
		return true;
	return ht_row_stats_has_sequences(stats) && stats->low_sequence >= window.low &&
	       stats->high_sequence <= window.high;
}

/** The blocks in use by the totals just before the dump; 0 if unknown. */
static uint64_t stated_blocks(const struct ht_dump_builder *builder)
{
	struct ht_stat_range stats = builder->dump.heap_stats;
	uint64_t blocks = 0;

	for (size_t i = 0; i < stats.count; i++) {
		int64_t used = builder->run->heap_stats.items[stats.first + i].used_blocks;
		blocks += (uint64_t)HT_MIN(HT_MAX(used, 0), UINT32_MAX);
	}
	return blocks;
}

/** Whether the blocks that were the oldest in the last two whole dumps are all gone. */
static bool lacks_lasting_blocks(const struct ht_dump_builder *builder)
{
	const struct ht_row_stats *before = &builder->boot.whole;
	const struct ht_row_stats *now = &builder->dump.stats;
	uint64_t gone = 0;

	if (!builder->boot.oldest_stayed || !ht_row_stats_has_sequences(now) ||
	    builder->boot.sequences_wrap || now->low_sequence <= before->low_sequence ||
	    (stated_blocks(builder) > 0 &&
	     now->rows.count + builder->dump.entry.heap_count >= stated_blocks(builder)))
		return false;
	uint64_t span = HT_MIN(now->low_sequence - before->low_sequence, HT_SEQUENCE_WORDS * 64ULL);
	for (uint64_t i = 0; i < span && gone < LASTING_OLD_BLOCKS; i++) {
		uint64_t sequence = before->low_sequence + i;
		gone += before->sequences[sequence / 64 % HT_SEQUENCE_WORDS] >> sequence % 64 & 1;
	}
	return gone == LASTING_OLD_BLOCKS;
}

/** Why the dump cannot hold all used blocks, as a clause; NULL if it may. */
static const char *why_partial(const struct ht_dump_builder *builder, struct ht_buffer *text)
{
	const struct ht_open_dump *dump = &builder->dump;
	const struct ht_row_stats *now = &dump->stats;
	const struct ht_row_stats *before = &builder->boot.whole;
	bool comparable = builder->boot.whole_tables == dump->entry.heap_count;
	bool unasked = !dump->request.has_kind;

	if (unasked && dump->title.ambiguous && has_one_owner(now))
		return "it lists the blocks of one task only";
	if (comparable && now->guards + now->corrupt_blocks < before->guards)
		return "it lacks the guard blocks that the last whole dump has";
	if (now->guards >= 2 * dump->entry.heap_count)
		return NULL;
	if (unasked && dump->title.kind == HT_DUMP_UNKNOWN && has_one_owner(now))
		return "it has no title, and lists the blocks of one task only";
	if (unasked && dump->title.kind == HT_DUMP_UNKNOWN && now->guards == 0 &&
	    now->low_pid > 0 && ht_row_stats_has_sequences(now) && now->low_sequence > 1 &&
	    builder->boot.whole_tables == 0 && stated_blocks(builder) == 0 && !dump->has_start)
		return "its title was not captured, and it lacks the blocks of the start-up";
	if (now->rows.count * 2 < stated_blocks(builder)) {
		ht_buffer_printf(text, "it lists under half of the blocks that `%s` counts",
				 dump->entry.rtos->shell.list_heaps ?: "free");
		return ht_buffer_text(text);
	}
	if (unasked && comparable && now->rows.count * 2 < before->rows.count &&
	    now->low_sequence > before->low_sequence)
		return "it lacks the oldest blocks of the last whole dump, and most others";
	if (unasked && comparable && lacks_lasting_blocks(builder))
		return "it lacks the oldest blocks, which the last two whole dumps have";
	return NULL;
}

static struct ht_error *classify_window(struct ht_dump_builder *builder)
{
	struct ht_open_dump *dump = &builder->dump;
	bool typed = dump->request.window.set;
	struct ht_window window = typed ? dump->request.window : builder->boot.window;
	ht_scoped(ht_buffer) text = { 0 };

	if (!fits_window(&dump->stats, window))
		return NULL;
	// A window from 0 hides only newer blocks: the totals can show that there are none.
	if (!typed && stated_blocks(builder) > 0 && dump->stats.guards > 0 &&
	    dump->stats.rows.count + dump->entry.heap_count >= stated_blocks(builder))
		return NULL;
	dump->entry.kind = HT_DUMP_SEQ;
	ht_buffer_printf(&text, "it lists only the blocks with sequence numbers from %" PRIu64,
			 window.low);
	if (window.high != UINT64_MAX)
		ht_buffer_printf(&text, " to %" PRIu64, window.high);
	if (!typed)
		ht_buffer_add_text(&text, ": the target used the last window again");
	HT_TRY(ht_buffer_check(&text));
	return dump->entry.complete ? set_shortfall(builder, ht_buffer_text(&text)) : NULL;
}

static bool lacks_a_heap(const struct ht_dump_builder *builder)
{
	// After a reboot the firmware may be another, so trust a dump that a prompt follows.
	if (builder->heap_count_boot != builder->boot.number && builder->dump.prompted)
		return false;
	return builder->dump.entry.heap_count < builder->heap_count;
}

static enum ht_dump_kind guess_part(const struct ht_open_dump *dump)
{
	bool titled = dump->title.kind == HT_DUMP_USED && !dump->title.ambiguous;

	if (titled || dump->request.has_kind)
		return ht_row_stats_has_sequences(&dump->stats) ? HT_DUMP_SEQ : HT_DUMP_UNKNOWN;
	return has_one_owner(&dump->stats) ? HT_DUMP_PID : HT_DUMP_UNKNOWN;
}

static struct ht_error *classify_used(struct ht_dump_builder *builder)
{
	struct ht_open_dump *dump = &builder->dump;
	struct ht_dump *entry = &dump->entry;

	HT_TRY(classify_window(builder));
	if (entry->shortfall)
		return NULL;
	if (lacks_a_heap(builder)) {
		entry->shortfall = ht_arena_printf(
			&builder->run->arena, "it has the table%s of only %zu of the %zu heaps",
			ht_plural(entry->heap_count), entry->heap_count, builder->heap_count);
		return entry->shortfall ? NULL : &ht_out_of_memory;
	}
	ht_scoped(ht_buffer) text = { 0 };
	const char *why = why_partial(builder, &text);
	HT_TRY(ht_buffer_check(&text));
	if (!why)
		return NULL;
	entry->kind = guess_part(dump);
	return set_shortfall(builder, why);
}

struct ht_error *ht_classify_dump(struct ht_dump_builder *builder)
{
	static const char *const parts[HT_DUMP_UNKNOWN + 1] = {
		[HT_DUMP_PID] = "it lists the blocks of one task only",
		[HT_DUMP_LEAK] = "it lists only the blocks of tasks that have exited",
		[HT_DUMP_BIGGEST] = "it lists only the biggest blocks",
		[HT_DUMP_FREE] = "it lists free blocks",
		[HT_DUMP_ORPHAN] = "it lists only the blocks next to free space",
		[HT_DUMP_MEMPOOL] = "it lists only the blocks that pools are carved from",
		[HT_DUMP_LOST] = "it lists only the blocks that nothing points to",
	};
	struct ht_dump *entry = &builder->dump.entry;

	if (entry->kind == HT_DUMP_USED && !builder->dump.title.alone)
		HT_TRY(classify_used(builder));
	if (!entry->shortfall && builder->dump.lacks_other_kind &&
	    entry->heap_count < builder->boot.whole_tables)
		entry->shortfall = "it lists one kind of RAM, where the last whole dump has two";
	if (!entry->shortfall)
		entry->shortfall = parts[entry->kind];
	entry->whole = !entry->shortfall;
	return NULL;
}
