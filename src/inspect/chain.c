/*
 * Walks a region from header to header. Where the chain breaks, it finds the next header that
 * starts a sound chain, and works out which header was overwritten.
 */
#include <inttypes.h>

#include "inspect/steps.h"

/** How many sound headers in a row show that the chain has been found again. */
enum { LINKS_TO_RESUME = 6 };

/** How many chunks the walk may have gone astray before it broke. */
enum { MOST_FALSE_CHUNKS = 3 };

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

/** What a header or a region's end marker says, sound or not; nothing if the memory lacks it. */
static struct ht_header header_at(struct ht_walker *walker, const struct ht_chain *chain,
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

	for (unsigned links = 0; links < LINKS_TO_RESUME && address != chain->range.end; links++) {
		// Reading a gap would make it missing, though only a guess leads there.
		if (!ht_walker_holds(walker, address + chain->size_offset))
			return links > LINKS_TO_RESUME / 2;
		if (!read_header(walker, chain, address, &header) || !agrees(&before, &header))
			return false;
		before = header.chunk;
		address += before.size_bytes;
	}
	if (address != chain->range.end)
		return true;
	// The region's last chunk leaves many old headers, but the end marker tells of the true
	// one.
	header = header_at(walker, chain, address);
	return agrees(&before, &header);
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

static bool is_text(uint64_t byte)
{
	return byte >= ' ' && byte <= '~';
}

/** How the low byte of a size goes on from the data before it. */
enum likeness { UNLIKE, SAME_TEXT, SAME_BYTE };

static enum likeness size_likeness(struct ht_walker *walker, const struct ht_chain *chain,
				   uint64_t header)
{
	uint64_t size = header + chain->size_offset;
	uint64_t low = ht_walker_number(walker, size, 1);
	uint64_t before = ht_walker_number(walker, size - 1, 1);

	// A zero may end a string.
	if (low ? low == before : before >= ' ')
		return SAME_BYTE;
	return is_text(low) && is_text(before) && is_text(ht_walker_number(walker, size - 2, 1)) ?
		       SAME_TEXT :
		       UNLIKE;
}

/**
 * If @p last claims too much, the true chain starts inside it and runs on past its end. Gives that
 * start, else 0. An old header, as freeing leaves them, ends with @p last or leaps over @p next.
 */
static uint64_t chain_inside(struct ht_walker *walker, const struct ht_chain *chain,
			     const struct ht_chunk *last, uint64_t next)
{
	uint64_t end = last->address + last->size_bytes;
	uint64_t start = last->address + ht_align_up(chain->smallest_bytes, chain->alignment);

	while ((start = resume(walker, chain, start, end)) < end) {
		struct ht_chunk before = { .state = HT_CHUNK_UNKNOWN };
		struct ht_header header;
		uint64_t address = start;
		for (; address <= end && address < chain->range.end &&
		       read_header(walker, chain, address, &header) && agrees(&before, &header);
		     address += before.size_bytes)
			before = header.chunk;
		if (address > end && (before.address != start || address <= next))
			return start;
		start = HT_MAX(start, before.address) + chain->alignment;
	}
	return 0;
}

/** Whether @p last claims too little, and really ends at @p next. */
static bool reaches(struct ht_walker *walker, const struct ht_chain *chain,
		    const struct ht_chunk *last, uint64_t next)
{
	uint64_t end = last->address + last->size_bytes;
	uint64_t size = next - last->address;
	enum likeness own = size_likeness(walker, chain, last->address);
	uint64_t stated = next > end ? header_at(walker, chain, next).previous_bytes : 0;

	if (stated)
		return stated == size;
	if (own != UNLIKE && size >> 16 == last->size_bytes >> 16 &&
	    size_likeness(walker, chain, end) == UNLIKE)
		return true;
	if (size >> 8 != last->size_bytes >> 8)
		return false;
	// A zero clears the flags too, and few blocks that are really free have such a size.
	bool cleared = last->state == HT_CHUNK_FREE && next > end &&
		       ht_walker_number(walker, last->address + chain->size_offset, 1) == 0;
	return cleared || own == SAME_BYTE || (next > end && next - end < chain->smallest_bytes);
}

/**
 * A short overflow leaves a plausible size, and the walk fails only later. Gives where @p last
 * really ends if its size is false, else 0. @p next is where the chain resumes after it.
 */
static uint64_t true_end(struct ht_walker *walker, const struct ht_chain *chain,
			 const struct ht_chunk *last, uint64_t next)
{
	if (!last || !chain->size_is_exposed || walker->input->memory->big_endian ||
	    last->address == chain->range.start || last->state == HT_CHUNK_UNKNOWN)
		return 0;
	return chain_inside(walker, chain, last, next)	  ?:
		       reaches(walker, chain, last, next) ? next :
							    0;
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

/**
 * A block that was merged into the free chunk before it is added to that once more by a second
 * free. The header at the true @p end then repeats the false size, which no overflow achieves.
 */
static bool report_merged_twice(struct ht_walker *walker, const struct ht_chain *chain,
				const struct ht_chunk *merged, uint64_t end)
{
	struct ht_header next = header_at(walker, chain, end);
	uint64_t excess = merged->address + merged->size_bytes - end;
	uint64_t header_bytes = merged->payload - merged->address;

	if (merged->state != HT_CHUNK_FREE || next.previous_bytes != merged->size_bytes ||
	    excess >= end - merged->address)
		return false;
	struct ht_chunk block = { .payload = end - excess + header_bytes,
				  .usable_bytes =
					  excess - (merged->size_bytes - merged->usable_bytes),
				  .pid = HT_PID_UNKNOWN };
	ht_walker_report(walker, HT_PROBLEM_DOUBLE_FREE, block.payload, &block,
			 "the free block at 0x%" PRIx64 " has taken it in twice", merged->payload);
	return true;
}

/** Covers what cannot be walked at @p address with a chunk of its own, and gives its end. */
static uint64_t step_over(struct ht_walker *walker, const struct ht_chain *chain, uint64_t address,
			  bool is_damage)
{
	uint64_t end = chain->range.end;
	bool reported = false;

	if (walker->walk->problems.count < HT_MOST_PROBLEMS)
		end = resume(walker, chain, address, end);
	for (unsigned i = 0; is_damage && i < MOST_FALSE_CHUNKS; i++) {
		const struct ht_chunk *last = last_chunk(walker, address);
		uint64_t last_end = true_end(walker, chain, last, end);
		if (!last_end)
			break;
		address = last->address;
		end = last_end;
		reported = report_merged_twice(walker, chain, last, end);
		walker->walk->chunks.count--;
		if (reported || size_likeness(walker, chain, address) != UNLIKE)
			break;
	}
	if (end == address) {
		// Its size is sound, and only what it says of the chunk before is not.
		struct ht_header header;
		read_header(walker, chain, address, &header);
		end = address + HT_MAX(header.chunk.size_bytes, chain->alignment);
	}
	if (!is_damage)
		ht_walker_need(walker, (struct ht_range){ address, end });
	else if (!reported)
		report_header(walker, chain, address);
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
