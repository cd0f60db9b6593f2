#include "heaptally/program/images.h"

#include <string.h>
#include <unistd.h>

#include "heaptally/base/number.h"

void ht_images_deinit(struct ht_images *images)
{
	ht_vector_for_each(image, images) {
		if (image->borrowed)
			continue;
		ht_symbolizer_destroy(image->symbolizer);
		ht_dwarf_destroy(image->dwarf);
		ht_elf_destroy(image->elf);
	}
	ht_vector_deinit(images);
}

/** An '@' may be part of the path, as in a CI server's "job@2/nuttx". */
static struct ht_error *split_offset(char *path, struct ht_loaded_image *ret)
{
	char *at = strrchr(path, '@');

	if (!at || strchr(at, '/') || access(path, F_OK) == 0)
		return NULL;
	*at = '\0';

	bool negative = at[1] == '-';
	ret->placed = ht_parse_integer(at + 1 + negative, &ret->offset);
	if (!ret->placed && access(path, F_OK) == 0)
		return ht_error_usage("'%s' is no load offset for %s; write it like @0x8000",
				      at + 1, path);
	if (!ret->placed)
		*at = '@';
	if (negative)
		ret->offset = -ret->offset;
	return NULL;
}

struct ht_error *ht_images_open(struct ht_images *images, const char *argument,
				const struct ht_debug_search *search)
{
	ht_cleanup_free char *path = strdup(argument);
	struct ht_loaded_image image = { 0 };

	if (!path)
		return &ht_out_of_memory;
	HT_TRY(split_offset(path, &image));
	HT_TRY(ht_vector_reserve(images, images->count + 1));
	HT_TRY(ht_elf_open(path, search, &image.elf));
	images->items[images->count++] = image;
	return NULL;
}

const struct ht_loaded_image *ht_images_find(const struct ht_images *images, uint64_t address)
{
	ht_vector_for_each(image, images) {
		if (ht_elf_find_code(image->elf, address - image->offset))
			return image;
	}
	return NULL;
}

static bool has_code_start_of(const struct ht_loaded_image *image,
			      const struct ht_loaded_image *other)
{
	ht_vector_for_each(code, &other->elf->code) {
		if (ht_elf_find_code(image->elf, code->address + other->offset - image->offset))
			return true;
	}
	return false;
}

bool ht_image_needs_offset(const struct ht_loaded_image *image)
{
	return image->elf->type == ET_DYN && !image->placed;
}

struct ht_error *ht_images_check(const struct ht_images *images, struct ht_warnings *warnings)
{
	ht_vector_for_each(image, images) {
		for (const struct ht_loaded_image *other = images->items; other < image; other++) {
			if (other->elf->machine != image->elf->machine)
				return ht_error_usage("%s and %s are for different machines",
						      other->elf->path, image->elf->path);
			if (ht_image_needs_offset(image) || ht_image_needs_offset(other) ||
			    !(has_code_start_of(image, other) || has_code_start_of(other, image)))
				continue;
			HT_TRY(ht_warn(warnings, "images-overlap",
				       "%s and %s have code at the same addresses, where the first "
				       "is used. Give a load offset with -e FILE@OFFSET",
				       other->elf->path, image->elf->path));
		}
	}
	return NULL;
}

struct ht_error *ht_images_name(const struct ht_images *images, const uint64_t *addresses,
				size_t count, struct ht_frames *ret)
{
	ht_cleanup_free uint64_t *linked = ht_new_array(uint64_t, count);
	ht_cleanup_free size_t *places = ht_new_array(size_t, count);
	ht_cleanup_free struct ht_frames *named = ht_new_array(struct ht_frames, count);

	if (!linked || !places || !named)
		return &ht_out_of_memory;
	for (size_t i = 0; i < count; i++)
		ret[i] = ht_unknown_frames;

	ht_vector_for_each(image, images) {
		size_t found = 0;
		for (size_t i = 0; i < count; i++) {
			if (ht_images_find(images, addresses[i]) != image)
				continue;
			linked[found] = addresses[i] - image->offset;
			places[found++] = i;
		}
		if (found)
			HT_TRY(ht_symbolizer_name(image->symbolizer, linked, found, named));
		for (size_t i = 0; i < found; i++)
			ret[places[i]] = named[i];
	}
	return NULL;
}
