#include "heaptally/view/reports.h"

#include <inttypes.h>
#include <math.h>

#include "heaptally/base/number.h"
#include "heaptally/base/text.h"
#include "view/cut.h"
#include "view/describe.h"

static const struct ht_column failure_columns[] = {
	{ "file", NULL, HT_TYPE_TEXT },
	{ "line", "Line", HT_TYPE_ID },
	{ "request_bytes", "Request", HT_TYPE_BYTES },
	{ "free_bytes", "Free", HT_TYPE_BYTES },
	{ "largest_free", "Largest free", HT_TYPE_BYTES },
	{ "cause", "Cause", HT_TYPE_TEXT, HT_COLUMN_STRONG },
	{ "explanation", "", HT_TYPE_TEXT, HT_COLUMN_PROSE },
	{ 0 },
};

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
	{ "failures", "Failed allocations", HT_TYPE_TABLE, HT_COLUMN_OPTIONAL, failure_columns },
	{ "heaps", "", HT_TYPE_TABLE, HT_COLUMN_SECTIONS | HT_COLUMN_CSV | HT_COLUMN_OPTIONAL,
	  heap_columns },
	{ 0 },
};

/** Adds the sentence for a failure's cause. Gives the cause's name, or NULL if it is unknown. */
static const char *add_cause(struct ht_buffer *text, const struct ht_event *event,
			     const struct ht_failure *failure)
{
	const struct ht_heap_stat *heap = &failure->heap;
	const char *advice = event->rtos ? event->rtos->advice.failure_summary : NULL;
	uint64_t request = event->request_bytes;

	switch (failure->cause) {
	case HT_FAILURE_UNKNOWN:
		ht_buffer_printf(text, "The log does not say what was free at that moment%s%s.",
				 advice ? "; " : "", advice ?: "");
		break;
	case HT_FAILURE_TOO_LARGE:
		ht_buffer_printf(text,
				 "The request is larger than the whole heap of %s bytes, so "
				 "freeing memory would not help.",
				 ht_grouped(heap->total_bytes).text);
		return "too-large";
	case HT_FAILURE_EXHAUSTED:
		ht_buffer_printf(text,
				 "The heap was too full: all its free space together is %s "
				 "bytes short of the request.",
				 ht_grouped((int64_t)(request - (uint64_t)heap->free_bytes)).text);
		return "exhausted";
	case HT_FAILURE_FRAGMENTED:
		ht_buffer_printf(
			text,
			"Enough was free, but in pieces: fragmentation left the largest "
			"%s bytes short of the request.",
			ht_grouped((int64_t)(request - (uint64_t)heap->largest_free_bytes)).text);
		return "fragmented";
	case HT_FAILURE_UNEXPLAINED:
		ht_buffer_add_text(
			text, "A large enough block was free when these figures were printed: "
			      "memory was freed in between, or the request needed more alignment.");
	}
	return NULL;
}

static void put_failure(struct ht_result *table, const struct ht_frag *frag, size_t index)
{
	const struct ht_event *event = &frag->run->events.items[index];
	struct ht_failure failure = ht_failure_explain(frag, index);
	const struct ht_pin *pin = failure.obstacle;
	ht_scoped(ht_buffer) text = { 0 };

	ht_put_place(table, event->place);
	ht_put_unsigned(table, event->request_bytes);
	ht_put_integer_if(table, failure.heap.free_bytes >= 0, failure.heap.free_bytes);
	ht_put_integer_if(table, failure.heap.largest_free_bytes >= 0,
			  failure.heap.largest_free_bytes);
	if (failure.from_next_dump)
		ht_buffer_printf(&text,
				 "By dump %zu, the next one: ", failure.next_dump->index + 1);
	if (failure.reading && failure.cause != HT_FAILURE_UNKNOWN)
		ht_buffer_printf(&text, "By the next totals, at line %" PRIu64 ": ",
				 failure.reading->stat.place.line);
	ht_put_text(table, add_cause(&text, event, &failure));
	if (pin) {
		ht_buffer_printf(
			&text, " It would have fitted but for the block of %s bytes at 0x%" PRIx64,
			ht_grouped((int64_t)pin->block.size_bytes).text, pin->block.address);
		if (pin->neighbour_count)
			ht_buffer_printf(&text, " and %zu next to it", pin->neighbour_count);
		ht_buffer_add_text(&text, ".");
	} else if (failure.next_dump && !failure.measured) {
		ht_buffer_printf(&text, " --dump %zu shows the heap after it.",
				 failure.next_dump->index + 1);
	}
	ht_put_buffer(table, &text);
}

static void put_failures(struct ht_result *table, const struct ht_frag *frag, size_t top)
{
	const struct ht_run *run = frag->run;
	struct ht_cut cut = ht_cut_rows(top, ht_run_count_events(run, HT_EVENT_ALLOCATION_FAILED));

	for (size_t i = 0, seen = 0; i < run->events.count; i++) {
		if (run->events.items[i].kind == HT_EVENT_ALLOCATION_FAILED &&
		    ++seen > cut.hidden.count)
			put_failure(table, frag, i);
	}
	ht_cut_note(&cut, table, NULL, "and %" PRIu64 " before these", cut.hidden.count);
}

static void put_histogram(struct ht_result *table, const struct ht_free_space *space)
{
	const struct ht_amount *classes = space->size_classes;

	for (int class = 0; class < HT_SIZE_CLASSES; class ++) {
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

static void put_pin(struct ht_result *table, const struct ht_frag *frag,
		    const struct ht_wrappers *wrappers, const struct ht_frag_heap *heap,
		    const struct ht_pin *pin)
{
	const struct ht_stacks *stacks = frag->run->stacks;
	struct ht_site site = ht_site_find(stacks, wrappers, pin->block.stack);
	struct ht_label task = ht_snapshot_task(frag->used, pin->block.pid);
	ht_scoped(ht_buffer) text = { 0 };

	ht_put_address(table, pin->block.address);
	ht_put_unsigned(table, pin->block.size_bytes);
	ht_put_unsigned(table, pin->joined_bytes);
	ht_put_unsigned(table, HT_MAX(pin->run_if_freed_bytes, heap->largest_bytes));
	ht_put_unsigned(table, pin->neighbour_count);
	ht_put_task(table, task);
	ht_put_text(table, site.function);
	if (pin->neighbour_count)
		ht_buffer_printf(&text, "%zu more", pin->neighbour_count);
	ht_put_buffer(table, &text);
	ht_buffer_clear(&text);
	if (task.pid != HT_PID_UNKNOWN)
		ht_task_describe(&text, task);
	ht_put_buffer(table, &text);
	ht_put_site_label(table, &site, false);
	ht_put_frames(table, stacks, pin->block.stack, site.frame_index);
}

static struct ht_error *put_pins(struct ht_result *table, const struct ht_frag *frag,
				 const struct ht_wrappers *wrappers,
				 const struct ht_frag_heap *heap, size_t top)
{
	const struct ht_pin *pins = heap->space.pins.items;
	struct ht_cut cut = ht_cut_rows(top, heap->space.pins.count);

	for (size_t i = 0; i < cut.shown; i++)
		HT_TRY(ht_stacks_want(frag->run->stacks, pins[i].block.stack));
	HT_TRY(ht_stacks_name(frag->run->stacks));
	for (size_t i = 0; i < cut.shown; i++)
		put_pin(table, frag, wrappers, heap, &pins[i]);
	if (!frag->used)
		ht_result_set_note(table, "unknown: that takes a whole dump of the same boot");
	else if (cut.shown == 0)
		ht_result_set_note(table, "none: too much lies between any two free runs");
	ht_cut_note(&cut, table, NULL, "and %" PRIu64 " more", cut.hidden.count);
	return NULL;
}

static void put_title(struct ht_result *table, const struct ht_dump *dump, size_t index)
{
	const char *name = dump->heaps[index].name;

	if (name)
		ht_put_textf(table, "Heap %s", name);
	else if (dump->heap_count > 1)
		ht_put_textf(table, "Heap %zu of %zu", index + 1, dump->heap_count);
	else
		ht_put_text(table, "Heap");
	ht_put_text(table, name);
}

static void put_caveat(struct ht_result *table, const struct ht_frag_heap *heap,
		       const struct ht_rtos *rtos)
{
	struct ht_rtos_shell shell = rtos ? rtos->shell : (struct ht_rtos_shell){ 0 };
	ht_scoped(ht_buffer) text = { 0 };

	if (!heap->space.doubt) {
		ht_put_text(table,
			    heap->exact ? NULL : "The free table is damaged, so more may be free.");
		return;
	}
	if (!heap->from_totals)
		ht_buffer_add_text(&text, "These figures count");
	else if (shell.list_heaps)
		ht_buffer_printf(&text, "These figures are from '%s'. The tables below hold",
				 shell.list_heaps);
	else
		ht_buffer_add_text(&text,
				   "These figures are the allocator's. The tables below hold");
	ht_buffer_printf(&text, " only the gaps between used blocks, and %s.", heap->space.doubt);
	if (shell.dump_free)
		ht_buffer_printf(&text, " '%s' would show all free blocks.", shell.dump_free);
	ht_put_buffer(table, &text);
}

static void put_figures(struct ht_result *table, const struct ht_frag *frag,
			const struct ht_frag_heap *heap)
{
	const struct ht_free_space *space = &heap->space;
	bool known = heap->exact || space->runs.count;
	double in_largest = ht_percent((double)heap->largest_bytes, (double)heap->free_bytes);

	if (frag->dump->from_memory)
		ht_put_text(table, "memory");
	else
		ht_put_text(table, frag->free	     ? "free-table" :
				   heap->from_totals ? "free-command" :
						       "gaps");
	ht_put_bool(table, heap->exact);
	ht_put_integer_if(table, known, (int64_t)heap->free_bytes);
	ht_put_integer_if(table, space->pooled.count, (int64_t)space->pooled.weight);
	ht_put_integer_if(table, known && heap->free_blocks >= 0, heap->free_blocks);
	ht_put_integer_if(table, known, (int64_t)heap->largest_bytes);
	ht_put_real(table, heap->exact ? 100 - in_largest : NAN);
}

static void put_reading(struct ht_result *table, const struct ht_reading *reading)
{
	const struct ht_heap_stat *stat = &reading->stat;
	bool has_largest = stat->largest_free_bytes >= 0;
	double in_largest = ht_percent((double)stat->largest_free_bytes, (double)stat->free_bytes);

	ht_put_textf(table, "Heap%s%s", stat->name ? " " : "", stat->name ?: "");
	ht_put_text(table, stat->name);
	ht_put_text(table, "totals");
	ht_put_bool(table, true);
	ht_put_integer(table, stat->free_bytes);
	ht_put_unknown(table);
	ht_put_integer_if(table, stat->free_blocks >= 0, stat->free_blocks);
	ht_put_integer_if(table, has_largest, stat->largest_free_bytes);
	ht_put_real(table, has_largest ? 100 - in_largest : NAN);
	ht_put_textf(table, "From %s, at %s:%" PRIu64 ".", reading->source,
		     ht_path_tail(stat->place.file, 1), stat->place.line);
	ht_skip_to(table, NULL);
}

static void put_sources(struct ht_result *report, const struct ht_frag *frag)
{
	const struct ht_dump *dump = frag->dump;
	size_t last = frag->last_whole.snapshot.dump.index;
	ht_scoped(ht_buffer) text = { 0 };

	if (dump) {
		const char *source =
			dump->from_memory ? "the memory of" : "the gaps between the blocks of";
		ht_buffer_printf(&text, "Free space from %s dump %zu, at %s",
				 frag->free ? "the free table in" : source, dump->index + 1,
				 ht_path_tail(dump->place.file, 1));
		if (dump->place.line)
			ht_buffer_printf(&text, ":%" PRIu64, dump->place.line);
		if (frag->free && frag->used)
			ht_buffer_printf(&text, "; used blocks from dump %zu",
					 frag->used->dump.index + 1);
		// The heap may have changed a great deal since the last free table.
		if (frag->free && frag->last_whole.held && last > dump->index)
			ht_buffer_printf(&text,
					 ". The log goes on: --dump %zu shows the heap at its end",
					 last + 1);
		ht_buffer_add_text(&text, ". Fragmentation is the share of the free bytes that lie "
					  "outside the largest free block.");
	} else if (frag->readings.count) {
		const char *advice = frag->run->writer && frag->run->writer->shell.dump_free ?
					     frag->run->writer->advice.free_blocks :
					     NULL;
		ht_buffer_add_text(
			&text,
			"No dump shows the free space, so these are the last totals. Fragmentation "
			"is the share of the free bytes that lie outside the largest free block.");
		if (advice)
			ht_buffer_printf(&text, " To see which blocks split it, %s.", advice);
	}
	ht_put_buffer(report, &text);
	ht_put_dump(report, frag->free ? dump : NULL);
	ht_put_dump(report, frag->used ? &frag->used->dump : NULL);
}

struct ht_error *ht_frag_report(const struct ht_frag *frag, const struct ht_wrappers *wrappers,
				size_t top, struct ht_result **ret)
{
	HT_TRY(ht_result_create(report_columns, ret));
	put_sources(*ret, frag);
	put_failures(ht_put_child(*ret), frag, top);

	struct ht_result *table = ht_put_child(*ret);
	ht_vector_for_each(reading, &frag->readings)
		put_reading(table, *reading);
	ht_vector_for_each(heap, &frag->heaps) {
		put_title(table, frag->dump, (size_t)(heap - frag->heaps.items));
		put_figures(table, frag, heap);
		put_caveat(table, heap, frag->dump->rtos);
		put_histogram(ht_put_child(table), &heap->space);
		HT_TRY(put_pins(ht_put_child(table), frag, wrappers, heap, top));
	}
	return ht_result_check(*ret);
}
