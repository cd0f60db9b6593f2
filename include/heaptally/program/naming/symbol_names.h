/**
 * @file
 * The name that `perf report` gives an address of an ELF, so that figures can be compared with
 * perf's. Start with `{ .elf = elf }`, which is borrowed.
 *
 * Ownership: names last as long as both the ELF and this. Threading: one thread at a time.
 */
#ifndef HT_PERF_IMAGES_SYMBOLS_H
#define HT_PERF_IMAGES_SYMBOLS_H

#include "heaptally/perf/images/plt.h"

struct ht_perf_symbols {
	const struct ht_elf *elf;
	/** For each symbol of the ELF: its name, once needed. */
	const char **names;
	struct ht_plt plt;
	struct ht_arena arena;
};

void ht_perf_symbols_deinit(struct ht_perf_symbols *symbols);

/** The function, stub or label at a link-time address; NULL if there is none. */
struct ht_error *ht_perf_symbols_name(struct ht_perf_symbols *symbols, uint64_t address,
				      const char **ret);

#endif
