#include "heaptally/view/verify.h"
#include "cli/logs.h"

enum { SHOWN_PROBLEMS = 20 };

static struct ht_error *run_verify(struct ht_context *context)
{
	ht_scoped(ht_input) input = { 0 };
	ht_owned(ht_result) *result = NULL;
	const struct ht_dump *dump = NULL;

	HT_TRY(ht_input_read(context, &(struct ht_console_options){ 0 }, &input));
	ht_vector_for_each(next, &input.run->dumps)
		dump = next->from_memory ? next : dump;
	if (!dump)
		return ht_error_input(
			"%s is a log without a core; verify needs the target's memory: "
			"a core, FILE@ADDRESS or gdb:HOST:PORT",
			context->args.operands.items[0]);
	HT_TRY(ht_firmware_check(input.firmware, context));
	HT_TRY(ht_verify_report(input.run, dump, &input.firmware->wrappers,
				ht_context_top(context, SHOWN_PROBLEMS), &result));

	enum ht_heap_health health = ht_dump_health(dump);
	if (health == HT_HEAP_DAMAGED || health == HT_HEAP_DANGLING)
		context->exit_code = HT_EXIT_FINDING;
	else if (health != HT_HEAP_SOUND)
		context->exit_code = HT_EXIT_INCONCLUSIVE;
	return ht_context_emit(context, (struct ht_report){ .result = result });
}

const struct ht_command ht_command_verify = {
	.name = "verify",
	.operands = "INPUT",
	.summary = "heap damage in the target's memory, and who probably did it",
	.description = "Walks every heap in a core, a RAM image or a live target, and holds it against "
		       "the allocator's lists and counters. It reports overflows, writes after free, "
		       "double frees and globals that point into freed blocks, each with the block "
		       "that is probably to blame, and goes on past the damage. Exits with 1 on a "
		       "problem, and with 4 if the memory lacks a part of the heap or was taken "
		       "inside the allocator.",
	.examples = {
		{ "look for damage in a core", "verify nuttx.core -e nuttx" },
		{ "the same on a running target", "verify gdb:localhost:3333 -e nuttx" },
	},
	.groups = HT_OPTION_GROUPS(&ht_firmware_options, &ht_memory_options),
	.min_operands = 1,
	.max_operands = 1,
	.formats = HT_FORMATS_RESULT,
	.run = run_verify,
};
