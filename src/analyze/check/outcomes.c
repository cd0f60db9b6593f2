#include "heaptally/analyze/check/outcomes.h"

#include <string.h>

#include "heaptally/base/number.h"

static const char *const status_names[] = {
	[HT_STATUS_SUPPRESSED] = "suppressed",
	[HT_STATUS_PASS] = "pass",
	[HT_STATUS_INCONCLUSIVE] = "inconclusive",
	[HT_STATUS_FAIL] = "fail",
};

static const struct ht_column outcome_columns[] = {
	{ "rule", "Rule", HT_TYPE_TEXT },
	{ "status", NULL, HT_TYPE_TEXT },
	{ "title", "Check", HT_TYPE_TEXT, HT_COLUMN_STRONG },
	{ "pid", NULL, HT_TYPE_ID },
	{ "name", NULL, HT_TYPE_TEXT },
	{ "site", NULL, HT_TYPE_TEXT },
	{ "message", "", HT_TYPE_TEXT, HT_COLUMN_PROSE },
	{ "frames", "Backtrace", HT_TYPE_FRAMES, HT_COLUMN_OPTIONAL },
	{ 0 },
};

static const struct ht_column report_columns[] = {
	{ "summary", "", HT_TYPE_TEXT, HT_COLUMN_PROSE | HT_COLUMN_STRONG },
	{ "verdict", NULL, HT_TYPE_TEXT },
	{ "findings", "Findings", HT_TYPE_TABLE, HT_COLUMN_OPTIONAL, outcome_columns },
	{ "reasons", "Cannot tell", HT_TYPE_TABLE, HT_COLUMN_OPTIONAL, outcome_columns },
	{ "suppressed", "Suppressed", HT_TYPE_TABLE, HT_COLUMN_OPTIONAL, outcome_columns },
	{ "passed", "Passed", HT_TYPE_TABLE, HT_COLUMN_OPTIONAL, outcome_columns },
	{ "checks", NULL, HT_TYPE_TABLE, HT_COLUMN_CSV | HT_COLUMN_NO_JSON, outcome_columns },
	{ 0 },
};

void ht_outcomes_deinit(struct ht_outcomes *outcomes)
{
	ht_vector_deinit(outcomes);
	ht_arena_deinit(&outcomes->arena);
}

static bool keep(struct ht_outcomes *outcomes, const char **text)
{
	if (!*text)
		return true;
	*text = ht_arena_copy(&outcomes->arena, *text, strlen(*text));
	return *text != NULL;
}

struct ht_error *ht_outcomes_add(struct ht_outcomes *outcomes, struct ht_outcome outcome,
				 const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	outcome.message = ht_arena_vprintf(&outcomes->arena, format, arguments);
	va_end(arguments);
	if (!outcome.message || !keep(outcomes, &outcome.title) ||
	    !keep(outcomes, &outcome.task_name) || !keep(outcomes, &outcome.site))
		return &ht_out_of_memory;
	return ht_vector_push(outcomes, outcome);
}

static size_t count_with(const struct ht_outcomes *outcomes, enum ht_status status)
{
	size_t count = 0;

	ht_vector_for_each(outcome, outcomes)
		count += outcome->status == status;
	return count;
}

enum ht_status ht_outcomes_verdict(const struct ht_outcomes *outcomes)
{
	if (count_with(outcomes, HT_STATUS_FAIL))
		return HT_STATUS_FAIL;
	if (count_with(outcomes, HT_STATUS_INCONCLUSIVE) || !count_with(outcomes, HT_STATUS_PASS))
		return HT_STATUS_INCONCLUSIVE;
	return HT_STATUS_PASS;
}

static void put_summary(struct ht_result *report, const struct ht_outcomes *outcomes)
{
	enum ht_status verdict = ht_outcomes_verdict(outcomes);
	size_t count = count_with(outcomes, verdict);

	if (verdict == HT_STATUS_FAIL)
		ht_put_textf(report, "FAIL: %zu finding%s", count, ht_plural(count));
	else if (verdict == HT_STATUS_PASS)
		ht_put_textf(report, "PASS: %zu check%s", count, ht_plural(count));
	else
		ht_put_text(report, "INCONCLUSIVE: this run proves neither a leak nor its absence");
}

static void put_outcome(struct ht_result *table, const struct ht_stacks *stacks,
			const struct ht_outcome *outcome)
{
	ht_put_text(table, outcome->rule);
	ht_put_text(table, status_names[outcome->status]);
	ht_put_text(table, outcome->title);
	ht_put_integer_if(table, outcome->has_pid, outcome->pid);
	ht_put_text(table, outcome->task_name);
	ht_put_text(table, outcome->site);
	ht_put_text(table, outcome->message);
	ht_put_frames(table, stacks, outcome->stack, outcome->first_shown_frame);
}

struct ht_error *ht_outcomes_result(const struct ht_outcomes *outcomes,
				    const struct ht_stacks *stacks, size_t top,
				    struct ht_result **ret)
{
	static const enum ht_status order[] = { HT_STATUS_FAIL, HT_STATUS_INCONCLUSIVE,
						HT_STATUS_SUPPRESSED, HT_STATUS_PASS };
	ht_owned(ht_result) *report = NULL;

	HT_TRY(ht_result_create(report_columns, &report));
	put_summary(report, outcomes);
	ht_put_text(report, status_names[ht_outcomes_verdict(outcomes)]);
	for (size_t i = 0; i < HT_COUNT_OF(order); i++) {
		struct ht_result *table = ht_put_child(report);
		size_t count = 0;
		ht_vector_for_each(outcome, outcomes) {
			if (outcome->status == order[i] && count++ < top)
				put_outcome(table, stacks, outcome);
		}
		if (count > top)
			ht_result_set_note(table, "and %zu more; --top 0 shows all", count - top);
	}

	struct ht_result *all = ht_put_child(report);
	ht_vector_for_each(outcome, outcomes)
		put_outcome(all, stacks, outcome);
	HT_TRY(ht_result_check(report));
	*ret = ht_take(report);
	return NULL;
}
