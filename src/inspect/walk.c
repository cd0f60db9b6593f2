/* Finds the allocators in the ELF, and has each walk its heaps. */
#include <inttypes.h>
#include <string.h>

#include "heaptally/base/buffer.h"
#include "inspect/steps.h"

/** Code that the memory holds is compared with the ELF's at this many places. */
enum { CODE_SAMPLES = 16, SAMPLE_BYTES = 32 };

struct choice {
	const struct ht_rtos *rtos;
	const struct ht_allocator *allocator;
};

struct choices {
	HT_VECTOR_OF(struct choice);
};

void ht_walk_deinit(struct ht_walk *walk)
{
	ht_vector_deinit(&walk->heaps);
	ht_vector_deinit(&walk->chunks);
	ht_vector_deinit(&walk->tasks);
	ht_vector_deinit(&walk->roots);
	ht_vector_deinit(&walk->owned);
	ht_vector_deinit(&walk->missing);
	ht_vector_deinit(&walk->problems);
	ht_arena_deinit(&walk->arena);
}

static void ht_walker_deinit(struct ht_walker *walker)
{
	ht_vector_deinit(&walker->constants);
	ht_error_destroy(walker->error);
	ht_ranges_merge(&walker->walk->missing);
}

static bool is_present(struct ht_walker *walker, const struct ht_allocator *allocator)
{
	const char *names = allocator->variables;

	for (char name[64]; ht_next_name(&names, name);) {
		bool unwanted = name[0] == '!';
		if ((ht_walker_symbol(walker, name + unwanted).start != 0) == unwanted)
			return false;
	}
	return true;
}

/** Adds the names of the allocators that can be walked; true if @p wanted is one of them. */
static bool list_names(const struct ht_rtos *const *table, const char *wanted,
		       struct ht_buffer *names)
{
	bool found = false;

	for (; *table; table++) {
		for (const struct ht_allocator *const *row = (*table)->allocators; row && *row;
		     row++) {
			if (!(*row)->walk || strstr(ht_buffer_text(names), (*row)->name))
				continue;
			ht_buffer_printf(names, "%s%s", names->count ? ", " : "", (*row)->name);
			found |= wanted && strcmp(wanted, (*row)->name) == 0;
		}
	}
	return found;
}

struct ht_error *ht_allocator_check_name(const struct ht_rtos *const *rtos_table, const char *name)
{
	ht_scoped(ht_buffer) known = { 0 };

	if (!name || list_names(rtos_table, name, &known))
		return NULL;
	HT_TRY(ht_buffer_check(&known));
	return ht_error_usage("--allocator takes one of %s; not '%s'", ht_buffer_text(&known),
			      name);
}

static struct ht_error *explain_none(const struct ht_walker *walker,
				     const struct ht_rtos *const *table)
{
	const struct ht_elf *elf = walker->input->program->images.items[0].elf;
	ht_scoped(ht_buffer) known = { 0 };

	if (!elf->has_symbol_table && !elf->debug)
		return ht_error_input(
			"%s is stripped, so its heap cannot be found; give the ELF as "
			"the linker wrote it",
			elf->path);
	if (walker->input->allocator)
		return ht_error_input("%s has none of the variables of the allocator %s", elf->path,
				      walker->input->allocator);
	list_names(table, NULL, &known);
	HT_TRY(ht_buffer_check(&known));
	return ht_error_input("%s has none of the allocators that can be walked: %s", elf->path,
			      ht_buffer_text(&known));
}

/** --allocator chooses among allocators that look alike, but the root symbol must be there. */
static bool is_wanted(struct ht_walker *walker, const struct ht_allocator *allocator)
{
	const char *names = allocator->variables;
	char first[64];

	return strcmp(walker->input->allocator, allocator->name) == 0 &&
	       ht_next_name(&names, first) && ht_walker_symbol(walker, first).start;
}

static struct ht_error *check_regions(const struct ht_walker *walker, const struct choices *chosen)
{
	size_t given = walker->input->region_count;
	const struct ht_allocator *taker = NULL;

	ht_vector_for_each(choice, chosen) {
		const struct ht_allocator *row = choice->allocator;
		if (given && taker && taker->most_given_regions && row->most_given_regions)
			return ht_error_usage("--region may be for %s or for %s; say which with "
					      "--allocator",
					      taker->name, row->name);
		if (row->walk && (!taker || row->most_given_regions))
			taker = row;
	}
	if (!taker || given <= taker->most_given_regions)
		return NULL;
	if (taker->most_given_regions)
		return ht_error_usage("%s takes at most %zu --region", taker->name,
				      taker->most_given_regions);
	return ht_error_usage("%s knows its own regions; leave out --region", taker->name);
}

static struct ht_error *choose(struct ht_walker *walker, const struct ht_rtos *const *table,
			       struct choices *ret)
{
	bool can_walk = false;

	for (const struct ht_rtos *const *rtos = table; *rtos; rtos++) {
		for (const struct ht_allocator *const *next = (*rtos)->allocators; next && *next;
		     next++) {
			const struct ht_allocator *row = *next;
			if (walker->input->allocator && row->name ?
				    can_walk || !is_wanted(walker, row) :
				    !is_present(walker, row))
				continue;
			if (row->name && !row->walk)
				return ht_error_input(
					"the firmware uses the allocator of %s, which "
					"cannot be walked",
					row->name);
			can_walk |= row->walk != NULL;
			HT_TRY(ht_vector_push(ret, (struct choice){ *rtos, row }));
		}
	}
	return can_walk ? check_regions(walker, ret) : explain_none(walker, table);
}

/** Erased flash and failed reads, all ones or all zeros, say nothing. */
static bool is_blank(const uint8_t *bytes)
{
	return memcmp(bytes, bytes + 1, SAMPLE_BYTES - 1) == 0;
}

/** A few differences are allowed, for a debugger's breakpoints. */
static struct ht_error *compare_code(struct ht_walker *walker, const struct ht_loaded_image *image)
{
	unsigned compared = 0;
	unsigned different = 0;
	uint8_t bytes[SAMPLE_BYTES];
	const struct ht_code *code = NULL;

	ht_vector_for_each(next, &image->elf->code)
		code = next->bytes && (!code || next->size_bytes > code->size_bytes) ? next : code;
	for (uint64_t i = 0; code && code->size_bytes > SAMPLE_BYTES && i < CODE_SAMPLES; i++) {
		uint64_t offset = (code->size_bytes - SAMPLE_BYTES) / CODE_SAMPLES * i;
		if (!ht_memory_read(walker->input->memory, code->address + image->offset + offset,
				    SAMPLE_BYTES, bytes) ||
		    is_blank(bytes))
			continue;
		compared++;
		different += memcmp(bytes, code->bytes + offset, SAMPLE_BYTES) != 0;
	}
	if (different <= compared / 4)
		return NULL;
	return ht_walker_contradiction(walker, "the code in it differs at %u of %u places",
				       different, compared);
}

static bool is_halted_in(const struct ht_walker *walker, const char *functions)
{
	uint64_t pc = walker->input->pc;
	const struct ht_loaded_image *image = ht_images_find(&walker->input->program->images, pc);
	const struct ht_symbol *symbol =
		image && pc ? ht_elf_find_symbol(image->elf, pc - image->offset) : NULL;

	for (char name[64]; symbol && ht_next_name(&functions, name);) {
		if (strcmp(name, symbol->name) == 0)
			return true;
	}
	return false;
}

static struct ht_error *prepare(struct ht_walker *walker)
{
	struct ht_images *images = &walker->input->program->images;

	if (images->count == 0)
		return ht_error_usage("memory can only be read with the firmware's ELF: give -e");
	walker->word = walker->walk->word_bytes = images->items[0].elf->address_bits / 8;
	walker->walk->address_mask = UINT64_MAX >> (64 - 8 * walker->word);
	ht_vector_for_each(image, images) {
		if (image->elf->data.count == 0)
			HT_TRY(ht_elf_read_data_symbols(image->elf));
		HT_TRY(compare_code(walker, image));
	}
	ht_walker_read_sections(walker);
	return ht_program_types(walker->input->program, &walker->types);
}

/** A heap that was never used is none; but if nothing could be read, the memory is at fault. */
static struct ht_error *check_found(struct ht_walker *walker)
{
	const struct ht_walk *walk = walker->walk;

	ht_vector_for_each(chunk, &walk->chunks) {
		if (chunk->state != HT_CHUNK_UNKNOWN && chunk->state != HT_CHUNK_INTERNAL)
			return NULL;
	}
	if (walk->missing.count || walk->chunks.count)
		return ht_walker_contradiction(walker, "the heap has no sound block");
	return ht_walker_contradiction(walker, "the heap is not set up, unless nothing has been "
					       "allocated yet");
}

static struct ht_error *walk_all(struct ht_walker *walker, const struct ht_rtos *const *table)
{
	ht_cleanup_free struct choices chosen = { 0 };
	ht_cleanup_free struct ht_ranges beside_nested = { 0 };

	HT_TRY(prepare(walker));
	HT_TRY(choose(walker, table, &chosen));
	ht_vector_for_each(choice, &chosen) {
		walker->rtos = choice->rtos;
		walker->walk->busy |= is_halted_in(walker, choice->allocator->functions);
		if (choice->allocator->walk)
			HT_TRY(choice->allocator->walk(walker));
		HT_TRY(ht_take(walker->error));
	}
	HT_TRY(check_found(walker));
	walker->walk->rtos = walker->walk->heaps.items[0].rtos;
	ht_walker_find_nested(walker, &beside_nested);
	ht_vector_for_each(choice, &chosen) {
		if (choice->allocator->list_tasks)
			choice->allocator->list_tasks(walker);
	}
	ht_walker_blame_stacks(walker);
	ht_walker_add_main_stack(walker);
	ht_walker_finish_roots(walker, &beside_nested);
	ht_walker_find_dangling(walker);
	return ht_take(walker->error) ?: ht_types_error(walker->types);
}

struct ht_error *ht_walk_heaps(const struct ht_inspect_input *input,
			       const struct ht_rtos *const *rtos_table, struct ht_walk *walk)
{
	ht_scoped(ht_walker) walker = { .input = input, .walk = walk };
	struct ht_error *error = walk_all(&walker, rtos_table);

	return error ? ht_error_wrap(error, HT_PLACE_FORMAT, HT_PLACE_ARGS(input->place)) : NULL;
}
