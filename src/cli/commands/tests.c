#include "cli/logs.h"
#include "cli/marker.h"
#include "heaptally/analyze/heap/choose.h"
#include "heaptally/view/reports.h"

enum { SHOWN_SUSPECTS = 5 };

static struct ht_error *run_tests(struct ht_context *context)
{
	ht_scoped(ht_input) input = { 0 };
	ht_scoped(ht_marker) marker = { 0 };
	ht_owned(ht_tests) *tests = NULL;
	ht_scoped(ht_test_findings) findings = { 0 };
	ht_owned(ht_result) *result = NULL;

	HT_TRY(ht_tests_create(&tests));
	struct ht_console_options reading = { HT_DETAIL_BLOCKS, ht_tests_offer, tests };
	HT_TRY(ht_marker_prepare(&context->args, &marker, &reading));
	HT_TRY(ht_input_read(context, &reading, &input));
	HT_TRY(ht_firmware_check(input.firmware, context));
	HT_TRY(ht_dumps_warn_of_left_out(input.run, &context->warnings));

	struct ht_leak_options options = { &input.firmware->wrappers, input.firmware->mismatch };
	HT_TRY(ht_tests_judge(tests, input.run, &options, NULL, &findings));
	HT_TRY(ht_test_findings_result(&findings, ht_context_top(context, SHOWN_SUSPECTS),
				       &result));
	return ht_context_emit(context, (struct ht_report){ .result = result });
}

const struct ht_command ht_command_tests = {
	.name = "tests",
	.operands = "LOG...",
	.summary = "what each test left behind",
	.description = "A test is what ran between two dumps. It is named by its marker (GoogleTest, "
		       "cmocka, Unity, ostest or --marker) if there is just one, and else by the "
		       "echoed command. Run each test at least twice, to tell a leak from a table "
		       "that is built once. Whatever it finds, it exits with 0: 'check --per-test' "
		       "is the gate for CI.",
	.examples = {
		{ "which test leaks", "tests console.log -e nuttx" },
		{ "with a marker of your own", "tests console.log --marker '^case: (.*)'" },
	},
	.options = HT_OPTIONS(&ht_option_marker),
	.groups = HT_OPTION_GROUPS(&ht_firmware_options),
	.min_operands = 1,
	.max_operands = HT_ANY_NUMBER,
	.formats = HT_FORMATS_RESULT,
	.run = run_tests,
};
