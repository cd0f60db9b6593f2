/**
 * @file
 * The stubs through which x86-64 and AArch64 code calls into other libraries. They have no
 * symbols: each is named after the slot that it jumps through. A zeroed table is ready.
 */
#ifndef HT_PERF_IMAGES_PLT_H
#define HT_PERF_IMAGES_PLT_H

#include "heaptally/program/elf/elf.h"

struct ht_plt {
	bool read;
	HT_VECTOR(struct ht_plt_slot) slots;
};

void ht_plt_deinit(struct ht_plt *plt);

/** The symbol that the stub at @p address calls, or NULL. A table serves one ELF. */
struct ht_error *ht_plt_target(struct ht_plt *plt, const struct ht_elf *elf, uint64_t address,
			       const char **ret);

#endif
