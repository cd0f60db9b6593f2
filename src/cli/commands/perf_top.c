#include "cli/recordings.h"
#include "heaptally/view/slices.h"

enum { ROWS = 25, ROWS_WITH_TREES = 8, TREE_DEPTH = 12 };
enum sort_order { SORT_SELF, SORT_TOTAL };
static const double tree_min_percent = 0.5;

static const struct ht_option option_callers = {
	.name = "callers",
	.type = HT_OPTION_FLAG,
	.help = "under each function, the tree of what calls it",
};

static const struct ht_option option_callees = {
	.name = "callees",
	.type = HT_OPTION_FLAG,
	.help = "under each function, the tree of what it calls",
};

static const struct ht_option option_sort = {
	.name = "sort",
	.type = HT_OPTION_CHOICE,
	.value_name = "self|total",
	.help = "rank by a function's own time (the default), or with all that it calls",
};

static const struct ht_option option_min_percent = {
	.name = "min-percent",
	.type = HT_OPTION_REAL,
	.value_name = "P",
	.help = "leave out of the trees what is under P% of all samples; default 0.5",
};

static const struct ht_option option_depth = {
	.name = "depth",
	.type = HT_OPTION_INTEGER,
	.value_name = "N",
	.help = "levels of each tree; default 12, and 0 is all",
};

static struct ht_error *run(struct ht_context *context)
{
	const struct ht_args *args = &context->args;
	ht_owned(ht_perf_input) *input = NULL;
	ht_owned(ht_result) *result = NULL;
	ht_scoped(ht_slices) slices = { 0 };
	struct ht_top_options options = {
		.by_total = ht_args_integer(args, &option_sort, SORT_SELF) == SORT_TOTAL,
		.callers = ht_args_has(args, &option_callers),
		.callees = ht_args_has(args, &option_callees),
		.limits.min_percent = ht_args_real(args, &option_min_percent, tree_min_percent),
		.limits.depth = (unsigned)HT_MIN(ht_args_integer(args, &option_depth, TREE_DEPTH),
						 INT32_MAX),
	};
	bool trees = options.callers || options.callees;

	options.rows = ht_context_top(context, trees ? ROWS_WITH_TREES : ROWS);
	HT_TRY(ht_perf_input_open(context, args->operands.items[0], NULL,
				  trees ? HT_NEED_SOURCE : 0, &input));
	HT_TRY(ht_top_report(input->recording, &options, &result));
	if (context->format->draws)
		HT_TRY(ht_slice_top(input->recording, &options, &slices));
	return ht_context_emit(context, (struct ht_report){ .result = result,
							    .slices = &slices,
							    .profile = input->recording->profile });
}

const struct ht_command ht_command_perf_top = {
	.name = "perf top",
	.operands = "INPUT",
	.summary = "the hottest functions of a perf recording",
	.description = "Lists the functions in which a recording's samples fell. INPUT is a "
		       "perf.data file, or the text of 'perf script', 'perf report' or 'perf "
		       "report -D'. Self is the time in a function's own code, with what was "
		       "inlined there; Total adds all that it calls, and needs call chains.",
	.examples = {
		{ "where the time goes", "perf top perf.data" },
		{ "who calls the hottest functions of libc", "perf top perf.data --dso 'libc*' --callers" },
		{ "a recording from another machine", "perf top perf.data --symfs sysroot" },
		{ "a page with a flame graph", "perf top perf.data -o profile.html" },
	},
	.options = HT_OPTIONS(&option_callers, &option_callees, &option_sort, &option_min_percent,
			      &option_depth),
	.groups = HT_OPTION_GROUPS(&ht_recording_options),
	.min_operands = 1,
	.max_operands = 1,
	.formats = HT_FORMATS_RESULT | HT_FORMATS_PROFILE,
	.run = run,
};
