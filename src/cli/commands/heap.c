#include "cli/logs.h"
#include "heaptally/analyze/heap/choose.h"
#include "heaptally/view/slices.h"

enum { SHOWN_STACKS = 10, SHOWN_GROUPS = 20, SHOWN_TASKS = 20 };

static const struct ht_option option_pid = {
	.name = "pid",
	.type = HT_OPTION_INTEGER,
	.value_name = "P",
	.help = "only the blocks of this task",
	.minimum = -INT32_MAX,
};

static const struct ht_option option_task = {
	.name = "task",
	.type = HT_OPTION_TEXT,
	.value_name = "PATTERN",
	.help = "only the blocks of the tasks whose names match, as 'sensor*'",
};

static const struct ht_option option_since = {
	.name = "since",
	.type = HT_OPTION_INTEGER,
	.value_name = "SEQUENCE",
	.help = "only the blocks with this sequence number or a later one",
};

static const struct ht_option option_heap = {
	.name = "heap",
	.type = HT_OPTION_TEXT,
	.value_name = "NAME",
	.help = "only the blocks of this heap, by its name or its number from 1",
};

static const struct ht_option option_by = {
	.name = "by",
	.type = HT_OPTION_CHOICE,
	// In the order of enum ht_grouping.
	.value_name = "stack|site|caller|file|size|type",
	.help = "what to group by; a site is the first function outside the allocator, and a "
		"caller the first of the application",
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
	ht_scoped(ht_slices) slices = { 0 };
	bool draws = context->format->draws;
	struct ht_block_filter filter = {
		.has_pid = ht_args_has(args, &option_pid),
		.pid = ht_args_integer(args, &option_pid, 0),
		.task = ht_args_text(args, &option_task, NULL),
		.has_since = ht_args_has(args, &option_since),
		.since = (uint64_t)ht_args_integer(args, &option_since, 0),
		.heap = ht_args_text(args, &option_heap, NULL),
	};
	bool needs_blocks = by >= HT_BY_SIZE || draws || ht_block_filter_needs_blocks(&filter);
	struct ht_console_options reading = {
		.detail = HT_DETAIL_PROFILE | (needs_blocks ? HT_DETAIL_BLOCKS : 0) |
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
	// The map shows the whole heap, since a block that is left out would look like free space.
	if (draws)
		HT_TRY(ht_map_lay_out(&choice.snapshot, NULL, input.run->stacks,
				      &input.firmware->wrappers, &map));
	HT_TRY(ht_block_filter_apply(&filter, &choice.snapshot));

	struct ht_heap_query query = {
		.run = input.run,
		.snapshot = &choice.snapshot,
		.wrappers = &input.firmware->wrappers,
		.by = by,
		.top = ht_context_top(context, by == HT_BY_STACK ? SHOWN_STACKS : SHOWN_GROUPS),
		.filter = filter,
	};
	query.top_tasks = context->format->shows_all ? SIZE_MAX : HT_MAX(query.top, SHOWN_TASKS);
	HT_TRY(ht_heap_report(&query, &result));
	if (draws)
		HT_TRY(ht_slice_heap(&query, "", &slices));
	return ht_context_emit(context, (struct ht_report){ .result = result,
							    .profile = choice.snapshot.profile,
							    .map = &map,
							    .slices = &slices });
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
		{ "what the network tasks have allocated since sequence 1200",
		  "heap console.log -e nuttx --task 'net*' --since 1200" },
		{ "everything, for a spreadsheet", "heap console.log -e nuttx -o heap.csv" },
	},
	.options = HT_OPTIONS(&ht_option_dump, &option_pid, &option_task, &option_since, &option_heap, &option_by),
	.groups = HT_OPTION_GROUPS(&ht_firmware_options, &ht_memory_options),
	.min_operands = 1,
	.max_operands = HT_ANY_NUMBER,
	.formats = HT_FORMATS_RESULT | HT_FORMATS_PROFILE,
	.run = run_heap,
};
