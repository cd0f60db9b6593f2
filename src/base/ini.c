#include "heaptally/base/ini.h"

#include <ini.h>
#include <inttypes.h>
#include <string.h>

#include "heaptally/base/lines.h"
#include "heaptally/base/resource.h"
#include "heaptally/base/text.h"

/*
 * inih is fed one line at a time. Left to itself it cuts long lines and section names without a
 * word, hides empty sections and takes an indented key for the continuation of the one above.
 */
struct parser {
	ht_ini_fn *handle;
	void *context;
	struct ht_buffer section;
	struct ht_buffer key;
	struct ht_buffer line;
};

static void parser_deinit(struct parser *parser)
{
	ht_buffer_deinit(&parser->section);
	ht_buffer_deinit(&parser->key);
	ht_buffer_deinit(&parser->line);
}

static const char *hold(struct ht_buffer *buffer, struct ht_span text)
{
	ht_buffer_clear(buffer);
	ht_buffer_add(buffer, text.text, text.length);
	return ht_buffer_text(buffer);
}

/** Text copied from a web page has no-break spaces, which would become part of a name. */
static struct ht_span with_plain_blanks(struct ht_buffer *room, struct ht_span line)
{
	ht_buffer_clear(room);
	while (line.length) {
		if (ht_span_take_prefix(&line, "\xc2\xa0")) {
			ht_buffer_add_text(room, " ");
		} else {
			ht_buffer_add(room, line.text, 1);
			line = ht_span_after(line, 1);
		}
	}
	return (struct ht_span){ ht_buffer_text(room), room->count };
}

static struct ht_span without_comment(struct ht_span line)
{
	for (size_t i = 0; i < line.length; i++) {
		bool starts_word = i == 0 || line.text[i - 1] == ' ' || line.text[i - 1] == '\t';
		if (starts_word && (line.text[i] == '#' || line.text[i] == ';'))
			line.length = i;
	}
	return ht_span_trim(line);
}

static int hold_key(void *context, const char *section, const char *key, const char *value)
{
	(void)section;
	(void)value;
	hold(context, ht_span_of(key));
	return 1;
}

static struct ht_error *parse_line(struct parser *parser, struct ht_span line,
				   struct ht_ini_entry *ret)
{
	if (line.text[0] == '[') {
		if (!ht_span_ends_with(line, "]"))
			return ht_error_usage("a section line must end with ']'");
		hold(&parser->section,
		     ht_span_trim((struct ht_span){ line.text + 1, line.length - 2 }));
	} else {
		// The value may be longer than inih's line, so it is taken from our own copy.
		const char *text = hold(&parser->line, line);
		size_t split = strcspn(text, "=:");
		char start[INI_MAX_LINE / 2];
		snprintf(start, sizeof(start), "%s", text);
		ht_buffer_clear(&parser->key);
		int status = ini_parse_string(start, hold_key, &parser->key);
		HT_TRY(ht_buffer_check(&parser->line));
		HT_TRY(ht_buffer_check(&parser->key));
		if (status != 0 || !parser->key.count)
			return ht_error_usage("expected 'key = value' or '[section]', not '%.60s'",
					      text);
		ret->key = ht_buffer_text(&parser->key);
		ret->value = text + split + 1 + strspn(text + split + 1, " \t");
	}
	ret->section = ht_buffer_text(&parser->section);
	return ht_buffer_check(&parser->section);
}

struct ht_error *ht_ini_read_lines(struct ht_source *source, ht_ini_line_fn *handle, void *context)
{
	ht_scoped(ht_lines) lines = { .source = source };
	ht_scoped(ht_buffer) plain = { 0 };

	for (;;) {
		struct ht_span line;
		HT_TRY(ht_lines_next(&lines, &line));
		if (!line.text)
			return NULL;
		line = without_comment(with_plain_blanks(&plain, line));
		HT_TRY(ht_buffer_check(&plain));
		if (line.length == 0)
			continue;

		struct ht_error *error = memchr(line.text, '\0', line.length) ?
						 ht_error_usage("this is not a text file") :
						 handle(context, line, lines.number);
		if (error)
			return ht_error_wrap(error, "%s:%" PRIu64, ht_source_name(source),
					     lines.number);
	}
}

static struct ht_error *take_line(void *context, struct ht_span line, uint64_t number)
{
	struct parser *parser = context;
	struct ht_ini_entry entry = { .line = number };

	HT_TRY(parse_line(parser, line, &entry));
	return parser->handle(parser->context, &entry);
}

struct ht_error *ht_ini_read(struct ht_source *source, ht_ini_fn *handle, void *context)
{
	ht_scoped(parser) parser = { .handle = handle, .context = context };

	return ht_ini_read_lines(source, take_line, &parser);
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
