#include "cli/context.h"

#include <libgen.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/help.h"
#include "heaptally/base/output.h"
#include "heaptally/base/pool.h"
#include "heaptally/base/text.h"

enum { MOST_JOBS = 256 };

static bool is_offered(const struct ht_command *command, const struct ht_format *format)
{
	return format && (format == &ht_formats[0] || (format->class & command->formats));
}

static struct ht_error *choose_format(struct ht_context *context)
{
	const struct ht_command *command = context->command;
	const char *name = ht_args_text(&context->args, &ht_option_format, NULL);
	const char *path = ht_args_text(&context->args, &ht_option_output, NULL);
	const struct ht_format *by_ending =
		path && command->formats ? ht_format_by_extension(path) : NULL;

	if (!name && by_ending)
		name = by_ending->name;
	if (!name)
		name = command->default_format ? command->default_format : ht_formats[0].name;
	context->format = ht_format_by_name(name);

	if (!is_offered(command, context->format)) {
		ht_scoped(ht_buffer) offered = { 0 };
		ht_help_add_formats(&offered, command, ", ");
		return ht_error_usage("no format '%s' here; --format takes %s", name,
				      ht_buffer_text(&offered));
	}
	if (context->format->binary && !path && isatty(STDOUT_FILENO))
		return ht_error_usage("%s is not for a terminal; name a file with -o", name);
	return NULL;
}

struct ht_error *ht_context_protect(const struct ht_context *context, const char *input)
{
	ht_vector_for_each(argument, &context->args.given) {
		if (argument->option->type == HT_OPTION_OUTPUT_FILE &&
		    ht_output_is_input(argument->text, input))
			return ht_error_usage("--%s would overwrite the input %s",
					      argument->option->name, argument->text);
	}
	return NULL;
}

/** An argument may hold more than its path: NAME=FILE, FILE@OFFSET, FILE@ADDRESS,FILE@ADDRESS. */
static struct ht_error *protect_argument(const struct ht_context *context, const char *text)
{
	const char *equals = strchr(text, '=');
	const char *piece = text;

	for (const char *at = strchr(text, '@'); at; at = strchr(at + 1, '@')) {
		ht_cleanup_free char *path = strndup(piece, (size_t)(at - piece));
		HT_TRY(path ? ht_context_protect(context, path) : &ht_out_of_memory);
		const char *end = at + 1 + strcspn(at + 1, ",@");
		if (*end == ',')
			piece = end + 1;
	}
	if (equals)
		HT_TRY(ht_context_protect(context, equals + 1));
	return ht_context_protect(context, text);
}

static bool find_folder(const char *path, struct stat *ret)
{
	char folder[PATH_MAX];

	snprintf(folder, sizeof(folder), "%s", path);
	return stat(dirname(folder), ret) == 0;
}

/** Neither file need exist yet. */
static bool is_same_output(const char *a, const char *b)
{
	struct stat folders[2];

	if (strcmp(a, b) == 0 || ht_output_is_input(a, b))
		return true;
	return strcmp(ht_path_tail(a, 1), ht_path_tail(b, 1)) == 0 && find_folder(a, &folders[0]) &&
	       find_folder(b, &folders[1]) && folders[0].st_dev == folders[1].st_dev &&
	       folders[0].st_ino == folders[1].st_ino;
}

static struct ht_error *check_distinct(const struct ht_args *args, const struct ht_argument *output)
{
	for (const struct ht_argument *other = args->given.items; other < output; other++) {
		if (other->option->type == HT_OPTION_OUTPUT_FILE &&
		    strcmp(other->text, "/dev/null") != 0 &&
		    is_same_output(other->text, output->text))
			return ht_error_usage("--%s and --%s both name %s", other->option->name,
					      output->option->name, output->text);
	}
	return NULL;
}

struct ht_error *ht_context_prepare(struct ht_context *context)
{
	const struct ht_args *args = &context->args;
	int64_t jobs = ht_args_integer(args, &ht_option_jobs, 0);

	context->jobs = jobs ? (unsigned)HT_MIN(jobs, MOST_JOBS) : ht_pool_core_count();
	context->started_seconds = ht_clock_seconds();
	ht_vector_for_each(operand, &args->operands)
		HT_TRY(protect_argument(context, *operand));
	ht_vector_for_each(argument, &args->given) {
		if (argument->option->type == HT_OPTION_INPUT_FILE)
			HT_TRY(protect_argument(context, argument->text));
		else if (argument->option->type == HT_OPTION_OUTPUT_FILE)
			HT_TRY(check_distinct(args, argument));
	}
	ht_vector_for_each(argument, &args->given) {
		if (argument->option->replaces_only)
			HT_TRY(ht_output_check_kind(argument->text,
						    argument->option->replaces_only));
	}
	return choose_format(context);
}

void ht_context_deinit(struct ht_context *context)
{
	ht_args_deinit(&context->args);
	ht_warnings_deinit(&context->warnings);
}

size_t ht_context_top(const struct ht_context *context, size_t for_people)
{
	int64_t top = ht_args_integer(&context->args, &ht_option_top, -1);

	if (top < 0 && context->format->most_rows)
		return context->format->most_rows;
	if (top < 0)
		return context->format->shows_all ? SIZE_MAX : for_people;
	return top ? (size_t)top : SIZE_MAX;
}

struct ht_error *ht_context_emit_to(struct ht_context *context, struct ht_report report,
				    const char *path, ht_write_fn *write)
{
	ht_scoped(ht_buffer) title = { 0 };
	ht_scoped(ht_output) output = { 0 };

	ht_buffer_printf(&title, "heaptally %s", context->command->name);
	ht_vector_for_each(operand, &context->args.operands)
		ht_buffer_printf(&title, " %s", ht_path_tail(*operand, 1));
	HT_TRY(ht_buffer_check(&title));
	if (!report.title)
		report.title = ht_buffer_text(&title);
	report.warnings = &context->warnings;

	HT_TRY(ht_result_check(report.result));
	HT_TRY(ht_output_open(&output, path));
	ht_context_print_warnings(context);
	report.style = ht_style_for(output.stream);
	HT_TRY(write(output.stream, &report));
	return ht_output_commit(&output);
}

struct ht_error *ht_context_emit(struct ht_context *context, struct ht_report report)
{
	if (context->format->reads_profile && report.profile)
		HT_TRY(ht_profile_name_all(report.profile));
	if (context->format->reads_profile && report.old_profile)
		HT_TRY(ht_profile_name_all(report.old_profile));
	return ht_context_emit_to(context, report,
				  ht_args_text(&context->args, &ht_option_output, NULL),
				  context->format->write);
}
