#include "heaptally/program/naming/demangle.h"

#include <libiberty/demangle.h>
#include <string.h>

#include "heaptally/base/text.h"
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
