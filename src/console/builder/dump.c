/* The open dump, and its snapshot. */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "console/builder/state.h"

#define SWAP(a, b)                       \
	do {                             \
		__typeof__(a) held_ = a; \
		(a) = (b);               \
		(b) = held_;             \
	} while (0)

static void start_dump(struct ht_ledger *ledger, enum ht_dump_kind kind)
{
	struct ht_open_dump *dump = &ledger->dump;
	const struct ht_open_table *table = &ledger->table;

	dump->open = true;
	dump->entry = table->dump;
	dump->entry.kind = kind;
	dump->entry.complete = true;
	dump->entry.traced = table->title.alone;
	dump->entry.place = table->entry.place;
	dump->first_table = ledger->run->tables.count;
	dump->stats = table->stats;
	// The dump before this one may have turned out to start a new boot.
	dump->entry.boot = ledger->boot.number;
	if (dump->entry.boot != table->dump.boot)
		dump->entry.events_before = ledger->run->events.count;
	dump->title = table->title;
	dump->request = table->request;
	dump->reaches.count = 0;
	dump->prompted = false;
	ht_survey_init(&dump->survey);
	ledger->snapshot.blocks.count = 0;
}

static struct ht_error *take_blocks(struct ht_ledger *ledger, uint16_t heap)
{
	struct ht_blocks *from = &ledger->table.blocks;
	__typeof__(ledger->snapshot.blocks) *to = &ledger->snapshot.blocks;

	if (heap == 0) {
		SWAP(to->items, from->items);
		SWAP(to->count, from->count);
		SWAP(to->capacity, from->capacity);
		return NULL;
	}
	ht_vector_for_each(block, from) {
		block->heap = heap;
		HT_TRY(ht_vector_push(to, *block));
	}
	return NULL;
}

static struct ht_error *take_sums(struct ht_ledger *ledger, uint16_t heap)
{
	if (heap == 0) {
		SWAP(ledger->dump.sums, ledger->table.sums);
		return NULL;
	}
	ht_vector_for_each(sum, &ledger->table.sums)
		HT_TRY(ht_sums_add(&ledger->dump.sums, sum->pid, sum->stack, sum->amount));
	return NULL;
}

struct ht_error *ht_dump_take_table(struct ht_ledger *ledger)
{
	struct ht_open_dump *dump = &ledger->dump;
	struct ht_open_table *table = &ledger->table;
	const struct ht_survey *survey = &table->survey;
	enum ht_dump_kind kind = ht_verdict_table_kind(table);

	if (dump->open && !ht_verdict_joins(ledger, kind))
		HT_TRY(ht_dump_close(ledger));
	if (!dump->open)
		start_dump(ledger, kind);
	if (survey->rows.weight > INT64_MAX - dump->survey.rows.weight)
		return ht_error_input("the sizes are too large to be real: their sum overflows");

	uint16_t heap = (uint16_t)dump->entry.heap_count++;
	struct ht_reach reach = { survey->low_address, survey->high_address, survey->rows.count,
				  ht_survey_is_guarded(survey) };
	table->entry.dump = ledger->run->dumps.count;
	HT_TRY(ht_vector_push(&ledger->run->tables, table->entry));
	HT_TRY(ht_vector_push(&dump->reaches, reach));
	ht_survey_merge(&dump->survey, survey);
	dump->entry.frame_digits = HT_MAX(dump->entry.frame_digits, table->dump.frame_digits);
	dump->end_seconds = table->entry.has_footer ? ht_boot_seconds(ledger) : NAN;
	HT_TRY(ht_verdict_note_table(ledger));
	HT_TRY(take_blocks(ledger, heap));
	HT_TRY(take_sums(ledger, heap));
	return table->title.alone ? ht_dump_close(ledger) : NULL;
}

static struct ht_error *build_profile(struct ht_ledger *ledger)
{
	const struct ht_sums *sums = &ledger->dump.sums;
	struct ht_profile **profile = &ledger->snapshot.profile;
	uint32_t label = 0;

	HT_TRY(ht_profile_create(ledger->run->stacks, HT_UNIT_BYTES, profile));
	HT_TRY(ht_vector_reserve(&(*profile)->shares, sums->count));
	ht_vector_for_each(sum, sums) {
		HT_TRY(ht_profile_label(*profile, (struct ht_label){ .pid = sum->pid }, &label));
		HT_TRY(ht_profile_add_new(*profile, sum->stack, label, sum->amount));
	}
	return NULL;
}

static void sum_up(struct ht_open_dump *dump)
{
	struct ht_dump *entry = &dump->entry;

	ht_vector_for_each(sum, &dump->sums) {
		ht_amount_add(&entry->total, sum->amount);
		if (sum->stack != HT_STACK_EMPTY)
			entry->blocks_with_backtrace += sum->amount.count;
		entry->has_owners |= sum->pid != HT_PID_UNKNOWN;
	}
	entry->lost_backtraces = dump->survey.lost_backtraces;
	entry->corrupt_blocks = dump->survey.corrupt_blocks;
	entry->has_addresses = ht_survey_has_addresses(&dump->survey);
	entry->task_pid = dump->survey.low_pid;
}

/** `free` lists the heaps in the order of their tables. */
static struct ht_error *describe_heaps(struct ht_ledger *ledger)
{
	struct ht_open_dump *dump = &ledger->dump;
	struct ht_run *run = ledger->run;
	size_t count = dump->entry.heap_count;
	struct ht_heap *heaps = ht_arena_new(&run->arena, struct ht_heap, count);

	if (!heaps)
		return &ht_out_of_memory;
	dump->entry.heaps = heaps;
	dump->entry.has_footers = true;
	for (size_t i = 0; i < count; i++) {
		struct ht_table *table = &run->tables.items[dump->first_table + i];
		if (count == ledger->boot.heap_stat_count)
			table->heap_name =
				run->heap_stats.items[ledger->boot.first_heap_stat + i].name;
		heaps[i] = (struct ht_heap){ table->heap_name, table->rows };
		dump->entry.has_footers &= table->has_footer;
		dump->entry.mended_rows += table->mended_rows;
		if (dump->stats.count < count)
			continue;
		heaps[i].stat =
			ht_arena_copy(&run->arena, &run->heap_stats.items[dump->stats.first + i],
				      sizeof(*heaps[i].stat));
		if (!heaps[i].stat)
			return &ht_out_of_memory;
	}
	return NULL;
}

/** The first dump has nothing to be held against, so only the next can show what it lacks. */
static struct ht_error *warn_of_missed_heap(struct ht_ledger *ledger)
{
	const struct ht_boot *boot = &ledger->boot;
	size_t heaps = ledger->dump.entry.heap_count;

	if (!boot->unvouched.line || heaps <= boot->whole_tables)
		return NULL;
	return ht_warn(ledger->warnings, "incomplete-dump",
		       "%s:%" PRIu64 ": this dump passed for whole, but has only %zu of the %zu "
		       "heaps that the next one has; cut it from the log",
		       boot->unvouched.file, boot->unvouched.line, boot->whole_tables, heaps);
}

static void remember_whole(struct ht_ledger *ledger)
{
	const struct ht_open_dump *dump = &ledger->dump;
	bool vouched = dump->request.command || dump->stats.count > 0;

	ledger->boot.unvouched = vouched ? (struct ht_place){ 0 } : dump->entry.place;
	ledger->boot.oldest_stayed = ledger->boot.whole_tables > 0 &&
				     ledger->boot.whole.low_sequence == dump->survey.low_sequence;
	ledger->boot.whole = ledger->dump.survey;
	ledger->boot.first_heap_address = ledger->dump.reaches.items[0].low;
	ledger->boot.whole_tables = ledger->dump.entry.heap_count;
	ledger->heap_count = ledger->dump.entry.heap_count;
	ledger->heap_count_boot = ledger->boot.number;
}

struct ht_error *ht_dump_close(struct ht_ledger *ledger)
{
	struct ht_open_dump *dump = &ledger->dump;
	struct ht_snapshot *snapshot = &ledger->snapshot;

	if (!dump->open)
		return NULL;
	dump->open = false;
	sum_up(dump);
	HT_TRY(describe_heaps(ledger));
	HT_TRY(ht_verdict_judge(ledger));
	if (dump->entry.whole) {
		HT_TRY(ht_boot_see_sequences(ledger));
		HT_TRY(warn_of_missed_heap(ledger));
		remember_whole(ledger);
	}
	dump->entry.index = ledger->run->dumps.count;
	snapshot->dump = dump->entry;
	HT_TRY(ht_vector_push(&ledger->run->dumps, dump->entry));
	if (!ledger->options.on_dump)
		return NULL;
	if (ledger->options.detail & HT_DETAIL_PROFILE)
		HT_TRY(build_profile(ledger));
	ht_sums_deinit(&dump->sums);
	HT_TRY(ledger->options.on_dump(ledger->options.context, ledger->run, snapshot));
	ht_profile_destroy(ht_take(snapshot->profile));
	return NULL;
}

struct ht_error *ht_dump_close_if_full(struct ht_ledger *ledger)
{
	if (ledger->table.open || ledger->dump.entry.heap_count < ledger->heap_count)
		return NULL;
	return ht_dump_close(ledger);
}
