/* One small result, with a hostile name and an unknown number, in each format. */
#include "support/unit.h"

#include <string.h>

#include "heaptally/report/format.h"
#include "support/named_stack.h"

static const struct ht_column row_columns[] = {
	{ "bytes", "Bytes", HT_TYPE_BYTES },
	{ "name", "Name", HT_TYPE_TEXT },
	{ "frames", "Frames", HT_TYPE_FRAMES },
	{ 0 },
};

static const struct ht_column columns[] = {
	{ "rows", "Rows", HT_TYPE_TABLE, HT_COLUMN_CSV, row_columns },
	{ 0 },
};

static void check_format(const char *format, const char *name, const char *expected)
{
	ht_owned(ht_stacks) *stacks = NULL;
	ht_owned(ht_result) *result = NULL;
	struct ht_warnings warnings = { 0 };
	char room[1024] = "";

	assert_ok(ht_stacks_create(&stacks));
	assert_ok(ht_result_create(columns, &result));
	struct ht_result *rows = ht_put_child(result);
	ht_put_integer(rows, 1200);
	ht_put_text(rows, name);
	ht_put_frames(rows, stacks, add_named_stack(stacks, "malloc a+b"), 1);
	ht_put_unknown(rows);
	ht_put_text(rows, NULL);
	ht_put_frames(rows, stacks, HT_STACK_EMPTY, 0);

	FILE *out = fmemopen(room, sizeof(room), "w");
	struct ht_report report = {
		.title = "T", .result = result, .warnings = &warnings, .style.width = 40
	};
	assert_ok(ht_format_by_name(format)->write(out, &report));
	fclose(out);
	if (!strstr(room, expected))
		fail_msg("expected\n%s\nin\n%s", expected, room);
}

static void text_is_aligned_and_harmless(void **state)
{
	(void)state;
	check_format(
		"text", "\033[2Jx",
		"Rows\n  Bytes  Name\n  1,200  ?[2Jx\n      a (inlined)\n      b\n\n      ?  ?\n");
	check_format("text", "a_name_that_is_far_too_long_for_forty_columns",
		     "  1,200  a_name_that_is_far...ty_columns\n");
}

static void json_has_null_for_unknown_and_is_valid_for_any_bytes(void **state)
{
	(void)state;
	check_format("json", "x", "{\"bytes\": null, \"name\": null, \"frames\": []}");
	check_format("json", "\"\\\033\xff</script>",
		     "\"\\\"\\\\\\u001b\xef\xbf\xbd\\u003c/script>\"");
}

static void csv_quotes_and_disarms(void **state)
{
	(void)state;
	check_format("csv", "x", "bytes,name,frames\n1200,x,malloc < a < b\n,,\n");
	check_format("csv", "=SUM(A1,\"x\")", "1200,\"'=SUM(A1,\"\"x\"\")\",");
	check_format("csv", " @cmd", "1200,' @cmd,");
	check_format("csv", "\t-1", "1200,?-1,");
}

static void markdown_shows_markup_as_text(void **state)
{
	(void)state;
	check_format("markdown", "a_b", "|--:|---|---|\n| 1,200 | a_b | a<br>b |\n| ? | ? |  |\n");
	check_format("markdown", "_<i>|[x](y)`&", "| \\_&lt;i&gt;\\|\\[x\\](y)\\`&amp; |");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(text_is_aligned_and_harmless),
		cmocka_unit_test(json_has_null_for_unknown_and_is_valid_for_any_bytes),
		cmocka_unit_test(csv_quotes_and_disarms),
		cmocka_unit_test(markdown_shows_markup_as_text),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
