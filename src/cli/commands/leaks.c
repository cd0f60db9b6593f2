#include "cli/leak_report.h"
#include "cli/logs.h"

static struct ht_error *run_leaks(struct ht_context *context)
{
	ht_scoped(ht_input) input = { 0 };
	ht_owned(ht_leaks) *leaks = NULL;

	HT_TRY(ht_leaks_create(&leaks));
	struct ht_console_options reading = { HT_DETAIL_BLOCKS | HT_DETAIL_REPAIRS |
						      HT_DETAIL_GRAPH,
					      ht_leaks_offer, leaks, .totals_suffice = true };
	HT_TRY(ht_input_read(context, &reading, &input));
	return ht_leak_report_emit(context, input.firmware, leaks, input.run);
}

const struct ht_command ht_command_leaks = {
	.name = "leaks",
	.operands = "INPUT...",
	.summary = "what is lost, keeps growing, or outlived its owner",
	.description = "Follows blocks through the whole dumps of a log. Suspects are stacks whose "
		       "blocks keep piling up, and blocks left by a task that exited; set-up, "
		       "caches, rings and queues are not. Growth takes four dumps of one boot to "
		       "judge, and exits take a 'ps' in the log. In the target's memory, one image "
		       "is enough: it finds the blocks that nothing points to. Whatever it finds, "
		       "it exits with 0: 'check' is the gate for CI.",
	.examples = {
		{ "the suspects, with their evidence", "leaks console.log -e nuttx" },
		{ "what is lost, in a build with no tracking", "leaks board.core -e nuttx" },
		{ "past an allocation wrapper of your own",
		  "leaks console.log -e nuttx --skip 'pool_*'" },
		{ "by the free bytes that the application prints", "leaks console.log --figure 'free heap: ([0-9]+)'" },
	},
	.options = HT_OPTIONS(&ht_option_figure),
	.groups = HT_OPTION_GROUPS(&ht_firmware_options, &ht_memory_options),
	.min_operands = 1,
	.max_operands = HT_ANY_NUMBER,
	.formats = HT_FORMATS_RESULT | HT_FORMATS_PROFILE,
	.run = run_leaks,
};
