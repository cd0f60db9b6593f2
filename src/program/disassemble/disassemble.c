#include <inttypes.h>

#include "program/disassemble/backend.h"

static void ht_disassembly_deinit(struct ht_disassembly *work)
{
	ht_buffer_deinit(&work->text);
}

struct ht_error *ht_disassemble(const struct ht_disassembler *disassembler,
				struct ht_symbol_names *symbols, uint64_t start, uint64_t end,
				struct ht_listing *listing)
{
	const struct ht_elf *elf = symbols->elf;
	const struct ht_code *code = ht_elf_find_code(elf, start);
	size_t count_before = listing->count;

	if (!code || !code->bytes)
		return ht_error_input("%s: holds no code at 0x%" PRIx64, elf->path, start);
	ht_scoped(ht_disassembly) work = {
		.elf = elf,
		.symbols = symbols,
		.code = code,
		.start = start,
		.end = HT_MIN(end, code->address + code->size_bytes),
		.listing = listing,
	};
	if (work.end <= start)
		return NULL;
	if (!disassembler->always_objdump)
		HT_TRY(ht_disassemble_by_opcodes(&work));
	if (listing->count > count_before)
		return NULL;
	return ht_disassemble_by_objdump(&work, disassembler->tool_prefix);
}
