#include "cli/help.h"

static void write_escaped(FILE *out, const char *text)
{
	// The zero-width character keeps a leading point or apostrophe from being a request.
	fputs("\\&", out);
	for (; *text; text++) {
		if (*text == '-')
			fputs("\\-", out);
		else if (*text == '\\')
			fputs("\\e", out);
		else if (*text == '\'')
			fputs("\\(aq", out);
		else if (*text == '\n')
			fputs("\n.br\n\\&", out);
		else
			fputc(*text, out);
	}
}

static void write_line(FILE *out, const char *before, const char *text)
{
	fputs(before, out);
	write_escaped(out, text);
	fputc('\n', out);
}

static void write_options(FILE *out, const struct ht_option *const *options)
{
	for (; options && *options; options++) {
		const struct ht_option *option = *options;
		fputs(".TP\n\\fB", out);
		if (option->letter)
			fprintf(out, "\\-%c, ", option->letter);
		fputs("\\-\\-", out);
		write_escaped(out, option->name);
		if (option->value_name) {
			fputs(" \\fI", out);
			write_escaped(out, option->value_name);
		}
		write_line(out, "\\fR\n", option->help);
		if (option->variable)
			fprintf(out, "(or set %s)\n", option->variable);
	}
}

struct groups {
	HT_VECTOR_OF(const struct ht_option_group *);
};

static struct ht_error *remember(struct groups *groups, const struct ht_option_group *group)
{
	ht_vector_for_each(known, groups) {
		if (*known == group)
			return NULL;
	}
	return ht_vector_push(groups, group);
}

static struct ht_error *write_command(FILE *out, const struct ht_command *command,
				      struct groups *groups)
{
	ht_scoped(ht_buffer) text = { 0 };

	ht_buffer_printf(&text, "heaptally %s%s%s", command->name, *command->name ? " " : "",
			 command->operands);
	write_line(out, ".SS ", ht_buffer_text(&text));
	write_line(out, "", command->description);
	for (size_t i = 0; i < HT_COUNT_OF(command->examples) && command->examples[i].purpose;
	     i++) {
		write_line(out, ".PP\n.RS\n# ", command->examples[i].purpose);
		write_line(out, ".br\nheaptally ", command->examples[i].arguments);
		fputs(".RE\n", out);
	}
	write_options(out, command->options);

	ht_buffer_clear(&text);
	ht_buffer_add_text(&text, "Formats: ");
	ht_help_add_formats(&text, command, ", ");
	ht_buffer_add_text(&text, ". Shared options: ");
	for (size_t i = 0; command->groups && command->groups[i]; i++) {
		ht_buffer_printf(&text, "%s, ", command->groups[i]->title);
		HT_TRY(remember(groups, command->groups[i]));
	}
	ht_buffer_printf(&text, "%s.", ht_common_options.title);
	write_line(out, ".PP\n", ht_buffer_text(&text));
	return ht_buffer_check(&text);
}

struct ht_error *ht_generate_man(FILE *out)
{
	ht_cleanup_free struct groups groups = { 0 };

	HT_TRY(remember(&groups, &ht_common_options));
	for (const struct ht_command *const *command = ht_commands; *command; command++)
		HT_TRY(write_command(out, *command, &groups));
	fputs(".SH SHARED OPTIONS\n", out);
	ht_vector_for_each(group, &groups) {
		write_line(out, ".SS ", (*group)->title);
		write_options(out, (*group)->options);
	}
	return NULL;
}
