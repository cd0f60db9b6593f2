#include "heaptally/console/stack_cache.h"

#include <string.h>

#include "heaptally/base/hash.h"
#include "heaptally/console/simd.h"

enum { FIRST_SLOT_COUNT = 1024, SLOTS_PER_TEXT = 3, MOST_TEXT_BYTES = 8 << 20 };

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

/** A whole vector at a time, which ht_hash_bytes() cannot assume. */
static uint32_t hash_text(struct ht_span text, uint8_t form)
{
	const uint64_t odd = 0x9e3779b97f4a7c15U;

	if (text.length < HT_SIMD_BYTES)
		return (uint32_t)ht_hash_bytes(text.text, text.length) + form;

	const char *last = text.text + text.length - HT_SIMD_BYTES;
	ht_simd32 state = *(const ht_simd32 *)last;
	for (const char *at = text.text; at < last; at += HT_SIMD_BYTES)
		state = (state ^ state >> 15) * (uint32_t)odd + *(const ht_simd32 *)at;
	ht_simd64 words = (ht_simd64)state;
	uint64_t sum = ((words[0] * odd + words[1]) * odd + words[2]) * odd + words[3];
	return (uint32_t)((sum ^ sum >> 32) * odd >> 32) + form;
}

/** The slot with that hash, or an empty one. Of two texts with one hash, only the first is kept. */
static const struct ht_stack_slot *find_slot(const struct ht_stack_cache *cache, uint32_t hash)
{
	for (size_t i = hash;; i++) {
		const struct ht_stack_slot *slot = &cache->slots[i & (cache->slot_count - 1)];
		if (slot->hash == hash || slot->length == 0)
			return slot;
	}
}

HT_WIDE_LOOP void ht_stack_cache_find(const struct ht_stack_cache *cache,
				      const struct ht_span *texts, size_t count, uint8_t form,
				      uint32_t *ret)
{
	const struct ht_stack_slot *slots[HT_STACK_CACHE_BATCH];

	if (cache->count == 0) {
		for (size_t i = 0; i < count; i++)
			ret[i] = HT_STACK_NOT_CACHED;
		return;
	}
	for (size_t i = 0; i < count; i++) {
		ret[i] = hash_text(texts[i], form);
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

	if (text.length == 0 || text.length > UINT16_MAX || offset + text.length > MOST_TEXT_BYTES)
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
