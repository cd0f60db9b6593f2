/*
 * Which tables make a dump, what kind it is, and whether it is whole.
 *
 * No table names its heap, and a part of the heap can stand under the title of all of it, so the
 * title and the echoed command are held against what the rows and the earlier dumps show.
 */
#include <inttypes.h>

#include "console/builder/state.h"
#include "heaptally/base/number.h"

enum {
	MOST_HEAPS = 256,
	/** One command prints its tables without a pause. */
	LONGEST_PAUSE_SECONDS = 3,
	/** Two heaps do not have this many blocks and the very same number by chance. */
	TELLING_BLOCK_COUNT = 20,
	/** A heap's oldest blocks are from the start-up, and this many are not freed at once. */
	TELLING_OLD_BLOCKS = 4,
};

static bool has_one_owner(const struct ht_survey *survey)
{
	return ht_survey_has_owners(survey) && survey->low_pid == survey->high_pid;
}

enum ht_dump_kind ht_verdict_table_kind(const struct ht_open_table *table)
{
	const struct ht_request *request = &table->request;
	bool vague = table->title.vague;

	if (table->title.kind != HT_DUMP_UNKNOWN && !vague)
		return table->title.kind;
	if (!request->has_kind || (vague && request->kind == HT_DUMP_FREE))
		return HT_DUMP_USED;
	if (request->kind == HT_DUMP_PID && table->survey.low_pid < table->survey.high_pid)
		return HT_DUMP_USED;
	return request->kind;
}

/** A heap's first and last blocks stay where they are. */
static bool repeats_a_heap(const struct ht_open_dump *dump, const struct ht_survey *survey)
{
	ht_vector_for_each(reach, &dump->reaches) {
		if (reach->low <= reach->high &&
		    (reach->low == survey->low_address || reach->high == survey->high_address))
			return true;
	}
	return false;
}

/** One heap may lie between another's regions or in one of its blocks: only guards prove that. */
static bool is_surely_another_heap(const struct ht_open_dump *dump, const struct ht_survey *survey)
{
	ht_vector_for_each(reach, &dump->reaches) {
		if (!reach->guarded)
			return false;
	}
	return ht_survey_is_guarded(survey);
}

static bool lies_apart(const struct ht_open_dump *dump, const struct ht_survey *survey)
{
	ht_vector_for_each(reach, &dump->reaches) {
		if (reach->low > reach->high ||
		    (reach->low <= survey->high_address && survey->low_address <= reach->high) ||
		    (reach->blocks == survey->rows.count && reach->blocks >= TELLING_BLOCK_COUNT))
			return false;
	}
	return ht_survey_has_addresses(survey);
}

static bool selects_other_blocks(const struct ht_open_dump *dump, const struct ht_open_table *table)
{
	const struct ht_survey *ours = &dump->survey;
	const struct ht_survey *theirs = &table->survey;

	// A title may be torn, so its name does not outweigh the command.
	if (dump->entry.task_name != table->title.task_name && !table->request.once)
		return true;
	if (ours->rows.count == 0 || theirs->rows.count == 0)
		return false;
	return ht_survey_has_owners(ours) != ht_survey_has_owners(theirs) ||
	       (dump->entry.kind == HT_DUMP_PID && ours->low_pid != theirs->low_pid);
}

bool ht_verdict_joins(const struct ht_ledger *ledger, enum ht_dump_kind kind)
{
	const struct ht_open_dump *dump = &ledger->dump;
	const struct ht_open_table *table = &ledger->table;
	const struct ht_survey *survey = &table->survey;
	size_t count = dump->entry.heap_count;

	if (table->title.alone || kind != dump->entry.kind || count == MOST_HEAPS ||
	    selects_other_blocks(dump, table) || repeats_a_heap(dump, survey))
		return false;
	// The heaps keep their order, so the first starts a dump even if the last one lost a table.
	if (ledger->boot.whole_tables > 1 && !table->request.once &&
	    ht_survey_has_addresses(survey) &&
	    survey->low_address == ledger->boot.first_heap_address)
		return false;
	if (!table->request.once && table->dump.seconds - dump->end_seconds > LONGEST_PAUSE_SECONDS)
		return false;
	if (is_surely_another_heap(dump, survey))
		return true;
	if (table->request.once && (ledger->heap_count == 0 || lies_apart(dump, survey)))
		return true;
	if (ledger->heap_count > 0)
		return count < ledger->heap_count;
	return lies_apart(dump, survey);
}

static void describe_footer(struct ht_buffer *text, const struct ht_open_table *table)
{
	const struct ht_table *entry = &table->entry;
	uint64_t line = entry->place.line;

	if (!entry->has_footer) {
		ht_buffer_printf(text,
				 "the table at line %" PRIu64 " breaks off after line %" PRIu64
				 ", with no footer",
				 line, table->notes.last_line);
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

static struct ht_error *fall_short(struct ht_ledger *ledger, const char *why)
{
	return ht_ledger_keep(ledger, ht_span_of(why), &ledger->dump.entry.shortfall);
}

struct ht_error *ht_verdict_note_table(struct ht_ledger *ledger)
{
	const struct ht_open_table *table = &ledger->table;
	struct ht_dump *dump = &ledger->dump.entry;
	uint64_t damaged = table->entry.damaged_lines;
	ht_scoped(ht_buffer) text = { 0 };

	if (!dump->lost_backtrace_line)
		dump->lost_backtrace_line = table->dump.lost_backtrace_line;
	if (table->notes.needs_no_footer)
		dump->complete = table->entry.complete;
	if (table->entry.complete == dump->complete && table->notes.omission && !dump->shortfall)
		return fall_short(ledger, table->notes.omission);
	if (table->entry.complete || !dump->complete)
		return NULL;
	dump->complete = false;
	describe_footer(&text, table);
	if (table->notes.omission)
		ht_buffer_printf(&text, " (%s)", table->notes.omission);
	else if (!table->notes.has_start)
		ht_buffer_add_text(&text, " (its start was not captured)");
	else if (damaged == 1)
		ht_buffer_printf(&text, " (line %" PRIu64 " is damaged)",
				 table->notes.first_damaged_line);
	else if (damaged > 1)
		ht_buffer_printf(&text,
				 " (%" PRIu64 " lines are damaged, from line %" PRIu64 " on)",
				 damaged, table->notes.first_damaged_line);
	HT_TRY(ht_buffer_check(&text));
	dump->shortfall = ht_arena_copy(&ledger->run->arena, text.items, text.count);
	return dump->shortfall ? NULL : &ht_out_of_memory;
}

static bool fits_window(const struct ht_survey *survey, struct ht_window window)
{
	if (!window.set || (window.low == 0 && window.high >= UINT32_MAX))
		return false;
	if (survey->rows.count == 0)
		return true;
	return ht_survey_has_sequences(survey) && survey->low_sequence >= window.low &&
	       survey->high_sequence <= window.high;
}

/** The blocks in use by the `free` just before the dump; 0 if unknown. */
static uint64_t blocks_by_free(const struct ht_ledger *ledger)
{
	struct ht_stat_range stats = ledger->dump.stats;
	uint64_t blocks = 0;

	for (size_t i = 0; i < stats.count; i++) {
		int64_t used = ledger->run->heap_stats.items[stats.first + i].used_blocks;
		blocks += (uint64_t)HT_MIN(HT_MAX(used, 0), UINT32_MAX);
	}
	return blocks;
}

/** Whether the blocks that were the oldest in the last two whole dumps are all gone. */
static bool lacks_lasting_blocks(const struct ht_ledger *ledger)
{
	const struct ht_survey *before = &ledger->boot.whole;
	const struct ht_survey *now = &ledger->dump.survey;
	uint64_t gone = 0;

	if (!ledger->boot.oldest_stayed || !ht_survey_has_sequences(now) ||
	    ledger->boot.sequences_wrap || now->low_sequence <= before->low_sequence ||
	    (blocks_by_free(ledger) > 0 &&
	     now->rows.count + ledger->dump.entry.heap_count >= blocks_by_free(ledger)))
		return false;
	uint64_t span = HT_MIN(now->low_sequence - before->low_sequence, HT_SEQUENCE_WORDS * 64ULL);
	for (uint64_t i = 0; i < span && gone < TELLING_OLD_BLOCKS; i++) {
		uint64_t sequence = before->low_sequence + i;
		gone += before->sequences[sequence / 64 % HT_SEQUENCE_WORDS] >> sequence % 64 & 1;
	}
	return gone == TELLING_OLD_BLOCKS;
}

/** Why rows that pass for all used blocks cannot be; NULL if nothing speaks against them. */
static const char *doubt(const struct ht_ledger *ledger)
{
	const struct ht_open_dump *dump = &ledger->dump;
	const struct ht_survey *now = &dump->survey;
	const struct ht_survey *before = &ledger->boot.whole;
	bool comparable = ledger->boot.whole_tables == dump->entry.heap_count;
	bool unasked = !dump->request.has_kind;

	if (unasked && dump->title.vague && has_one_owner(now))
		return "it lists the blocks of one task only";
	if (comparable && now->guards + now->corrupt_blocks < before->guards)
		return "it lacks the guard blocks that the last whole dump has";
	if (now->guards >= 2 * dump->entry.heap_count)
		return NULL;
	if (unasked && dump->title.kind == HT_DUMP_UNKNOWN && has_one_owner(now))
		return "it has no title, and lists the blocks of one task only";
	if (now->rows.count * 2 < blocks_by_free(ledger))
		return "it lists under half of the blocks that `free` counts";
	if (unasked && comparable && now->rows.count * 2 < before->rows.count &&
	    now->low_sequence > before->low_sequence)
		return "it lacks the oldest blocks of the last whole dump, and most others";
	if (unasked && comparable && lacks_lasting_blocks(ledger))
		return "it lacks the oldest blocks, which the last two whole dumps have";
	return NULL;
}

static struct ht_error *judge_window(struct ht_ledger *ledger)
{
	struct ht_open_dump *dump = &ledger->dump;
	bool typed = dump->request.window.set;
	struct ht_window window = typed ? dump->request.window : ledger->boot.window;
	ht_scoped(ht_buffer) text = { 0 };

	if (!fits_window(&dump->survey, window))
		return NULL;
	// A window from 0 hides only newer blocks: `free` can show that there are none.
	if (!typed && blocks_by_free(ledger) > 0 && dump->survey.guards > 0 &&
	    dump->survey.rows.count + dump->entry.heap_count >= blocks_by_free(ledger))
		return NULL;
	dump->entry.kind = HT_DUMP_SEQ;
	ht_buffer_printf(&text, "it lists only the blocks with sequence numbers from %" PRIu64,
			 window.low);
	if (window.high != UINT64_MAX)
		ht_buffer_printf(&text, " to %" PRIu64, window.high);
	if (!typed)
		ht_buffer_add_text(&text, ": the target used the last window again");
	HT_TRY(ht_buffer_check(&text));
	return dump->entry.complete ? fall_short(ledger, ht_buffer_text(&text)) : NULL;
}

static bool lacks_a_heap(const struct ht_ledger *ledger)
{
	// After a reboot the firmware may be another, so a dump that the shell saw out is believed.
	if (ledger->heap_count_boot != ledger->boot.number && ledger->dump.prompted)
		return false;
	return ledger->dump.entry.heap_count < ledger->heap_count;
}

static enum ht_dump_kind guess_part(const struct ht_open_dump *dump)
{
	bool titled = dump->title.kind == HT_DUMP_USED && !dump->title.vague;

	if (titled || dump->request.has_kind)
		return ht_survey_has_sequences(&dump->survey) ? HT_DUMP_SEQ : HT_DUMP_UNKNOWN;
	return has_one_owner(&dump->survey) ? HT_DUMP_PID : HT_DUMP_UNKNOWN;
}

static struct ht_error *judge_used(struct ht_ledger *ledger)
{
	struct ht_open_dump *dump = &ledger->dump;
	struct ht_dump *entry = &dump->entry;

	HT_TRY(judge_window(ledger));
	if (entry->shortfall)
		return NULL;
	if (lacks_a_heap(ledger)) {
		entry->shortfall = ht_arena_printf(
			&ledger->run->arena, "it has the table%s of only %zu of the %zu heaps",
			ht_plural(entry->heap_count), entry->heap_count, ledger->heap_count);
		return entry->shortfall ? NULL : &ht_out_of_memory;
	}
	entry->shortfall = doubt(ledger);
	if (entry->shortfall)
		entry->kind = guess_part(dump);
	return NULL;
}

struct ht_error *ht_verdict_judge(struct ht_ledger *ledger)
{
	static const char *const parts[HT_DUMP_UNKNOWN + 1] = {
		[HT_DUMP_PID] = "it lists the blocks of one task only",
		[HT_DUMP_LEAK] = "it lists only the blocks of tasks that have exited",
		[HT_DUMP_BIGGEST] = "it lists only the biggest blocks",
		[HT_DUMP_FREE] = "it lists free blocks",
		[HT_DUMP_ORPHAN] = "it lists only the blocks next to free space",
		[HT_DUMP_MEMPOOL] = "it lists only the blocks that pools are carved from",
	};
	struct ht_dump *entry = &ledger->dump.entry;

	if (entry->kind == HT_DUMP_USED && !ledger->dump.title.alone)
		HT_TRY(judge_used(ledger));
	if (!entry->shortfall)
		entry->shortfall = parts[entry->kind];
	entry->whole = !entry->shortfall;
	return NULL;
}
