/**
 * @file
 * From a backtrace's text straight to its stack, so that each distinct text is parsed once.
 *
 * A zeroed cache is ready. It stops growing at a fixed size. Threading: finds may overlap.
 */
#ifndef HT_CONSOLE_STACK_CACHE_H
#define HT_CONSOLE_STACK_CACHE_H

#include "heaptally/base/buffer.h"
#include "heaptally/base/index.h"

#define HT_STACK_NOT_CACHED HT_INDEX_NONE

/** The most texts in one find. */
enum { HT_STACK_CACHE_BATCH = 32 };

struct ht_stack_cache {
	/** Offsets into the texts. Of two texts with one hash, only the first is kept. */
	struct ht_index index;
	struct ht_buffer texts;
};

void ht_stack_cache_deinit(struct ht_stack_cache *cache);
/**
 * Gives the stack of each text, or HT_STACK_NOT_CACHED. Several at once hide the wait for memory.
 * @p form is part of the key: what the text was found to be, so that a hit needs no check.
 */
void ht_stack_cache_find(const struct ht_stack_cache *cache, const struct ht_span *texts,
			 size_t count, uint8_t form, uint32_t *ret);
struct ht_error *ht_stack_cache_add(struct ht_stack_cache *cache, struct ht_span text, uint8_t form,
				    uint32_t stack);

#endif
