#include "heaptally/console/backtraces.h"

#include <string.h>

#include "heaptally/console/clean.h"

enum {
	FRAMES_ON_A_FULL_LINE = 8,
	/** Other tasks' lines may come between those of one backtrace. */
	MOST_LINES_APART = 4,
};

void ht_backtraces_deinit(struct ht_backtraces *reader)
{
	ht_vector_deinit(&reader->pieces);
	ht_vector_deinit(&reader->locations);
	ht_vector_deinit(&reader->open);
	ht_buffer_deinit(&reader->line);
	ht_buffer_deinit(&reader->clean);
}

static bool is_of_thread(enum ht_backtrace_form form)
{
	return form != HT_BACKTRACE_MEMDUMP_ROW && form != HT_BACKTRACE_ESP_CALLERS;
}

static struct ht_error *close_backtrace(struct ht_backtraces *reader)
{
	struct ht_backtrace backtrace = { .line = reader->open_line };
	size_t depth = reader->open.count;

	reader->open.count = 0;
	if (depth == 0)
		return NULL;
	HT_TRY(ht_stacks_add(reader->stacks, reader->open.items, depth, &backtrace.stack));
	return reader->list ? ht_vector_push(reader->list, backtrace) : NULL;
}

static bool continues(const struct ht_backtraces *reader, const struct ht_backtrace_line *line)
{
	const struct ht_backtrace_head *before = &reader->latest;
	const struct ht_backtrace_head *now = &line->head;

	if (reader->open.count == 0 || now->form != before->form || now->thread != before->thread ||
	    before->damaged || reader->line_number - reader->latest_line > MOST_LINES_APART ||
	    reader->open.count + now->frame_count > CONFIG_MAX_FRAMES)
		return false;
	if (now->form == HT_BACKTRACE_DUMPSTACK_INDEXED)
		return now->index == before->index + 1;
	// Nothing marks a second line. One that starts as the first did is the same dump again.
	if (now->form == HT_BACKTRACE_DUMPSTACK)
		return before->frame_count == FRAMES_ON_A_FULL_LINE && now->frame_count > 0 &&
		       (reader->line_number == reader->latest_line + 1 ||
			line->frames[0] !=
				reader->stacks->locations.items[reader->open.items[0]].address);
	return now->form == HT_BACKTRACE_DUMPSTACK_NAMED;
}

static struct ht_error *add_piece(struct ht_backtraces *reader, size_t end, const char *line_end)
{
	const struct ht_backtrace_line *line = &reader->parsed;
	// A crash of the same firmware prints its frames in another way than its heap trace.
	enum ht_address_kind kind = line->head.form == HT_BACKTRACE_ESP_CALLERS ?
					    HT_ADDRESS_RETURN :
					    HT_ADDRESS_PRINTED;
	struct ht_backtrace_piece piece = {
		.end = end,
		.line_end = line_end,
		.first_location = reader->locations.count,
		.location_count = line->head.frame_count,
		.frames_before = reader->open.count,
		.of_thread = is_of_thread(line->head.form),
	};

	if (reader->open.count == 0)
		reader->open_line = reader->line_number;
	for (size_t i = 0; i < line->head.frame_count; i++) {
		uint32_t location = 0;
		HT_TRY(ht_stacks_add_location(reader->stacks, HT_IMAGE_NONE, kind, line->frames[i],
					      &location));
		HT_TRY(ht_vector_push(&reader->locations, location));
		HT_TRY(ht_vector_push(&reader->open, location));
	}
	return piece.location_count ? ht_vector_push(&reader->pieces, piece) : NULL;
}

static struct ht_error *end_line(struct ht_backtraces *reader, size_t end, bool terminated)
{
	struct ht_buffer *text = &reader->line;
	const struct ht_backtrace_head *head = &reader->parsed.head;
	struct ht_span line = { ht_buffer_text(text), reader->line_too_long ? 0 : text->count };
	bool has_return = ht_span_ends_with(line, "\r");

	HT_TRY(ht_buffer_check(text));
	reader->line_number++;
	while (ht_span_ends_with(line, "\r"))
		line.length--;
	HT_TRY(ht_clean_line(line, &reader->clean, &line));
	ht_backtrace_line_parse(line, &reader->parsed);
	ht_buffer_clear(text);
	reader->line_too_long = false;
	if (head->form == HT_BACKTRACE_NONE)
		return NULL;

	if (head->damaged && reader->damaged_lines++ == 0)
		reader->first_damaged_line = reader->line_number;
	if (!continues(reader, &reader->parsed))
		HT_TRY(close_backtrace(reader));
	reader->latest = *head;
	reader->latest_line = reader->line_number;
	return add_piece(reader, end, !terminated ? "" : has_return ? "\r\n" : "\n");
}

struct ht_error *ht_backtraces_feed(struct ht_backtraces *reader, struct ht_span bytes)
{
	reader->pieces.count = reader->locations.count = 0;
	if (bytes.length == 0) {
		HT_TRY(end_line(reader, 0, false));
		return close_backtrace(reader);
	}
	for (size_t start = 0; start < bytes.length;) {
		const char *end = memchr(bytes.text + start, '\n', bytes.length - start);
		size_t length = end ? (size_t)(end - bytes.text) - start : bytes.length - start;

		reader->line_too_long |=
			reader->line.count + length > (size_t)CONFIG_MAX_LINE_KIB * 1024;
		if (!reader->line_too_long)
			ht_buffer_add(&reader->line, bytes.text + start, length);
		start += length + 1;
		if (end)
			HT_TRY(end_line(reader, start, true));
	}
	return NULL;
}
