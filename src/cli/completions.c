/* The options of each command, as bash, zsh and fish want them for completion. */
#include <string.h>

#include "cli/help.h"

#define PERF_PREFIX "perf "

/** What a shell needs for one command, or for one of its options with the words for its value. */
struct shell {
	const char *name;
	void (*start_command)(FILE *out, const struct ht_command *command);
	void (*option)(FILE *out, const struct ht_command *command, const struct ht_option *option,
		       const char *words);
	const char *end_command;
};

static bool takes_file(const struct ht_option *option)
{
	return option->type == HT_OPTION_INPUT_FILE || option->type == HT_OPTION_OUTPUT_FILE ||
	       (option->value_name && strstr(option->value_name, "FILE"));
}

/** Writes @p text for the inside of single quotes, with a backslash before each of @p special. */
static void write_quoted(FILE *out, const char *text, const char *special)
{
	for (; *text; text++) {
		if (strchr(special, *text))
			fprintf(out, "\\%c", *text);
		else if (*text == '\'')
			fputs("'\\''", out);
		else
			fputc(*text, out);
	}
}

static const char *last_word(const struct ht_command *command)
{
	const char *blank = strchr(command->name, ' ');
	return blank ? blank + 1 : command->name;
}

static bool is_perf(const struct ht_command *command)
{
	return strncmp(command->name, PERF_PREFIX, strlen(PERF_PREFIX)) == 0;
}

void ht_generate_names(FILE *out, bool after_perf)
{
	const char *blank = "";

	for (const struct ht_command *const *command = ht_commands; *command; command++) {
		if (*(*command)->name && is_perf(*command) == after_perf) {
			fprintf(out, "%s%s", blank, last_word(*command));
			blank = " ";
		}
	}
}

static void start_bash_command(FILE *out, const struct ht_command *command)
{
	fprintf(out, "\t'%s')\n", command->name);
}

static void write_bash_option(FILE *out, const struct ht_command *command,
			      const struct ht_option *option, const char *words)
{
	(void)command;
	fprintf(out, "\t\toptions+=' --%s'\n", option->name);
	if (*words)
		fprintf(out, "\t\t[[ $previous == --%s ]] && words='%s'\n", option->name, words);
}

static void start_zsh_command(FILE *out, const struct ht_command *command)
{
	fprintf(out, "('%s')\n\t_arguments -S \\\n", command->name);
}

static void write_zsh_option(FILE *out, const struct ht_command *command,
			     const struct ht_option *option, const char *words)
{
	const char *joint = option->type == HT_OPTION_FLAG ? "" : "=";

	(void)command;
	fprintf(out, "\t\t%s", option->repeats ? "\\*" : "");
	if (option->letter)
		fprintf(out, "{-%c%s,--%s%s}'[", option->letter, *joint ? "+" : "", option->name,
			joint);
	else
		fprintf(out, "'--%s%s[", option->name, joint);
	write_quoted(out, option->help, "[]\\");
	if (*words)
		fprintf(out, "]:value:(%s)' \\\n", words);
	else if (option->type == HT_OPTION_DIRECTORY)
		fputs("]:directory:_files -/' \\\n", out);
	else if (takes_file(option))
		fputs("]:file:_files' \\\n", out);
	else
		fputs(*joint ? "]:value: ' \\\n" : "]' \\\n", out);
}

static void start_fish_command(FILE *out, const struct ht_command *command)
{
	if (!*command->name)
		return;
	fprintf(out, "complete -c heaptally -n '__heaptally_is %s' -f -a %s -d '",
		is_perf(command) ? "perf" : "none", last_word(command));
	write_quoted(out, command->summary, "'\\");
	fputs("'\n", out);
}

static void write_fish_option(FILE *out, const struct ht_command *command,
			      const struct ht_option *option, const char *words)
{
	fprintf(out, "complete -c heaptally -n '__heaptally_is %s' -l %s",
		*command->name ? command->name : "classic", option->name);
	if (option->letter)
		fprintf(out, " -s %c", option->letter);
	if (*words)
		fprintf(out, " -x -a '%s'", words);
	else if (takes_file(option) || option->type == HT_OPTION_DIRECTORY)
		fputs(" -r -F", out);
	else if (option->type != HT_OPTION_FLAG)
		fputs(" -x", out);
	fputs(" -d '", out);
	write_quoted(out, option->help, "'\\");
	fputs("'\n", out);
}

static const struct shell shells[] = {
	{ "bash", start_bash_command, write_bash_option, "\t\t;;\n" },
	{ "zsh", start_zsh_command, write_zsh_option, "\t\t'*:input:_files'\n\t;;\n" },
	{ "fish", start_fish_command, write_fish_option, "" },
};

struct ht_error *ht_generate_completions(FILE *out, const char *shell_name)
{
	const struct shell *shell = shells;

	while (strcmp(shell->name, shell_name) != 0)
		shell++;
	for (const struct ht_command *const *command = ht_commands; *command; command++) {
		ht_cleanup_free struct ht_options options = { 0 };
		ht_scoped(ht_buffer) words = { 0 };

		HT_TRY(ht_command_options(*command, &options));
		shell->start_command(out, *command);
		ht_vector_for_each(option, &options) {
			ht_buffer_clear(&words);
			if (*option == &ht_option_format)
				ht_help_add_formats(&words, *command, " ");
			for (const char *c = (*option)->value_name;
			     (*option)->type == HT_OPTION_CHOICE && *c; c++)
				ht_buffer_add(&words, *c == '|' ? " " : c, 1);
			shell->option(out, *command, *option, ht_buffer_text(&words));
		}
		HT_TRY(ht_buffer_check(&words));
		fputs(shell->end_command, out);
	}
	return NULL;
}
