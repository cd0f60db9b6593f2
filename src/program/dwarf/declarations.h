/**
 * @file
 * One pass over an ELF's debug information, for its variables with fixed addresses and its structs.
 *
 * Ownership: the DIEs and names are those of the struct ht_dwarf. Threading: it uses worker
 * threads.
 */
#ifndef HT_PROGRAM_DWARF_DECLARATIONS_H
#define HT_PROGRAM_DWARF_DECLARATIONS_H

#include "heaptally/program/dwarf/dwarf.h"

struct ht_declaration {
	Dwarf_Die die;
	const char *name;
	/** A variable's link-time address; 0 for a struct, class or union. */
	uint64_t address;
	/** 0 for a variable. */
	uint64_t size_bytes;
};

typedef struct ht_error *ht_declaration_fn(void *context, const struct ht_declaration *declaration);

/** Calls @p add in the calling thread, in the file's order. @p dwarf must have been opened. */
struct ht_error *ht_dwarf_list_declarations(struct ht_dwarf *dwarf, ht_declaration_fn *add,
					    void *context);

#endif
