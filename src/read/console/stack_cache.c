#include "heaptally/read/console/stack_cache.h"

#include <string.h>

enum { FIRST_SLOT_COUNT = 1024, SLOTS_PER_TEXT = 3, MOST_TEXT_BYTES = 8 << 20, WORD = 8 };

struct ht_stack_slot {
	uint32_t hash;
	uint32_t offset;
	/** 0 if the slot is empty. */
	uint16_t length;
	uint8_t form;
	uint32_t stack;
};

void ht_stack_cache_deinit(struct ht_stack_cache *cache)
{
	free(cache->slots);
	ht_buffer_deinit(&cache->texts);
	*cache = (struct ht_stack_cache){ 0 };
}

static inline uint64_t word_at(const char *text)
{
	uint64_t word = 0;

	memcpy(&word, text, sizeof(word));
	return word;
}

/** Unlike ht_hash_bytes(), no product waits for the one before, which makes it twice as fast. */
static inline uint32_t hash_text(struct ht_span text)
{
	const uint64_t odd = 0x9e3779b97f4a7c15U;
	uint64_t state = word_at(text.text + text.length - WORD) * odd;

	for (size_t at = 0; at + WORD < text.length; at += WORD)
		state = (state << 23 | state >> 41) + word_at(text.text + at) * odd;
	return (uint32_t)((state ^ state >> 32) * odd >> 32);
}

bool ht_stack_cache_find(const struct ht_stack_cache *cache, struct ht_span text, uint8_t form,
			 uint32_t *ret)
{
	if (text.length < WORD)
		return false;
	uint32_t hash = hash_text(text);

	for (size_t i = hash; cache->slots; i++) {
		const struct ht_stack_slot *slot = &cache->slots[i & (cache->slot_count - 1)];
		if (slot->length == 0)
			break;
		if (slot->hash == hash && slot->length == text.length && slot->form == form &&
		    memcmp(cache->texts.items + slot->offset, text.text, text.length) == 0) {
			*ret = slot->stack;
			return true;
		}
	}
	return false;
}

static void place(struct ht_stack_slot *slots, size_t count, struct ht_stack_slot slot)
{
	size_t i = slot.hash;

	while (slots[i & (count - 1)].length > 0)
		i++;
	slots[i & (count - 1)] = slot;
}

static struct ht_error *grow(struct ht_stack_cache *cache)
{
	size_t count = HT_MAX(cache->slot_count * 2, FIRST_SLOT_COUNT);
	struct ht_stack_slot *slots = ht_new_array(struct ht_stack_slot, count);

	if (!slots)
		return &ht_out_of_memory;
	for (size_t i = 0; i < cache->slot_count; i++) {
		if (cache->slots[i].length > 0)
			place(slots, count, cache->slots[i]);
	}
	free(cache->slots);
	cache->slots = slots;
	cache->slot_count = count;
	return NULL;
}

struct ht_error *ht_stack_cache_add(struct ht_stack_cache *cache, struct ht_span text, uint8_t form,
				    uint32_t stack)
{
	size_t offset = cache->texts.count;

	if (text.length < WORD || text.length > UINT16_MAX ||
	    offset + text.length > MOST_TEXT_BYTES)
		return NULL;
	if (cache->count * SLOTS_PER_TEXT >= cache->slot_count)
		HT_TRY(grow(cache));
	ht_buffer_add(&cache->texts, text.text, text.length);
	HT_TRY(ht_buffer_check(&cache->texts));
	place(cache->slots, cache->slot_count,
	      (struct ht_stack_slot){ hash_text(text), (uint32_t)offset, (uint16_t)text.length,
				      form, stack });
	cache->count++;
	return NULL;
}
