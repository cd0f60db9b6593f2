#include "perf/images/symbol_list.h"

#include <stdio.h>

#include "heaptally/base/cursor.h"

/** No function is this long: past it, an address is in something that the list does not have. */
enum { MOST_FUNCTION_BYTES = 128 * 1024 };

static const char running_list[] = "/proc/kallsyms";

void ht_kernel_names_deinit(struct ht_kernel_names *names)
{
	ht_symbol_list_deinit(&names->symbols);
	names->shift = 0;
}

static bool is_running_build(const struct ht_image *kernel)
{
	char notes[4096];
	FILE *file = fopen("/sys/kernel/notes", "rbe");
	size_t size = file ? fread(notes, 1, sizeof(notes), file) : 0;
	struct ht_cursor cursor = ht_cursor_over((struct ht_span){ notes, size });

	if (file)
		fclose(file);
	while (cursor.left) {
		uint64_t name_bytes = ht_cursor_u32(&cursor);
		uint64_t id_bytes = ht_cursor_u32(&cursor);
		uint64_t type = ht_cursor_u32(&cursor);
		const uint8_t *name = ht_cursor_take(&cursor, (name_bytes + 3) / 4 * 4);
		const uint8_t *id = ht_cursor_take(&cursor, (id_bytes + 3) / 4 * 4);
		if (name && id && type == NT_GNU_BUILD_ID && name_bytes == sizeof(ELF_NOTE_GNU) &&
		    memcmp(name, ELF_NOTE_GNU, name_bytes) == 0)
			return ht_image_has_build_id(kernel, id, id_bytes);
	}
	return false;
}

static const struct ht_listed_symbol *find_by_name(const struct ht_symbol_list *list,
						   const char *name)
{
	ht_vector_for_each(symbol, list) {
		if (symbol->name[0] == name[0] && strcmp(symbol->name, name) == 0)
			return symbol;
	}
	return NULL;
}

/** Leaves @p names empty if the list cannot be read, is hidden from us, or lacks the anchor. */
static struct ht_error *try_list(struct ht_kernel_names *names,
				 const struct ht_recording *recording, const char *path)
{
	ht_owned(ht_error) *error = ht_symbol_list_read(&names->symbols, path, HT_LIST_KALLSYMS);
	const struct ht_listed_symbol *anchor =
		find_by_name(&names->symbols, recording->kernel_anchor);

	if (error || !anchor)
		ht_kernel_names_deinit(names);
	else
		names->shift = anchor->address - recording->kernel_anchor_address;
	return error == &ht_out_of_memory ? error : NULL;
}

/** perf ends the kernel's map at one of these symbols, so two builds hardly ever agree on it. */
static bool has_recorded_size(const struct ht_kernel_names *names,
			      const struct ht_recording *recording)
{
	static const char *const ends[] = { "_etext", "_edata" };

	for (size_t i = 0; i < HT_COUNT_OF(ends); i++) {
		const struct ht_listed_symbol *end = find_by_name(&names->symbols, ends[i]);
		if (end && end->address == recording->kernel_end + names->shift)
			return true;
	}
	return false;
}

static bool is_core(const struct ht_image *image)
{
	return strcmp(image->path, HT_KERNEL_IMAGE) == 0;
}

/** An image that is neither the kernel nor a module is one function, and has its name. */
static bool is_one_function(const struct ht_image *image)
{
	return image->path[0] != '[' && image->path[0] != '/';
}

static bool has_module_code(const struct ht_recording *recording)
{
	ht_vector_for_each(location, &recording->stacks->locations) {
		const struct ht_image *image = &recording->stacks->images.items[location->image];
		if (image->kernel && !is_core(image) && !is_one_function(image))
			return true;
	}
	return false;
}

static struct ht_error *load_by_build(struct ht_kernel_names *names,
				      const struct ht_perf_search *search,
				      const struct ht_recording *recording,
				      const struct ht_image *kernel)
{
	ht_scoped(ht_buffer) cached = { 0 };
	bool running = is_running_build(kernel);

	// The cached list reads faster, but may be from an earlier boot.
	if (running && has_module_code(recording))
		HT_TRY(try_list(names, recording, running_list));
	if (!names->symbols.count && ht_perf_cache_path(&cached, search, kernel, "kallsyms"))
		HT_TRY(try_list(names, recording, cached.items));
	if (!names->symbols.count && running)
		HT_TRY(try_list(names, recording, running_list));
	return NULL;
}

static struct ht_error *load_found(struct ht_kernel_names *names,
				   const struct ht_perf_search *search,
				   const struct ht_recording *recording)
{
	ht_vector_for_each(image, &recording->stacks->images) {
		if (image->kernel && image->build_id_bytes && is_core(image))
			return load_by_build(names, search, recording, image);
	}
	if (recording->kernel_release && !ht_recorded_on_this_kernel(recording))
		return NULL;
	HT_TRY(try_list(names, recording, running_list));
	if (!has_recorded_size(names, recording))
		ht_kernel_names_deinit(names);
	return NULL;
}

static struct ht_error *load_given(struct ht_kernel_names *names, const char *path,
				   const struct ht_recording *recording)
{
	HT_TRY(ht_symbol_list_read(&names->symbols, path, HT_LIST_KALLSYMS));
	if (names->symbols.count == 0)
		return ht_error_input("%s has no kernel symbols with addresses; copy %s as root",
				      path, running_list);

	const struct ht_listed_symbol *anchor =
		recording->kernel_anchor ? find_by_name(&names->symbols, recording->kernel_anchor) :
					   NULL;
	names->shift = anchor ? anchor->address - recording->kernel_anchor_address : 0;
	return NULL;
}

struct ht_error *ht_kernel_names_load(struct ht_kernel_names *names,
				      const struct ht_perf_search *search,
				      const struct ht_recording *recording)
{
	if (search->kallsyms)
		return load_given(names, search->kallsyms, recording);
	if (recording->kernel_anchor)
		HT_TRY(load_found(names, search, recording));
	if (names->symbols.count)
		return NULL;
	return ht_warn(recording->warnings, "no-kernel-names",
		       "%s: kernel functions have no names, since %s. Give --kallsyms a copy of "
		       "that machine's %s, made as root",
		       recording->name,
		       recording->kernel_anchor ?
			       "no readable symbol list is known to be of the recorded kernel" :
			       "the kernel's address was not recorded",
		       running_list);
}

/** A module is mapped as "[snd_pcm]" or ".../snd-pcm.ko.xz", and listed as "[snd_pcm]". */
static bool is_module(const struct ht_image *image, const char *listed)
{
	const char *name = ht_image_name(image);

	name += *name == '[';
	listed += *listed == '[';
	while (*name && *listed != ']' && (*name == *listed || (*name == '-' && *listed == '_'))) {
		name++;
		listed++;
	}
	return *listed == ']' && (*name == ']' || *name == '.');
}

struct ht_span ht_kernel_names_find(const struct ht_kernel_names *names,
				    const struct ht_image *image, uint64_t address)
{
	const struct ht_listed_symbol *symbol =
		ht_symbol_list_below(&names->symbols, address + names->shift);

	if (is_one_function(image))
		return ht_span_of(image->path);
	if (!symbol || address + names->shift - symbol->address > MOST_FUNCTION_BYTES)
		return (struct ht_span){ 0 };

	struct ht_span name = { symbol->name, strcspn(symbol->name, "\t") };
	const char *module = name.text[name.length] ? name.text + name.length + 1 : NULL;
	bool fits = module ? names->shift == 0 && is_module(image, module) :
			     is_core(image) && !ht_span_equals(name, "_etext") &&
				     !ht_span_equals(name, "_einittext");
	return fits ? name : (struct ht_span){ 0 };
}
