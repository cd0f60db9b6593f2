#include "cli/logs.h"
#include "heaptally/analyze/group.h"
#include "heaptally/analyze/heap/choose.h"

static const struct ht_option option_file = {
	.name = "file",
	.letter = 'f',
	.type = HT_OPTION_INPUT_FILE,
	.value_name = "LOG",
	.help = "the console log",
};

static struct ht_error *run_classic(struct ht_context *context)
{
	const struct ht_args *args = &context->args;
	const char *path = ht_args_text(args, &option_file, NULL);
	ht_owned(ht_firmware) *firmware = NULL;
	ht_owned(ht_run) *run = NULL;
	ht_scoped(ht_alike) alike = { 0 };
	ht_scoped(ht_choice) choice = { .number = (uint64_t)ht_args_integer(args, &ht_option_dump,
									    0) };
	struct ht_console_options reading = { HT_DETAIL_BLOCKS | HT_DETAIL_PROFILE, ht_choice_offer,
					      &choice };

	if (!path)
		return ht_error_usage(
			"name a command first, or a log with -f; see 'heaptally --help'");
	HT_TRY(ht_firmware_open(context, &ht_option_elf, &firmware));
	HT_TRY(ht_logs_read(context, &path, 1, firmware, &reading, &run));
	HT_TRY(ht_choice_finish(&choice, run, &context->warnings));
	HT_TRY(ht_firmware_check(firmware, context));
	HT_TRY(ht_alike_count(&choice.snapshot, &alike));
	return ht_context_emit_to(context, (struct ht_report){ .alike = &alike },
				  ht_args_text(args, &ht_option_output, NULL), ht_write_classic);
}

const struct ht_command ht_command_classic = {
	.name = "",
	.operands = "-f LOG",
	.summary = "classic mode: stands in for NuttX's parsememdump.py",
	.description = "Takes the flags of NuttX's parsememdump.py, --elffile and --ncpu included, "
		       "and prints its layout for the last whole dump of the log.",
	.examples = {
		{ "in place of the script", "-f console.log -e nuttx -p arm-none-eabi- -o heap.txt" },
	},
	.options = HT_OPTIONS(&option_file, &ht_option_dump),
	.groups = HT_OPTION_GROUPS(&ht_firmware_options),
	.run = run_classic,
};
