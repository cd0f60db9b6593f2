#include "heaptally/analyze/heap/frag.h"
#include "heaptally/base/sorted.h"

/** The whole dump that follows the event at once, or NULL. */
static const struct ht_dump *dump_after(const struct ht_run *run, size_t event)
{
	size_t first =
		ht_first_where(i, run->dumps.count, run->dumps.items[i].events_before > event);
	bool follows = first < run->dumps.count &&
		       run->dumps.items[first].events_before == event + 1 &&
		       run->dumps.items[first].whole;
	return follows ? &run->dumps.items[first] : NULL;
}

/** Whether a reading is of one whole heap, and lies between two events. */
static bool is_usable(const struct ht_reading *reading, size_t events_before)
{
	return reading->events_before == events_before && reading->scope != HT_REGION;
}

/** The totals that follow the event before any other does, if they are all of one heap. */
static const struct ht_reading *reading_after(const struct ht_run *run, size_t event)
{
	enum { MOST_LOOKED_AT = 64 };
	const struct ht_reading *found = NULL;
	size_t first = ht_first_where(i, run->readings.count,
				      run->readings.items[i].events_before > event);

	for (size_t i = first; i < HT_MIN(run->readings.count, first + MOST_LOOKED_AT); i++) {
		const struct ht_reading *reading = &run->readings.items[i];
		if (!is_usable(reading, event + 1))
			continue;
		if (found && found->stat.name != reading->stat.name)
			return NULL;
		found = found ?: reading;
	}
	return found && !found->damaged ? found : NULL;
}

/** Of the pins that split a run large enough, the one with the fewest neighbours. */
static const struct ht_pin *find_obstacle(const struct ht_free_space *space, uint64_t request)
{
	const struct ht_pin *best = NULL;

	ht_vector_for_each(pin, &space->pins) {
		if (pin->joined_bytes >= request &&
		    (!best || pin->neighbour_count < best->neighbour_count))
			best = pin;
	}
	return best;
}

static enum ht_failure_cause find_cause(const struct ht_heap_stat *heap, uint64_t request)
{
	if (heap->free_bytes < 0)
		return HT_FAILURE_UNKNOWN;
	if (heap->total_bytes >= 0 && request > (uint64_t)heap->total_bytes)
		return HT_FAILURE_TOO_LARGE;
	if (request > (uint64_t)heap->free_bytes)
		return HT_FAILURE_EXHAUSTED;
	if (heap->largest_free_bytes < 0)
		return HT_FAILURE_UNKNOWN;
	return request > (uint64_t)heap->largest_free_bytes ? HT_FAILURE_FRAGMENTED :
							      HT_FAILURE_UNEXPLAINED;
}

struct ht_failure ht_failure_explain(const struct ht_frag *frag, size_t event)
{
	uint64_t request = frag->run->events.items[event].request_bytes;
	struct ht_failure failure = { .heap = frag->run->events.items[event].heap,
				      .next_dump = dump_after(frag->run, event) };
	const struct ht_free_space *space = NULL;

	// With several heaps, nothing tells which one the request went to.
	if (failure.next_dump && frag->heaps.count == 1 &&
	    failure.next_dump->index == frag->dump->index)
		space = &frag->heaps.items[0].space;
	failure.measured = space != NULL;
	if (space && !space->doubt && failure.heap.free_bytes < 0) {
		failure.from_next_dump = true;
		failure.heap.free_bytes = (int64_t)space->free_bytes;
		failure.heap.largest_free_bytes = (int64_t)space->largest_bytes;
	}
	if (failure.heap.free_bytes < 0 && (failure.reading = reading_after(frag->run, event)))
		failure.heap = failure.reading->stat;
	failure.cause = find_cause(&failure.heap, request);
	if (space && failure.cause != HT_FAILURE_UNKNOWN && failure.cause != HT_FAILURE_UNEXPLAINED)
		failure.obstacle = find_obstacle(space, request);
	return failure;
}
