#include "heaptally/base/lines.h"

#include <inttypes.h>
#include <string.h>

#include "config.h"
#include "heaptally/base/text.h"

enum { READ_BYTES = 128 * 1024 };

void ht_lines_deinit(struct ht_lines *lines)
{
	ht_buffer_deinit(&lines->pending);
}

static struct ht_error *read_more(struct ht_lines *lines)
{
	struct ht_buffer *pending = &lines->pending;
	size_t size = 0;

	if (lines->start) {
		pending->count -= lines->start;
		memmove(pending->items, pending->items + lines->start, pending->count);
		lines->start = 0;
	}
	HT_TRY(ht_vector_reserve(pending, pending->count + READ_BYTES + 1));
	HT_TRY(ht_source_read(lines->source, pending->items + pending->count, READ_BYTES, &size));
	pending->count += ht_text_drop_nuls(pending->items + pending->count, size);
	lines->source_ended = size == 0;
	return NULL;
}

/** The length of the line end that @p rest starts with, or 0 if more input may change it. */
static size_t end_length(struct ht_span rest, bool source_ended)
{
	static const char *const ends[] = { "\n", "\r\n", "\r\r\n" };

	for (size_t i = 0; i < HT_COUNT_OF(ends); i++) {
		if (ht_span_starts_with(rest, ends[i]))
			return strlen(ends[i]);
	}
	return rest.length > 2 || (source_ended && rest.length) ? 1 : 0;
}

struct ht_error *ht_lines_next(struct ht_lines *lines, struct ht_span *ret)
{
	for (;;) {
		struct ht_span all = { lines->pending.items, lines->pending.count };
		struct ht_span rest = ht_span_after(all, lines->start);
		size_t length = ht_span_line_length(rest);
		size_t end = end_length(ht_span_after(rest, length), lines->source_ended);

		if (length > (size_t)CONFIG_MAX_LINE_KIB * 1024)
			return ht_error_input("%s:%" PRIu64
					      ": the line is over the limit of %d KiB",
					      ht_source_name(lines->source), lines->number + 1,
					      CONFIG_MAX_LINE_KIB);
		if (end || (lines->source_ended && length)) {
			lines->pending.items[lines->start + length] = '\0';
			lines->start += length + end;
			lines->number++;
			lines->unterminated = end == 0;
			*ret = (struct ht_span){ rest.text, length };
			return NULL;
		}
		if (lines->source_ended) {
			*ret = (struct ht_span){ 0 };
			return NULL;
		}
		HT_TRY(read_more(lines));
	}
}
