/**
 * @file
 * What the walk of a region needs to read headers, and to get past one that is overwritten.
 */
#ifndef HT_INSPECT_CHAIN_H
#define HT_INSPECT_CHAIN_H

#include "heaptally/inspect/allocator.h"

/** How many sound headers in a row show that the chain has been found again. */
enum { HT_LINKS_TO_RESUME = 6 };

/** Whether the header at @p address is sound in itself. */
bool ht_chain_read(struct ht_walker *walker, const struct ht_chain *chain, uint64_t address,
		   struct ht_header *ret);
/** What a header or a region's end marker says, sound or not; nothing if the memory lacks it. */
struct ht_header ht_chain_peek(struct ht_walker *walker, const struct ht_chain *chain,
			       uint64_t address);
/** The walked chunk that ends at @p end, with @p later chunks after it; or NULL. */
const struct ht_chunk *ht_chain_walked(const struct ht_walker *walker, size_t later, uint64_t end);
/** Whether @p header tells the truth about the chunk @p before it, which may be NULL. */
bool ht_header_agrees(const struct ht_chunk *before, const struct ht_header *header);
/** The first address from @p address on that starts a sound chain; at most @p limit. */
uint64_t ht_chain_resume(struct ht_walker *walker, const struct ht_chain *chain, uint64_t address,
			 uint64_t limit);

/** The search for overwritten headers in one region. It starts with its first two members. */
struct ht_repair {
	struct ht_walker *walker;
	const struct ht_chain *chain;
	/** Set at the first break: what all sizes so far are multiples of. */
	uint64_t granule;
	/** Likewise: a bit for each word of the region that something points to. */
	uint8_t *pointed_to;
	/** Likewise: what it counts against a chunk that nothing points to it. */
	int unreferenced_bits;
};

/** The chunk whose header is overwritten. */
struct ht_victim {
	struct ht_range range;
	/** How many of the walk's last chunks are false, as they start at or after it. */
	size_t false_chunks;
	/** A walked chunk whose overflow would explain the break about as well, or NULL. */
	const struct ht_chunk *other_culprit;
};

void ht_repair_deinit(struct ht_repair *repair);
/** The walk has broken at @p address. A short overflow lets it go astray for a while before. */
struct ht_victim ht_repair_find_victim(struct ht_repair *repair, uint64_t address);

#endif
