#include "cli/leak_report.h"
#include "cli/logs.h"

static struct ht_error *run_leaks(struct ht_context *context)
{
	const struct ht_args *args = &context->args;
	ht_owned(ht_firmware) *firmware = NULL;
	ht_owned(ht_leaks) *leaks = NULL;
	ht_owned(ht_run) *run = NULL;

	HT_TRY(ht_firmware_open(context, &ht_option_elf, &firmware));
	HT_TRY(ht_leaks_create(&leaks));
	struct ht_console_options reading = { HT_DETAIL_BLOCKS, ht_leaks_offer, leaks };
	HT_TRY(ht_logs_read(context, args->operands.items, args->operands.count, firmware->stacks,
			    &reading, &run));
	return ht_leak_report_emit(context, firmware, leaks, run);
}

const struct ht_command ht_command_leaks = {
	.name = "leaks",
	.operands = "LOG...",
	.summary = "what keeps growing, and what outlived its owner",
	.description = "Follows blocks through the whole dumps of a log. Suspects are stacks whose "
		       "blocks keep piling up, and blocks left by a task that exited; set-up, "
		       "caches, rings and queues are not. Growth takes four dumps of one boot to "
		       "judge, and exits take a 'ps' in the log. Whatever it finds, it exits with 0: "
		       "'check' is the gate for CI.",
	.examples = {
		{ "the suspects, with their evidence", "leaks console.log -e nuttx" },
		{ "past an allocation wrapper of your own",
		  "leaks console.log -e nuttx --skip 'pool_*'" },
	},
	.groups = HT_OPTION_GROUPS(&ht_firmware_options),
	.min_operands = 1,
	.max_operands = HT_ANY_NUMBER,
	.formats = HT_FORMATS_RESULT | HT_FORMATS_PROFILE,
	.run = run_leaks,
};
