/* Reads one compilation unit: its line table, and the ranges of its functions and inlined calls. */
#include <dwarf.h>

#include "program/naming/libdw/units.h"

/** Far beyond what a compiler writes, and well within a thread's stack. */
enum { MOST_NESTING = 1024 };

struct walk {
	const struct ht_elf *elf;
	struct ht_dw_unit *unit;
	/** C has no functions within its types, and types are most of a unit. */
	bool enters_types;
};

bool ht_dw_is_live(const struct ht_elf *elf, uint64_t start, uint64_t end)
{
	// In a list of ranges a pair of zeros is the end, so there linkers write 1 instead.
	return start > 1 && start < end && ht_elf_has_code(elf, start);
}

ptrdiff_t ht_dw_next_range(const struct ht_elf *elf, Dwarf_Die *die, ptrdiff_t position,
			   Dwarf_Addr *base, struct ht_dw_range *ret)
{
	position = dwarf_ranges(die, position, base, &ret->start, &ret->end);
	// The assembler describes a Thumb function by its symbol's value.
	if (position > 0 && elf->machine == EM_ARM) {
		ret->start &= ~UINT64_C(1);
		ret->end &= ~UINT64_C(1);
	}
	return position;
}

static void note_missing_dwo(struct ht_dw_reader *reader, struct ht_dw_unit *unit)
{
	Dwarf_Die skeleton;
	Dwarf_Attribute value;
	Dwarf_Attribute *name = NULL;

	if (dwarf_offdie(reader->dwarf, unit->die, &skeleton))
		name = dwarf_attr(&skeleton, DW_AT_dwo_name, &value) ?:
			       dwarf_attr(&skeleton, DW_AT_GNU_dwo_name, &value);
	unit->missing_dwo = dwarf_formstring(name) ?: "a .dwo file";
}

bool ht_dw_unit_root(struct ht_dw_reader *reader, struct ht_dw_unit *unit, Dwarf_Die *ret)
{
	uint8_t type = 0;

	if (!dwarf_offdie(reader->dwarf, unit->die, ret) ||
	    dwarf_cu_info(ret->cu, NULL, &type, NULL, NULL, NULL, NULL, NULL) != 0) {
		unit->damaged = true;
		return false;
	}
	if (type != DW_UT_skeleton)
		return true;

	pthread_mutex_lock(reader->opening);
	bool found =
		dwarf_cu_info(ret->cu, NULL, NULL, NULL, ret, NULL, NULL, NULL) == 0 && ret->cu;
	pthread_mutex_unlock(reader->opening);
	if (!found)
		note_missing_dwo(reader, unit);
	return found;
}

struct ht_error *ht_dw_unit_read_lines(struct ht_dw_reader *reader, struct ht_dw_unit *unit)
{
	Dwarf_Die die;
	Dwarf_Attribute value;

	if (unit->has_lines || !dwarf_offdie(reader->dwarf, unit->die, &die) ||
	    !dwarf_hasattr(&die, DW_AT_stmt_list))
		return NULL;
	unit->has_lines = true;
	HT_TRY(ht_line_table_decode(&unit->lines, &reader->setup->dwarf->line_sections,
				    ht_die_number(&die, DW_AT_stmt_list),
				    dwarf_formstring(dwarf_attr(&die, DW_AT_comp_dir, &value))));
	unit->damaged |= unit->lines.damaged;
	unit->paths = ht_new_array(const char *, unit->lines.files.count);
	return unit->paths ? NULL : &ht_out_of_memory;
}

/** Sets @p ret to the new scope, or to HT_DW_NO_SCOPE if the DIE has no live code. */
static struct ht_error *add_scope(const struct walk *walk, Dwarf_Die *die, uint32_t parent,
				  uint32_t *ret)
{
	struct ht_dw_unit *unit = walk->unit;
	uint32_t index = (uint32_t)unit->scopes.count;
	struct ht_dw_scope scope = { dwarf_dieoffset(die), .parent = parent, .function = index };
	struct ht_dw_range range = { .owner = index };
	size_t ranges_before = unit->ranges.count;
	Dwarf_Off function = scope.die;
	Dwarf_Addr base = 0;
	ptrdiff_t position = 0;

	if (parent != HT_DW_NO_SCOPE) {
		scope.function = unit->scopes.items[parent].function;
		scope.depth = unit->scopes.items[parent].depth + 1;
		function = unit->scopes.items[scope.function].die;
	}
	while ((position = ht_dw_next_range(walk->elf, die, position, &base, &range)) > 0) {
		if (function == unit->die_at_zero ||
		    ht_dw_is_live(walk->elf, range.start, range.end))
			HT_TRY(ht_vector_push(&unit->ranges, range));
	}
	unit->damaged |= position < 0;

	// An inlined call may have no code of its own, and still hold calls that have.
	bool has_code = unit->ranges.count > ranges_before || parent != HT_DW_NO_SCOPE;
	*ret = has_code ? index : HT_DW_NO_SCOPE;
	return has_code ? ht_vector_push(&unit->scopes, scope) : NULL;
}

static struct ht_error *walk_children(const struct walk *walk, Dwarf_Die *die, uint32_t scope,
				      unsigned nesting);

static struct ht_error *visit(const struct walk *walk, Dwarf_Die *die, uint32_t scope,
			      unsigned nesting)
{
	switch (dwarf_tag(die)) {
	case DW_TAG_subprogram:
		// Even a function without code may hold a lambda that has some.
		HT_TRY(add_scope(walk, die, HT_DW_NO_SCOPE, &scope));
		break;
	case DW_TAG_inlined_subroutine:
		if (scope != HT_DW_NO_SCOPE)
			HT_TRY(add_scope(walk, die, scope, &scope));
		break;
	case DW_TAG_class_type:
	case DW_TAG_structure_type:
	case DW_TAG_union_type:
	case DW_TAG_enumeration_type:
		if (!walk->enters_types)
			return NULL;
		break;
	case DW_TAG_lexical_block:
	case DW_TAG_try_block:
	case DW_TAG_catch_block:
	case DW_TAG_namespace:
	case DW_TAG_module:
		break;
	default:
		return NULL;
	}
	return walk_children(walk, die, scope, nesting + 1);
}

static struct ht_error *walk_children(const struct walk *walk, Dwarf_Die *die, uint32_t scope,
				      unsigned nesting)
{
	Dwarf_Die child;
	int status = nesting < MOST_NESTING ? dwarf_child(die, &child) : -1;

	for (; status == 0 && !walk->unit->damaged; status = dwarf_siblingof(&child, &child))
		HT_TRY(visit(walk, &child, scope, nesting));
	walk->unit->damaged |= status < 0;
	return NULL;
}

struct ht_error *ht_dw_unit_read_scopes(struct ht_dw_reader *reader, struct ht_dw_unit *unit,
					Dwarf_Die *root)
{
	if (unit->has_scopes || unit->is_assembly)
		return NULL;

	int language = dwarf_srclang(root);
	struct walk walk = {
		.elf = reader->setup->elf,
		.unit = unit,
		.enters_types = language != DW_LANG_C89 && language != DW_LANG_C &&
				language != DW_LANG_C99 && language != DW_LANG_C11,
	};
	unit->has_scopes = true;
	HT_TRY(walk_children(&walk, root, HT_DW_NO_SCOPE, 0));
	// Half an inline chain would pass for a whole one.
	if (unit->damaged)
		unit->ranges.count = 0;
	// No linker sees a .dwo file, so RISC-V code that it may shorten has the length 0 there.
	else if (unit->ranges.count == 0 && dwarf_cu_getdwarf(root->cu) != reader->dwarf)
		note_missing_dwo(reader, unit);
	return NULL;
}
