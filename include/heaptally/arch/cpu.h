/**
 * @file
 * What is known of one CPU. Each family has a file in src/arch/, and src/arch/cpu.c lists them.
 *
 * Registers go by their DWARF numbers. All of it is constant.
 */
#ifndef HT_ARCH_CPU_H
#define HT_ARCH_CPU_H

#include <elf.h>
#include <stdbool.h>

#include "heaptally/base/vector.h"

enum { HT_MOST_REGISTERS = 32 };

/** Where a list of registers comes from, which decides their order. */
enum ht_register_order {
	/** A core's NT_PRSTATUS note. */
	HT_ORDER_OF_NOTE,
	/** A GDB stub's answer to `g`. */
	HT_ORDER_OF_STUB,
};

/** The words of such a list that are no register with a DWARF number. */
enum { HT_LISTED_PC = HT_MOST_REGISTERS, HT_LISTED_STATUS, HT_LISTED_OTHER };

/** @c count words of such a list. DWARF numbers go up from @c first. A zeroed run ends the list. */
struct ht_register_run {
	uint8_t first;
	uint8_t count;
};

struct ht_cpu {
	/** As the `instructions` key of a target file spells it. */
	const char *name;
	uint16_t elf_machine;
	uint8_t word_bytes;

	uint8_t register_count;
	uint8_t stack_pointer;
	uint8_t return_address;
	/** 0 unless the pc is one of the general registers. */
	uint8_t program_counter;
	/** 0 if the ABI does not fix where a frame keeps its caller's frame pointer. */
	uint8_t frame_pointer;
	/** The caller's frame pointer is saved this many words from it, the return address next. */
	int8_t frame_record;
	/** What a function may use below the stack pointer. */
	uint8_t red_zone_bytes;
	/** On a CPU with register windows, the first byte of a function that opens one; else 0. */
	uint8_t window_entry;
	/** The bits of a return address that may hold a signature. */
	uint64_t signature_bits;
	/** 1 if bit 0 of a code address selects Thumb code, else 0. */
	uint64_t thumb_bit;

	/** Whether @p size bytes, the first lowest in @p code, are one call or system call. */
	bool (*is_call)(uint64_t code, size_t size);
	/** The lengths that a call can have; @c alignment is that of all instructions. */
	struct {
		uint8_t shortest, longest, alignment;
	} call_bytes;
	/** The second instruction set of a CPU that mixes two; else NULL. */
	const struct ht_cpu *thumb;
	/** For crashes: see arch/fault.h. */
	const struct ht_fault_model *faults;
	/** By enum ht_register_order. NULL if its cores and stubs are not read. */
	const struct ht_register_run *orders[2];

	/** How Linux's perf records its registers. Zeroed if its stack copies are not read. */
	struct {
		/** As uname prints it. */
		const char *machine;
		/** The registers that perf asks for by default. */
		uint64_t usual_mask;
		uint8_t pc;
		/** perf's number for each DWARF register; NULL if they are the same. */
		const uint8_t *numbers;
	} perf;
};

/** Ends with NULL. */
extern const struct ht_cpu *const ht_cpus[];
/** Stands for a CPU whose instructions are unknown: it has no @c is_call. */
extern const struct ht_cpu ht_cpu_none;

/** An unknown @p name is a usage error. */
struct ht_error *ht_cpu_find(const char *name, const struct ht_cpu **ret);
/** The first CPU that has this ELF machine number, or else ht_cpu_none. */
const struct ht_cpu *ht_cpu_of_machine(uint16_t elf_machine);

#endif
