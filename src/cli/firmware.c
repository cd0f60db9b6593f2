#include "heaptally/cli/firmware.h"

#include "heaptally/analyze/site.h"

const struct ht_option ht_option_elf = {
	.name = "elf",
	.letter = 'e',
	.type = HT_OPTION_INPUT_FILE,
	.value_name = "FILE[@OFFSET]",
	.help = "the firmware's ELF; may repeat. Without it, addresses stay bare",
	.repeats = true,
};

static const struct ht_option option_skip = {
	.name = "skip",
	.type = HT_OPTION_TEXT,
	.value_name = "PATTERN",
	.help = "one more allocation wrapper for sites to look past; may repeat",
	.repeats = true,
};

const struct ht_option_group ht_firmware_options = {
	"Firmware",
	HT_OPTIONS(&ht_option_elf, &option_skip),
};

struct ht_error *ht_firmware_open(struct ht_context *context, const struct ht_option *elf_option,
				  struct ht_firmware **ret)
{
	ht_owned(ht_firmware) *firmware = calloc(1, sizeof(*firmware));
	if (!firmware)
		return &ht_out_of_memory;

	(void)elf_option;
	HT_TRY(ht_stacks_create(&firmware->stacks));
	HT_TRY(ht_site_add_builtin_wrappers(&firmware->wrappers));
	for (const struct ht_argument *skip = NULL;
	     (skip = ht_args_next(&context->args, &option_skip, skip));)
		HT_TRY(ht_patterns_add(&firmware->wrappers, ht_span_of(skip->text)));
	*ret = ht_take(firmware);
	return NULL;
}

void ht_firmware_destroy(struct ht_firmware *firmware)
{
	if (!firmware)
		return;
	ht_stacks_destroy(firmware->stacks);
	ht_patterns_deinit(&firmware->wrappers);
	free(firmware);
}

struct ht_error *ht_firmware_check(struct ht_firmware *firmware, struct ht_context *context)
{
	(void)firmware;
	(void)context;
	return NULL;
}
