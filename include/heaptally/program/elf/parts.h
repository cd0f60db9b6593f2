/**
 * @file
 * The steps of opening an ELF, and the access to its sections that the back ends share.
 */
#ifndef HT_PROGRAM_ELF_PARTS_H
#define HT_PROGRAM_ELF_PARTS_H

#include "heaptally/base/cursor.h"
#include "heaptally/program/elf/elf.h"

struct ht_section {
	Elf_Scn *handle;
	GElf_Shdr header;
	/** "" if it has none. */
	const char *name;
};

/** `for (struct ht_section s = { 0 }; ht_section_next(handle, &s);)` */
bool ht_section_next(Elf *handle, struct ht_section *section);
/** The section's bytes as they stand in the file; empty if there are none. */
struct ht_cursor ht_section_bytes(const struct ht_section *section, bool big_endian);
/** "info" for .debug_info or .zdebug_info; NULL for a section of another kind. */
const char *ht_section_dwarf_name(const struct ht_section *section);

/** The file's bytes from a link-time address to the end of its segment; empty if it has none. */
struct ht_cursor ht_elf_bytes_from(const struct ht_elf *elf, uint64_t address);

/** Opens a file with neither its symbols nor a search for its debug file. */
struct ht_error *ht_elf_open_bare(const char *path, struct ht_elf **ret);
struct ht_error *ht_elf_read_symbols(struct ht_elf *elf);

/** Whether @p address is in an executable section or in a function. */
bool ht_elf_has_code(const struct ht_elf *elf, uint64_t address);
/** The executable section of that index, or NULL. */
const struct ht_code *ht_elf_code_of_section(const struct ht_elf *elf, size_t section);
/** For qsort(): by address, then with the name that is to be shown first. */
int ht_symbol_compare(const void *left, const void *right);
/** The other names of @p symbol: the first of them, and their count. */
const struct ht_symbol *ht_elf_aliases(const struct ht_elf *elf, const struct ht_symbol *symbol,
				       size_t *ret);

/** Tag_CPU_arch_profile from the contents of .ARM.attributes, or 0. */
char ht_arm_profile(struct ht_cursor attributes);

#endif
