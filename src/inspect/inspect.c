/* Turns a walk into what a log would give: a dump, its tables and tasks, and a snapshot. */
#include "heaptally/inspect/inspect.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "heaptally/base/number.h"
#include "heaptally/base/text.h"
#include "inspect/steps.h"

static struct ht_error *keep_text(struct ht_run *run, const char **text)
{
	if (*text && !(*text = ht_intern_text(&run->stacks->strings, *text, strlen(*text))))
		return &ht_out_of_memory;
	return NULL;
}

static struct ht_block block_of(const struct ht_walk *walk, const struct ht_chunk *chunk)
{
	unsigned seam =
		chunk->flags & HT_BLOCK_IN_POOL ? 0 : walk->heaps.items[chunk->heap].seam_bytes;
	uint64_t size = chunk->size_bytes - seam;

	return (struct ht_block){
		.address = chunk->payload,
		.size_bytes = size,
		.sequence = chunk->sequence,
		.pid = chunk->pid,
		.stack = chunk->stack,
		.overhead_bytes = (uint32_t)(size - HT_MIN(size, chunk->usable_bytes)),
		.heap = chunk->heap,
		.flags = chunk->flags & ~HT_CHUNK_LISTED,
	};
}

/** Delayed blocks join their free neighbours, as they will once the allocator takes them back. */
static struct ht_error *add_free(const struct ht_walk *walk, const struct ht_chunk *chunk,
				 struct ht_blocks *blocks)
{
	struct ht_block block = block_of(walk, chunk);
	struct ht_block *last = blocks->count ? &blocks->items[blocks->count - 1] : NULL;
	unsigned seam = walk->heaps.items[chunk->heap].seam_bytes;

	if (!blocks->count || (last->flags | block.flags) & HT_BLOCK_IN_POOL ||
	    last->heap != block.heap || last->address + last->size_bytes + seam != block.address)
		return ht_vector_push(blocks, block);
	last->size_bytes += chunk->size_bytes;
	return NULL;
}

static struct ht_error *add_blocks(const struct ht_walk *walk, struct ht_snapshot *snapshot)
{
	struct ht_dump *dump = &snapshot->dump;
	const struct ht_block *first = NULL;
	struct ht_amount alike = { 0 };
	uint32_t label = 0;

	HT_TRY(ht_vector_reserve(&snapshot->blocks, walk->chunks.count));
	ht_vector_for_each(chunk, &walk->chunks) {
		if (chunk->state == HT_CHUNK_LIVE)
			snapshot->blocks.items[snapshot->blocks.count++] = block_of(walk, chunk);
		else if (chunk->state == HT_CHUNK_FREE || chunk->state == HT_CHUNK_DELAYED)
			HT_TRY(add_free(walk, chunk, &snapshot->free_blocks));
	}
	// Neighbours often have one owner and stack, and go into the profile together.
	ht_vector_for_each(block, &snapshot->blocks) {
		first = alike.count ? first : block;
		ht_amount_add(&alike, (struct ht_amount){ 1, block->size_bytes });
		dump->blocks_with_backtrace += block->stack != HT_STACK_EMPTY;
		dump->has_owners |= block->pid != HT_PID_UNKNOWN;
		if (block + 1 < snapshot->blocks.items + snapshot->blocks.count &&
		    block[1].pid == first->pid && block[1].stack == first->stack)
			continue;
		HT_TRY(ht_profile_label(snapshot->profile, (struct ht_label){ first->pid },
					&label));
		HT_TRY(ht_profile_add(snapshot->profile, first->stack, label, alike));
		alike = (struct ht_amount){ 0 };
	}
	dump->total = snapshot->profile->total;
	return NULL;
}

static void count_totals(const struct ht_walk *walk, const struct ht_snapshot *snapshot,
			 struct ht_heap *heaps, struct ht_heap_stat *stats)
{
	ht_vector_for_each(chunk, &walk->chunks) {
		if (!(chunk->flags & HT_BLOCK_IN_POOL))
			stats[chunk->heap].total_bytes += (int64_t)chunk->size_bytes;
	}
	ht_vector_for_each(block, &snapshot->blocks)
		ht_amount_add(&heaps[block->heap].listed,
			      (struct ht_amount){ 1, block->size_bytes });
	ht_vector_for_each(block, &snapshot->free_blocks) {
		struct ht_heap_stat *stat = &stats[block->heap];
		stat->free_blocks++;
		stat->free_bytes += (int64_t)block->size_bytes;
		stat->largest_free_bytes =
			HT_MAX(stat->largest_free_bytes, (int64_t)block->size_bytes);
	}
}

static struct ht_error *add_heaps(const struct ht_walk *walk, struct ht_run *run,
				  struct ht_snapshot *snapshot)
{
	struct ht_dump *dump = &snapshot->dump;
	struct ht_heap *heaps = ht_arena_new(&run->arena, struct ht_heap, walk->heaps.count);
	struct ht_heap_stat *stats =
		ht_arena_new(&run->arena, struct ht_heap_stat, walk->heaps.count);

	if (!heaps || !stats)
		return &ht_out_of_memory;
	count_totals(walk, snapshot, heaps, stats);
	dump->heaps = heaps;
	dump->heap_count = walk->heaps.count;
	for (size_t i = 0; i < walk->heaps.count; i++) {
		const struct ht_walk_heap *heap = &walk->heaps.items[i];
		heaps[i].name = heap->name;
		HT_TRY(keep_text(run, &heaps[i].name));
		heaps[i].stat = heap->has_gaps ? NULL : &stats[i];
		stats[i].place = dump->place;
		stats[i].boot = dump->boot;
		stats[i].name = heaps[i].name;
		stats[i].used_bytes = stats[i].total_bytes - stats[i].free_bytes;
		stats[i].used_blocks = (int64_t)heaps[i].listed.count;
		dump->has_footers &= heap->counted;
		dump->complete &= !heap->has_gaps;
		struct ht_table table = { dump->index, dump->place, heaps[i].name, heaps[i].listed,
					  .complete = !heap->has_gaps };
		HT_TRY(ht_vector_push(&run->tables, table));
	}
	return NULL;
}

/** The tasks count as one listing, made just before the dump. */
static struct ht_error *add_tasks(const struct ht_walk *walk, struct ht_run *run,
				  const struct ht_dump *dump)
{
	size_t listing = run->listings.count;
	size_t known = run->tasks.count;
	bool any = false;

	ht_vector_for_each(task, &walk->tasks) {
		struct ht_task entry = { dump->boot, task->pid, task->name, listing, listing, -1 };
		size_t same = 0;
		if (task->pid == HT_PID_UNKNOWN)
			continue;
		any = true;
		HT_TRY(keep_text(run, &entry.name));
		if (task->stack.start)
			entry.stack_bytes = (int64_t)(task->stack.end - task->stack.start);
		while (same < known && (run->tasks.items[same].pid != entry.pid ||
					run->tasks.items[same].last_listing + 1 != listing ||
					run->tasks.items[same].boot != entry.boot ||
					ht_text_compare(run->tasks.items[same].name, entry.name)))
			same++;
		if (same < known)
			run->tasks.items[same].last_listing = listing;
		else
			HT_TRY(ht_vector_push(&run->tasks, entry));
	}
	return any ? ht_vector_push(&run->listings,
				    (struct ht_ps_listing){ dump->place, dump->boot }) :
		     NULL;
}

static struct ht_error *add_problems(const struct ht_walk *walk, struct ht_run *run,
				     struct ht_dump *dump)
{
	struct ht_problem *problems =
		ht_arena_new(&run->arena, struct ht_problem, walk->problems.count + 1);

	if (!problems)
		return &ht_out_of_memory;
	dump->problems = problems;
	ht_vector_for_each(problem, &walk->problems) {
		struct ht_problem *copy = &problems[dump->problem_count++];
		*copy = *problem;
		HT_TRY(keep_text(run, &copy->evidence));
		HT_TRY(keep_text(run, &copy->variable));
	}
	return NULL;
}

static struct ht_error *explain_shortfall(const struct ht_walk *walk, struct ht_run *run,
					  struct ht_dump *dump)
{
	uint64_t bytes = 0;
	uint64_t first = 0;

	ht_vector_for_each(chunk, &walk->chunks) {
		if (chunk->state != HT_CHUNK_UNKNOWN)
			continue;
		first = first ?: chunk->address;
		bytes += chunk->size_bytes;
	}
	dump->shortfall =
		!bytes ? "the end of the heap, or a list of its allocator, could not be read" :
			 ht_arena_printf(&run->arena,
					 "%s bytes of it, from 0x%" PRIx64
					 " on, could not be walked",
					 ht_grouped((int64_t)bytes).text, first);
	return dump->shortfall ? NULL : &ht_out_of_memory;
}

static struct ht_error *warn(const struct ht_walk *walk, const struct ht_dump *dump,
			     struct ht_warnings *warnings)
{
	uint64_t missing = 0;
	bool damaged = false;

	ht_vector_for_each(range, &walk->missing)
		missing += range->end - range->start;
	if (missing)
		HT_TRY(ht_warn(warnings, "missing-memory",
			       HT_PLACE_FORMAT
			       " lacks %s bytes of the heap, stacks or globals, from 0x%" PRIx64
			       " on; capture all of the RAM",
			       HT_PLACE_ARGS(dump->place), ht_grouped((int64_t)missing).text,
			       walk->missing.items[0].start));
	if (walk->busy)
		HT_TRY(ht_warn(warnings, "allocator-busy",
			       HT_PLACE_FORMAT
			       ": the target was halted inside the allocator, so the heap may be "
			       "half changed, and damage only apparent",
			       HT_PLACE_ARGS(dump->place)));
	ht_vector_for_each(heap, &walk->heaps) {
		if (heap->doubt && !walk->busy)
			HT_TRY(ht_warn(warnings, "heap-unconfirmed", HT_PLACE_FORMAT ": %s",
				       HT_PLACE_ARGS(dump->place), heap->doubt));
	}
	for (size_t i = 0; i < dump->problem_count; i++)
		damaged |= dump->problems[i].kind != HT_PROBLEM_DANGLING;
	if (!damaged || walk->busy)
		return NULL;
	return ht_warn(warnings, "corrupt-heap",
		       HT_PLACE_FORMAT
		       ": the heap is damaged; `heaptally verify` lists each problem",
		       HT_PLACE_ARGS(dump->place));
}

struct ht_error *ht_inspect(const struct ht_inspect_input *input, struct ht_run *run,
			    struct ht_warnings *warnings, struct ht_walk *walk,
			    struct ht_snapshot *snapshot)
{
	struct ht_dump *dump = &snapshot->dump;

	HT_TRY(ht_walk_heaps(input, run->rtos_table, walk));
	*dump = (struct ht_dump){
		.index = run->dumps.count,
		.rtos = walk->rtos,
		.kind = HT_DUMP_USED,
		.complete = true,
		.place = input->place,
		.has_footers = true,
		.has_addresses = true,
		.boot = (uint32_t)ht_run_count_events(run, HT_EVENT_REBOOT),
		.seconds = NAN,
		.events_before = run->events.count,
		.from_memory = true,
		.busy = walk->busy,
	};
	HT_TRY(ht_profile_create(run->stacks, HT_UNIT_BYTES, &snapshot->profile));
	HT_TRY(add_blocks(walk, snapshot));
	HT_TRY(add_heaps(walk, run, snapshot));
	HT_TRY(add_tasks(walk, run, dump));
	HT_TRY(add_problems(walk, run, dump));
	dump->listings_before = run->listings.count;
	dump->whole = dump->complete;
	if (!dump->whole)
		HT_TRY(explain_shortfall(walk, run, dump));
	HT_TRY(warn(walk, dump, warnings));
	return ht_vector_push(&run->dumps, *dump);
}
