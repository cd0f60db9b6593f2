/**
 * @file
 * Where the reader of perf.data, which has registers and stack copies, meets the code that knows
 * the programs' unwind tables.
 */
#ifndef HT_MODEL_UNWIND_H
#define HT_MODEL_UNWIND_H

#include "heaptally/base/span.h"
#include "heaptally/model/stacks.h"

enum { HT_MOST_REGISTERS = 32 };

/** A kind of CPU. Registers go by their DWARF numbers. */
struct ht_cpu {
	uint16_t elf_machine;
	uint8_t register_count;
	uint8_t stack_pointer;
	uint8_t frame_pointer;
	/** The bits of a return address that are not a signature. */
	uint64_t address_mask;
};

/** A thread as it was in one frame. */
struct ht_thread_state {
	const struct ht_cpu *cpu;
	uint64_t pc;
	/** Whether the pc is the instruction itself, or where a call returns to. */
	enum ht_address_kind pc_kind;
	uint64_t registers[HT_MOST_REGISTERS];
	/** A bit for each register whose value is known. */
	uint32_t known;
	/** All the memory there is: a copy of the stack, from this address up. */
	uint64_t stack_address;
	struct ht_span stack;
};

enum ht_unwind_outcome {
	HT_UNWIND_STEPPED,
	/** There is no caller, or no way to it. */
	HT_UNWIND_ENDED,
	/** The way to the caller lies past the end of the copy. */
	HT_UNWIND_CUT_SHORT,
};

/** Turns @p state, whose pc is at @p location, into the state of its caller. */
typedef struct ht_error *ht_unwind_fn(void *context, uint32_t location,
				      struct ht_thread_state *state, enum ht_unwind_outcome *ret);

#endif
