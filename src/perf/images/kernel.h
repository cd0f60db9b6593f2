/**
 * @file
 * The names of the recorded kernel, from a kallsyms that is known to be of its build.
 *
 * The kernel lies at another address after each boot, which the recording's anchor makes up for.
 * Modules move apart from it, so they are named only by a list of the same boot.
 */
#ifndef HT_PERF_IMAGES_KERNEL_H
#define HT_PERF_IMAGES_KERNEL_H

#include "heaptally/perf/images/search.h"
#include "perf/images/symbol_list.h"

/** Zeroed: no names. */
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
