#include "cli/decode_crashes.h"

#include <inttypes.h>
#include <string.h>

#include "heaptally/base/text.h"
#include "heaptally/rtos/table.h"
#include "heaptally/view/crash.h"
#include "heaptally/view/crashes.h"

static struct ht_error *explain(void *context, struct ht_crash *crash)
{
	struct ht_crash_notes *notes = context;
	ht_scoped(ht_buffer) words = { 0 };

	HT_TRY(ht_crash_explain(notes->explainer, crash, NULL));
	ht_buffer_printf(&words, "Crash at line %" PRIu64 ": ", crash->place.line);
	ht_crash_add_explanation(&words, crash);
	if (crash->findings.site) {
		ht_buffer_add_text(&words, "\n");
		ht_crash_add_frames(&words, crash, notes->stacks);
	}
	HT_TRY(ht_buffer_check(&words));
	for (char *rest = (char *)ht_buffer_text(&words), *line; (line = strsep(&rest, "\n"));) {
		ht_buffer_add_text(&notes->text, "    | ");
		ht_text_add(&notes->text, line);
		ht_buffer_add_text(&notes->text, "\n");
	}
	// The reader needs only the last crash, to count its follow-ups.
	ht_crash_deinit(crash);
	notes->crashes.count = 1;
	return ht_buffer_check(&notes->text);
}

struct ht_error *ht_crash_notes_init(struct ht_crash_notes *notes, struct ht_firmware *firmware,
				     struct ht_context *context, const char *name)
{
	struct ht_crash_reader_options options = { ht_rtos_table, firmware->stacks, &notes->crashes,
						   .on_end = explain, .context = notes };

	notes->stacks = firmware->stacks;
	notes->name = name;
	HT_TRY(ht_firmware_explainer(firmware, context, NULL, &notes->explainer));
	return ht_crash_reader_create(&options, &notes->reader);
}

void ht_crash_notes_deinit(struct ht_crash_notes *notes)
{
	ht_crash_reader_destroy(notes->reader);
	ht_explainer_destroy(notes->explainer);
	ht_splitter_deinit(&notes->splitter);
	ht_crashes_deinit(&notes->crashes);
	ht_buffer_deinit(&notes->text);
}

static struct ht_error *read_lines(struct ht_crash_notes *notes, struct ht_line line)
{
	enum ht_crash_line kind = HT_LINE_OTHER;

	while (line.text.text) {
		HT_TRY(ht_crash_reader_read(notes->reader, notes->name, &line, &kind));
		HT_TRY(ht_splitter_more(&notes->splitter, &line));
	}
	return NULL;
}

struct ht_error *ht_crash_notes_feed(struct ht_crash_notes *notes, struct ht_span *bytes,
				     size_t *ret)
{
	size_t length = bytes->length;
	struct ht_line line;

	*ret = 0;
	if (length == 0) {
		HT_TRY(ht_splitter_flush(&notes->splitter, &line));
		HT_TRY(read_lines(notes, line));
		return ht_crash_reader_end_series(notes->reader);
	}
	while (bytes->length > 0 && notes->text.count == 0) {
		bool starts_here = notes->splitter.partial.count == 0;
		size_t start = length - bytes->length;

		HT_TRY(ht_splitter_next(&notes->splitter, bytes, &line));
		HT_TRY(read_lines(notes, line));
		// A line whose start has been passed on is not broken.
		*ret = notes->text.count && starts_here ? start : length - bytes->length;
	}
	return NULL;
}
