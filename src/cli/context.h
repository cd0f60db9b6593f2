/**
 * @file
 * What every command is handed: its arguments, and the way out for its report and its warnings.
 */
#ifndef HT_CLI_CONTEXT_H
#define HT_CLI_CONTEXT_H

#include "cli/options.h"
#include "heaptally/base/clock.h"
#include "heaptally/report/format.h"

enum ht_exit_code {
	HT_EXIT_DONE = 0,
	HT_EXIT_FINDING = 1,
	HT_EXIT_USAGE = 2,
	HT_EXIT_INPUT = 3,
	HT_EXIT_INCONCLUSIVE = 4,
};

struct ht_context {
	const struct ht_command *command;
	struct ht_args args;
	const struct ht_format *format;
	unsigned jobs;
	/** Whatever is added is printed, at the latest when the command ends. */
	struct ht_warnings warnings;
	/** For a command that ends without an error. */
	int exit_code;

	size_t warnings_printed;
	double started_seconds;
	double progress_seconds;
	bool progress_shown;
};

/** Settles the format and the jobs, and refuses an output that is also an input. */
struct ht_error *ht_context_prepare(struct ht_context *context);
void ht_context_deinit(struct ht_context *context);

/** How many rows to show: --top, else all for programs and @p for_people otherwise. */
size_t ht_context_top(const struct ht_context *context, size_t for_people);

/** Refuses if an output option names @p input: for inputs that the arguments do not show. */
struct ht_error *ht_context_protect(const struct ht_context *context, const char *input);

/** Writes the report in the chosen format to -o or standard output. Adds title and warnings. */
struct ht_error *ht_context_emit(struct ht_context *context, struct ht_report report);
/** Writes it, besides, to another file in another format. */
struct ht_error *ht_context_emit_to(struct ht_context *context, struct ht_report report,
				    const char *path, ht_write_fn *write);

/** Prints to standard error the warnings that were not printed yet. */
void ht_context_print_warnings(struct ht_context *context);
/** Prints "heaptally: LABEL: MESSAGE" to standard error, control characters made harmless. */
void ht_context_say(struct ht_context *context, const char *label, const char *message);

/** Shows a progress line, on a terminal and once the work is long. @p fraction < 0: unknown. */
void ht_context_progress(struct ht_context *context, const char *doing, const char *what,
			 double fraction);

/** How to draw on @p stream. */
struct ht_style ht_style_for(FILE *stream);

#endif
