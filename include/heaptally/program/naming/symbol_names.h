/**
 * @file
 * The name that `perf report` gives an address of an ELF, so that figures can be compared with
 * perf's. Start with `{ .elf = elf }`, which is borrowed.
 *
 * Ownership: names last as long as both the ELF and this. Threading: one thread at a time.
 */
#ifndef HT_PROGRAM_NAMING_SYMBOL_NAMES_H
#define HT_PROGRAM_NAMING_SYMBOL_NAMES_H

#include "heaptally/program/elf/elf.h"

enum ht_name_style {
	/** `geo::area(int, int)` */
	HT_NAMES_FULL,
	/** `geo::area`, as perf prints it. */
	HT_NAMES_SHORT,
	/** `_ZN3geo4areaEii` */
	HT_NAMES_MANGLED,
};

/** @p name itself if it is not mangled; NULL for no memory. A version (`@GLIBCXX_3.4`) is kept. */
const char *ht_demangle(struct ht_arena *arena, const char *name, enum ht_name_style style);

/** The slots that the stubs of an ELF's procedure linkage table jump through. */
struct ht_plt {
	bool read;
	HT_VECTOR(struct ht_plt_slot) slots;
};

struct ht_symbol_names {
	const struct ht_elf *elf;
	/** For each symbol of the ELF: its name, once needed. */
	const char **names;
	struct ht_plt plt;
	struct ht_arena arena;
};

void ht_symbol_names_deinit(struct ht_symbol_names *symbols);

/** The function, stub or label at a link-time address; NULL if there is none. */
struct ht_error *ht_symbol_names_find(struct ht_symbol_names *symbols, uint64_t address,
				      const char **ret);
/** A step of that: the symbol that the stub at @p address calls, or NULL. */
struct ht_error *ht_plt_target(struct ht_plt *plt, const struct ht_elf *elf, uint64_t address,
			       const char **ret);

#endif
