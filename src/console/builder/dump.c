/* The open dump, and its snapshot. */
#include <inttypes.h>
#include <math.h>

#include "console/builder/state.h"

static void start_dump(struct ht_dump_builder *builder, enum ht_dump_kind kind)
{
	struct ht_open_dump *dump = &builder->dump;
	const struct ht_open_table *table = &builder->table;

	dump->open = true;
	dump->entry = table->dump;
	dump->entry.kind = kind;
	dump->entry.complete = true;
	dump->entry.traced = table->title.alone;
	dump->entry.place = table->entry.place;
	dump->first_table = builder->run->tables.count;
	dump->heap_stats = table->heap_stats;
	// The dump before this one may have turned out to start a new boot.
	dump->entry.boot = builder->boot.number;
	if (dump->entry.boot != table->dump.boot)
		dump->entry.events_before = builder->run->events.count;
	dump->title = table->title;
	dump->has_start = table->has_start;
	dump->request = table->request;
	dump->ranges.count = 0;
	dump->prompted = false;
	ht_row_stats_init(&dump->stats);
	builder->snapshot.blocks.count = 0;
}

static struct ht_error *take_rows(struct ht_dump_builder *builder, uint16_t heap)
{
	if (heap == 0) {
		HT_SWAP(builder->snapshot.blocks, builder->table.blocks);
		HT_SWAP(builder->dump.sums, builder->table.sums);
		return NULL;
	}
	ht_vector_for_each(block, &builder->table.blocks) {
		block->heap = heap;
		HT_TRY(ht_vector_push(&builder->snapshot.blocks, *block));
	}
	ht_vector_for_each(sum, &builder->table.sums)
		HT_TRY(ht_sums_add(&builder->dump.sums, ht_sum_pid(sum), sum->stack, sum->amount));
	return NULL;
}

struct ht_error *ht_dump_take_table(struct ht_dump_builder *builder)
{
	struct ht_open_dump *dump = &builder->dump;
	struct ht_open_table *table = &builder->table;
	const struct ht_row_stats *stats = &table->stats;
	enum ht_dump_kind kind = ht_table_kind(builder);

	if (dump->open && !ht_classify_same_dump(builder, kind))
		HT_TRY(ht_dump_close(builder));
	if (dump->open)
		dump->entry.cut_backtraces += table->dump.cut_backtraces;
	else
		start_dump(builder, kind);
	if (stats->rows.weight > INT64_MAX - dump->stats.rows.weight)
		return ht_error_input("the sizes are too large to be real: their sum overflows");

	uint16_t heap = (uint16_t)dump->entry.heap_count++;
	struct ht_heap_range range = { stats->low_address, stats->high_address, stats->rows.count,
				       ht_row_stats_is_guarded(stats) };
	table->entry.mended_rows = table->notes.rejoined_rows;
	table->entry.heap_name = table->notes.heap_name;
	if (table->notes.stat &&
	    !(table->entry.stat = ht_arena_copy(&builder->run->arena, table->notes.stat,
						sizeof(*table->notes.stat))))
		return &ht_out_of_memory;
	dump->lacks_other_kind = table->notes.lacks_other_kind;
	table->entry.dump = builder->run->dumps.count;
	HT_TRY(ht_vector_push(&builder->run->tables, table->entry));
	HT_TRY(ht_vector_push(&dump->ranges, range));
	ht_row_stats_merge(&dump->stats, stats);
	dump->entry.frame_digits = HT_MAX(dump->entry.frame_digits, table->notes.frame_digits);
	dump->end_seconds = table->entry.has_footer ? ht_events_seconds(builder) : NAN;
	HT_TRY(ht_classify_note_table(builder));
	HT_TRY(take_rows(builder, heap));
	return table->title.alone && !table->notes.may_be_continued ? ht_dump_close(builder) : NULL;
}

/** The profile takes the sums over, once each has a label in place of its pid. */
static struct ht_error *build_profile(struct ht_dump_builder *builder)
{
	struct ht_sums *sums = &builder->dump.sums;

	HT_TRY(ht_profile_create(builder->run->stacks, HT_UNIT_BYTES, &builder->snapshot.profile));
	struct ht_profile *profile = builder->snapshot.profile;
	ht_vector_for_each(sum, sums)
		HT_TRY(ht_profile_label(profile, (struct ht_label){ .pid = ht_sum_pid(sum) },
					&sum->label));
	HT_SWAP(profile->shares.items, sums->items);
	HT_SWAP(profile->shares.count, sums->count);
	HT_SWAP(profile->shares.capacity, sums->capacity);
	// ht_dump_take_table() has seen to it that this does not overflow.
	profile->total = builder->dump.entry.total;
	return NULL;
}

static void sum_up(struct ht_open_dump *dump)
{
	struct ht_dump *entry = &dump->entry;

	ht_vector_for_each(sum, &dump->sums) {
		ht_amount_add(&entry->total, sum->amount);
		if (sum->stack != HT_STACK_EMPTY)
			entry->blocks_with_backtrace += sum->amount.count;
		entry->has_owners |= ht_sum_pid(sum) != HT_PID_UNKNOWN;
	}
	entry->lost_backtraces = dump->stats.lost_backtraces;
	entry->corrupt_blocks = dump->stats.corrupt_blocks;
	entry->has_addresses = ht_row_stats_has_addresses(&dump->stats);
	entry->task_pid = dump->stats.low_pid;
}

/** The heaps' totals are listed in the order of their tables. */
static struct ht_error *describe_heaps(struct ht_dump_builder *builder)
{
	struct ht_open_dump *dump = &builder->dump;
	struct ht_run *run = builder->run;
	size_t count = dump->entry.heap_count;
	struct ht_heap *heaps = ht_arena_new(&run->arena, struct ht_heap, count);

	if (!heaps)
		return &ht_out_of_memory;
	dump->entry.heaps = heaps;
	dump->entry.has_footers = true;
	for (size_t i = 0; i < count; i++) {
		struct ht_table *table = &run->tables.items[dump->first_table + i];
		if (count == builder->boot.heap_stat_count)
			table->heap_name =
				run->heap_stats.items[builder->boot.first_heap_stat + i].name;
		heaps[i] = (struct ht_heap){ table->heap_name, table->rows, table->stat };
		dump->entry.has_footers &= table->has_footer;
		dump->entry.mended_rows += table->mended_rows;
		if (table->footer_blocks > (int64_t)table->rows.count &&
		    table->footer_bytes > (int64_t)table->rows.weight &&
		    table->footer_bytes <= UINT32_MAX)
			ht_amount_add(&dump->entry.missing,
				      (struct ht_amount){
					      (uint64_t)table->footer_blocks - table->rows.count,
					      (uint64_t)table->footer_bytes - table->rows.weight });
		if (dump->heap_stats.count < count || table->stat)
			continue;
		heaps[i].stat = ht_arena_copy(&run->arena,
					      &run->heap_stats.items[dump->heap_stats.first + i],
					      sizeof(*heaps[i].stat));
		if (!heaps[i].stat)
			return &ht_out_of_memory;
	}
	return NULL;
}

/** Moves the open dump to a new boot if its uptime or its sequence numbers have started again. */
static struct ht_error *check_restart(struct ht_dump_builder *builder)
{
	struct ht_open_dump *dump = &builder->dump;
	const char *sign = builder->boot.uptime_repeats ? "its uptime started again" :
							  "its sequence numbers started again";
	bool restarted = false;

	HT_TRY(ht_repeats_check(builder, &restarted));
	// The newest blocks may just have been freed; but then all that is left was there before.
	restarted |= dump->entry.whole && ht_row_stats_has_sequences(&dump->stats) &&
		     ht_events_sequence_fell(&builder->boot, dump->stats.high_sequence) &&
		     !ht_row_stats_could_be_part(&dump->stats, &builder->boot.whole);
	if (!restarted)
		return NULL;
	HT_TRY(ht_events_start_boot(builder, dump->entry.place, sign));
	builder->boot.used = true;
	dump->entry.boot = builder->boot.number;
	dump->entry.events_before = builder->run->events.count;
	return NULL;
}

/** A heap that the first dump lacks is noticed only when the next dump has more heaps. */
static struct ht_error *warn_of_missed_heap(struct ht_dump_builder *builder)
{
	const struct ht_boot *boot = &builder->boot;
	size_t heaps = builder->dump.entry.heap_count;

	if (!boot->unconfirmed.line || builder->dump.title.alone || heaps <= boot->whole_tables)
		return NULL;
	return ht_warn(builder->warnings, "incomplete-dump",
		       "%s:%" PRIu64 ": this dump passed for whole, but has only %zu of the %zu "
		       "heaps that the next one has; cut it from the log",
		       boot->unconfirmed.file, boot->unconfirmed.line, boot->whole_tables, heaps);
}

/** What no report on the blocks would tell by itself. */
static struct ht_error *warn_of_contents(struct ht_dump_builder *builder)
{
	const struct ht_dump *dump = &builder->dump.entry;

	if (dump->cut_backtraces && !ht_warnings_find(builder->warnings, "cut-backtraces"))
		HT_TRY(ht_warn(
			builder->warnings, "cut-backtraces",
			"%s:%" PRIu64 ": rows are cut at the window's edge, so their "
			"backtraces lack the outer frames; turn on line wrap, or log to a file",
			builder->first_cut.file, builder->first_cut.line));
	if (dump->kind != HT_DUMP_LOST || !dump->total.count ||
	    ht_warnings_find(builder->warnings, "lost-blocks"))
		return NULL;
	return ht_warn(builder->warnings, "lost-blocks",
		       "%s:%" PRIu64 ": the target's leak checker lists blocks that nothing points "
		       "to; 'heaptally heap --dump %zu' shows them",
		       dump->place.file, dump->place.line, builder->run->dumps.count + 1);
}

static void remember_whole(struct ht_dump_builder *builder)
{
	const struct ht_open_dump *dump = &builder->dump;
	bool confirmed = dump->request.command || dump->heap_stats.count > 0;

	builder->boot.unconfirmed = confirmed ? (struct ht_place){ 0 } : dump->entry.place;
	builder->boot.oldest_stayed = builder->boot.whole_tables > 0 &&
				      builder->boot.whole.low_sequence == dump->stats.low_sequence;
	builder->boot.whole = builder->dump.stats;
	builder->boot.first_heap_address = builder->dump.ranges.items[0].low;
	builder->boot.whole_tables = builder->dump.entry.heap_count;
	builder->heap_count = builder->dump.entry.heap_count;
	builder->heap_count_boot = builder->boot.number;
}

struct ht_error *ht_dump_close(struct ht_dump_builder *builder)
{
	struct ht_open_dump *dump = &builder->dump;
	struct ht_snapshot *snapshot = &builder->snapshot;

	if (!dump->open)
		return NULL;
	dump->open = false;
	sum_up(dump);
	HT_TRY(describe_heaps(builder));
	HT_TRY(ht_classify_dump(builder));
	HT_TRY(check_restart(builder));
	HT_TRY(ht_workload_see_dump(builder));
	HT_TRY(warn_of_contents(builder));
	if (dump->entry.whole) {
		HT_TRY(warn_of_missed_heap(builder));
		remember_whole(builder);
	}
	dump->entry.index = builder->run->dumps.count;
	snapshot->dump = dump->entry;
	HT_TRY(ht_vector_push(&builder->run->dumps, dump->entry));
	if (!builder->options.on_dump)
		return NULL;
	if (builder->options.detail & HT_DETAIL_PROFILE)
		HT_TRY(build_profile(builder));
	ht_sums_deinit(&dump->sums);
	HT_TRY(builder->options.on_dump(builder->options.context, builder->run, snapshot));
	ht_profile_destroy(ht_take(snapshot->profile));
	return NULL;
}

struct ht_error *ht_dump_close_if_full(struct ht_dump_builder *builder)
{
	if (builder->table.open || builder->dump.entry.heap_count < builder->heap_count)
		return NULL;
	return ht_dump_close(builder);
}
