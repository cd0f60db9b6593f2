/**
 * @file
 * What a CPU's fault registers and the faulting instruction say, and how a crash report names its
 * registers. All of it is constant.
 */
#ifndef HT_ARCH_FAULT_H
#define HT_ARCH_FAULT_H

#include "heaptally/arch/cpu.h"
#include "heaptally/model/crash.h"

/** Zeroed: nothing is known. */
struct ht_fault {
	enum ht_crash_cause cause;
	enum ht_access access;
	/** In the words of the CPU's manual. */
	const char *reason;
	uint64_t address;
	bool has_address;
	/** Whether the pc is only near the instruction at fault. */
	bool imprecise;
};

/** The general registers, by DWARF number, with a bit in @c known for each that is. */
struct ht_registers {
	const uint64_t *values;
	uint32_t known;
};

/** In a list of names, blanks separate the alternatives, and the first that is printed counts. */
struct ht_fault_model {
	/** Registers that only this CPU's reports have. */
	const char *signs;
	const char *pc;
	/** By DWARF number. */
	const char *registers[HT_MOST_REGISTERS];
	/** The rest may be NULL. This leaves @p ret alone if the report lacks the fault registers.
	 */
	void (*decode_status)(const struct ht_crash *crash, struct ht_fault *ret);
	/** What would make this instruction fault. Its first byte is the lowest of @p code. */
	void (*decode_instruction)(uint32_t code, struct ht_registers registers,
				   struct ht_fault *ret);
	/** Whether the @p size bytes at @p address are a call or jump to a fixed place, and where.
	 */
	bool (*branch_target)(uint64_t code, size_t size, uint64_t address, uint64_t *ret);
	/** Whether they jump to the address in a register, without a call, and its number. */
	bool (*jump_register)(uint64_t code, size_t size, uint64_t *ret);
};

enum {
	/** Cortex-M's xPSR has the number of the active exception in these bits. */
	HT_XPSR_EXCEPTION = 0x1ff,
	/** The numbers of the faults, from HardFault to SecureFault. */
	HT_XPSR_FIRST_FAULT = 3,
	HT_XPSR_LAST_FAULT = 7,
};

bool ht_is_cortex_m(const struct ht_cpu *cpu);

/** The CPU whose registers a report prints; NULL if it has none that tell. */
const struct ht_cpu *ht_cpu_of_crash(const struct ht_crash *crash);
/** The first of @p names that the report has. */
bool ht_crash_any_register(const struct ht_crash *crash, const char *names, uint64_t *ret);

/** Sets a read or write at register @p base plus @p offset, which wraps to @p word_mask. */
void ht_fault_set_access(struct ht_fault *fault, bool is_write, struct ht_registers registers,
			 unsigned base, uint64_t offset, uint64_t word_mask);

/** The @p count bits of @p code from bit @p low up; and the same, with the sign extended. */
uint64_t ht_bits(uint64_t code, unsigned low, unsigned count);
uint64_t ht_signed_bits(uint64_t code, unsigned low, unsigned count);

#endif
