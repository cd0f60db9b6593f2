#include "view/tests.h"

#include <inttypes.h>

#include "heaptally/base/number.h"
#include "heaptally/view/reports.h"
#include "view/cause.h"
#include "view/cut.h"
#include "view/describe.h"

static const char *const verdict_names[] = {
	[HT_TEST_CLEAN] = "clean",
	[HT_TEST_ONCE] = "once",
	[HT_TEST_UNDECIDED] = "undecided",
	[HT_TEST_LEAKS] = "leaks",
};

static const struct ht_column suspect_columns[] = {
	{ "bytes", "Bytes", HT_TYPE_BYTES },
	{ "blocks", "Blocks", HT_TYPE_COUNT },
	{ "runs", "Runs", HT_TYPE_COUNT },
	{ "pid", NULL, HT_TYPE_ID },
	{ "name", NULL, HT_TYPE_TEXT },
	{ "site", NULL, HT_TYPE_TEXT },
	{ NULL, "Site", HT_TYPE_TEXT, HT_COLUMN_STRONG | HT_COLUMN_OPTIONAL },
	{ NULL, "", HT_TYPE_TEXT, HT_COLUMN_PROSE },
	{ "frames", "Backtrace", HT_TYPE_FRAMES, HT_COLUMN_OPTIONAL },
	HT_CAUSE_COLUMNS,
	{ 0 },
};

static const struct ht_column test_columns[] = {
	{ "verdict", "Verdict", HT_TYPE_TEXT },
	{ "runs", "Runs", HT_TYPE_COUNT },
	{ "bytes", "Bytes", HT_TYPE_BYTES },
	{ "blocks", "Blocks", HT_TYPE_COUNT },
	{ "name", "Test", HT_TYPE_TEXT, HT_COLUMN_STRONG },
	{ "evidence", NULL, HT_TYPE_TEXT },
	{ NULL, "", HT_TYPE_TEXT, HT_COLUMN_PROSE },
	{ "suspects", "", HT_TYPE_TABLE, HT_COLUMN_OPTIONAL, suspect_columns },
	{ 0 },
};

static const struct ht_column report_columns[] = {
	{ "summary", "", HT_TYPE_TEXT, HT_COLUMN_PROSE | HT_COLUMN_STRONG },
	{ "tests", "Tests", HT_TYPE_TABLE, HT_COLUMN_CSV | HT_COLUMN_OPTIONAL, test_columns },
	{ "advice", "", HT_TYPE_TEXT, HT_COLUMN_PROSE },
	{ 0 },
};

void ht_test_add_explanation(struct ht_buffer *text, const struct ht_test *test)
{
	static const char *const doubts[] = {
		[HT_DOUBT_ONE_RUN] =
			" Run it again to tell a leak from a table that is built once.",
		[HT_DOUBT_LATER_RUN] =
			" Its first run left none; more runs would tell whether it goes on.",
		[HT_DOUBT_PAUSED] = " More runs would tell whether that has stopped.",
		[HT_DOUBT_COMES_AND_GOES] = " Such blocks have come and gone before.",
		[HT_DOUBT_DAMAGE] = " A dump next to one of its runs is damaged; capture again.",
		[HT_DOUBT_TRACE] =
			" If each trace is started anew, every run may have left as much.",
	};
	const struct ht_suppression *suppression =
		test->suspect_count ? test->suspects[test->suspect_count - 1].suppression : NULL;

	if (test->leaving_runs) {
		ht_add_amount(text, "Left ", test->left);
		if (test->runs > 1)
			ht_buffer_printf(text, ", in %zu of %zu runs", test->leaving_runs,
					 test->runs);
		ht_buffer_add_text(text, ".");
	} else if (test->verdict == HT_TEST_CLEAN) {
		ht_buffer_printf(text, "Left nothing in %zu run%s.", test->runs,
				 ht_plural(test->runs));
	} else {
		ht_buffer_add_text(text, "Damage hides what it left.");
	}
	if (test->verdict == HT_TEST_ONCE)
		ht_buffer_add_text(text, " The later runs left none.");
	else if (test->verdict == HT_TEST_UNDECIDED)
		ht_buffer_add_text(text, doubts[test->doubt]);
	if (suppression)
		ht_buffer_printf(text, " What '%s' suppresses is not counted.", suppression->text);
}

static void put_suspects(struct ht_result *table, const struct ht_run *run,
			 const struct ht_test *test, size_t top)
{
	struct ht_cut cut = ht_cut_rows(top, test->suspect_count);

	for (size_t i = 0; i < cut.shown; i++) {
		const struct ht_test_suspect *suspect = &test->suspects[i];
		bool proven = test->verdict == HT_TEST_LEAKS && suspect->runs > 1;
		ht_put_unsigned(table, suspect->left.weight);
		ht_put_unsigned(table, suspect->left.count);
		ht_put_unsigned(table, suspect->runs);
		ht_put_task(table, suspect->task);
		ht_put_text(table, suspect->site.function);
		ht_put_site_label(table, ht_cause_culprit(suspect->cause, &suspect->site),
				  suspect->stack == HT_STACK_EMPTY);
		ht_put_cause_sentences(table, run, suspect->cause, proven);
		ht_put_frames(table, run->stacks, suspect->stack,
			      ht_cause_first_frame(suspect->cause, &suspect->site));
		ht_put_cause(table, run, suspect->cause, proven);
	}
	ht_cut_note(&cut, table, NULL, "and %" PRIu64 " more", cut.hidden.count);
}

static void put_test(struct ht_result *table, const struct ht_run *run, const struct ht_test *test,
		     size_t top)
{
	bool known = test->leaving_runs || test->verdict == HT_TEST_CLEAN;
	ht_scoped(ht_buffer) text = { 0 };

	ht_put_text(table, verdict_names[test->verdict]);
	ht_put_unsigned(table, test->runs);
	ht_put_integer_if(table, known, (int64_t)test->left.weight);
	ht_put_integer_if(table, known, (int64_t)test->left.count);
	ht_put_text(table, test->name);
	ht_test_add_explanation(&text, test);
	ht_put_buffer(table, &text);
	if (test->verdict == HT_TEST_CLEAN)
		ht_buffer_clear(&text);
	ht_put_buffer(table, &text);
	put_suspects(ht_put_child(table), run, test, top);
}

struct ht_error *ht_test_findings_result(const struct ht_test_findings *findings, size_t top,
					 struct ht_result **ret)
{
	const struct ht_run *run = findings->run;
	size_t counts[HT_COUNT_OF(verdict_names)] = { 0 };
	ht_scoped(ht_buffer) advice = { 0 };
	bool has_test = false;

	ht_vector_for_each(test, findings) {
		counts[test->verdict]++;
		has_test |= test->is_named;
	}
	HT_TRY(ht_result_create(report_columns, ret));
	ht_put_textf(*ret, "%zu test%s: %zu leaking, %zu undecided, %zu once, %zu clean",
		     findings->count, ht_plural(findings->count), counts[HT_TEST_LEAKS],
		     counts[HT_TEST_UNDECIDED], counts[HT_TEST_ONCE], counts[HT_TEST_CLEAN]);

	struct ht_result *table = ht_put_child(*ret);
	ht_vector_for_each(test, findings)
		put_test(table, run, test, top);
	if (!has_test)
		ht_buffer_add_text(&advice, HT_NO_TEST_ADVICE "\n");
	size_t last = run->dumps.count;
	while (last > 0 && !run->dumps.items[last - 1].whole)
		last--;
	if (findings->suspects.count && last > 0)
		ht_dump_add_advice(&advice, run, last - 1);
	ht_put_sentences(*ret, &advice);
	return ht_result_check(*ret);
}
