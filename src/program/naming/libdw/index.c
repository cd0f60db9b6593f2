/* Lists the units by the ranges that they state themselves: clang writes no .debug_aranges. */
#include <dwarf.h>
#include <errno.h>

#include "program/naming/libdw/units.h"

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
