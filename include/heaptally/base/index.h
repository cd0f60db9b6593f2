/**
 * @file
 * A flat (open-addressing) hash table for hot loops; elsewhere use base/hash.h.
 *
 * It maps a hash to values, usually positions in the caller's own vector. The caller keeps the
 * keys and compares them, because different keys may have the same hash:
 *
 *     ht_index_for_each(i, &index, hash) {
 *             if (items[i].key == key)
 *                     return &items[i];
 *     }
 *
 * A zeroed index is empty. Threading: look-ups may overlap each other, but not a change.
 */
#ifndef HT_BASE_INDEX_H
#define HT_BASE_INDEX_H

#include <stdint.h>

#include "heaptally/base/error.h"

/** The result of a look-up that finds nothing. Values are smaller than this. */
#define HT_INDEX_NONE UINT32_MAX

struct ht_index_slot {
	uint32_t hash;
	/** 0 in an empty slot. */
	uint32_t value_plus_one;
};

struct ht_index {
	struct ht_index_slot *slots;
	/** The number of slots, a power of two, minus 1. */
	uint32_t mask;
	uint32_t count;
};

void ht_index_deinit(struct ht_index *index);
/** Removes all entries, in time proportional to their number. */
void ht_index_clear(struct ht_index *index);
/** Adds an entry, even if another has the same hash. On failure the index is unchanged. */
struct ht_error *ht_index_add(struct ht_index *index, uint32_t hash, size_t value);

/** The hash of a key that is made of two numbers. */
static inline uint32_t ht_index_hash(uint64_t first, uint64_t second)
{
	return (uint32_t)((first * 0xc2b2ae3d27d4eb4fU + second * 0x9e3779b97f4a7c15U) >> 32);
}

/** The next value with @p hash. @p position starts as the hash, and is advanced. */
static inline uint32_t ht_index_next(const struct ht_index *index, uint32_t hash,
				     uint32_t *position)
{
	while (index->slots) {
		struct ht_index_slot slot = index->slots[(*position)++ & index->mask];
		if (slot.hash == hash || !slot.value_plus_one)
			return slot.value_plus_one - 1;
	}
	return HT_INDEX_NONE;
}

/** One value with @p hash, or HT_INDEX_NONE. */
static inline uint32_t ht_index_first(const struct ht_index *index, uint32_t hash)
{
	return ht_index_next(index, hash, &(uint32_t){ hash });
}

/** Runs the statement after it for each uint32_t @p value that was added with @p hash. */
#define ht_index_for_each(value, index, hash)                         \
	for (uint32_t value, ht_hash_ = (hash), ht_place_ = ht_hash_; \
	     ((value) = ht_index_next(index, ht_hash_, &ht_place_)) != HT_INDEX_NONE;)

/** Starts to load the memory that a look-up of @p hash will read. */
static inline void ht_index_prefetch(const struct ht_index *index, uint32_t hash)
{
	if (index->slots)
		__builtin_prefetch(&index->slots[hash & index->mask]);
}

#endif
