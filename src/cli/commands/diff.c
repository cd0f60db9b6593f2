#include "cli/logs.h"
#include "heaptally/analyze/heap/choose.h"
#include "heaptally/view/slices.h"

enum { SHOWN_ROWS = 10 };

static const struct ht_option option_dump = {
	.name = "dump",
	.type = HT_OPTION_INTEGER,
	.value_name = "N",
	.help = "give it twice: the old dump, then the new one, as 'dumps' numbers them",
	.minimum = 1,
	.repeats = true,
};

static const struct ht_option option_old_elf = {
	.name = "old-elf",
	.type = HT_OPTION_INPUT_FILE,
	.value_name = "FILE[@OFFSET]",
	.help = "the old log's ELF, when the builds differ; may repeat",
	.repeats = true,
};

/** A side borrows the new side's firmware or run where it has none of its own. */
struct sides {
	struct ht_firmware *firmware[HT_SIDE_COUNT];
	struct ht_run *runs[HT_SIDE_COUNT];
	struct ht_choice choices[HT_SIDE_COUNT];
};

static void sides_deinit(struct sides *sides)
{
	for (enum ht_side side = 0; side < HT_SIDE_COUNT; side++) {
		ht_choice_deinit(&sides->choices[side]);
		ht_run_destroy(sides->runs[side]);
		ht_firmware_destroy(sides->firmware[side]);
	}
}

static struct ht_firmware *firmware_of(const struct sides *sides, enum ht_side side)
{
	return sides->firmware[sides->firmware[side] ? side : HT_SIDE_NEW];
}

static struct ht_error *read_options(const struct ht_args *args, struct sides *sides)
{
	const struct ht_argument *old = ht_args_next(args, &option_dump, NULL);
	const struct ht_argument *new = old ? ht_args_next(args, &option_dump, old) : NULL;
	bool one_log = args->operands.count == 1;

	if (old && (!new || ht_args_next(args, &option_dump, new)))
		return ht_error_usage("give --dump twice: the old dump, then the new one");
	if (old && one_log && old->integer == new->integer)
		return ht_error_usage("both --dump options name dump %s", old->text);
	if (ht_args_has(args, &option_old_elf) && (one_log || !ht_args_has(args, &ht_option_elf)))
		return ht_error_usage("--old-elf goes with two logs, and with -e for the new one");
	sides->choices[HT_SIDE_OLD].number = old ? (uint64_t)old->integer : 0;
	sides->choices[HT_SIDE_NEW].number = new ? (uint64_t) new->integer : 0;
	return NULL;
}

/** A page can narrow to one heap, which takes the blocks. */
static unsigned detail_for(const struct ht_context *context)
{
	return HT_DETAIL_PROFILE | (context->format->draws ? HT_DETAIL_BLOCKS : 0);
}

static struct ht_error *read_one_log(struct ht_context *context, struct sides *sides)
{
	const char *const *path = context->args.operands.items;
	const struct ht_choice *new = &sides->choices[HT_SIDE_NEW];
	struct ht_console_options reading = { detail_for(context), ht_choice_offer_pair,
					      sides->choices };

	HT_TRY(ht_logs_read(context, path, 1, sides->firmware[HT_SIDE_NEW], &reading,
			    &sides->runs[HT_SIDE_NEW]));
	if (!new->number && !(new->made &&new->snapshot.dump.whole))
		return ht_error_input(
			"%s has fewer than two whole dumps; give two logs, or name two "
			"dumps with --dump",
			*path);
	return NULL;
}

static struct ht_error *read_two_logs(struct ht_context *context, struct sides *sides)
{
	for (enum ht_side side = 0; side < HT_SIDE_COUNT; side++) {
		struct ht_console_options reading = { detail_for(context), ht_choice_offer,
						      &sides->choices[side] };
		HT_TRY(ht_logs_read(context, &context->args.operands.items[side], 1,
				    firmware_of(sides, side), &reading, &sides->runs[side]));
	}
	return NULL;
}

static struct ht_error *run_diff(struct ht_context *context)
{
	ht_scoped(sides) sides = { 0 };
	ht_owned(ht_result) *result = NULL;
	ht_scoped(ht_heap_diff) diff = { 0 };
	ht_scoped(ht_slices) slices = { 0 };
	struct ht_diff_limits limits = { ht_context_top(context, SHOWN_ROWS),
					 context->format->shows_all };

	HT_TRY(read_options(&context->args, &sides));
	if (ht_args_has(&context->args, &option_old_elf))
		HT_TRY(ht_firmware_open(context, &option_old_elf, &sides.firmware[HT_SIDE_OLD]));
	HT_TRY(ht_firmware_open(context, &ht_option_elf, &sides.firmware[HT_SIDE_NEW]));
	HT_TRY(context->args.operands.count == 1 ? read_one_log(context, &sides) :
						   read_two_logs(context, &sides));

	for (enum ht_side side = 0; side < HT_SIDE_COUNT; side++) {
		const struct ht_run *run = sides.runs[sides.runs[side] ? side : HT_SIDE_NEW];
		HT_TRY(ht_choice_finish(&sides.choices[side], run, &context->warnings));
		if (sides.firmware[side])
			HT_TRY(ht_firmware_check(sides.firmware[side], context));
		diff.sides[side] =
			(struct ht_heap_diff_side){ run, &sides.choices[side].snapshot,
						    &firmware_of(&sides, side)->wrappers };
	}
	HT_TRY(ht_heap_diff_compare(&diff, &context->warnings));
	HT_TRY(ht_heap_diff_report(&diff, limits, &result));
	if (context->format->draws)
		HT_TRY(ht_slice_heap_diff(&diff, limits, &slices));
	struct ht_report report = {
		.result = result,
		.slices = &slices,
		.profile = sides.choices[HT_SIDE_NEW].snapshot.profile,
		.old_profile = sides.choices[HT_SIDE_OLD].snapshot.profile,
	};
	// A flame graph would draw what a dump leaves out as a change.
	if (context->format->draws && !diff.comparable)
		report.profile = report.old_profile = NULL;
	return ht_context_emit(context, report);
}

const struct ht_command ht_command_diff = {
	.name = "diff",
	.operands = "OLD [NEW]",
	.summary = "what changed between two dumps, of one build or two",
	.description = "Compares the last whole dumps of two logs, or the first and the last whole "
		       "dump of one log, by task and by stack. With --old-elf, stacks are matched by "
		       "their function names, so code may move between the builds.",
	.examples = {
		{ "two dumps of one log", "diff console.log -e nuttx --dump 2 --dump 6" },
		{ "before and after a commit", "diff old.log new.log --old-elf old/nuttx -e nuttx" },
	},
	.options = HT_OPTIONS(&option_dump, &option_old_elf),
	.groups = HT_OPTION_GROUPS(&ht_firmware_options, &ht_memory_options),
	.min_operands = 1,
	.max_operands = 2,
	.formats = HT_FORMATS_RESULT | HT_FORMATS_PROFILE,
	.run = run_diff,
};
