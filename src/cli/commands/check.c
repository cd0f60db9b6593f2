#include "heaptally/analyze/check.h"
#include "heaptally/base/output.h"
#include "heaptally/cli/firmware.h"
#include "heaptally/cli/logs.h"
#include "heaptally/report/junit.h"

enum { SHOWN_FINDINGS = 50 };

static const struct ht_option option_budget = {
	.name = "budget",
	.type = HT_OPTION_INPUT_FILE,
	.value_name = "FILE",
	.help = "the most that the heap and its tasks may hold",
	.repeats = true,
};

static const struct ht_option option_baseline = {
	.name = "baseline",
	.type = HT_OPTION_INPUT_FILE,
	.value_name = "FILE",
	.help = "fail if a task or a site holds more than it did then",
};

static const struct ht_option option_tolerance = {
	.name = "tolerance",
	.type = HT_OPTION_TEXT,
	.value_name = "AMOUNT",
	.help = "growth to allow over the baseline, such as 10%, 1K or '5% + 64'",
};

static const struct ht_option option_write_baseline = {
	.name = "write-baseline",
	.type = HT_OPTION_OUTPUT_FILE,
	.value_name = "FILE",
	.help = "accept this run's heap use as the baseline",
};

static const struct ht_option option_suppress = {
	.name = "suppress",
	.type = HT_OPTION_INPUT_FILE,
	.value_name = "FILE",
	.help = "leaks to accept, a 'leak:PATTERN' or 'task:PATTERN' a line",
	.repeats = true,
};

static const struct ht_option option_no_leaks = {
	.name = "no-leaks",
	.help = "leave the leak rules out; the rest needs only one dump",
};

static const struct ht_option option_junit = {
	.name = "junit",
	.type = HT_OPTION_OUTPUT_FILE,
	.value_name = "FILE",
	.help = "also write the checks as JUnit XML",
};

static const struct ht_option option_markdown = {
	.name = "markdown",
	.type = HT_OPTION_OUTPUT_FILE,
	.value_name = "FILE",
	.help = "also write the report as Markdown, for a job summary",
};

static struct ht_error *refuse_idle_options(const struct ht_args *args)
{
	bool has_baseline =
		ht_args_has(args, &option_baseline) || ht_args_has(args, &option_write_baseline);

	if (ht_args_has(args, &option_no_leaks) && !has_baseline &&
	    !ht_args_has(args, &option_budget))
		return ht_error_usage(
			"--no-leaks leaves nothing to check; add --budget or --baseline");
	if (ht_args_has(args, &option_tolerance) && !has_baseline)
		return ht_error_usage("--tolerance needs --baseline or --write-baseline");
	return NULL;
}

static struct ht_error *read_files(const struct ht_args *args, struct ht_check *check)
{
	const char *tolerance = ht_args_text(args, &option_tolerance, NULL);

	check->baseline.tolerance = HT_DEFAULT_TOLERANCE;
	ht_vector_for_each(given, &args->given) {
		ht_owned(ht_source) *source = NULL;
		if (given->option != &option_budget && given->option != &option_suppress &&
		    given->option != &option_baseline)
			continue;
		HT_TRY(ht_source_open_text(given->text, &source));
		if (given->option == &option_budget)
			HT_TRY(ht_budget_read(&check->budget, source));
		else if (given->option == &option_suppress)
			HT_TRY(ht_suppressions_read(&check->suppressions, source));
		else
			HT_TRY(ht_baseline_read(&check->baseline, source));
	}
	if (tolerance && !ht_tolerance_parse(tolerance, &check->baseline.tolerance))
		return ht_error_usage(
			"--tolerance takes an amount like 10%%, 1K or '5%% + 64', not '%s'",
			tolerance);
	return NULL;
}

static struct ht_error *write_baseline(struct ht_context *context, struct ht_check *check,
				       const struct ht_run *run,
				       const struct ht_leak_options *naming,
				       struct ht_outcomes *outcomes)
{
	const char *path = ht_args_text(&context->args, &option_write_baseline, NULL);
	ht_scoped(ht_baseline) baseline = { .tolerance = check->baseline.tolerance };
	ht_scoped(ht_buffer) text = { 0 };
	ht_scoped(ht_output) output = { 0 };

	HT_TRY(ht_check_new_baseline(check, run, naming, &context->warnings, &baseline));
	if (baseline.count == 0)
		return NULL;
	HT_TRY(ht_baseline_write(&baseline, &text));
	HT_TRY(ht_output_open(&output, path));
	fputs(ht_buffer_text(&text), output.stream);
	HT_TRY(ht_output_commit(&output));
	return ht_outcomes_add(outcomes,
			       (struct ht_outcome){ "baseline", HT_STATUS_PASS, "new baseline" },
			       "Written to %s.", path);
}

static struct ht_error *emit(struct ht_context *context, const struct ht_outcomes *outcomes,
			     const struct ht_stacks *stacks)
{
	const char *junit = ht_args_text(&context->args, &option_junit, NULL);
	const char *markdown = ht_args_text(&context->args, &option_markdown, NULL);
	enum ht_status verdict = ht_outcomes_verdict(outcomes);
	ht_owned(ht_result) *result = NULL;

	HT_TRY(ht_outcomes_result(outcomes, stacks, ht_context_top(context, SHOWN_FINDINGS),
				  &result));
	struct ht_report report = { .result = result };
	if (junit)
		HT_TRY(ht_context_emit_to(context, report, junit, ht_write_junit));
	if (markdown)
		HT_TRY(ht_context_emit_to(context, report, markdown, ht_write_markdown));
	if (verdict != HT_STATUS_PASS)
		context->exit_code =
			verdict == HT_STATUS_FAIL ? HT_EXIT_FINDING : HT_EXIT_INCONCLUSIVE;
	return ht_context_emit(context, report);
}

static struct ht_error *run_check(struct ht_context *context)
{
	const struct ht_args *args = &context->args;
	ht_owned(ht_firmware) *firmware = NULL;
	ht_owned(ht_run) *run = NULL;
	ht_scoped(ht_check) check = { 0 };
	ht_scoped(ht_outcomes) outcomes = { 0 };
	struct ht_console_options reading = { HT_DETAIL_PROFILE, ht_check_offer, &check };

	HT_TRY(refuse_idle_options(args));
	HT_TRY(read_files(args, &check));
	if (!ht_args_has(args, &option_no_leaks)) {
		HT_TRY(ht_leaks_create(&check.leaks));
		reading.detail |= HT_DETAIL_BLOCKS;
	}
	HT_TRY(ht_firmware_open(context, &ht_option_elf, &firmware));
	HT_TRY(ht_logs_read(context, args->operands.items, args->operands.count, firmware->stacks,
			    &reading, &run));
	HT_TRY(ht_firmware_check(firmware, context));

	struct ht_leak_options naming = { &firmware->wrappers, firmware->mismatch };
	HT_TRY(ht_check_run(&check, run, &naming, &context->warnings, &outcomes));
	if (ht_args_has(args, &option_write_baseline))
		HT_TRY(write_baseline(context, &check, run, &naming, &outcomes));
	return emit(context, &outcomes, firmware->stacks);
}

const struct ht_command ht_command_check = {
	.name = "check",
	.operands = "LOG...",
	.summary = "the gate for CI: leaks, budgets and a baseline",
	.description = "Runs the leak rules, and any budgets and baseline, on a log. Exits with 0 if "
		       "all pass, 1 on a finding, and 4 if it cannot tell: too few whole dumps, a "
		       "crash, a reboot, the wrong ELF, or a rule with nothing to hold it against. "
		       "The leak rules need four whole dumps of one boot, the others one.",
	.examples = {
		{ "fail on a leak", "check console.log -e nuttx --junit heap.xml" },
		{ "accept today's heap use", "check console.log -e nuttx --write-baseline heap.baseline" },
		{ "hold later commits to it, and to a budget",
		  "check console.log -e nuttx --baseline heap.baseline --budget heap.ini" },
	},
	.options = HT_OPTIONS(&option_budget, &option_baseline, &option_tolerance,
			      &option_write_baseline, &option_suppress, &option_no_leaks,
			      &option_junit, &option_markdown),
	.groups = HT_OPTION_GROUPS(&ht_firmware_options),
	.min_operands = 1,
	.max_operands = HT_ANY_NUMBER,
	.formats = HT_FORMATS_RESULT,
	.run = run_check,
};
