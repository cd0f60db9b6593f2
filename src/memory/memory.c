#include "heaptally/memory/memory.h"

#include <assert.h>
#include <endian.h>
#include <string.h>

#include "heaptally/base/cleanup.h"
#include "heaptally/base/sorted.h"

/** The last segment that starts at or below @p address, or else the first. */
static size_t find_sorted(const struct ht_memory *memory, uint64_t address)
{
	size_t next = ht_first_where(i, memory->count, memory->segments[i].address > address);

	return next ? next - 1 : 0;
}

struct ht_memory_range ht_memory_at(const struct ht_memory *memory, uint64_t address)
{
	if (memory->fetch)
		return memory->fetch(memory->context, address);

	// The size of a gap without an end stops at what can be stated.
	uint64_t most = address ? -address : UINT64_MAX;
	size_t first = memory->sorted ? find_sorted(memory, address) : 0;
	size_t end = memory->sorted ? HT_MIN(first + 2, memory->count) : memory->count;

	for (size_t i = first; i < end; i++) {
		const struct ht_memory_range *segment = &memory->segments[i];
		uint64_t offset = address - segment->address;
		if (offset < segment->size_bytes)
			return (struct ht_memory_range){ address,
							 HT_MIN(most, segment->size_bytes - offset),
							 segment->bytes + offset };
		if (segment->address > address && segment->size_bytes)
			most = HT_MIN(most, segment->address - address);
	}
	return (struct ht_memory_range){ address, most, NULL };
}

bool ht_memory_read(const struct ht_memory *memory, uint64_t address, size_t size, void *ret)
{
	for (size_t done = 0; done < size;) {
		struct ht_memory_range range = ht_memory_at(memory, address + done);
		if (!range.bytes || range.address < address)
			return false;
		size_t part = HT_MIN(size - done, range.size_bytes);
		memcpy((uint8_t *)ret + done, range.bytes, part);
		done += part;
	}
	return true;
}

bool ht_memory_number(const struct ht_memory *memory, uint64_t address, size_t size, uint64_t *ret)
{
	struct ht_memory_range range = ht_memory_at(memory, address);
	uint64_t raw = 0;
	size_t spare_bits = 8 * (sizeof(raw) - size);

	assert(size > 0 && size <= sizeof(raw));
	// Unwinding a recording reads millions of words, and a copy of fixed size is one load.
	if (range.bytes && range.size_bytes >= sizeof(raw))
		memcpy(&raw, range.bytes, sizeof(raw));
	else if (!ht_memory_read(memory, address, size, &raw))
		return false;
	*ret = (memory->big_endian ? be64toh(raw) : le64toh(raw) << spare_bits) >> spare_bits;
	return true;
}
