#include "analyze/heap/failure.h"

#include <inttypes.h>

#include "heaptally/base/number.h"

const struct ht_column ht_failure_columns[] = {
	{ "file", NULL, HT_TYPE_TEXT },
	{ "line", "Line", HT_TYPE_ID },
	{ "request_bytes", "Request", HT_TYPE_BYTES },
	{ "free_bytes", "Free", HT_TYPE_BYTES },
	{ "largest_free", "Largest free", HT_TYPE_BYTES },
	{ "cause", "Cause", HT_TYPE_TEXT, HT_COLUMN_STRONG },
	{ "explanation", "", HT_TYPE_TEXT, HT_COLUMN_PROSE },
	{ 0 },
};

/** The index of the dump of used blocks that follows the event at once, or else SIZE_MAX. */
static size_t dump_after(const struct ht_run *run, size_t event)
{
	size_t low = 0;

	for (size_t high = run->dumps.count; low < high;) {
		size_t middle = low + (high - low) / 2;
		if (run->dumps.items[middle].events_before <= event)
			low = middle + 1;
		else
			high = middle;
	}
	bool follows = low < run->dumps.count && run->dumps.items[low].events_before == event + 1 &&
		       run->dumps.items[low].whole;
	return follows ? low : SIZE_MAX;
}

static void add_remedy(struct ht_buffer *text, uint64_t request, const struct ht_free_space *space)
{
	const struct ht_pin *best = NULL;

	ht_vector_for_each(pin, &space->pins) {
		if (pin->joined_bytes >= request &&
		    (!best || pin->neighbour_count < best->neighbour_count))
			best = pin;
	}
	if (!best)
		return;
	ht_buffer_printf(text, " It would have fitted but for the block of %s bytes at 0x%" PRIx64,
			 ht_grouped((int64_t)best->block.size_bytes).text, best->block.address);
	if (best->neighbour_count)
		ht_buffer_printf(text, " and %zu next to it", best->neighbour_count);
	ht_buffer_add_text(text, ".");
}

/** Gives the cause, or NULL if the log does not tell, and adds the sentence for it. */
static const char *explain(struct ht_buffer *text, uint64_t request,
			   const struct ht_heap_stat *heap)
{
	if (heap->free_bytes < 0 || heap->largest_free_bytes < 0) {
		ht_buffer_add_text(text, "The log does not say what was free at that moment; "
					 "on NuttX, CONFIG_MM_DUMP_ON_FAILURE=y prints it.");
		return NULL;
	}
	if (heap->total_bytes >= 0 && request > (uint64_t)heap->total_bytes) {
		ht_buffer_printf(text,
				 "The request is larger than the whole heap of %s bytes, so "
				 "freeing memory would not help.",
				 ht_grouped(heap->total_bytes).text);
		return "too-large";
	}
	if (request > (uint64_t)heap->free_bytes) {
		ht_buffer_printf(text,
				 "The heap was too full: all its free space together is %s "
				 "bytes short of the request.",
				 ht_grouped((int64_t)(request - (uint64_t)heap->free_bytes)).text);
		return "exhausted";
	}
	if (request > (uint64_t)heap->largest_free_bytes) {
		ht_buffer_printf(
			text,
			"Enough was free, but in pieces: fragmentation left the largest "
			"%s bytes short of the request.",
			ht_grouped((int64_t)(request - (uint64_t)heap->largest_free_bytes)).text);
		return "fragmented";
	}
	ht_buffer_add_text(text,
			   "A large enough block was free when these figures were printed: "
			   "memory was freed in between, or the request needed more alignment.");
	return NULL;
}

static void put_failure(struct ht_result *table, const struct ht_run *run, size_t index,
			struct ht_space_at_dump known)
{
	const struct ht_event *event = &run->events.items[index];
	size_t dump = dump_after(run, index);
	const struct ht_free_space *space = dump == known.dump ? known.space : NULL;
	struct ht_heap_stat heap = event->heap;
	ht_scoped(ht_buffer) text = { 0 };

	if (heap.free_bytes < 0 && space && !space->doubt) {
		heap.free_bytes = (int64_t)space->free_bytes;
		heap.largest_free_bytes = (int64_t)space->largest_bytes;
		ht_buffer_printf(&text, "By dump %zu, the next one: ", dump + 1);
	}
	const char *cause = explain(&text, event->request_bytes, &heap);
	if (space && cause)
		add_remedy(&text, event->request_bytes, space);
	else if (dump != SIZE_MAX && dump != known.dump)
		ht_buffer_printf(&text, " --dump %zu shows the heap after it.", dump + 1);

	ht_put_text(table, event->place.file);
	ht_put_unsigned(table, event->place.line);
	ht_put_unsigned(table, event->request_bytes);
	ht_put_integer_if(table, heap.free_bytes >= 0, heap.free_bytes);
	ht_put_integer_if(table, heap.largest_free_bytes >= 0, heap.largest_free_bytes);
	ht_put_text(table, cause);
	ht_put_buffer(table, &text);
}

void ht_put_failures(struct ht_result *table, const struct ht_run *run,
		     struct ht_space_at_dump known, size_t top)
{
	size_t left = ht_run_count_events(run, HT_EVENT_ALLOCATION_FAILED);

	if (left > top)
		ht_result_set_note(table, "and %zu before these; --top 0 shows all", left - top);
	for (size_t i = 0; i < run->events.count; i++) {
		if (run->events.items[i].kind == HT_EVENT_ALLOCATION_FAILED && left-- <= top)
			put_failure(table, run, i, known);
	}
}
