#include <inttypes.h>

#include "cli/logs.h"
#include "heaptally/base/number.h"
#include "heaptally/view/holders.h"

enum { SHOWN_HOLDERS = 10 };

static const struct ht_option option_address = {
	.name = "address",
	.type = HT_OPTION_TEXT,
	.value_name = "A",
	.help = "the path from a root to the block that this address lies in",
};

static struct ht_error *run_holders(struct ht_context *context)
{
	const char *wanted = ht_args_text(&context->args, &option_address, NULL);
	ht_scoped(ht_input) input = { 0 };
	ht_scoped(ht_holders) holders = { 0 };
	ht_cleanup_free struct ht_path path = { 0 };
	ht_owned(ht_stacks) *stacks = NULL;
	ht_owned(ht_profile) *profile = NULL;
	ht_owned(ht_result) *result = NULL;
	struct ht_console_options reading = { HT_DETAIL_GRAPH, ht_holders_offer, &holders };
	uint64_t address = 0;

	if (wanted && !ht_parse_integer(wanted, &address))
		return ht_error_usage("--address takes an address like 0x20001a40, not '%s'",
				      wanted);
	HT_TRY(ht_input_read(context, &reading, &input));
	if (!holders.graph)
		return ht_error_input(
			"%s lists blocks, but not what is in them; 'holders' needs the "
			"target's memory: a core, FILE@ADDRESS or gdb:HOST:PORT",
			context->args.operands.items[0]);
	HT_TRY(ht_firmware_check(input.firmware, context));
	HT_TRY(ht_holders_finish(&holders, input.run->stacks, &input.firmware->wrappers));
	if (wanted)
		HT_TRY(ht_path_find(holders.graph, address, &path));
	if (wanted && !path.count)
		return ht_error_input("%s: no allocated block holds the address 0x%" PRIx64,
				      input.run->dumps.items[holders.graph->dump].place.file,
				      address);

	struct ht_holders_query query = { input.run, &holders, wanted ? &path : NULL,
					  ht_context_top(context, SHOWN_HOLDERS),
					  context->format->draws };
	HT_TRY(ht_holders_report(&query, &result));
	HT_TRY(ht_stacks_create(&stacks));
	HT_TRY(ht_holders_profile(&holders, stacks, &profile));
	return ht_context_emit(context, (struct ht_report){ .result = result, .profile = profile });
}

const struct ht_command ht_command_holders = {
	.name = "holders",
	.operands = "INPUT...",
	.summary = "which globals and tasks keep the heap alive",
	.description = "Follows the pointers in the target's memory, and shows each global and task "
		       "with the blocks that would be lost without it, as a tree by type. With "
		       "several images it shows their growth, which finds the list that is reachable "
		       "and grows for ever. An INPUT is a core, FILE@ADDRESS for raw RAM, a log with a "
		       "printed core, or gdb:HOST:PORT.",
	.examples = {
		{ "what keeps the heap alive", "holders board.core -e nuttx" },
		{ "what grew between two images", "holders before.core after.core -e nuttx" },
		{ "who points to one block", "holders board.core -e nuttx --address 0x20001a40" },
	},
	.options = HT_OPTIONS(&option_address),
	.groups = HT_OPTION_GROUPS(&ht_firmware_options, &ht_memory_options),
	.min_operands = 1,
	.max_operands = HT_ANY_NUMBER,
	.formats = HT_FORMATS_RESULT | HT_FORMATS_PROFILE,
	.run = run_holders,
};
