/*
 * Prepares an ELF's debug sections for libdw, which would inflate all of them one after another,
 * and in older releases knows no zstd. The changes go into a private mapping of the file.
 */
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>
#include <zlib.h>

#include "config.h"
#include "heaptally/base/pool.h"
#include "program/naming/libdw/units.h"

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
		"line_str", "ranges", "rnglists", "addr",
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

static struct ht_error *add_packed(struct ht_dw_file *file, const struct ht_elf *elf,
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

	HT_TRY(ht_vector_reserve(&file->unpacked, file->unpacked.count + 1));
	item.size_bytes = size;
	item.bytes = malloc(HT_MAX(size, 1));
	if (!item.bytes)
		return &ht_out_of_memory;
	file->unpacked.items[file->unpacked.count++] = item.bytes;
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

static struct ht_error *unpack_sections(struct ht_dw_file *file, const struct ht_elf *elf,
					unsigned jobs)
{
	ht_cleanup_free struct packed_sections packed = { 0 };

	for (struct ht_section section = { 0 }; ht_section_next(file->handle, &section);) {
		const char *name = ht_section_dwarf_name(&section);
		if (name && !is_needed(name)) {
			section.header.sh_type = SHT_NOBITS;
			gelf_update_shdr(section.handle, &section.header);
		} else if (name && (section.header.sh_flags & SHF_COMPRESSED)) {
			HT_TRY(add_packed(file, elf, &section, &packed));
		} else if (name && section.name[1] == 'z') {
			elf_compress_gnu(section.handle, 0, 0);
		}
	}
	HT_TRY(ht_pool_run(jobs, packed.count, unpack, &packed));
	ht_vector_for_each(item, &packed)
		HT_TRY(replace_contents(item));
	return NULL;
}

static void find_line_sections(struct ht_dw_file *file, bool big_endian)
{
	for (struct ht_section section = { 0 }; ht_section_next(file->handle, &section);) {
		const char *name = ht_section_dwarf_name(&section) ?: "";

		if (strcmp(name, "line") == 0)
			file->line_sections.line = ht_section_bytes(&section, big_endian);
		else if (strcmp(name, "line_str") == 0)
			file->line_sections.line_str = ht_section_bytes(&section, big_endian);
		else if (strcmp(name, "str") == 0)
			file->line_sections.str = ht_section_bytes(&section, big_endian);
	}
}

/** libdw takes for granted that a string section ends with a NUL. */
static struct ht_error *check_strings(struct ht_cursor strings)
{
	if (strings.left && strings.next[strings.left - 1] != '\0')
		return ht_error_input("a section of strings is damaged");
	return NULL;
}

struct ht_error *ht_dw_file_open(struct ht_dw_file *file, const struct ht_elf *elf, unsigned jobs)
{
	file->handle = elf_begin(elf->descriptor, ELF_C_READ_MMAP_PRIVATE, NULL);
	if (!file->handle)
		return ht_error_input("%s", elf_errmsg(-1));
	HT_TRY(unpack_sections(file, elf, jobs));
	if (elf->type == ET_REL)
		HT_TRY(ht_dw_relocate(file->handle, elf));
	HT_TRY(ht_dw_file_begin(file, &file->dwarf));
	find_line_sections(file, elf->big_endian);
	HT_TRY(check_strings(file->line_sections.str));
	return check_strings(file->line_sections.line_str);
}

/** libdw cannot be returned to, and left alone it would exit with the code for a finding. */
__attribute__((noreturn)) static void end_for_lack_of_memory(void)
{
	enum { EXIT_CODE_FOR_INPUT = 3 };

	fprintf(stderr, "heaptally: error: %s\n", ht_out_of_memory.message);
	_exit(EXIT_CODE_FOR_INPUT);
}

struct ht_error *ht_dw_file_begin(const struct ht_dw_file *file, Dwarf **ret)
{
	*ret = dwarf_begin_elf(file->handle, DWARF_C_READ, NULL);
	if (!*ret)
		return ht_error_input("%s", dwarf_errmsg(-1));
	dwarf_new_oom_handler(*ret, end_for_lack_of_memory);
	// The file that dwz shares between programs would else be opened by a worker, at first use.
	dwarf_getalt(*ret);
	return NULL;
}

void ht_dw_file_deinit(struct ht_dw_file *file)
{
	dwarf_end(file->dwarf);
	elf_end(file->handle);
	ht_vector_for_each(bytes, &file->unpacked)
		free(*bytes);
	ht_vector_deinit(&file->unpacked);
}
