#include "heaptally/cli/perf_code.h"

#include <errno.h>
#include <sys/stat.h>

#include "heaptally/symbolize/demangle.h"

static struct ht_perf_code *code_of(struct ht_code_reader *reader)
{
	return (struct ht_perf_code *)reader;
}

static struct ht_error *find_elf(const struct ht_perf_code *code, uint32_t image,
				 const struct ht_elf **ret)
{
	struct ht_elf *found = NULL;

	if (!code->only_elf)
		HT_TRY(ht_perf_input_elf(code->input, image, &found));
	*ret = code->only_elf ? code->only_elf : found;
	return NULL;
}

static struct ht_error *locate(struct ht_code_reader *reader, uint32_t image, uint64_t offset,
			       struct ht_code_place *ret)
{
	struct ht_perf_code *code = code_of(reader);
	const struct ht_elf *elf = NULL;
	uint64_t address = 0;

	*ret = (struct ht_code_place){ 0 };
	HT_TRY(find_elf(code, image, &elf));
	if (!elf || !ht_elf_address_of_offset(elf, offset, &address) ||
	    !ht_elf_find_code(elf, address))
		return NULL;
	ret->found = true;
	ret->address = address;

	const struct ht_symbol *symbol = ht_elf_find_symbol(elf, address);
	if (!symbol)
		return NULL;
	ret->symbol = symbol->name;
	ret->symbol_address = symbol->address;
	ret->symbol_bytes = symbol->size_bytes;
	ret->name = ht_demangle(&code->names, symbol->name, HT_NAMES_SHORT);
	return ret->name ? NULL : &ht_out_of_memory;
}

/** The rest of the page is worth having without its listings, so a failure is a warning. */
static struct ht_error *disassemble(struct ht_code_reader *reader, uint32_t image, uint64_t start,
				    uint64_t end, struct ht_listing *listing)
{
	struct ht_perf_code *code = code_of(reader);
	struct ht_warnings *warnings = code->input->recording->warnings;
	const struct ht_elf *elf = NULL;

	HT_TRY(find_elf(code, image, &elf));
	if (!elf)
		return NULL;
	ht_owned(ht_error) *error = ht_disassemble(&code->disassembler, elf, start, end, listing);
	if (!error || error == &ht_out_of_memory)
		return ht_take(error);
	return ht_warn(warnings, "no-disassembly", "no disassembly: %s%s", error->message,
		       error->errnum == ENOENT ? "; install binutils, or name a toolchain with -p" :
						 "");
}

static struct ht_error *quote(struct ht_code_reader *reader, uint32_t image, const char *file,
			      uint32_t line, const char **ret)
{
	struct ht_perf_code *code = code_of(reader);
	const struct ht_elf *elf = NULL;
	struct ht_source_line found = { 0 };
	struct stat binary;

	if (code->quotes_source)
		HT_TRY(ht_source_text_line(&code->sources, file, line, &found));
	*ret = found.text;
	HT_TRY(find_elf(code, image, &elf));
	if (!found.text || !elf || fstat(elf->descriptor, &binary) != 0 ||
	    found.modified <= binary.st_mtime)
		return NULL;
	return ht_warn(code->input->recording->warnings, "source-changed",
		       "%s: is newer than the binary, so the lines quoted from it may be wrong",
		       file);
}

struct ht_perf_code ht_perf_code_of(struct ht_perf_input *input)
{
	return (struct ht_perf_code){ .reader = { locate, disassemble, quote }, .input = input };
}

void ht_perf_code_deinit(struct ht_perf_code *code)
{
	ht_source_text_deinit(&code->sources);
	ht_arena_deinit(&code->names);
}

bool ht_perf_has_offsets(const struct ht_recording *recording)
{
	return recording->form == HT_FORM_PERF_DATA || recording->form == HT_FORM_RAW_DUMP;
}
