/**
 * @file
 * What the two disassemblers share: the stretch to decode, and the instruction being spelled.
 */
#ifndef HT_PROGRAM_DISASSEMBLE_BACKEND_H
#define HT_PROGRAM_DISASSEMBLE_BACKEND_H

#include "heaptally/base/buffer.h"
#include "heaptally/program/disassemble/disassemble.h"

struct ht_disassembly {
	const struct ht_elf *elf;
	struct ht_symbol_names *symbols;
	/** The section that holds the whole stretch, with its bytes. */
	const struct ht_code *code;
	uint64_t start;
	uint64_t end;
	struct ht_listing *listing;

	struct ht_buffer text;
	uint64_t target;
};

/** Spells an address that the instruction names. */
void ht_disassembly_add_address(struct ht_disassembly *work, uint64_t address);
/** Moves the instruction's text into the listing. */
struct ht_error *ht_disassembly_finish(struct ht_disassembly *work, uint64_t address);

/** Leaves the listing alone if libopcodes is not built in or lacks the machine. */
struct ht_error *ht_disassemble_by_opcodes(struct ht_disassembly *work);
struct ht_error *ht_disassemble_by_objdump(struct ht_disassembly *work, const char *tool_prefix);

#endif
