#include "cli/logs.h"
#include "heaptally/analyze/heap/choose.h"
#include "heaptally/view/reports.h"

enum { DUMPS_FOR_PEOPLE = 100 };

static struct ht_error *run_dumps(struct ht_context *context)
{
	const struct ht_console_options options = { .detail = HT_DETAIL_TABLE_PIDS,
						    .crash_suffices = true };
	ht_scoped(ht_input) input = { 0 };
	ht_owned(ht_result) *result = NULL;

	HT_TRY(ht_input_read(context, &options, &input));
	HT_TRY(ht_firmware_check(input.firmware, context));
	HT_TRY(ht_dumps_warn_of_damage(input.run, &context->warnings));
	HT_TRY(ht_dumps_report(input.run, ht_context_top(context, DUMPS_FOR_PEOPLE), &result));
	return ht_context_emit(context, (struct ht_report){ .result = result });
}

const struct ht_command ht_command_dumps = {
	.name = "dumps",
	.operands = "INPUT...",
	.summary = "the dumps in a log, and how far to trust each",
	.description =
		"Lists each dump with the number that --dump takes, its kind and its totals. A dump "
		"is whole when it lists every used block of every heap and its footers agree; "
		"for any other, the list says why not. Reboots, crashes and failed allocations "
		"follow. JSON and CSV also give each table as printed. With -e, it also checks that the ELF fits the log.",
	.examples = {
		{ "see what a capture holds", "dumps console.log" },
		{ "each table's totals by pid, for a script", "dumps console.log --format json" },
	},
	.groups = HT_OPTION_GROUPS(&ht_firmware_options, &ht_memory_options),
	.min_operands = 1,
	.max_operands = HT_ANY_NUMBER,
	.formats = HT_FORMATS_RESULT,
	.run = run_dumps,
};
