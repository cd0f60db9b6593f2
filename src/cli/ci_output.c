#include "cli/ci_output.h"

const struct ht_option ht_option_junit = {
	.name = "junit",
	.type = HT_OPTION_OUTPUT_FILE,
	.value_name = "FILE",
	.help = "also write the checks as JUnit XML",
};

const struct ht_option ht_option_markdown = {
	.name = "markdown",
	.type = HT_OPTION_OUTPUT_FILE,
	.value_name = "FILE",
	.help = "also write the report as Markdown, for a job summary",
};

struct ht_error *ht_emit_for_ci(struct ht_context *context, struct ht_report report)
{
	const char *junit = ht_args_text(&context->args, &ht_option_junit, NULL);
	const char *markdown = ht_args_text(&context->args, &ht_option_markdown, NULL);

	if (junit)
		HT_TRY(ht_context_emit_to(context, report, junit, ht_write_junit));
	if (markdown)
		HT_TRY(ht_context_emit_to(context, report, markdown, ht_write_markdown));
	return ht_context_emit(context, report);
}
