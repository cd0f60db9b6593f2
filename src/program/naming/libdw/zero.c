/* Tells the code that really lies at address 0 from all the dropped code that claims to. */
#include "heaptally/base/symbol_name.h"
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

struct contest {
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

static bool has_name_at_zero(const struct contest *contest, Dwarf_Die *die)
{
	bool is_linkage_name = false;
	const char *name = ht_dw_die_name(die, &is_linkage_name);
	size_t count = 0;
	const struct ht_symbol *aliases = ht_elf_aliases(contest->elf, contest->symbol, &count);

	for (size_t i = 0; name && i < count; i++) {
		if (is_named(&aliases[i], name, is_linkage_name))
			return true;
	}
	return name && is_named(contest->symbol, name, is_linkage_name);
}

static void enter(struct contest *contest, struct candidate candidate)
{
	// Copies of one inline function, from several units, are as good as each other.
	if (candidate.fit == contest->best.fit)
		contest->tied |= candidate.line == 0 || candidate.line != contest->best.line;
	if (candidate.fit > contest->best.fit) {
		contest->best = candidate;
		contest->tied = false;
	}
}

static int judge_function(Dwarf_Die *die, void *context)
{
	struct contest *contest = context;
	struct ht_dw_range range = { 0 };
	Dwarf_Addr base = 0;

	for (ptrdiff_t at = 0; (at = ht_dw_next_range(contest->elf, die, at, &base, &range)) > 0;) {
		if (range.start != 0 || range.end == 0)
			continue;
		contest->claim_has_function = true;
		if (contest->claim_is_assembly)
			range.end = HT_MIN(range.end, contest->symbol->size_bytes);
		if (range.end > contest->limit || !has_name_at_zero(contest, die))
			continue;

		struct candidate candidate = {
			.fit = range.end == contest->symbol->size_bytes ? FIT_NAME_AND_SIZE :
									  FIT_NAME,
			.claim = contest->claim,
			.die = dwarf_dieoffset(die),
			.size_bytes = range.end,
		};
		dwarf_decl_line(die, &candidate.line);
		enter(contest, candidate);
		break;
	}
	return DWARF_CB_OK;
}

static void judge_claim(struct contest *contest, struct ht_dw_reader *reader,
			struct ht_dw_unit *unit)
{
	struct ht_dw_unit unnoticed = { .die = unit->die };
	Dwarf_Die root;

	if (!ht_dw_unit_root(reader, &unnoticed, &root))
		return;
	contest->claim_is_assembly = unit->is_assembly;
	contest->claim_has_function = false;
	dwarf_getfuncs(&root, judge_function, contest, 0);
	if (!contest->claim_has_function && contest->claim.end <= contest->limit &&
	    unit->is_assembly)
		enter(contest,
		      (struct candidate){ FIT_BARE_ASSEMBLY, contest->claim, .size_bytes = 1 });
}

/** Less is better: a function's rows open at or soon after the line that declares it. */
static uint64_t misfit(const struct candidate *function, const struct ht_line_sequence *sequence)
{
	uint32_t distance = function->line ? sequence->opening_line - (uint32_t)function->line : 0;

	return (uint64_t)distance << 1 | (sequence->end != function->size_bytes);
}

static void choose_sequence(const struct contest *contest, struct ht_dw_unit *unit)
{
	const struct candidate *function = &contest->best;

	ht_vector_for_each(sequence, &unit->lines.sequences) {
		const struct ht_line_sequence *held = unit->sequence_at_zero;
		if (sequence->start == 0 && sequence->end >= function->size_bytes &&
		    sequence->end <= contest->limit &&
		    (!held || misfit(function, sequence) < misfit(function, held)))
			unit->sequence_at_zero = sequence;
	}
}

struct ht_error *ht_dw_index_settle_zero(struct ht_dw_index *index, struct ht_dw_reader *reader)
{
	const struct ht_elf *elf = reader->setup->elf;
	struct contest contest = { elf, ht_elf_find_symbol(elf, 0), .limit = UINT64_MAX };

	if (!contest.symbol)
		return NULL;
	ht_vector_for_each(range, &index->ranges)
		contest.limit = HT_MIN(contest.limit, range->start);
	ht_vector_for_each(claim, &index->claims_on_zero) {
		contest.claim = *claim;
		judge_claim(&contest, reader, &index->units.items[claim->owner]);
	}
	if (contest.best.fit == FIT_NONE || contest.tied)
		return NULL;

	struct ht_dw_range range = contest.best.claim;
	struct ht_dw_unit *unit = &index->units.items[range.owner];
	unit->die_at_zero = contest.best.die;
	HT_TRY(ht_dw_unit_read_lines(reader, unit));
	choose_sequence(&contest, unit);
	range.end = HT_MIN(range.end, contest.limit);
	return ht_vector_push(&index->ranges, range);
}
