/**
 * @file
 * Steps from a frame to its caller, by a thread's registers, its memory, and an ELF's call frame
 * information. It works for any CPU and word size.
 *
 * libdw works out the rule for an address. That takes microseconds and a recording asks for the
 * same few addresses over and over, so each rule is kept, as a short program.
 *
 * Ownership: all that is passed in is borrowed. Threading: one thread at a time.
 */
#ifndef HT_UNWIND_UNWIND_H
#define HT_UNWIND_UNWIND_H

#include "heaptally/arch/cpu.h"
#include "heaptally/memory/memory.h"
#include "heaptally/model/stacks.h"

struct ht_dwarf;
struct ht_rule_step;

/** A thread as it was in one frame. */
struct ht_thread_state {
	const struct ht_cpu *cpu;
	uint64_t pc;
	/** Whether the pc is the instruction itself, or where a call returns to. */
	enum ht_address_kind pc_kind;
	uint64_t registers[HT_MOST_REGISTERS];
	/** A bit for each register whose value is known. */
	uint32_t known;
	/** The stack pointer of the innermost frame. What lies below it is stale. */
	uint64_t stack_address;
	struct ht_memory memory;
};

enum ht_unwind_outcome {
	HT_UNWIND_STEPPED,
	/** The rule says that there is no caller. */
	HT_UNWIND_OUTERMOST,
	/** There is no way to a caller. */
	HT_UNWIND_ENDED,
	/** The way to the caller lies in a part of the stack that the memory lacks. */
	HT_UNWIND_CUT_SHORT,
};

/**
 * The rule at a link-time address, kept in @p rules, which all ELFs may share. NULL if the ELF
 * says nothing of it. For a return address, ask about the byte before.
 */
struct ht_error *ht_unwind_find_rule(struct ht_dwarf *dwarf, const struct ht_cpu *cpu,
				     uint64_t address, struct ht_intern *rules,
				     const struct ht_rule_step **ret);

/** Turns @p state into its caller's. Without a rule, follows the frame pointer up the stack. */
enum ht_unwind_outcome ht_unwind_step(const struct ht_rule_step *rule,
				      struct ht_thread_state *state);

/** Sets a register to the word at @p address, or to unknown if the memory lacks that. */
void ht_thread_load(struct ht_thread_state *state, unsigned reg, uint64_t address);

#endif
