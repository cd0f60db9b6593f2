#include "heaptally/cli/recordings.h"

#include "heaptally/base/source.h"
#include "heaptally/read/perf_text.h"

enum { PEEK_BYTES = 64 * 1024 };

/** A form of text that perf prints. The first row that recognizes an input reads it. */
static const struct text_form {
	enum ht_recording_form form;
	/** Is shown the start of the input, whose last line may be cut short. */
	bool (*recognize)(struct ht_span start);
	struct ht_error *(*read)(struct ht_recording *recording, struct ht_source *source);
} text_forms[] = {
	// The raw dump comes first: it ends in a report, and its lines resemble a script's.

	// A report comes before a script, since both may open with perf's header.
	{ HT_FORM_REPORT, ht_perf_report_recognize, ht_perf_report_read },
	{ HT_FORM_SCRIPT, ht_perf_script_recognize, ht_perf_script_read },

	{ 0 },
};

const struct ht_option ht_option_comm = {
	.name = "comm",
	.type = HT_OPTION_TEXT,
	.value_name = "NAME,...",
	.help = "count only threads of these names; * and ? match; may repeat",
	.repeats = true,
};

const struct ht_option ht_option_dso = {
	.name = "dso",
	.type = HT_OPTION_TEXT,
	.value_name = "NAME,...",
	.help = "count only samples in these programs or libraries; may repeat",
	.repeats = true,
};

const struct ht_option ht_option_event = {
	.name = "event",
	.type = HT_OPTION_TEXT,
	.value_name = "NAME",
	.help = "the event to count, when several were recorded; by default the first",
};

const struct ht_option_group ht_recording_options = {
	"Recording",
	HT_OPTIONS(&ht_option_comm, &ht_option_dso, &ht_option_event),
};

static struct ht_error *add_patterns(const struct ht_args *args, const struct ht_option *option,
				     struct ht_patterns *patterns)
{
	for (const struct ht_argument *use = NULL; (use = ht_args_next(args, option, use));)
		HT_TRY(ht_patterns_add_list(patterns, use->text));
	return NULL;
}

static struct ht_error *read_text(struct ht_recording *recording, struct ht_source *source)
{
	struct ht_span start = { 0 };

	HT_TRY(ht_source_decode_text(source));
	HT_TRY(ht_source_peek(source, PEEK_BYTES, &start));
	if (start.length == 0)
		return ht_error_input("%s: is empty", recording->name);
	for (const struct text_form *text = text_forms; text->read; text++) {
		if (text->recognize(start)) {
			recording->form = text->form;
			return text->read(recording, source);
		}
	}
	return ht_error_input("%s: is neither perf.data nor the text of perf script or perf report",
			      recording->name);
}

struct ht_error *ht_perf_input_open(struct ht_context *context, const char *path, unsigned needs,
				    struct ht_perf_input **ret)
{
	ht_owned(ht_source) *source = NULL;
	ht_owned(ht_perf_input) *input = calloc(1, sizeof(*input));
	if (!input)
		return &ht_out_of_memory;

	HT_TRY(add_patterns(&context->args, &ht_option_comm, &input->filter.comms));
	HT_TRY(add_patterns(&context->args, &ht_option_dso, &input->filter.dsos));
	input->filter.event = ht_args_text(&context->args, &ht_option_event, NULL);

	HT_TRY(ht_context_protect(context, path));
	HT_TRY(ht_source_open(path, &source));
	HT_TRY(ht_recording_create(ht_source_name(source), &input->filter, &context->warnings,
				   &input->recording));
	input->recording->keeps_times = needs & HT_NEED_TIMES;
	HT_TRY(read_text(input->recording, source));
	HT_TRY(ht_recording_finish(input->recording));
	*ret = ht_take(input);
	return NULL;
}

void ht_perf_input_destroy(struct ht_perf_input *input)
{
	if (!input)
		return;
	ht_recording_destroy(input->recording);
	ht_sample_filter_deinit(&input->filter);
	free(input);
}
