#include "heaptally/base/index.h"
#include "support/unit.h"

enum { MANY = 20000 };

/** How often @p wanted is among the values of @p hash. */
static int times_found(const struct ht_index *index, uint32_t hash, uint32_t wanted)
{
	int times = 0;

	ht_index_for_each(value, index, hash)
		times += value == wanted;
	return times;
}

static void test_values_survive_growth(void **state)
{
	ht_scoped(ht_index) index = { 0 };

	(void)state;
	assert_int_equal(ht_index_first(&index, 0), HT_INDEX_NONE);
	for (uint32_t i = 0; i < MANY; i++)
		assert_null(ht_index_add(&index, ht_index_hash(i % 7, i), i));
	assert_int_equal(index.count, MANY);
	for (uint32_t i = 0; i < MANY; i++) {
		assert_int_equal(times_found(&index, ht_index_hash(i % 7, i), i), 1);
		assert_int_equal(times_found(&index, ht_index_hash(7, i), i), 0);
	}
}

static void test_equal_hashes_are_all_kept(void **state)
{
	// The second starts at the last slot, so that its entries wrap around into the first's.
	static const uint32_t hashes[] = { 0, UINT32_MAX };
	ht_scoped(ht_index) index = { 0 };

	(void)state;
	for (uint32_t i = 0; i < 400; i++)
		assert_null(ht_index_add(&index, hashes[i % 2], i));
	for (uint32_t i = 0; i < 400; i++) {
		assert_int_equal(times_found(&index, hashes[i % 2], i), 1);
		assert_int_equal(times_found(&index, hashes[1 - i % 2], i), 0);
	}
	assert_int_equal(ht_index_first(&index, 1), HT_INDEX_NONE);
	assert_ptr_equal(ht_index_add(&index, 1, HT_INDEX_NONE), &ht_out_of_memory);
}

static void test_clearing_gives_up_a_table_that_is_too_large(void **state)
{
	ht_scoped(ht_index) index = { 0 };

	(void)state;
	for (uint32_t i = 0; i < MANY; i++)
		assert_null(ht_index_add(&index, i, i));
	ht_index_clear(&index);
	assert_non_null(index.slots);
	assert_int_equal(ht_index_first(&index, 5), HT_INDEX_NONE);
	assert_null(ht_index_add(&index, 5, 0));
	assert_int_equal(ht_index_first(&index, 5), 0);
	ht_index_clear(&index);
	assert_null(index.slots);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_values_survive_growth),
		cmocka_unit_test(test_equal_hashes_are_all_kept),
		cmocka_unit_test(test_clearing_gives_up_a_table_that_is_too_large),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
