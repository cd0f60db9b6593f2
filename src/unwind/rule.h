/**
 * @file
 * A rule is a list of steps for a stack machine: rules.c writes it, and unwind.c runs it.
 */
#ifndef HT_UNWIND_RULE_H
#define HT_UNWIND_RULE_H

#include <dwarf.h>

#include "heaptally/unwind/unwind.h"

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

#endif
