/**
 * @file
 * Growable arrays. A zeroed vector is empty; growing moves the items.
 */
#ifndef HT_BASE_VECTOR_H
#define HT_BASE_VECTOR_H

#include <stddef.h>
#include <stdint.h>

#include "heaptally/base/error.h"

/** The members of a vector, for a struct of one's own: `struct rows { HT_VECTOR_OF(int); };` */
#define HT_VECTOR_OF(type)                                    \
	type *items; /* NOLINT(bugprone-macro-parentheses) */ \
	size_t count;                                         \
	size_t capacity

#define HT_VECTOR(type)             \
	struct {                    \
		HT_VECTOR_OF(type); \
	}

/** For a local vector, whose items are freed when its scope ends. */
#define ht_scoped_vector(type) ht_cleanup_free HT_VECTOR(type)

struct ht_error *ht_vector_grow(void *items_pointer, size_t *capacity, size_t wanted,
				size_t item_size);

#define ht_vector_item_size(vector) sizeof(__typeof__(*(vector)->items))

/** Makes room for @p wanted items in all. Yields an error or NULL. */
#define ht_vector_reserve(vector, wanted)                                                       \
	((wanted) <= (vector)->capacity ? NULL :                                                \
					  ht_vector_grow(&(vector)->items, &(vector)->capacity, \
							 (wanted), ht_vector_item_size(vector)))

/** Appends an item. Yields an error or NULL. */
#define ht_vector_push(vector, ...)                                                       \
	({                                                                                \
		struct ht_error *grown_ = ht_vector_reserve(vector, (vector)->count + 1); \
		if (!grown_) {                                                            \
			(vector)->items[(vector)->count] = (__VA_ARGS__);                 \
			(vector)->count++;                                                \
		}                                                                         \
		grown_;                                                                   \
	})

#define ht_vector_sort(vector, compare) \
	ht_sort((vector)->items, (vector)->count, ht_vector_item_size(vector), compare)

#define ht_vector_deinit(vector) \
	(free((vector)->items), (vector)->items = NULL, (vector)->count = (vector)->capacity = 0)

/** Runs a statement with @p item pointing at each item in turn. */
#define ht_vector_for_each(item, vector)                             \
	for (__typeof__(*(vector)->items) *(item) = (vector)->items; \
	     (item) && (item) < (vector)->items + (vector)->count; (item)++)

/** qsort() that accepts the NULL of an empty array. */
void ht_sort(void *items, size_t count, size_t item_size,
	     int (*compare)(const void *, const void *));

/** Orders uint64_t items, for sorting and searching. */
int ht_compare_uint64(const void *a, const void *b);

/** A zeroed array from malloc. NULL means no memory, also when @p count is 0. */
#define ht_new_array(type, count) ((type *)calloc(HT_MAX((size_t)(count), 1), sizeof(type)))

#endif
