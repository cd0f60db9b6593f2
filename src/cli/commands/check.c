#include "heaptally/analyze/check/check.h"
#include "cli/ci_output.h"
#include "cli/explainer.h"
#include "cli/gate.h"
#include "cli/logs.h"
#include "cli/marker.h"
#include "heaptally/base/output.h"
#include "heaptally/view/reports.h"

enum { SHOWN_FINDINGS = 50 };

static const struct ht_option option_write_baseline = {
	.name = "write-baseline",
	.type = HT_OPTION_OUTPUT_FILE,
	.value_name = "FILE",
	.help = "accept this run's heap use as the baseline",
	.replaces_only = "baseline",
};

static const struct ht_option option_per_test = {
	.name = "per-test",
	.help = "judge what each test left, in place of the leak rules",
};

static struct ht_error *prepare_tests(const struct ht_args *args, struct ht_check *check,
				      struct ht_marker *marker, struct ht_console_options *reading)
{
	if (!ht_args_has(args, &option_per_test))
		return ht_args_has(args, &ht_option_marker) ?
			       ht_error_usage("--marker needs --per-test") :
			       NULL;
	if (!check->leaks)
		return ht_error_usage(
			"--per-test looks for leaks, so it cannot go with --no-leaks");
	ht_leaks_destroy(ht_take(check->leaks));
	HT_TRY(ht_tests_create(&check->tests));
	return ht_marker_prepare(args, marker, reading);
}

static struct ht_error *write_baseline(struct ht_context *context, struct ht_check *check,
				       const struct ht_leak_options *naming,
				       struct ht_outcomes *outcomes)
{
	const char *path = ht_args_text(&context->args, &option_write_baseline, NULL);
	ht_scoped(ht_baseline) baseline = { .tolerance = check->baseline.tolerance };
	ht_scoped(ht_buffer) text = { 0 };
	ht_scoped(ht_output) output = { 0 };

	HT_TRY(ht_check_new_baseline(check, outcomes, naming, &context->warnings, &baseline));
	if (baseline.count == 0)
		return NULL;
	HT_TRY(ht_baseline_write(&baseline, &text));
	HT_TRY(ht_output_open(&output, path));
	fputs(ht_buffer_text(&text), output.stream);
	HT_TRY(ht_output_commit(&output));
	return ht_outcomes_add(outcomes,
			       (struct ht_outcome){ HT_OUTCOME_BASELINE_WRITTEN, HT_STATUS_PASS,
						    .baseline_path = path });
}

static struct ht_error *emit(struct ht_context *context, const struct ht_outcomes *outcomes)
{
	enum ht_status verdict = ht_outcomes_verdict(outcomes);
	ht_owned(ht_result) *result = NULL;

	HT_TRY(ht_outcomes_result(outcomes, ht_context_top(context, SHOWN_FINDINGS), &result));
	if (verdict != HT_STATUS_PASS)
		context->exit_code =
			verdict == HT_STATUS_FAIL ? HT_EXIT_FINDING : HT_EXIT_INCONCLUSIVE;
	return ht_emit_for_ci(context, (struct ht_report){ .result = result });
}

static struct ht_error *run_check(struct ht_context *context)
{
	const struct ht_args *args = &context->args;
	ht_scoped(ht_input) input = { 0 };
	ht_scoped(ht_check) check = { 0 };
	ht_scoped(ht_marker) marker = { 0 };
	ht_scoped(ht_outcomes) outcomes = { 0 };
	struct ht_console_options reading = { HT_DETAIL_PROFILE, ht_check_offer, &check,
					      .crash_suffices = true, .totals_suffice = true };

	HT_TRY(ht_gate_prepare(args, ht_args_text(args, &option_write_baseline, NULL), &check));
	HT_TRY(prepare_tests(args, &check, &marker, &reading));
	if (check.leaks)
		reading.detail |= HT_DETAIL_GRAPH;
	if (check.tests)
		reading.detail |= HT_DETAIL_BLOCKS;
	if (check.leaks || check.baseline.count)
		reading.detail |= HT_DETAIL_BLOCKS | HT_DETAIL_REPAIRS;
	HT_TRY(ht_input_read(context, &reading, &input));
	HT_TRY(ht_firmware_check(input.firmware, context));
	HT_TRY(ht_run_explain_crashes(input.run, input.firmware, context));

	struct ht_leak_options naming = { &input.firmware->wrappers, input.firmware->mismatch };
	HT_TRY(ht_check_run(&check, input.run, &naming, &context->warnings, &outcomes));
	if (ht_args_has(args, &option_write_baseline))
		HT_TRY(write_baseline(context, &check, &naming, &outcomes));
	return emit(context, &outcomes);
}

const struct ht_command ht_command_check = {
	.name = "check",
	.operands = "INPUT...",
	.summary = "the gate for CI: leaks, budgets and a baseline",
	.description = "Runs the leak rules, and any budgets and baseline, on a log or on memory, "
		       "where lost blocks and a damaged heap fail too. Exits with 0 if all pass, 1 "
		       "on a finding, and 4 if it cannot tell: undecided growth, too few whole "
		       "dumps, a crash, a reboot, the wrong ELF, or a rule with nothing to hold it "
		       "against. Growth takes four whole dumps of one boot, the other rules one.",
	.examples = {
		{ "fail on a leak", "check console.log -e nuttx --junit heap.xml" },
		{ "accept today's heap use", "check console.log -e nuttx --write-baseline heap.baseline" },
		{ "hold later commits to it, and to a budget",
		  "check run.log -e nuttx --baseline heap.baseline --budget heap.ini" },
	},
	.options = HT_OPTIONS(&option_per_test, &ht_option_marker, &ht_option_figure, &option_write_baseline, &ht_option_junit, &ht_option_markdown),
	.groups = HT_OPTION_GROUPS(&ht_gate_options, &ht_firmware_options, &ht_memory_options),
	.min_operands = 1,
	.max_operands = HT_ANY_NUMBER,
	.formats = HT_FORMATS_RESULT,
	.run = run_check,
};
