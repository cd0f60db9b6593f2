/**
 * @file
 * Numbers distinct keys 0, 1, 2... in the order first seen: the tool for grouping by anything,
 * and for keeping one copy of each string. A zeroed table is ready.
 *
 * Ownership: keys are copied, and the copies never move. A struct key must have no padding.
 * Threading: one thread at a time.
 */
#ifndef HT_BASE_INTERN_H
#define HT_BASE_INTERN_H

#include <stdbool.h>

#include "heaptally/base/arena.h"
#include "heaptally/base/vector.h"

struct ht_intern {
	struct ht_arena arena;
	struct ht_intern_entry *index;
	HT_VECTOR(struct ht_intern_entry *) entries;
};

void ht_intern_deinit(struct ht_intern *table);
size_t ht_intern_count(const struct ht_intern *table);

/** The number of @p key. A key never seen before gets the old ht_intern_count(). */
struct ht_error *ht_intern_add(struct ht_intern *table, const void *key, size_t size,
			       uint32_t *ret);
bool ht_intern_find(const struct ht_intern *table, const void *key, size_t size, uint32_t *ret);

/** The stored key, aligned for 64-bit numbers and followed by a NUL. */
const void *ht_intern_key(const struct ht_intern *table, uint32_t id);
size_t ht_intern_key_size(const struct ht_intern *table, uint32_t id);

/** The table's one copy of a text, so that equal texts have equal pointers; NULL for no memory. */
const char *ht_intern_text(struct ht_intern *table, const char *text, size_t length);

#endif
