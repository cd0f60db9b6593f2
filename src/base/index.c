#include "heaptally/base/index.h"

#include <string.h>

#include "heaptally/base/vector.h"

enum { FIRST_SLOT_COUNT = 256, SLOTS_PER_ENTRY = 3 };

void ht_index_deinit(struct ht_index *index)
{
	free(index->slots);
	*index = (struct ht_index){ 0 };
}

void ht_index_clear(struct ht_index *index)
{
	// Wiping a large table after each of many small uses would take quadratic time.
	if (index->mask > FIRST_SLOT_COUNT + (uint64_t)index->count * SLOTS_PER_ENTRY * 4)
		ht_index_deinit(index);
	else if (index->slots)
		memset(index->slots, 0, (index->mask + (size_t)1) * sizeof(*index->slots));
	index->count = 0;
}

static void place(struct ht_index *index, struct ht_index_slot slot)
{
	uint32_t position = slot.hash;

	while (index->slots[position & index->mask].value_plus_one)
		position++;
	index->slots[position & index->mask] = slot;
	index->count++;
}

static struct ht_error *grow(struct ht_index *index)
{
	struct ht_index larger = { .mask = (index->mask * 2 + 1) | (FIRST_SLOT_COUNT - 1) };

	if (larger.mask < UINT32_MAX)
		larger.slots = ht_new_array(struct ht_index_slot, larger.mask + (size_t)1);
	if (!larger.slots)
		return &ht_out_of_memory;
	for (uint32_t i = 0; index->slots && i <= index->mask; i++) {
		if (index->slots[i].value_plus_one)
			place(&larger, index->slots[i]);
	}
	free(index->slots);
	*index = larger;
	return NULL;
}

struct ht_error *ht_index_add(struct ht_index *index, uint32_t hash, size_t value)
{
	if (value >= HT_INDEX_NONE)
		return &ht_out_of_memory;
	if (!index->slots || index->count > index->mask / SLOTS_PER_ENTRY)
		HT_TRY(grow(index));
	place(index, (struct ht_index_slot){ hash, (uint32_t)value + 1 });
	return NULL;
}
