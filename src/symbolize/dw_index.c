/* Lists the units by the ranges that they state themselves: clang writes no .debug_aranges. */
#include <dwarf.h>

#include "heaptally/symbolize/dw.h"

static struct ht_error *add_sequences(struct ht_dw_index *index, struct ht_dw_reader *reader,
				      uint32_t number)
{
	struct ht_dw_unit *unit = &index->units.items[number];

	HT_TRY(ht_dw_unit_read_lines(reader, unit));
	ht_vector_for_each(sequence, &unit->lines.sequences) {
		struct ht_dw_range range = { sequence->start, sequence->end, number };
		if (ht_dw_is_live(reader->setup->elf, range.start, range.end))
			HT_TRY(ht_vector_push(&index->ranges, range));
	}
	return NULL;
}

static struct ht_error *add_unit(struct ht_dw_index *index, struct ht_dw_reader *reader,
				 Dwarf_Die *die)
{
	const struct ht_elf *elf = reader->setup->elf;
	struct ht_dw_range range = { .owner = (uint32_t)index->units.count };
	struct ht_dw_range claim = range;
	bool states_ranges = false;
	Dwarf_Addr base = 0;
	ptrdiff_t position = 0;

	HT_TRY(ht_vector_push(&index->units, (struct ht_dw_unit){ .die = dwarf_dieoffset(die) }));
	while ((position = ht_dw_next_range(elf, die, position, &base, &range)) > 0) {
		states_ranges = true;
		if (range.start == 0)
			claim.end = HT_MAX(claim.end, range.end);
		else if (ht_dw_is_live(elf, range.start, range.end))
			HT_TRY(ht_vector_push(&index->ranges, range));
	}
	index->damaged |= position < 0;
	if (claim.end)
		HT_TRY(ht_vector_push(&index->claims_on_zero, claim));

	// Start-up code may share its section with the vector table before it, at address 0.
	if (!states_ranges || (claim.end && dwarf_srclang(die) == DW_LANG_Mips_Assembler))
		return add_sequences(index, reader, range.owner);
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
	index->damaged |= status < 0;
	if (index->units.count == 0)
		return ht_error_input("%s", status < 0 ? dwarf_errmsg(-1) : "no unit can be read");
	return ht_dw_index_settle_zero(index, reader);
}

void ht_dw_index_deinit(struct ht_dw_index *index)
{
	ht_vector_for_each(unit, &index->units)
		ht_dw_unit_deinit(unit);
	ht_vector_deinit(&index->units);
	ht_vector_deinit(&index->ranges);
	ht_vector_deinit(&index->claims_on_zero);
}
