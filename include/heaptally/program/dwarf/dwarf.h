/**
 * @file
 * The debug information of one ELF, which naming and unwinding share. It is opened, unpacked and
 * relocated once, when it is first needed.
 *
 * Ownership: the ELF is borrowed. Threading: one thread at a time. libdw's handles cannot be
 * shared, so each worker reads through its own, and all are opened before the workers start.
 */
#ifndef HT_PROGRAM_DWARF_DWARF_H
#define HT_PROGRAM_DWARF_DWARF_H

#include <elfutils/libdw.h>

#include "heaptally/program/elf/parts.h"

struct ht_line_sections {
	struct ht_cursor line;
	struct ht_cursor line_str;
	struct ht_cursor str;
};

struct ht_dwarf {
	const struct ht_elf *elf;
	/** How many threads may work on it. */
	unsigned jobs;
	/** By worker, once opened. The first serves the calling thread. */
	HT_VECTOR(Dwarf *) handles;
	struct ht_line_sections line_sections;

	/** A private mapping of the ELF or its debug file. */
	Elf *file;
	HT_VECTOR(void *) unpacked;
	Dwarf_CFI *eh_frame;
	bool eh_frame_sought;
	bool debug_frame_sought;
};

/** Reads nothing yet. */
struct ht_error *ht_dwarf_create(const struct ht_elf *elf, unsigned jobs, struct ht_dwarf **ret);
void ht_dwarf_destroy(struct ht_dwarf *dwarf);
HT_DEFINE_OWNED(ht_dwarf)

/** Makes sure of a handle for each of @p workers. Fails if libdw cannot read the file. */
struct ht_error *ht_dwarf_open(struct ht_dwarf *dwarf, unsigned workers);
/** The call frame information at a link-time address, from malloc; NULL if there is none. */
Dwarf_Frame *ht_dwarf_find_frame(struct ht_dwarf *dwarf, uint64_t address);

/** The linkage name of a function or variable, else its plain name, else NULL. */
const char *ht_die_name(Dwarf_Die *die, bool *is_linkage_name);
/** A constant attribute, or 0. */
uint64_t ht_die_number(Dwarf_Die *die, unsigned attribute);

/** A step of opening: applies a relocatable object's relocations to its debug sections. */
struct ht_error *ht_dwarf_relocate(Elf *handle, const struct ht_elf *elf);

#endif
