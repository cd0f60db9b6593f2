#include "heaptally/view/crashes.h"
#include "cli/ci_output.h"
#include "cli/crash_files.h"
#include "cli/explainer.h"
#include "heaptally/base/output.h"

enum { SHOWN_BUGS = 20 };

static const struct ht_option option_elf_dir = {
	.name = "elf-dir",
	.type = HT_OPTION_DIRECTORY,
	.value_name = "DIR",
	.help = "a folder of builds, from which each log's own is chosen",
};

static const struct ht_option option_known = {
	.name = "known",
	.type = HT_OPTION_INPUT_FILE,
	.value_name = "FILE",
	.help = "exit with 1 if a crash has a signature that FILE lacks",
	.repeats = true,
};

static const struct ht_option option_write_known = {
	.name = "write-known",
	.type = HT_OPTION_OUTPUT_FILE,
	.value_name = "FILE",
	.help = "accept today's signatures",
	.replaces_only = "known-crashes",
};

static struct ht_error *read_known(const struct ht_args *args, struct ht_intern *known)
{
	for (const struct ht_argument *file = NULL;
	     (file = ht_args_next(args, &option_known, file));) {
		ht_owned(ht_source) *source = NULL;
		HT_TRY(ht_source_open_text(file->text, &source));
		HT_TRY(ht_known_crashes_read(source, known));
	}
	return NULL;
}

static struct ht_error *write_known(const char *path, const struct ht_crash_groups *groups)
{
	ht_scoped(ht_output) output = { 0 };

	HT_TRY(ht_output_open(&output, path));
	HT_TRY(ht_known_crashes_write(groups, output.stream));
	return ht_output_commit(&output);
}

static struct ht_error *warn_of_bare_groups(struct ht_context *context,
					    const struct ht_crash_groups *groups)
{
	ht_vector_for_each(group, groups) {
		if (!group->portable && group->example->frames.count)
			return ht_warn(
				&context->warnings, "unnamed-crashes", "crashes without %s",
				group->example->findings.site ?
					"a frame that is sure are grouped only within a build" :
					"names are grouped only within a build; give each one's "
					"ELF with -e or --elf-dir");
	}
	return NULL;
}

static struct ht_error *emit(struct ht_context *context, const struct ht_crashes_query *query)
{
	ht_owned(ht_result) *result = NULL;

	HT_TRY(ht_crashes_report(query, &result));
	if (query->has_known && query->groups->new_count)
		context->exit_code = HT_EXIT_FINDING;
	else if (query->has_known && (query->unread_count || query->file_count == 0))
		context->exit_code = HT_EXIT_INCONCLUSIVE;
	return ht_emit_for_ci(context, (struct ht_report){ .result = result });
}

static struct ht_error *run_crashes(struct ht_context *context)
{
	const struct ht_args *args = &context->args;
	const char *elf_folder = ht_args_text(args, &option_elf_dir, NULL);
	const char *new_known = ht_args_text(args, &option_write_known, NULL);
	ht_owned(ht_firmware) *firmware = NULL;
	ht_owned(ht_explainer) *explainer = NULL;
	ht_scoped(ht_intern) known = { 0 };
	ht_scoped(ht_crash_groups) groups = { 0 };

	if (elf_folder && ht_args_has(args, &ht_option_elf))
		return ht_error_usage("give either --elf or --elf-dir, not both");
	HT_TRY(read_known(args, &known));
	HT_TRY(ht_firmware_open(context, &ht_option_elf, &firmware));
	HT_TRY(ht_firmware_explainer(firmware, context, elf_folder, &explainer));

	ht_scoped(ht_crash_files) files = { context, firmware->stacks, explainer };
	ht_vector_for_each(path, &args->operands)
		HT_TRY(ht_crash_files_read(&files, *path));
	if (new_known && files.file_count == 0)
		return ht_error_input("no log or core was read from %s, so %s is not written",
				      args->operands.items[0], new_known);
	if (files.file_count == 0)
		HT_TRY(ht_warn(&context->warnings, "unread-file", "no log or core was found in %s",
			       args->operands.items[0]));
	HT_TRY(ht_crashes_group(&files.crashes, firmware->stacks, &known, &groups));
	HT_TRY(warn_of_bare_groups(context, &groups));
	if (new_known)
		HT_TRY(write_known(new_known, &groups));

	struct ht_crashes_query query = {
		&files.crashes,
		&groups,
		firmware->stacks,
		files.file_count,
		files.unread_count,
		ht_args_has(args, &option_known),
		ht_context_top(context, SHOWN_BUGS),
	};
	return emit(context, &query);
}

const struct ht_command ht_command_crashes = {
	.name = "crashes",
	.operands = "INPUT...",
	.summary = "explain crashes, and group many into a list of bugs",
	.description = "Reads console logs, cores, and folders of them; each file is a run of its own. "
		       "Says for each crash what happened, in which task and at which line, and groups "
		       "the crashes by a signature that outlives a rebuild. It knows the reports of "
		       "NuttX, PX4, ESP-IDF, Zephyr, Mbed OS, RT-Thread and AddressSanitizer. Exits with "
		       "0, unless --known lacks a signature.",
	.examples = {
		{ "explain a crash", "crashes console.log -e nuttx" },
		{ "the bugs behind a folder of logs", "crashes logs --elf-dir builds -o bugs.html" },
		{ "fail on a new kind of crash", "crashes logs -e nuttx --known crashes.known --junit crashes.xml" },
	},
	.options = HT_OPTIONS(&option_elf_dir, &option_known, &option_write_known, &ht_option_junit, &ht_option_markdown),
	.groups = HT_OPTION_GROUPS(&ht_firmware_options),
	.min_operands = 1,
	.max_operands = HT_ANY_NUMBER,
	.formats = HT_FORMATS_RESULT,
	.run = run_crashes,
};
