/*
 * Walks a region from header to header. Where the chain breaks, it finds the next header that
 * starts a sound chain, and works out which header was overwritten.
 */
#include <inttypes.h>

#include "inspect/steps.h"

/** How many sound headers in a row show that the chain has been found again. */
enum { LINKS_TO_RESUME = 6 };

static bool read_header(struct ht_walker *walker, const struct ht_chain *chain, uint64_t address,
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

static bool agrees(const struct ht_chunk *before, const struct ht_header *header)
{
	if (!before || before->state == HT_CHUNK_UNKNOWN)
		return true;
	if (header->knows_previous && header->previous_is_free != (before->state == HT_CHUNK_FREE))
		return false;
	return !header->previous_bytes || header->previous_bytes == before->size_bytes;
}

static bool starts_chain(struct ht_walker *walker, const struct ht_chain *chain, uint64_t address)
{
	struct ht_chunk before = { .state = HT_CHUNK_UNKNOWN };
	struct ht_header header;

	for (unsigned links = 0; links < LINKS_TO_RESUME && address != chain->range.end; links++) {
		// Reading a gap would make it missing, though only a guess leads there.
		if (!ht_walker_holds(walker, address + chain->size_offset))
			return links > LINKS_TO_RESUME / 2;
		if (!read_header(walker, chain, address, &header) || !agrees(&before, &header))
			return false;
		before = header.chunk;
		address += before.size_bytes;
	}
	return true;
}

/** The first address from @p address on that starts a sound chain; at most @p limit. */
static uint64_t resume(struct ht_walker *walker, const struct ht_chain *chain, uint64_t address,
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

/** Whether the low byte of a size continues the data before it, or ends a string. */
static bool size_looks_hit(struct ht_walker *walker, const struct ht_chain *chain,
			   const struct ht_chunk *chunk)
{
	uint64_t size = chunk->address + chain->size_offset;
	uint64_t low = ht_walker_number(walker, size, 1);
	uint64_t before = ht_walker_number(walker, size - 1, 1);

	return low ? low == before : before >= ' ';
}

/**
 * An overflow by one byte leaves a plausible size, and the walk fails one chunk later. Gives where
 * @p last really ends if that happened to it, else 0. @p next is where the chain resumes after it.
 */
static uint64_t true_end(struct ht_walker *walker, const struct ht_chain *chain,
			 const struct ht_chunk *last, uint64_t next)
{
	uint64_t end = last->address + last->size_bytes;
	uint64_t lowest =
		last->address + HT_MAX(last->size_bytes & ~UINT64_C(0xff),
				       ht_align_up(chain->smallest_bytes, chain->alignment));

	if (!chain->size_is_exposed || walker->input->memory->big_endian ||
	    last->address == chain->range.start || last->state == HT_CHUNK_UNKNOWN)
		return 0;
	uint64_t inside = resume(walker, chain, lowest, end);
	if (inside < end)
		return inside;
	if ((next - last->address) >> 8 != last->size_bytes >> 8)
		return 0;
	bool too_small = next > end && next - end < chain->smallest_bytes;
	return too_small || size_looks_hit(walker, chain, last) ? next : 0;
}

static struct ht_chunk *last_chunk(const struct ht_walker *walker, uint64_t end)
{
	struct ht_walk *walk = walker->walk;
	struct ht_chunk *last = walk->chunks.count > walker->first_chunk ?
					&walk->chunks.items[walk->chunks.count - 1] :
					NULL;

	return last && last->address + last->size_bytes == end ? last : NULL;
}

static void report_header(struct ht_walker *walker, const struct ht_chain *chain, uint64_t address)
{
	const struct ht_chunk *culprit = last_chunk(walker, address);
	bool freed = culprit && culprit->state == HT_CHUNK_FREE;
	uint64_t word = chain->size_is_exposed ? address + chain->size_offset : address;

	ht_walker_report(walker, freed ? HT_PROBLEM_WRITE_AFTER_FREE : HT_PROBLEM_OVERFLOW, word,
			 culprit,
			 "the next block's header is overwritten, and reads 0x%" PRIx64 "%s%s",
			 ht_walker_word(walker, word), chain->other_cause ? "; or else " : "",
			 chain->other_cause ?: "");
}

/** Covers what cannot be walked at @p address with a chunk of its own, and gives its end. */
static uint64_t step_over(struct ht_walker *walker, const struct ht_chain *chain, uint64_t address,
			  bool is_damage)
{
	const struct ht_chunk *last = last_chunk(walker, address);
	uint64_t end = chain->range.end;

	if (walker->walk->problems.count < HT_MOST_PROBLEMS)
		end = resume(walker, chain, address, end);
	uint64_t last_end = is_damage && last ? true_end(walker, chain, last, end) : 0;
	if (last_end) {
		address = last->address;
		end = last_end;
		walker->walk->chunks.count--;
	} else if (end == address) {
		// Its size is sound, and only what it says of the chunk before is not.
		struct ht_header header;
		read_header(walker, chain, address, &header);
		end = address + HT_MAX(header.chunk.size_bytes, chain->alignment);
	}
	if (is_damage)
		report_header(walker, chain, address);
	else
		ht_walker_need(walker, (struct ht_range){ address, end });
	struct ht_chunk unknown = { address, end - address, address, end - address,
				    .state = HT_CHUNK_UNKNOWN };
	ht_walker_add_chunk(walker, unknown, NULL);
	return end;
}

void ht_walker_add_chain(struct ht_walker *walker, const struct ht_chain *chain)
{
	struct ht_header header;

	for (uint64_t address = chain->range.start; address < chain->range.end && !walker->error;) {
		uint64_t failed = walker->failed_reads;
		if (read_header(walker, chain, address, &header) &&
		    agrees(last_chunk(walker, address), &header)) {
			ht_walker_add_chunk(walker, header.chunk, chain->owner);
			address += header.chunk.size_bytes;
		} else {
			address = step_over(walker, chain, address,
					    walker->failed_reads == failed &&
						    header.chunk.state != HT_CHUNK_UNKNOWN);
		}
	}
	ht_walker_sort(walker);
}
