/* Sorts a run's readings into heaps and boots. */
#include <inttypes.h>
#include <string.h>

#include "analyze/totals/verdict.h"
#include "heaptally/base/number.h"

static int compare_names(const struct ht_reading *a, const struct ht_reading *b)
{
	return strcmp(a->stat.name ?: "", b->stat.name ?: "");
}

static int compare_places(const void *left, const void *right)
{
	return HT_COMPARE(*(const struct ht_reading *const *)left,
			  *(const struct ht_reading *const *)right);
}

static int compare_heaps(const void *left, const void *right)
{
	return compare_names(*(const struct ht_reading *const *)left, *(const struct ht_reading *const *)right) ?:
		       compare_places(left, right);
}

static struct ht_error *sort_by_heap(const struct ht_run *run, enum ht_reading_scope left_out,
				     struct ht_readings *ret)
{
	ht_vector_for_each(reading, &run->readings) {
		if (!reading->damaged && reading->scope != left_out)
			HT_TRY(ht_vector_push(ret, reading));
	}
	ht_vector_sort(ret, compare_heaps);
	return NULL;
}

static bool had_failure(const struct ht_run *run, const struct ht_reading *first)
{
	for (size_t i = first->events_before;
	     i < run->events.count && run->events.items[i].boot == first->stat.boot; i++) {
		if (run->events.items[i].kind == HT_EVENT_ALLOCATION_FAILED)
			return true;
	}
	return false;
}

static bool tells_more(const struct ht_heap_totals *later, const struct ht_heap_totals *earlier)
{
	if ((later->verdict == HT_TOTALS_GROWING) != (earlier->verdict == HT_TOTALS_GROWING))
		return later->verdict == HT_TOTALS_GROWING;
	return later->verdict != HT_TOTALS_TOO_FEW ||
	       later->reading_count >= earlier->reading_count;
}

static struct ht_error *add_boot(const struct ht_run *run, const struct ht_readings *boot,
				 struct ht_totals *totals)
{
	struct ht_heap_totals *known = totals->count ? &totals->items[totals->count - 1] : NULL;
	struct ht_heap_totals heap;

	HT_TRY(ht_totals_judge_boot(boot, had_failure(run, boot->items[0]), &heap));
	if (!totals->count || compare_names(known->first, heap.first) != 0) {
		heap.peak_bytes = heap.peak_blocks = -1;
		HT_TRY(ht_vector_push(totals, heap));
		known = &totals->items[totals->count - 1];
	}
	heap.peak_bytes = known->peak_bytes;
	heap.peak_blocks = known->peak_blocks;
	if (tells_more(&heap, known))
		*known = heap;
	ht_vector_for_each(reading, boot) {
		known->peak_bytes = HT_MAX(known->peak_bytes, (*reading)->stat.used_bytes);
		known->peak_blocks = HT_MAX(known->peak_blocks, (*reading)->stat.used_blocks);
	}
	return NULL;
}

static int compare_totals(const void *left, const void *right)
{
	return HT_COMPARE(((const struct ht_heap_totals *)left)->first,
			  ((const struct ht_heap_totals *)right)->first);
}

struct ht_error *ht_totals_judge(const struct ht_run *run, struct ht_totals *ret)
{
	ht_cleanup_free struct ht_readings all = { 0 };

	// A leak fills one region after another, so only their sum shows its pace.
	HT_TRY(sort_by_heap(run, HT_REGION, &all));
	for (size_t start = 0, end = 0; start < all.count; start = end) {
		const struct ht_reading *first = all.items[start];
		while (end < all.count && all.items[end]->stat.boot == first->stat.boot &&
		       compare_names(all.items[end], first) == 0)
			end++;
		HT_TRY(add_boot(run, &(struct ht_readings){ all.items + start, end - start }, ret));
	}
	ht_vector_sort(ret, compare_totals);
	return NULL;
}

const struct ht_heap_totals *ht_totals_worst(const struct ht_totals *totals)
{
	const struct ht_heap_totals *worst = totals->items;

	ht_vector_for_each(heap, totals) {
		if (heap->verdict > worst->verdict ||
		    (heap->verdict == worst->verdict && heap->lost_bytes > worst->lost_bytes))
			worst = heap;
	}
	return worst;
}

struct ht_error *ht_totals_latest(const struct ht_run *run, struct ht_readings *ret)
{
	uint32_t boot = 0;
	size_t kept = 0;

	HT_TRY(sort_by_heap(run, HT_SUM_OF_REGIONS, ret));
	ht_vector_for_each(reading, ret)
		boot = HT_MAX(boot, (*reading)->stat.boot);
	for (size_t i = 0; i < ret->count; i++) {
		if (ret->items[i]->stat.boot == boot &&
		    (i + 1 == ret->count || compare_names(ret->items[i], ret->items[i + 1]) != 0))
			ret->items[kept++] = ret->items[i];
	}
	ret->count = kept;
	ht_vector_sort(ret, compare_places);
	return NULL;
}

struct ht_error *ht_totals_warn(const struct ht_run *run, struct ht_warnings *warnings)
{
	const struct ht_place *damage = NULL;
	const struct ht_place *jump = NULL;
	size_t damaged = 0;

	ht_vector_for_each(reading, &run->readings) {
		if (reading->damaged && damaged++ == 0)
			damage = &reading->stat.place;
		if (reading->clock_jumps && !jump)
			jump = &reading->stat.place;
	}
	if (damage && !ht_warnings_find(warnings, "damaged-reading"))
		HT_TRY(ht_warn(warnings, "damaged-reading",
			       "%s:%" PRIu64 ": these figures are missing or do not add up; %s "
			       "such reading%s left out",
			       damage->file, damage->line, ht_grouped((int64_t)damaged).text,
			       damaged == 1 ? " is" : "s are"));
	return jump ? ht_warn_of_clock_jump(warnings, *jump) : NULL;
}
