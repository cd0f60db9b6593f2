/**
 * @file
 * Steps from a frame to its caller by an ELF's call frame information.
 *
 * libdw works out the rule for an address. That takes microseconds and a recording asks for the
 * same few addresses over and over, so each rule is kept, as a short program.
 *
 * Ownership: the ELF is borrowed. Threading: one thread at a time.
 */
#ifndef HT_UNWIND_UNWIND_H
#define HT_UNWIND_UNWIND_H

#include <elfutils/libdw.h>

#include "heaptally/model/unwind.h"
#include "heaptally/program/elf/elf.h"

/** Beyond DWARF's own operations: what to do with the value that they left. */
enum ht_rule_operation {
	HT_RULE_SET_FRAME_ADDRESS = 0x100,
	/** The caller's register is saved at that address. */
	HT_RULE_LOAD,
	HT_RULE_SET,
	/** Takes no value: the caller's pc is now in the register. Ends the rule. */
	HT_RULE_RETURN,
	/** The same, where the caller was interrupted and made no call. */
	HT_RULE_RESUME,
	/** There is no caller. Ends the rule. */
	HT_RULE_STOP,
};

struct ht_rule_step {
	/** A DW_OP_ or an enum ht_rule_operation. */
	uint32_t operation;
	uint32_t reg;
	uint64_t number;
};

/** The unwind tables of one ELF. Zeroed until first used. */
struct ht_unwind_tables {
	bool opened;
	Dwarf_CFI *eh_frame;
	bool debug_opened;
	Dwarf *debug;
};

void ht_unwind_tables_deinit(struct ht_unwind_tables *tables);

/**
 * The rule at a link-time address, kept in @p rules, which all ELFs may share. NULL if the tables
 * say nothing of it.
 */
struct ht_error *ht_unwind_find_rule(struct ht_unwind_tables *tables, const struct ht_elf *elf,
				     const struct ht_cpu *cpu, uint64_t address,
				     struct ht_intern *rules, const struct ht_rule_step **ret);

/** Without a rule, follows the frame pointer if that leads up the stack. */
enum ht_unwind_outcome ht_unwind_step(const struct ht_rule_step *rule,
				      struct ht_thread_state *state);

#endif
