/*
 * newlib's full allocator. A header is {size of the chunk before, size}. Bit 0 of the size says
 * that the chunk before is used, and that chunk then owns the first word. The heap ends in the free
 * top chunk, which is on no list.
 */
#include <inttypes.h>

#include "rtos/libc/heaps.h"

enum { PREVIOUS_IS_USED = 1, FLAGS = 3, BINS = 128 };

static bool decode(struct ht_walker *walker, const void *layout, struct ht_header *header)
{
	const uint64_t *top = layout;
	struct ht_chunk *chunk = &header->chunk;
	uint64_t word = walker->word;
	uint64_t size = ht_walker_word(walker, chunk->address + word);

	chunk->size_bytes = size & ~(uint64_t)FLAGS;
	chunk->payload = chunk->address + 2 * word;
	chunk->usable_bytes = chunk->size_bytes - word;
	// Where other code called sbrk(), two headers of one word's size fence its memory off.
	if (chunk->size_bytes == word &&
	    ht_walker_word(walker, chunk->payload) == (word | PREVIOUS_IS_USED))
		chunk->state = HT_CHUNK_UNKNOWN;
	if (chunk->size_bytes < 4 * word || chunk->size_bytes > *top - chunk->address)
		return false;
	// A chunk counts as free only if the next header also repeats its size.
	uint64_t next = chunk->address + chunk->size_bytes;
	if (ht_walker_holds(walker, next + word) &&
	    !(ht_walker_word(walker, next + word) & PREVIOUS_IS_USED) &&
	    ht_walker_word(walker, next) == chunk->size_bytes)
		chunk->state = HT_CHUNK_FREE;
	header->knows_previous = true;
	header->previous_is_free = !(size & PREVIOUS_IS_USED);
	return true;
}

static void add_top(struct ht_walker *walker, uint64_t top, uint64_t end)
{
	uint64_t word = walker->word;
	uint64_t stated = ht_walker_word(walker, top + word);
	uint64_t size = stated & ~(uint64_t)FLAGS;

	// The size may stop short of the end by what aligning the start took.
	if (end &&
	    (size > end - top || end - top - size >= 4 * word || !(stated & PREVIOUS_IS_USED))) {
		if (ht_walker_holds(walker, top + word))
			ht_walker_report(
				walker, HT_PROBLEM_OVERFLOW, top + word,
				ht_walker_chunk_at(walker, top - 1),
				"the next block's header is overwritten, and reads 0x%" PRIx64,
				stated);
		size = end - top;
	} else {
		ht_walker_heap(walker)->counted = end != 0;
	}
	size = HT_MIN(size, INT64_MAX / 2);
	struct ht_chunk chunk = { top,
				  size,
				  top + 2 * word,
				  size - HT_MIN(size, 2 * word),
				  .flags = HT_CHUNK_LISTED,
				  .state = HT_CHUNK_FREE };
	if (size)
		ht_walker_add_chunk(walker, chunk, NULL);
	ht_walker_own(walker, (struct ht_range){ top, top + size });
	ht_walker_sort(walker);
}

/** Each bin is a ring through a pretended chunk, of which only the two links exist. */
static void follow_bins(struct ht_walker *walker, uint64_t bins)
{
	uint64_t word = walker->word;

	for (uint64_t i = 2; i < BINS; i++) {
		uint64_t bin = bins + 2 * i * word;
		struct ht_chunk_list list = {
			.name = "a free list",
			.first = ht_walker_word(walker, bin + 2 * word),
			.end = bin,
			.next_offset = 2 * word,
			.back_offset = 3 * word,
			.marked_in_next = true,
			.from = HT_CHUNK_FREE,
			.to = HT_CHUNK_FREE,
		};
		if (ht_walker_holds(walker, bin + 2 * word))
			ht_walker_follow(walker, &list);
	}
}

static struct ht_error *walk(struct ht_walker *walker)
{
	uint64_t word = walker->word;
	struct ht_range bins = ht_walker_symbol(walker, "__malloc_av_");
	uint64_t base = ht_walker_own_word(walker, "__malloc_sbrk_base");
	uint64_t top = bins.start ? ht_walker_word(walker, bins.start + 2 * word) : 0;
	// The first member of the totals is what sbrk() has given so far.
	uint64_t arena = (uint32_t)ht_walker_own_word(walker, "__malloc_current_mallinfo");
	struct ht_chain chain = {
		.range = { ht_align_up(base, 2 * word), top },
		.alignment = 2 * word,
		.smallest_bytes = 4 * word,
		.size_offset = word,
		.size_is_exposed = true,
		.decode = decode,
		.layout = &top,
	};

	ht_walker_own(walker, bins);
	// Until the first allocation, the top chunk is the first bin.
	if (top == bins.start || (!top && !ht_walker_holds(walker, bins.start)))
		return NULL;
	if (!base || top < chain.range.start || top % (2 * word) || top > INT64_MAX / 2)
		return ht_walker_contradiction(
			walker, "the heap runs from 0x%" PRIx64 " to 0x%" PRIx64, base, top);
	HT_TRY(ht_walker_add_heap(walker, "malloc"));
	ht_walker_own(walker, (struct ht_range){ base, top });
	ht_walker_add_chain(walker, &chain);
	add_top(walker, top, base + arena > top ? base + arena : 0);
	// Bin 0 is the top chunk's, and bin 1 has what was left of the last chunk that was split.
	struct ht_chunk *rest =
		ht_walker_chunk_at(walker, ht_walker_word(walker, bins.start + 4 * word));
	if (rest)
		rest->flags |= HT_CHUNK_LISTED;
	follow_bins(walker, bins.start);
	ht_walker_check_listed(walker);
	return NULL;
}

const struct ht_allocator ht_newlib_allocator = {
	"newlib",
	"__malloc_av_ __malloc_sbrk_base",
	"_malloc_r _free_r _realloc_r _memalign_r _malloc_trim_r malloc free realloc",
	walk,
};
