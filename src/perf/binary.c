#include "heaptally/perf/code.h"

#include <errno.h>
#include <string.h>

#include "heaptally/base/text.h"
#include "heaptally/perf/analyze/programs.h"

/** How surely an image is the binary that was named. */
enum match { NO_MATCH, SAME_STEM, SAME_NAME, SAME_PATH, SAME_BUILD };

void ht_perf_binary_deinit(struct ht_perf_binary *binary)
{
	ht_elf_destroy(binary->named);
}

struct ht_error *ht_perf_binary_open(struct ht_perf_binary *binary,
				     const struct ht_debug_search *search, const char *path)
{
	ht_owned(ht_error) *error = path ? ht_elf_open(path, search, &binary->named) : NULL;
	// A name alone still picks the image.
	return error && error->errnum != ENOENT ? ht_take(error) : NULL;
}

static enum match compare(const struct ht_image *image, const struct ht_elf *elf, const char *path,
			  const char *real_path)
{
	struct ht_span name = ht_span_of(ht_path_tail(path, 1));

	if (elf && ht_image_has_build_id(image, elf->build_id, elf->build_id_bytes))
		return SAME_BUILD;
	if (strcmp(image->path, path) == 0 || (real_path && strcmp(image->path, real_path) == 0))
		return SAME_PATH;
	if (!ht_span_take_prefix(&name, ht_image_name(image)))
		return NO_MATCH;
	// As app.debug or app.unstripped.
	return name.length == 0 ? SAME_NAME : elf && name.text[0] == '.' ? SAME_STEM : NO_MATCH;
}

static struct ht_error *explain_no_match(const struct ht_recording *recording,
					 const struct ht_programs *programs, const char *path)
{
	enum { MOST_NAMED = 6 };
	ht_scoped(ht_buffer) names = { 0 };

	for (size_t i = 0; i < HT_MIN(programs->count, MOST_NAMED); i++)
		ht_buffer_printf(
			&names, "%s%s", i ? ", " : "",
			ht_image_name(&recording->stacks->images.items[programs->items[i]]));
	return ht_error_input("%s: has no samples in %s, only in %s%s; for a renamed copy, give "
			      "the recorded name with --dso",
			      recording->name, path, ht_buffer_text(&names),
			      programs->count > MOST_NAMED ? " and others" : "");
}

static struct ht_error *find_image(struct ht_perf_binary *binary,
				   const struct ht_recording *recording, const char *path)
{
	ht_cleanup_free struct ht_programs programs = { 0 };
	enum match best = NO_MATCH;

	HT_TRY(ht_programs_find(recording, &programs));
	if (programs.count == 0)
		return ht_error_input("%s: has no samples in any program or library",
				      recording->name);
	binary->image = programs.items[0];
	if (!path || (recording->filter->dsos.count && programs.count == 1 && binary->named))
		return NULL;

	ht_cleanup_free char *real_path = realpath(path, NULL);
	ht_vector_for_each(image, &programs) {
		enum match match = compare(&recording->stacks->images.items[*image], binary->named,
					   path, real_path);
		if (match > best)
			binary->image = *image;
		best = HT_MAX(best, match);
	}
	return best == NO_MATCH ? explain_no_match(recording, &programs, path) : NULL;
}

/** Why @p elf cannot be the file that was recorded as @p image; NULL if it may be. */
static const char *find_fault(const struct ht_stacks *stacks, uint32_t image,
			      const struct ht_elf *elf)
{
	if (stacks->images.items[image].build_id_bytes &&
	    !ht_image_is(&stacks->images.items[image], elf))
		return "its build id is not the recorded one";
	ht_vector_for_each(location, &stacks->locations) {
		uint64_t address = 0;

		if (location->image == image && location->kind == HT_ADDRESS_EXACT &&
		    !(ht_elf_address_of_offset(elf, location->address, &address) &&
		      ht_elf_find_code(elf, address)))
			return "it has no code where samples fell";
	}
	return NULL;
}

static struct ht_error *try_elf(struct ht_perf_binary *binary, const struct ht_recording *recording,
				const struct ht_elf *elf)
{
	const char *fault = elf ? find_fault(recording->stacks, binary->image, elf) : NULL;

	if (fault)
		return ht_warn(recording->warnings, "elf-mismatch", "%s: is not used, since %s",
			       elf->path, fault);
	binary->elf = elf;
	return NULL;
}

struct ht_error *ht_perf_binary_match(struct ht_perf_binary *binary, struct ht_perf_input *input,
				      const char *path)
{
	const struct ht_recording *recording = input->recording;
	struct ht_symbol_names *found = NULL;

	HT_TRY(find_image(binary, recording, path));
	HT_TRY(try_elf(binary, recording, binary->named));
	if (binary->elf)
		return NULL;
	HT_TRY(ht_perf_images_symbols(input->images, binary->image, &found));
	HT_TRY(try_elf(binary, recording, found->elf));
	if (binary->elf)
		return NULL;
	return ht_warn(recording->warnings, "file-offsets",
		       "%s: is not at hand, so pages are by file offset and have no symbols; give "
		       "a copy with --binary",
		       recording->stacks->images.items[binary->image].path);
}
