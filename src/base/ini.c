#include "heaptally/base/ini.h"

#include <ctype.h>
#include <ini.h>
#include <inttypes.h>

#include "heaptally/base/lines.h"
#include "heaptally/base/resource.h"
#include "heaptally/base/text.h"

/** Cuts off the comment, and mends a line in place. False if it is no text. */
static bool clean(struct ht_span *line)
{
	char *text = (char *)line->text;
	size_t kept = 0;

	for (struct ht_span rest = *line; rest.length; rest = ht_span_after(rest, 1)) {
		char byte = rest.text[0];
		if ((byte == '#' || byte == ';') &&
		    (!kept || isblank((unsigned char)text[kept - 1])))
			break;
		// Text copied from a web page has no-break spaces.
		if (ht_span_starts_with(rest, "\xc2\xa0")) {
			rest = ht_span_after(rest, 1);
			byte = ' ';
		}
		if (!byte)
			return false;
		text[kept++] = byte;
	}
	*line = ht_span_trim((struct ht_span){ text, kept });
	text[line->text - text + line->length] = '\0';
	return true;
}

static struct ht_error *at_line(const struct ht_lines *lines, struct ht_error *error)
{
	if (!error)
		return NULL;
	return ht_error_wrap(error, "%s:%" PRIu64, ht_source_name(lines->source), lines->number);
}

/** The next line that is not empty once it is cleaned. Its text is NULL at the end. */
static struct ht_error *next_line(struct ht_lines *lines, struct ht_span *ret)
{
	do {
		HT_TRY(ht_lines_next(lines, ret));
		if (ret->text && !clean(ret))
			return at_line(lines, ht_error_usage("this is not a text file"));
	} while (ret->text && ret->length == 0);
	return NULL;
}

struct ht_error *ht_ini_read_lines(struct ht_source *source, ht_ini_line_fn *handle, void *context)
{
	ht_scoped(ht_lines) lines = { .source = source };

	for (struct ht_span line;;) {
		HT_TRY(next_line(&lines, &line));
		if (!line.text)
			return NULL;
		HT_TRY(at_line(&lines, handle(context, line, lines.number)));
	}
}

struct parser {
	struct ht_lines *lines;
	struct ht_buffer *section;
	ht_ini_fn *handle;
	void *context;
	/** The line that inih has, until it reports a key in it; and inih's copy of its start. */
	struct ht_span line;
	const char *copy;
	struct ht_error *error;
};

static struct ht_error *report(struct parser *parser, const char *key, const char *value)
{
	struct ht_ini_entry entry = { ht_buffer_text(parser->section), key, value,
				      parser->lines->number };

	HT_TRY(ht_buffer_check(parser->section));
	return at_line(parser->lines, parser->handle(parser->context, &entry));
}

/**
 * Moves to the next line for inih, and reports the section lines before it. inih would hide an
 * empty section, and cut a name at 49 bytes or at the first ']', as in "[task worker[0-3]]".
 */
static struct ht_error *advance(struct parser *parser)
{
	struct ht_span *line = &parser->line;

	if (line->text)
		return at_line(parser->lines,
			       ht_error_usage("expected 'key = value' or '[section]', not '%.60s'",
					      line->text));
	for (;;) {
		HT_TRY(next_line(parser->lines, line));
		if (!ht_span_starts_with(*line, "["))
			return NULL;
		if (!ht_span_ends_with(*line, "]"))
			return at_line(parser->lines,
				       ht_error_usage("a section line must end with ']'"));
		struct ht_span name =
			ht_span_trim((struct ht_span){ line->text + 1, line->length - 2 });
		ht_buffer_clear(parser->section);
		ht_buffer_add(parser->section, name.text, name.length);
		HT_TRY(report(parser, NULL, NULL));
	}
}

static char *give_line(char *room, int size, void *context)
{
	struct parser *parser = context;

	if (!parser->error)
		parser->error = advance(parser);
	if (parser->error || !parser->line.text)
		return NULL;
	// A full buffer would make inih ask for the rest of the line.
	snprintf(room, (size_t)size - 1, "%s", parser->line.text);
	parser->copy = room;
	return room;
}

static int take_key(void *context, const char *section, const char *key, const char *value)
{
	struct parser *parser = context;

	(void)section;
	// inih's copy ends after 200 bytes, so the value is read at the same place in the whole
	// line.
	if (*key)
		parser->error =
			report(parser, key, ht_take(parser->line.text) + (value - parser->copy));
	return 1;
}

struct ht_error *ht_ini_read(struct ht_source *source, ht_ini_fn *handle, void *context)
{
	ht_scoped(ht_lines) lines = { .source = source };
	ht_scoped(ht_buffer) section = { 0 };
	struct parser parser = { &lines, &section, handle, context };

	if (ini_parse_stream(give_line, &parser, take_key, &parser) < 0)
		return &ht_out_of_memory;
	return parser.error;
}

struct ht_error *ht_ini_read_file(const char *path, ht_ini_fn *handle, void *context)
{
	ht_owned(ht_source) *source = NULL;
	HT_TRY(ht_source_open_text(path, &source));
	return ht_ini_read(source, handle, context);
}

struct ht_error *ht_ini_read_resource(const char *path, ht_ini_fn *handle, void *context)
{
	const struct ht_resource *resource = ht_resource_find(path);
	if (!resource)
		return ht_error_input("%s is not built into this program", path);

	ht_owned(ht_source) *source = NULL;
	HT_TRY(ht_source_open_memory(path, (struct ht_span){ resource->text, resource->size },
				     &source));
	return ht_ini_read(source, handle, context);
}

struct ht_error *ht_ini_unknown(const char *what, const char *typed, const char *const known[])
{
	ht_scoped(ht_buffer) list = { 0 };
	const char *similar = NULL;

	for (size_t i = 0; known[i]; i++) {
		// cortex-m4 resembles cortex-a too.
		if (ht_span_starts_with(ht_span_of(typed), known[i]) ||
		    (!similar && ht_text_resembles(typed, known[i])))
			similar = known[i];
		ht_buffer_printf(&list, "%s%s", i ? ", " : "", known[i]);
	}
	if (similar)
		return ht_error_usage("unknown %s '%s'; did you mean '%s'?", what, typed, similar);
	return ht_error_usage("unknown %s '%s'; known: %s", what, typed, ht_buffer_text(&list));
}
