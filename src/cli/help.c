#include "cli/help.h"

#include "config.h"
#include "heaptally/base/span.h"
#include "heaptally/base/text.h"

enum { WIDTH = 80, HELP_COLUMN = 28 };

void ht_help_overview(FILE *out, const char *prefix)
{
	fputs("Who holds a firmware's heap, what leaks, and why it crashed.\n\n"
	      "Usage: heaptally COMMAND [OPTION...] [INPUT...]\n\nCommands:\n",
	      out);
	for (const struct ht_command *const *command = ht_commands; *command; command++) {
		const char *name = (*command)->name;
		if (ht_span_starts_with(ht_span_of(name), prefix))
			fprintf(out, "  %-15s %s\n", *name ? name : "-f LOG", (*command)->summary);
	}
	fputs("\nExamples:\n"
	      "  heaptally heap console.log -e nuttx\n"
	      "  heaptally dumps console.log\n\n"
	      "'heaptally COMMAND --help' has each command's options and examples.\n"
	      "'heaptally --version' names the version and the build options.\n",
	      out);
}

void ht_help_add_formats(struct ht_buffer *buffer, const struct ht_command *command,
			 const char *separator)
{
	// Text comes first, and every command has it.
	ht_buffer_add_text(buffer, ht_formats[0].name);
	for (const struct ht_format *format = &ht_formats[1]; format->name; format++) {
		if (format->class & command->formats)
			ht_buffer_printf(buffer, "%s%s", separator, format->name);
	}
}

static void print_option(FILE *out, const struct ht_command *command,
			 const struct ht_option *option)
{
	ht_scoped(ht_buffer) help = { 0 };
	int column =
		option->letter ? fprintf(out, "  -%c, ", option->letter) : fprintf(out, "      ");

	column += fprintf(out, "--%s", option->name);
	if (option->value_name)
		column += fprintf(out, " %s", option->value_name);
	if (column + 2 > HELP_COLUMN) {
		fputc('\n', out);
		column = 0;
	}
	fprintf(out, "%*s", HELP_COLUMN - column, "");

	ht_buffer_add_text(&help, option->help);
	if (option == &ht_option_format) {
		ht_buffer_add_text(&help, ": ");
		ht_help_add_formats(&help, command, ", ");
	}
	if (option->variable)
		ht_buffer_printf(&help, " (or set %s)", option->variable);
	ht_text_wrap(out, ht_buffer_text(&help), HELP_COLUMN, HELP_COLUMN, WIDTH);
}

static void print_group(FILE *out, const struct ht_command *command, const struct ht_options *taken,
			const struct ht_option_group *group)
{
	if (group->title)
		fprintf(out, "\n%s:\n", group->title);
	else
		fputs("\nOptions:\n", out);
	for (const struct ht_option *const *option = group->options; *option; option++) {
		ht_vector_for_each(visible, taken) {
			if (*visible == *option)
				print_option(out, command, *option);
		}
	}
}

struct ht_error *ht_help_command(FILE *out, const struct ht_command *command)
{
	ht_cleanup_free struct ht_options taken = { 0 };
	HT_TRY(ht_command_options(command, &taken));

	fprintf(out, "Usage: heaptally %s%s[OPTION...] %s\n\n", command->name,
		*command->name ? " " : "", command->operands);
	ht_text_wrap(out, command->description, 0, 0, WIDTH);
	fputs("\nExamples:\n", out);
	for (size_t i = 0; i < HT_COUNT_OF(command->examples) && command->examples[i].purpose; i++)
		fprintf(out, "  # %s\n  heaptally %s\n", command->examples[i].purpose,
			command->examples[i].arguments);

	if (command->options)
		print_group(out, command, &taken,
			    &(struct ht_option_group){ NULL, command->options });
	for (size_t i = 0; command->groups && command->groups[i]; i++)
		print_group(out, command, &taken, command->groups[i]);
	print_group(out, command, &taken, &ht_common_options);
	return NULL;
}

void ht_help_version(FILE *out)
{
	fputs("heaptally " HT_VERSION "\nbuilt with: libdw"
#ifdef CONFIG_LIBBFD
	      " libbfd"
#endif
#ifdef CONFIG_DISASSEMBLY
	      " libopcodes"
#endif
#ifdef CONFIG_ZSTD
	      " zstd"
#endif
	      "\n",
	      out);
}
