/**
 * @file
 * What the symbolizer asks of a back end, and what it offers one.
 */
#ifndef HT_PROGRAM_NAMING_BACKEND_H
#define HT_PROGRAM_NAMING_BACKEND_H

#include "heaptally/program/naming/symbolizer.h"

/** Outlives the back end. */
struct ht_backend_setup {
	struct ht_dwarf *dwarf;
	const struct ht_elf *elf;
	/** The ELF itself, or its debug file. */
	const struct ht_elf *debug;
	struct ht_symbolizer_options options;
	struct ht_warnings *warnings;
};

/** An address in the ELF's code. A back end that knows nothing of it leaves it without frames. */
struct ht_lookup {
	uint64_t address;
	struct ht_frame *frames;
	uint32_t frame_count;
};

struct ht_backend_ops {
	/** The size of its state, which the caller allocates and zeroes. */
	size_t state_bytes;
	/** Fails if the back end cannot read this ELF. close() must follow even then. */
	struct ht_error *(*open)(void *backend, const struct ht_backend_setup *setup);
	/** @p lookups are distinct and ascending. Their frames last until close(). */
	struct ht_error *(*name)(void *backend, struct ht_lookup *lookups, size_t count);
	void (*close)(void *backend);
};

extern const struct ht_backend_ops ht_backend_dw;
/** Only with CONFIG_LIBBFD. */
extern const struct ht_backend_ops ht_backend_bfd;
extern const struct ht_backend_ops ht_backend_addr2line;

/**
 * A function's name as frames have it: without clone suffix or version, in @p style. It is @p name
 * itself or a text in @p arena; NULL for no memory.
 */
const char *ht_function_name(struct ht_arena *arena, const char *name, enum ht_name_style style);

struct ht_error *ht_source_paths_check(const struct ht_source_paths *paths);
/** The build's @p path as a path of this machine, in @p arena; NULL for no memory. */
const char *ht_source_paths_apply(const struct ht_source_paths *paths, struct ht_arena *arena,
				  const char *path);

/**
 * Takes in the frames that binutils gives, through libbfd or addr2line, and copies their text.
 * Start with `{ .setup = setup }`.
 */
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

#endif
