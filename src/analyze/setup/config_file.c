/*
 * Kconfig's files. The INI reader does not fit: here a comment can carry a value.
 *
 *     CONFIG_INIT_STACKSIZE=2048
 *     # CONFIG_DEBUG_FEATURES is not set
 */
#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include "heaptally/analyze/setup/doctor.h"
#include "heaptally/base/lines.h"

/** Also takes the no-break spaces of text copied from a web page. */
static void skip_spaces(struct ht_span *text)
{
	do
		ht_span_skip_blanks(text);
	while (ht_span_take_prefix(text, "\xc2\xa0"));
}

static struct ht_span take_name(struct ht_span *text)
{
	skip_spaces(text);
	if (!ht_span_take_prefix(text, HT_OPTION_PREFIX))
		return (struct ht_span){ 0 };

	struct ht_span name = { text->text, 0 };
	while (name.length < text->length &&
	       (isalnum((unsigned char)name.text[name.length]) || name.text[name.length] == '_'))
		name.length++;
	*text = ht_span_after(*text, name.length);
	skip_spaces(text);
	return name;
}

static struct ht_error *read_line(struct ht_config *config, struct ht_span line)
{
	struct ht_span comment = { 0 };

	if (ht_span_starts_with(line, "\177ELF"))
		return ht_error_input("this is an ELF; give it with -e");
	if (ht_span_starts_with(line, "#include"))
		return ht_error_input("this includes another file; give the .config that is made "
				      "from it");
	skip_spaces(&line);
	bool is_comment = ht_span_take_prefix(&line, "#");
	struct ht_span name = take_name(&line);
	if (is_comment && name.length && ht_span_take_words(&line, "is not set"))
		return ht_config_set(config, name, ht_span_of("n"));
	if (is_comment || (!name.length && !line.length))
		return NULL;
	if (!name.length || !ht_span_take_prefix(&line, "="))
		return ht_error_input("expected '" HT_OPTION_PREFIX "NAME=value', as in a .config");
	skip_spaces(&line);
	(void)ht_span_split(line, " #", &line, &comment);
	line = ht_span_trim(line);
	// An option without a value keeps its default.
	return line.length ? ht_config_set(config, name, ht_span_unquote(line)) : NULL;
}

struct ht_error *ht_config_read(struct ht_source *source, struct ht_config *config)
{
	ht_scoped(ht_lines) lines = { .source = source };

	for (struct ht_span line;;) {
		HT_TRY(ht_lines_next(&lines, &line));
		if (!line.text)
			return NULL;
		struct ht_error *error = read_line(config, line);
		if (error)
			return ht_error_wrap(error, "%s:%" PRIu64, ht_source_name(source),
					     lines.number);
	}
}

struct ht_error *ht_config_add_defaults(struct ht_config *config, const struct ht_setup *setup)
{
	for (const struct ht_setup_default *row = setup->defaults; row && row->option; row++) {
		const char *value = isupper((unsigned char)row->value[0]) ?
					    ht_config_get(config, ht_span_of(row->value)) :
					    row->value;
		if (value && !ht_config_get(config, ht_span_of(row->option)))
			HT_TRY(ht_config_set(config, ht_span_of(row->option), ht_span_of(value)));
	}
	return NULL;
}

struct ht_error *ht_config_compare(const struct ht_config *config, const struct ht_config *built,
				   const struct ht_setup *setup, struct ht_warnings *warnings)
{
	for (const char *const *option = setup->sure_options; option && *option; option++) {
		const char *wanted = ht_config_get(config, ht_span_of(*option)) ?: "n";
		const char *found = ht_config_get(built, ht_span_of(*option));
		if (found && strcmp(found, wanted) != 0)
			HT_TRY(ht_warn(warnings, "config-mismatch",
				       HT_OPTION_PREFIX "%s is %s in the configuration, but %s in "
							"the ELF: build it again",
				       *option, wanted, found));
	}
	return NULL;
}
