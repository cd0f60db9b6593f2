/* Unwrapping, cleaning and time stamps. The lines must be clean, and the same however they arrive.
 */
#include <inttypes.h>

#include "console/stamp.h"
#include "heaptally/console/splitter.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static struct ht_error *list_lines(struct ht_splitter *splitter, struct ht_line line,
				   struct ht_log_clock *clock, struct ht_buffer *list)
{
	bool was_set = false;

	while (line.text.text) {
		for (size_t i = 0; i < line.text.length; i++) {
			if ((unsigned char)line.text.text[i] < ' ')
				abort();
		}
		ht_buffer_printf(list, "%" PRIu64 " %f %.*s\n", line.number,
				 ht_log_clock_read(clock, line.margin, line.text, &was_set),
				 HT_SPAN_ARGS(line.text));
		HT_TRY(ht_splitter_more(splitter, &line));
	}
	return NULL;
}

static struct ht_error *split(struct ht_span log, size_t step, struct ht_buffer *list)
{
	ht_scoped(ht_splitter) splitter = { 0 };
	struct ht_log_clock clock = { 0 };
	struct ht_line line;

	for (; log.length > 0; log = ht_span_after(log, step)) {
		for (struct ht_span bytes = { log.text, HT_MIN(log.length, step) }; bytes.length;) {
			HT_TRY(ht_splitter_next(&splitter, &bytes, &line));
			HT_TRY(list_lines(&splitter, line, &clock, list));
		}
	}
	HT_TRY(ht_splitter_flush(&splitter, &line));
	return list_lines(&splitter, line, &clock, list);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct ht_span log = { (const char *)data, size };
	ht_scoped(ht_buffer) whole = { 0 };
	ht_scoped(ht_buffer) parted = { 0 };
	ht_owned(ht_error) *whole_error = split(log, size, &whole);
	ht_owned(ht_error) *parted_error = split(log, 7, &parted);

	if (!whole_error != !parted_error ||
	    !ht_span_equals(ht_buffer_span(&whole), ht_buffer_text(&parted)))
		abort();
	return 0;
}
