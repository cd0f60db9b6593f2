/* Restores an address that lost or doubled a digit, from the blocks on either side of it. */
#include <inttypes.h>

#include "console/builder/state.h"

/** TLSF leaves one word, of 4 or 8 bytes, between two blocks that touch. */
enum { WIDEST_SEAM = 8, SEAM_STEP = 4 };

bool ht_table_takes_repairs(const struct ht_dump_builder *builder)
{
	return builder->options.detail & HT_DETAIL_REPAIRS;
}

struct ht_error *ht_table_note_lost_address(struct ht_dump_builder *builder, uint64_t printed,
					    uint64_t line)
{
	struct ht_lost_address lost = { builder->table.blocks.count, printed, line };

	return ht_table_takes_repairs(builder) ?
		       ht_vector_push(&builder->table.lost_addresses, lost) :
		       NULL;
}

/** Whether @p shorter is @p longer less one hex digit. */
static bool lacks_a_digit(uint64_t shorter, uint64_t longer)
{
	for (unsigned shift = 0; shift < 64; shift += 4) {
		uint64_t low = (UINT64_C(1) << shift) - 1;
		if (shorter == ((longer >> 4 & ~low) | (longer & low)))
			return true;
	}
	return false;
}

static bool take_address(struct ht_block *block, const struct ht_block *neighbour, uint64_t address,
			 uint64_t printed)
{
	if (!(neighbour->flags & HT_BLOCK_HAS_ADDRESS) ||
	    !(lacks_a_digit(printed, address) || lacks_a_digit(address, printed)))
		return false;
	block->address = address;
	block->flags |= HT_BLOCK_HAS_ADDRESS;
	return true;
}

static bool restore(struct ht_blocks *blocks, const struct ht_lost_address *lost)
{
	struct ht_block *block = &blocks->items[lost->block];

	for (uint64_t seam = 0; seam <= WIDEST_SEAM; seam += SEAM_STEP) {
		if (lost->block > 0 &&
		    take_address(block, block - 1, block[-1].address + block[-1].size_bytes + seam,
				 lost->printed))
			return true;
		if (lost->block + 1 < blocks->count &&
		    take_address(block, block + 1, block[1].address - block->size_bytes - seam,
				 lost->printed))
			return true;
	}
	return false;
}

struct ht_error *ht_repair_addresses(struct ht_dump_builder *builder)
{
	struct ht_open_table *table = &builder->table;

	ht_vector_for_each(lost, &table->lost_addresses) {
		if (lost->block < table->blocks.count && restore(&table->blocks, lost)) {
			uint64_t address = table->blocks.items[lost->block].address;
			table->stats.low_address = HT_MIN(table->stats.low_address, address);
			table->stats.high_address = HT_MAX(table->stats.high_address, address);
		} else if (!table->notes.omission) {
			// Without its address, the block would pass for a new one, and for freed.
			table->notes.omission = ht_arena_printf(
				&builder->run->arena, "the address at line %" PRIu64 " is damaged",
				lost->line);
			if (!table->notes.omission)
				return &ht_out_of_memory;
		}
	}
	return NULL;
}
