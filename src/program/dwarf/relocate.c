/*
 * Relocates the debug sections of a loadable module. libdwfl does that too, but not for Xtensa,
 * and only at addresses of its own choice.
 */
#include "heaptally/program/dwarf/dwarf.h"

enum action { SET, ADD, SUBTRACT };

/** Numbers that older system headers lack. */
enum { XTENSA_32 = 1, RISCV_SET_ULEB128 = 60, RISCV_SUB_ULEB128 = 61 };

/** The kinds that occur in what we read. Others, as for thread-local variables, are left alone. */
static const struct kind {
	uint16_t machine;
	uint16_t type;
	/** 0 for a ULEB128 number, which keeps its length. */
	uint8_t size_bytes;
	enum action action;
} kinds[] = {
	{ EM_386, R_386_32, 4, ADD },
	{ EM_X86_64, R_X86_64_32, 4, SET },
	{ EM_X86_64, R_X86_64_64, 8, SET },
	{ EM_ARM, R_ARM_ABS32, 4, ADD },
	{ EM_AARCH64, R_AARCH64_ABS32, 4, SET },
	{ EM_AARCH64, R_AARCH64_ABS64, 8, SET },
	{ EM_XTENSA, XTENSA_32, 4, ADD },
	{ EM_RISCV, R_RISCV_32, 4, SET },
	{ EM_RISCV, R_RISCV_64, 8, SET },
	{ EM_RISCV, R_RISCV_SET8, 1, SET },
	{ EM_RISCV, R_RISCV_SET16, 2, SET },
	{ EM_RISCV, R_RISCV_SET32, 4, SET },
	{ EM_RISCV, RISCV_SET_ULEB128, 0, SET },
	{ EM_RISCV, R_RISCV_ADD8, 1, ADD },
	{ EM_RISCV, R_RISCV_ADD16, 2, ADD },
	{ EM_RISCV, R_RISCV_ADD32, 4, ADD },
	{ EM_RISCV, R_RISCV_ADD64, 8, ADD },
	{ EM_RISCV, R_RISCV_SUB8, 1, SUBTRACT },
	{ EM_RISCV, R_RISCV_SUB16, 2, SUBTRACT },
	{ EM_RISCV, R_RISCV_SUB32, 4, SUBTRACT },
	{ EM_RISCV, R_RISCV_SUB64, 8, SUBTRACT },
	{ EM_RISCV, RISCV_SUB_ULEB128, 0, SUBTRACT },
};

/** With @p type 0, any kind of that machine. */
static const struct kind *find_kind(unsigned machine, uint64_t type)
{
	for (size_t i = 0; i < HT_COUNT_OF(kinds); i++) {
		if (kinds[i].machine == machine && (kinds[i].type == type || type == 0))
			return &kinds[i];
	}
	return NULL;
}

static bool patch(struct ht_cursor section, uint64_t offset, const struct kind *kind,
		  uint64_t value)
{
	ht_cursor_take(&section, offset);
	uint8_t *bytes = (uint8_t *)section.next;
	uint64_t old = kind->size_bytes ? ht_cursor_number(&section, kind->size_bytes) :
					  ht_cursor_uleb128(&section);
	if (section.failed)
		return false;

	if (kind->action != SET)
		value = kind->action == ADD ? old + value : old - value;
	size_t size = (size_t)(section.next - bytes);
	for (size_t i = 0; i < size; i++) {
		if (kind->size_bytes)
			bytes[section.big_endian ? size - 1 - i : i] = (uint8_t)value;
		else
			bytes[i] = (bytes[i] & 0x80) | (value & 0x7f);
		value >>= kind->size_bytes ? 8 : 7;
	}
	return true;
}

static bool read_relocation(Elf_Data *table, int index, GElf_Rela *ret)
{
	GElf_Rel plain;

	if (table->d_type == ELF_T_RELA)
		return gelf_getrela(table, index, ret);
	if (!gelf_getrel(table, index, &plain))
		return false;
	*ret = (GElf_Rela){ .r_offset = plain.r_offset, .r_info = plain.r_info };
	return true;
}

static bool apply_table(Elf *handle, const struct ht_elf *elf, const struct ht_section *table,
			struct ht_cursor target)
{
	Elf_Data *relocations = elf_getdata(table->handle, NULL);
	Elf_Data *symbols = elf_getdata(elf_getscn(handle, table->header.sh_link), NULL);
	GElf_Rela relocation;
	GElf_Sym symbol;

	if (!relocations || !symbols)
		return false;
	for (int i = 0; read_relocation(relocations, i, &relocation); i++) {
		uint64_t type = GELF_R_TYPE(relocation.r_info);
		const struct kind *kind = type ? find_kind(elf->machine, type) : NULL;
		if (!kind)
			continue;
		if (!gelf_getsym(symbols, (int)GELF_R_SYM(relocation.r_info), &symbol))
			return false;

		const struct ht_code *code = ht_elf_code_of_section(elf, symbol.st_shndx);
		uint64_t value = (code ? code->address : 0) + symbol.st_value;
		if (!patch(target, relocation.r_offset, kind,
			   value + (uint64_t)relocation.r_addend))
			return false;
	}
	return true;
}

struct ht_error *ht_dwarf_relocate(Elf *handle, const struct ht_elf *elf)
{
	if (!find_kind(elf->machine, 0))
		return ht_error_input(
			"it is a relocatable file for a machine whose relocations are "
			"unknown");

	for (struct ht_section target = { 0 }; ht_section_next(handle, &target);) {
		if (!ht_section_dwarf_name(&target))
			continue;
		for (struct ht_section table = { 0 }; ht_section_next(handle, &table);) {
			bool applies = (table.header.sh_type == SHT_REL ||
					table.header.sh_type == SHT_RELA) &&
				       table.header.sh_info == elf_ndxscn(target.handle);
			if (applies && !apply_table(handle, elf, &table,
						    ht_section_bytes(&target, elf->big_endian)))
				return ht_error_input("%s is damaged", table.name);
		}
	}
	return NULL;
}
