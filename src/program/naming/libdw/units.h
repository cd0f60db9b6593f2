/**
 * @file
 * The parts of the libdw back end.
 *
 * A linker that drops a function leaves its debug information behind, with the address 0. In
 * firmware that is linked at or near 0 those remains lie over live code. So whatever starts at 0
 * counts as dropped, apart from the one function that the symbol table puts there.
 *
 * Threading: libdw's handles cannot be shared, so each worker has a reader of its own. A unit is
 * used by one worker at a time.
 */
#ifndef HT_PROGRAM_NAMING_LIBDW_UNITS_H
#define HT_PROGRAM_NAMING_LIBDW_UNITS_H

#include <pthread.h>

#include "program/dwarf/line_table.h"
#include "program/naming/backend.h"

enum { HT_DW_NO_SCOPE = UINT32_MAX };

/** A function, or a call that was inlined into its parent. */
struct ht_dw_scope {
	Dwarf_Off die;
	/** NULL if unknown. This and the place of the call are read when first needed. */
	const char *name;
	const char *call_file;
	uint32_t call_line;
	uint32_t parent;
	/** The function that holds it, which may be itself. */
	uint32_t function;
	uint16_t depth;
	bool described;
};

struct ht_dw_range {
	uint64_t start;
	uint64_t end;
	/** The index of a scope or a unit. */
	uint32_t owner;
};

struct ht_dw_ranges {
	HT_VECTOR_OF(struct ht_dw_range);
};

struct ht_dw_unit {
	Dwarf_Off die;
	/** The live function at address 0, if it is in this unit; else 0. */
	Dwarf_Off die_at_zero;
	/** The live line sequence at address 0, if it is in this unit; else NULL. */
	const struct ht_line_sequence *sequence_at_zero;
	/** The name of its .dwo file, if that could not be read. */
	const char *missing_dwo;
	/**
	 * The assembler states lengths from before the linker shortened RISC-V code, so such a unit
	 * is known by its line table and its symbols instead.
	 */
	bool is_assembly;
	bool damaged;
	bool has_lines;
	bool has_scopes;

	struct ht_line_table lines;
	/** For each file of the line table; NULL until needed. */
	const char **paths;
	/** Parents come before their children, in both. */
	HT_VECTOR(struct ht_dw_scope) scopes;
	struct ht_dw_ranges ranges;
};

/** What one worker reads with. */
struct ht_dw_reader {
	const struct ht_backend_setup *setup;
	Dwarf *dwarf;
	/** Held while libdw opens a .dwo file, which touches libelf's globals. */
	pthread_mutex_t *opening;
	struct ht_arena arena;
};

/** Whether a range that debug information states is that of code in the ELF, not counting 0. */
bool ht_dw_is_live(const struct ht_elf *elf, uint64_t start, uint64_t end);
/** Steps through a DIE's ranges like dwarf_ranges(), with the Thumb bit cleared. */
ptrdiff_t ht_dw_next_range(const struct ht_elf *elf, Dwarf_Die *die, ptrdiff_t position,
			   Dwarf_Addr *base, struct ht_dw_range *ret);

/** The DIE whose children are the unit's functions: in split DWARF, the one in the .dwo file. */
bool ht_dw_unit_root(struct ht_dw_reader *reader, struct ht_dw_unit *unit, Dwarf_Die *ret);
/** These two do nothing the second time. Damage is noted in the unit, and is no error. */
struct ht_error *ht_dw_unit_read_lines(struct ht_dw_reader *reader, struct ht_dw_unit *unit);
struct ht_error *ht_dw_unit_read_scopes(struct ht_dw_reader *reader, struct ht_dw_unit *unit,
					Dwarf_Die *root);
/** Names @p lookups, which are ascending and belong to the unit. */
struct ht_error *ht_dw_unit_name(struct ht_dw_reader *reader, struct ht_dw_unit *unit,
				 struct ht_lookup *lookups, size_t count);

/** Which unit holds which code. Zeroed when empty. */
struct ht_dw_index {
	HT_VECTOR(struct ht_dw_unit) units;
	struct ht_dw_ranges ranges;
	/** For each unit that states a range at 0, the longest such range. */
	struct ht_dw_ranges claims_on_zero;
	/** Whether the list of units ended at a fault. */
	bool damaged;
};

struct ht_error *ht_dw_index_build(struct ht_dw_index *index, struct ht_dw_reader *reader);
void ht_dw_index_deinit(struct ht_dw_index *index);

#endif
