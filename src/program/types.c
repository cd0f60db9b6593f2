#include "heaptally/program/types.h"

#include <dwarf.h>

#include "heaptally/base/hash.h"
#include "heaptally/base/index.h"
#include "program/dwarf/declarations.h"

/** Bounds chains of typedefs and nested members, which damaged DWARF can make endless. */
enum { MOST_DEPTH = 48 };

struct type {
	struct ht_data_type described;
	Dwarf_Die die;
	const struct ht_data_type *target;
	const struct ht_member *members;
	size_t member_count;
};

struct variable {
	struct ht_variable described;
	Dwarf_Die die;
};

struct definition {
	const char *tag;
	Dwarf_Die die;
	uint64_t size_bytes;
	/** Whether another source file defines a struct of this tag with another size. */
	bool ambiguous;
};

struct ht_types {
	HT_VECTOR(struct variable) variables;
	HT_VECTOR(struct definition) definitions;
	struct ht_index tags;
	/** Both by id. Id 0 is `void`, which also stands in for what cannot be read. */
	HT_VECTOR(struct type *) all;
	struct ht_intern keys;
	struct ht_arena arena;
	struct ht_error *error;
};

static uint32_t hash_tag(const char *tag)
{
	return (uint32_t)ht_hash_bytes(tag, strlen(tag));
}

static struct definition *find_definition(const struct ht_types *types, const char *tag)
{
	ht_index_for_each(i, &types->tags, hash_tag(tag)) {
		if (strcmp(types->definitions.items[i].tag, tag) == 0)
			return &types->definitions.items[i];
	}
	return NULL;
}

static struct ht_error *add_definition(struct ht_types *types, const struct ht_declaration *found)
{
	struct definition *known = find_definition(types, found->name);

	if (known) {
		known->ambiguous |= known->size_bytes != found->size_bytes;
		return NULL;
	}
	HT_TRY(ht_vector_push(&types->definitions,
			      (struct definition){ found->name, found->die, found->size_bytes }));
	return ht_index_add(&types->tags, hash_tag(found->name), types->definitions.count - 1);
}

struct listing {
	struct ht_types *types;
	uint32_t image;
	uint64_t offset;
};

static struct ht_error *add_declaration(void *context, const struct ht_declaration *found)
{
	const struct listing *listing = context;
	struct ht_variable variable = { found->address + listing->offset, found->name,
					listing->image };

	if (!found->address)
		return add_definition(listing->types, found);
	return ht_vector_push(&listing->types->variables,
			      (struct variable){ variable, found->die });
}

static struct ht_error *list_image(struct listing *listing, const struct ht_loaded_image *image)
{
	if (!image->elf->has_debug_info && !image->elf->debug)
		return NULL;
	struct ht_error *error = ht_dwarf_open(image->dwarf, 1);
	if (error)
		return ht_error_wrap(error, "%s", image->elf->path);
	return ht_dwarf_list_declarations(image->dwarf, add_declaration, listing);
}

static int compare_variables(const void *left, const void *right)
{
	const struct ht_variable *a = left;
	const struct ht_variable *b = right;

	return HT_COMPARE(a->address, b->address) ?: strcmp(a->name, b->name);
}

/** The type with @p key, and whether it is new. NULL for no memory. */
static struct type *intern_type(struct ht_types *types, const void *key, size_t size, bool *is_new)
{
	uint32_t id = 0;

	*is_new = false;
	if (types->all.count && ht_intern_find(&types->keys, key, size, &id))
		return types->all.items[id];
	struct type *type = ht_arena_new(&types->arena, struct type, 1);
	if (!type || ht_vector_reserve(&types->all, types->all.count + 1) ||
	    ht_intern_add(&types->keys, key, size, &type->described.id)) {
		types->error = &ht_out_of_memory;
		return NULL;
	}
	*is_new = true;
	return types->all.items[types->all.count++] = type;
}

struct ht_error *ht_types_create(const struct ht_images *images, struct ht_types **ret)
{
	ht_owned(ht_types) *types = calloc(1, sizeof(*types));
	bool is_new = false;
	size_t kept = 0;

	if (!types || !intern_type(types, "", 1, &is_new))
		return &ht_out_of_memory;
	for (uint32_t i = 0; i < images->count; i++) {
		struct listing listing = { types, i, images->items[i].offset };
		HT_TRY(list_image(&listing, &images->items[i]));
	}
	ht_vector_sort(&types->variables, compare_variables);
	struct variable *variables = types->variables.items;
	for (size_t i = 0; i < types->variables.count; i++) {
		if (!kept ||
		    variables[kept - 1].described.address != variables[i].described.address)
			variables[kept++] = variables[i];
	}
	types->variables.count = kept;
	*ret = ht_take(types);
	return NULL;
}

void ht_types_destroy(struct ht_types *types)
{
	if (!types)
		return;
	ht_vector_deinit(&types->variables);
	ht_vector_deinit(&types->definitions);
	ht_vector_deinit(&types->all);
	ht_index_deinit(&types->tags);
	ht_intern_deinit(&types->keys);
	ht_arena_deinit(&types->arena);
	free(types);
}

struct ht_error *ht_types_error(const struct ht_types *types)
{
	return types->error;
}

static enum ht_data_kind kind_of(Dwarf_Die *die)
{
	switch (dwarf_tag(die)) {
	case DW_TAG_base_type:
	case DW_TAG_enumeration_type:
		return HT_DATA_NUMBER;
	case DW_TAG_pointer_type:
	case DW_TAG_reference_type:
	case DW_TAG_rvalue_reference_type:
		return HT_DATA_POINTER;
	case DW_TAG_array_type:
		return HT_DATA_ARRAY;
	case DW_TAG_structure_type:
	case DW_TAG_class_type:
		return dwarf_hasattr(die, DW_AT_declaration) ? HT_DATA_OPAQUE : HT_DATA_STRUCT;
	case DW_TAG_union_type:
		return dwarf_hasattr(die, DW_AT_declaration) ? HT_DATA_OPAQUE : HT_DATA_UNION;
	case DW_TAG_subroutine_type:
		return HT_DATA_FUNCTION;
	default:
		return HT_DATA_OPAQUE;
	}
}

static bool follow(Dwarf_Die *die, unsigned attribute, Dwarf_Die *ret)
{
	Dwarf_Attribute value;

	return dwarf_formref_die(dwarf_attr_integrate(die, attribute, &value), ret) != NULL;
}

/** Looks through typedefs and qualifiers, and keeps the last typedef's name. False for void. */
static bool peel(Dwarf_Die *die, const char **typedef_name)
{
	for (unsigned depth = 0; depth < MOST_DEPTH; depth++) {
		int tag = dwarf_tag(die);
		if (tag == DW_TAG_typedef)
			*typedef_name = dwarf_diename(die);
		else if (tag != DW_TAG_const_type && tag != DW_TAG_volatile_type &&
			 tag != DW_TAG_restrict_type && tag != DW_TAG_atomic_type)
			return !dwarf_hasattr(die, DW_AT_signature) ||
			       follow(die, DW_AT_signature, die);
		if (!follow(die, DW_AT_type, die))
			return false;
	}
	return false;
}

/** C writes "struct node" where C++ writes "node". */
static const char *keyword_of(Dwarf_Die *die)
{
	Dwarf_Die unit;
	int language = dwarf_diecu(die, &unit, NULL, NULL) ? dwarf_srclang(&unit) : DW_LANG_C;
	int tag = dwarf_tag(die);

	if (language == DW_LANG_C_plus_plus || language == DW_LANG_C_plus_plus_11 ||
	    language == DW_LANG_C_plus_plus_14 || language == DW_LANG_Rust)
		return "";
	if (tag == DW_TAG_structure_type)
		return "struct ";
	return tag == DW_TAG_union_type ? "union " : "";
}

static void describe(struct ht_types *types, struct type *type, const char *typedef_name)
{
	struct ht_data_type *described = &type->described;
	const char *tag = dwarf_diename(&type->die);
	uint64_t encoding = ht_die_number(&type->die, DW_AT_encoding);
	Dwarf_Word size = 0;
	Dwarf_Die element;

	described->kind = kind_of(&type->die);
	described->size_bytes = dwarf_aggregate_size(&type->die, &size) == 0 ? size : 0;
	described->is_signed = encoding == DW_ATE_signed || encoding == DW_ATE_signed_char;
	if (described->kind == HT_DATA_ARRAY && follow(&type->die, DW_AT_type, &element) &&
	    dwarf_aggregate_size(&element, &size) == 0 && size)
		described->count = described->size_bytes / size;
	if (described->kind == HT_DATA_POINTER || described->kind == HT_DATA_ARRAY)
		return;
	described->name = typedef_name;
	if (tag && !(described->name =
			     ht_arena_printf(&types->arena, "%s%s", keyword_of(&type->die), tag)))
		types->error = &ht_out_of_memory;
}

static const struct ht_data_type *read_type(struct ht_types *types, Dwarf_Die die)
{
	const char *typedef_name = NULL;
	bool is_new = false;

	if (!peel(&die, &typedef_name))
		return &types->all.items[0]->described;
	const char *name = dwarf_diename(&die);
	if (name && dwarf_hasattr(&die, DW_AT_declaration)) {
		const struct definition *definition = find_definition(types, name);
		if (definition && !definition->ambiguous)
			die = definition->die;
	}
	// A named type is the same in every file that has it with that size, from the same line.
	enum ht_data_kind kind = kind_of(&die);
	name = kind == HT_DATA_POINTER || kind == HT_DATA_ARRAY ? NULL : name ?: typedef_name;
	uint64_t key[] = { name ? ht_hash_bytes(name, strlen(name)) : (uintptr_t)die.addr, kind,
			   ht_die_number(&die, DW_AT_byte_size),
			   ht_die_number(&die, DW_AT_decl_line) };
	struct type *type = intern_type(types, key, sizeof(key), &is_new) ?: types->all.items[0];
	if (is_new) {
		type->die = die;
		describe(types, type, typedef_name);
	}
	return &type->described;
}

/** The type that a variable, member, pointer or array refers to. */
static const struct ht_data_type *type_of(struct ht_types *types, Dwarf_Die die)
{
	return follow(&die, DW_AT_type, &die) ? read_type(types, die) :
						&types->all.items[0]->described;
}

const struct ht_data_type *ht_types_find(struct ht_types *types, const char *tag)
{
	const struct definition *definition = find_definition(types, tag);

	return definition ? read_type(types, definition->die) : NULL;
}

const struct ht_data_type *ht_type_target(struct ht_types *types, const struct ht_data_type *type)
{
	if (!type || (type->kind != HT_DATA_POINTER && type->kind != HT_DATA_ARRAY))
		return NULL;
	struct type *own = types->all.items[type->id];
	if (!own->target)
		own->target = type_of(types, own->die);
	return own->target;
}

/** False for what has no fixed bytes in its struct: a bit field, a virtual base, a method. */
static bool member_offset(Dwarf_Die *die, uint64_t *ret)
{
	Dwarf_Attribute location;
	Dwarf_Op *steps = NULL;
	size_t count = 0;
	int tag = dwarf_tag(die);

	*ret = 0;
	if ((tag != DW_TAG_member && tag != DW_TAG_inheritance) ||
	    dwarf_hasattr(die, DW_AT_bit_size) || dwarf_hasattr(die, DW_AT_declaration))
		return false;
	if (!dwarf_attr(die, DW_AT_data_member_location, &location) ||
	    dwarf_formudata(&location, ret) == 0)
		return true;
	if (dwarf_getlocation(&location, &steps, &count) != 0 || count != 1 ||
	    steps[0].atom != DW_OP_plus_uconst)
		return false;
	*ret = steps[0].number;
	return true;
}

static struct ht_error *read_members(struct ht_types *types, struct type *type)
{
	ht_scoped_vector(struct ht_member) members = { 0 };
	Dwarf_Die die;

	for (int end = dwarf_child(&type->die, &die); !end; end = dwarf_siblingof(&die, &die)) {
		struct ht_member member = { 0 };
		if (!member_offset(&die, &member.offset))
			continue;
		member.name = dwarf_diename(&die);
		member.type = type_of(types, die);
		HT_TRY(ht_vector_push(&members, member));
	}
	type->members = ht_arena_copy(&types->arena, members.items ?: (void *)"",
				      members.count * sizeof(*members.items));
	type->member_count = type->members ? members.count : 0;
	return type->members ? NULL : &ht_out_of_memory;
}

size_t ht_type_members(struct ht_types *types, const struct ht_data_type *type,
		       const struct ht_member **ret)
{
	*ret = NULL;
	if (!type || (type->kind != HT_DATA_STRUCT && type->kind != HT_DATA_UNION))
		return 0;
	struct type *own = types->all.items[type->id];
	if (!own->members && read_members(types, own))
		types->error = &ht_out_of_memory;
	*ret = own->members;
	return own->member_count;
}

/** Also looks into members without a name, at most @p budget of them in all. */
// NOLINTNEXTLINE(misc-no-recursion): the budget bounds it
static struct ht_member find_member(struct ht_types *types, const struct ht_data_type *type,
				    struct ht_span name, unsigned *budget)
{
	const struct ht_member *members = NULL;
	size_t count = ht_type_members(types, type, &members);

	for (size_t i = 0; i < count; i++) {
		if (members[i].name && ht_span_equals(name, members[i].name))
			return members[i];
		if (members[i].name || *budget == 0)
			continue;
		--*budget;
		struct ht_member inner = find_member(types, members[i].type, name, budget);
		inner.offset += members[i].offset;
		if (inner.type)
			return inner;
	}
	return (struct ht_member){ 0 };
}

struct ht_member ht_type_member(struct ht_types *types, const struct ht_data_type *type,
				const char *path)
{
	struct ht_member found = { .type = type };

	while (*path && found.type) {
		struct ht_span name = { path, strcspn(path, ".") };
		uint64_t offset = found.offset;
		found = find_member(types, found.type, name, &(unsigned){ MOST_DEPTH });
		found.offset += found.type ? offset : 0;
		path += name.length + (path[name.length] == '.');
	}
	return found;
}

size_t ht_types_variable_count(const struct ht_types *types)
{
	return types->variables.count;
}

const struct ht_variable *ht_types_variable(const struct ht_types *types, size_t index)
{
	return &types->variables.items[index].described;
}

const struct ht_variable *ht_types_variable_named(const struct ht_types *types, const char *name,
						  const struct ht_variable *previous)
{
	const struct variable *all = types->variables.items;
	size_t first = previous ? (size_t)((const struct variable *)previous - all) + 1 : 0;

	for (size_t i = first; i < types->variables.count; i++) {
		if (strcmp(all[i].described.name, name) == 0)
			return &all[i].described;
	}
	return NULL;
}

const struct ht_data_type *ht_variable_type(struct ht_types *types,
					    const struct ht_variable *variable)
{
	return variable ? type_of(types, ((const struct variable *)variable)->die) : NULL;
}
