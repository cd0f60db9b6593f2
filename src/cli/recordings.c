#include "cli/recordings.h"

#include <string.h>
#include <sys/stat.h>

#include "cli/naming.h"
#include "heaptally/base/source.h"
#include "heaptally/perf/images/images.h"
#include "heaptally/perf/read/data.h"
#include "heaptally/perf/read/dump.h"
#include "heaptally/perf/read/text.h"

enum { PEEK_BYTES = 64 * 1024 };

/** A form of text that perf prints. The first row that recognizes an input reads it. */
static const struct text_form {
	enum ht_recording_form form;
	/** Is shown the start of the input, whose last line may be cut short. */
	bool (*recognize)(struct ht_span start);
	struct ht_error *(*read)(struct ht_recording *recording, struct ht_source *source);
} text_forms[] = {
	// The raw dump comes first: it ends in a report, and its lines resemble a script's.
	{ HT_FORM_RAW_DUMP, ht_perf_dump_recognize, ht_perf_dump_read },

	// A report comes before a script, since both may open with perf's header.
	{ HT_FORM_REPORT, ht_perf_report_recognize, ht_perf_report_read },
	{ HT_FORM_SCRIPT, ht_perf_script_recognize, ht_perf_script_read },

	{ 0 },
};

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

static struct ht_error *read_text(struct ht_recording *recording, struct ht_source *source)
{
	struct ht_span start = { 0 };

	HT_TRY(ht_source_decode_text(source));
	HT_TRY(ht_source_peek(source, PEEK_BYTES, &start));
	if (start.length == 0)
		return ht_error_input("%s: is empty", recording->name);
	for (const struct text_form *text = text_forms; text->read; text++) {
		if (text->recognize(start)) {
			recording->form = text->form;
			return text->read(recording, source);
		}
	}
	return ht_error_input("%s: is neither perf.data nor the text of perf script or perf report",
			      recording->name);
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

static struct ht_error *create_images(struct ht_perf_input *input, const struct ht_context *context,
				      const struct ht_source *source, unsigned needs)
{
	struct ht_stacks *stacks = input->recording->stacks;
	struct ht_perf_images_options options = {
		.with_source = (needs & HT_NEED_SOURCE) || context->format->reads_profile,
	};
	struct stat status;

	if (fstat(ht_source_plain_file(source), &status) == 0)
		options.search.recorded = status.st_mtime;
	HT_TRY(plan_search(&input->arena, &context->args, &options.search));
	HT_TRY(ht_naming_symbolizer(&input->arena, context, &options.symbolizer));
	HT_TRY(ht_perf_images_create(input->recording, &options, &input->images));
	stacks->namer = ht_perf_images_name;
	stacks->namer_context = input->images;
	return NULL;
}

static void show_progress(void *context, const char *name, double fraction)
{
	ht_context_progress(context, "reading", name, fraction);
}

static struct ht_error *read_input(struct ht_perf_input *input, struct ht_context *context,
				   struct ht_source *source, unsigned needs)
{
	struct ht_recording *recording = input->recording;
	struct ht_span start = { 0 };

	HT_TRY(ht_source_peek(source, HT_PERF_DATA_MAGIC_BYTES, &start));
	if (!ht_perf_data_recognize(start)) {
		HT_TRY(read_text(recording, source));
		if (recording->form != HT_FORM_RAW_DUMP)
			return NULL;
	}
	HT_TRY(create_images(input, context, source, needs));
	if (recording->form == HT_FORM_PERF_DATA) {
		const struct ht_perf_data_options options = {
			.no_callers = needs & HT_NEED_NO_CALLERS,
			.unwind = ht_perf_images_unwind,
			.unwind_context = input->images,
			.progress = show_progress,
			.progress_context = context,
		};
		HT_TRY(ht_perf_data_read(recording, source, &options));
	}
	return ht_perf_images_check_given(input->images);
}

static struct ht_error *open_source(const char *path, struct ht_source **ret)
{
	ht_scoped(ht_buffer) part = { 0 };
	struct stat status;

	ht_buffer_printf(&part, "%s/data", path);
	if (stat(ht_buffer_text(&part), &status) != 0 || !S_ISREG(status.st_mode))
		return ht_source_open(path, ret);
	return ht_error_input("%s: is a directory, as from 'perf record --threads' or '--kcore', "
			      "which is not read; give the text of 'perf script' instead",
			      path);
}

struct ht_error *ht_perf_input_open(struct ht_context *context, const char *path, unsigned needs,
				    struct ht_perf_input **ret)
{
	return ht_perf_input_open_as(context, path, NULL, needs, ret);
}

struct ht_error *ht_perf_input_open_as(struct ht_context *context, const char *path,
				       const char *name, unsigned needs, struct ht_perf_input **ret)
{
	ht_owned(ht_source) *source = NULL;
	ht_owned(ht_perf_input) *input = calloc(1, sizeof(*input));
	if (!input)
		return &ht_out_of_memory;

	HT_TRY(add_patterns(&context->args, &option_comm, &input->filter.comms));
	HT_TRY(add_patterns(&context->args, &option_dso, &input->filter.dsos));
	input->filter.event = ht_args_text(&context->args, &ht_option_event, NULL);

	HT_TRY(ht_context_protect(context, path));
	HT_TRY(open_source(path, &source));
	struct ht_recording *recording = NULL;
	HT_TRY(ht_recording_create(name ? name : ht_source_name(source), &input->filter,
				   &context->warnings, &recording));
	input->recording = recording;
	recording->keeps_times = needs & HT_NEED_TIMES;
	HT_TRY(read_input(input, context, source, needs));
	HT_TRY(ht_recording_finish(recording));
	*ret = ht_take(input);
	return NULL;
}

void ht_perf_input_destroy(struct ht_perf_input *input)
{
	if (!input)
		return;
	ht_perf_images_destroy(input->images);
	ht_recording_destroy(input->recording);
	ht_sample_filter_deinit(&input->filter);
	ht_arena_deinit(&input->arena);
	free(input);
}

struct ht_error *ht_perf_input_elf(struct ht_perf_input *input, uint32_t image, struct ht_elf **ret)
{
	*ret = NULL;
	return input->images ? ht_perf_images_elf(input->images, image, ret) : NULL;
}
