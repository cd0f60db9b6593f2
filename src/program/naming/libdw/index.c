/*
 * Lists the units by the ranges that they state themselves, as clang writes no .debug_aranges, and
 * tells the code that really lies at address 0 from the dropped code that claims to.
 */
#include <dwarf.h>
#include <errno.h>

#include "heaptally/base/text.h"
#include "program/naming/libdw/units.h"

/** How well a claim fits the symbol at 0; more is better. */
enum fit { FIT_NONE, FIT_BARE_ASSEMBLY, FIT_NAME, FIT_NAME_AND_SIZE };

struct candidate {
	enum fit fit;
	struct ht_dw_range claim;
	/** 0 for assembly that describes no functions. */
	Dwarf_Off die;
	uint64_t size_bytes;
	int line;
};

struct search {
	const struct ht_elf *elf;
	const struct ht_symbol *symbol;
	/** Where the first code starts that is known to be live. */
	uint64_t limit;
	/** The claim that is being judged. */
	struct ht_dw_range claim;
	bool claim_is_assembly;
	bool claim_has_function;
	struct candidate best;
	/** Whether another fits as well as the best, so that neither can be trusted. */
	bool tied;
};

static bool is_named(const struct ht_symbol *symbol, const char *name, bool is_linkage_name)
{
	size_t length = ht_symbol_stem(name);

	if (!is_linkage_name && strncmp(symbol->name, "_Z", 2) == 0)
		return strstr(symbol->name, name);
	return ht_symbol_stem(symbol->name) == length && strncmp(symbol->name, name, length) == 0;
}

static bool has_name_at_zero(const struct search *search, Dwarf_Die *die)
{
	bool is_linkage_name = false;
	const char *name = ht_die_name(die, &is_linkage_name);
	size_t count = 0;
	const struct ht_symbol *aliases = ht_elf_aliases(search->elf, search->symbol, &count);

	for (size_t i = 0; name && i < count; i++) {
		if (is_named(&aliases[i], name, is_linkage_name))
			return true;
	}
	return name && is_named(search->symbol, name, is_linkage_name);
}

static void consider(struct search *search, struct candidate candidate)
{
	// Copies of one inline function, from several units, are as good as each other.
	if (candidate.fit == search->best.fit)
		search->tied |= candidate.line == 0 || candidate.line != search->best.line;
	if (candidate.fit > search->best.fit) {
		search->best = candidate;
		search->tied = false;
	}
}

static int judge_function(Dwarf_Die *die, void *context)
{
	struct search *search = context;
	struct ht_dw_range range = { 0 };
	Dwarf_Addr base = 0;

	for (ptrdiff_t at = 0; (at = ht_dw_next_range(search->elf, die, at, &base, &range)) > 0;) {
		if (range.start != 0 || range.end == 0)
			continue;
		search->claim_has_function = true;
		if (search->claim_is_assembly)
			range.end = HT_MIN(range.end, search->symbol->size_bytes);
		if (range.end > search->limit || !has_name_at_zero(search, die))
			continue;

		struct candidate candidate = {
			.fit = range.end == search->symbol->size_bytes ? FIT_NAME_AND_SIZE :
									 FIT_NAME,
			.claim = search->claim,
			.die = dwarf_dieoffset(die),
			.size_bytes = range.end,
		};
		dwarf_decl_line(die, &candidate.line);
		consider(search, candidate);
		break;
	}
	return DWARF_CB_OK;
}

static void judge_claim(struct search *search, struct ht_dw_reader *reader, struct ht_dw_unit *unit)
{
	struct ht_dw_unit unnoticed = { .die = unit->die };
	Dwarf_Die root;

	if (!ht_dw_unit_root(reader, &unnoticed, &root))
		return;
	search->claim_is_assembly = unit->is_assembly;
	search->claim_has_function = false;
	dwarf_getfuncs(&root, judge_function, search, 0);
	if (!search->claim_has_function && search->claim.end <= search->limit && unit->is_assembly)
		consider(search,
			 (struct candidate){ FIT_BARE_ASSEMBLY, search->claim, .size_bytes = 1 });
}

/** Less is better: a function's rows open at or soon after the line that declares it. */
static uint64_t misfit(const struct candidate *function, const struct ht_line_sequence *sequence)
{
	uint32_t distance = function->line ? sequence->opening_line - (uint32_t)function->line : 0;

	return (uint64_t)distance << 1 | (sequence->end != function->size_bytes);
}

static void choose_sequence(const struct search *search, struct ht_dw_unit *unit)
{
	const struct candidate *function = &search->best;

	ht_vector_for_each(sequence, &unit->lines.sequences) {
		const struct ht_line_sequence *held = unit->sequence_at_zero;
		if (sequence->start == 0 && sequence->end >= function->size_bytes &&
		    sequence->end <= search->limit &&
		    (!held || misfit(function, sequence) < misfit(function, held)))
			unit->sequence_at_zero = sequence;
	}
}

/** Finds the unit, function and line sequence that really lie at address 0, if any do. */
static struct ht_error *find_code_at_zero(struct ht_dw_index *index, struct ht_dw_reader *reader)
{
	const struct ht_elf *elf = reader->setup->elf;
	struct search search = { elf, ht_elf_find_symbol(elf, 0), .limit = UINT64_MAX };

	if (!search.symbol)
		return NULL;
	ht_vector_for_each(range, &index->ranges)
		search.limit = HT_MIN(search.limit, range->start);
	ht_vector_for_each(claim, &index->claims_on_zero) {
		search.claim = *claim;
		judge_claim(&search, reader, &index->units.items[claim->owner]);
	}
	if (search.best.fit == FIT_NONE || search.tied)
		return NULL;

	struct ht_dw_range range = search.best.claim;
	struct ht_dw_unit *unit = &index->units.items[range.owner];
	unit->die_at_zero = search.best.die;
	HT_TRY(ht_dw_unit_read_lines(reader, unit));
	choose_sequence(&search, unit);
	range.end = HT_MIN(range.end, search.limit);
	return ht_vector_push(&index->ranges, range);
}

static struct ht_error *add_range(struct ht_dw_index *index, const struct ht_elf *elf,
				  struct ht_dw_range range)
{
	struct ht_dw_ranges *claims = &index->claims_on_zero;

	if (ht_dw_is_live(elf, range.start, range.end))
		return ht_vector_push(&index->ranges, range);
	if (range.start != 0 || range.end == 0)
		return NULL;
	if (claims->count == 0 || claims->items[claims->count - 1].owner != range.owner)
		return ht_vector_push(claims, range);

	struct ht_dw_range *claim = &claims->items[claims->count - 1];
	claim->end = HT_MAX(claim->end, range.end);
	return NULL;
}

static struct ht_error *add_unit(struct ht_dw_index *index, struct ht_dw_reader *reader,
				 Dwarf_Die *die)
{
	const struct ht_elf *elf = reader->setup->elf;
	struct ht_dw_range range = { .owner = (uint32_t)index->units.count };
	bool states_ranges = false;
	Dwarf_Addr base = 0;
	ptrdiff_t position = 0;

	HT_TRY(ht_vector_push(&index->units, (struct ht_dw_unit){ .die = dwarf_dieoffset(die) }));
	struct ht_dw_unit *unit = &index->units.items[range.owner];
	unit->is_assembly = dwarf_srclang(die) == DW_LANG_Mips_Assembler;

	while (!unit->is_assembly &&
	       (position = ht_dw_next_range(elf, die, position, &base, &range)) > 0) {
		states_ranges = true;
		HT_TRY(add_range(index, elf, range));
	}
	if (!states_ranges) {
		HT_TRY(ht_dw_unit_read_lines(reader, unit));
		ht_vector_for_each(sequence, &unit->lines.sequences)
			HT_TRY(add_range(index, elf,
					 (struct ht_dw_range){ sequence->start, sequence->end,
							       range.owner }));
	}
	index->damaged |= position < 0 || unit->damaged;
	return NULL;
}

struct ht_error *ht_dw_index_build(struct ht_dw_index *index, struct ht_dw_reader *reader)
{
	Dwarf_CU *unit = NULL;
	Dwarf_Die die;
	uint8_t type = 0;
	int status = 0;

	while ((status = dwarf_get_units(reader->dwarf, unit, &unit, NULL, &type, &die, NULL)) ==
	       0) {
		if (!die.cu || dwarf_tag(&die) == DW_TAG_invalid)
			index->damaged = true;
		else if (type == DW_UT_compile || type == DW_UT_skeleton)
			HT_TRY(add_unit(index, reader, &die));
	}
	if (status < 0 && errno == ENOMEM)
		return &ht_out_of_memory;
	index->damaged |= status < 0;
	if (index->units.count == 0)
		return ht_error_input("%s", status < 0 ? dwarf_errmsg(-1) : "no unit can be read");
	return find_code_at_zero(index, reader);
}

void ht_dw_index_deinit(struct ht_dw_index *index)
{
	ht_vector_for_each(unit, &index->units) {
		ht_line_table_deinit(&unit->lines);
		free(unit->paths);
		ht_vector_deinit(&unit->scopes);
		ht_vector_deinit(&unit->ranges);
	}
	ht_vector_deinit(&index->units);
	ht_vector_deinit(&index->ranges);
	ht_vector_deinit(&index->claims_on_zero);
}
