/*
 * The stubs through which x86-64 and AArch64 code calls into other libraries. They have no
 * symbols: each is named after the slot that it jumps through.
 */
#include "heaptally/base/sorted.h"
#include "heaptally/base/span.h"
#include "heaptally/program/elf/parts.h"
#include "heaptally/program/naming/symbol_names.h"

/** A word that the loader fills with a function's address. */
struct ht_plt_slot {
	uint64_t address;
	const char *name;
};

static const char *name_of(const struct ht_elf *elf, Elf_Scn *symbols, const GElf_Rela *relocation)
{
	unsigned indirect = elf->machine == EM_X86_64 ? R_X86_64_IRELATIVE : R_AARCH64_IRELATIVE;
	GElf_Shdr header;
	GElf_Sym symbol;

	if (GELF_R_TYPE(relocation->r_info) == indirect) {
		const struct ht_symbol *chooser =
			ht_elf_find_symbol(elf, (uint64_t)relocation->r_addend);
		return chooser ? chooser->name : NULL;
	}
	if (GELF_R_SYM(relocation->r_info) == STN_UNDEF || !gelf_getshdr(symbols, &header) ||
	    !gelf_getsym(elf_getdata(symbols, NULL), (int)GELF_R_SYM(relocation->r_info), &symbol))
		return NULL;
	return elf_strptr(elf->handle, header.sh_link, symbol.st_name);
}

static int compare_slots(const void *left, const void *right)
{
	const struct ht_plt_slot *a = left;
	const struct ht_plt_slot *b = right;

	return HT_COMPARE(a->address, b->address) ?: strcmp(a->name, b->name);
}

static struct ht_error *read_slots(struct ht_plt *plt, const struct ht_elf *elf)
{
	plt->read = true;
	for (struct ht_section section = { 0 }; ht_section_next(elf->handle, &section);) {
		if (section.header.sh_type != SHT_RELA || !(section.header.sh_flags & SHF_ALLOC))
			continue;
		Elf_Scn *symbols = elf_getscn(elf->handle, section.header.sh_link);
		Elf_Data *data = elf_getdata(section.handle, NULL);
		GElf_Rela relocation;
		for (int i = 0; gelf_getrela(data, i, &relocation); i++) {
			struct ht_plt_slot slot = { relocation.r_offset,
						    name_of(elf, symbols, &relocation) };
			if (slot.name && *slot.name)
				HT_TRY(ht_vector_push(&plt->slots, slot));
		}
	}
	ht_vector_sort(&plt->slots, compare_slots);
	return NULL;
}

static struct ht_cursor code_from(const struct ht_code *code, uint64_t address)
{
	uint64_t offset = address - code->address;

	if (offset >= code->size_bytes)
		return (struct ht_cursor){ 0 };
	return (struct ht_cursor){ .next = code->bytes + offset,
				   .left = code->size_bytes - offset };
}

static bool take_bytes(struct ht_cursor *cursor, const char *bytes)
{
	size_t size = strlen(bytes);

	return cursor->left >= size && memcmp(cursor->next, bytes, size) == 0 &&
	       ht_cursor_take(cursor, size);
}

/** `[endbr64] [bnd] jmp *slot(%rip)`, at the start of 8 or 16 bytes. */
static uint64_t find_x86_slot(const struct ht_code *code, uint64_t address)
{
	for (uint64_t back = 0; back <= 8; back += 8) {
		struct ht_cursor cursor = code_from(code, address / 8 * 8 - back);
		take_bytes(&cursor, "\xf3\x0f\x1e\xfa");
		take_bytes(&cursor, "\xf2");
		if (!take_bytes(&cursor, "\xff\x25"))
			continue;
		int32_t distance = (int32_t)ht_cursor_number(&cursor, 4);
		return code->address + (code->size_bytes - cursor.left) + (uint64_t)distance;
	}
	return 0;
}

/** `[bti c] adrp x16, page; ldr x17, [x16, offset]`, and up to four more instructions. */
static uint64_t find_aarch64_slot(const struct ht_code *code, uint64_t address)
{
	for (uint64_t back = 0; back <= 20; back += 4) {
		uint64_t start = address / 4 * 4 - back;
		struct ht_cursor cursor = code_from(code, start);
		if (take_bytes(&cursor, "\x5f\x24\x03\xd5"))
			start += 4;
		uint64_t adrp = ht_cursor_number(&cursor, 4);
		uint64_t ldr = ht_cursor_number(&cursor, 4);
		if ((adrp & 0x9f00001f) != 0x90000010 || (ldr & 0xffc003ff) != 0xf9400211)
			continue;
		uint64_t pages = (adrp >> 5 & 0x7ffff) << 2 | (adrp >> 29 & 3);
		pages = (pages ^ 0x100000) - 0x100000;
		return ((start >> 12) + pages) * 0x1000 + (ldr >> 10 & 0xfff) * 8;
	}
	return 0;
}

static bool holds_stubs(const struct ht_code *code)
{
	return ht_span_starts_with(ht_span_of(code->name), ".plt") ||
	       strcmp(code->name, ".iplt") == 0;
}

struct ht_error *ht_plt_target(struct ht_plt *plt, const struct ht_elf *elf, uint64_t address,
			       const char **ret)
{
	const struct ht_code *code = ht_elf_find_code(elf, address);
	uint64_t slot_address = 0;

	*ret = NULL;
	if (code && code->bytes && elf->machine == EM_X86_64)
		slot_address = find_x86_slot(code, address);
	else if (code && code->bytes && elf->machine == EM_AARCH64)
		slot_address = find_aarch64_slot(code, address);
	if (!slot_address || !holds_stubs(code))
		return NULL;

	if (!plt->read)
		HT_TRY(read_slots(plt, elf));
	const struct ht_plt_slot *slot =
		ht_last_up_to(plt->slots.items, plt->slots.count, sizeof(*slot), slot_address);
	if (slot && slot->address == slot_address)
		*ret = slot->name;
	return NULL;
}
