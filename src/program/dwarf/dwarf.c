/*
 * Prepares an ELF's debug sections for libdw, which would inflate all of them one after another,
 * and in older releases knows no zstd. The changes go into a private mapping of the file.
 */
#include "heaptally/program/dwarf/dwarf.h"

#include <dwarf.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>
#include <zlib.h>

#include "config.h"
#include "heaptally/base/pool.h"

#ifdef CONFIG_ZSTD
#include <zstd.h>
#endif

/** ELFCOMPRESS_ZSTD, which older system headers lack. */
enum { COMPRESSION_ZSTD = 2 };

/** The most that zlib can reach, and far more than zstd does on debug information. */
enum { MOST_COMPRESSION = 1032 };

struct packed_section {
	struct ht_section section;
	uint64_t method;
	struct ht_cursor packed;
	void *bytes;
	size_t size_bytes;
};

struct packed_sections {
	HT_VECTOR_OF(struct packed_section);
};

static bool is_needed(const char *dwarf_name)
{
	static const char *const needed[] = {
		"info",	    "abbrev", "str",	  "str_offsets", "line",
		"line_str", "ranges", "rnglists", "addr",	 "frame",
	};

	for (size_t i = 0; i < HT_COUNT_OF(needed); i++) {
		if (strcmp(dwarf_name, needed[i]) == 0)
			return true;
	}
	return false;
}

static struct ht_error *unpack(void *context, unsigned worker, size_t job)
{
	const struct packed_section *item = &((struct packed_sections *)context)->items[job];
	bool whole = false;

	(void)worker;
	if (item->method == ELFCOMPRESS_ZLIB) {
		uLongf size = item->size_bytes;
		whole = uncompress(item->bytes, &size, item->packed.next, item->packed.left) ==
				Z_OK &&
			size == item->size_bytes;
	} else if (item->method == COMPRESSION_ZSTD) {
#ifdef CONFIG_ZSTD
		whole = ZSTD_decompress(item->bytes, item->size_bytes, item->packed.next,
					item->packed.left) == item->size_bytes;
#else
		return ht_error_input("%s is compressed with zstd, which this build of heaptally "
				      "cannot read",
				      item->section.name);
#endif
	} else {
		return ht_error_input("%s is compressed by an unknown method (%" PRIu64 ")",
				      item->section.name, item->method);
	}
	return whole ? NULL : ht_error_input("the compressed %s is damaged", item->section.name);
}

static struct ht_error *add_packed(struct ht_dwarf *dwarf, const struct ht_elf *elf,
				   const struct ht_section *section, struct packed_sections *ret)
{
	struct packed_section item = { .section = *section };
	size_t word_bytes = elf->address_bits / 8;

	item.packed = ht_section_bytes(section, elf->big_endian);
	item.method = ht_cursor_number(&item.packed, 4);
	ht_cursor_take(&item.packed, word_bytes - 4);
	uint64_t size = ht_cursor_number(&item.packed, word_bytes);
	ht_cursor_take(&item.packed, word_bytes);
	if (item.packed.failed || size / MOST_COMPRESSION > item.packed.left ||
	    size >> 20 >= CONFIG_MAX_UNPACKED_MIB || size > SIZE_MAX / 2)
		return ht_error_input("the compressed %s is damaged or too large", section->name);

	HT_TRY(ht_vector_reserve(&dwarf->unpacked, dwarf->unpacked.count + 1));
	item.size_bytes = size;
	item.bytes = malloc(HT_MAX(size, 1));
	if (!item.bytes)
		return &ht_out_of_memory;
	dwarf->unpacked.items[dwarf->unpacked.count++] = item.bytes;
	return ht_vector_push(ret, item);
}

static struct ht_error *replace_contents(struct packed_section *item)
{
	// Some releases of libdw ask for the one, and some for the other.
	Elf_Data *views[] = { elf_getdata(item->section.handle, NULL),
			      elf_rawdata(item->section.handle, NULL) };

	item->section.header.sh_flags &= ~(GElf_Xword)SHF_COMPRESSED;
	if (!views[0] || !views[1] ||
	    !gelf_update_shdr(item->section.handle, &item->section.header))
		return ht_error_input("%s: %s", item->section.name, elf_errmsg(-1));
	for (size_t i = 0; i < HT_COUNT_OF(views); i++) {
		views[i]->d_buf = item->bytes;
		views[i]->d_size = item->size_bytes;
		views[i]->d_type = ELF_T_BYTE;
	}
	return NULL;
}

static struct ht_error *unpack_sections(struct ht_dwarf *dwarf, const struct ht_elf *elf)
{
	ht_cleanup_free struct packed_sections packed = { 0 };

	for (struct ht_section section = { 0 }; ht_section_next(dwarf->file, &section);) {
		const char *name = ht_section_dwarf_name(&section);
		if (name && !is_needed(name)) {
			section.header.sh_type = SHT_NOBITS;
			gelf_update_shdr(section.handle, &section.header);
		} else if (name && (section.header.sh_flags & SHF_COMPRESSED)) {
			HT_TRY(add_packed(dwarf, elf, &section, &packed));
		} else if (name && section.name[1] == 'z') {
			elf_compress_gnu(section.handle, 0, 0);
		}
	}
	HT_TRY(ht_pool_run(dwarf->jobs, packed.count, unpack, &packed));
	ht_vector_for_each(item, &packed)
		HT_TRY(replace_contents(item));
	return NULL;
}

static void find_line_sections(struct ht_dwarf *dwarf, bool big_endian)
{
	dwarf->line_sections = (struct ht_line_sections){ 0 };
	for (struct ht_section section = { 0 }; ht_section_next(dwarf->file, &section);) {
		const char *name = ht_section_dwarf_name(&section) ?: "";

		if (strcmp(name, "line") == 0)
			dwarf->line_sections.line = ht_section_bytes(&section, big_endian);
		else if (strcmp(name, "line_str") == 0)
			dwarf->line_sections.line_str = ht_section_bytes(&section, big_endian);
		else if (strcmp(name, "str") == 0)
			dwarf->line_sections.str = ht_section_bytes(&section, big_endian);
	}
}

/** libdw takes for granted that a string section ends with a NUL. */
static struct ht_error *check_strings(struct ht_cursor strings)
{
	if (strings.left && strings.next[strings.left - 1] != '\0')
		return ht_error_input("a section of strings is damaged");
	return NULL;
}

/** libdw cannot be returned to, and left alone it would exit with the code for a finding. */
__attribute__((noreturn)) static void end_for_lack_of_memory(void)
{
	enum { EXIT_CODE_FOR_INPUT = 3 };

	fprintf(stderr, "heaptally: error: %s\n", ht_out_of_memory.message);
	_exit(EXIT_CODE_FOR_INPUT);
}

static struct ht_error *add_handle(struct ht_dwarf *dwarf)
{
	HT_TRY(ht_vector_reserve(&dwarf->handles, dwarf->handles.count + 1));
	Dwarf *handle = dwarf_begin_elf(dwarf->file, DWARF_C_READ, NULL);
	if (!handle)
		return ht_error_input("%s", dwarf_errmsg(-1));
	dwarf->handles.items[dwarf->handles.count++] = handle;
	dwarf_new_oom_handler(handle, end_for_lack_of_memory);
	// The file that dwz shares between programs would else be opened by a worker, at first use.
	dwarf_getalt(handle);
	return NULL;
}

static struct ht_error *map_file(struct ht_dwarf *dwarf, const struct ht_elf *elf)
{
	// An earlier attempt may have failed half-way.
	elf_end(dwarf->file);
	dwarf->file = elf_begin(elf->descriptor, ELF_C_READ_MMAP_PRIVATE, NULL);
	if (!dwarf->file)
		return ht_error_input("%s", elf_errmsg(-1));
	HT_TRY(unpack_sections(dwarf, elf));
	if (elf->type == ET_REL)
		HT_TRY(ht_dwarf_relocate(dwarf->file, elf));
	find_line_sections(dwarf, elf->big_endian);
	HT_TRY(check_strings(dwarf->line_sections.str));
	return check_strings(dwarf->line_sections.line_str);
}

struct ht_error *ht_dwarf_open(struct ht_dwarf *dwarf, unsigned workers)
{
	if (dwarf->handles.count == 0)
		HT_TRY(map_file(dwarf, dwarf->elf->debug ?: dwarf->elf));
	while (dwarf->handles.count < workers)
		HT_TRY(add_handle(dwarf));
	return NULL;
}

struct ht_error *ht_dwarf_create(const struct ht_elf *elf, unsigned jobs, struct ht_dwarf **ret)
{
	*ret = malloc(sizeof(**ret));
	if (!*ret)
		return &ht_out_of_memory;
	**ret = (struct ht_dwarf){ .elf = elf, .jobs = HT_MAX(jobs, 1) };
	return NULL;
}

void ht_dwarf_destroy(struct ht_dwarf *dwarf)
{
	if (!dwarf)
		return;
	if (dwarf->eh_frame)
		dwarf_cfi_end(dwarf->eh_frame);
	ht_vector_for_each(handle, &dwarf->handles)
		dwarf_end(*handle);
	ht_vector_deinit(&dwarf->handles);
	elf_end(dwarf->file);
	ht_vector_for_each(bytes, &dwarf->unpacked)
		free(*bytes);
	ht_vector_deinit(&dwarf->unpacked);
	free(dwarf);
}

/**
 * The linker leaves the entries of the functions that it dropped at address 0, where they would
 * hide those of live code. This gives each a length of 0, which makes libdw pass over it.
 */
static void hide_dropped_frames(const struct ht_dwarf *dwarf, const struct ht_section *section)
{
	const struct ht_symbol *first = ht_elf_find_symbol(dwarf->elf, 0);
	const unsigned char *ident = (const unsigned char *)elf_getident(dwarf->file, NULL);
	Elf_Data *data = elf_getdata(section->handle, NULL);
	size_t word_bytes = dwarf->elf->address_bits / 8;
	Dwarf_CFI_Entry entry;

	for (Dwarf_Off at = 0; data && dwarf_next_cfi(ident, data, false, at, &at, &entry) == 0;) {
		if (dwarf_cfi_cie_p(&entry))
			continue;
		struct ht_cursor fields = { entry.fde.start,
					    (size_t)(entry.fde.end - entry.fde.start),
					    dwarf->elf->big_endian };
		uint64_t start = ht_cursor_number(&fields, word_bytes);
		uint64_t length = ht_cursor_number(&fields, word_bytes);
		if (!fields.failed && start == 0 && !(first && first->size_bytes == length))
			memset((uint8_t *)entry.fde.start + word_bytes, 0, word_bytes);
	}
}

static void open_debug_frame(struct ht_dwarf *dwarf)
{
	ht_error_destroy(ht_dwarf_open(dwarf, 1));
	for (struct ht_section section = { 0 };
	     dwarf->handles.count && ht_section_next(dwarf->file, &section);) {
		if (strcmp(ht_section_dwarf_name(&section) ?: "", "frame") == 0)
			hide_dropped_frames(dwarf, &section);
	}
}

Dwarf_Frame *ht_dwarf_find_frame(struct ht_dwarf *dwarf, uint64_t address)
{
	Dwarf_Frame *frame = NULL;

	if (!dwarf->eh_frame_sought)
		dwarf->eh_frame = dwarf_getcfi_elf(dwarf->elf->handle);
	dwarf->eh_frame_sought = true;
	if (dwarf_cfi_addrframe(dwarf->eh_frame, address, &frame) == 0)
		return frame;

	// Opening unpacks the other sections too, so it is done only if there is a .debug_frame.
	if (!dwarf->debug_frame_sought && (dwarf->elf->debug ?: dwarf->elf)->has_debug_frame)
		open_debug_frame(dwarf);
	dwarf->debug_frame_sought = true;
	Dwarf_CFI *table = dwarf->handles.count ? dwarf_getcfi(dwarf->handles.items[0]) : NULL;
	return dwarf_cfi_addrframe(table, address, &frame) == 0 ? frame : NULL;
}

const char *ht_die_name(Dwarf_Die *die, bool *is_linkage_name)
{
	Dwarf_Attribute value;
	const char *name =
		dwarf_formstring(dwarf_attr_integrate(die, DW_AT_linkage_name, &value)) ?:
			dwarf_formstring(
				dwarf_attr_integrate(die, DW_AT_MIPS_linkage_name, &value));

	*is_linkage_name = name != NULL;
	return name ?: dwarf_formstring(dwarf_attr_integrate(die, DW_AT_name, &value));
}

uint64_t ht_die_number(Dwarf_Die *die, unsigned attribute)
{
	Dwarf_Attribute value;
	Dwarf_Word number = 0;

	return dwarf_formudata(dwarf_attr(die, attribute, &value), &number) == 0 ? number : 0;
}
