#include "heaptally/program/naming/symbol_names.h"

// Debian has the header in a folder of its own, and RPM systems do not.
#if __has_include(<libiberty/demangle.h>)
#include <libiberty/demangle.h>
#else
#include <demangle.h>
#endif
#include <string.h>

#include "heaptally/base/sorted.h"
#include "heaptally/base/text.h"
#include "heaptally/program/elf/parts.h"
#include "program/naming/backend.h"

const char *ht_demangle(struct ht_arena *arena, const char *name, enum ht_name_style style)
{
	if (style == HT_NAMES_MANGLED || name[0] != '_' || (name[1] != 'Z' && name[1] != 'R'))
		return name;

	size_t length = strcspn(name, "@");
	ht_cleanup_free char *unversioned = strndup(name, length);
	if (!unversioned)
		return NULL;
	ht_cleanup_free char *plain = cplus_demangle(
		unversioned, DMGL_AUTO | (style == HT_NAMES_FULL ? DMGL_PARAMS | DMGL_ANSI : 0));
	return plain ? ht_arena_printf(arena, "%s%s", plain, name + length) : name;
}

const char *ht_function_name(struct ht_arena *arena, const char *name, enum ht_name_style style)
{
	size_t length = strpbrk(name, ".$@") ? ht_symbol_stem(name) : 0;
	const char *stem = length && name[length] ? ht_arena_copy(arena, name, length) : name;

	return stem ? ht_demangle(arena, stem, style) : NULL;
}

void ht_symbol_names_deinit(struct ht_symbol_names *symbols)
{
	free(symbols->names);
	ht_vector_deinit(&symbols->plt.slots);
	ht_arena_deinit(&symbols->arena);
}

static struct ht_error *demangle(struct ht_symbol_names *symbols, const char **name)
{
	*name = ht_demangle(&symbols->arena, *name, HT_NAMES_SHORT);
	return *name ? NULL : &ht_out_of_memory;
}

/** perf chooses among the names of one address once it has demangled them. */
static struct ht_error *choose_name(struct ht_symbol_names *symbols, const struct ht_symbol *symbol,
				    const char **ret)
{
	size_t count = 0;
	const struct ht_symbol *aliases = ht_elf_aliases(symbols->elf, symbol, &count);
	struct ht_symbol best = *symbol;

	HT_TRY(demangle(symbols, &best.name));
	for (size_t i = 0; i < count; i++) {
		struct ht_symbol rival = aliases[i];
		HT_TRY(demangle(symbols, &rival.name));
		if (ht_symbol_compare(&rival, &best) < 0)
			best = rival;
	}
	*ret = best.name;
	return NULL;
}

/** A label reaches to the next function, or to the end of its section. */
static const struct ht_symbol *find_label(const struct ht_elf *elf, uint64_t address)
{
	const struct ht_code *code = ht_elf_find_code(elf, address);
	const struct ht_symbol *label =
		ht_last_up_to(elf->labels.items, elf->labels.count, sizeof(*label), address);
	const struct ht_symbol *function =
		ht_last_up_to(elf->symbols.items, elf->symbols.count, sizeof(*function), address);

	if (!code || !label || label->address < code->address)
		return NULL;
	return !function || function->address + function->size_bytes <= label->address ? label :
											 NULL;
}

static struct ht_error *name_gap(struct ht_symbol_names *symbols, uint64_t address,
				 const char **ret)
{
	const char *target = NULL;

	HT_TRY(ht_plt_target(&symbols->plt, symbols->elf, address, &target));
	if (!target) {
		const struct ht_symbol *label = find_label(symbols->elf, address);
		*ret = label ? label->name : NULL;
		return NULL;
	}
	HT_TRY(demangle(symbols, &target));
	*ret = ht_arena_printf(&symbols->arena, "%.*s@plt", (int)strcspn(target, "@"), target);
	return *ret ? NULL : &ht_out_of_memory;
}

struct ht_error *ht_symbol_names_find(struct ht_symbol_names *symbols, uint64_t address,
				      const char **ret)
{
	const struct ht_elf *elf = symbols->elf;
	const struct ht_symbol *symbol = ht_elf_find_symbol(elf, address);

	if (!symbol)
		return name_gap(symbols, address, ret);
	if (!symbols->names)
		symbols->names = ht_new_array(const char *, elf->symbols.count);
	if (!symbols->names)
		return &ht_out_of_memory;

	const char **name = &symbols->names[symbol - elf->symbols.items];
	if (!*name)
		HT_TRY(choose_name(symbols, symbol, name));
	*ret = *name;
	return NULL;
}
