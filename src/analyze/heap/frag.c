#include "heaptally/analyze/heap/frag.h"

#include <inttypes.h>

#include "heaptally/analyze/heap/choose.h"

void ht_frag_deinit(struct ht_frag *frag)
{
	ht_snapshot_deinit(&frag->last_free.snapshot);
	ht_snapshot_deinit(&frag->beside_free.snapshot);
	ht_snapshot_deinit(&frag->last_whole.snapshot);
	ht_vector_for_each(heap, &frag->heaps)
		ht_free_space_deinit(&heap->space);
	ht_vector_deinit(&frag->heaps);
	ht_vector_deinit(&frag->readings);
}

static const struct ht_dump *dump_of(const struct ht_held_dump *slot)
{
	return slot->held ? &slot->snapshot.dump : NULL;
}

static void hold(struct ht_held_dump *slot, struct ht_snapshot *snapshot)
{
	HT_SWAP(slot->snapshot, *snapshot);
	slot->held = true;
}

static bool can_pair(const struct ht_dump *free, const struct ht_dump *used)
{
	return free && used && free->boot == used->boot && free->heap_count == used->heap_count;
}

static void offer_free(struct ht_frag *frag, struct ht_snapshot *snapshot)
{
	const struct ht_dump *dump = &snapshot->dump;
	const struct ht_dump *before = dump_of(&frag->last_free);

	if (before && before->complete && !dump->complete)
		return;
	hold(&frag->last_free, snapshot);
	dump = dump_of(&frag->last_free);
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
	const struct ht_dump *free = dump_of(&self->last_free);
	if (can_pair(free, dump) &&
	    (!beside || (beside->index < free->index &&
			 dump->index - free->index < free->index - beside->index)))
		hold(&self->beside_free, snapshot);
	else if (!self->number || number <= self->number)
		hold(&self->last_whole, snapshot);
	return NULL;
}

/** A damaged free table serves only if it was asked for, or there is nothing else. */
static struct ht_snapshot *chosen_free(struct ht_frag *frag)
{
	const struct ht_dump *dump = dump_of(&frag->last_free);
	bool has_whole = frag->beside_free.held || frag->last_whole.held;

	return dump && (dump->complete || frag->number || !has_whole) ? &frag->last_free.snapshot :
									NULL;
}

static struct ht_snapshot *chosen_used(struct ht_frag *frag)
{
	if (chosen_free(frag) || !frag->last_whole.held)
		return frag->beside_free.held ? &frag->beside_free.snapshot : NULL;
	if (frag->number && frag->last_whole.snapshot.dump.index + 1 != frag->number)
		return NULL;
	return &frag->last_whole.snapshot;
}

bool ht_frag_is_possible(struct ht_frag *frag, const struct ht_run *run)
{
	bool needs_no_dump = ht_run_count_events(run, HT_EVENT_ALLOCATION_FAILED) > 0;

	ht_vector_for_each(reading, &run->readings)
		needs_no_dump |= !reading->damaged && reading->scope != HT_SUM_OF_REGIONS;
	return chosen_free(frag) || chosen_used(frag) || (needs_no_dump && !frag->number);
}

static struct ht_error *explain_impossible(const struct ht_frag *frag, const struct ht_run *run)
{
	const char *file = ht_run_log_name(run);
	const char *advice = ht_run_rtos(run)->advice.free_blocks;

	if (frag->number > run->dumps.count)
		return ht_dump_missing(run, frag->number);
	if (run->dumps.count && run->dumps.items[frag->number ? frag->number - 1 : 0].traced)
		return ht_error_input("%s is a trace, which leaves out older blocks and all "
				      "headers, so it cannot show the free space",
				      file);
	if (!frag->number && !(run->dumps.count && run->dumps.items[0].from_memory))
		return ht_error_input("%s has no free table and no whole dump with addresses%s%s",
				      file, advice ? "; " : "", advice ?: "");
	const struct ht_dump *dump = &run->dumps.items[frag->number ? frag->number - 1 : 0];
	return ht_error_input("dump %zu of %s cannot show the free space: %s", dump->index + 1,
			      file, dump->whole ? "its rows have no addresses" : dump->shortfall);
}

static struct ht_error *measure(const struct ht_frag *frag, uint16_t index,
				struct ht_warnings *warnings, struct ht_frag_heap *heap)
{
	const struct ht_free_space *space = &heap->space;
	const struct ht_heap_stat *stat = frag->dump->heaps[index].stat;
	struct ht_place place = frag->dump->place;
	struct ht_error *error = ht_free_space_find(frag->free, frag->used, index, &heap->space);

	if (error)
		return ht_error_wrap(error, HT_PLACE_FORMAT, HT_PLACE_ARGS(place));
	if (space->doubt && stat && stat->free_bytes >= 0 && stat->largest_free_bytes >= 0) {
		heap->from_totals = true;
		heap->free_bytes = (uint64_t)stat->free_bytes;
		heap->largest_bytes = (uint64_t)stat->largest_free_bytes;
		heap->free_blocks = stat->free_blocks;
	} else {
		heap->free_bytes = space->free_bytes;
		heap->largest_bytes = space->largest_bytes;
		heap->free_blocks = (int64_t)(space->runs.count + space->pooled.count);
	}
	heap->exact = frag->dump->complete && (heap->from_totals || !space->doubt);
	if (!space->doubt)
		return NULL;
	return ht_warn(warnings, "free-space-estimated",
		       HT_PLACE_FORMAT ": the gaps are not all of the free space: %s",
		       HT_PLACE_ARGS(place), space->doubt);
}

struct ht_error *ht_frag_finish(struct ht_frag *frag, const struct ht_run *run,
				struct ht_warnings *warnings)
{
	const struct ht_dump *free = dump_of(&frag->last_free);
	struct ht_snapshot *used = chosen_used(frag);

	if (!ht_frag_is_possible(frag, run))
		return explain_impossible(frag, run);
	frag->run = run;
	frag->free = chosen_free(frag);
	frag->used = used;
	frag->dump = frag->free ? &frag->free->dump : used ? &used->dump : NULL;
	if (!frag->dump) {
		HT_TRY(ht_totals_warn(run, warnings));
		return ht_totals_latest(run, &frag->readings);
	}
	if (used)
		HT_TRY(ht_run_name_tasks(run, used));
	if (free && !free->complete)
		HT_TRY(ht_warn(warnings, "incomplete-dump",
			       HT_PLACE_FORMAT ": the free table lacks rows or its footer, so %s",
			       HT_PLACE_ARGS(free->place),
			       frag->free ? "more may be free" : "it is passed over"));
	if (used && !frag->free && !frag->number)
		HT_TRY(ht_dump_warn_of_passed_over(run, used->dump.index, warnings));
	for (size_t i = 0; i < frag->dump->heap_count; i++) {
		HT_TRY(ht_vector_push(&frag->heaps, (struct ht_frag_heap){ 0 }));
		HT_TRY(measure(frag, (uint16_t)i, warnings, &frag->heaps.items[i]));
	}
	return NULL;
}
