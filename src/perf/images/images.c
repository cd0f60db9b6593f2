#include "heaptally/perf/images/images.h"

#include <string.h>
#include <sys/stat.h>

#include "perf/images/symbol_list.h"

/** What is known of one image. */
struct opened {
	bool sought;
	/** Its ELF is borrowed if it is one that the user named. */
	struct ht_found_elf found;
	bool given;
	bool skips_source;
	struct ht_symbol_names symbols;
	/** Set if there is an ELF. */
	struct ht_dwarf *dwarf;
	struct ht_symbolizer *source;
	struct ht_symbol_list generated;
};

struct cached_rule {
	/** The CPU that it was looked up for; NULL until then. */
	const struct ht_cpu *cpu;
	const struct ht_rule_step *steps;
};

struct ht_perf_images {
	struct ht_recording *recording;
	struct ht_perf_images_options options;
	HT_VECTOR(struct ht_elf *) given;
	/** By image. */
	HT_VECTOR(struct opened) opened;
	bool kernel_sought;
	struct ht_kernel_names kernel;
	struct ht_intern rules;
	/** By location. */
	HT_VECTOR(struct cached_rule) location_rules;
	struct ht_arena arena;
};

/** A location that is to be named. */
struct request {
	uint32_t image;
	uint32_t location;
};

void ht_perf_images_destroy(struct ht_perf_images *images)
{
	if (!images)
		return;
	ht_vector_for_each(opened, &images->opened) {
		ht_symbol_names_deinit(&opened->symbols);
		ht_symbolizer_destroy(opened->source);
		ht_dwarf_destroy(opened->dwarf);
		ht_symbol_list_deinit(&opened->generated);
		ht_buffer_deinit(&opened->found.remark);
		if (!opened->given)
			ht_elf_destroy(opened->found.elf);
	}
	ht_vector_for_each(elf, &images->given)
		ht_elf_destroy(*elf);
	ht_vector_deinit(&images->given);
	ht_vector_deinit(&images->opened);
	ht_vector_deinit(&images->location_rules);
	ht_kernel_names_deinit(&images->kernel);
	ht_intern_deinit(&images->rules);
	ht_arena_deinit(&images->arena);
	free(images);
}
HT_DEFINE_OWNED(ht_perf_images)

struct ht_error *ht_perf_images_create(struct ht_recording *recording,
				       const struct ht_perf_images_options *options,
				       struct ht_perf_images **ret)
{
	ht_owned(ht_perf_images) *images = calloc(1, sizeof(*images));
	if (!images)
		return &ht_out_of_memory;

	images->recording = recording;
	images->options = *options;
	images->options.symbolizer.name_style = HT_NAMES_SHORT;
	for (size_t i = 0; i < options->search.given_count; i++) {
		HT_TRY(ht_vector_push(&images->given, NULL));
		HT_TRY(ht_elf_open(options->search.given[i], &options->search.debug,
				   &images->given.items[i]));
	}
	*ret = ht_take(images);
	return NULL;
}

struct ht_error *ht_perf_images_check_given(struct ht_perf_images *images)
{
	const struct ht_recording *recording = images->recording;

	ht_vector_for_each(elf, &images->given) {
		bool used = false;
		ht_vector_for_each(image, &recording->stacks->images)
			used |= !image->kernel && ht_image_is(image, *elf);
		if (!used)
			HT_TRY(ht_warn(
				recording->warnings, "elf-mismatch",
				"%s is not used: it is none of the programs that %s recorded, "
				"or another build",
				(*elf)->path, recording->name));
	}
	return NULL;
}

static bool is_generated(const struct ht_image *image)
{
	struct ht_span path = ht_span_of(image->path);

	return ht_span_starts_with(path, "/tmp/perf-") && ht_span_ends_with(path, ".map");
}

/** A runtime writes this file only when asked to, so it is no fault if there is none. */
static struct ht_error *read_generated(struct ht_perf_images *images, const struct ht_image *image,
				       struct opened *opened)
{
	const char *roots[] = { images->options.search.symfs ?: "", "" };
	struct stat status;

	for (size_t i = 0; i < HT_COUNT_OF(roots); i++) {
		const char *path = ht_arena_printf(&images->arena, "%s%s", roots[i], image->path);
		if (!path)
			return &ht_out_of_memory;
		if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
			continue;
		ht_owned(ht_error) *error =
			ht_symbol_list_read(&opened->generated, path, HT_LIST_GENERATED);
		return error ? ht_warn(images->recording->warnings, "missing-binary",
				       "%s, so generated code has no names", error->message) :
			       NULL;
	}
	return NULL;
}

static struct ht_error *make_room(struct ht_perf_images *images, uint32_t index)
{
	while (images->opened.count <= index)
		HT_TRY(ht_vector_push(&images->opened, (struct opened){ 0 }));
	return NULL;
}

struct ht_error *ht_perf_images_skip_source(struct ht_perf_images *images, uint32_t image)
{
	HT_TRY(make_room(images, image));
	images->opened.items[image].skips_source = true;
	return NULL;
}

/** @p ret is valid until another image is opened. */
static struct ht_error *open_image(struct ht_perf_images *images, uint32_t index,
				   struct opened **ret)
{
	const struct ht_image *image = &images->recording->stacks->images.items[index];

	HT_TRY(make_room(images, index));
	struct opened *opened = *ret = &images->opened.items[index];
	if (opened->sought || !image->path || image->kernel)
		return NULL;

	opened->sought = true;
	if (is_generated(image))
		return read_generated(images, image, opened);
	ht_vector_for_each(elf, &images->given) {
		if (!opened->found.elf && ht_image_is(image, *elf))
			opened->found.elf = *elf;
	}
	opened->given = opened->found.elf;
	if (!opened->given)
		HT_TRY(ht_perf_find_elf(&images->options.search, images->recording, image,
					&opened->found));
	if (!opened->found.elf)
		return NULL;
	return ht_dwarf_create(opened->found.elf, images->options.jobs, &opened->dwarf);
}

struct ht_error *ht_perf_images_symbols(struct ht_perf_images *images, uint32_t image,
					struct ht_symbol_names **ret)
{
	const struct ht_recording *recording = images->recording;
	struct opened *opened = NULL;

	HT_TRY(open_image(images, image, &opened));
	const struct ht_found_elf *found = &opened->found;
	const char *code = found->mismatch ? "elf-mismatch" : "missing-binary";
	opened->symbols.elf = found->elf;
	*ret = &opened->symbols;
	if (found->remark.count == 0)
		return NULL;
	if (found->elf)
		return ht_warn(recording->warnings, code, "%s: %s, so its names may be wrong",
			       recording->name, found->remark.items);
	return ht_warn(recording->warnings, code,
		       "%s: no names for %s: %s. Give the recorded file with -e or --symfs",
		       recording->name, recording->stacks->images.items[image].path,
		       found->remark.items);
}

/** A return address may be the first of the next function; its call lies just before it. */
static uint64_t instruction_of(const struct ht_location *location)
{
	return location->address - (location->kind == HT_ADDRESS_RETURN);
}

/** UINT64_MAX, which has no name, if that part of the file is not loaded. */
static uint64_t link_address_of(const struct ht_elf *elf, const struct ht_location *location)
{
	uint64_t address = 0;

	return ht_elf_address_of_offset(elf, instruction_of(location), &address) ? address :
										   UINT64_MAX;
}

/** A signal handler returns to the very start of a stub of assembly, where no call precedes. */
static uint64_t address_to_name(const struct ht_elf *elf, const struct ht_location *location)
{
	uint64_t address = link_address_of(elf, location);

	if (location->kind != HT_ADDRESS_RETURN || ht_elf_find_symbol(elf, address))
		return address;
	const struct ht_symbol *next = ht_elf_find_symbol(elf, address + 1);
	return next && !next->sized && address != UINT64_MAX ? address + 1 : address;
}

/** Gives the location the frames of @p source, the last of them under the name @p symbol. */
static struct ht_error *set_frames(struct ht_perf_images *images, uint32_t location,
				   const char *symbol, struct ht_frames source)
{
	struct ht_frame *frames = ht_arena_new(&images->arena, struct ht_frame, source.count);

	if (!frames)
		return &ht_out_of_memory;
	memcpy(frames, source.items, source.count * sizeof(*frames));
	if (symbol)
		frames[source.count - 1].function = symbol;
	ht_stacks_set_frames(images->recording->stacks, location, frames, source.count);
	return NULL;
}

static struct ht_error *name_by_elf(struct ht_perf_images *images, struct opened *opened,
				    const struct request *requests, size_t count)
{
	const struct ht_location *locations = images->recording->stacks->locations.items;
	const struct ht_elf *elf = opened->found.elf;
	ht_cleanup_free uint64_t *addresses = ht_new_array(uint64_t, count);
	ht_cleanup_free struct ht_frames *source = ht_new_array(struct ht_frames, count);

	if (!addresses || !source)
		return &ht_out_of_memory;
	for (size_t i = 0; i < count; i++) {
		addresses[i] = address_to_name(elf, &locations[requests[i].location]);
		source[i] = ht_unknown_frames;
	}
	if (!opened->source && images->options.with_source && !opened->skips_source &&
	    (elf->debug ?: elf)->has_debug_info)
		HT_TRY(ht_symbolizer_create(opened->dwarf, &images->options.symbolizer,
					    images->recording->warnings, &opened->source));
	if (opened->source)
		HT_TRY(ht_symbolizer_name(opened->source, addresses, count, source));

	for (size_t i = 0; i < count; i++) {
		const char *name = NULL;
		HT_TRY(ht_symbol_names_find(&opened->symbols, addresses[i], &name));
		HT_TRY(set_frames(images, requests[i].location, name, source[i]));
	}
	return NULL;
}

static struct ht_error *name_by_list(struct ht_perf_images *images, const struct opened *opened,
				     struct request request)
{
	struct ht_stacks *stacks = images->recording->stacks;
	const struct ht_image *image = &stacks->images.items[request.image];
	uint64_t address = instruction_of(&stacks->locations.items[request.location]);
	const struct ht_listed_symbol *generated =
		ht_symbol_list_covering(&opened->generated, address);
	struct ht_span name = ht_span_of(generated ? generated->name : "");

	if (image->kernel)
		name = ht_kernel_names_find(&images->kernel, image, address);
	if (name.length == 0)
		return NULL;
	const char *kept = ht_intern_text(&stacks->strings, name.text, name.length);
	return kept ? set_frames(images, request.location, kept, ht_unknown_frames) :
		      &ht_out_of_memory;
}

/** The requests are all for one image. */
static struct ht_error *name_in_image(struct ht_perf_images *images, const struct request *requests,
				      size_t count)
{
	uint32_t image = requests[0].image;
	struct ht_symbol_names *symbols = NULL;

	if (images->recording->stacks->images.items[image].kernel && !images->kernel_sought) {
		images->kernel_sought = true;
		HT_TRY(ht_kernel_names_load(&images->kernel, &images->options.search,
					    images->recording));
	}
	HT_TRY(ht_perf_images_symbols(images, image, &symbols));
	if (symbols->elf)
		return name_by_elf(images, &images->opened.items[image], requests, count);
	for (size_t i = 0; i < count; i++)
		HT_TRY(name_by_list(images, &images->opened.items[image], requests[i]));
	return NULL;
}

static int compare_requests(const void *left, const void *right)
{
	const struct request *a = left;
	const struct request *b = right;

	return HT_COMPARE(a->image, b->image) ?: HT_COMPARE(a->location, b->location);
}

struct ht_error *ht_perf_images_name(void *context, struct ht_stacks *stacks,
				     const uint32_t *locations, size_t count)
{
	ht_cleanup_free struct request *requests = ht_new_array(struct request, count);

	if (!requests)
		return &ht_out_of_memory;
	for (size_t i = 0; i < count; i++)
		requests[i] = (struct request){ stacks->locations.items[locations[i]].image,
						locations[i] };
	ht_sort(requests, count, sizeof(*requests), compare_requests);
	for (size_t first = 0, past = 0; first < count; first = past) {
		while (past < count && requests[past].image == requests[first].image)
			past++;
		HT_TRY(name_in_image(context, requests + first, past - first));
	}
	return NULL;
}

struct ht_error *ht_perf_images_unwind(void *context, uint32_t location,
				       struct ht_thread_state *state, enum ht_unwind_outcome *ret)
{
	struct ht_perf_images *images = context;

	while (images->location_rules.count <= location)
		HT_TRY(ht_vector_push(&images->location_rules, (struct cached_rule){ 0 }));
	struct cached_rule *rule = &images->location_rules.items[location];
	if (rule->cpu != state->cpu) {
		const struct ht_location *place =
			&images->recording->stacks->locations.items[location];
		struct opened *opened = NULL;
		HT_TRY(open_image(images, place->image, &opened));
		*rule = (struct cached_rule){ .cpu = state->cpu };
		if (opened->found.elf)
			HT_TRY(ht_unwind_find_rule(opened->dwarf, state->cpu,
						   link_address_of(opened->found.elf, place),
						   &images->rules, &rule->steps));
	}
	*ret = ht_unwind_step(rule->steps, state);
	return NULL;
}
