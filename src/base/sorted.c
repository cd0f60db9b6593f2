#include "heaptally/base/sorted.h"

#include <math.h>
#include <string.h>

#include "heaptally/base/vector.h"

size_t ht_count_below(const void *items, size_t count, size_t item_size, uint64_t address)
{
	size_t low = 0;

	while (count) {
		size_t half = count / 2;
		uint64_t middle = 0;
		memcpy(&middle, (const char *)items + (low + half) * item_size, sizeof(middle));
		low += middle < address ? count - half : 0;
		count = half;
	}
	return low;
}

const void *ht_last_up_to(const void *items, size_t count, size_t item_size, uint64_t address)
{
	if (address < UINT64_MAX)
		count = ht_count_below(items, count, item_size, address + 1);
	return count ? (const char *)items + (count - 1) * item_size : NULL;
}

int ht_compare_texts(const void *a, const void *b)
{
	return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static int compare_reals(const void *a, const void *b)
{
	return HT_COMPARE(*(const double *)a, *(const double *)b);
}

double ht_median(double *values, size_t count)
{
	ht_sort(values, count, sizeof(*values), compare_reals);
	return count ? (values[(count - 1) / 2] + values[count / 2]) / 2 : NAN;
}
