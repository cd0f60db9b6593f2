#include <math.h>

#include "cli/recordings.h"
#include "heaptally/view/slices.h"

enum { ROWS = 25 };

static const struct ht_option option_rename = {
	.name = "rename",
	.type = HT_OPTION_TEXT,
	.value_name = "REGEX=TEXT",
	.help = "rewrite names on both sides before matching them; \\1 is a group; may repeat",
	.repeats = true,
};

static const struct ht_option option_strip_suffixes = {
	.name = "strip-suffixes",
	.type = HT_OPTION_FLAG,
	.help = "add up names that differ in a generated suffix, such as _123 or $4",
};

static const struct ht_option option_keep_clones = {
	.name = "keep-clones",
	.type = HT_OPTION_FLAG,
	.help = "keep the compiler's clones (.isra.0, .part.1, .cold) apart",
};

static const struct ht_option option_children = {
	.name = "children",
	.type = HT_OPTION_FLAG,
	.help = "compare each function with all that it calls",
};

static const struct ht_option option_old_seconds = {
	.name = "old-seconds",
	.type = HT_OPTION_REAL,
	.value_name = "S",
	.help = "the CPU time of the old run, for a recording of cycles",
};

static const struct ht_option option_new_seconds = {
	.name = "new-seconds",
	.type = HT_OPTION_REAL,
	.value_name = "S",
	.help = "the same for the new run",
};

static struct ht_error *merge_name(const void *merger, const char *name, struct ht_buffer *ret)
{
	return ht_name_merger_apply(merger, name, ret);
}

static double weight_seconds(const struct ht_perf_diff_side *side)
{
	return side->seconds / (double)ht_recording_whole(side->recording);
}

static struct ht_error *run(struct ht_context *context)
{
	const struct ht_args *args = &context->args;
	ht_owned(ht_perf_input) *old = NULL;
	ht_owned(ht_perf_input) *new = NULL;
	ht_owned(ht_result) *result = NULL;
	ht_scoped(ht_slices) slices = { 0 };
	ht_scoped(ht_name_merger) merger = {
		.keeps_clones = ht_args_has(args, &option_keep_clones),
		.strips_suffixes = ht_args_has(args, &option_strip_suffixes),
	};

	if (ht_args_real(args, &option_old_seconds, 1) == 0 ||
	    ht_args_real(args, &option_new_seconds, 1) == 0)
		return ht_error_usage("--old-seconds and --new-seconds must be above 0");
	for (const struct ht_argument *use = NULL; (use = ht_args_next(args, &option_rename, use));)
		HT_TRY(ht_name_merger_add_rename(&merger, use->text));
	HT_TRY(ht_perf_input_open(context, args->operands.items[0], NULL, 0, &old));
	HT_TRY(ht_perf_input_open(context, args->operands.items[1], NULL, 0, &new));

	ht_scoped(ht_perf_diff) diff = {
		.sides = { { old->recording, ht_args_real(args, &option_old_seconds, NAN) },
			   { new->recording, ht_args_real(args, &option_new_seconds, NAN) } },
		.merger = &merger,
		.children = ht_args_has(args, &option_children),
	};
	HT_TRY(ht_perf_diff_compare(&diff));
	HT_TRY(ht_perf_diff_report(&diff, ht_context_top(context, ROWS), &result));
	if (context->format->draws)
		HT_TRY(ht_slice_perf_diff(&diff, ht_context_top(context, ROWS), &slices));

	struct ht_alignment alignment = { weight_seconds(&diff.sides[HT_SIDE_OLD]),
					  weight_seconds(&diff.sides[HT_SIDE_NEW]), merge_name,
					  &merger };
	return ht_context_emit(context, (struct ht_report){ .result = result,
							    .slices = &slices,
							    .profile = new->recording->profile,
							    .old_profile = old->recording->profile,
							    .alignment = &alignment });
}

const struct ht_command ht_command_perf_diff = {
	.name = "perf diff",
	.operands = "OLD NEW",
	.summary = "the CPU seconds that each function gained or lost",
	.description = "Compares two recordings of the same work, function by function, largest "
		       "change first. Either may be a perf.data file or the text of 'perf script' "
		       "or 'perf report'. A function that one side lacks counts as zero there, and "
		       "a compiler's clones are added up.",
	.examples = {
		{ "what a change did", "perf diff old.data new.data" },
		{ "after a port that renamed functions", "perf diff old.txt new.txt --rename '_v2$='" },
		{ "a page with a differential flame graph", "perf diff old.data new.data -o diff.html" },
	},
	.options = HT_OPTIONS(&option_children, &option_rename, &option_strip_suffixes,
			      &option_keep_clones, &option_old_seconds, &option_new_seconds),
	.groups = HT_OPTION_GROUPS(&ht_recording_options),
	.min_operands = 2,
	.max_operands = 2,
	.formats = HT_FORMATS_RESULT | HT_FORMATS_PROFILE,
	.run = run,
};
