#include "heaptally/base/vector.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { FIRST_CAPACITY = 8, HUGE_PAGES_FROM_BYTES = 8 << 20 };

/** Jumping about in a large array of small pages spends most of its time on the page tables. */
static void ask_for_huge_pages(void *items, size_t size_bytes)
{
	size_t into_page = (uintptr_t)items % (size_t)getpagesize();

	if (size_bytes >= HUGE_PAGES_FROM_BYTES)
		madvise((char *)items - into_page, into_page + size_bytes, MADV_HUGEPAGE);
}

struct ht_error *ht_vector_grow(void *items_pointer, size_t *capacity, size_t wanted,
				size_t item_size)
{
	size_t grown = HT_MAX(wanted, HT_MAX(*capacity * 2, FIRST_CAPACITY));
	void *items = NULL;

	// The caller's pointer has another type, so it is moved as bytes.
	memcpy(&items, items_pointer, sizeof(items));
	items = reallocarray(items, grown, item_size);
	if (!items)
		return &ht_out_of_memory;
	ask_for_huge_pages(items, grown * item_size);
	memcpy(items_pointer, &items, sizeof(items));
	*capacity = grown;
	return NULL;
}

void ht_sort(void *items, size_t count, size_t item_size,
	     int (*compare)(const void *, const void *))
{
	if (count > 1)
		qsort(items, count, item_size, compare);
}

int ht_compare_uint64(const void *a, const void *b)
{
	return HT_COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}
