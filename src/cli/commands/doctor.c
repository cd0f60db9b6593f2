#include "heaptally/view/doctor.h"
#include "cli/firmware.h"
#include "heaptally/base/output.h"
#include "heaptally/rtos/table.h"

static const struct ht_option option_lines = {
	.name = "lines",
	.type = HT_OPTION_FLAG,
	.help = "print only the lines to add",
};

static struct ht_error *read_file(const char *path, struct ht_config *config,
				  const struct ht_rtos **ret)
{
	ht_owned(ht_source) *source = NULL;

	HT_TRY(ht_source_open_text(path, &source));
	HT_TRY(ht_config_read(source, config));
	for (const struct ht_rtos *const *rtos = ht_rtos_table; *rtos; rtos++) {
		const struct ht_setup *setup = (*rtos)->setup;
		if (setup && ht_config_test(config, setup->recognize) == HT_TRUE) {
			*ret = *rtos;
			return ht_config_add_defaults(config, setup);
		}
	}
	return ht_error_input(
		"%s is not the configuration of an RTOS that doctor knows; 'heaptally "
		"doctor --help' lists them",
		ht_source_name(source));
}

/** @p rtos is NULL if no file has told it. */
static struct ht_error *read_elf(struct ht_context *context, struct ht_config *built,
				 const struct ht_rtos **rtos)
{
	const char *usual = ht_rtos_table[0]->name;
	ht_owned(ht_firmware) *firmware = NULL;

	HT_TRY(ht_firmware_open(context, &ht_option_elf, &firmware));
	for (const struct ht_rtos *const *row = ht_rtos_table; *row; row++) {
		const struct ht_setup *setup = (*row)->setup;
		if (!setup || !setup->read_program || (*rtos && *rtos != *row))
			continue;
		HT_TRY(setup->read_program(&firmware->program, built));
		if (built->values.count) {
			*rtos = *row;
			return NULL;
		}
	}
	const char *path = firmware->program.images.items[0].elf->path;
	if (*rtos)
		return ht_warn(&context->warnings, "config-unchecked",
			       "%s shows no options of %s, so only the configuration was checked",
			       path, (*rtos)->name);
	return ht_error_input("%s shows no build options: it is stripped, or not %s. Give the "
			      "build's configuration file",
			      path, usual);
}

static struct ht_error *print_lines(const struct ht_args *args,
				    const struct ht_diagnosis *diagnosis)
{
	ht_scoped(ht_buffer) lines = { 0 };
	ht_scoped(ht_output) output = { 0 };

	ht_diagnosis_add_lines(&lines, diagnosis);
	HT_TRY(ht_buffer_check(&lines));
	HT_TRY(ht_output_open(&output, ht_args_text(args, &ht_option_output, NULL)));
	// The file that these are appended to may lack its last line end.
	if (lines.count)
		fprintf(output.stream, "\n%s", ht_buffer_text(&lines));
	return ht_output_commit(&output);
}

static struct ht_error *run_doctor(struct ht_context *context)
{
	const struct ht_args *args = &context->args;
	bool has_file = args->operands.count > 0;
	const struct ht_rtos *rtos = NULL;
	ht_scoped(ht_config) config = { 0 };
	ht_scoped(ht_config) built = { .partial = true };
	ht_scoped(ht_diagnosis) diagnosis = { 0 };
	ht_owned(ht_result) *result = NULL;

	if (ht_args_has(args, &option_lines) && ht_args_has(args, &ht_option_format))
		return ht_error_usage(
			"--lines is a format of its own, so it goes without --format");
	if (has_file)
		HT_TRY(read_file(args->operands.items[0], &config, &rtos));
	if (ht_args_has(args, &ht_option_elf))
		HT_TRY(read_elf(context, &built, &rtos));
	if (!rtos)
		return ht_error_usage("give the build's .config, its ELF with -e, or both");
	if (has_file)
		HT_TRY(ht_config_compare(&config, &built, rtos->setup, &context->warnings));
	HT_TRY(ht_diagnose(rtos, has_file ? &config : &built, &diagnosis));
	if (ht_args_has(args, &option_lines))
		return print_lines(args, &diagnosis);
	HT_TRY(ht_doctor_report(&diagnosis, &result));
	return ht_context_emit(context, (struct ht_report){ .result = result });
}

const struct ht_command ht_command_doctor = {
	.name = "doctor",
	.operands = "[CONFIG]",
	.summary = "what a build can tell, and the options that it lacks",
	.description = "Reads a NuttX .config or defconfig, or an ESP-IDF sdkconfig. It says what "
		       "heaptally can learn from that build, and prints the lines to add, with those "
		       "that they depend on. A NuttX ELF alone shows some of the options. Given both, "
		       "it warns if the ELF was built with other options.",
	.examples = {
		{ "what this build can tell, and why not more", "doctor .config" },
		{ "only the lines, to append to .config", "doctor .config --lines" },
		{ "firmware that someone else built", "doctor -e nuttx" },
	},
	.options = HT_OPTIONS(&option_lines),
	.groups = HT_OPTION_GROUPS(&ht_firmware_options),
	.max_operands = 1,
	.formats = HT_FORMATS_RESULT,
	.run = run_doctor,
};
