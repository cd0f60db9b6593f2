#include "cli/firmware.h"

#include "cli/naming.h"
#include "heaptally/rtos/table.h"

const struct ht_option ht_option_elf = {
	.name = "elf",
	.alias = "elffile",
	.letter = 'e',
	.type = HT_OPTION_INPUT_FILE,
	.value_name = "FILE[@OFFSET]",
	.help = "the firmware's ELF; may repeat. Without it, addresses stay bare",
	.repeats = true,
};

static const struct ht_option option_target = {
	.name = "target",
	.letter = 't',
	.type = HT_OPTION_INPUT_FILE,
	.value_name = "NAME|FILE",
	.help = "a built-in target or a target file, in place of the ELF's own",
};

static const struct ht_option option_skip = {
	.name = "skip",
	.type = HT_OPTION_TEXT,
	.value_name = "PATTERN",
	.help = "one more allocation wrapper for sites to look past; may repeat",
	.repeats = true,
};

static const struct ht_option option_debug_file = {
	.name = "debug-file",
	.type = HT_OPTION_INPUT_FILE,
	.value_name = "FILE",
	.help = "the separate debug information of the first ELF",
};

const struct ht_option_group ht_firmware_options = {
	"Firmware",
	HT_OPTIONS(&ht_option_elf, &ht_option_prefix, &option_target, &option_skip,
		   &ht_option_symbolizer, &ht_option_source_root, &ht_option_prefix_map,
		   &option_debug_file, &ht_option_debug_dir, &ht_option_debuginfod),
};

static struct ht_error *read_options(struct ht_arena *arena, const struct ht_context *context,
				     const struct ht_option *elf_option,
				     struct ht_program_options *options)
{
	const struct ht_args *args = &context->args;

	options->target = ht_args_text(args, &option_target, NULL);
	options->jobs = context->jobs;
	options->symbolizer.debug_option = ht_rtos_table[0]->advice.debug_info;
	if (elf_option == &ht_option_elf)
		options->debug.file = ht_args_text(args, &option_debug_file, NULL);
	HT_TRY(ht_naming_debug_search(arena, args, &options->debug));
	HT_TRY(ht_naming_symbolizer(arena, context, &options->symbolizer));
	return ht_args_list(arena, args, elf_option, &options->elfs, &options->elf_count);
}

static struct ht_error *collect_wrappers(struct ht_firmware *firmware, const struct ht_args *args)
{
	HT_TRY(ht_wrappers_add_builtin(&firmware->wrappers, ht_rtos_table));
	ht_vector_for_each(pattern, &firmware->program.target->wrappers)
		HT_TRY(ht_patterns_add(&firmware->wrappers.all, ht_span_of(*pattern)));
	for (const struct ht_argument *skip = NULL;
	     (skip = ht_args_next(args, &option_skip, skip));)
		HT_TRY(ht_patterns_add(&firmware->wrappers.all, ht_span_of(skip->text)));
	return NULL;
}

struct ht_error *ht_firmware_open_styled(struct ht_context *context,
					 const struct ht_option *elf_option,
					 enum ht_name_style name_style, struct ht_firmware **ret)
{
	struct ht_program_options options = { .symbolizer.name_style = name_style };
	ht_owned(ht_firmware) *firmware = calloc(1, sizeof(*firmware));
	if (!firmware)
		return &ht_out_of_memory;

	HT_TRY(ht_stacks_create(&firmware->stacks));
	HT_TRY(read_options(&firmware->arena, context, elf_option, &options));
	HT_TRY(ht_program_open(&firmware->program, &options, firmware->stacks, &context->warnings));
	firmware->options = options;
	HT_TRY(collect_wrappers(firmware, &context->args));
	*ret = ht_take(firmware);
	return NULL;
}

struct ht_error *ht_firmware_open(struct ht_context *context, const struct ht_option *elf_option,
				  struct ht_firmware **ret)
{
	return ht_firmware_open_styled(context, elf_option, HT_NAMES_FULL, ret);
}

void ht_firmware_destroy(struct ht_firmware *firmware)
{
	if (!firmware)
		return;
	ht_program_deinit(&firmware->program);
	ht_stacks_destroy(firmware->stacks);
	ht_wrappers_deinit(&firmware->wrappers);
	ht_arena_deinit(&firmware->arena);
	free(firmware);
}

struct ht_error *ht_firmware_check(struct ht_firmware *firmware, struct ht_context *context)
{
	return ht_program_check(&firmware->program, &context->warnings, &firmware->mismatch);
}
