#include <math.h>

#include "heaptally/base/sorted.h"
#include "support/unit.h"

static void test_searches_agree_with_counting(void **state)
{
	static const uint64_t items[] = { 0, 2, 2, 2, 5, 9, UINT64_MAX };
	static const uint64_t keys[] = { 0, 1, 2, 3, 9, 10, UINT64_MAX };

	(void)state;
	for (size_t count = 0; count <= HT_COUNT_OF(items); count++) {
		for (const uint64_t *key = keys; key < keys + HT_COUNT_OF(keys); key++) {
			size_t below = 0;
			size_t up_to = 0;
			for (size_t i = 0; i < count; i++) {
				below += items[i] < *key;
				up_to += items[i] <= *key;
			}
			assert_int_equal(ht_first_where(i, count, items[i] > *key), up_to);
			assert_int_equal(ht_count_below(items, count, sizeof(*items), *key), below);
			assert_ptr_equal(ht_last_up_to(items, count, sizeof(*items), *key),
					 up_to ? &items[up_to - 1] : NULL);
		}
	}
}

static void test_median(void **state)
{
	(void)state;
	assert_true(ht_median((double[]){ 9, 1, 4 }, 3) == 4);
	assert_true(ht_median((double[]){ 9, 1, 4, 2 }, 4) == 3);
	assert_true(isnan(ht_median(NULL, 0)));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_searches_agree_with_counting),
		cmocka_unit_test(test_median),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
