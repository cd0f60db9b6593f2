/* Finds the command, runs it, and turns its error into a message and an exit code. */
#include <errno.h>
#include <nss.h>
#include <signal.h>
#include <string.h>

#include "cli/help.h"
#include "heaptally/base/output.h"
#include "heaptally/base/span.h"
#include "heaptally/base/text.h"

static bool is_word(const char *word, const char *expected)
{
	return word && strcmp(word, expected) == 0;
}

static bool asks_for_help(const char *word)
{
	return is_word(word, "--help") || is_word(word, "-h");
}

/** The arguments after the command's name, or NULL if @p argv does not start with it. */
static const char *const *after_name(const struct ht_command *command, const char *const argv[])
{
	struct ht_span name = ht_span_of(command->name);

	if (name.length == 0)
		return argv[0] && argv[0][0] == '-' && !asks_for_help(argv[0]) ? argv : NULL;
	for (; name.length; argv++) {
		if (!*argv || !ht_span_equals(ht_span_take_word(&name), *argv))
			return NULL;
	}
	return argv;
}

static struct ht_error *unknown_command(const char *const argv[])
{
	char typed[64];
	bool two_words = is_word(argv[0], "perf") && argv[1];

	if (!argv[0] || (is_word(argv[0], "perf") && !two_words)) {
		ht_help_overview(stderr, argv[0] ? argv[0] : "");
		return ht_error_usage("name a command");
	}
	snprintf(typed, sizeof(typed), "%s%s%s", argv[0], two_words ? " " : "",
		 two_words ? argv[1] : "");
	for (const struct ht_command *const *command = ht_commands; *command; command++) {
		if (*(*command)->name && ht_text_resembles(typed, (*command)->name))
			return ht_error_usage("unknown command '%s'; did you mean '%s'?", typed,
					      (*command)->name);
	}
	return ht_error_usage("unknown command '%s'; 'heaptally --help' lists them", typed);
}

static struct ht_error *check_operands(const struct ht_command *command, const struct ht_args *args)
{
	size_t most = args->child ? 0 : command->max_operands;
	const char *blank = *command->name ? " " : "";

	if (args->operands.count > most)
		return ht_error_usage("unexpected '%s'; usage: heaptally %s%s%s",
				      args->operands.items[most], command->name, blank,
				      command->operands);
	if (args->operands.count < command->min_operands && !args->child)
		return ht_error_usage("too few arguments; usage: heaptally %s%s%s", command->name,
				      blank, command->operands);
	return NULL;
}

static struct ht_error *run_command(struct ht_context *context, const struct ht_command *command,
				    const char *const argv[])
{
	ht_cleanup_free struct ht_options known = { 0 };

	context->command = command;
	HT_TRY(ht_command_options(command, &known));
	HT_TRY(ht_args_parse(&context->args, &known, argv, command->takes_child));
	if (ht_args_has(&context->args, &ht_option_help))
		return ht_help_command(stdout, command);
	HT_TRY(check_operands(command, &context->args));
	HT_TRY(ht_context_prepare(context));
	return command->run(context);
}

static struct ht_error *dispatch(struct ht_context *context, const char *const argv[])
{
	if (is_word(argv[0], "--version") || is_word(argv[0], "-V")) {
		ht_help_version(stdout);
		return NULL;
	}
	bool help = is_word(argv[0], "help");
	argv += help;

	for (const struct ht_command *const *command = ht_commands; *command; command++) {
		const char *const *rest = after_name(*command, argv);
		if (rest)
			return help ? ht_help_command(stdout, *command) :
				      run_command(context, *command, rest);
	}

	bool perf = is_word(argv[0], "perf");
	if (!asks_for_help(argv[perf]) && !(help && !argv[perf]))
		return unknown_command(argv);
	ht_help_overview(stdout, perf ? "perf" : "");
	return NULL;
}

static struct ht_error *run(struct ht_context *context, const char *const argv[])
{
	ht_scoped(ht_output) standard = { 0 };

	HT_TRY(ht_output_open(&standard, NULL));
	HT_TRY(dispatch(context, argv));
	return ht_output_commit(&standard);
}

int main(int argc, char *argv[])
{
	ht_scoped(ht_context) context = { 0 };

	// Both become failed writes, after which drafts are removed and children ended.
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
#ifdef HT_STATIC
	// Other name services are the host's shared libraries, which can crash a static program.
	__nss_configure_lookup("group", "files");
	__nss_configure_lookup("hosts", "files dns");
#endif

	ht_owned(ht_error) *error = run(&context, (const char *const *)argv + (argc > 0));
	if (!error) {
		ht_context_print_warnings(&context);
		return context.exit_code;
	}
	// A reader such as `head` that has seen enough is no fault, and changes no verdict.
	if (error->errnum == EPIPE)
		return context.exit_code;
	ht_context_say(&context, "error", error->message);
	return error->kind == HT_ERROR_USAGE ? HT_EXIT_USAGE : HT_EXIT_INPUT;
}
