#include "cli/perf_capture.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "heaptally/base/signals.h"
#include "heaptally/base/text.h"

enum { FREQUENCY_HZ = 499 };

static const struct ht_option option_freq = {
	.name = "freq",
	.letter = 'F',
	.type = HT_OPTION_INTEGER,
	.value_name = "HZ",
	.help = "samples a second; default 499",
	.minimum = 1,
	.variable = "FREQ",
};

static const struct ht_option option_delay = {
	.name = "delay",
	.type = HT_OPTION_INTEGER,
	.value_name = "MS",
	.help = "let the command warm up for this many milliseconds first",
	.variable = "DELAY_MS",
};

static const struct ht_option option_duration = {
	.name = "duration",
	.type = HT_OPTION_REAL,
	.value_name = "SECONDS",
	.help = "stop the command after sampling this long; by default it runs to its end",
	.variable = "PROFILE_TIME",
};

static const struct ht_option option_call_graph = {
	.name = "call-graph",
	.type = HT_OPTION_TEXT,
	.value_name = "MODE",
	.help = "as for perf record: fp or dwarf[,BYTES], or none; default dwarf,16384",
};

static const struct ht_option option_keep = {
	.name = "keep",
	.type = HT_OPTION_OUTPUT_FILE,
	.value_name = "FILE",
	.help = "keep the recording in this file",
};

const struct ht_option_group ht_perf_capture_options = {
	"With -- COMMAND",
	HT_OPTIONS(&option_freq, &option_delay, &option_duration, &option_call_graph, &option_keep),
};

static void remove_recording(struct ht_perf_capture *capture)
{
	if (!capture->folder)
		return;
	if (capture->path)
		unlink(capture->path);
	rmdir(ht_take(capture->folder));
}

void ht_perf_capture_deinit(struct ht_perf_capture *capture)
{
	remove_recording(capture);
	ht_buffer_deinit(&capture->command);
	ht_buffer_deinit(&capture->ending);
	ht_arena_deinit(&capture->arena);
}

/** A recording that is kept starts out beside its place, so that it can take that place whole. */
static struct ht_error *choose_path(struct ht_perf_capture *capture, const char *kept)
{
	struct ht_arena *arena = &capture->arena;
	const char *temporary = getenv("TMPDIR");
	struct stat status;

	if (kept &&
	    (strcmp(kept, "-") == 0 || (stat(kept, &status) == 0 && !S_ISREG(status.st_mode))))
		return ht_error_usage("--keep takes a plain file, not %s", kept);
	const char *pattern = kept ? ht_arena_printf(arena, "%s.XXXXXX", kept) :
				     ht_arena_printf(arena, "%s/heaptally-XXXXXX",
						     temporary && *temporary ? temporary : "/tmp");
	char *folder = pattern ? ht_arena_copy(arena, pattern, strlen(pattern)) : NULL;
	if (!folder)
		return &ht_out_of_memory;
	if (!mkdtemp(folder))
		return ht_error_from_errno(errno, "cannot create %s", pattern);
	capture->folder = folder;
	capture->path = ht_arena_printf(arena, "%s/perf.data", folder);
	return capture->path ? NULL : &ht_out_of_memory;
}

static struct ht_error *describe(struct ht_perf_capture *capture, struct ht_context *context)
{
	const struct ht_perf_outcome *outcome = &capture->outcome;
	bool stopped = outcome->interrupted_by || outcome->timed_out;

	for (const char *const *word = context->args.child; *word; word++) {
		const char *mark = !**word || strpbrk(*word, " \t\n") ? "'" : "";
		ht_buffer_printf(&capture->command, "%s%s%s%s", capture->command.count ? " " : "",
				 mark, *word, mark);
	}
	if (stopped)
		ht_buffer_add_text(&capture->ending, outcome->interrupted_by ?
							     "interrupted" :
							     "stopped when the duration was over");
	else if (outcome->exit.signal)
		ht_buffer_printf(&capture->ending, "by signal %d (%s)", outcome->exit.signal,
				 strsignal(outcome->exit.signal));
	else
		ht_buffer_printf(&capture->ending, "with exit status %d", outcome->exit.status);
	HT_TRY(ht_buffer_check(&capture->command));
	HT_TRY(ht_buffer_check(&capture->ending));

	if (outcome->interrupted_by)
		context->exit_code = HT_SIGNAL_STATUS_BASE + outcome->interrupted_by;
	if (stopped || outcome->exit.status == 0)
		return NULL;
	context->exit_code = outcome->exit.status;
	return ht_warn(&context->warnings, "command-failed", "%s ended %s", context->args.child[0],
		       ht_buffer_text(&capture->ending));
}

/** Signals wait while the recording is read, so that none leaves it behind. */
static struct ht_error *read_recording(struct ht_perf_capture *capture, struct ht_context *context,
				       struct ht_perf_input **ret)
{
	const char *kept = ht_args_text(&context->args, &option_keep, NULL);
	const char *name = kept	 ?:
				   ht_arena_printf(&capture->arena, "the recording of %s",
						   ht_path_tail(context->args.child[0], 1));
	ht_scoped(ht_signals) signals = { 0 };

	ht_signals_postpone(&signals);
	struct ht_error *error =
		ht_perf_input_open(context, capture->path, name, HT_NEED_SOURCE, ret);
	if (kept && rename(capture->path, kept) != 0) {
		ht_error_destroy(error);
		error = ht_error_from_errno(errno, "cannot write %s", kept);
	}
	remove_recording(capture);
	return error;
}

struct ht_error *ht_perf_capture_run(struct ht_perf_capture *capture, struct ht_context *context,
				     struct ht_perf_input **ret)
{
	const struct ht_args *args = &context->args;

	HT_TRY(ht_context_protect(context, args->child[0]));
	HT_TRY(choose_path(capture, ht_args_text(args, &option_keep, NULL)));
	struct ht_perf_request request = {
		.argv = args->child,
		.output_path = capture->path,
		.event = ht_args_text(args, &ht_option_event, NULL),
		.call_graph = ht_args_text(args, &option_call_graph, "dwarf,16384"),
		.frequency_hz = (unsigned)HT_MIN(ht_args_integer(args, &option_freq, FREQUENCY_HZ),
						 INT32_MAX),
		.delay_seconds = (double)ht_args_integer(args, &option_delay, 0) / 1000,
		.duration_seconds = ht_args_real(args, &option_duration, 0),
		.passes_input = true,
	};
	HT_TRY(ht_perf_record(&request, &capture->outcome));
	HT_TRY(describe(capture, context));
	if (capture->outcome.wall_seconds < request.delay_seconds)
		return ht_error_input(
			"%s ended after %.0f ms, before sampling began; lower --delay "
			"or DELAY_MS",
			args->child[0], capture->outcome.wall_seconds * 1000);
	return read_recording(capture, context, ret);
}

struct ht_error *ht_perf_capture_refuse_options(const struct ht_args *args)
{
	for (const struct ht_option *const *option = ht_perf_capture_options.options; *option;
	     option++) {
		const char *given = ht_args_text(args, *option, NULL);

		// A variable that is set for other runs is no mistake in this one.
		if (given && !((*option)->variable && given == getenv((*option)->variable)))
			return ht_error_usage("--%s is for recording a command, given after --",
					      (*option)->name);
	}
	return NULL;
}
