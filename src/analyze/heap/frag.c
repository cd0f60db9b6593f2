#include "heaptally/analyze/heap/frag.h"

#include <inttypes.h>
#include <math.h>

#include "analyze/heap/failure.h"
#include "heaptally/analyze/heap/choose.h"
#include "heaptally/analyze/site.h"
#include "heaptally/base/number.h"
#include "heaptally/base/text.h"
#include "view/describe.h"

enum { SIZE_CLASSES = 63 };

static const struct ht_column size_columns[] = {
	{ "from", "From", HT_TYPE_BYTES },
	{ "below", "Below", HT_TYPE_BYTES },
	{ "blocks", "Blocks", HT_TYPE_COUNT },
	{ "bytes", "Bytes", HT_TYPE_BYTES },
	{ NULL, "Share", HT_TYPE_PERCENT, HT_COLUMN_BAR },
	{ 0 },
};

static const struct ht_column pin_columns[] = {
	{ "address", "Address", HT_TYPE_ADDRESS },
	{ "bytes", "Bytes", HT_TYPE_BYTES },
	{ "splits_bytes", "Splits", HT_TYPE_BYTES },
	{ "largest_if_freed", NULL, HT_TYPE_BYTES },
	{ "neighbours", NULL, HT_TYPE_COUNT },
	{ "pid", NULL, HT_TYPE_ID },
	{ "name", NULL, HT_TYPE_TEXT },
	{ "site", NULL, HT_TYPE_TEXT },
	{ NULL, "With", HT_TYPE_TEXT, HT_COLUMN_OPTIONAL },
	{ NULL, "Task", HT_TYPE_TEXT, HT_COLUMN_OPTIONAL },
	{ NULL, "Site", HT_TYPE_TEXT, HT_COLUMN_OPTIONAL | HT_COLUMN_STRONG },
	{ "frames", NULL, HT_TYPE_FRAMES },
	{ 0 },
};

static const struct ht_column heap_columns[] = {
	{ NULL, "", HT_TYPE_TEXT },
	{ "name", NULL, HT_TYPE_TEXT },
	{ "source", NULL, HT_TYPE_TEXT },
	{ "exact", NULL, HT_TYPE_BOOL },
	{ "free_bytes", "Free bytes", HT_TYPE_BYTES },
	{ "pool_free_bytes", "Of those, in pools", HT_TYPE_BYTES, HT_COLUMN_OPTIONAL },
	{ "free_blocks", "Free blocks", HT_TYPE_COUNT },
	{ "largest_free", "Largest free block", HT_TYPE_BYTES },
	{ "fragmentation_percent", "Fragmentation", HT_TYPE_PERCENT },
	{ "note", "", HT_TYPE_TEXT, HT_COLUMN_PROSE },
	{ "histogram", "Free blocks by size", HT_TYPE_TABLE, HT_COLUMN_OPTIONAL, size_columns },
	{ "pins", "Small blocks that split free space", HT_TYPE_TABLE, HT_COLUMN_CSV, pin_columns },
	{ 0 },
};

static const struct ht_column report_columns[] = {
	{ NULL, "", HT_TYPE_TEXT, HT_COLUMN_PROSE },
	{ "free_dump", NULL, HT_TYPE_RECORD, 0, ht_dump_columns },
	{ "dump", NULL, HT_TYPE_RECORD, 0, ht_dump_columns },
	{ "failures", "Failed allocations", HT_TYPE_TABLE, HT_COLUMN_OPTIONAL, ht_failure_columns },
	{ "heaps", "", HT_TYPE_TABLE, HT_COLUMN_SECTIONS | HT_COLUMN_CSV | HT_COLUMN_OPTIONAL,
	  heap_columns },
	{ 0 },
};

void ht_frag_deinit(struct ht_frag *frag)
{
	ht_snapshot_deinit(&frag->free.snapshot);
	ht_snapshot_deinit(&frag->beside_free.snapshot);
	ht_snapshot_deinit(&frag->last_whole.snapshot);
}

static const struct ht_dump *dump_of(const struct ht_held_dump *slot)
{
	return slot->held ? &slot->snapshot.dump : NULL;
}

static void hold(struct ht_held_dump *slot, struct ht_snapshot *snapshot)
{
	ht_snapshot_swap(&slot->snapshot, snapshot);
	slot->held = true;
}

static bool can_pair(const struct ht_dump *free, const struct ht_dump *used)
{
	return free && used && free->boot == used->boot && free->heap_count == used->heap_count;
}

static void offer_free(struct ht_frag *frag, struct ht_snapshot *snapshot)
{
	const struct ht_dump *dump = &snapshot->dump;
	const struct ht_dump *before = dump_of(&frag->free);

	if (before && before->complete && !dump->complete)
		return;
	hold(&frag->free, snapshot);
	dump = dump_of(&frag->free);
	if (can_pair(dump, dump_of(&frag->last_whole))) {
		hold(&frag->beside_free, &frag->last_whole.snapshot);
		frag->last_whole.held = false;
	}
	frag->beside_free.held = can_pair(dump, dump_of(&frag->beside_free));
}

struct ht_error *ht_frag_offer(void *frag, const struct ht_run *run, struct ht_snapshot *snapshot)
{
	struct ht_frag *self = frag;
	const struct ht_dump *dump = &snapshot->dump;
	const struct ht_dump *beside = dump_of(&self->beside_free);
	size_t number = snapshot->dump.index + 1;

	(void)run;
	if (dump->kind == HT_DUMP_FREE && (!self->number || number == self->number)) {
		offer_free(self, snapshot);
		return NULL;
	}
	if (!dump->whole || !dump->has_addresses || dump->traced)
		return NULL;
	// Of the dumps on either side of a free table, the nearer is the likelier fit.
	const struct ht_dump *free = dump_of(&self->free);
	if (can_pair(free, dump) &&
	    (!beside || (beside->index < free->index &&
			 dump->index - free->index < free->index - beside->index)))
		hold(&self->beside_free, snapshot);
	else if (!self->number || number <= self->number)
		hold(&self->last_whole, snapshot);
	return NULL;
}

/** A damaged free table serves only if it was asked for, or there is nothing else. */
const struct ht_snapshot *ht_frag_free(const struct ht_frag *frag)
{
	const struct ht_dump *dump = dump_of(&frag->free);
	bool has_whole = frag->beside_free.held || frag->last_whole.held;

	return dump && (dump->complete || frag->number || !has_whole) ? &frag->free.snapshot : NULL;
}

const struct ht_snapshot *ht_frag_used(const struct ht_frag *frag)
{
	if (ht_frag_free(frag) || !frag->last_whole.held)
		return frag->beside_free.held ? &frag->beside_free.snapshot : NULL;
	if (frag->number && frag->last_whole.snapshot.dump.index + 1 != frag->number)
		return NULL;
	return &frag->last_whole.snapshot;
}

bool ht_frag_is_possible(const struct ht_frag *frag, const struct ht_run *run)
{
	bool failed = ht_run_count_events(run, HT_EVENT_ALLOCATION_FAILED) > 0;

	return ht_frag_free(frag) || ht_frag_used(frag) || (failed && !frag->number);
}

static struct ht_error *explain_impossible(const struct ht_frag *frag, const struct ht_run *run)
{
	const char *file = ht_run_log_name(run);

	if (frag->number > run->dumps.count)
		return ht_dump_missing(run, frag->number);
	if (run->dumps.count && run->dumps.items[frag->number ? frag->number - 1 : 0].traced)
		return ht_error_input("%s is a trace, which leaves out older blocks and all "
				      "headers, so it cannot show the free space",
				      file);
	if (!frag->number)
		return ht_error_input("%s has no free table and no whole dump with addresses; "
				      "capture 'memdump' and 'memdump free'",
				      file);
	const struct ht_dump *dump = &run->dumps.items[frag->number - 1];
	return ht_error_input("dump %" PRIu64 " of %s cannot show the free space: %s", frag->number,
			      file, dump->whole ? "its rows have no addresses" : dump->shortfall);
}

static void put_histogram(struct ht_result *table, const struct ht_free_space *space)
{
	struct ht_amount classes[SIZE_CLASSES] = { 0 };

	ht_vector_for_each(run, &space->runs) {
		int class = run->size_bytes ? 63 - __builtin_clzll(run->size_bytes) : 0;
		ht_amount_add(&classes[HT_MIN(class, SIZE_CLASSES - 1)],
			      (struct ht_amount){ 1, run->size_bytes });
	}
	for (int class = 0; class < SIZE_CLASSES; class ++) {
		if (classes[class].count == 0)
			continue;
		ht_put_unsigned(table, UINT64_C(1) << class);
		ht_put_unsigned(table, UINT64_C(2) << class);
		ht_put_unsigned(table, classes[class].count);
		ht_put_unsigned(table, classes[class].weight);
		ht_put_real(table, ht_percent((double)classes[class].weight,
					      (double)(space->free_bytes - space->pooled.weight)));
	}
}

/** One heap on its way into the report. */
struct heap {
	const struct ht_frag_query *query;
	struct ht_free_space_query sources;
	/** The free table's dump, or else the used one. */
	const struct ht_dump *dump;
	struct ht_free_space space;
	uint64_t largest_bytes;
};

static void put_pin(struct ht_result *table, const struct heap *heap, const struct ht_pin *pin)
{
	const struct ht_run *run = heap->query->run;
	struct ht_site site = ht_site_find(run->stacks, heap->query->wrappers, pin->block.stack);
	struct ht_label task = { pin->block.pid,
				 ht_run_task_name(run, heap->sources.used->dump.index,
						  pin->block.pid) };
	ht_scoped(ht_buffer) text = { 0 };

	ht_put_address(table, pin->block.address);
	ht_put_unsigned(table, pin->block.size_bytes);
	ht_put_unsigned(table, pin->joined_bytes);
	ht_put_unsigned(table, HT_MAX(pin->run_if_freed_bytes, heap->largest_bytes));
	ht_put_unsigned(table, pin->neighbour_count);
	ht_put_pid(table, task.pid);
	ht_put_text(table, task.name);
	ht_put_text(table, site.function);
	if (pin->neighbour_count)
		ht_buffer_printf(&text, "%zu more", pin->neighbour_count);
	ht_put_buffer(table, &text);
	ht_buffer_clear(&text);
	if (task.pid != HT_PID_UNKNOWN)
		ht_task_describe(&text, task);
	ht_put_buffer(table, &text);
	ht_put_site_label(table, &site);
	ht_put_frames(table, run->stacks, pin->block.stack, site.frame_index);
}

static struct ht_error *put_pins(struct ht_result *table, const struct heap *heap)
{
	const struct ht_pin *pins = heap->space.pins.items;
	struct ht_stacks *stacks = heap->query->run->stacks;
	size_t shown = HT_MIN(heap->space.pins.count, heap->query->top);

	for (size_t i = 0; i < shown; i++)
		HT_TRY(ht_stacks_want(stacks, pins[i].block.stack));
	HT_TRY(ht_stacks_name(stacks));
	for (size_t i = 0; i < shown; i++)
		put_pin(table, heap, &pins[i]);
	if (!heap->sources.used)
		ht_result_set_note(table, "unknown: that takes a whole dump of the same boot");
	else if (shown == 0)
		ht_result_set_note(table, "none: too much lies between any two free runs");
	else if (shown < heap->space.pins.count)
		ht_result_set_note(table, "and %zu more; --top 0 shows all",
				   heap->space.pins.count - shown);
	return NULL;
}

static void put_title(struct ht_result *table, const struct heap *heap)
{
	size_t index = heap->sources.heap;
	const char *name = heap->dump->heaps[index].name;

	if (name)
		ht_put_textf(table, "Heap %s", name);
	else if (heap->dump->heap_count > 1)
		ht_put_textf(table, "Heap %zu of %zu", index + 1, heap->dump->heap_count);
	else
		ht_put_text(table, "Heap");
	ht_put_text(table, name);
}

/** Where the gaps are in doubt, the figures of `free` are better than theirs. */
static struct ht_error *put_figures(struct ht_result *table, struct heap *heap)
{
	const struct ht_free_space *space = &heap->space;
	const struct ht_heap_stat *stat = heap->sources.stat;
	bool by_stat =
		space->doubt && stat && stat->free_bytes >= 0 && stat->largest_free_bytes >= 0;
	bool exact = heap->dump->complete && (by_stat || !space->doubt);
	bool known = exact || space->runs.count;
	uint64_t free_bytes = by_stat ? (uint64_t)stat->free_bytes : space->free_bytes;
	int64_t blocks =
		by_stat ? stat->free_blocks : (int64_t)(space->runs.count + space->pooled.count);

	heap->largest_bytes = by_stat ? (uint64_t)stat->largest_free_bytes : space->largest_bytes;
	ht_put_text(table, heap->sources.free ? "free-table" : by_stat ? "free-command" : "gaps");
	ht_put_bool(table, exact);
	ht_put_integer_if(table, known, (int64_t)free_bytes);
	ht_put_integer_if(table, space->pooled.count, (int64_t)space->pooled.weight);
	ht_put_integer_if(table, known && blocks >= 0, blocks);
	ht_put_integer_if(table, known, (int64_t)heap->largest_bytes);
	ht_put_real(table,
		    exact ? 100 - ht_percent((double)heap->largest_bytes, (double)free_bytes) :
			    NAN);
	if (!space->doubt) {
		ht_put_text(table,
			    exact ? NULL : "The free table is damaged, so more may be free.");
		return NULL;
	}
	ht_put_textf(table,
		     "%s only the gaps between used blocks, and %s. 'memdump free' would "
		     "show all free blocks.",
		     by_stat ? "These figures are from 'free'. The tables below hold" :
			       "These figures count",
		     space->doubt);
	return ht_warn(heap->query->warnings, "free-space-estimated",
		       "%s:%" PRIu64 ": the gaps are not all of the free space: %s",
		       heap->dump->place.file, heap->dump->place.line, space->doubt);
}

static struct ht_error *put_heap(struct ht_result *table, struct heap *heap)
{
	const struct ht_dump *dump = heap->dump;

	heap->sources.stat = dump->heaps[heap->sources.heap].stat;
	struct ht_error *error = ht_free_space_find(&heap->sources, &heap->space);
	if (error)
		return ht_error_wrap(error, "%s:%" PRIu64, dump->place.file, dump->place.line);
	put_title(table, heap);
	HT_TRY(put_figures(table, heap));
	put_histogram(ht_put_child(table), &heap->space);
	return put_pins(ht_put_child(table), heap);
}

/** The heap may have changed a great deal since the last free table. */
static void add_later_dump(struct ht_buffer *text, const struct ht_frag *frag,
			   const struct ht_free_space_query *sources)
{
	size_t last = frag->last_whole.snapshot.dump.index;

	if (sources->free && frag->last_whole.held && last > sources->free->dump.index)
		ht_buffer_printf(text, ". The log goes on: --dump %zu shows the heap at its end",
				 last + 1);
}

static void put_sources(struct ht_result *report, const struct ht_frag *frag,
			const struct ht_free_space_query *sources)
{
	const struct ht_snapshot *const both[] = { sources->free, sources->used };
	const struct ht_snapshot *first = sources->free ? sources->free : sources->used;
	ht_scoped(ht_buffer) text = { 0 };

	if (first) {
		struct ht_place place = first->dump.place;
		ht_buffer_printf(&text, "Free space from %s dump %zu, at %s:%" PRIu64,
				 sources->free ? "the free table in" :
						 "the gaps between the blocks of",
				 first->dump.index + 1, ht_path_tail(place.file, 1), place.line);
		if (sources->free && sources->used)
			ht_buffer_printf(&text, "; used blocks from dump %zu",
					 sources->used->dump.index + 1);
		add_later_dump(&text, frag, sources);
		ht_buffer_add_text(&text, ". Fragmentation is the share of the free bytes that lie "
					  "outside the largest free block.");
	}
	ht_put_buffer(report, &text);
	for (size_t i = 0; i < HT_COUNT_OF(both); i++) {
		if (both[i])
			ht_put_dump(report, &both[i]->dump);
		else
			ht_put_unknown(report);
	}
}

struct ht_error *ht_frag_report(const struct ht_frag *frag, const struct ht_frag_query *query,
				struct ht_result **ret)
{
	const struct ht_run *run = query->run;
	struct ht_free_space_query sources = { ht_frag_free(frag), ht_frag_used(frag) };
	const struct ht_snapshot *basis = sources.free ? sources.free : sources.used;
	const struct ht_dump *dump = basis ? &basis->dump : NULL;
	const struct ht_dump *free = dump_of(&frag->free);
	ht_owned(ht_result) *report = NULL;

	if (!ht_frag_is_possible(frag, run))
		return explain_impossible(frag, run);
	if (free && !free->complete)
		HT_TRY(ht_warn(query->warnings, "incomplete-dump",
			       "%s:%" PRIu64 ": the free table lacks rows or its footer, so %s",
			       free->place.file, free->place.line,
			       sources.free ? "more may be free" : "it is passed over"));
	if (sources.used && !sources.free && !frag->number)
		HT_TRY(ht_dump_warn_of_passed_over(run, sources.used->dump.index, query->warnings));
	HT_TRY(ht_result_create(report_columns, &report));
	put_sources(report, frag, &sources);
	struct ht_result *failures = ht_put_child(report);
	struct ht_result *heaps = ht_put_child(report);

	if (!dump || dump->heap_count != 1)
		ht_put_failures(failures, run, (struct ht_space_at_dump){ SIZE_MAX }, query->top);
	for (; dump && sources.heap < dump->heap_count; sources.heap++) {
		struct heap heap = { query, sources, dump };
		struct ht_error *error = put_heap(heaps, &heap);
		if (!error && dump->heap_count == 1)
			ht_put_failures(failures, run,
					(struct ht_space_at_dump){ basis->dump.index, &heap.space },
					query->top);
		ht_free_space_deinit(&heap.space);
		HT_TRY(error);
	}
	HT_TRY(ht_result_check(report));
	*ret = ht_take(report);
	return NULL;
}
