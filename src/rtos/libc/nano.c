/*
 * The small allocator of newlib-nano, and picolibc's, which grew out of it. A header is one word,
 * the chunk's size. Nothing in it says whether the chunk is used: it is, unless a list has it.
 */
#include <inttypes.h>
#include <string.h>

#include "rtos/libc/heaps.h"

enum { PAYLOAD_ALIGNMENT = 8, MOST_BUCKETS = 256, MOST_HEAP_BITS = 31 };

static bool decode(struct ht_walker *walker, const void *layout, struct ht_header *header)
{
	const uint64_t *flags = layout;
	struct ht_chunk *chunk = &header->chunk;

	chunk->size_bytes = ht_walker_word(walker, chunk->address) & ~*flags;
	chunk->payload = ht_align_up(chunk->address + walker->word, PAYLOAD_ALIGNMENT);
	chunk->usable_bytes = chunk->address + chunk->size_bytes - chunk->payload;
	return true;
}

/** Newer releases of picolibc link the payloads, and all others the headers. */
static void follow(struct ht_walker *walker, uint64_t first)
{
	const struct ht_chunk *chunk = ht_walker_chunk_at(walker, first);
	bool of_payloads = chunk && chunk->payload == first;
	struct ht_chunk_list list = {
		.name = "the free list",
		.first = first,
		.of_payloads = of_payloads,
		.next_offset = of_payloads ? 0 : walker->word,
		.from = HT_CHUNK_LIVE,
		.to = HT_CHUNK_FREE,
	};

	ht_walker_follow(walker, &list);
}

static struct ht_error *add_region(struct ht_walker *walker, struct ht_range region, uint64_t flags,
				   const char *doubt)
{
	struct ht_range buckets = ht_walker_symbol(walker, "__malloc_bucket_list");
	uint64_t bucket_count = (buckets.end - buckets.start) / walker->word;
	struct ht_chain chain = {
		.range = region,
		.alignment = walker->word,
		.smallest_bytes = 2 * (uint64_t)walker->word,
		.size_is_exposed = true,
		.decode = decode,
		.layout = &flags,
		.other_cause = "other code than malloc() called sbrk()",
	};

	if (region.end < region.start || (region.end - region.start) >> MOST_HEAP_BITS)
		return ht_walker_contradiction(walker,
					       "the heap runs from 0x%" PRIx64 " to 0x%" PRIx64,
					       region.start, region.end);
	HT_TRY(ht_walker_add_heap(walker, "malloc"));
	ht_walker_heap(walker)->doubt = doubt;
	ht_walker_heap(walker)->has_gaps = doubt != NULL;
	ht_walker_own(walker, region);
	ht_walker_own(walker, buckets);
	ht_walker_add_chain(walker, &chain);
	follow(walker, ht_walker_own_word(walker, "__malloc_free_list"));
	for (uint64_t i = 0; i < HT_MIN(bucket_count, MOST_BUCKETS); i++)
		follow(walker, ht_walker_word(walker, buckets.start + i * walker->word));
	// There are no counters, but the chain must end just where sbrk() has got to.
	ht_walker_heap(walker)->counted = ht_walker_is_whole(walker);
	return NULL;
}

static struct ht_error *walk_picolibc(struct ht_walker *walker)
{
	uint64_t start = ht_walker_own_word(walker, "__malloc_sbrk_start");
	uint64_t end = ht_walker_own_word(walker, "__malloc_sbrk_top");
	uint64_t word = walker->word;
	uint64_t first = ht_align_up(start + word, PAYLOAD_ALIGNMENT) - word;
	uint64_t wider = ht_align_up(start + word, 2 * (uint64_t)PAYLOAD_ALIGNMENT) - word;

	if (!start || !end)
		return NULL;
	// Where payloads are aligned to 16 bytes, sizes are multiples of that.
	if (wider != first && (end - wider) % 16 == 0 && ht_walker_word(walker, first) == 0)
		first = wider;
	// From 1.8.12 on, bit 0 of a size marks a free chunk.
	return add_region(walker, (struct ht_range){ first, end }, 1, NULL);
}

/** Where the chain stops making sense. Sets the bit of each of @p ends that it passes. */
static uint64_t plausible_end(struct ht_walker *walker, uint64_t address, struct ht_ranges *ends)
{
	const struct ht_memory *memory = walker->input->memory;
	size_t next = 0;
	uint64_t size = 0;

	for (size_t count = 0; count < HT_MOST_CHUNKS; count++, address += size) {
		for (; next < ends->count && ends->items[next].start <= address; next++)
			ends->items[next].end |= ends->items[next].start == address;
		if (!ht_memory_number(memory, address, walker->word, &size) ||
		    size % walker->word || size < 2 * (uint64_t)walker->word ||
		    size >> MOST_HEAP_BITS || !ht_walker_holds(walker, address + size - 1))
			break;
	}
	return address;
}

/** How likely a variable is to be the board's break, by what is known of it. */
enum { ENDS_A_CHUNK = 1, NAMED_LIKE_IT = 2 };

/** Lists the value and the likeliness of each variable that could be the break, by value. */
static struct ht_error *list_breaks(struct ht_walker *walker, uint64_t start, struct ht_ranges *ret)
{
	const struct ht_loaded_image *image = &walker->input->program->images.items[0];
	uint64_t value = 0;

	ht_vector_for_each(symbol, &image->elf->data) {
		const char *name = symbol->name;
		if (symbol->size_bytes != walker->word || strstr(name, "__malloc_") ||
		    !ht_memory_number(walker->input->memory, symbol->address + image->offset,
				      walker->word, &value) ||
		    value <= start || value % walker->word || (value - start) >> MOST_HEAP_BITS)
			continue;
		bool named = (strcasestr(name, "heap") || strcasestr(name, "brk") ||
			      strcasestr(name, "break")) &&
			     !strcasestr(name, "limit") && !strcasestr(name, "max");
		HT_TRY(ht_vector_push(ret, (struct ht_range){ value, named ? NAMED_LIKE_IT : 0 }));
	}
	ht_vector_sort(ret, ht_compare_uint64);
	return NULL;
}

/** The heap's end is known only to the board's _sbrk(), in a variable that may have any name. */
static struct ht_error *walk_nano(struct ht_walker *walker)
{
	uint64_t start =
		ht_align_up(ht_walker_own_word(walker, "__malloc_sbrk_start"), walker->word);
	ht_cleanup_free struct ht_ranges breaks = { 0 };
	uint64_t by_kind[(ENDS_A_CHUNK | NAMED_LIKE_IT) + 1] = { 0 };

	if (walker->input->region_count)
		return add_region(walker, walker->input->regions[0], 0, NULL);
	if (!start)
		return NULL;
	HT_TRY(list_breaks(walker, start, &breaks));
	uint64_t stop = plausible_end(walker, start, &breaks);
	ht_vector_for_each(candidate, &breaks) {
		if (candidate->end & ENDS_A_CHUNK || !by_kind[candidate->end])
			by_kind[candidate->end] = candidate->start;
	}
	// A break that the chain does not reach means damage, unless another variable fits exactly.
	uint64_t end = by_kind[ENDS_A_CHUNK | NAMED_LIKE_IT];
	if (!end && by_kind[ENDS_A_CHUNK] != stop)
		end = by_kind[NAMED_LIKE_IT];
	end = end ?: by_kind[ENDS_A_CHUNK];
	if (stop == start && !end)
		ht_walker_need(walker, (struct ht_range){ start, start + walker->word });
	const char *doubt = "no variable holds the end of the heap, so the walk stopped at the "
			    "first impossible size; give --region";
	return add_region(walker, (struct ht_range){ start, end ?: stop }, 0, end ? NULL : doubt);
}

const struct ht_allocator ht_newlib_nano_allocator = {
	"newlib-nano",
	"__malloc_free_list __malloc_sbrk_start !__malloc_sbrk_top",
	"_malloc_r _free_r _realloc_r _memalign_r sbrk_aligned",
	walk_nano,
	.most_given_regions = 1,
};

const struct ht_allocator ht_picolibc_allocator = {
	"picolibc",
	"__malloc_free_list __malloc_sbrk_start __malloc_sbrk_top",
	"malloc free realloc memalign __malloc_malloc __malloc_free __malloc_sbrk_aligned "
	"__malloc_grow_chunk",
	walk_picolibc,
};
