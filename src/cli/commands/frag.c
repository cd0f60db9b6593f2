#include "cli/logs.h"
#include "heaptally/view/reports.h"

enum { SHOWN_PINS = 10 };

static struct ht_error *run_frag(struct ht_context *context)
{
	const struct ht_args *args = &context->args;
	ht_scoped(ht_input) input = { 0 };
	ht_owned(ht_result) *result = NULL;
	ht_scoped(ht_frag) frag = { .number = (uint64_t)ht_args_integer(args, &ht_option_dump, 0) };
	ht_scoped(ht_heap_map) map = { 0 };
	struct ht_console_options reading = { HT_DETAIL_BLOCKS, ht_frag_offer, &frag,
					      .failure_suffices = true, .totals_suffice = true };

	HT_TRY(ht_input_read(context, &reading, &input));
	HT_TRY(ht_firmware_check(input.firmware, context));
	HT_TRY(ht_frag_finish(&frag, input.run, &context->warnings));
	HT_TRY(ht_frag_report(&frag, &input.firmware->wrappers, ht_context_top(context, SHOWN_PINS),
			      &result));
	if (context->format->draws)
		HT_TRY(ht_map_lay_out(frag.used, frag.free, input.run->stacks,
				      &input.firmware->wrappers, &map));
	return ht_context_emit(context, (struct ht_report){ .result = result, .map = &map });
}

const struct ht_command ht_command_frag = {
	.name = "frag",
	.operands = "INPUT...",
	.summary = "free space, the blocks that split it, failed allocations",
	.description = "Shows each heap's free space: from the last free table ('memdump free') if "
		       "the log has one, and else from the gaps in the last whole dump. It names the "
		       "small blocks that split the largest free runs, and says why an allocation "
		       "failed.",
	.examples = {
		{ "how broken up the heap is, and by whom", "frag console.log -e nuttx" },
		{ "the heap as the third dump left it", "frag console.log -e nuttx --dump 3" },
	},
	.options = HT_OPTIONS(&ht_option_figure, &ht_option_dump),
	.groups = HT_OPTION_GROUPS(&ht_firmware_options, &ht_memory_options),
	.min_operands = 1,
	.max_operands = HT_ANY_NUMBER,
	.formats = HT_FORMATS_RESULT,
	.run = run_frag,
};
