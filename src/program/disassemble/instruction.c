/* Spells one instruction, in the same way for both disassemblers. */
#include <inttypes.h>

#include "program/disassemble/backend.h"

void ht_disassembly_add_address(struct ht_disassembly *work, uint64_t address)
{
	const struct ht_symbol *symbol = ht_elf_find_symbol(work->elf, address);

	work->target = address;
	ht_buffer_printf(&work->text, "0x%" PRIx64, address);
	if (symbol && symbol == ht_elf_find_symbol(work->elf, work->start))
		return;

	const char *name = NULL;
	// It fails only for lack of memory, which the buffer then reports.
	work->text.failed |= ht_symbol_names_find(work->symbols, address, &name) != NULL;
	if (name && symbol && address != symbol->address)
		ht_buffer_printf(&work->text, " <%s+0x%" PRIx64 ">", name,
				 address - symbol->address);
	else if (name)
		ht_buffer_printf(&work->text, " <%s>", name);
}

/** Leaves one space between words, and gives the new length. */
static size_t squeeze_blanks(char *text, size_t length)
{
	size_t kept = 0;

	for (size_t i = 0; i < length; i++) {
		if (text[i] != ' ' && text[i] != '\t')
			text[kept++] = text[i];
		else if (kept && text[kept - 1] != ' ')
			text[kept++] = ' ';
	}
	return kept && text[kept - 1] == ' ' ? kept - 1 : kept;
}

struct ht_error *ht_disassembly_finish(struct ht_disassembly *work, uint64_t address)
{
	HT_TRY(ht_buffer_check(&work->text));
	size_t length = squeeze_blanks(work->text.items, work->text.count);
	struct ht_instruction instruction = {
		.address = address,
		.text = ht_arena_copy(&work->listing->arena, ht_buffer_text(&work->text), length),
		.target = work->target,
	};

	ht_buffer_clear(&work->text);
	work->target = 0;
	return instruction.text ? ht_vector_push(work->listing, instruction) : &ht_out_of_memory;
}
