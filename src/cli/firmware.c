#include "cli/firmware.h"

#include <string.h>
#include <unistd.h>

#include "cli/naming.h"
#include "heaptally/analyze/site.h"
#include "heaptally/base/buffer.h"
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

static struct ht_error *open_images(struct ht_firmware *firmware, const struct ht_args *args,
				    const struct ht_option *elf_option)
{
	struct ht_debug_search search = { 0 };

	HT_TRY(ht_naming_debug_search(&firmware->arena, args, &search));
	if (elf_option == &ht_option_elf)
		search.file = ht_args_text(args, &option_debug_file, NULL);
	for (const struct ht_argument *elf = NULL; (elf = ht_args_next(args, elf_option, elf));) {
		HT_TRY(ht_images_open(&firmware->images, elf->text, &search));
		search.file = NULL;
	}
	return NULL;
}

static struct ht_error *check_images_agree(const struct ht_images *images,
					   struct ht_warnings *warnings)
{
	ht_vector_for_each(image, images) {
		for (const struct ht_loaded_image *other = images->items; other < image; other++) {
			if (other->elf->machine != image->elf->machine)
				return ht_error_usage("%s and %s are for different machines",
						      other->elf->path, image->elf->path);
			if (ht_image_is_adrift(image) || ht_image_is_adrift(other) ||
			    !ht_images_overlap(image, other))
				continue;
			HT_TRY(ht_warn(warnings, "images-overlap",
				       "%s and %s have code at the same addresses, where the first "
				       "is used. Give a load offset with -e FILE@OFFSET",
				       other->elf->path, image->elf->path));
		}
	}
	return NULL;
}

static struct ht_error *check_prefix(const struct ht_elf *elf, const struct ht_target *own,
				     const char *prefix, struct ht_warnings *warnings)
{
	ht_owned(ht_target) *implied = NULL;

	HT_TRY(ht_target_for_prefix(prefix, &implied));
	if (implied->machines.count == 0 || ht_target_has_machine(implied, elf->machine))
		return NULL;
	return ht_warn(warnings, "prefix-mismatch",
		       "the toolchain prefix %s is for another machine than %s, whose target is %s",
		       prefix, elf->path, own->name);
}

static struct ht_error *choose_target(struct ht_firmware *firmware, struct ht_context *context)
{
	const char *prefix = ht_args_text(&context->args, &ht_option_prefix, "");
	const char *chosen = ht_args_text(&context->args, &option_target, NULL);
	const struct ht_elf *elf = firmware->images.count ? firmware->images.items[0].elf : NULL;

	HT_TRY(elf ? ht_target_for_elf(elf, &firmware->target) :
		     ht_target_for_prefix(prefix, &firmware->target));
	if (elf && *prefix)
		HT_TRY(check_prefix(elf, firmware->target, prefix, &context->warnings));
	if (!chosen)
		return NULL;

	HT_TRY(ht_target_override(firmware->target, chosen));
	if (!elf || firmware->target->machines.count == 0 ||
	    ht_target_has_machine(firmware->target, elf->machine))
		return NULL;
	// Reading one machine's instructions as another's would only accuse the ELF.
	firmware->target->isa = HT_ISA_NONE;
	return ht_warn(&context->warnings, "target-mismatch",
		       "the target %s is for another machine than %s, so frames are not checked",
		       chosen, elf->path);
}

static bool has_addr2line(const char *prefix)
{
	const char *folders = getenv("PATH");
	ht_scoped(ht_buffer) path = { 0 };

	if (strchr(prefix, '/'))
		return true;
	while (folders && *folders) {
		size_t length = strcspn(folders, ":");
		ht_buffer_clear(&path);
		ht_buffer_printf(&path, "%.*s/%saddr2line", (int)length, folders, prefix);
		if (access(ht_buffer_text(&path), X_OK) == 0)
			return true;
		folders += length + (folders[length] == ':');
	}
	return false;
}

static struct ht_error *create_symbolizers(struct ht_firmware *firmware, struct ht_context *context,
					   enum ht_name_style name_style)
{
	const char *usual_prefix = firmware->target->prefix;
	struct ht_symbolizer_options options = { .name_style = name_style };

	HT_TRY(ht_naming_symbolizer(&firmware->arena, context, &options));
	if (options.backend == HT_BACKEND_ADDR2LINE && !options.tool_prefix && usual_prefix &&
	    has_addr2line(usual_prefix))
		options.tool_prefix = usual_prefix;
	ht_vector_for_each(image, &firmware->images)
		HT_TRY(ht_symbolizer_create(image->elf, &options, &context->warnings,
					    &image->symbolizer));
	return NULL;
}

static struct ht_error *collect_wrappers(struct ht_firmware *firmware, const struct ht_args *args)
{
	HT_TRY(ht_wrappers_add_builtin(&firmware->wrappers, ht_rtos_table));
	ht_vector_for_each(pattern, &firmware->target->wrappers)
		HT_TRY(ht_patterns_add(&firmware->wrappers.all, ht_span_of(*pattern)));
	for (const struct ht_argument *skip = NULL;
	     (skip = ht_args_next(args, &option_skip, skip));)
		HT_TRY(ht_patterns_add(&firmware->wrappers.all, ht_span_of(skip->text)));
	return NULL;
}

static struct ht_error *name_locations(struct ht_firmware *firmware, const uint32_t *locations,
				       size_t count)
{
	ht_cleanup_free uint64_t *addresses = ht_new_array(uint64_t, count);
	ht_cleanup_free struct ht_frames *frames = ht_new_array(struct ht_frames, count);

	if (!addresses || !frames)
		return &ht_out_of_memory;
	for (size_t i = 0; i < count; i++) {
		const struct ht_location *location =
			&firmware->stacks->locations.items[locations[i]];
		addresses[i] = ht_calibration_resolve(&firmware->calibration, location->kind,
						      location->address);
	}
	HT_TRY(ht_images_name(&firmware->images, addresses, count, frames));
	for (size_t i = 0; i < count; i++)
		ht_stacks_set_frames(firmware->stacks, locations[i], frames[i].items,
				     frames[i].count);
	return NULL;
}

static struct ht_error *name_wanted(void *context, struct ht_stacks *stacks,
				    const uint32_t *locations, size_t count)
{
	(void)stacks;
	HT_TRY(ht_firmware_calibrate(context));
	return name_locations(context, locations, count);
}

struct ht_error *ht_firmware_open_styled(struct ht_context *context,
					 const struct ht_option *elf_option,
					 enum ht_name_style name_style, struct ht_firmware **ret)
{
	ht_owned(ht_firmware) *firmware = calloc(1, sizeof(*firmware));
	if (!firmware)
		return &ht_out_of_memory;

	HT_TRY(ht_stacks_create(&firmware->stacks));
	HT_TRY(open_images(firmware, &context->args, elf_option));
	HT_TRY(check_images_agree(&firmware->images, &context->warnings));
	HT_TRY(choose_target(firmware, context));
	HT_TRY(create_symbolizers(firmware, context, name_style));
	HT_TRY(collect_wrappers(firmware, &context->args));
	firmware->calibration = (struct ht_calibration){ .target = firmware->target,
							 .images = &firmware->images,
							 .stacks = firmware->stacks };
	if (firmware->images.count) {
		firmware->stacks->namer = name_wanted;
		firmware->stacks->namer_context = firmware;
	}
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
	ht_calibration_deinit(&firmware->calibration);
	ht_stacks_destroy(firmware->stacks);
	ht_images_deinit(&firmware->images);
	ht_target_destroy(firmware->target);
	ht_wrappers_deinit(&firmware->wrappers);
	ht_arena_deinit(&firmware->arena);
	free(firmware);
}

struct ht_error *ht_firmware_calibrate(struct ht_firmware *firmware)
{
	struct ht_stacks *stacks = firmware->stacks;
	ht_scoped_vector(uint32_t) named = { 0 };

	if (firmware->images.count == 0)
		return NULL;
	HT_TRY(ht_calibration_update(&firmware->calibration));
	stacks->has_stale_frames =
		ht_calibration_unwinder(&firmware->calibration, HT_ADDRESS_PRINTED)->finds_stale;
	if (firmware->named_revision == firmware->calibration.revision)
		return NULL;

	firmware->named_revision = firmware->calibration.revision;
	for (uint32_t i = 0; i < stacks->locations.count; i++) {
		const struct ht_location *location = &stacks->locations.items[i];
		if (location->wanted && location->kind != HT_ADDRESS_NONE)
			HT_TRY(ht_vector_push(&named, i));
	}
	return name_locations(firmware, named.items, named.count);
}

struct ht_error *ht_firmware_check(struct ht_firmware *firmware, struct ht_context *context)
{
	HT_TRY(ht_firmware_calibrate(firmware));
	if (firmware->images.count == 0 || firmware->mismatch)
		return NULL;
	return ht_calibration_judge(&firmware->calibration, &context->warnings,
				    &firmware->mismatch);
}

struct ht_error *ht_firmware_name(struct ht_firmware *firmware, enum ht_address_kind kind,
				  const uint64_t *addresses, size_t count, struct ht_frames *ret)
{
	ht_cleanup_free uint64_t *exact = ht_new_array(uint64_t, count);

	if (!exact)
		return &ht_out_of_memory;
	for (size_t i = 0; i < count; i++)
		exact[i] = ht_calibration_resolve(&firmware->calibration, kind, addresses[i]);
	return ht_images_name(&firmware->images, exact, count, ret);
}
