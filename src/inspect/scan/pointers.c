/* Decides which words are pointers, and to which blocks. */
#include "heaptally/base/sorted.h"
#include "inspect/scan/state.h"

enum { BLOCKS_PER_BUCKET = 2, BATCH_WORDS = 128 };

static const struct ht_chunk *chunk_of(const struct ht_scan *scan, uint32_t block)
{
	return &scan->walk->chunks.items[scan->chunks[block]];
}

/** For an address within the bounds. */
static const uint32_t *bucket_of(const struct ht_scan *scan, uint64_t address)
{
	return &scan->buckets[(address - scan->bounds.start) >> scan->shift];
}

static struct ht_error *fill_buckets(struct ht_scan *scan)
{
	size_t count = scan->graph->blocks.count;
	uint64_t width = scan->bounds.end - scan->bounds.start;

	while (scan->shift < 63 && width >> scan->shift > count / BLOCKS_PER_BUCKET)
		scan->shift++;
	size_t bucket_count = (size_t)(width >> scan->shift) + 2;
	scan->buckets = ht_new_array(uint32_t, bucket_count);
	if (!scan->buckets)
		return &ht_out_of_memory;
	for (size_t i = 0; i < count; i++)
		scan->buckets[((scan->payloads[i] - scan->bounds.start) >> scan->shift) + 1]++;
	for (size_t i = 1; i < bucket_count; i++)
		scan->buckets[i] += scan->buckets[i - 1];
	return NULL;
}

struct ht_error *ht_scan_list_blocks(struct ht_scan *scan, const struct ht_snapshot *snapshot)
{
	struct ht_graph *graph = scan->graph;
	size_t count = snapshot->blocks.count;

	scan->payloads = ht_new_array(uint64_t, count);
	scan->chunks = ht_new_array(uint32_t, count);
	if (!scan->payloads || !scan->chunks)
		return &ht_out_of_memory;
	HT_TRY(ht_vector_reserve(&graph->blocks, count));
	scan->bounds.start = count ? UINT64_MAX : 0;
	ht_vector_for_each(chunk, &scan->walk->chunks) {
		size_t i = graph->blocks.count;
		if (chunk->state != HT_CHUNK_LIVE || i == count)
			continue;
		scan->payloads[i] = chunk->payload;
		scan->chunks[i] = (uint32_t)(chunk - scan->walk->chunks.items);
		scan->bounds.start =
			HT_MIN(scan->bounds.start, HT_MIN(chunk->address, chunk->payload));
		scan->bounds.end =
			HT_MAX(scan->bounds.end, chunk->payload + chunk->usable_bytes + 1);
		HT_TRY(ht_vector_push(&graph->blocks,
				      (struct ht_node){ chunk->payload,
							snapshot->blocks.items[i].size_bytes,
							chunk->usable_bytes, .pid = chunk->pid,
							.stack = chunk->stack }));
	}
	return fill_buckets(scan);
}

uint32_t ht_scan_block_before(const struct ht_scan *scan, uint64_t address)
{
	if (address < scan->bounds.start || address >= scan->bounds.end)
		return HT_NODE_NONE;

	const uint32_t *bucket = bucket_of(scan, address);
	const uint64_t *payloads = scan->payloads + bucket[0];
	size_t next = bucket[0] + ht_first_where(i, bucket[1] - bucket[0], payloads[i] > address);
	return next ? (uint32_t)next - 1 : HT_NODE_NONE;
}

/** A program's `sbrk`, and its start-up code, keep the ends of the heap in variables of their own.
 */
static bool is_end_of_region(const struct ht_scan *scan, uint64_t value)
{
	ht_vector_for_each(range, &scan->walk->owned) {
		if (value == range->start || value == range->end)
			return true;
	}
	return false;
}

static struct ht_error *push(struct ht_scan *scan, uint32_t block, uint64_t offset, bool interior,
			     bool doubtful)
{
	// A block's pointer to itself does not hold it.
	if (block == scan->graph->first_edges.count - 1)
		return NULL;
	return ht_vector_push(&scan->graph->edges,
			      (struct ht_edge){ block, (uint32_t)HT_MIN(offset, UINT32_MAX),
						doubtful ? HT_MEMBER_DOUBTFUL : 0, interior });
}

/** The word at @p address if it lies in @p chunk's payload; else 0. */
static uint64_t word_in(const struct ht_scan *scan, const struct ht_chunk *chunk, uint64_t address)
{
	uint64_t value = 0;

	if (address - chunk->payload >= chunk->usable_bytes ||
	    !ht_memory_number(scan->input->memory, address, scan->walk->word_bytes, &value))
		return 0;
	return value & scan->walk->address_mask;
}

static uint64_t end_of(const struct ht_chunk *chunk)
{
	return chunk->address + chunk->size_bytes;
}

/**
 * Reused blocks are full of old free-list links. Such a link has the address of a chunk, which is
 * also the end of the block before, or its last word. So has a pointer in a list that is linked
 * through the last word of its blocks. That one lies in such a word itself, or leads to another of
 * its kind, or is a queue's head and equal to the tail beside it.
 */
static bool looks_like_old_link(const struct ht_scan *scan, const struct ht_chunk *target,
				uint64_t value, uint64_t offset)
{
	if (value != end_of(target))
		return false;

	const struct ht_chunk *source =
		chunk_of(scan, (uint32_t)scan->graph->first_edges.count - 1);
	uint64_t address = source->payload + offset;
	uint64_t next = word_in(scan, target, value);
	uint32_t next_block = ht_scan_block_before(scan, next);
	return address != end_of(source) &&
	       (next_block == HT_NODE_NONE || next != end_of(chunk_of(scan, next_block))) &&
	       word_in(scan, source, address + scan->walk->word_bytes) != value;
}

struct ht_error *ht_scan_value(struct ht_scan *scan, enum ht_word_home home, uint64_t value,
			       uint64_t offset)
{
	uint32_t block = ht_scan_block_before(scan, value);

	if (block != HT_NODE_NONE && value == scan->payloads[block])
		return push(scan, block, offset, home == HT_IN_DAMAGE, false);
	if (home != HT_IN_BLOCK && is_end_of_region(scan, value))
		return NULL;
	// One past the end counts too.
	if (block != HT_NODE_NONE &&
	    value - scan->payloads[block] <= chunk_of(scan, block)->usable_bytes)
		HT_TRY(push(scan, block, offset, true,
			    home == HT_IN_BLOCK && looks_like_old_link(scan, chunk_of(scan, block),
								       value, offset)));

	// In blocks and on stacks, a pointer to a header is what the allocator left behind, unless
	// it is at work in a task that was interrupted.
	bool may_hold_header = home == HT_IN_GLOBAL || home == HT_IN_REGISTER ||
			       (home == HT_IN_STACK && scan->walk->busy);
	uint32_t next = block == HT_NODE_NONE ? 0 : block + 1;
	if (may_hold_header && next < scan->graph->blocks.count &&
	    value >= chunk_of(scan, next)->address && value < scan->payloads[next])
		return push(scan, next, offset, true, false);
	return NULL;
}

/** A word at an odd address may be the member of a packed struct, if it has a block's address. */
static struct ht_error *look_up(struct ht_scan *scan, enum ht_word_home home,
				const struct ht_candidate *word)
{
	if (word->aligned)
		return ht_scan_value(scan, home, word->value, word->offset);
	if (home != HT_IN_BLOCK && home != HT_IN_GLOBAL)
		return NULL;

	uint32_t block = ht_scan_block_before(scan, word->value);
	if (block == HT_NODE_NONE || word->value != scan->payloads[block])
		return NULL;
	return push(scan, block, word->offset, false, true);
}

static struct ht_error *end_nodes_before(struct ht_graph *graph, uint32_t node)
{
	while (graph->first_edges.count <= node)
		HT_TRY(ht_graph_end_node(graph));
	return NULL;
}

struct ht_error *ht_scan_flush(struct ht_scan *scan, enum ht_word_home home)
{
	ht_vector_for_each(word, &scan->candidates) {
		const uint32_t *bucket = bucket_of(scan, word->value);
		__builtin_prefetch(&scan->payloads[bucket[0]]);
		__builtin_prefetch(&scan->payloads[bucket[1]]);
	}
	ht_vector_for_each(word, &scan->candidates) {
		HT_TRY(end_nodes_before(scan->graph, word->node));
		HT_TRY(look_up(scan, home, word));
	}
	scan->candidates.count = 0;
	return end_nodes_before(scan->graph, scan->node);
}

static struct ht_error *add_candidate(struct ht_scan *scan, enum ht_word_home home, uint64_t value,
				      uint64_t address, uint64_t base)
{
	bool aligned = (address & (scan->walk->word_bytes - 1)) == 0;

	__builtin_prefetch(bucket_of(scan, value));
	HT_TRY(ht_vector_push(&scan->candidates,
			      (struct ht_candidate){ value, address - base, scan->node, aligned }));
	return scan->candidates.count < BATCH_WORDS ? NULL : ht_scan_flush(scan, home);
}

static inline uint64_t load(const uint8_t *bytes, unsigned size, bool big_endian)
{
	uint32_t narrow = 0;
	uint64_t wide = 0;

	if (size == sizeof(narrow)) {
		memcpy(&narrow, bytes, sizeof(narrow));
		return big_endian ? be32toh(narrow) : le32toh(narrow);
	}
	memcpy(&wide, bytes, sizeof(wide));
	return big_endian ? be64toh(wide) : le64toh(wide);
}

/** Scans the words that start in @p piece and end by @p end. */
static struct ht_error *scan_piece(struct ht_scan *scan, enum ht_word_home home,
				   struct ht_memory_range piece, uint64_t end, uint64_t base)
{
	const struct ht_memory *memory = scan->input->memory;
	const unsigned size = scan->walk->word_bytes;
	const bool big_endian = memory->big_endian;
	const uint64_t mask = scan->walk->address_mask;
	const uint64_t lowest = scan->bounds.start;
	const uint64_t width = scan->bounds.end - lowest;
	uint64_t value = 0;
	size_t i = 0;

	for (; i + size <= piece.size_bytes; i++) {
		value = load(piece.bytes + i, size, big_endian) & mask;
		if (__builtin_expect(value - lowest < width, 0))
			HT_TRY(add_candidate(scan, home, value, piece.address + i, base));
	}
	// The last words run on into the next piece.
	for (; i < piece.size_bytes && end - (piece.address + i) >= size; i++) {
		if (ht_memory_number(memory, piece.address + i, size, &value) &&
		    (value & mask) - lowest < width)
			HT_TRY(add_candidate(scan, home, value & mask, piece.address + i, base));
	}
	return NULL;
}

struct ht_error *ht_scan_range(struct ht_scan *scan, enum ht_word_home home, struct ht_range range,
			       uint64_t base)
{
	while (range.start < range.end) {
		struct ht_memory_range piece = ht_memory_at(scan->input->memory, range.start);
		piece.size_bytes = HT_MIN(HT_MAX(piece.size_bytes, 1), range.end - range.start);
		struct ht_scan_gap gap = { scan->node,
					   { range.start, range.start + piece.size_bytes } };
		HT_TRY(piece.bytes ? scan_piece(scan, home, piece, range.end, base) :
				     ht_vector_push(&scan->gaps, gap));
		range.start = gap.range.end;
	}
	return home == HT_IN_BLOCK ? NULL : ht_scan_flush(scan, home);
}
