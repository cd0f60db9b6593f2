#include "heaptally/view/reports.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>

#include "heaptally/base/number.h"
#include "heaptally/base/text.h"
#include "view/cause.h"
#include "view/cut.h"
#include "view/describe.h"
#include "view/evidence.h"
#include "view/lost.h"
#include "view/tests.h"
#include "view/totals.h"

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
	HT_CAUSE_COLUMNS,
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

static const char *const measure_names[] = { "bytes", "blocks" };

static void add_leak(struct ht_buffer *title, struct ht_buffer *text, const struct ht_run *run,
		     const struct ht_outcome *outcome)
{
	static const char *const covers[] = {
		[HT_COVER_BASELINE] = " The baseline limits it.",
		[HT_COVER_BUDGET] = " A budget limits it.",
		[HT_COVER_OPTION] = " Allowed by --allow-undecided.",
	};
	const struct ht_leak *leak = outcome->leak.finding;
	const char *verdict = ht_leak_verdict_name(leak->verdict);

	if (ht_cause_has_no_caller(leak->cause))
		ht_buffer_add_text(title, "exited threads");
	else if (leak->verdict == HT_LEAK_ORPHANED && !leak->task.name)
		ht_buffer_add_text(title, "exited task");
	else
		ht_task_describe(title, leak->task);
	if (outcome->site && (!ht_cause_has_no_caller(leak->cause) || leak->cause->call.callee))
		ht_buffer_printf(title, ": %s",
				 ht_cause_culprit(leak->cause, &leak->site)->function);

	ht_buffer_printf(text, "%c%s", toupper(verdict[0]), verdict + 1);
	ht_add_amount(text, ": ", leak->held);
	if (isfinite(leak->bytes_per_dump))
		ht_buffer_printf(text, ", %s more each dump",
				 ht_grouped(HT_MAX(llround(leak->bytes_per_dump), 1)).text);
	ht_buffer_add_text(text, ". ");
	ht_leak_add_explanation(text, run, leak);
	if (outcome->leak.partly_suppressed)
		ht_buffer_add_text(text, " A suppression matches some of its backtraces, but not "
					 "this one.");
	if (outcome->leak.suppression) {
		ht_buffer_printf(text, " Suppressed by '%s'", outcome->leak.suppression->text);
		ht_add_place(text, " (", outcome->leak.suppression->place, ").");
	} else if (outcome->leak.cover) {
		ht_buffer_add_text(text, covers[outcome->leak.cover]);
	} else if (outcome->missing) {
		ht_buffer_add_text(text, " To match it with the suppressions takes ");
		if (outcome->missing == HT_MISSING_ELF)
			ht_buffer_add_text(text, "the ELF of this build (-e), not stripped.");
		else
			ht_add_task_list(text, run, "a ", " in the log.");
	}
}

/** Says where the bytes went by which the heap grew. */
static void add_accounting(struct ht_buffer *text, const struct ht_leak_findings *findings)
{
	const struct ht_leak_timeline *timeline = &findings->timeline;
	const struct ht_dump *dumps = findings->run->dumps.items;
	size_t last = timeline->point_count - 1;
	int64_t from = (int64_t)dumps[timeline->dumps[0]].total.weight;
	int64_t to = (int64_t)dumps[timeline->dumps[last]].total.weight;
	int64_t settled = 0;
	int64_t accepted = 0;

	ht_vector_for_each(leak, findings) {
		if (leak->timeline->boot == timeline->boot && leak->verdict <= HT_LEAK_SETTLED)
			*(leak->verdict == HT_LEAK_SETTLED ? &settled : &accepted) +=
				(int64_t)(leak->bytes_series[last] - leak->bytes_series[0]);
	}

	int64_t rest = to - from - settled - accepted;
	ht_buffer_printf(text, "No %sleak in %s whole dumps. The heap went from %s to %s bytes.",
			 findings->suspect_count + findings->counts[HT_LEAK_UNDECIDED] ? "other " :
											 "",
			 ht_grouped((int64_t)timeline->whole_dumps).text, ht_grouped(from).text,
			 ht_grouped(to).text);
	if (settled > 0)
		ht_buffer_printf(text, " %s bytes in %zu stack%s grew and settled.",
				 ht_grouped(settled).text, findings->counts[HT_LEAK_SETTLED],
				 ht_plural(findings->counts[HT_LEAK_SETTLED]));
	if (accepted > 0)
		ht_buffer_printf(text, " %s bytes are accepted, as listed.",
				 ht_grouped(accepted).text);
	if (rest > 0)
		ht_buffer_printf(text, " %s bytes come and go, or are new tasks' stacks.",
				 ht_grouped(rest).text);
	else if (rest < 0)
		ht_buffer_printf(text, " All else fell by %s bytes.", ht_grouped(-rest).text);
}

static void add_over_budget(struct ht_buffer *text, const struct ht_run *run,
			    const struct ht_outcome *outcome)
{
	const struct ht_budget_evidence *budget = &outcome->budget;
	int64_t value = (int64_t)budget->peak.values[budget->measure];
	int64_t limit = (int64_t)budget->section->limits[budget->measure];

	ht_buffer_printf(text, "Holds %s %s in dump %zu, %s over the budget of %s",
			 ht_grouped(value).text, measure_names[budget->measure],
			 budget->peak.dumps[budget->measure] + 1, ht_grouped(value - limit).text,
			 ht_grouped(limit).text);
	ht_add_place(text, " (", budget->section->place, ").");
	if (outcome->missing == HT_MISSING_WHOLE_DUMP)
		ht_buffer_add_text(text, " That dump is damaged, and all that it lost is counted "
					 "here; capture again.");
	else if (outcome->missing == HT_MISSING_TASK_LIST)
		ht_add_task_list(text, run, " Its name may match; run ", " after it has started.");
}

static void add_unmatched(struct ht_buffer *text, const struct ht_run *run,
			  const struct ht_outcome *outcome)
{
	const struct ht_rtos *rtos = ht_run_rtos(run);

	if (!outcome->budget.section->is_task) {
		ht_buffer_add_text(text, "No heap has that name");
		if (rtos->shell.list_heaps)
			ht_buffer_printf(text, "; heaps are named by a '%s' before the dump",
					 rtos->shell.list_heaps);
	} else if (outcome->missing == HT_MISSING_OWNERS) {
		ht_buffer_add_text(text, "The dumps name no owners");
		if (rtos->advice.owners)
			ht_buffer_printf(text, "; %s", rtos->advice.owners);
	} else if (outcome->missing == HT_MISSING_TASK_LIST) {
		ht_add_task_list(text, run, "Tasks have no names, as the log has no ", "");
	} else {
		ht_add_task_list(text, run, "No task in ", " matches");
	}
	ht_add_place(text, " (", outcome->budget.section->place, ").");
}

static void add_within_budget(struct ht_buffer *text, const struct ht_budget_evidence *budget)
{
	for (size_t i = 0; i < HT_MEASURE_COUNT; i++) {
		if (budget->section->has_limit[i])
			ht_buffer_printf(text, "%s %s of %s %s", text->count ? " and" : "At most",
					 ht_grouped((int64_t)budget->peak.values[i]).text,
					 ht_grouped((int64_t)budget->section->limits[i]).text,
					 measure_names[i]);
	}
	if (budget->matches > 1)
		ht_buffer_printf(text, " in any of %zu", budget->matches);
	ht_buffer_add_text(text, ".");
}

static void add_budget(struct ht_buffer *title, struct ht_buffer *text, const struct ht_run *run,
		       const struct ht_outcome *outcome)
{
	const struct ht_budget_evidence *budget = &outcome->budget;

	ht_buffer_printf(title, "%s%s%s", budget->section->is_task ? "task" : "heap",
			 budget->section->pattern ? " " : "", budget->name ?: "");
	if (outcome->has_pid)
		ht_task_describe(title, outcome->task);
	if (outcome->kind == HT_OUTCOME_OVER_BUDGET) {
		ht_buffer_printf(title, ", %s", measure_names[budget->measure]);
		add_over_budget(text, run, outcome);
	} else if (outcome->kind == HT_OUTCOME_BUDGET_UNMATCHED) {
		add_unmatched(text, run, outcome);
	} else {
		add_within_budget(text, budget);
	}
}

static void add_stack_budget(struct ht_buffer *title, struct ht_buffer *text,
			     const struct ht_run *run, const struct ht_outcome *outcome)
{
	const struct ht_budget_section *section = outcome->budget.section;
	const struct ht_task *task = outcome->budget.stack_user;

	ht_buffer_printf(title, "task %s, stack", outcome->task.name ?: section->pattern);
	if (outcome->missing) {
		ht_add_task_list(text, run, "It takes a ",
				 " that prints how much of each stack is used");
	} else if (!task) {
		ht_add_task_list(text, run, "No task in ", " matches");
	} else if (outcome->status == HT_STATUS_INCONCLUSIVE) {
		ht_add_task_list(text, run, "Its last figure in ", " is missing or damaged");
	} else {
		ht_buffer_printf(
			text, "%s has used %s of %s bytes, %.1f%%", task->name,
			ht_grouped(task->stack_used_bytes).text, ht_grouped(task->stack_bytes).text,
			floor(1000.0 * (double)task->stack_used_bytes / (double)task->stack_bytes) /
				10);
		ht_add_place(text, " (", task->stack_place, ")");
		ht_buffer_printf(text, ", %s the budget of %g%%",
				 outcome->status == HT_STATUS_FAIL ? "over" : "within",
				 section->stack_percent);
	}
	ht_add_place(text, " (", section->place, ").");
}

static void add_over_baseline(struct ht_buffer *title, struct ht_buffer *text,
			      const struct ht_outcome *outcome)
{
	const struct ht_baseline_entry *now = &outcome->baseline.now;
	struct ht_amount old = outcome->baseline.old;
	const char *task = outcome->task.name ?: "unnamed tasks";
	const char *mark = outcome->task.from_command ? HT_GUESSED_NAME : "";

	if (!now->task)
		ht_buffer_add_text(title, "heap");
	else if (!now->site)
		ht_buffer_printf(title, "%s%s%s", outcome->task.name ? "task " : "", task, mark);
	else if (outcome->baseline.by_task)
		ht_buffer_printf(title, "%s%s: %s", task, mark, now->site);
	else
		ht_buffer_add_text(title, now->site);

	ht_add_amount(text, "Holds ", now->amount);
	if (old.count) {
		ht_buffer_printf(text, ", %s",
				 ht_grouped((int64_t)(now->amount.weight - old.weight)).text);
		ht_add_amount(text, " more than the baseline's ", old);
	}
	ht_buffer_add_text(text, old.count ? "." : ", and nothing in the baseline.");
	if (outcome->missing)
		ht_buffer_add_text(text,
				   " Damage to the last dump may be the cause; capture again.");
}

static void add_within_baseline(struct ht_buffer *text, const struct ht_outcome *outcome)
{
	const struct ht_baseline_evidence *baseline = &outcome->baseline;
	const char *what = baseline->by_task ? "no task" : "nothing";

	ht_buffer_printf(text, "Holds %s bytes against %s; %s grew by more than ",
			 ht_grouped((int64_t)baseline->now.amount.weight).text,
			 ht_grouped((int64_t)baseline->old.weight).text,
			 baseline->by_site ? "no site" : what);
	ht_tolerance_add(text, baseline->tolerance);
	ht_buffer_add_text(text, ".");
	if (outcome->missing)
		ht_buffer_add_text(
			text, " But a later dump, which is damaged, holds more; capture again.");
}

/** A pasted copy cannot be told from an emulator that restarts and does just the same again. */
static bool boots_match(const struct ht_run *run, const struct ht_event *reboot)
{
	const struct ht_dump *dumps = run->dumps.items;
	size_t count = 0;

	while (count < run->dumps.count && dumps[count].boot < reboot->boot)
		count++;
	for (size_t i = 0; i < count; i++) {
		if (count + i >= run->dumps.count ||
		    dumps[i].total.weight != dumps[count + i].total.weight)
			return false;
	}
	return count > 0;
}

/** Adds the outcome's message to @p text, and its title if its kind has no fixed one. */
static void describe(struct ht_buffer *title, struct ht_buffer *text,
		     const struct ht_outcomes *outcomes, const struct ht_outcome *outcome)
{
	size_t dumps = outcomes->findings.timeline.whole_dumps;

	switch (outcome->kind) {
	case HT_OUTCOME_CRASH:
	case HT_OUTCOME_REBOOT:
		ht_buffer_printf(text, "A %s", ht_outcome_names[outcome->kind].title);
		ht_add_place(text, " at ", outcome->event->place, " spoilt the run: ");
		ht_buffer_add_text(text, outcome->event->text ?: "no more is known");
		if (outcome->kind == HT_OUTCOME_REBOOT &&
		    boots_match(outcomes->run, outcome->event))
			ht_buffer_add_text(text, ". The dumps after it equal those before: if the "
						 "log was pasted twice, remove the copy.");
		return;
	case HT_OUTCOME_CORRUPT_HEAP:
		return ht_add_place(text, "The dump at ", outcome->corrupt_dump->place,
				    " has a block with impossible values.");
	case HT_OUTCOME_WRONG_ELF:
		return ht_buffer_add_text(text, "The log is from another build than the ELF.");
	case HT_OUTCOME_NO_WHOLE_DUMP:
		if (outcomes->findings.totals.count)
			return ht_buffer_add_text(text, "The log has only the heaps' totals; a "
							"baseline and --per-test take dumps.");
		return ht_buffer_add_text(
			text, "No dump lists every used block; 'heaptally dumps' tells why.");
	case HT_OUTCOME_DAMAGED_GROWTH:
		return ht_buffer_printf(
			text,
			"No dump after dump %zu is whole, and the heap then grew to at least %s "
			"bytes; no whole dump has over %s. Capture again.",
			outcome->growth.last_whole_dump + 1,
			ht_grouped((int64_t)outcome->growth.damaged_bytes).text,
			ht_grouped((int64_t)outcome->growth.whole_bytes).text);
	case HT_OUTCOME_LEAK:
		return add_leak(title, text, outcomes->run, outcome);
	case HT_OUTCOME_TOO_FEW_DUMPS:
		return ht_buffer_printf(
			text,
			"The leak rules take %d whole dumps of one boot, and the log "
			"has %zu. Capture more, or leave them out with --no-leaks.",
			HT_LEAK_MIN_DUMPS, dumps);
	case HT_OUTCOME_NO_LEAK:
		return add_accounting(text, &outcomes->findings);
	case HT_OUTCOME_HEAP_DAMAGE:
		return ht_damage_describe_outcome(title, text, outcome);
	case HT_OUTCOME_LOST:
	case HT_OUTCOME_LOST_UNPROVEN:
	case HT_OUTCOME_NONE_LOST:
		return ht_lost_describe_outcome(title, text, outcomes, outcome);
	case HT_OUTCOME_TEST:
		ht_buffer_add_text(title, outcome->test->name);
		ht_cause_add_sentences(text, outcomes->run, outcome->cause,
				       outcome->test->verdict == HT_TEST_LEAKS);
		ht_test_add_explanation(text, outcome->test);
		return ht_buffer_add_text(text, outcome->missing ?
							" To match it with the suppressions takes "
							"the ELF of this build (-e)." :
							"");
	case HT_OUTCOME_CHECKER:
		ht_add_amount(text, "By the target's own scan, nothing points to ",
			      outcome->checker_dump->total);
		return ht_buffer_printf(text,
					"; 'heaptally heap --dump %zu' shows who allocated them.",
					outcome->checker_dump->index + 1);
	case HT_OUTCOME_TOTALS:
	case HT_OUTCOME_TOTALS_BUDGET:
		return ht_totals_describe_outcome(title, text, outcomes, outcome);
	case HT_OUTCOME_NO_TEST:
		return ht_buffer_add_text(text, HT_NO_TEST_ADVICE);
	case HT_OUTCOME_OVER_BUDGET:
	case HT_OUTCOME_BUDGET_UNMATCHED:
	case HT_OUTCOME_WITHIN_BUDGET:
		return add_budget(title, text, outcomes->run, outcome);
	case HT_OUTCOME_STACK_BUDGET:
		return add_stack_budget(title, text, outcomes->run, outcome);
	case HT_OUTCOME_OVER_BASELINE:
		return add_over_baseline(title, text, outcome);
	case HT_OUTCOME_BASELINE_NEEDS_SITES:
		return ht_buffer_add_text(text,
					  "The baseline is by function, which takes backtraces "
					  "in the log, and the ELF of this build (-e).");
	case HT_OUTCOME_BASELINE_NEEDS_TASKS:
		return ht_add_task_list(text, outcomes->run,
					"The baseline is by task name, which takes owners and a ",
					" in the log.");
	case HT_OUTCOME_WITHIN_BASELINE:
		return add_within_baseline(text, outcome);
	case HT_OUTCOME_BASELINE_WRITTEN:
		return ht_buffer_printf(text, "Written to %s.", outcome->baseline_path);
	}
}

static void put_outcome(struct ht_result *table, const struct ht_outcomes *outcomes,
			const struct ht_outcome *outcome)
{
	ht_scoped(ht_buffer) title = { 0 };
	ht_scoped(ht_buffer) text = { 0 };

	ht_buffer_add_text(&title, ht_outcome_names[outcome->kind].title ?: "");
	describe(&title, &text, outcomes, outcome);
	ht_put_text(table, ht_outcome_names[outcome->kind].rule);
	ht_put_text(table, status_names[outcome->status]);
	ht_put_buffer(table, &title);
	ht_put_integer_if(table, outcome->has_pid, outcome->task.pid);
	ht_put_text(table, outcome->task.name);
	ht_put_text(table, outcome->site);
	ht_put_buffer(table, &text);
	ht_put_frames(table, outcomes->run->stacks, outcome->stack, outcome->first_shown_frame);
	ht_put_cause(table, outcomes->run, outcome->cause,
		     outcome->kind == HT_OUTCOME_LEAK ? ht_leak_is_for_good(outcome->leak.finding) :
							outcome->status == HT_STATUS_FAIL);
}

static void put_verdict(struct ht_result *report, const struct ht_outcomes *outcomes)
{
	enum ht_status verdict = ht_outcomes_verdict(outcomes);
	size_t count = outcomes->counts[verdict];

	if (verdict == HT_STATUS_FAIL)
		ht_put_textf(report, "FAIL: %zu finding%s", count, ht_plural(count));
	else if (verdict == HT_STATUS_PASS)
		ht_put_textf(report, "PASS: %zu check%s", count, ht_plural(count));
	else
		ht_put_text(report, "INCONCLUSIVE: this run proves neither a leak nor its absence");
	ht_put_text(report, status_names[verdict]);
}

struct ht_error *ht_outcomes_result(const struct ht_outcomes *outcomes, size_t top,
				    struct ht_result **ret)
{
	static const enum ht_status order[] = { HT_STATUS_FAIL, HT_STATUS_INCONCLUSIVE,
						HT_STATUS_SUPPRESSED, HT_STATUS_PASS };

	HT_TRY(ht_result_create(report_columns, ret));
	put_verdict(*ret, outcomes);
	for (size_t i = 0; i < HT_COUNT_OF(order); i++) {
		struct ht_result *table = ht_put_child(*ret);
		struct ht_cut cut = { top };
		ht_vector_for_each(outcome, outcomes) {
			if (outcome->status == order[i] && ht_cut_shows(&cut, 0))
				put_outcome(table, outcomes, outcome);
		}
		ht_cut_note(&cut, table, NULL, "and %" PRIu64 " more", cut.hidden.count);
	}

	struct ht_result *all = ht_put_child(*ret);
	ht_vector_for_each(outcome, outcomes)
		put_outcome(all, outcomes, outcome);
	return ht_result_check(*ret);
}
