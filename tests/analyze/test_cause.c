/* Which parts of a leak are merged into one finding. */
#include "support/unit.h"

#include <stdio.h>

#include "heaptally/analyze/cause.h"
#include "heaptally/rtos/table.h"
#include "support/named_stack.h"

enum { MOST_PARTS = 4 };

struct part {
	const char *stack;
	uint64_t blocks;
	uint64_t sequence;
	/** The index of the part that it must join. */
	size_t lead;
	/** 0 is proven. */
	unsigned rank;
};

static void assert_leads(const struct part *rows, size_t count)
{
	ht_owned(ht_stacks) *stacks = NULL;
	ht_scoped(ht_wrappers) wrappers = { 0 };
	ht_scoped(ht_arena) arena = { 0 };
	ht_cleanup_free struct ht_leak_part *parts = ht_new_array(struct ht_leak_part, count);

	assert_non_null(parts);
	assert_ok(ht_stacks_create(&stacks));
	assert_ok(ht_wrappers_add_builtin(&wrappers, ht_rtos_table));
	assert_ok(ht_patterns_add_list(&wrappers.system, "os_*, file_allocate, fdlist_extend"));
	for (size_t i = 0; i < count; i++)
		parts[i] = (struct ht_leak_part){
			.stack = add_named_stack(stacks, rows[i].stack),
			.amount = { .count = rows[i].blocks, .weight = 64 * rows[i].blocks },
			.rank = rows[i].rank,
			.is_proven = rows[i].rank == 0,
			.sequence = rows[i].sequence,
		};
	assert_ok(ht_causes_find(stacks, &wrappers, &arena, parts, count));
	for (size_t i = 0; i < count; i++)
		assert_int_equal(parts[i].lead, rows[i].lead);
}

static void parts_join_their_call(void **state)
{
	static const struct part cases[][MOST_PARTS] = {
		// The same call, whichever backtrace is the longer; but not by another way.
		{ { "os_a open poll loop main", 4, 10, 0 },
		  { "os_b os_c open poll loop", 4, 90, 0 },
		  { "os_a open poll retry main", 4, 11, 2 } },
		{ { "os_b os_c open poll loop", 4, 10, 0 },
		  { "os_a open poll loop main", 4, 90, 0 } },
		// Without source files, one public function that calls another is no caller.
		{ { "get_slot open fopen load", 4, 10, 0 }, { "fopen load", 4, 90, 0 } },
		// Only a proven lead takes in another rank.
		{ { "os_a open poll", 4, 10, 0, 0 }, { "os_b open poll", 1, 11, 0, 2 } },
		{ { "os_a open poll", 4, 10, 0, 1 },
		  { "os_b open poll", 1, 11, 1, 2 },
		  { "os_c open poll", 1, 12, 1, 2 } },
		// A cut backtrace needs as many blocks, at the same moment.
		{ { "os_a open poll", 4, 10, 0 },
		  { "os_a open send", 4, 20, 1 },
		  { "os_b os_c open", 4, 21, 1 },
		  { "os_d os_c open", 3, 11, 3 } },
		// Without sequence numbers, only one may fit.
		{ { "os_a open poll", 4, 0, 0 }, { "os_b os_c open", 4, 0, 0 } },
		{ { "os_a open poll", 4, 0, 0 },
		  { "os_a open send", 4, 0, 1 },
		  { "os_b os_c open", 4, 0, 2 } },
		// The table goes to the call with the most descriptors.
		{ { "file_allocate open poll", 4, 10, 0 },
		  { "file_allocate open send", 9, 20, 1 },
		  { "fdlist_extend open poll", 2, 30, 1 } },
	};

	(void)state;
	for (size_t i = 0; i < HT_COUNT_OF(cases); i++) {
		size_t count = 0;
		while (count < MOST_PARTS && cases[i][count].stack)
			count++;
		assert_leads(cases[i], count);
	}
}

static void each_of_many_calls_in_one_task_keeps_its_own_parts(void **state)
{
	enum { CALLS = 3000 };
	static char texts[CALLS][2][48];
	static struct part rows[2 * CALLS];

	(void)state;
	for (size_t i = 0; i < CALLS; i++) {
		snprintf(texts[i][0], sizeof(texts[i][0]), "os_a open poll job%zu", i);
		snprintf(texts[i][1], sizeof(texts[i][1]), "os_b%zu os_c os_d open", i);
		rows[2 * i] = (struct part){ texts[i][0], 4, 100 + 10 * i, 2 * i };
		rows[2 * i + 1] = (struct part){ texts[i][1], 4, 101 + 10 * i, 2 * i };
	}
	assert_leads(rows, HT_COUNT_OF(rows));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(parts_join_their_call),
		cmocka_unit_test(each_of_many_calls_in_one_task_keeps_its_own_parts),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
