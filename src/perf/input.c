#include "heaptally/perf/input.h"

#include <string.h>
#include <sys/stat.h>

#include "heaptally/base/text.h"
#include "perf/read/text.h"

enum { PEEK_BYTES = 64 * 1024 };

/** A form of text that perf prints. The first row that recognizes an input reads it. */
static const struct text_form {
	enum ht_recording_form form;
	/** Is shown the start of the input, whose last line may be cut short. */
	bool (*recognize)(struct ht_span start);
	struct ht_error *(*read)(struct ht_recording *recording, struct ht_source *source);
} text_forms[] = {
	// The raw dump comes first: it ends in a report, and its lines resemble a script's.
	{ HT_FORM_RAW_DUMP, ht_perf_dump_recognize, ht_perf_dump_read },

	// A report comes before a script, since both may open with perf's header.
	{ HT_FORM_REPORT, ht_perf_report_recognize, ht_perf_report_read },
	{ HT_FORM_SCRIPT, ht_perf_script_recognize, ht_perf_script_read },

	{ 0 },
};

struct ht_error *ht_perf_source_open(const char *path, struct ht_source **ret)
{
	ht_scoped(ht_buffer) part = { 0 };
	struct stat status;

	ht_buffer_printf(&part, "%s/data", path);
	if (stat(ht_buffer_text(&part), &status) != 0 || !S_ISREG(status.st_mode))
		return ht_source_open(path, ret);
	return ht_error_input("%s: is a directory, as from 'perf record --threads' or '--kcore', "
			      "which is not read; give the text of 'perf script' instead",
			      path);
}

struct ht_error *ht_perf_input_read_text(struct ht_perf_input *input, struct ht_source *source)
{
	struct ht_recording *recording = input->recording;
	struct ht_span start = { 0 };

	HT_TRY(ht_source_peek(source, HT_PERF_DATA_MAGIC_BYTES, &start));
	if (ht_perf_data_recognize(start))
		return NULL;
	HT_TRY(ht_source_decode_text(source));
	HT_TRY(ht_source_peek(source, PEEK_BYTES, &start));
	if (start.length == 0)
		return ht_error_input("%s: is empty", recording->name);
	ht_cleanup_free char *copy = malloc(start.length);
	if (!copy)
		return &ht_out_of_memory;
	memcpy(copy, start.text, start.length);
	start = (struct ht_span){ copy, ht_text_drop_nuls(copy, start.length) };
	for (const struct text_form *text = text_forms; text->read; text++) {
		if (text->recognize(start)) {
			recording->form = text->form;
			return text->read(recording, source);
		}
	}
	return ht_error_input("%s: is neither perf.data nor the text of perf script or perf report",
			      recording->name);
}

bool ht_perf_has_offsets(const struct ht_recording *recording)
{
	return recording->form == HT_FORM_PERF_DATA || recording->form == HT_FORM_RAW_DUMP;
}

struct ht_error *ht_perf_input_read_with_images(struct ht_perf_input *input,
						struct ht_source *source,
						struct ht_perf_images_options *images,
						struct ht_perf_data_options *data)
{
	struct ht_recording *recording = input->recording;
	struct stat status;

	if (fstat(ht_source_plain_file(source), &status) == 0)
		images->search.recorded = status.st_mtime;
	HT_TRY(ht_perf_images_create(recording, images, &input->images));
	recording->stacks->namer = ht_perf_images_name;
	recording->stacks->namer_context = input->images;
	data->unwind = ht_perf_images_unwind;
	data->unwind_context = input->images;
	if (recording->form == HT_FORM_PERF_DATA)
		HT_TRY(ht_perf_data_read(recording, source, data));
	return ht_perf_images_check_given(input->images);
}

void ht_perf_input_destroy(struct ht_perf_input *input)
{
	if (!input)
		return;
	ht_perf_images_destroy(input->images);
	ht_recording_destroy(input->recording);
	ht_sample_filter_deinit(&input->filter);
	ht_arena_deinit(&input->arena);
	free(input);
}
