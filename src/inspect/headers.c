/* Reads the headers of a region, and finds where a sound chain of them starts. */
#include "inspect/chain.h"

bool ht_chain_read(struct ht_walker *walker, const struct ht_chain *chain, uint64_t address,
		   struct ht_header *ret)
{
	uint64_t failed = walker->failed_reads;

	*ret = (struct ht_header){ .chunk.address = address };
	if (!chain->decode(walker, chain->layout, ret) || walker->failed_reads != failed)
		return false;
	uint64_t size = ret->chunk.size_bytes;
	return ret->chunk.state != HT_CHUNK_UNKNOWN && size >= chain->smallest_bytes &&
	       size <= chain->range.end - address && !(size & (chain->alignment - 1));
}

const struct ht_chunk *ht_chain_walked(const struct ht_walker *walker, size_t later, uint64_t end)
{
	size_t count = walker->walk->chunks.count - later;
	const struct ht_chunk *chunk =
		count > walker->first_chunk ? &walker->walk->chunks.items[count - 1] : NULL;

	return chunk && chunk->address + chunk->size_bytes == end ? chunk : NULL;
}

bool ht_header_agrees(const struct ht_chunk *before, const struct ht_header *header)
{
	if (!before || before->state == HT_CHUNK_UNKNOWN)
		return true;
	if (header->knows_previous && header->previous_is_free != (before->state == HT_CHUNK_FREE))
		return false;
	return !header->previous_bytes || header->previous_bytes == before->size_bytes;
}

struct ht_header ht_chain_peek(struct ht_walker *walker, const struct ht_chain *chain,
			       uint64_t address)
{
	struct ht_header header = { .chunk.address = address };

	if (ht_walker_holds(walker, address + chain->size_offset))
		chain->decode(walker, chain->layout, &header);
	return header;
}

static bool starts_chain(struct ht_walker *walker, const struct ht_chain *chain, uint64_t address)
{
	struct ht_chunk before = { .state = HT_CHUNK_UNKNOWN };
	struct ht_header header;

	for (unsigned links = 0; links < HT_LINKS_TO_RESUME && address != chain->range.end;
	     links++) {
		// Reading a gap would make it missing, though only a guess leads there.
		if (!ht_walker_holds(walker, address + chain->size_offset))
			return links > HT_LINKS_TO_RESUME / 2;
		if (!ht_chain_read(walker, chain, address, &header) ||
		    !ht_header_agrees(&before, &header))
			return false;
		// Old headers in a block look like those of blocks that are being freed.
		if (links == 0 && header.chunk.state == HT_CHUNK_DELAYED)
			return false;
		before = header.chunk;
		address += before.size_bytes;
	}
	if (address != chain->range.end)
		return true;
	// The region's last chunk leaves many old headers, but the end marker tells of the true
	// one.
	header = ht_chain_peek(walker, chain, address);
	return ht_header_agrees(&before, &header);
}

uint64_t ht_chain_resume(struct ht_walker *walker, const struct ht_chain *chain, uint64_t address,
			 uint64_t limit)
{
	while (address < limit) {
		struct ht_memory_range range =
			ht_memory_at(walker->input->memory, address + chain->size_offset);
		if (range.bytes && starts_chain(walker, chain, address))
			return address;
		uint64_t step = range.bytes ? 1 : HT_MIN(range.size_bytes, limit - address);
		address += HT_MIN(ht_align_up(step, chain->alignment), limit - address) ?: 1;
	}
	return limit;
}
