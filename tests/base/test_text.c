#include "support/unit.h"

#include <string.h>

#include "heaptally/base/number.h"
#include "heaptally/base/patterns.h"
#include "heaptally/base/text.h"

static void harmful_characters_become_question_marks(void **state)
{
	static const char *const rows[][2] = {
		{ "plain", "plain" },	    { "\033]0;title\007", "?]0;title?" },
		{ "größe", "größe" },	    { "\xc2\x9bm", "?m" },
		{ "cut\xe2\x82", "cut??" }, { "\xc0\xaf", "??" },
		{ "\xed\xa0\x80", "???" },  { "a\xe2\x80\xa8z", "a?z" },
	};

	(void)state;
	for (size_t i = 0; i < HT_COUNT_OF(rows); i++) {
		ht_scoped(ht_buffer) text = { 0 };
		ht_text_add(&text, rows[i][0]);
		assert_string_equal(ht_buffer_text(&text), rows[i][1]);
		assert_int_equal(ht_text_width(rows[i][0]), ht_text_width(rows[i][1]));
	}
}

static void wrapping_indents_and_keeps_newlines(void **state)
{
	char room[128] = "";
	FILE *out = fmemopen(room, sizeof(room), "w");

	(void)state;
	ht_text_wrap(out, "one two three\nfour unbreakable-word", 0, 2, 10);
	fclose(out);
	assert_string_equal(room, "  one two\n  three\n  four\n  unbreakable-word\n");
}

static void sizes_are_read_or_refused(void **state)
{
	static const struct {
		const char *text;
		int64_t bytes;
	} rows[] = {
		{ "4096", 4096 },
		{ "0x1000", 4096 },
		{ "96K", 98304 },
		{ "96 kb", 98304 },
		{ "1.5 MiB", 1572864 },
		{ "12 bytes", 12 },
		{ "", -1 },
		{ "-1", -1 },
		{ "1.5", -1 },
		{ "1,024", -1 },
		{ "1.024K", -1 },
		{ "96KK", -1 },
		{ "99999999999999999999", -1 },
	};

	(void)state;
	for (size_t i = 0; i < HT_COUNT_OF(rows); i++) {
		uint64_t bytes = 0;
		assert_int_equal(ht_parse_size(rows[i].text, &bytes) ? (int64_t)bytes : -1,
				 rows[i].bytes);
	}
}

static void thousands_are_grouped(void **state)
{
	(void)state;
	assert_string_equal(ht_grouped(0).text, "0");
	assert_string_equal(ht_grouped(-999).text, "-999");
	assert_string_equal(ht_grouped(1000).text, "1,000");
	assert_string_equal(ht_grouped(INT64_MIN).text, "-9,223,372,036,854,775,808");
}

static void clone_suffixes_and_versions_are_cut(void **state)
{
	static const char *const rows[][2] = {
		{ "f.isra.0", "f" },
		{ "f.constprop.0.isra.1.cold", "f" },
		{ "cfree@GLIBC_2.2.5", "cfree" },
		{ "malloc@plt", "malloc@plt" },
		{ "ns::f(int) [clone .part.0]", "ns::f(int)" },
		{ "heap.partition", "heap.partition" },
		{ "main.stage.1", "main.stage.1" },
	};

	(void)state;
	for (size_t i = 0; i < HT_COUNT_OF(rows); i++)
		assert_int_equal(ht_symbol_stem(rows[i][0]), strlen(rows[i][1]));
}

static void patterns_match_whole_names(void **state)
{
	ht_scoped(ht_patterns) patterns = { 0 };

	(void)state;
	assert_ok(ht_patterns_add_list(&patterns, "mm_*alloc, operator new[] ,,*_x"));
	assert_int_equal(patterns.count, 3);
	assert_true(ht_patterns_match(&patterns, "mm_zalloc"));
	assert_true(ht_patterns_match(&patterns, "operator new[]"));
	assert_true(ht_patterns_match(&patterns, "a_x"));
	assert_false(ht_patterns_match(&patterns, "mm_malloc_stats"));
	assert_false(ht_patterns_match(&patterns, NULL));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(harmful_characters_become_question_marks),
		cmocka_unit_test(wrapping_indents_and_keeps_newlines),
		cmocka_unit_test(sizes_are_read_or_refused),
		cmocka_unit_test(thousands_are_grouped),
		cmocka_unit_test(clone_suffixes_and_versions_are_cut),
		cmocka_unit_test(patterns_match_whole_names),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
