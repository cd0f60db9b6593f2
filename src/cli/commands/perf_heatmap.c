#include "cli/naming.h"
#include "cli/recordings.h"
#include "heaptally/base/number.h"
#include "heaptally/perf/code.h"
#include "heaptally/view/perf/reports.h"

enum { PAGE_BYTES = 4096, LARGEST_PAGE_BYTES = 1 << 30, HUGE_REGION_BYTES = 30 << 20, PAGES = 10 };

static const struct ht_option option_binary = {
	.name = "binary",
	.type = HT_OPTION_INPUT_FILE,
	.value_name = "FILE",
	.help = "the program or library to map; by default the program with the most samples",
};

static const struct ht_option option_page_size = {
	.name = "page-size",
	.type = HT_OPTION_SIZE,
	.value_name = "SIZE",
	.help = "a power of two, such as 16K or 2M; default 4K",
};

static const struct ht_option option_huge_region = {
	.name = "huge-region",
	.type = HT_OPTION_SIZE,
	.value_name = "SIZE",
	.help = "how much of the start of the code is on huge pages; default 30M",
};

static const struct ht_option option_top = {
	.name = "top",
	.type = HT_OPTION_TEXT,
	.value_name = "N|P%",
	.help = "list N pages inside the huge-page region and N outside (default 10; 0 is all), "
		"or all with P% of the hottest one's samples",
};

static const struct ht_option option_order_file = {
	.name = "order-file",
	.type = HT_OPTION_OUTPUT_FILE,
	.value_name = "FILE",
	.help = "write the sampled functions, hottest first, for the linker to pack",
};

static const struct ht_option option_linker = {
	.name = "linker",
	.type = HT_OPTION_CHOICE,
	.value_name = "lld|gold|ld",
	.help = "whose form the order file has; default lld, one symbol a line",
};

static ht_write_fn *const order_writers[] = { ht_write_lld_order, ht_write_gold_order,
					      ht_write_ld_order };

static struct ht_error *read_top(const struct ht_context *context, struct ht_heat_options *options)
{
	const char *text = ht_args_text(&context->args, &option_top, NULL);
	uint64_t count = 0;

	options->top = context->format->shows_all || text ? SIZE_MAX : PAGES;
	if (!text)
		return NULL;
	if (ht_parse_integer(text, &count)) {
		options->top = count ? (size_t)HT_MIN(count, SIZE_MAX) : SIZE_MAX;
		return NULL;
	}
	struct ht_span rest = ht_span_of(text);
	if (ht_span_take_real(&rest, &options->min_percent_of_peak) && ht_span_equals(rest, "%") &&
	    options->min_percent_of_peak <= 100)
		return NULL;
	return ht_error_usage(
		"--top takes a number of pages, or a percentage such as 20%%, not '%s'", text);
}

static struct ht_error *read_options(const struct ht_context *context, struct ht_heat_query *query)
{
	const struct ht_args *args = &context->args;
	uint64_t page_bytes = (uint64_t)ht_args_integer(args, &option_page_size, PAGE_BYTES);

	if (page_bytes == 0 || page_bytes & (page_bytes - 1) || page_bytes > LARGEST_PAGE_BYTES)
		return ht_error_usage("--page-size takes a power of two up to 1G, not '%s'",
				      ht_args_text(args, &option_page_size, ""));
	if (ht_args_has(args, &option_linker) && !ht_args_has(args, &option_order_file))
		return ht_error_usage("--linker needs --order-file");
	query->page_bytes = page_bytes;
	query->huge_region_bytes =
		(uint64_t)ht_args_integer(args, &option_huge_region, HUGE_REGION_BYTES);
	return NULL;
}

static struct ht_error *write_order_file(struct ht_context *context, struct ht_report report)
{
	const char *path = ht_args_text(&context->args, &option_order_file, NULL);

	if (!path)
		return NULL;
	if (ht_order_count(report.result) == 0) {
		ht_context_print_warnings(context);
		return ht_error_input("%s: not written, since no sampled function has a name; give "
				      "the unstripped binary with --binary",
				      path);
	}
	return ht_context_emit_to(
		context, report, path,
		order_writers[ht_args_integer(&context->args, &option_linker, 0)]);
}

static struct ht_error *run(struct ht_context *context)
{
	const char *path = ht_args_text(&context->args, &option_binary, NULL);
	struct ht_heat_query query = { 0 };
	struct ht_heat_options options = { 0 };
	ht_scoped(ht_heat) heat = { 0 };
	ht_owned(ht_perf_input) *input = NULL;
	ht_scoped(ht_arena) arena = { 0 };
	struct ht_debug_search search = { 0 };
	ht_scoped(ht_perf_binary) binary = { 0 };
	ht_owned(ht_result) *result = NULL;

	HT_TRY(read_options(context, &query));
	HT_TRY(read_top(context, &options));
	HT_TRY(ht_naming_debug_search(&arena, &context->args, &search));
	HT_TRY(ht_perf_binary_open(&binary, &search, path));
	HT_TRY(ht_perf_input_open(context, context->args.operands.items[0], NULL,
				  HT_NEED_TIMES | HT_NEED_NO_CALLERS, &input));
	if (!ht_perf_has_offsets(input->recording))
		return ht_error_input("%s: does not say where the code was mapped; give perf.data, "
				      "or the text of 'perf report -D'",
				      input->recording->name);
	HT_TRY(ht_perf_binary_match(&binary, input, path));

	ht_scoped(ht_perf_code) code = { .input = input };
	query.recording = input->recording;
	query.image = binary.image;
	if (binary.elf) {
		HT_TRY(ht_context_protect(context, binary.elf->path));
		code.only.elf = binary.elf;
		query.code = &code;
	}
	HT_TRY(ht_heat_init(&heat, &query));
	HT_TRY(ht_heat_report(&heat, options, &result));
	HT_TRY(write_order_file(context, (struct ht_report){ .result = result }));
	return ht_context_emit(context, (struct ht_report){ .result = result });
}

const struct ht_command ht_command_perf_heatmap = {
	.name = "perf heatmap",
	.operands = "INPUT",
	.summary = "which pages of a binary's code are hot",
	.description = "Shows how well a binary's hot code is packed: its samples by page, the "
		       "functions in the hottest pages, and how few pages would do. INPUT is a "
		       "perf.data file or the text of 'perf report -D'. Pages are those of the "
		       "binary's own addresses, or of its file offsets when it is not at hand.",
	.examples = {
		{ "the hottest pages", "perf heatmap perf.data --binary app" },
		{ "a picture of addresses against time", "perf heatmap perf.data --binary app -o heat.svg" },
		{ "an order for lld's --symbol-ordering-file",
		  "perf heatmap perf.data --binary app --order-file app.order" },
	},
	.options = HT_OPTIONS(&option_binary, &option_page_size, &option_huge_region, &option_top,
			      &option_order_file, &option_linker),
	.groups = HT_OPTION_GROUPS(&ht_recording_options),
	.min_operands = 1,
	.max_operands = 1,
	.formats = HT_FORMATS_RESULT | HT_FORMATS_PICTURE,
	.run = run,
};
