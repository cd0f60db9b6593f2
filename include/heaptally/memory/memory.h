/**
 * @file
 * A target's memory, as far as a copy of it holds it: segments of bytes, and gaps between them.
 *
 * Ownership: the segments and their bytes are borrowed.
 * Threading: calls may overlap, unless the memory is fetched on demand.
 */
#ifndef HT_MEMORY_MEMORY_H
#define HT_MEMORY_MEMORY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct ht_memory_range {
	uint64_t address;
	uint64_t size_bytes;
	/** NULL for a gap. */
	const uint8_t *bytes;
};

struct ht_memory {
	/** In any order. Where they overlap, the first one counts. */
	const struct ht_memory_range *segments;
	size_t count;
	bool big_endian;
	/** Promises that the segments ascend and do not overlap, for a faster look-up. */
	bool sorted;
	/** If set, it answers ht_memory_at() in place of the segments: a live target. */
	struct ht_memory_range (*fetch)(void *context, uint64_t address);
	void *context;
};

/**
 * What starts at @p address: the rest of a segment, or the gap up to the next one. A live target
 * gives a page at a time, so loop to cover a range. The bytes stay valid as long as the memory.
 */
struct ht_memory_range ht_memory_at(const struct ht_memory *memory, uint64_t address);
/** False unless all the bytes are held, in one segment or in adjacent ones. */
bool ht_memory_read(const struct ht_memory *memory, uint64_t address, size_t size, void *ret);
/** The same for an unsigned number of 1 to 8 bytes, in the target's byte order. */
bool ht_memory_number(const struct ht_memory *memory, uint64_t address, size_t size, uint64_t *ret);

#endif
