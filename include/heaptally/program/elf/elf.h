/**
 * @file
 * One opened ELF: what it is for, where it loads, its code and its symbols.
 *
 * Every address is a link-time one, with the Thumb bit clear. A relocatable object has none, so
 * its sections are laid out from 0 as a module loader does it: the read-only ones first, in order.
 *
 * Ownership: all that is pointed to lasts as long as the ELF.
 * Threading: the lookups may overlap; libelf's calls on a handle may not.
 */
#ifndef HT_PROGRAM_ELF_ELF_H
#define HT_PROGRAM_ELF_ELF_H

#include <gelf.h>
#include <stdbool.h>

#include "heaptally/base/arena.h"
#include "heaptally/base/vector.h"

/** Where to look when an ELF holds no debug information itself. Zeroed: the usual places. */
struct ht_debug_search {
	/** The debug file itself, or NULL. It is an error if it belongs to another build. */
	const char *file;
	/** Tried before the ELF's own folder and /usr/lib/debug. */
	const char *const *directories;
	size_t directory_count;
	/** Whether to ask the servers in DEBUGINFOD_URLS, as the last resort. */
	bool debuginfod;
};

/** A loadable segment. */
struct ht_segment {
	uint64_t address;
	uint64_t file_offset;
	uint64_t file_bytes;
	bool executable;
};

/** An executable section, or an executable segment of a file without sections. */
struct ht_code {
	uint64_t address;
	uint64_t size_bytes;
	/** NULL if the file does not hold them, as a debug file does not. */
	const uint8_t *bytes;
	/** Its index among the section headers; 0 for a segment. */
	size_t section;
	/** "" for a segment. */
	const char *name;
};

/** A function or variable. A function without a size, as in assembly, ends at the next symbol. */
struct ht_symbol {
	uint64_t address;
	uint64_t size_bytes;
	/** As the linker has it, and so perhaps mangled. */
	const char *name;
	/** Its place in the symbol table. */
	uint32_t index;
	/** STB_GLOBAL, STB_WEAK or STB_LOCAL. */
	uint8_t binding;
	bool sized;
	bool thumb;
};

enum ht_code_state {
	HT_CODE_UNKNOWN,
	/** Instructions of the machine's main set: on 32-bit ARM, not Thumb. */
	HT_CODE_NATIVE,
	HT_CODE_THUMB,
	HT_CODE_DATA,
};

/** From a mapping symbol: what the bytes are from here to the next one. */
struct ht_code_mark {
	uint64_t address;
	enum ht_code_state state;
};

struct ht_elf {
	const char *path;
	Elf *handle;
	/** EM_ARM, EM_RISCV... */
	uint16_t machine;
	/** ET_EXEC, ET_DYN or ET_REL. */
	uint16_t type;
	uint32_t flags;
	/** 32 or 64. */
	unsigned address_bits;
	bool big_endian;
	/** As the header has it, Thumb bit included. */
	uint64_t entry;
	/** NULL if there is none. */
	const uint8_t *build_id;
	size_t build_id_bytes;
	/** 'A', 'R' or 'M' from the build attributes of a 32-bit ARM file; else 0. */
	char arm_profile;

	HT_VECTOR(struct ht_segment) segments;
	/** By address. */
	HT_VECTOR(struct ht_code) code;
	/** By address, and one to an address: of several names, the first by perf's rules. */
	HT_VECTOR(struct ht_symbol) symbols;
	/** The names that lost to another at their address, by address. */
	HT_VECTOR(struct ht_symbol) aliases;
	/** The local labels of assembly, by address and without a size. They are no functions. */
	HT_VECTOR(struct ht_symbol) labels;
	HT_VECTOR(struct ht_code_mark) marks;
	/** By address, once ht_elf_read_data_symbols() was called. */
	HT_VECTOR(struct ht_symbol) data;
	/** False if there are only the exported symbols of .dynsym, or none. */
	bool has_symbol_table;
	/** Whether this very file holds debug information, and a .debug_frame section. */
	bool has_debug_info;
	bool has_debug_frame;
	/** The separate debug file, or NULL. */
	struct ht_elf *debug;
	/** Why a debug file that is named or was seen is not used, as a clause; else NULL. */
	const char *debug_remark;

	/** Of the whole file, in hex; empty until a log's digest is held against it. */
	char sha256[65];

	int descriptor;
	struct ht_arena arena;
};

/** @p search may be NULL. A file that is not there gives an error whose errnum is ENOENT. */
struct ht_error *ht_elf_open(const char *path, const struct ht_debug_search *search,
			     struct ht_elf **ret);
void ht_elf_destroy(struct ht_elf *elf);
HT_DEFINE_OWNED(ht_elf)

/** The address at which a byte of the file is loaded; false if it is in no segment. */
bool ht_elf_address_of_offset(const struct ht_elf *elf, uint64_t file_offset, uint64_t *ret);

/** The code that holds @p address, or NULL. */
const struct ht_code *ht_elf_find_code(const struct ht_elf *elf, uint64_t address);
/** The @p size bytes of code at @p address, or NULL unless the file holds them all. */
const uint8_t *ht_elf_code_bytes(const struct ht_elf *elf, uint64_t address, size_t size);

/** The function that holds @p address, or NULL: a gap between functions has no name. */
const struct ht_symbol *ht_elf_find_symbol(const struct ht_elf *elf, uint64_t address);
/** By the mapping symbols of ARM, AArch64 and RISC-V, or else by the function's own symbol. */
enum ht_code_state ht_elf_code_state(const struct ht_elf *elf, uint64_t address);

/** Reads the variables, and the addresses that the linker script names, which have no size. */
struct ht_error *ht_elf_read_data_symbols(struct ht_elf *elf);
/** The variable that holds @p address, or NULL. */
const struct ht_symbol *ht_elf_find_data(const struct ht_elf *elf, uint64_t address);
/** The global of that name, or else the one static variable; NULL if there are none or several. */
const struct ht_symbol *ht_elf_data_named(const struct ht_elf *elf, const char *name);

#endif
