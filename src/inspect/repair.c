/*
 * Finds the overwritten header behind a break in a chain. Each of the last few headers may be it,
 * so each is tried: with that header mended, how much of the memory does the chain explain?
 *
 * Evidence is counted in bits: a header is worth n if it is about 2^n times as likely to be a
 * header as to be some block's data. The weights are rough.
 */
#include <limits.h>

#include "inspect/chain.h"

enum {
	/** How many chunks the walk may have gone astray before it broke. */
	MOST_FALSE_CHUNKS = 3,
	/** The first sound header after a victim may be an old one, so a few more are tried. */
	MOST_ENDS = 8,
	ENDS_WITHIN_BYTES = 1024,
	/** After this much without a pointer the rest is taken for unused, and is not read. */
	MOST_QUIET_BYTES = 1 << 16,
	FEWEST_SAMPLES = 8,
	/** In a larger region, several words share a bit. */
	MAPPED_WORDS = 1 << 24,
};

enum {
	POINTED_TO_BITS = 5,
	MOST_UNREFERENCED_BITS = 4,
	/** A header repeats the size of the chunk before it. */
	REPEATED_SIZE_BITS = 12,
	/** A size is less aligned than all before it. */
	ODD_SIZE_BITS = -12,
	/** Most overflows are too long to leave a size that the walk follows. */
	ASTRAY_BITS = -2,
	/** The write came from a freed block. */
	AFTER_FREE_BITS = -4,
	/** Two readings that are this close are both told. */
	CLOSE_BITS = 6,
};

void ht_repair_deinit(struct ht_repair *repair)
{
	free(repair->pointed_to);
}

static int bit_length(uint64_t number)
{
	return number ? 64 - __builtin_clzll(number) : 0;
}

static size_t bit_of(const struct ht_repair *repair, uint64_t address)
{
	return address / repair->walker->word % MAPPED_WORDS;
}

static void add_pointers(struct ht_repair *repair, struct ht_range range, uint64_t damage)
{
	struct ht_walker *walker = repair->walker;
	const struct ht_memory *memory = walker->input->memory;
	uint64_t address = ht_align_up(range.start, walker->word);
	uint64_t last = ht_range_has(range, damage) ? damage : address;
	uint64_t value = 0;

	while (address < range.end && address - HT_MIN(address, last) < MOST_QUIET_BYTES) {
		uint64_t step = walker->word;
		if (!ht_memory_number(memory, address, walker->word, &value)) {
			step = HT_MAX(step, ht_memory_at(memory, address).size_bytes & -step);
		} else if (ht_range_has(repair->chain->range, value) && value % walker->word == 0) {
			size_t bit = bit_of(repair, value);
			repair->pointed_to[bit / 8] |= 1 << bit % 8;
			last = HT_MAX(last, address);
		}
		address += HT_MIN(step, range.end - address);
	}
}

static bool is_pointed_to(const struct ht_repair *repair, uint64_t address)
{
	size_t bit = bit_of(repair, address);

	return repair->pointed_to && repair->pointed_to[bit / 8] & 1 << bit % 8;
}

/** A free list leads to a chunk's header, and the program to its payload. */
static bool is_referenced(const struct ht_repair *repair, const struct ht_chunk *chunk)
{
	return is_pointed_to(repair, chunk->address) ||
	       (chunk->state != HT_CHUNK_FREE && is_pointed_to(repair, chunk->payload));
}

/** Finds the pointers in the globals and the heaps so far, and learns what is usual in this one. */
static void survey(struct ht_repair *repair, uint64_t damage)
{
	struct ht_walker *walker = repair->walker;
	const struct ht_walk *walk = walker->walk;
	size_t unreferenced = 0;
	size_t count = 0;
	uint64_t sizes = 0;

	repair->granule = 1;
	repair->pointed_to = ht_new_array(uint8_t, MAPPED_WORDS / 8);
	if (!repair->pointed_to) {
		ht_walker_fail(walker, &ht_out_of_memory);
		return;
	}
	ht_vector_for_each(range, &walk->roots)
		add_pointers(repair, *range, damage);
	ht_vector_for_each(range, &walk->owned)
		add_pointers(repair, *range, damage);
	for (size_t i = walker->first_chunk; i + MOST_FALSE_CHUNKS < walk->chunks.count; i++) {
		const struct ht_chunk *chunk = &walk->chunks.items[i];
		if (!ht_range_has(repair->chain->range, chunk->address))
			continue;
		count++;
		sizes |= chunk->size_bytes;
		unreferenced += !is_referenced(repair, chunk);
	}
	if (count >= FEWEST_SAMPLES)
		repair->granule = sizes & -sizes;
	// Some programs hold their blocks by interior pointers, or have lost many.
	int rarity = bit_length((count + FEWEST_SAMPLES) / (unreferenced + 1)) - 1;
	repair->unreferenced_bits = -HT_MIN(rarity, (int)MOST_UNREFERENCED_BITS);
}

static int pointer_bits(const struct ht_repair *repair, const struct ht_chunk *chunk)
{
	return is_referenced(repair, chunk) ? POINTED_TO_BITS : repair->unreferenced_bits;
}

static bool is_text(uint8_t byte)
{
	return byte >= ' ' && byte <= '~';
}

/** How unusual the byte at @p address is in data, given the two before it. */
static int surprise_bits(const struct ht_repair *repair, uint64_t address)
{
	uint8_t bytes[3] = { 0 };

	ht_memory_read(repair->walker->input->memory, address - 2, sizeof(bytes), bytes);
	if (bytes[2] == bytes[1])
		return bytes[1] == bytes[0] ? 0 : 2;
	if (bytes[2] == 0)
		return 3;
	return is_text(bytes[1]) && is_text(bytes[2]) ? 6 : 9;
}

/** What a header that states @p size is worth, with the size's first @p lost bytes as data. */
static int size_bits(const struct ht_repair *repair, uint64_t header, uint64_t size, unsigned lost)
{
	int bits = -bit_length(size) + (size % repair->granule ? ODD_SIZE_BITS : 0);

	for (unsigned i = lost; i < repair->walker->word; i++)
		bits += surprise_bits(repair, header + repair->chain->size_offset + i);
	return bits;
}

/** What the sound headers from @p address up to @p end are worth. */
static int chain_bits(const struct ht_repair *repair, uint64_t address, uint64_t end)
{
	struct ht_header header;
	int bits = 0;

	for (bool first = true;
	     address < end && bits < INT16_MAX &&
	     ht_walker_holds(repair->walker, address + repair->chain->size_offset) &&
	     ht_chain_read(repair->walker, repair->chain, address, &header);
	     address += header.chunk.size_bytes, first = false) {
		bits += size_bits(repair, address, header.chunk.size_bytes, 0) +
			pointer_bits(repair, &header.chunk);
		bits += !first && header.previous_bytes ? REPEATED_SIZE_BITS : 0;
	}
	return bits;
}

/** What @p victim is worth as a chunk whose header was overwritten by the block @p before it. */
static int victim_bits(const struct ht_repair *repair, const struct ht_chunk *before,
		       struct ht_range victim)
{
	const struct ht_chain *chain = repair->chain;
	struct ht_header header = ht_chain_peek(repair->walker, chain, victim.start);
	uint64_t repeated = ht_chain_peek(repair->walker, chain, victim.end).previous_bytes;
	uint64_t size = victim.end - victim.start;
	// An overflow takes the lowest bytes first.
	unsigned lost = (bit_length(size ^ header.chunk.size_bytes) + 7) / 8;

	if (repair->walker->input->memory->big_endian)
		lost = repair->walker->word;
	// A second free adds to a free chunk's size, and repeats the sum at the true end.
	bool freed_twice = header.chunk.state == HT_CHUNK_FREE && repeated > size &&
			   repeated == header.chunk.size_bytes;
	header.chunk.state = HT_CHUNK_UNKNOWN;
	int bits = size_bits(repair, victim.start, size,
			     HT_MAX(lost, (unsigned)chain->size_is_exposed)) +
		   pointer_bits(repair, &header.chunk);
	// A smaller size than the victim's is that of a later chunk, which a long overflow hit too.
	if (repeated >= size)
		bits += repeated == size || freed_twice ? REPEATED_SIZE_BITS : -REPEATED_SIZE_BITS;
	if (before && header.previous_bytes == before->size_bytes)
		bits += REPEATED_SIZE_BITS;
	return bits + (before && before->state == HT_CHUNK_FREE ? AFTER_FREE_BITS : 0);
}

/** An overflow that passes other members and leaves them sound is all zeros, or some such fill. */
static int astray_bits(const struct ht_repair *repair, uint64_t header)
{
	if (repair->chain->size_is_exposed)
		return ASTRAY_BITS;
	return 3 * ASTRAY_BITS - 2 * (surprise_bits(repair, header) +
				      surprise_bits(repair, header + repair->chain->size_offset));
}

/** The first sound header after @p victim. There is none from @p clear.start up to its end. */
static uint64_t first_end(const struct ht_repair *repair, uint64_t victim, struct ht_range clear)
{
	const struct ht_chain *chain = repair->chain;
	uint64_t found = ht_chain_resume(
		repair->walker, chain,
		victim + ht_align_up(chain->smallest_bytes, chain->alignment), clear.start);

	return found < clear.start ? found : clear.end;
}

/** A place after the break that the true chain has reached, so that all readings cover the same. */
static uint64_t find_horizon(const struct ht_repair *repair, uint64_t address)
{
	for (unsigned i = 0; i < HT_LINKS_TO_RESUME && address < repair->chain->range.end; i++)
		address += ht_chain_peek(repair->walker, repair->chain, address).chunk.size_bytes;
	return HT_MIN(address, repair->chain->range.end);
}

struct reading {
	struct ht_range victim;
	const struct ht_chunk *before;
	int bits;
};

/** Moves the end of the reading's victim to the likeliest, and adds what that reading is worth. */
static void choose_end(const struct ht_repair *repair, uint64_t broken, uint64_t horizon,
		       struct reading *reading)
{
	const struct ht_chain *chain = repair->chain;
	struct ht_range victim = reading->victim;
	uint64_t near = HT_MAX(victim.end, broken);
	uint64_t limit = near + HT_MIN(chain->range.end - near, ENDS_WITHIN_BYTES);
	int most = INT_MIN;

	for (unsigned i = 0; i == 0 || (i < MOST_ENDS && victim.end < limit); i++) {
		int bits = victim_bits(repair, reading->before, victim) +
			   chain_bits(repair, victim.end, horizon);
		if (bits > most) {
			most = bits;
			reading->victim = victim;
		}
		victim.end = ht_chain_resume(repair->walker, chain, victim.end + chain->alignment,
					     limit);
	}
	reading->bits += most;
}

/** As ht_chain_walked(), but a gap or a guard can have overflowed nothing. */
static const struct ht_chunk *walked_before(const struct ht_walker *walker, size_t later,
					    uint64_t address)
{
	const struct ht_chunk *chunk = ht_chain_walked(walker, later, address);

	if (chunk && (chunk->state == HT_CHUNK_UNKNOWN || chunk->state == HT_CHUNK_INTERNAL))
		return NULL;
	return chunk;
}

struct ht_victim ht_repair_find_victim(struct ht_repair *repair, uint64_t address)
{
	struct reading readings[MOST_FALSE_CHUNKS + 1];
	size_t count = 0;
	size_t best = 0;

	if (!repair->granule)
		survey(repair, address);
	const struct ht_chain *chain = repair->chain;
	uint64_t smallest = ht_align_up(chain->smallest_bytes, chain->alignment);
	struct ht_range clear = { address + HT_MIN(smallest, chain->range.end - address) };
	clear.end = ht_chain_resume(repair->walker, chain, clear.start, chain->range.end);
	uint64_t horizon = find_horizon(repair, clear.end);
	for (uint64_t start = address; count < HT_COUNT_OF(readings); count++) {
		struct reading *reading = &readings[count];
		*reading = (struct reading){ { start, first_end(repair, start, clear) },
					     walked_before(repair->walker, count, start) };
		if (count && !reading->before)
			break;
		// The walked chunks from here on are data in this reading.
		reading->bits = -chain_bits(repair, start, address);
		reading->bits += count ? astray_bits(repair, start) : 0;
		choose_end(repair, address, horizon, reading);
		best = reading->bits > readings[best].bits ? count : best;
		if (!reading->before)
			break;
		start = reading->before->address;
	}

	struct ht_victim victim = { readings[best].victim, best };
	int rival = readings[best].bits - CLOSE_BITS;
	for (size_t i = 0; i < count; i++) {
		if (i != best && readings[i].bits >= rival) {
			rival = readings[i].bits;
			victim.other_culprit = readings[i].before;
		}
	}
	return victim;
}
