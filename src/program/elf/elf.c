#include "heaptally/program/elf/elf.h"

#include <elfutils/libdwelf.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "heaptally/base/sorted.h"
#include "heaptally/base/span.h"
#include "heaptally/program/elf/parts.h"

bool ht_section_next(Elf *handle, struct ht_section *section)
{
	size_t names = 0;

	section->handle = elf_nextscn(handle, section->handle);
	if (!section->handle || !gelf_getshdr(section->handle, &section->header))
		return false;
	section->name = elf_getshdrstrndx(handle, &names) == 0 ?
				elf_strptr(handle, names, section->header.sh_name) :
				NULL;
	if (!section->name)
		section->name = "";
	return true;
}

struct ht_cursor ht_section_bytes(const struct ht_section *section, bool big_endian)
{
	const Elf_Data *data = elf_rawdata(section->handle, NULL);

	if (!data || !data->d_buf || section->header.sh_type == SHT_NOBITS)
		return (struct ht_cursor){ .big_endian = big_endian };
	return (struct ht_cursor){ data->d_buf, data->d_size, big_endian, false };
}

const char *ht_section_dwarf_name(const struct ht_section *section)
{
	struct ht_span name = ht_span_of(section->name);
	bool found =
		ht_span_take_prefix(&name, ".debug_") || ht_span_take_prefix(&name, ".zdebug_");

	return found && section->header.sh_type != SHT_NOBITS ? name.text : NULL;
}

static struct ht_error *damaged(const struct ht_elf *elf)
{
	return ht_error_input("%s is a damaged ELF file: %s", elf->path, elf_errmsg(-1));
}

static struct ht_error *check_within(const struct ht_elf *elf, uint64_t offset, uint64_t size)
{
	size_t file_bytes = 0;

	if (!elf_rawfile(elf->handle, &file_bytes))
		return damaged(elf);
	if (size && (offset > file_bytes || size > file_bytes - offset))
		return ht_error_input(
			"%s is cut short or damaged: it has %zu bytes, but its headers "
			"speak of %" PRIu64,
			elf->path, file_bytes, HT_MAX(offset, offset + size));
	return NULL;
}

static struct ht_error *open_file(struct ht_elf *elf)
{
	struct stat status;
	char magic[SELFMAG] = { 0 };

	// Without O_NONBLOCK, a named pipe would hold us up before we could refuse it.
	elf->descriptor = open(elf->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	if (elf->descriptor < 0 || fstat(elf->descriptor, &status) != 0)
		return ht_error_from_errno(errno, "cannot open %s", elf->path);
	if (S_ISDIR(status.st_mode))
		return ht_error_input("%s is a folder, not an ELF file", elf->path);
	if (!S_ISREG(status.st_mode))
		return ht_error_input("%s is a pipe or device, not an ELF file", elf->path);
	if (status.st_size == 0)
		return ht_error_input("%s is empty, not an ELF file", elf->path);
	if (pread(elf->descriptor, magic, sizeof(magic), 0) < 0)
		return ht_error_from_errno(errno, "cannot read %s", elf->path);
	if (memcmp(magic, ELFMAG, SELFMAG) != 0)
		return ht_error_input(
			"%s is not an ELF file; give what the linker wrote, not a .bin, "
			".hex or .map",
			elf->path);

	elf_version(EV_CURRENT);
	errno = 0;
	elf->handle = elf_begin(elf->descriptor, ELF_C_READ_MMAP, NULL);
	if (!elf->handle && errno == ENOMEM)
		return &ht_out_of_memory;
	if (!elf->handle || elf_kind(elf->handle) != ELF_K_ELF)
		return ht_error_input("%s is cut short or damaged: its ELF header cannot be read",
				      elf->path);
	return NULL;
}

static struct ht_error *read_header(struct ht_elf *elf)
{
	GElf_Ehdr header;

	if (!gelf_getehdr(elf->handle, &header))
		return damaged(elf);
	elf->machine = header.e_machine;
	elf->type = header.e_type;
	elf->flags = header.e_flags;
	elf->entry = header.e_entry;
	elf->address_bits = header.e_ident[EI_CLASS] == ELFCLASS64 ? 64 : 32;
	elf->big_endian = header.e_ident[EI_DATA] == ELFDATA2MSB;
	if (elf->type != ET_EXEC && elf->type != ET_DYN && elf->type != ET_REL)
		return ht_error_input("%s is %s, not a program", elf->path,
				      elf->type == ET_CORE ? "a core dump" :
							     "an unknown kind of ELF");
	// libelf takes section headers that lie past the end for none at all.
	HT_TRY(check_within(elf, header.e_shoff, (uint64_t)header.e_shnum * header.e_shentsize));
	return check_within(elf, header.e_phoff, (uint64_t)header.e_phnum * header.e_phentsize);
}

static struct ht_error *read_segments(struct ht_elf *elf)
{
	size_t count = 0;
	GElf_Phdr header;

	if (elf_getphdrnum(elf->handle, &count) != 0)
		return damaged(elf);
	for (size_t i = 0; i < count; i++) {
		if (!gelf_getphdr(elf->handle, (int)i, &header))
			return damaged(elf);
		struct ht_segment segment = { header.p_vaddr, header.p_offset, header.p_filesz,
					      header.p_flags & PF_X };
		if (header.p_type == PT_LOAD)
			HT_TRY(ht_vector_push(&elf->segments, segment));
	}
	return NULL;
}

/** Gives a module's section the next address of its text, and moves @p end past it. */
static uint64_t lay_out(const GElf_Shdr *header, uint64_t *end)
{
	uint64_t alignment = HT_MAX(header->sh_addralign, 1);
	uint64_t address = (*end + alignment - 1) / alignment * alignment;

	*end = address + header->sh_size;
	return address;
}

static struct ht_error *read_section(struct ht_elf *elf, const struct ht_section *section,
				     uint64_t *module_end)
{
	const GElf_Shdr *header = &section->header;
	const char *dwarf_name = ht_section_dwarf_name(section);
	uint64_t address = header->sh_addr;

	if (header->sh_type != SHT_NOBITS && header->sh_type != SHT_NULL)
		HT_TRY(check_within(elf, header->sh_offset, header->sh_size));
	if (header->sh_size &&
	    (dwarf_name ? strcmp(dwarf_name, "info") : strcmp(section->name, ".stab")) == 0)
		elf->has_debug_info = true;
	elf->has_debug_frame |= dwarf_name && strcmp(dwarf_name, "frame") == 0;
	if (elf->machine == EM_ARM && header->sh_type == SHT_ARM_ATTRIBUTES)
		elf->arm_profile = ht_arm_profile(ht_section_bytes(section, elf->big_endian));

	bool is_code = header->sh_flags & SHF_EXECINSTR;
	if (!(header->sh_flags & SHF_ALLOC) || header->sh_size == 0)
		return NULL;
	if (elf->type == ET_REL && (is_code || !(header->sh_flags & SHF_WRITE)))
		address = lay_out(header, module_end);
	if (!is_code)
		return NULL;
	struct ht_cursor bytes = ht_section_bytes(section, elf->big_endian);
	return ht_vector_push(&elf->code,
			      (struct ht_code){ address, header->sh_size,
						bytes.left == header->sh_size ? bytes.next : NULL,
						elf_ndxscn(section->handle), section->name });
}

static struct ht_error *take_code_from_segments(struct ht_elf *elf)
{
	const uint8_t *file = (const uint8_t *)elf_rawfile(elf->handle, NULL);

	ht_vector_for_each(segment, &elf->segments) {
		if (!segment->executable || segment->file_bytes == 0)
			continue;
		HT_TRY(check_within(elf, segment->file_offset, segment->file_bytes));
		HT_TRY(ht_vector_push(&elf->code,
				      (struct ht_code){ segment->address, segment->file_bytes,
							file + segment->file_offset, 0, "" }));
	}
	return NULL;
}

static int compare_code(const void *left, const void *right)
{
	const struct ht_code *a = left;
	const struct ht_code *b = right;

	return HT_COMPARE(a->address, b->address) ?: HT_COMPARE(a->section, b->section);
}

static struct ht_error *read_sections(struct ht_elf *elf)
{
	struct ht_section section = { 0 };
	uint64_t module_end = 0;

	while (ht_section_next(elf->handle, &section))
		HT_TRY(read_section(elf, &section, &module_end));
	if (section.handle && errno == ENOMEM)
		return &ht_out_of_memory;
	if (section.handle)
		return ht_error_input("cannot read the sections of %s: %s", elf->path,
				      elf_errmsg(-1));
	if (!elf_nextscn(elf->handle, NULL))
		HT_TRY(take_code_from_segments(elf));
	ht_vector_sort(&elf->code, compare_code);
	return NULL;
}

struct ht_error *ht_elf_open_bare(const char *path, struct ht_elf **ret)
{
	ht_owned(ht_elf) *elf = calloc(1, sizeof(*elf));
	if (!elf)
		return &ht_out_of_memory;
	elf->descriptor = -1;
	elf->path = ht_arena_copy(&elf->arena, path, strlen(path));
	if (!elf->path)
		return &ht_out_of_memory;

	HT_TRY(open_file(elf));
	HT_TRY(read_header(elf));
	HT_TRY(read_segments(elf));
	HT_TRY(read_sections(elf));

	const void *build_id = NULL;
	ssize_t build_id_bytes = dwelf_elf_gnu_build_id(elf->handle, &build_id);
	if (build_id_bytes > 0) {
		elf->build_id = build_id;
		elf->build_id_bytes = (size_t)build_id_bytes;
	}
	// libdw needs the descriptor; a profile may have more libraries than we may have of those.
	if (!elf->has_debug_info && !elf->has_debug_frame) {
		elf_cntl(elf->handle, ELF_C_FDDONE);
		close(elf->descriptor);
		elf->descriptor = -1;
	}
	*ret = ht_take(elf);
	return NULL;
}

void ht_elf_destroy(struct ht_elf *elf)
{
	if (!elf)
		return;
	ht_elf_destroy(elf->debug);
	ht_vector_deinit(&elf->segments);
	ht_vector_deinit(&elf->code);
	ht_vector_deinit(&elf->symbols);
	ht_vector_deinit(&elf->aliases);
	ht_vector_deinit(&elf->labels);
	ht_vector_deinit(&elf->marks);
	ht_vector_deinit(&elf->data);
	elf_end(elf->handle);
	if (elf->descriptor >= 0)
		close(elf->descriptor);
	ht_arena_deinit(&elf->arena);
	free(elf);
}

bool ht_elf_address_of_offset(const struct ht_elf *elf, uint64_t file_offset, uint64_t *ret)
{
	ht_vector_for_each(segment, &elf->segments) {
		if (file_offset - segment->file_offset < segment->file_bytes) {
			*ret = segment->address + (file_offset - segment->file_offset);
			return true;
		}
	}
	return false;
}

struct ht_cursor ht_elf_bytes_from(const struct ht_elf *elf, uint64_t address)
{
	struct ht_cursor file = { .big_endian = elf->big_endian };

	file.next = (const uint8_t *)elf_rawfile(elf->handle, &file.left);
	ht_vector_for_each(segment, &elf->segments) {
		uint64_t offset = address - segment->address;
		if (offset < segment->file_bytes &&
		    ht_cursor_take(&file, segment->file_offset + offset))
			return ht_cursor_part(&file, segment->file_bytes - offset);
	}
	return (struct ht_cursor){ 0 };
}

const struct ht_code *ht_elf_find_code(const struct ht_elf *elf, uint64_t address)
{
	const struct ht_code *code =
		ht_last_up_to(elf->code.items, elf->code.count, sizeof(*code), address);
	return code && address - code->address < code->size_bytes ? code : NULL;
}

const struct ht_code *ht_elf_code_of_section(const struct ht_elf *elf, size_t section)
{
	ht_vector_for_each(code, &elf->code) {
		if (code->section == section)
			return code;
	}
	return NULL;
}

const uint8_t *ht_elf_code_bytes(const struct ht_elf *elf, uint64_t address, size_t size)
{
	const struct ht_code *code = ht_elf_find_code(elf, address);

	if (!code || !code->bytes || size > code->size_bytes - (address - code->address))
		return NULL;
	return code->bytes + (address - code->address);
}
