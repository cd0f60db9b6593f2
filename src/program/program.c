#include "heaptally/program/program.h"

#include "heaptally/base/process.h"
#include "heaptally/program/calibration/stamp.h"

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

static struct ht_error *choose_target(struct ht_program *program,
				      const struct ht_program_options *options,
				      struct ht_warnings *warnings)
{
	const char *prefix = options->symbolizer.tool_prefix ?: "";
	const char *chosen = options->target;
	const struct ht_elf *elf = program->images.count ? program->images.items[0].elf : NULL;

	if (elf) {
		struct ht_machine machine = { elf->machine, elf->address_bits, elf->arm_profile };
		HT_TRY(ht_target_for_machine(&machine, &program->target));
	} else {
		HT_TRY(ht_target_for_prefix(prefix, &program->target));
	}
	if (elf && *prefix)
		HT_TRY(check_prefix(elf, program->target, prefix, warnings));
	if (!chosen)
		return NULL;

	HT_TRY(ht_target_override(program->target, chosen));
	if (!elf || program->target->machines.count == 0 ||
	    ht_target_has_machine(program->target, elf->machine))
		return NULL;
	// Reading one machine's instructions as another's would only give a false elf-mismatch.
	program->target->cpu = &ht_cpu_none;
	return ht_warn(warnings, "target-mismatch",
		       "the target %s is for another machine than %s, so frames are not checked",
		       chosen, elf->path);
}

static struct ht_error *create_symbolizers(struct ht_program *program,
					   struct ht_symbolizer_options options, unsigned jobs,
					   struct ht_warnings *warnings)
{
	const char *usual_prefix = program->target->prefix;
	ht_scoped(ht_buffer) tool = { 0 };

	if (options.backend == HT_BACKEND_ADDR2LINE && !options.tool_prefix && usual_prefix) {
		ht_buffer_printf(&tool, "%saddr2line", usual_prefix);
		if (ht_process_is_installed(ht_buffer_text(&tool)))
			options.tool_prefix = usual_prefix;
	}
	ht_vector_for_each(image, &program->images) {
		HT_TRY(ht_dwarf_create(image->elf, jobs, &image->dwarf));
		HT_TRY(ht_symbolizer_create(image->dwarf, &options, warnings, &image->symbolizer));
	}
	return NULL;
}

static struct ht_error *name_locations(struct ht_program *program, const uint32_t *locations,
				       size_t count)
{
	ht_cleanup_free uint64_t *addresses = ht_new_array(uint64_t, count);
	ht_cleanup_free struct ht_frames *frames = ht_new_array(struct ht_frames, count);

	if (!addresses || !frames)
		return &ht_out_of_memory;
	for (size_t i = 0; i < count; i++) {
		const struct ht_location *location =
			&program->stacks->locations.items[locations[i]];
		addresses[i] = ht_calibration_resolve(&program->calibration, location->kind,
						      location->address);
	}
	HT_TRY(ht_images_name(&program->images, addresses, count, frames));
	for (size_t i = 0; i < count; i++)
		ht_stacks_set_frames(program->stacks, locations[i], frames[i].items,
				     frames[i].count);
	return NULL;
}

static struct ht_error *name_wanted(void *context, struct ht_stacks *stacks,
				    const uint32_t *locations, size_t count)
{
	(void)stacks;
	HT_TRY(ht_program_calibrate(context));
	return name_locations(context, locations, count);
}

struct ht_error *ht_program_open(struct ht_program *program,
				 const struct ht_program_options *options, struct ht_stacks *stacks,
				 struct ht_warnings *warnings)
{
	struct ht_debug_search search = options->debug;

	for (size_t i = 0; i < options->elf_count; i++) {
		HT_TRY(ht_images_open(&program->images, options->elfs[i], &search));
		search.file = NULL;
	}
	HT_TRY(ht_images_check(&program->images, warnings));
	HT_TRY(choose_target(program, options, warnings));
	HT_TRY(create_symbolizers(program, options->symbolizer, options->jobs, warnings));
	program->stacks = stacks;
	program->calibration =
		(struct ht_calibration){ program->target, &program->images, .stacks = stacks };
	if (program->images.count) {
		stacks->namer = name_wanted;
		stacks->namer_context = program;
	}
	return NULL;
}

void ht_program_deinit(struct ht_program *program)
{
	ht_types_destroy(program->types);
	ht_calibration_deinit(&program->calibration);
	ht_images_deinit(&program->images);
	ht_target_destroy(program->target);
}

struct ht_error *ht_program_types(struct ht_program *program, struct ht_types **ret)
{
	if (!program->types)
		HT_TRY(ht_types_create(&program->images, &program->types));
	*ret = program->types;
	return NULL;
}

struct ht_error *ht_program_calibrate(struct ht_program *program)
{
	struct ht_stacks *stacks = program->stacks;
	ht_scoped_vector(uint32_t) named = { 0 };

	if (program->images.count == 0)
		return NULL;
	HT_TRY(ht_calibration_update(&program->calibration));
	stacks->has_stale_frames =
		ht_calibration_unwinder(&program->calibration, HT_ADDRESS_PRINTED)->finds_stale;
	if (program->named_revision == program->calibration.revision)
		return NULL;

	program->named_revision = program->calibration.revision;
	for (uint32_t i = 0; i < stacks->locations.count; i++) {
		const struct ht_location *location = &stacks->locations.items[i];
		if (location->wanted && !location->names_given && location->kind != HT_ADDRESS_NONE)
			HT_TRY(ht_vector_push(&named, i));
	}
	return name_locations(program, named.items, named.count);
}

struct ht_error *ht_program_check(struct ht_program *program, struct ht_warnings *warnings,
				  bool *mismatch)
{
	HT_TRY(ht_program_calibrate(program));
	if (program->images.count == 0 || *mismatch)
		return NULL;
	HT_TRY(ht_stamps_judge(&program->calibration, warnings, mismatch));
	return *mismatch ? NULL : ht_calibration_judge(&program->calibration, warnings, mismatch);
}

struct ht_error *ht_program_name(struct ht_program *program, enum ht_address_kind kind,
				 const uint64_t *addresses, size_t count, struct ht_frames *ret)
{
	ht_cleanup_free uint64_t *exact = ht_new_array(uint64_t, count);

	if (!exact)
		return &ht_out_of_memory;
	for (size_t i = 0; i < count; i++)
		exact[i] = ht_calibration_resolve(&program->calibration, kind, addresses[i]);
	return ht_images_name(&program->images, exact, count, ret);
}
