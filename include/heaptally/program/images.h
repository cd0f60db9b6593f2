/**
 * @file
 * The ELFs of one firmware, each where it was loaded: a kernel, its user image, modules.
 *
 * Ownership: the list owns all that its entries point to. A zeroed list is ready.
 * Threading: one thread at a time.
 */
#ifndef HT_PROGRAM_IMAGES_H
#define HT_PROGRAM_IMAGES_H

#include "heaptally/program/naming/symbolizer.h"

struct ht_loaded_image {
	struct ht_elf *elf;
	struct ht_dwarf *dwarf;
	struct ht_symbolizer *symbolizer;
	/** What was added to its link-time addresses, modulo 2^64. */
	uint64_t offset;
	/** Whether the offset was given or worked out, and is not just 0 for want of another. */
	bool placed;
	bool inferred;
	/** Another run of an earlier entry's program, whose first three members it borrows. */
	bool borrowed;
};

struct ht_images {
	HT_VECTOR_OF(struct ht_loaded_image);
};

void ht_images_deinit(struct ht_images *images);

/** Opens and adds "FILE" or "FILE@OFFSET". */
struct ht_error *ht_images_open(struct ht_images *images, const char *argument,
				const struct ht_debug_search *search);

/** The first image with code at the run-time @p address, or NULL. */
const struct ht_loaded_image *ht_images_find(const struct ht_images *images, uint64_t address);
/** Whether @p image is position-independent, and nothing has told yet where it was loaded. */
bool ht_image_needs_offset(const struct ht_loaded_image *image);
/** Fails if they are for different machines, and warns if their code overlaps. */
struct ht_error *ht_images_check(const struct ht_images *images, struct ht_warnings *warnings);

/** Fills @p ret[i] for each of @p addresses, which are exact run-time ones. */
struct ht_error *ht_images_name(const struct ht_images *images, const uint64_t *addresses,
				size_t count, struct ht_frames *ret);

#endif
