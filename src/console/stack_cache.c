#include "heaptally/console/stack_cache.h"

#include <string.h>

#include "heaptally/base/hash.h"
#include "heaptally/console/simd.h"

enum { MOST_TEXT_BYTES = 9 << 20 };

/** It stands just before its text, so that one cache miss brings both. */
struct entry {
	uint32_t stack;
	uint16_t length;
	uint8_t form;
};

void ht_stack_cache_deinit(struct ht_stack_cache *cache)
{
	ht_index_deinit(&cache->index);
	ht_buffer_deinit(&cache->texts);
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

HT_WIDE_LOOP void ht_stack_cache_find(const struct ht_stack_cache *cache,
				      const struct ht_span *texts, size_t count, uint8_t form,
				      uint32_t *ret)
{
	// ret[i] holds the text's hash, then its entry's offset, and at last its stack.
	for (size_t i = 0; i < count; i++) {
		ret[i] = hash_text(texts[i], form);
		ht_index_prefetch(&cache->index, ret[i]);
	}
	for (size_t i = 0; i < count; i++) {
		ret[i] = ht_index_first(&cache->index, ret[i]);
		if (ret[i] == HT_INDEX_NONE)
			continue;
		const char *at = cache->texts.items + ret[i];
		__builtin_prefetch(at);
		__builtin_prefetch(at + texts[i].length / 2);
		__builtin_prefetch(at + sizeof(struct entry) + texts[i].length);
	}
	for (size_t i = 0; i < count; i++) {
		if (ret[i] == HT_STACK_NOT_CACHED)
			continue;
		const char *at = cache->texts.items + ret[i];
		struct entry entry;
		memcpy(&entry, at, sizeof(entry));
		bool same = entry.length == texts[i].length && entry.form == form &&
			    memcmp(at + sizeof(entry), texts[i].text, entry.length) == 0;
		ret[i] = same ? entry.stack : HT_STACK_NOT_CACHED;
	}
}

struct ht_error *ht_stack_cache_add(struct ht_stack_cache *cache, struct ht_span text, uint8_t form,
				    uint32_t stack)
{
	struct entry entry = { stack, (uint16_t)text.length, form };
	size_t offset = cache->texts.count;
	uint32_t hash = hash_text(text, form);

	if (text.length == 0 || text.length > UINT16_MAX ||
	    offset + text.length > MOST_TEXT_BYTES ||
	    ht_index_first(&cache->index, hash) != HT_INDEX_NONE)
		return NULL;
	ht_buffer_add(&cache->texts, &entry, sizeof(entry));
	ht_buffer_add(&cache->texts, text.text, text.length);
	HT_TRY(ht_buffer_check(&cache->texts));
	return ht_index_add(&cache->index, hash, offset);
}
