#include "program/dwarf/declarations.h"

#include <dwarf.h>

#include "heaptally/base/pool.h"

/** Damaged DWARF can nest scopes without end. */
enum { MOST_DEPTH = 48, UNITS_PER_JOB = 32 };

struct declarations {
	HT_VECTOR_OF(struct ht_declaration);
};

/** Where a worker is among the units of its own handle. */
struct place {
	Dwarf_CU *unit;
	size_t units_passed;
};

struct listing {
	const struct ht_dwarf *dwarf;
	/** By worker. */
	struct place *places;
	/** By job. */
	HT_VECTOR(struct declarations) found;
};

static void listing_deinit(struct listing *listing)
{
	free(listing->places);
	ht_vector_for_each(declarations, &listing->found)
		ht_vector_deinit(declarations);
	ht_vector_deinit(&listing->found);
}

/** The link-time address of a variable; 0 if it has no fixed one, or the linker dropped it. */
static uint64_t variable_address(Dwarf_Die *die)
{
	Dwarf_Attribute location;
	Dwarf_Attribute indexed;
	Dwarf_Block block;
	Dwarf_Op *steps = NULL;
	size_t count = 0;
	Dwarf_Addr address = 0;

	// Most variables are locals, so their first byte is looked at before libdw parses them.
	if (dwarf_formblock(dwarf_attr(die, DW_AT_location, &location), &block) != 0 ||
	    block.length == 0 || (block.data[0] != DW_OP_addr && block.data[0] != DW_OP_addrx) ||
	    dwarf_getlocation(&location, &steps, &count) != 0 || count == 0)
		return 0;
	address = steps[0].number;
	if (steps[0].atom == DW_OP_addrx &&
	    (dwarf_getlocation_attr(&location, steps, &indexed) != 0 ||
	     dwarf_formaddr(&indexed, &address) != 0))
		return 0;
	// Clang merges small globals, and describes each as an offset from the first.
	if (count == 2 && steps[1].atom == DW_OP_plus_uconst)
		return address ? address + steps[1].number : 0;
	return count == 1 ? address : 0;
}

static struct ht_error *add_variable(Dwarf_Die *die, struct declarations *found)
{
	uint64_t address = variable_address(die);
	const char *name = address ? dwarf_diename(die) : NULL;

	return name ? ht_vector_push(found, (struct ht_declaration){ *die, name, address }) : NULL;
}

static struct ht_error *add_struct(Dwarf_Die *die, struct declarations *found)
{
	Dwarf_Attribute name;
	const char *tag = dwarf_formstring(dwarf_attr(die, DW_AT_name, &name));
	uint64_t size = tag ? ht_die_number(die, DW_AT_byte_size) : 0;

	return size ? ht_vector_push(found, (struct ht_declaration){ *die, tag, 0, size }) : NULL;
}

// NOLINTNEXTLINE(misc-no-recursion): MOST_DEPTH bounds it
static struct ht_error *list_scope(Dwarf_Die *scope, unsigned depth, struct declarations *found)
{
	Dwarf_Die die;

	if (depth > MOST_DEPTH || dwarf_child(scope, &die) != 0)
		return NULL;
	do {
		int tag = dwarf_tag(&die);
		if (tag == DW_TAG_variable)
			HT_TRY(add_variable(&die, found));
		else if (tag == DW_TAG_structure_type || tag == DW_TAG_class_type ||
			 tag == DW_TAG_union_type)
			HT_TRY(add_struct(&die, found));
		else if (tag == DW_TAG_namespace || tag == DW_TAG_lexical_block ||
			 (tag == DW_TAG_subprogram && !dwarf_hasattr(&die, DW_AT_declaration)))
			HT_TRY(list_scope(&die, depth + 1, found));
	} while (dwarf_siblingof(&die, &die) == 0);
	return NULL;
}

/** A worker gets its jobs in rising order, so it only ever moves on. */
static struct ht_error *list_units(void *context, unsigned worker, size_t job)
{
	struct listing *listing = context;
	struct place *place = &listing->places[worker];
	Dwarf *handle = listing->dwarf->handles.items[worker];
	Dwarf_Die unit_die;
	Dwarf_Die split_die;
	uint8_t unit_type = 0;

	while (place->units_passed < (job + 1) * UNITS_PER_JOB) {
		bool is_own = place->units_passed++ >= job * UNITS_PER_JOB;
		if (dwarf_get_units(handle, place->unit, &place->unit, NULL, &unit_type, &unit_die,
				    is_own ? &split_die : NULL) != 0)
			break;
		Dwarf_Die *top = unit_type == DW_UT_skeleton ? &split_die : &unit_die;
		if (is_own && top->addr)
			HT_TRY(list_scope(top, 0, &listing->found.items[job]));
	}
	return NULL;
}

struct ht_error *ht_dwarf_list_declarations(struct ht_dwarf *dwarf, ht_declaration_fn *add,
					    void *context)
{
	ht_scoped(listing) listing = { dwarf, ht_new_array(struct place, dwarf->jobs) };
	Dwarf_CU *unit = NULL;

	if (!listing.places)
		return &ht_out_of_memory;
	for (size_t i = 0;
	     dwarf_get_units(dwarf->handles.items[0], unit, &unit, NULL, NULL, NULL, NULL) == 0;
	     i++) {
		if (i % UNITS_PER_JOB == 0)
			HT_TRY(ht_vector_push(&listing.found, (struct declarations){ 0 }));
	}

	unsigned workers = (unsigned)HT_MIN(dwarf->jobs, listing.found.count);
	HT_TRY(ht_dwarf_open(dwarf, workers));
	HT_TRY(ht_pool_run(workers, listing.found.count, list_units, &listing));
	ht_vector_for_each(declarations, &listing.found) {
		ht_vector_for_each(declaration, declarations)
			HT_TRY(add(context, declaration));
	}
	return NULL;
}
