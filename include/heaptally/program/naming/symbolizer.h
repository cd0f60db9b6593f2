/**
 * @file
 * Names the addresses of one ELF: function, file, line and inline chain.
 *
 * Debug information is opened at the first lookup and read a compilation unit at a time. What was
 * read is kept, so many small batches cost little more than one large one.
 *
 * Ownership: the debug information, the warnings and the options' strings are borrowed. Frames
 * last as long as the symbolizer. Threading: one thread at a time; it starts its own workers.
 */
#ifndef HT_PROGRAM_NAMING_SYMBOLIZER_H
#define HT_PROGRAM_NAMING_SYMBOLIZER_H

#include "heaptally/model/stacks.h"
#include "heaptally/model/warnings.h"
#include "heaptally/program/dwarf/dwarf.h"
#include "heaptally/program/naming/symbol_names.h"

/** In the order of `dw|bfd|addr2line`. */
enum ht_backend {
	/** For what libdw cannot read it turns to a named toolchain's addr2line, or libbfd. */
	HT_BACKEND_DW,
	HT_BACKEND_BFD,
	HT_BACKEND_ADDR2LINE,
};

/** How the paths of the build become paths of this machine. Zeroed: they stay as they are. */
struct ht_source_paths {
	/** A file is taken from here if some tail of its path exists below it. May be NULL. */
	const char *root;
	/** Each is "OLD=NEW". The longest OLD that starts a path is replaced. */
	const char *const *prefix_maps;
	size_t prefix_map_count;
};

/** Zeroed: libdw, and demangled names. */
struct ht_symbolizer_options {
	enum ht_backend backend;
	/** Such as "arm-none-eabi-"; NULL if none was given. */
	const char *tool_prefix;
	/** An example of the build option for debug information, for a warning; may be NULL. */
	const char *debug_option;
	enum ht_name_style name_style;
	struct ht_source_paths paths;
};

/** What one address is, innermost first. There is always a frame, even if all of it is unknown. */
struct ht_frames {
	const struct ht_frame *items;
	uint32_t count;
};

/** One frame in which all is unknown. */
extern const struct ht_frames ht_unknown_frames;

struct ht_symbolizer;

/** A faulty prefix map, or a back end not built in, is a usage error. */
struct ht_error *ht_symbolizer_create(struct ht_dwarf *dwarf,
				      const struct ht_symbolizer_options *options,
				      struct ht_warnings *warnings, struct ht_symbolizer **ret);
void ht_symbolizer_destroy(struct ht_symbolizer *symbolizer);
HT_DEFINE_OWNED(ht_symbolizer)

/**
 * Fills @p ret[i] for each of @p addresses, which may be in any order and may repeat. They are
 * exact link-time addresses: the caller has taken off the load offset, and stepped from a return
 * address back into its call.
 */
struct ht_error *ht_symbolizer_name(struct ht_symbolizer *symbolizer, const uint64_t *addresses,
				    size_t count, struct ht_frames *ret);

#endif
