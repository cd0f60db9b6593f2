/* A heap's chunks, the lists that link them, and the checks of both. */
#include <inttypes.h>

#include "config.h"
#include "heaptally/base/sorted.h"
#include "inspect/steps.h"

enum {
	MOST_FRAMES = HT_MIN(CONFIG_MAX_FRAMES, 128),
	/** Of a freed block, so that a live target is not read for long. */
	MOST_FILL_BYTES = 1 << 16,
	MOST_OLD_HEADERS = 4,
};

struct ht_error *ht_walker_add_heap(struct ht_walker *walker, const char *name)
{
	struct ht_walk *walk = walker->walk;

	if (walk->heaps.count == HT_MOST_HEAPS)
		return ht_error_input("it has over %d heaps", HT_MOST_HEAPS);
	walker->first_chunk = walker->sorted_end = walk->chunks.count;
	walker->problems_before = walk->problems.count;
	return ht_vector_push(&walk->heaps, (struct ht_walk_heap){ name, walker->rtos });
}

struct ht_walk_heap *ht_walker_heap(const struct ht_walker *walker)
{
	return &walker->walk->heaps.items[walker->walk->heaps.count - 1];
}

static uint32_t read_stack(struct ht_walker *walker, uint64_t address, uint64_t most)
{
	struct ht_program *program = walker->input->program;
	uint64_t frames[MOST_FRAMES];
	uint32_t stack = HT_STACK_EMPTY;
	size_t depth = 0;

	while (depth < HT_MIN(most, MOST_FRAMES) &&
	       (frames[depth] = ht_walker_word(walker, address + depth * walker->word)))
		depth++;
	// While recording is off, some allocators leave the block's old contents in the record.
	if (depth && ht_images_find(&program->images, frames[0]))
		ht_walker_fail(walker, ht_stacks_add_addresses(program->stacks, HT_ADDRESS_PRINTED,
							       frames, depth, &stack));
	return stack;
}

void ht_walker_read_owner(struct ht_walker *walker, const struct ht_owner_layout *owner,
			  struct ht_chunk *chunk)
{
	uint64_t record =
		owner->trailer_bytes ? chunk->payload + chunk->usable_bytes : chunk->address;
	uint64_t failed = walker->failed_reads;
	int32_t pid = (int32_t)ht_walker_field(walker, record, owner->pid);

	chunk->sequence = ht_walker_field(walker, record, owner->sequence);
	if (walker->failed_reads != failed)
		return;
	if (owner->pid.type)
		chunk->pid = pid;
	if (owner->sequence.type)
		chunk->flags |= HT_BLOCK_HAS_SEQUENCE;
	if (owner->backtrace.type)
		chunk->stack = read_stack(walker, record + owner->backtrace.offset,
					  owner->backtrace.type->count);
}

void ht_walker_add_chunk(struct ht_walker *walker, struct ht_chunk chunk,
			 const struct ht_owner_layout *owner)
{
	struct ht_walk *walk = walker->walk;

	if (walker->error)
		return;
	if (walk->chunks.count == HT_MOST_CHUNKS) {
		walker->error = ht_error_input("its heaps have over %d blocks", HT_MOST_CHUNKS);
		return;
	}
	chunk.pid = HT_PID_UNKNOWN;
	chunk.heap = (uint16_t)(walk->heaps.count - 1);
	chunk.flags |= HT_BLOCK_HAS_ADDRESS | HT_BLOCK_HAS_OVERHEAD;
	if (owner && chunk.state == HT_CHUNK_LIVE)
		ht_walker_read_owner(walker, owner, &chunk);
	ht_walker_heap(walker)->has_gaps |= chunk.state == HT_CHUNK_UNKNOWN;
	ht_walker_fail(walker, ht_vector_push(&walk->chunks, chunk));
}

static int compare_chunks(const void *left, const void *right)
{
	const struct ht_chunk *a = left;
	const struct ht_chunk *b = right;

	if (a->address != b->address)
		return HT_COMPARE(a->address, b->address);
	return HT_COMPARE(b->size_bytes, a->size_bytes) ?: HT_COMPARE(a->heap, b->heap);
}

void ht_walker_sort(struct ht_walker *walker)
{
	struct ht_chunk *chunks = walker->walk->chunks.items;
	size_t end = walker->walk->chunks.count;
	size_t next = HT_MAX(walker->sorted_end, walker->first_chunk + 1);

	// One region of one heap, the usual case, is in order already.
	while (next < end && chunks[next - 1].address < chunks[next].address)
		next++;
	if (next < end)
		ht_sort(chunks + walker->first_chunk, end - walker->first_chunk, sizeof(*chunks),
			compare_chunks);
	walker->sorted_end = end;
}

struct ht_chunk *ht_walker_chunk_at(const struct ht_walker *walker, uint64_t address)
{
	size_t count = walker->sorted_end - walker->first_chunk;
	struct ht_chunk *chunk =
		count ? (void *)ht_last_up_to(walker->walk->chunks.items + walker->first_chunk,
					      count, sizeof(*chunk), address) :
			NULL;

	return chunk && address - chunk->address < chunk->size_bytes ? chunk : NULL;
}

void ht_walker_report(struct ht_walker *walker, enum ht_problem_kind kind, uint64_t address,
		      const struct ht_chunk *culprit, const char *format, ...)
{
	struct ht_walk *walk = walker->walk;
	struct ht_problem problem = { kind, address, .culprit.pid = HT_PID_UNKNOWN };
	va_list arguments;

	if (walk->problems.count >= HT_MOST_PROBLEMS)
		return;
	// One write may hit several things.
	bool is_write = kind == HT_PROBLEM_OVERFLOW || kind == HT_PROBLEM_WRITE_AFTER_FREE;
	ht_vector_for_each(known, &walk->problems) {
		if (culprit && is_write && known->kind == kind &&
		    known->culprit.address == culprit->payload)
			return;
	}
	va_start(arguments, format);
	problem.evidence = ht_arena_vprintf(&walk->arena, format, arguments);
	va_end(arguments);
	if (culprit && culprit->state != HT_CHUNK_UNKNOWN && culprit->state != HT_CHUNK_INTERNAL) {
		problem.culprit.address = culprit->payload;
		problem.culprit.usable_bytes = culprit->usable_bytes;
		problem.culprit.pid = culprit->pid;
		problem.culprit.stack = culprit->stack;
	}
	ht_walker_fail(walker, problem.evidence ? ht_vector_push(&walk->problems, problem) :
						  &ht_out_of_memory);
}

const char *ht_walker_or_else(struct ht_walker *walker, const struct ht_chunk *other)
{
	if (!other || other->state != HT_CHUNK_LIVE)
		return "";
	const char *clause =
		ht_arena_printf(&walker->walk->arena,
				"; or else the block at 0x%" PRIx64 " overflowed", other->payload);
	ht_walker_fail(walker, clause ? NULL : &ht_out_of_memory);
	return clause ?: "";
}

/** A link in the payload was hit through a stale pointer; one in the header, from before. */
static void report_link(struct ht_walker *walker, const struct ht_chunk_list *list,
			const struct ht_chunk *chunk, uint64_t offset)
{
	uint64_t link = (list->of_payloads ? chunk->payload : chunk->address) + offset;
	const struct ht_chunk *before = ht_walker_chunk_at(walker, chunk->address - 1);
	bool in_header = link < chunk->payload;
	uint64_t value = ht_walker_word(walker, link);
	// A sound link leads into a used block if an overflow has made that block's size too large.
	const struct ht_chunk *target = ht_walker_chunk_at(walker, value ^ list->key);
	const struct ht_chunk *other =
		target && target->state == HT_CHUNK_LIVE && !list->back_offset ?
			ht_walker_chunk_at(walker, target->address - 1) :
			NULL;

	ht_walker_report(walker, in_header ? HT_PROBLEM_OVERFLOW : HT_PROBLEM_WRITE_AFTER_FREE,
			 link, in_header ? before : chunk,
			 "the link of %s in the freed block at 0x%" PRIx64 " reads 0x%" PRIx64 "%s",
			 list->name, chunk->payload, value, ht_walker_or_else(walker, other));
}

/**
 * Whether @p chunk, which has @p node inside it or is marked used, is false, and not the link to
 * it. It reports the chunk if the walk did not break near it.
 */
static bool is_false_chunk(struct ht_walker *walker, const struct ht_chunk_list *list,
			   const struct ht_chunk *chunk, uint64_t node, uint64_t previous)
{
	const struct ht_chunk *before =
		chunk ? ht_walker_chunk_at(walker, chunk->address - 1) : NULL;
	uint64_t back = 0;

	// After a break, the walk may have followed a few old headers.
	const struct ht_chunk *earlier = before;
	for (unsigned i = 0; earlier && i < MOST_OLD_HEADERS; i++) {
		if (earlier->state == HT_CHUNK_UNKNOWN)
			return true;
		earlier = ht_walker_chunk_at(walker, earlier->address - 1);
	}
	// A node that links back is rightly on the list. A ring's first node links to its end.
	previous = previous ?: list->end;
	if (!before || before->state != HT_CHUNK_LIVE || !list->back_offset || !previous ||
	    !ht_memory_number(walker->input->memory, node + list->back_offset, walker->word,
			      &back) ||
	    back != previous)
		return false;
	// A false size that leaves the memory may have come after another.
	const struct ht_chunk *other = ht_walker_holds(walker, chunk->address + chunk->size_bytes) ?
					       NULL :
					       ht_walker_chunk_at(walker, before->address - 1);
	ht_walker_report(walker, HT_PROBLEM_OVERFLOW, before->payload + before->usable_bytes,
			 before,
			 "the next block's header is overwritten, and now covers the freed block "
			 "whose header is at 0x%" PRIx64 "%s",
			 node, ht_walker_or_else(walker, other));
	return true;
}

/** Whether the header that would show @p chunk as free is overwritten, or not in the memory. */
static bool has_lost_mark(const struct ht_walker *walker, const struct ht_chunk_list *list,
			  const struct ht_chunk *chunk)
{
	const struct ht_chunk *next =
		ht_walker_chunk_at(walker, chunk->address + chunk->size_bytes);

	return list->marked_in_next && (!next || next->state == HT_CHUNK_UNKNOWN);
}

/** Whether @p node can follow the node @p previous, whose chunk is @p last; reports why not. */
static bool may_follow(struct ht_walker *walker, const struct ht_chunk_list *list,
		       const struct ht_chunk *last, const struct ht_chunk *chunk, uint64_t node,
		       uint64_t previous)
{
	bool is_node = chunk && node == (list->of_payloads ? chunk->payload : chunk->address);

	if (chunk && chunk->state == HT_CHUNK_UNKNOWN)
		return false;
	if (is_node && chunk->flags & HT_CHUNK_LISTED)
		ht_walker_report(walker, HT_PROBLEM_DOUBLE_FREE, chunk->payload, chunk,
				 "the block is on %s twice", list->name);
	else if (is_node && (chunk->state == list->from || chunk->flags & HT_BLOCK_GUARD ||
			     has_lost_mark(walker, list, chunk)))
		return true;
	else if (is_false_chunk(walker, list, chunk, node, previous))
		return false;
	// In a heap whose end is in doubt, the link may be sound.
	else if (last && (chunk || !ht_walker_heap(walker)->doubt))
		report_link(walker, list, last, list->next_offset);
	else
		ht_walker_report(walker, HT_PROBLEM_INCONSISTENT, node, NULL,
				 "%s leads to what is no freed block", list->name);
	return false;
}

static const struct ht_chunk *first_unlisted(const struct ht_walker *walker)
{
	for (size_t i = walker->first_chunk; i < walker->sorted_end; i++) {
		const struct ht_chunk *chunk = &walker->walk->chunks.items[i];
		if (chunk->state == HT_CHUNK_FREE && !(chunk->flags & HT_CHUNK_LISTED))
			return chunk;
	}
	return NULL;
}

void ht_walker_follow(struct ht_walker *walker, const struct ht_chunk_list *list)
{
	uint64_t failed = walker->failed_reads;
	uint64_t heads_left = list->heads.end - list->heads.start;
	const struct ht_chunk *bad_back = NULL;
	struct ht_chunk *last = NULL;
	uint64_t previous = 0;

	for (uint64_t node = list->first; node != list->end && walker->failed_reads == failed;) {
		struct ht_chunk *chunk = NULL;
		if (!ht_range_has(list->heads, node) || heads_left-- == 0) {
			chunk = ht_walker_chunk_at(walker, node);
			if (!may_follow(walker, list, last, chunk, node, previous))
				return;
			chunk->flags |= HT_CHUNK_LISTED;
			chunk->state = chunk->flags & HT_BLOCK_GUARD ? chunk->state : list->to;
		}
		// A double free also breaks the links back, so they are judged last.
		if (chunk && previous && list->back_offset && !bad_back &&
		    ht_walker_word(walker, node + list->back_offset) != previous)
			bad_back = chunk;
		last = chunk;
		previous = node;
		node = (ht_walker_word(walker, node + list->next_offset) ^ list->key) &
		       walker->walk->address_mask;
	}
	if (walker->failed_reads != failed)
		ht_walker_heap(walker)->has_gaps = true;
	else if (bad_back)
		report_link(walker, list, bad_back, list->back_offset);
	// A list with heads runs through all free chunks, so its last link was cleared.
	else if (last && list->heads.start && ht_walker_is_whole(walker) && first_unlisted(walker))
		report_link(walker, list, last, list->next_offset);
}

bool ht_walker_is_whole(const struct ht_walker *walker)
{
	return !ht_walker_heap(walker)->has_gaps && !walker->error &&
	       walker->walk->problems.count == walker->problems_before &&
	       walker->problems_before < HT_MOST_PROBLEMS;
}

void ht_walker_check_listed(struct ht_walker *walker)
{
	const struct ht_chunk *chunk = ht_walker_is_whole(walker) ? first_unlisted(walker) : NULL;

	if (chunk)
		ht_walker_report(walker, HT_PROBLEM_INCONSISTENT, chunk->payload, NULL,
				 "the block is marked free, but no free list leads to it");
}

void ht_walker_check_fill(struct ht_walker *walker, const struct ht_chunk *chunk, uint8_t fill)
{
	uint64_t end = chunk->payload + HT_MIN(chunk->usable_bytes, MOST_FILL_BYTES);
	uint64_t first_changed = 0;
	uint64_t changed = 0;
	uint64_t byte = 0;

	// A block that was never filled, as without that option, fails at its last byte.
	if (!ht_memory_number(walker->input->memory, end - 1, 1, &byte) || byte != fill)
		return;
	for (uint64_t address = chunk->payload + walker->word; address < end; address++) {
		if (!ht_memory_number(walker->input->memory, address, 1, &byte))
			return;
		if (byte != fill && changed++ == 0)
			first_changed = address;
	}
	if (changed && changed <= (end - chunk->payload) / 2)
		ht_walker_report(walker, HT_PROBLEM_WRITE_AFTER_FREE, first_changed, chunk,
				 "%" PRIu64 " of the freed block's bytes, from offset %" PRIu64
				 " on, are no longer the fill 0x%02x",
				 changed, first_changed - chunk->payload, fill);
}

struct ht_amount ht_walker_sum(const struct ht_walker *walker, enum ht_chunk_state state)
{
	struct ht_amount sum = { 0 };

	for (size_t i = walker->first_chunk; i < walker->walk->chunks.count; i++) {
		const struct ht_chunk *chunk = &walker->walk->chunks.items[i];
		if (chunk->state == state && !(chunk->flags & HT_BLOCK_IN_POOL))
			ht_amount_add(&sum, (struct ht_amount){ 1, chunk->size_bytes });
	}
	return sum;
}

void ht_walker_check_counter(struct ht_walker *walker, struct ht_range counter, const char *name,
			     uint64_t walked, bool exact)
{
	struct ht_walk_heap *heap = ht_walker_heap(walker);

	if (!counter.start || !ht_walker_is_whole(walker) ||
	    !ht_walker_holds(walker, counter.start))
		return;
	uint64_t value = ht_walker_number(walker, counter.start, counter.end - counter.start);
	heap->counted = value == walked;
	if (heap->counted)
		return;
	const char *clause = ht_arena_printf(&walker->walk->arena,
					     "%s is %" PRIu64 ", but the blocks come to %" PRIu64,
					     name, value, walked);
	if (!clause)
		ht_walker_fail(walker, &ht_out_of_memory);
	else if (exact)
		ht_walker_report(walker, HT_PROBLEM_INCONSISTENT, counter.start, NULL, "%s",
				 clause);
	else
		heap->doubt = clause;
}
