#include "cli/recordings.h"

#include <string.h>
#include <sys/stat.h>

#include "cli/naming.h"

static const struct ht_option option_comm = {
	.name = "comm",
	.type = HT_OPTION_TEXT,
	.value_name = "NAME,...",
	.help = "count only threads of these names; * and ? match; may repeat",
	.repeats = true,
};

static const struct ht_option option_dso = {
	.name = "dso",
	.type = HT_OPTION_TEXT,
	.value_name = "NAME,...",
	.help = "count only samples in these programs or libraries; may repeat",
	.repeats = true,
};

const struct ht_option ht_option_event = {
	.name = "event",
	.type = HT_OPTION_TEXT,
	.value_name = "NAME",
	.help = "the event to count, when several were recorded; by default the first",
};

static const struct ht_option option_elf = {
	.name = "elf",
	.letter = 'e',
	.type = HT_OPTION_INPUT_FILE,
	.value_name = "FILE",
	.help = "a recorded program or library that has moved, or its unstripped build; may repeat",
	.repeats = true,
};

static const struct ht_option option_symfs = {
	.name = "symfs",
	.type = HT_OPTION_DIRECTORY,
	.value_name = "DIR",
	.help = "look for the recorded files below this folder, as in a sysroot",
};

static const struct ht_option option_buildid_dir = {
	.name = "buildid-dir",
	.type = HT_OPTION_DIRECTORY,
	.value_name = "DIR",
	.help = "perf's build-id cache; by default ~/.debug",
	.variable = "PERF_BUILDID_DIR",
};

static const struct ht_option option_kallsyms = {
	.name = "kallsyms",
	.type = HT_OPTION_INPUT_FILE,
	.value_name = "FILE",
	.help = "a copy of the recorded machine's /proc/kallsyms",
};

static const struct ht_option option_target = {
	.name = "target",
	.letter = 't',
	.type = HT_OPTION_TEXT,
	.value_name = "NAME",
	.help = "taken as by every command, but a recording says its own machine",
};

const struct ht_option_group ht_recording_options = {
	"Recording",
	HT_OPTIONS(&option_comm, &option_dso, &ht_option_event, &option_elf, &option_symfs,
		   &option_buildid_dir, &option_kallsyms, &ht_option_debug_dir,
		   &ht_option_debuginfod, &ht_option_symbolizer, &ht_option_prefix, &option_target,
		   &ht_option_source_root, &ht_option_prefix_map),
};

static struct ht_error *add_patterns(const struct ht_args *args, const struct ht_option *option,
				     struct ht_patterns *patterns)
{
	for (const struct ht_argument *use = NULL; (use = ht_args_next(args, option, use));) {
		HT_TRY(ht_patterns_add_list(patterns, use->text));
		// The comma may be part of one name.
		if (strchr(use->text, ','))
			HT_TRY(ht_patterns_add(patterns, ht_span_of(use->text)));
	}
	return NULL;
}

static struct ht_error *check_folder(const struct ht_args *args, const struct ht_option *option)
{
	const char *path = ht_args_text(args, option, NULL);
	struct stat status;

	if (path && (stat(path, &status) != 0 || !S_ISDIR(status.st_mode)))
		return ht_error_input("--%s %s is no folder", option->name, path);
	return NULL;
}

static struct ht_error *plan_search(struct ht_arena *arena, const struct ht_args *args,
				    struct ht_perf_search *search)
{
	const char *home = getenv("HOME");

	HT_TRY(check_folder(args, &option_symfs));
	search->symfs = ht_args_text(args, &option_symfs, NULL);
	search->kallsyms = ht_args_text(args, &option_kallsyms, NULL);
	search->cache = ht_args_text(args, &option_buildid_dir, NULL);
	if (!search->cache && home) {
		search->cache = ht_arena_printf(arena, "%s/.debug", home);
		if (!search->cache)
			return &ht_out_of_memory;
	}
	HT_TRY(ht_args_list(arena, args, &option_elf, &search->given, &search->given_count));
	return ht_naming_debug_search(arena, args, &search->debug);
}

static void show_progress(void *context, const char *name, double fraction)
{
	ht_context_progress(context, "reading", name, fraction);
}

static struct ht_error *read_with_images(struct ht_perf_input *input, struct ht_context *context,
					 struct ht_source *source, unsigned needs)
{
	struct ht_perf_images_options images = {
		.with_source = (needs & HT_NEED_SOURCE) || context->format->reads_profile,
	};
	struct ht_perf_data_options data = {
		.no_callers = needs & HT_NEED_NO_CALLERS,
		.progress = show_progress,
		.progress_context = context,
	};

	HT_TRY(plan_search(&input->arena, &context->args, &images.search));
	images.jobs = context->jobs;
	HT_TRY(ht_naming_symbolizer(&input->arena, context, &images.symbolizer));
	return ht_perf_input_read_with_images(input, source, &images, &data);
}

struct ht_error *ht_perf_input_open(struct ht_context *context, const char *path, const char *name,
				    unsigned needs, struct ht_perf_input **ret)
{
	ht_owned(ht_source) *source = NULL;
	ht_owned(ht_perf_input) *input = calloc(1, sizeof(*input));
	if (!input)
		return &ht_out_of_memory;

	HT_TRY(add_patterns(&context->args, &option_comm, &input->filter.comms));
	HT_TRY(add_patterns(&context->args, &option_dso, &input->filter.dsos));
	input->filter.event = ht_args_text(&context->args, &ht_option_event, NULL);

	HT_TRY(ht_context_protect(context, path));
	HT_TRY(ht_perf_source_open(path, &source));
	struct ht_recording *recording = NULL;
	HT_TRY(ht_recording_create(name ? name : ht_source_name(source), &input->filter,
				   &context->warnings, &recording));
	input->recording = recording;
	recording->keeps_times = needs & HT_NEED_TIMES;
	HT_TRY(ht_perf_input_read_text(input, source));
	if (ht_perf_has_offsets(recording))
		HT_TRY(read_with_images(input, context, source, needs));
	HT_TRY(ht_recording_finish(recording));
	*ret = ht_take(input);
	return NULL;
}
