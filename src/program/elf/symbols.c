/* The functions, variables and mapping symbols of an ELF. */
#include "heaptally/base/sorted.h"
#include "heaptally/program/elf/parts.h"

/** Assembly may put a sized function inside another. */
enum { MOST_NESTED = 4 };

struct table_reader {
	struct ht_elf *elf;
	/** The ELF or its debug file. */
	const struct ht_elf *owner;
	/** Where data starts within the code, which is where a function without a size ends. */
	HT_VECTOR(uint64_t) objects;
};

typedef struct ht_error *add_fn(struct table_reader *reader, const GElf_Sym *entry,
				struct ht_symbol symbol);

static void table_reader_deinit(struct table_reader *reader)
{
	ht_vector_deinit(&reader->objects);
}

static enum ht_code_state mapping_state(const struct ht_elf *elf, const char *name)
{
	bool has_marks =
		elf->machine == EM_ARM || elf->machine == EM_AARCH64 || elf->machine == EM_RISCV;

	if (!has_marks || name[0] != '$' || name[1] == '\0')
		return HT_CODE_UNKNOWN;
	// RISC-V may follow its $x with the name of the instruction set.
	if (name[1] == 'x')
		return HT_CODE_NATIVE;
	if (name[2] != '\0' && name[2] != '.')
		return HT_CODE_UNKNOWN;
	switch (name[1]) {
	case 'a':
		return HT_CODE_NATIVE;
	case 't':
		return HT_CODE_THUMB;
	case 'd':
		return HT_CODE_DATA;
	default:
		return HT_CODE_UNKNOWN;
	}
}

static struct ht_error *add_code(struct table_reader *reader, const GElf_Sym *entry,
				 struct ht_symbol symbol)
{
	struct ht_elf *elf = reader->elf;
	unsigned type = GELF_ST_TYPE(entry->st_info);
	bool is_function = type == STT_FUNC || type == STT_GNU_IFUNC;

	symbol.thumb = is_function && elf->machine == EM_ARM && (entry->st_value & 1);
	symbol.address -= symbol.thumb;
	if (elf->type == ET_REL) {
		const struct ht_code *code = ht_elf_code_of_section(reader->owner, entry->st_shndx);
		if (!code)
			return NULL;
		symbol.address += code->address;
	}
	// Linker scripts give the functions of a ROM as absolute symbols.
	const struct ht_code *code = ht_elf_find_code(reader->owner, symbol.address);
	if (!code || (code->section != entry->st_shndx && entry->st_shndx != SHN_XINDEX))
		return is_function && symbol.sized && entry->st_shndx != SHN_UNDEF ?
			       ht_vector_push(&elf->symbols, symbol) :
			       NULL;

	enum ht_code_state state = mapping_state(elf, symbol.name);
	if (state != HT_CODE_UNKNOWN)
		return ht_vector_push(&elf->marks, (struct ht_code_mark){ symbol.address, state });
	if (type == STT_OBJECT)
		return ht_vector_push(&reader->objects, symbol.address);

	// Among exported symbols alone, the next one may be many hidden functions away.
	bool is_label = type == STT_NOTYPE && (symbol.sized || symbol.binding != STB_LOCAL);
	if ((is_function || is_label) && (symbol.sized || elf->has_symbol_table))
		return ht_vector_push(&elf->symbols, symbol);
	bool is_visible =
		GELF_ST_VISIBILITY(entry->st_other) == STV_DEFAULT && symbol.name[0] != '.';
	if (type == STT_NOTYPE && is_visible && elf->has_symbol_table)
		return ht_vector_push(&elf->labels, symbol);
	return NULL;
}

static struct ht_error *add_data(struct table_reader *reader, const GElf_Sym *entry,
				 struct ht_symbol symbol)
{
	unsigned type = GELF_ST_TYPE(entry->st_info);
	// GCC for Arm gives a zeroed static variable a size, but no type.
	bool is_data = type == STT_OBJECT ||
		       (type == STT_NOTYPE &&
			(symbol.binding != STB_LOCAL ||
			 (symbol.sized && !ht_elf_find_code(reader->elf, symbol.address))));

	// A relocatable object's variables have no addresses yet.
	if (!is_data || entry->st_shndx == SHN_UNDEF || reader->elf->type == ET_REL)
		return NULL;
	return ht_vector_push(&reader->elf->data, symbol);
}

static bool find_table(const struct ht_elf *elf, unsigned type, struct ht_section *ret)
{
	for (*ret = (struct ht_section){ 0 }; elf && ht_section_next(elf->handle, ret);) {
		if (ret->header.sh_type == type)
			return true;
	}
	return false;
}

/** Hands @p add the named entries of the fullest symbol table there is. */
static struct ht_error *read_table(struct table_reader *reader, add_fn *add)
{
	struct ht_elf *elf = reader->elf;
	struct ht_section table;
	GElf_Sym entry;

	reader->owner = find_table(elf->debug, SHT_SYMTAB, &table) ? elf->debug : elf;
	elf->has_symbol_table = find_table(reader->owner, SHT_SYMTAB, &table);
	if (!elf->has_symbol_table && !find_table(elf, SHT_DYNSYM, &table))
		return NULL;

	Elf_Data *data = elf_getdata(table.handle, NULL);
	for (int i = 1; data && gelf_getsym(data, i, &entry); i++) {
		struct ht_symbol symbol = {
			.address = entry.st_value,
			.size_bytes = entry.st_size,
			.name = elf_strptr(reader->owner->handle, table.header.sh_link,
					   entry.st_name),
			.index = (uint32_t)i,
			.binding = GELF_ST_BIND(entry.st_info),
			.sized = entry.st_size != 0,
		};
		if (symbol.name && *symbol.name)
			HT_TRY(add(reader, &entry, symbol));
	}
	return NULL;
}

int ht_symbol_compare(const void *left, const void *right)
{
	const struct ht_symbol *a = left;
	const struct ht_symbol *b = right;

	return HT_COMPARE(a->address, b->address)				    ?:
		       HT_COMPARE(b->sized, a->sized)				    ?:
		       HT_COMPARE(a->binding == STB_WEAK, b->binding == STB_WEAK)   ?:
		       HT_COMPARE(a->binding == STB_LOCAL, b->binding == STB_LOCAL) ?:
		       HT_COMPARE(strspn(a->name, "_"), strspn(b->name, "_"))	    ?:
		       HT_COMPARE(strlen(b->name), strlen(a->name))		    ?:
		       HT_COMPARE(a->index, b->index);
}

/** Where a stretch of data is empty, the code at the same address counts. */
static int compare_marks(const void *left, const void *right)
{
	const struct ht_code_mark *a = left;
	const struct ht_code_mark *b = right;

	return HT_COMPARE(a->address, b->address) ?: HT_COMPARE(b->state, a->state);
}

static enum ht_code_state marked_state(const struct ht_elf *elf, uint64_t address)
{
	const struct ht_code *code = ht_elf_find_code(elf, address);
	const struct ht_code_mark *mark =
		ht_last_up_to(elf->marks.items, elf->marks.count, sizeof(*mark), address);

	return code && mark && mark->address >= code->address ? mark->state : HT_CODE_UNKNOWN;
}

/** How far a symbol without a size reaches; 0 if it is no function after all. */
static uint64_t infer_size(const struct table_reader *reader, const struct ht_symbol *symbol)
{
	const struct ht_elf *elf = reader->elf;
	const struct ht_code *code = ht_elf_find_code(reader->owner, symbol->address);
	uint64_t size = code->size_bytes - (symbol->address - code->address);
	const struct ht_symbol *end = elf->symbols.items + elf->symbols.count;
	const struct ht_symbol *next = symbol;
	size_t object = ht_count_below(reader->objects.items, reader->objects.count,
				       sizeof(uint64_t), symbol->address);

	while (next < end && next->address == symbol->address)
		next++;
	if (next < end)
		size = HT_MIN(size, next->address - symbol->address);
	if (object < reader->objects.count)
		size = HT_MIN(size, reader->objects.items[object] - symbol->address);
	return marked_state(elf, symbol->address) == HT_CODE_DATA ? 0 : size;
}

/** Keeps one symbol for each address, and drops the labels within functions. */
static struct ht_error *choose_symbols(const struct table_reader *reader)
{
	struct ht_elf *elf = reader->elf;
	size_t kept = 0;
	uint64_t covered = 0;

	ht_vector_for_each(symbol, &elf->symbols) {
		if (kept && elf->symbols.items[kept - 1].address == symbol->address) {
			HT_TRY(ht_vector_push(&elf->aliases, *symbol));
			continue;
		}
		if (!symbol->sized && symbol->address >= covered)
			symbol->size_bytes = infer_size(reader, symbol);
		if (symbol->size_bytes == 0)
			continue;
		covered = HT_MAX(covered, symbol->address + symbol->size_bytes);
		elf->symbols.items[kept++] = *symbol;
	}
	elf->symbols.count = kept;
	return NULL;
}

struct ht_error *ht_elf_read_symbols(struct ht_elf *elf)
{
	ht_scoped(table_reader) reader = { .elf = elf };

	HT_TRY(read_table(&reader, add_code));
	ht_vector_sort(&elf->symbols, ht_symbol_compare);
	ht_vector_sort(&elf->labels, ht_symbol_compare);
	ht_vector_sort(&elf->marks, compare_marks);
	ht_vector_sort(&reader.objects, ht_compare_uint64);
	return choose_symbols(&reader);
}

struct ht_error *ht_elf_read_data_symbols(struct ht_elf *elf)
{
	elf->data.count = 0;
	HT_TRY(read_table(&(struct table_reader){ .elf = elf }, add_data));
	ht_vector_sort(&elf->data, ht_symbol_compare);
	return NULL;
}

static const struct ht_symbol *find_holder(const struct ht_symbol *symbols, size_t count,
					   uint64_t address)
{
	const struct ht_symbol *symbol = ht_last_up_to(symbols, count, sizeof(*symbol), address);

	for (unsigned tried = 0; symbol && tried < MOST_NESTED;) {
		if (address - symbol->address < symbol->size_bytes)
			return symbol;
		tried += symbol->size_bytes != 0;
		symbol = symbol > symbols ? symbol - 1 : NULL;
	}
	return NULL;
}

const struct ht_symbol *ht_elf_find_symbol(const struct ht_elf *elf, uint64_t address)
{
	return find_holder(elf->symbols.items, elf->symbols.count, address);
}

const struct ht_symbol *ht_elf_find_data(const struct ht_elf *elf, uint64_t address)
{
	return find_holder(elf->data.items, elf->data.count, address);
}

const struct ht_symbol *ht_elf_data_named(const struct ht_elf *elf, const char *name)
{
	const struct ht_symbol *local = NULL;
	size_t local_count = 0;

	ht_vector_for_each(symbol, &elf->data) {
		if (strcmp(symbol->name, name) != 0)
			continue;
		if (symbol->binding != STB_LOCAL)
			return symbol;
		local = symbol;
		local_count++;
	}
	return local_count == 1 ? local : NULL;
}

bool ht_elf_has_code(const struct ht_elf *elf, uint64_t address)
{
	return ht_elf_find_code(elf, address) || ht_elf_find_symbol(elf, address);
}

const struct ht_symbol *ht_elf_aliases(const struct ht_elf *elf, const struct ht_symbol *symbol,
				       size_t *ret)
{
	size_t first = ht_count_below(elf->aliases.items, elf->aliases.count, sizeof(*symbol),
				      symbol->address);

	*ret = 0;
	while (first + *ret < elf->aliases.count &&
	       elf->aliases.items[first + *ret].address == symbol->address)
		(*ret)++;
	return *ret ? &elf->aliases.items[first] : NULL;
}

enum ht_code_state ht_elf_code_state(const struct ht_elf *elf, uint64_t address)
{
	enum ht_code_state state = marked_state(elf, address);
	if (state != HT_CODE_UNKNOWN)
		return state;

	const struct ht_symbol *symbol = ht_elf_find_symbol(elf, address);
	if (symbol && symbol->thumb)
		return HT_CODE_THUMB;
	// A label has no Thumb bit to go by.
	return symbol && (symbol->sized || elf->machine != EM_ARM) ? HT_CODE_NATIVE :
								     HT_CODE_UNKNOWN;
}
