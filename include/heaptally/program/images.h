/**
 * @file
 * The ELFs of one firmware, each where it was loaded: a kernel, its user image, modules.
 *
 * Ownership: the list owns the ELFs and their symbolizers. A zeroed list is ready.
 * Threading: one thread at a time.
 */
#ifndef HT_PROGRAM_IMAGES_H
#define HT_PROGRAM_IMAGES_H

#include "heaptally/program/naming/symbolizer.h"

struct ht_loaded_image {
	struct ht_elf *elf;
	/** Needed only for naming. */
	struct ht_symbolizer *symbolizer;
	/** What was added to its link-time addresses, modulo 2^64. */
	uint64_t offset;
	/** Whether the offset was given or worked out, and is not just 0 for want of another. */
	bool placed;
	bool inferred;
	/** Another run of an earlier entry's program, whose ELF and symbolizer it borrows. */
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
/** Whether some run-time address is code in both. */
bool ht_images_overlap(const struct ht_loaded_image *a, const struct ht_loaded_image *b);

/** Fills @p ret[i] for each of @p addresses, which are exact run-time ones. */
struct ht_error *ht_images_name(const struct ht_images *images, const uint64_t *addresses,
				size_t count, struct ht_frames *ret);

#endif
