#include "heaptally/console/backtraces.h"

/** Other tasks' lines may come between those of one backtrace. */
enum { MOST_LINES_APART = 4 };

void ht_backtraces_deinit(struct ht_backtraces *reader)
{
	ht_vector_deinit(&reader->pieces);
	ht_vector_deinit(&reader->locations);
	ht_vector_deinit(&reader->open);
	ht_splitter_deinit(&reader->splitter);
}

void ht_backtrace_line_add(struct ht_backtrace_line *line, uint64_t address)
{
	if (line->head.frame_count < HT_COUNT_OF(line->frames))
		line->frames[line->head.frame_count++] = address;
	else
		line->head.damaged = true;
}

/** Leaves the form NULL if the line has no backtrace. */
static void parse_line(struct ht_backtraces *reader, const struct ht_line *line)
{
	struct ht_backtrace_head *head = &reader->parsed.head;

	for (const struct ht_rtos *const *rtos = reader->rtos_table; *rtos; rtos++) {
		const struct ht_backtrace_form *form =
			(*rtos)->dialect ? (*rtos)->dialect->backtrace_forms : NULL;
		for (; form && form->parse; form++) {
			*head = (struct ht_backtrace_head){ .form = form, .line = line->number };
			if (form->parse(line->text, &reader->parsed))
				return;
		}
	}
	head->form = NULL;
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

bool ht_backtrace_has_next_index(const struct ht_backtrace_head *before, uint64_t first_frame,
				 const struct ht_backtrace_line *line)
{
	(void)first_frame;
	return line->head.index == before->index + 1;
}

bool ht_backtrace_continues(const struct ht_backtrace_head *before, uint64_t first_frame,
			    const struct ht_backtrace_line *line)
{
	const struct ht_backtrace_form *form = line->head.form;

	if (form != before->form || line->head.thread != before->thread || before->damaged)
		return false;
	return form->continues ? form->continues(before, first_frame, line) : form->line_per_frame;
}

static bool continues(const struct ht_backtraces *reader, const struct ht_backtrace_line *line)
{
	const struct ht_backtrace_head *before = &reader->latest;
	const struct ht_backtrace_head *now = &line->head;

	if (reader->open.count == 0 || now->line - before->line > MOST_LINES_APART ||
	    reader->open.count + now->frame_count > CONFIG_MAX_FRAMES)
		return false;
	uint64_t first_frame = reader->stacks->locations.items[reader->open.items[0]].address;
	return ht_backtrace_continues(before, first_frame, line);
}

static struct ht_error *add_piece(struct ht_backtraces *reader, size_t end, const char *line_end)
{
	const struct ht_backtrace_line *line = &reader->parsed;
	struct ht_backtrace_piece piece = {
		.end = end,
		.line_end = line_end,
		.first_location = reader->locations.count,
		.location_count = line->head.frame_count,
		.frames_before = reader->open.count,
		.of_thread = line->head.form->of_thread,
	};

	if (reader->open.count == 0)
		reader->open_line = line->head.line;
	for (size_t i = 0; i < line->head.frame_count; i++) {
		uint32_t location = 0;
		HT_TRY(ht_stacks_add_location(reader->stacks, HT_IMAGE_NONE,
					      line->head.form->address_kind, line->frames[i],
					      &location));
		HT_TRY(ht_vector_push(&reader->locations, location));
		HT_TRY(ht_vector_push(&reader->open, location));
	}
	return piece.location_count ? ht_vector_push(&reader->pieces, piece) : NULL;
}

/** Takes the parsed line, if one is waiting, now that its line end is known. */
static struct ht_error *end_line(struct ht_backtraces *reader, size_t end, const char *line_end)
{
	struct ht_backtrace_head *head = &reader->parsed.head;

	if (!head->form)
		return NULL;
	if (head->damaged && reader->damaged_lines++ == 0)
		reader->first_damaged_line = head->line;
	if (!continues(reader, &reader->parsed))
		HT_TRY(close_backtrace(reader));
	reader->latest = *head;
	HT_TRY(add_piece(reader, end, line_end));
	head->form = NULL;
	return NULL;
}

/** A lone CR starts a new line only in a log that has no LF. */
static struct ht_error *end_at_return(struct ht_backtraces *reader, size_t end)
{
	return end_line(reader, end, reader->splitter.has_line_feeds ? "" : "\r");
}

/** The names of all that one line of the file holds go under that line, which ends at @p end. */
static struct ht_error *parse_lines(struct ht_backtraces *reader, struct ht_line line, size_t end)
{
	while (line.text.text) {
		if (line.text.length > 0) {
			HT_TRY(end_line(reader, end, "\n"));
			parse_line(reader, &line);
		}
		HT_TRY(ht_splitter_more(&reader->splitter, &line));
	}
	return NULL;
}

static struct ht_error *finish(struct ht_backtraces *reader)
{
	struct ht_line line;

	HT_TRY(end_at_return(reader, 0));
	HT_TRY(ht_splitter_flush(&reader->splitter, &line));
	HT_TRY(parse_lines(reader, line, 0));
	HT_TRY(end_line(reader, 0, ""));
	return close_backtrace(reader);
}

struct ht_error *ht_backtraces_feed(struct ht_backtraces *reader, struct ht_span bytes)
{
	struct ht_splitter *splitter = &reader->splitter;

	reader->pieces.count = reader->locations.count = 0;
	if (bytes.length == 0)
		return finish(reader);
	for (struct ht_span rest = bytes; rest.length > 0;) {
		bool waiting = reader->parsed.head.form;
		struct ht_line line;

		if (rest.text[0] != '\n' && rest.text[0] != '\r' && rest.text[0] != '\0')
			HT_TRY(end_at_return(reader, bytes.length - rest.length));
		HT_TRY(ht_splitter_next(splitter, &rest, &line));
		HT_TRY(parse_lines(reader, line, bytes.length - rest.length));
		if (rest.text[-1] == '\n')
			HT_TRY(end_line(reader, bytes.length - rest.length,
					waiting && !line.text.text ? "\r\n" : "\n"));
	}
	// If earlier lines ended with a lone CR, no LF will come, so a live console need not wait.
	return !splitter->has_line_feeds && splitter->lines_ended > 0 ?
		       end_at_return(reader, bytes.length) :
		       NULL;
}
