/**
 * @file
 * Symbols that come as lines of text: the kernel's, and those of code generated at run time.
 * A zeroed list is empty.
 */
#ifndef HT_PERF_IMAGES_SYMBOL_LIST_H
#define HT_PERF_IMAGES_SYMBOL_LIST_H

#include "heaptally/base/buffer.h"
#include "heaptally/perf/images/search.h"

struct ht_listed_symbol {
	uint64_t address;
	/** 0 in kallsyms. */
	uint64_t size_bytes;
	/** Points into the text, so a later line has a larger pointer. */
	const char *name;
};

struct ht_symbol_list {
	/** By address, then in the order of the lines. */
	HT_VECTOR_OF(struct ht_listed_symbol);
	struct ht_buffer text;
};

enum ht_symbol_list_form {
	/** `address type name`, where a module's name goes on with a tab and `[module]`. */
	HT_LIST_KALLSYMS,
	/** `address size name`, as in perf-PID.map. */
	HT_LIST_GENERATED,
};

/** Lines of any other form are passed over, as are those at address 0. */
struct ht_error *ht_symbol_list_read(struct ht_symbol_list *list, const char *path,
				     enum ht_symbol_list_form form);
void ht_symbol_list_deinit(struct ht_symbol_list *list);

/** The last symbol at or below @p address, or NULL. */
const struct ht_listed_symbol *ht_symbol_list_below(const struct ht_symbol_list *list,
						    uint64_t address);
/** The symbol whose size covers @p address; of several, the last written. NULL if none does. */
const struct ht_listed_symbol *ht_symbol_list_covering(const struct ht_symbol_list *list,
						       uint64_t address);

/**
 * The names of the recorded kernel, from a kallsyms that is known to be of its build. The kernel
 * lies at another address after each boot, which the recording's anchor symbol makes up for.
 * Modules move apart from it, so they are named only by a list of the same boot.
 */
struct ht_kernel_names {
	struct ht_symbol_list symbols;
	/** What to add to a recorded address to get the list's. */
	uint64_t shift;
};

/** Warns, and leaves @p names empty, if no such list is found. */
struct ht_error *ht_kernel_names_load(struct ht_kernel_names *names,
				      const struct ht_perf_search *search,
				      const struct ht_recording *recording);
void ht_kernel_names_deinit(struct ht_kernel_names *names);

/** The function at a recorded address in @p image; empty if unknown. */
struct ht_span ht_kernel_names_find(const struct ht_kernel_names *names,
				    const struct ht_image *image, uint64_t address);

#endif
