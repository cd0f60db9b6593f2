/**
 * @file
 * Takes in the frames that binutils gives, through libbfd or addr2line, and corrects what the
 * symbol table shows to be wrong with them.
 *
 * Ownership: all text is copied. Threading: one thread at a time.
 */
#ifndef HT_PROGRAM_NAMING_FOREIGN_FRAMES_H
#define HT_PROGRAM_NAMING_FOREIGN_FRAMES_H

#include "program/naming/backend.h"

/** Start with `{ .setup = setup }`. */
struct ht_foreign_frames {
	const struct ht_backend_setup *setup;
	/** The frames of the current address, as they were given. */
	HT_VECTOR(struct ht_frame) pending;
	struct ht_intern given;
	/** For each given text: the function or the path that frames show for it, once needed. */
	HT_VECTOR(const char *) shown;
	struct ht_arena arena;
};

void ht_foreign_frames_deinit(struct ht_foreign_frames *frames);
/** Adds the next frame, innermost first. @p function is mangled; NULL is unknown. */
struct ht_error *ht_foreign_frames_add(struct ht_foreign_frames *frames, const char *function,
				       const char *file, uint32_t line);
/** Gives the frames that were added to @p lookup. */
struct ht_error *ht_foreign_frames_finish(struct ht_foreign_frames *frames,
					  struct ht_lookup *lookup);

/** binutils knows sections by name. */
const char *ht_foreign_section_name(const struct ht_elf *elf, const struct ht_code *code);

#endif
