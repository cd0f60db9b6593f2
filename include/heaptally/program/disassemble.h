/**
 * @file
 * Turns an ELF's code into instructions, through libopcodes or a toolchain's objdump.
 *
 * Both spell an address alike: `0x1139` inside the function, `0x1139 <name+0x10>` in another.
 * Threading: one thread at a time in the whole process, since libopcodes keeps static state.
 */
#ifndef HT_PROGRAM_DISASSEMBLE_H
#define HT_PROGRAM_DISASSEMBLE_H

#include "heaptally/model/code.h"
#include "heaptally/program/naming/symbol_names.h"

struct ht_disassembler {
	/** Such as "aarch64-linux-gnu-"; NULL for the host's objdump. */
	const char *tool_prefix;
	/** Otherwise objdump serves only where libopcodes is not built in or lacks the machine. */
	bool always_objdump;
};

/**
 * Adds the instructions of the symbols' ELF that start in [@p start, @p end), as far as that
 * section goes. @p start must be an instruction's. Fails if the file does not hold the code, or
 * objdump fails.
 */
struct ht_error *ht_disassemble(const struct ht_disassembler *options,
				struct ht_symbol_names *symbols, uint64_t start, uint64_t end,
				struct ht_listing *listing);

#endif
