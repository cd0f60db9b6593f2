#include "heaptally/perf/code.h"

#include <errno.h>
#include <sys/stat.h>

#include "heaptally/analyze/group.h"
#include "heaptally/base/text.h"

/** Their ELF is NULL if it is not at hand. They are valid until the next call. */
static struct ht_error *find_symbols(struct ht_perf_code *code, uint32_t image,
				     struct ht_symbol_names **ret)
{
	*ret = &code->only;
	return code->only.elf ? NULL : ht_perf_images_symbols(code->input->images, image, ret);
}

struct ht_error *ht_perf_code_locate(struct ht_perf_code *code, uint32_t image, uint64_t offset,
				     struct ht_code_place *ret)
{
	struct ht_symbol_names *symbols = NULL;
	uint64_t address = 0;

	*ret = (struct ht_code_place){ 0 };
	HT_TRY(find_symbols(code, image, &symbols));
	const struct ht_elf *elf = symbols->elf;
	if (!elf || !ht_elf_address_of_offset(elf, offset, &address) ||
	    !ht_elf_find_code(elf, address))
		return NULL;
	ret->found = true;
	ret->address = address;

	const struct ht_symbol *symbol = ht_elf_find_symbol(elf, address);
	if (symbol) {
		ret->symbol = symbol->name;
		ret->symbol_address = symbol->address;
		ret->symbol_bytes = symbol->size_bytes;
	}
	return ht_symbol_names_find(symbols, address, &ret->name);
}

/** The rest of the page is worth having without its listings, so a failure is a warning. */
struct ht_error *ht_perf_code_disassemble(struct ht_perf_code *code, uint32_t image, uint64_t start,
					  uint64_t end, struct ht_listing *listing)
{
	struct ht_warnings *warnings = code->input->recording->warnings;
	struct ht_symbol_names *symbols = NULL;

	HT_TRY(find_symbols(code, image, &symbols));
	const struct ht_elf *elf = symbols->elf;
	if (!elf)
		return NULL;
	ht_owned(ht_error) *error =
		ht_disassemble(&code->disassembler, symbols, start, end, listing);
	if (!error || error == &ht_out_of_memory)
		return ht_take(error);
	return ht_warn(warnings, "no-disassembly", "no disassembly: %s%s", error->message,
		       error->errnum == ENOENT ? "; install binutils, or name a toolchain with -p" :
						 "");
}

struct ht_error *ht_perf_code_quote(struct ht_perf_code *code, uint32_t image, const char *file,
				    uint32_t line, const char **ret)
{
	struct ht_symbol_names *symbols = NULL;
	struct ht_source_line found = { 0 };
	struct stat binary;

	if (code->quotes_source)
		HT_TRY(ht_source_text_line(&code->sources, file, line, &found));
	*ret = found.text;
	HT_TRY(find_symbols(code, image, &symbols));
	const struct ht_elf *elf = symbols->elf;
	if (!found.text || !elf || fstat(elf->descriptor, &binary) != 0 ||
	    found.modified <= binary.st_mtime)
		return NULL;
	return ht_warn(code->input->recording->warnings, "source-changed",
		       "%s: is newer than the binary, so the lines quoted from it may be wrong",
		       file);
}

void ht_perf_code_deinit(struct ht_perf_code *code)
{
	ht_source_text_deinit(&code->sources);
	ht_symbol_names_deinit(&code->only);
}

static struct ht_error *is_start_up(struct ht_perf_code *code, const struct ht_location *location,
				    bool *ret)
{
	static const char *const names[] = { "__libc_start_main",
					     "__libc_start_call_main",
					     "start_thread",
					     "__clone",
					     "clone",
					     "__clone3",
					     "clone3" };
	struct ht_code_place place = { 0 };

	if (location->kind == HT_ADDRESS_RETURN)
		HT_TRY(ht_perf_code_locate(code, location->image, location->address - 1, &place));
	struct ht_span stem = { place.name, place.name ? ht_symbol_stem(place.name) : 0 };
	*ret = false;
	for (size_t i = 0; i < HT_COUNT_OF(names) && place.name; i++)
		*ret |= ht_span_equals(stem, names[i]);
	return NULL;
}

struct ht_error *ht_perf_code_spare_cold_images(struct ht_perf_code *code, double min_percent)
{
	const struct ht_recording *recording = code->input->recording;
	const struct ht_stacks *stacks = recording->stacks;
	size_t count = stacks->images.count;
	ht_cleanup_free struct ht_amount *uses = NULL;
	ht_cleanup_free uint32_t *images = ht_new_array(uint32_t, stacks->locations.count);

	if (!images)
		return &ht_out_of_memory;
	// Only the locations of kept samples are looked up, so that no other image is opened.
	ht_vector_for_each(share, &recording->profile->shares) {
		struct ht_stack stack = ht_stacks_get(stacks, share->stack);
		for (const uint32_t *id = stack.locations; stack.depth--; id++) {
			bool start_up = false;
			if (images[*id] != HT_IMAGE_NONE)
				continue;
			HT_TRY(is_start_up(code, &stacks->locations.items[*id], &start_up));
			images[*id] = start_up ? HT_KEY_NONE : stacks->locations.items[*id].image;
		}
	}
	HT_TRY(ht_group_totals(recording->profile, images, HT_KEY_NONE, count, &uses));
	for (uint32_t image = 0; image < count; image++) {
		if (ht_recording_percent(recording, uses[image].weight) < min_percent)
			HT_TRY(ht_perf_images_skip_source(code->input->images, image));
	}
	return NULL;
}
