/* Sites, and matching stacks by them across builds. */
#include "support/unit.h"

#include "heaptally/analyze/site.h"
#include "heaptally/analyze/tally.h"
#include "heaptally/rtos/table.h"
#include "support/named_stack.h"

static void stale_frames_inside_the_allocator_are_no_sites(void **state)
{
	static const char *const rows[][2] = {
		{ "up_backtrace mcount sched_backtrace gettid mm_malloc malloc work", "work" },
		{ "gettid mm_malloc nxsem_wait mm_zalloc mm_calloc calloc post", "post" },
		{ "mm_malloc malloc work mm_malloc main", "work" },
		{ "mm_malloc work a b c main malloc", "work" },
		{ "mm_malloc fnmatch_one fnmatch mm_zalloc zalloc open", "open" },
		{ "work main malloc", "work" },
		{ "mm_malloc malloc sample_new+poll", "sample_new" },
	};
	ht_owned(ht_stacks) *stacks = NULL;
	ht_scoped(ht_wrappers) wrappers = { 0 };

	(void)state;
	assert_ok(ht_stacks_create(&stacks));
	assert_ok(ht_wrappers_add_builtin(&wrappers, ht_rtos_table));
	stacks->has_stale_frames = true;
	for (size_t i = 0; i < HT_COUNT_OF(rows); i++) {
		uint32_t stack = add_named_stack(stacks, rows[i][0]);
		assert_string_equal(ht_site_find(stacks, &wrappers, stack).function, rows[i][1]);
	}
}

static void the_site_is_the_first_function_outside_the_allocator(void **state)
{
	static const char *const rows[][3] = {
		{ "mm_malloc malloc work main", "work", "-" },
		{ "work main", "work", "-" },
		{ "mm_malloc mm_zalloc mm_calloc calloc post", "post", "-" },
		{ "malloc sample_new+poll main", "sample_new", "poll" },
		{ "malloc xmalloc+receive main", "receive", "-" },
		{ "split_node+mm_malloc NXmalloc strdup name", "name", "-" },
		{ "neighbour sched_backtrace mm_malloc work", "work", "-" },
		{ "malloc packet_alloc main", "packet_alloc", "-" },
		{ "malloc mm_wave_poll main", "mm_wave_poll", "-" },
		{ "malloc ? main", "-", "-" },
		{ "mm_malloc malloc", "-", "-" },
		{ "", "-", "-" },
	};
	ht_owned(ht_stacks) *stacks = NULL;
	ht_scoped(ht_wrappers) wrappers = { 0 };

	(void)state;
	assert_ok(ht_stacks_create(&stacks));
	assert_ok(ht_wrappers_add_builtin(&wrappers, ht_rtos_table));
	for (size_t i = 0; i < HT_COUNT_OF(rows); i++) {
		struct ht_site site =
			ht_site_find(stacks, &wrappers, add_named_stack(stacks, rows[i][0]));
		assert_string_equal(site.function ? site.function : "-", rows[i][1]);
		assert_string_equal(site.holder ? site.holder : "-", rows[i][2]);
	}
}

static void helpers_are_known_by_their_own_name_or_file(void **state)
{
	static const struct {
		struct ht_frame frame;
		bool is_helper;
	} rows[] = {
		{ { "std::__new_allocator<int>::allocate(unsigned long)" }, true },
		{ { "int& std::vector<int, std::allocator<int> >::emplace_back<int>(int&&)" },
		  true },
		{ { "allocate", "/opt/arm/include/c++/13/bits/new_allocator.h" }, true },
		{ { "__rustc::__rust_alloc" }, true },
		{ { "<alloc::string::String as core::clone::Clone>::clone" }, true },
		{ { "pvPortMalloc" }, true },
		{ { "esp32_iramheap_malloc" }, true },
		{ { "std::vector<int> load<int>(int, std::string)" }, false },
		{ { "Table::operator<<(int, std::string)" }, false },
		{ { "wifi_connect", "/app/wifi.c" }, false },
	};
	ht_scoped(ht_wrappers) wrappers = { 0 };

	(void)state;
	assert_ok(ht_wrappers_add_builtin(&wrappers, ht_rtos_table));
	for (size_t i = 0; i < HT_COUNT_OF(rows); i++)
		assert_int_equal(ht_frame_is_among(&wrappers.helpers, &rows[i].frame),
				 rows[i].is_helper);
}

static size_t rows_after_matching(const char *const functions[HT_SIDE_COUNT][2])
{
	ht_owned(ht_stacks) *stacks = NULL;
	ht_scoped(ht_wrappers) wrappers = { 0 };
	ht_scoped(ht_tally) tally = { 0 };
	struct ht_profile *profiles[HT_SIDE_COUNT] = { 0 };
	struct ht_match_side sides[HT_SIDE_COUNT];

	assert_ok(ht_stacks_create(&stacks));
	assert_ok(ht_wrappers_add_builtin(&wrappers, ht_rtos_table));
	for (int side = 0; side < HT_SIDE_COUNT; side++) {
		assert_ok(ht_profile_create(stacks, HT_UNIT_BYTES, &profiles[side]));
		for (size_t i = 0; i < 2 && functions[side][i]; i++)
			assert_ok(ht_profile_add(profiles[side],
						 add_named_stack(stacks, functions[side][i]), 0,
						 (struct ht_amount){ 1, 8 }));
		sides[side] = (struct ht_match_side){ profiles[side], &wrappers };
	}
	assert_ok(ht_match_by_names(sides, &tally));
	ht_profile_destroy(profiles[HT_SIDE_OLD]);
	ht_profile_destroy(profiles[HT_SIDE_NEW]);
	return tally.count;
}

static void stacks_match_however_the_build_inlines_and_clones(void **state)
{
	static const struct {
		const char *functions[HT_SIDE_COUNT][2];
		size_t rows;
	} cases[] = {
		{ { { "malloc a b" }, { "mm_malloc calloc a+b" } }, 1 },
		{ { { "malloc a.isra.0 b" }, { "malloc a b.part.1" } }, 1 },
		{ { { "malloc a b" }, { "malloc a c" } }, 2 },
		// Cut at three addresses, of which the new build's reach further.
		{ { { "malloc a b" }, { "malloc a+b c" } }, 1 },
		// Not cut, since the firmware prints deeper ones: these are two callers.
		{ { { "malloc a b", "malloc w x y" }, { "malloc a b c", "malloc w x y" } }, 3 },
	};

	(void)state;
	for (size_t i = 0; i < HT_COUNT_OF(cases); i++)
		assert_int_equal(rows_after_matching(cases[i].functions), cases[i].rows);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(stale_frames_inside_the_allocator_are_no_sites),
		cmocka_unit_test(the_site_is_the_first_function_outside_the_allocator),
		cmocka_unit_test(helpers_are_known_by_their_own_name_or_file),
		cmocka_unit_test(stacks_match_however_the_build_inlines_and_clones),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
