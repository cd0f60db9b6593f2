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

/** Twice the stride of ht_hash_bytes(), which digits allow: they differ only in their low bits. */
static inline uint32_t hash_text(struct ht_span text, uint8_t form)
{
	const uint64_t odd = 0x9e3779b97f4a7c15U;
	const char *last = text.text + text.length - WORD;
	uint64_t state = word_at(last) + form;
	const char *at = text.text;

	for (; at + WORD <= last; at += (size_t)2 * WORD)
		state = (state << 29 | state >> 35) * odd + word_at(at) + word_at(at + WORD) * 67;
	state = (state << 29 | state >> 35) * odd + word_at(HT_MIN(at, last));
	return (uint32_t)((state ^ state >> 32) * odd >> 32);
}

/** The slot with that hash, or an empty one. Of two texts with one hash, only the first is kept. */
static inline const struct ht_stack_slot *find_slot(const struct ht_stack_cache *cache,
						    uint32_t hash)
{
	for (size_t i = hash;; i++) {
		const struct ht_stack_slot *slot = &cache->slots[i & (cache->slot_count - 1)];
		if (slot->hash == hash || slot->length == 0)
			return slot;
	}
}

void ht_stack_cache_find(const struct ht_stack_cache *cache, const struct ht_span *texts,
			 size_t count, uint8_t form, uint32_t *ret)
{
	const struct ht_stack_slot *slots[HT_STACK_CACHE_BATCH];

	if (cache->count == 0) {
		for (size_t i = 0; i < count; i++)
			ret[i] = HT_STACK_NOT_CACHED;
		return;
	}
	for (size_t i = 0; i < count; i++) {
		ret[i] = texts[i].length >= WORD ? hash_text(texts[i], form) : 0;
		__builtin_prefetch(&cache->slots[ret[i] & (cache->slot_count - 1)]);
	}
	for (size_t i = 0; i < count; i++) {
		slots[i] = find_slot(cache, ret[i]);
		const char *text = cache->texts.items + slots[i]->offset;
		__builtin_prefetch(text);
		__builtin_prefetch(text + slots[i]->length / 2);
		__builtin_prefetch(text + slots[i]->length);
	}
	for (size_t i = 0; i < count; i++) {
		const struct ht_stack_slot *slot = slots[i];
		bool found =
			slot->length == texts[i].length && slot->length > 0 && slot->form == form &&
			memcmp(cache->texts.items + slot->offset, texts[i].text, slot->length) == 0;
		ret[i] = found ? slot->stack : HT_STACK_NOT_CACHED;
	}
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
	uint32_t hash = hash_text(text, form);
	if (find_slot(cache, hash)->length > 0)
		return NULL;
	ht_buffer_add(&cache->texts, text.text, text.length);
	HT_TRY(ht_buffer_check(&cache->texts));
	place(cache->slots, cache->slot_count,
	      (struct ht_stack_slot){ hash, (uint32_t)offset, (uint16_t)text.length, form, stack });
	cache->count++;
	return NULL;
}
