#include "cli/naming.h"
#include "cli/perf_capture.h"
#include "heaptally/base/text.h"
#include "heaptally/perf/code.h"
#include "heaptally/view/slices.h"

enum { PAGE_BYTES = 36 * 1024 };
static const double min_percent = 1;
static const double min_caller_percent = 0.5;

static const struct ht_option option_min_percent = {
	.name = "min-percent",
	.type = HT_OPTION_REAL,
	.value_name = "P",
	.help = "show the functions with at least P% of self time; default 1",
};

static const struct ht_option option_min_caller_percent = {
	.name = "min-caller-percent",
	.type = HT_OPTION_REAL,
	.value_name = "P",
	.help = "leave out callers under P% of all samples; default 0.5",
};

static const struct ht_option option_max_size = {
	.name = "max-size",
	.type = HT_OPTION_SIZE,
	.value_name = "SIZE",
	.help = "cut trees and listings to a page of about this size; default 36K, and 0 cuts "
		"nothing",
};

static const struct ht_option option_no_source = {
	.name = "no-source",
	.type = HT_OPTION_FLAG,
	.help = "name source lines, but do not quote them",
};

static const struct ht_option option_objdump = {
	.name = "objdump",
	.type = HT_OPTION_FLAG,
	.help = "disassemble with PREFIXobjdump even where libopcodes could",
};

static struct ht_error *report(struct ht_context *context, struct ht_perf_input *input,
			       const struct ht_perf_capture *capture)
{
	const struct ht_args *args = &context->args;
	ht_scoped(ht_perf_code) code = { .input = input };
	ht_owned(ht_result) *result = NULL;
	ht_scoped(ht_buffer) title = { 0 };
	struct ht_hotspots_query query = {
		.recording = input->recording,
		.code = ht_perf_has_offsets(input->recording) ? &code : NULL,
		.min_percent = ht_args_real(args, &option_min_percent, min_percent),
		.top = ht_context_top(context, SIZE_MAX),
		.min_caller_percent =
			ht_args_real(args, &option_min_caller_percent, min_caller_percent),
	};
	struct ht_hotspots_options options = {
		.command = args->child ? ht_buffer_text(&capture->command) : NULL,
		.ending = args->child ? ht_buffer_text(&capture->ending) : NULL,
		.max_bytes = (size_t)ht_args_integer(args, &option_max_size,
						     context->format->shows_all ? 0 : PAGE_BYTES),
	};
	ht_scoped(ht_hotspots) hotspots = { 0 };
	ht_scoped(ht_slices) slices = { 0 };

	code.disassembler.tool_prefix = ht_args_text(args, &ht_option_prefix, NULL);
	code.disassembler.always_objdump = ht_args_has(args, &option_objdump);
	code.quotes_source = !ht_args_has(args, &option_no_source);
	// A flame graph shows the cold stacks too.
	if (query.code && !context->format->reads_profile)
		HT_TRY(ht_perf_code_spare_cold_images(
			&code, HT_MIN(query.min_percent, query.min_caller_percent)));
	HT_TRY(ht_hotspots_init(&hotspots, &query));
	HT_TRY(ht_hotspots_report(&hotspots, options, &result));
	if (context->format->draws)
		HT_TRY(ht_slice_hotspots(&query, options, &slices));
	ht_buffer_printf(&title, "Hotspots of %s",
			 ht_path_tail(args->child ? args->child[0] : input->recording->name, 1));
	HT_TRY(ht_buffer_check(&title));
	return ht_context_emit(context, (struct ht_report){ .title = ht_buffer_text(&title),
							    .result = result,
							    .slices = &slices,
							    .profile = input->recording->profile });
}

static struct ht_error *run(struct ht_context *context)
{
	ht_scoped(ht_perf_capture) capture = { 0 };
	ht_owned(ht_perf_input) *input = NULL;

	if (!context->args.child) {
		HT_TRY(ht_perf_capture_refuse_options(&context->args));
		HT_TRY(ht_perf_input_open(context, context->args.operands.items[0], NULL,
					  HT_NEED_SOURCE, &input));
		return report(context, input, &capture);
	}

	ht_owned(ht_error) *error = ht_perf_capture_run(&capture, context, &input);
	if (!error)
		return report(context, input, &capture);
	if (context->exit_code == HT_EXIT_DONE)
		return ht_take(error);
	// A command that failed too soon to be sampled: its own status says more than ours.
	ht_context_print_warnings(context);
	ht_context_say(context, "error", error->message);
	return NULL;
}

const struct ht_command ht_command_perf_hotspots = {
	.name = "perf hotspots",
	.operands = "INPUT | -- COMMAND...",
	.summary = "one page: hot functions, their callers and their code",
	.description = "Writes a Markdown page that is short enough to read whole: the hot "
		       "functions, who calls each, and its hot instructions with their source "
		       "lines. INPUT is a perf.data file. With -- COMMAND, perf records that command "
		       "first; what it prints goes to standard error, and its exit status becomes "
		       "ours.",
	.examples = {
		{ "record a program, and report on it", "perf hotspots -o hotspots.md -- ./app input.txt" },
		{ "ten seconds of a server, once it has warmed up",
		  "perf hotspots --delay 2000 --duration 10 -- ./server" },
		{ "an existing recording", "perf hotspots perf.data" },
	},
	.options = HT_OPTIONS(&option_min_percent, &option_min_caller_percent, &option_max_size,
			      &option_no_source, &option_objdump),
	.groups = HT_OPTION_GROUPS(&ht_perf_capture_options, &ht_recording_options),
	.min_operands = 1,
	.max_operands = 1,
	.takes_child = true,
	.formats = HT_FORMATS_RESULT,
	.default_format = "markdown",
	.run = run,
};
