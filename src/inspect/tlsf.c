/*
 * TLSF, the two-level segregated fit allocator that several systems share. A header is
 * {previous block, size}; the first word is valid only after a free block, and else is the last
 * word of that block's payload. The size leaves the header out.
 */
#include "heaptally/inspect/allocator.h"

enum { IS_FREE = 1, PREVIOUS_IS_FREE = 2, MOST_LISTS = 64 * 64 };

static bool decode(struct ht_walker *walker, const void *layout, struct ht_header *header)
{
	const struct ht_owner_layout *owner = layout;
	struct ht_chunk *chunk = &header->chunk;
	uint64_t word = ht_walker_word(walker, chunk->address + walker->word);
	uint64_t size = word & ~(uint64_t)(IS_FREE | PREVIOUS_IS_FREE);
	uint64_t trailer = word & IS_FREE ? 0 : owner->trailer_bytes;

	chunk->size_bytes = size + walker->word;
	chunk->payload = chunk->address + 2 * (uint64_t)walker->word;
	chunk->usable_bytes = size - trailer;
	chunk->state = word & IS_FREE ? HT_CHUNK_FREE : HT_CHUNK_LIVE;
	header->knows_previous = true;
	header->previous_is_free = word & PREVIOUS_IS_FREE;
	if (header->previous_is_free)
		header->previous_bytes = chunk->address - ht_walker_word(walker, chunk->address);
	return size >= trailer;
}

void ht_tlsf_add_pool(struct ht_walker *walker, struct ht_range region,
		      const struct ht_owner_layout *owner)
{
	uint64_t word = walker->word;
	// The pool has room for the first size word, the blocks, and a last size word of 0.
	uint64_t bytes = (region.end - region.start - 2 * word) & ~(word - 1);
	struct ht_chain chain = {
		.range = { region.start - word, region.start + bytes },
		.alignment = word,
		.smallest_bytes = 4 * word,
		.size_offset = word,
		.size_is_exposed = true,
		.decode = decode,
		.layout = owner,
		.owner = owner,
	};

	ht_walker_heap(walker)->seam_bytes = walker->word;
	ht_walker_own(walker, region);
	ht_walker_add_chain(walker, &chain);
}

void ht_tlsf_check(struct ht_walker *walker, uint64_t control)
{
	struct ht_object object = { control, ht_types_find(walker->types, "control_t") };
	struct ht_object heads = ht_object_member(walker, object, "blocks");

	if (!heads.type)
		return;
	ht_walker_own(walker, (struct ht_range){ control, control + object.type->size_bytes });
	for (uint64_t i = 0; i < HT_MIN(heads.type->count, MOST_LISTS); i++) {
		// Each list ends at the null block that the control structure starts with.
		struct ht_chunk_list list = {
			.name = "a free list",
			.first = ht_object_value(walker, ht_object_element(walker, heads, i)),
			.end = control,
			.next_offset = 2 * (uint64_t)walker->word,
			.back_offset = 3 * (uint64_t)walker->word,
			.from = HT_CHUNK_FREE,
			.to = HT_CHUNK_FREE,
		};
		if (list.first)
			ht_walker_follow(walker, &list);
	}
	if (ht_walker_holds(walker, heads.address))
		ht_walker_check_listed(walker);
}
