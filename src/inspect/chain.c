/* Walks a region from header to header. Where the chain breaks, it reports why and goes on. */
#include <inttypes.h>

#include "inspect/chain.h"
#include "inspect/steps.h"

static void report_header(struct ht_walker *walker, const struct ht_chain *chain,
			  const struct ht_victim *victim)
{
	uint64_t address = victim->range.start;
	const struct ht_chunk *culprit = ht_chain_walked(walker, 0, address);
	bool freed = culprit && culprit->state == HT_CHUNK_FREE;
	uint64_t word = chain->size_is_exposed ? address + chain->size_offset : address;
	const char *other = ht_walker_or_else(walker, victim->other_culprit);

	ht_walker_report(walker, freed ? HT_PROBLEM_WRITE_AFTER_FREE : HT_PROBLEM_OVERFLOW, word,
			 culprit,
			 "the next block's header is overwritten, and reads 0x%" PRIx64 "%s%s%s",
			 ht_walker_word(walker, word), other,
			 chain->other_cause ? "; or else " : "", chain->other_cause ?: "");
}

/**
 * A block that was merged into the free chunk before it is added to that once more by a second
 * free. The header at the true @p end then repeats the false size, which no overflow achieves.
 */
static bool report_merged_twice(struct ht_walker *walker, const struct ht_chain *chain,
				const struct ht_chunk *merged, uint64_t end)
{
	struct ht_header next = ht_chain_peek(walker, chain, end);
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

/** Reports the break at @p address, and gives the range that cannot be walked. */
static struct ht_range explain_break(struct ht_repair *repair, uint64_t address)
{
	struct ht_walker *walker = repair->walker;
	struct ht_victim victim = ht_repair_find_victim(repair, address);

	walker->walk->chunks.count -= victim.false_chunks;
	if (!victim.false_chunks ||
	    !report_merged_twice(walker, repair->chain,
				 &walker->walk->chunks.items[walker->walk->chunks.count],
				 victim.range.end))
		report_header(walker, repair->chain, &victim);
	return victim.range;
}

/** Covers what cannot be walked at @p address with a chunk of its own, and gives its end. */
static uint64_t step_over(struct ht_repair *repair, uint64_t address, bool is_damage)
{
	struct ht_walker *walker = repair->walker;
	const struct ht_chain *chain = repair->chain;
	struct ht_range gap = { address, chain->range.end };

	if (walker->walk->problems.count < HT_MOST_PROBLEMS && is_damage)
		gap = explain_break(repair, address);
	else if (walker->walk->problems.count < HT_MOST_PROBLEMS)
		gap.end = ht_chain_resume(walker, chain, address + chain->alignment, gap.end);
	if (!is_damage)
		ht_walker_need(walker, gap);
	struct ht_chunk unknown = { gap.start, gap.end - gap.start, gap.start, gap.end - gap.start,
				    .state = HT_CHUNK_UNKNOWN };
	ht_walker_add_chunk(walker, unknown, NULL);
	return gap.end;
}

void ht_walker_add_chain(struct ht_walker *walker, const struct ht_chain *chain)
{
	ht_scoped(ht_repair) repair = { walker, chain };
	struct ht_header header;

	for (uint64_t address = chain->range.start; address < chain->range.end && !walker->error;) {
		uint64_t failed = walker->failed_reads;
		if (ht_chain_read(walker, chain, address, &header) &&
		    ht_header_agrees(ht_chain_walked(walker, 0, address), &header)) {
			ht_walker_add_chunk(walker, header.chunk, chain->owner);
			address += header.chunk.size_bytes;
		} else {
			address = step_over(&repair, address,
					    walker->failed_reads == failed &&
						    header.chunk.state != HT_CHUNK_UNKNOWN);
		}
	}
	ht_walker_sort(walker);
}
