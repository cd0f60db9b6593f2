/**
 * @file
 * Searching arrays that are in order, and the orders that several modules sort by.
 */
#ifndef HT_BASE_SORTED_H
#define HT_BASE_SORTED_H

#include <stddef.h>
#include <stdint.h>

/**
 * A binary search: the first @p index below @p count at which @p condition holds, or else
 * @p count. Once it holds, it must hold for all later items.
 *
 *     size_t next = ht_first_where(i, maps->count, maps->items[i].end > address);
 */
#define ht_first_where(index, count, condition)                   \
	({                                                        \
		size_t low_ = 0;                                  \
		for (size_t high_ = (count); low_ < high_;) {     \
			size_t index = low_ + (high_ - low_) / 2; \
			if (condition)                            \
				high_ = (index);                  \
			else                                      \
				low_ = (index) + 1;               \
		}                                                 \
		low_;                                             \
	})

/**
 * How many of @p items lie below @p address. Each starts with its own 64-bit address, and they are
 * in order of that.
 */
size_t ht_count_below(const void *items, size_t count, size_t item_size, uint64_t address);
/** The last such item at or below @p address, or NULL. */
const void *ht_last_up_to(const void *items, size_t count, size_t item_size, uint64_t address);

/** Orders `const char *` items as strcmp() does. */
int ht_compare_texts(const void *a, const void *b);

/** Sorts @p values and gives their median; NaN if there are none. */
double ht_median(double *values, size_t count);

#endif
