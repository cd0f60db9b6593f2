#include "cli/logs.h"
#include "heaptally/analyze/heap/choose.h"
#include "heaptally/view/reports.h"

enum { SHOWN_STACKS = 10, SHOWN_GROUPS = 20, SHOWN_TASKS = 20 };

static const struct ht_option option_pid = {
	.name = "pid",
	.type = HT_OPTION_INTEGER,
	.value_name = "P",
	.help = "only the blocks of this task",
	.minimum = -INT32_MAX,
};

static const struct ht_option option_by = {
	.name = "by",
	.type = HT_OPTION_CHOICE,
	// In the order of enum ht_grouping.
	.value_name = "stack|site|file|size|type",
	.help = "what to group by; a site is the first function outside the allocator",
};

static struct ht_error *run_heap(struct ht_context *context)
{
	const struct ht_args *args = &context->args;
	enum ht_grouping by = (enum ht_grouping)ht_args_integer(args, &option_by, HT_BY_STACK);
	ht_scoped(ht_input) input = { 0 };
	ht_owned(ht_result) *result = NULL;
	ht_scoped(ht_choice) choice = { .number = (uint64_t)ht_args_integer(args, &ht_option_dump,
									    0) };
	ht_scoped(ht_heap_map) map = { 0 };
	bool draws = context->format->draws;
	struct ht_console_options reading = {
		.detail = HT_DETAIL_PROFILE | (by >= HT_BY_SIZE || draws ? HT_DETAIL_BLOCKS : 0) |
			  (by == HT_BY_TYPE ? HT_DETAIL_GRAPH : 0),
		.on_dump = ht_choice_offer,
		.context = &choice,
	};

	HT_TRY(ht_input_read(context, &reading, &input));
	HT_TRY(ht_choice_finish(&choice, input.run, &context->warnings));
	if (by == HT_BY_TYPE && !choice.snapshot.graph)
		return ht_error_input("%s lists blocks, but not the pointers that give them types; "
				      "--by type needs the target's memory",
				      choice.snapshot.dump.place.file);
	HT_TRY(ht_firmware_check(input.firmware, context));
	if (ht_args_has(args, &option_pid))
		HT_TRY(ht_heap_keep_task(&choice.snapshot, ht_args_integer(args, &option_pid, 0)));

	struct ht_heap_query query = {
		.run = input.run,
		.snapshot = &choice.snapshot,
		.wrappers = &input.firmware->wrappers,
		.by = by,
		.top = ht_context_top(context, by == HT_BY_STACK ? SHOWN_STACKS : SHOWN_GROUPS),
		.one_task = ht_args_has(args, &option_pid),
	};
	query.top_tasks = context->format->shows_all ? SIZE_MAX : HT_MAX(query.top, SHOWN_TASKS);
	HT_TRY(ht_heap_report(&query, &result));
	if (draws)
		HT_TRY(ht_map_lay_out(&choice.snapshot, NULL, input.run->stacks,
				      &input.firmware->wrappers, &map));
	return ht_context_emit(context, (struct ht_report){ .result = result,
							    .profile = choice.snapshot.profile,
							    .map = &map });
}

const struct ht_command ht_command_heap = {
	.name = "heap",
	.operands = "INPUT...",
	.summary = "who holds the heap, by task and by call stack",
	.description = "Shows who holds the heap in one dump: the last whole one, or else the best "
		       "there is, with a warning. A log is a console capture, gzip and zstd "
		       "included, or - for standard input; several are read in order, as one.",
	.examples = {
		{ "the tasks and the largest stacks", "heap console.log -e nuttx" },
		{ "one task in the second dump, by the function that allocates",
		  "heap console.log -e nuttx --dump 2 --pid 5 --by site" },
		{ "everything, for a spreadsheet", "heap console.log -e nuttx -o heap.csv" },
	},
	.options = HT_OPTIONS(&ht_option_dump, &option_pid, &option_by),
	.groups = HT_OPTION_GROUPS(&ht_firmware_options, &ht_memory_options),
	.min_operands = 1,
	.max_operands = HT_ANY_NUMBER,
	.formats = HT_FORMATS_RESULT | HT_FORMATS_PROFILE,
	.run = run_heap,
};
