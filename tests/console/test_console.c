#include <string.h>

#include "heaptally/base/source.h"
#include "heaptally/console/splitter.h"
#include "heaptally/rtos/table.h"
#include "support/console_digest.h"
#include "support/unit.h"

#define TABLE(address)                                                        \
	"Memdump task ALL\r\n"                                                \
	"   PID        Size Overhead    Sequence    Address Backtrace\r\n"    \
	"     3          64       48           7 " address " 0x08000100 \r\n" \
	"  Total Blks  Total Size\r\n"                                        \
	"           1          64\r\n"

static void cleans_lines(void **state)
{
	static const char *const cases[][2] = {
		{ "nsh> \033[Kps", "nsh> ps" },
		{ "\033[1;31mred\033[0m", "red" },
		{ "\033]0;title\aafter", "after" },
		{ "memdx\bump", "memdump" },
		{ "\b\bstart", "start" },
		{ "a\tb", "a       b" },
		{ "1\302\2402", "1 2" },
		{ "caf\303\251 \377\303", "caf\303\251 " },
		{ "cut\033[", "cut" },
		{ "\033[2Knsh> \033[Kp\033[?25l\033[1D\033[Kps", "nsh> ps" },
		{ "nsh> fee\033[2D\033[1D\033[Kfree\033[2D", "nsh> free" },
		{ "[9:00:00] nsh> \033[6n\033[24;6H\033[Kp\033[24;7H\033[24;6H\033[Kps",
		  "[9:00:00] nsh> ps" },
		{ "nsh> p^[[1D^[[Kps", "nsh> ps" },
		{ "caf\303\251s\033[2De", "cafes" },
		{ "a\033[3Cb\033[999C", "a   b" },
		{ "kept\033[2K\033[Hnext\033[H!", "keptnext!" },
	};
	ht_scoped(ht_buffer) scratch = { 0 };
	struct ht_span clean;

	(void)state;
	for (size_t i = 0; i < HT_COUNT_OF(cases); i++) {
		assert_ok(ht_clean_line(ht_span_of(cases[i][0]), &scratch, &clean));
		assert_string_equal(clean.text, cases[i][1]);
	}
}

static void assert_same_however_fed(struct ht_span log)
{
	static const struct feeding others[] = {
		{ 1, 1, true }, { 777, 1 }, { 65536, 1 }, { SIZE_MAX, 4 }
	};
	ht_scoped(ht_buffer) expected = { 0 };

	assert_ok(digest_console(log, (struct feeding){ SIZE_MAX, 1 }, &expected));
	assert_non_null(strstr(ht_buffer_text(&expected), " whole\n"));
	for (size_t i = 0; i < HT_COUNT_OF(others); i++) {
		ht_scoped(ht_buffer) found = { 0 };
		assert_ok(digest_console(log, others[i], &found));
		assert_true(strcmp(ht_buffer_text(&found), ht_buffer_text(&expected)) == 0);
	}
}

static void demo_is_the_same_however_fed(void **state)
{
	ht_owned(ht_source) *source = NULL;
	struct ht_span log;

	(void)state;
	assert_ok(ht_source_open("fixtures/demo/cortex-m.log", &source));
	assert_ok(ht_source_peek(source, 1 << 20, &log));
	assert_same_however_fed(log);
}

/** Between two tables all but the rows is lost, and the second guard's overhead is damaged. */
static void a_repeated_guard_is_the_same_however_fed(void **state)
{
	enum { ROWS = 40 };
	ht_scoped(ht_buffer) log = { 0 };

	(void)state;
	for (int table = 0; table < 3; table++) {
		if (table != 1)
			ht_buffer_add_text(&log, "Memdump task ALL\n   PID        Size Overhead    "
						 "Sequence    Address Backtrace\n");
		ht_buffer_printf(&log, "%6d%12d%9d%12d%#11x \n", 0, 48, table == 1 ? 40 : 48, 99,
				 0x20000030);
		for (int i = 1; i < ROWS; i++)
			ht_buffer_printf(&log, "%6d%12d%9d%12d%#11x 0x08000100 \n", 2, 64, 48, i,
					 0x20000030 + 64 * i);
	}
	ht_buffer_printf(&log, "  Total Blks  Total Size\n%12d%12d\n", ROWS, 64 * ROWS - 16);
	assert_same_however_fed(ht_buffer_span(&log));
}

/** A row of another shape comes between rows that were scanned ahead. */
static void a_changed_template_is_the_same_however_fed(void **state)
{
	(void)state;
	assert_same_however_fed(
		ht_span_of("Memdump taskALL\n"
			   "0 4 0x0\n"
			   "TotalBlks\n"
			   "0 0 0x0\n"
			   "          00 0x00000000080001000x0000000008001004 0x0000000008002000\n"
			   "     4          80          12         0x200003000x0000000008000100"
			   " 0x0000000008001008 0x0000000008002000\n"
			   "     2          88          13      0x2000003000030\n"
			   "     2          64          10 0x\n"
			   "     3          72          11         0x200002000x0000000008000100"
			   " 0x0000000008001004 0x0000000008002000\n"
			   "     4          80          12         0x200003000x0000000008000100"
			   " 0x0000000008001008 0x0000000008002000\n"
			   "Memdump task ALL\n        Size    Address\n          72 0x20000200\n"
			   "  Total Blks  Total Size\n           1          72\n"));
}

/** Numbers and addresses of every length, behind a time stamp that grows longer. */
static void wide_values_are_the_same_however_fed(void **state)
{
	enum { ROWS = 12000 };
	ht_scoped(ht_buffer) log = { 0 };
	uint64_t total = 0;

	(void)state;
	for (uint64_t i = 0; i < ROWS; i++) {
		uint64_t mixed = (i + 1) * 0x9e3779b97f4a7c15U;
		uint64_t size = 56 + (mixed >> (40 + i % 24));
		uint64_t address = (mixed >> 2 | 1ULL << 62) >> (i < ROWS / 8 ? i / 30 : 16);
		ht_buffer_printf(&log,
				 "[%5" PRIu64 ".%06" PRIu64 "] %6" PRIu64 "%12" PRIu64
				 "%9d%12" PRIu64 "%#19" PRIx64 " 0x%016" PRIx64 " \n",
				 i / 100, i, mixed >> (47 + i % 17), size, 48,
				 mixed >> (28 + i % 36), address, 0x400000 + i % 97);
		total += size;
	}
	ht_buffer_printf(&log, "  Total Blks  Total Size\n%12d%12" PRIu64 "\n", ROWS, total);
	assert_same_however_fed((struct ht_span){ log.items, log.count });
}

static void idle_waits_for_every_heap(void **state)
{
	static const struct {
		const char *bytes;
		bool in_table;
		size_t dumps;
	} steps[] = {
		{ "nsh> memdump\r\n" TABLE("0x20000000") TABLE("0x30000000") "nsh> ", false, 1 },
		{ "memdump\r\n" TABLE("0x20000000"), false, 1 },
		{ TABLE("0x30000000"), false, 2 },
		{ "nsh> memdump\r\nMemdump task ALL\r\n", true, 2 },
	};
	ht_scoped(ht_warnings) warnings = { 0 };
	ht_owned(ht_stacks) *stacks = NULL;
	ht_owned(ht_run) *run = NULL;
	ht_owned(ht_console) *console = NULL;

	(void)state;
	assert_ok(ht_stacks_create(&stacks));
	assert_ok(ht_run_create(stacks, ht_rtos_table, &run));
	assert_ok(ht_console_create(run, &warnings, &(struct ht_console_options){ 0 }, &console));
	for (size_t i = 0; i < HT_COUNT_OF(steps); i++) {
		assert_ok(ht_console_feed(console, ht_span_of(steps[i].bytes)));
		assert_ok(ht_console_idle(console));
		assert_int_equal(ht_console_in_table(console), steps[i].in_table);
		assert_int_equal(run->dumps.count, steps[i].dumps);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(cleans_lines),
		cmocka_unit_test(demo_is_the_same_however_fed),
		cmocka_unit_test(a_repeated_guard_is_the_same_however_fed),
		cmocka_unit_test(a_changed_template_is_the_same_however_fed),
		cmocka_unit_test(wide_values_are_the_same_however_fed),
		cmocka_unit_test(idle_waits_for_every_heap),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
