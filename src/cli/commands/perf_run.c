#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/arms.h"
#include "cli/recordings.h"
#include "heaptally/base/output.h"
#include "heaptally/base/text.h"
#include "heaptally/capture/perf.h"
#include "heaptally/perf/read/run_file.h"
#include "heaptally/report/format.h"

enum { FREQUENCY_HZ = 1999 };

static const struct ht_option option_cell = {
	.name = "cell",
	.type = HT_OPTION_TEXT,
	.value_name = "CELL",
	.help = "a name for the workload",
};

static const struct ht_option option_arm = {
	.name = "arm",
	.type = HT_OPTION_TEXT,
	.value_name = "NAME=COMMAND",
	.help = "an arm to record; may repeat",
	.repeats = true,
};

static const struct ht_option option_directory = {
	.name = "directory",
	.letter = 'd',
	.type = HT_OPTION_DIRECTORY,
	.value_name = "DIR",
	.help = "where RUNS.jsonl and perf/ go; by default here",
};

static const struct ht_option option_frequency = {
	.name = "freq",
	.alias = "frequency",
	.letter = 'F',
	.type = HT_OPTION_INTEGER,
	.value_name = "HZ",
	.help = "samples a second; default 1999",
	.minimum = 1,
};

static const struct ht_option option_call_graph = {
	.name = "call-graph",
	.type = HT_OPTION_CHOICE,
	.value_name = "fp|dwarf|lbr|none",
	.help = "how perf finds callers; default fp, which is all that kfault needs",
};

static const struct ht_option option_event = {
	.name = "event",
	.type = HT_OPTION_TEXT,
	.value_name = "NAME",
	.help = "what to sample; by default cycles, or cpu-clock where there are no counters",
};

struct session {
	struct ht_context *context;
	const char *directory;
	const char *run_file;
	/** Their paths are from the directory until they are recorded. */
	struct ht_arms arms;
	HT_VECTOR(struct ht_command_words) commands;
};

static void session_deinit(struct session *session)
{
	ht_arms_deinit(&session->arms);
	ht_vector_deinit(&session->commands);
}

/** Names go into file names and JSON. */
static struct ht_error *check_name(const char *what, const char *name)
{
	bool fit = *name;

	for (const char *rest = name; *rest && fit;) {
		uint32_t character = ht_text_next(&rest);
		fit = character != '/' && character != HT_REPLACEMENT_CHARACTER &&
		      !ht_text_is_control(character);
	}
	return fit ? NULL :
		     ht_error_usage("'%s' cannot name %s: it must be text without a '/'", name,
				    what);
}

static struct ht_error *plan_arm(struct session *session, const char *cell, const char *text)
{
	struct ht_arena *arena = &session->arms.arena;
	size_t length = strcspn(text, "=");
	struct ht_command_words words;

	if (!text[length])
		return ht_error_usage("--arm takes NAME=COMMAND, not '%s'", text);
	struct ht_arm arm = { cell, ht_arena_copy(arena, text, length), NULL, text + length + 1,
			      HT_USAGE_UNKNOWN };
	if (!arm.name || !(arm.path = ht_arena_printf(arena, HT_PROFILE_PLACE, cell, arm.name)))
		return &ht_out_of_memory;
	HT_TRY(check_name("an arm", arm.name));
	if (ht_arms_find(&session->arms, cell, arm.name))
		return ht_error_usage("two arms are named '%s'", arm.name);

	struct ht_error *error = ht_command_words_split(arm.command, arena, &words);
	if (error)
		return ht_error_wrap(error, "the command of %s", arm.name);
	HT_TRY(ht_vector_push(&session->commands, words));
	return ht_vector_push(&session->arms, arm);
}

static struct ht_error *plan(struct session *session)
{
	const struct ht_args *args = &session->context->args;
	const char *cell = ht_args_text(args, &option_cell, NULL);
	size_t baseline = 0;

	if (!cell || !ht_args_has(args, &option_arm))
		return ht_error_usage("give --cell CELL, and --arm NAME=COMMAND for each arm");
	HT_TRY(check_name("a cell", cell));
	for (const struct ht_argument *use = NULL; (use = ht_args_next(args, &option_arm, use));)
		HT_TRY(plan_arm(session, cell, use->text));
	session->directory = ht_args_text(args, &option_directory, ".");
	if (!*session->directory)
		return ht_error_usage("--directory is empty");
	session->run_file =
		ht_arena_printf(&session->arms.arena, "%s/RUNS.jsonl", session->directory);
	if (!session->run_file)
		return &ht_out_of_memory;
	return ht_arms_baseline(session->context, &session->arms, &baseline);
}

static struct ht_error *load_runs(const struct session *session, struct ht_buffer *ret)
{
	return access(session->run_file, F_OK) == 0 ? ht_run_file_load(session->run_file, ret) :
						      NULL;
}

/** Before any time is spent: the run file must be sound, and no other arm's profile at risk. */
static struct ht_error *check_earlier_runs(struct session *session)
{
	ht_scoped(ht_buffer) text = { 0 };
	ht_scoped(ht_arms) earlier = { 0 };

	HT_TRY(ht_context_protect(session->context, session->run_file));
	HT_TRY(load_runs(session, &text));
	HT_TRY(ht_run_file_parse(session->run_file, (struct ht_span){ text.items, text.count },
				 &earlier));
	ht_vector_for_each(other, &earlier) {
		ht_buffer_clear(&text);
		ht_buffer_printf(&text, HT_PROFILE_PLACE, other->cell, other->name);
		ht_vector_for_each(arm, &session->arms) {
			if (strcmp(arm->cell, other->cell) != 0 &&
			    strcmp(arm->path, ht_buffer_text(&text)) == 0)
				return ht_error_usage(
					"%s belongs to the cell %s; choose other names", arm->path,
					other->cell);
		}
	}
	return ht_buffer_check(&text);
}

static struct ht_error *make_directories(struct session *session)
{
	char *path = ht_arena_printf(&session->arms.arena, "%s/perf/", session->directory);
	if (!path)
		return &ht_out_of_memory;

	for (char *slash = path; (slash = strchr(slash + 1, '/'));) {
		*slash = '\0';
		if (mkdir(path, 0777) != 0 && errno != EEXIST)
			return ht_error_from_errno(errno, "cannot make %s", path);
		*slash = '/';
	}
	return NULL;
}

static double seconds_of(struct timeval time)
{
	return (double)time.tv_sec + (double)time.tv_usec / 1e6;
}

static struct ht_error *measure(const struct ht_args *args, const struct ht_command_words *words,
				const char *draft, struct ht_usage *ret)
{
	struct ht_perf_request request = {
		.argv = words->argv,
		.variables = words->variables,
		.output_path = draft,
		.event = ht_args_text(args, &option_event, NULL),
		.call_graph = ht_args_text(args, &option_call_graph, "fp"),
		.frequency_hz = (unsigned)HT_MIN(
			ht_args_integer(args, &option_frequency, FREQUENCY_HZ), INT_MAX),
	};
	struct ht_perf_outcome outcome;

	HT_TRY(ht_perf_record(&request, &outcome));
	if (outcome.interrupted_by || outcome.exit.status)
		unlink(draft);
	// Dying of the signal is what tells a calling script to stop too.
	if (outcome.interrupted_by)
		raise(outcome.interrupted_by);
	if (outcome.exit.signal)
		return ht_error_input("%s died: %s", words->argv[0],
				      strsignal(outcome.exit.signal));
	if (outcome.exit.status)
		return ht_error_input("%s failed with exit code %d", words->argv[0],
				      outcome.exit.status);

	const struct rusage *usage = &outcome.exit.usage;
	*ret = (struct ht_usage){
		.cpu_seconds = seconds_of(usage->ru_utime) + seconds_of(usage->ru_stime),
		.user_seconds = seconds_of(usage->ru_utime),
		.system_seconds = seconds_of(usage->ru_stime),
		.wall_seconds = outcome.wall_seconds,
		.minor_faults = usage->ru_minflt,
		.peak_resident_bytes = (int64_t)usage->ru_maxrss * 1024,
	};
	return NULL;
}

/** The text keeps its names after the programs are rebuilt, and on other machines. */
static struct ht_error *save_text(const char *data_path, const char *text_path)
{
	const char *const argv[] = { "perf",	"report",	 "-i",		data_path,
				     "--stdio", "--no-children", "-g",		"none",
				     "--sort",	"dso,sym",	 "--no-inline", NULL };
	ht_scoped(ht_buffer) text = { 0 };
	ht_scoped(ht_output) output = { 0 };

	unlink(text_path);
	HT_TRY(ht_process_run(argv, ht_span_of(""), &text));
	HT_TRY(ht_output_open(&output, text_path));
	fputs(ht_buffer_text(&text), output.stream);
	return ht_output_commit(&output);
}

static struct ht_error *add_run(const struct session *session, const struct ht_arm *arm)
{
	ht_scoped(ht_buffer) earlier = { 0 };
	ht_scoped(ht_output) output = { 0 };

	HT_TRY(load_runs(session, &earlier));
	HT_TRY(ht_output_open(&output, session->run_file));
	fputs(ht_buffer_text(&earlier), output.stream);
	ht_run_file_write(output.stream, arm);
	return ht_output_commit(&output);
}

static struct ht_error *record_arm(struct session *session, size_t index)
{
	struct ht_arm *arm = &session->arms.items[index];
	struct ht_arena *arena = &session->arms.arena;
	const char *path = ht_arena_printf(arena, "%s/%s", session->directory, arm->path);
	const char *draft = path ? ht_arena_printf(arena, "%s.part", path) : NULL;
	const char *text_path = draft ? ht_arena_printf(arena, "%s.txt", path) : NULL;
	if (!text_path)
		return &ht_out_of_memory;

	if (isatty(STDERR_FILENO))
		ht_context_say(session->context, "recording", arm->name);
	unlink(draft);
	struct ht_error *error = measure(&session->context->args, &session->commands.items[index],
					 draft, &arm->usage);
	if (error)
		return ht_error_wrap(error, "arm %s", arm->name);
	if (rename(draft, path) != 0)
		return ht_error_from_errno(errno, "cannot write %s", path);
	HT_TRY(add_run(session, arm));
	arm->path = path;

	ht_owned(ht_error) *no_text = save_text(path, text_path);
	if (no_text)
		return ht_warn(&session->context->warnings, "no-report-text",
			       "%s was not written: %s", text_path, no_text->message);
	return NULL;
}

static struct ht_error *run(struct ht_context *context)
{
	ht_scoped(ht_bucket_rules) rules = { 0 };
	ht_scoped(session) session = { .context = context };

	HT_TRY(plan(&session));
	HT_TRY(ht_arms_load_rules(context, &rules));
	HT_TRY(check_earlier_runs(&session));
	HT_TRY(make_directories(&session));
	for (size_t i = 0; i < session.arms.count; i++)
		HT_TRY(record_arm(&session, i));
	return ht_arms_report(context, &session.arms, &rules);
}

const struct ht_command ht_command_perf_run = {
	.name = "perf run",
	.operands = "--cell CELL --arm NAME=COMMAND...",
	.summary = "record several arms under perf, and compare them",
	.description = "Runs each arm's command under 'perf record', adds its resource usage to "
		       "RUNS.jsonl, keeps its profile in perf/, and reports as 'perf buckets' does. "
		       "COMMAND is split into words without a shell: quotes work, and it may start "
		       "with VAR=VALUE settings. What it prints goes to standard error.",
	.examples = {
		{ "one program with two allocators",
		  "perf run --cell c --arm libc=./a --arm 'mi=LD_PRELOAD=./mi.so ./a'" },
		{ "two builds, kept in a directory",
		  "perf run -d runs --cell big --arm old=./old --arm new=./new" },
	},
	.options = HT_OPTIONS(&option_cell, &option_arm, &option_directory, &option_frequency,
			      &option_call_graph, &option_event),
	.groups = HT_OPTION_GROUPS(&ht_bucket_options, &ht_recording_options),
	.formats = HT_FORMATS_RESULT,
	.run = run,
};
