/**
 * @file
 * Tells call instructions from all others, by a few mask tests for each instruction set.
 *
 * A system call counts as a call, since a backtrace may lead through one. Addresses are link-time
 * ones; on 32-bit Arm an odd one is taken as Thumb code. Threading: calls may overlap.
 */
#ifndef HT_ARCH_CALL_H
#define HT_ARCH_CALL_H

#include "heaptally/program/elf/elf.h"

enum ht_isa {
	HT_ISA_NONE,
	HT_ISA_THUMB,
	/** Arm and Thumb code mixed. */
	HT_ISA_ARM,
	HT_ISA_AARCH64,
	HT_ISA_RV32,
	HT_ISA_RV64,
	HT_ISA_XTENSA,
	HT_ISA_X86,
};

/** As target files spell them, in the order of the enum and ended by NULL. */
extern const char *const ht_isa_names[];

/** @p address without the Thumb bit, if the instruction set has one. */
uint64_t ht_isa_plain_address(enum ht_isa isa, uint64_t address);

/** Whether the @p size bytes are one whole call. For HT_ISA_ARM they are not Thumb. */
bool ht_call_matches(enum ht_isa isa, const uint8_t *bytes, size_t size);

/** Whether the ELF holds the instructions at @p address, in a form that is understood. */
bool ht_call_can_tell(const struct ht_elf *elf, enum ht_isa isa, uint64_t address);
bool ht_call_starts_at(const struct ht_elf *elf, enum ht_isa isa, uint64_t address);
/** Whether @p address can be a return address. */
bool ht_call_ends_at(const struct ht_elf *elf, enum ht_isa isa, uint64_t address);

#endif
