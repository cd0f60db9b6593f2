/* Which layouts the rows of a table may have, and whether a row is sound as it stands. */
#include "rtos/nuttx/reader.h"

enum {
	LAYOUT_A = 1 << 0,
	LAYOUT_B = 1 << HT_ROW_OVERHEAD,
	LAYOUT_C = 1 << HT_ROW_PID,
	LAYOUT_D = 1 << (HT_ROW_PID | HT_ROW_SEQUENCE),
	LAYOUT_E = 1 << (HT_ROW_PID | HT_ROW_OVERHEAD | HT_ROW_SEQUENCE),
	LAYOUT_F = 1 << (HT_ROW_PID | HT_ROW_OVERHEAD),
	OWNERLESS = LAYOUT_A | LAYOUT_B,
	SEQUENCED = LAYOUT_D | LAYOUT_E,
	UNSEQUENCED = LAYOUT_C | LAYOUT_F,
	ANY_LAYOUT = OWNERLESS | SEQUENCED | UNSEQUENCED,
};

bool ht_nuttx_layout_is_tentative(const struct ht_nuttx *nuttx)
{
	return nuttx->table.open && !nuttx->table.has_header && nuttx->holds_row &&
	       ht_table_current(nuttx->host.builder)->rows.count == 0;
}

static struct ht_row_rules rules_without_header(const struct ht_nuttx *nuttx)
{
	unsigned seen = ht_nuttx_layout_is_tentative(nuttx) ? 0 : nuttx->table.layouts_seen;

	if (!seen)
		return (struct ht_row_rules){ ANY_LAYOUT, SEQUENCED | LAYOUT_C };
	if (seen & OWNERLESS)
		return (struct ht_row_rules){ OWNERLESS, 0 };
	// Pool rows have an Overhead column that the heap's rows after them may lack.
	return (struct ht_row_rules){ seen & SEQUENCED ? SEQUENCED : UNSEQUENCED, seen };
}

/** TLSF's header has no Overhead over pool rows that do, and Sequence over rows that do not. */
static struct ht_row_rules rules_for_tlsf(const struct ht_nuttx *nuttx)
{
	unsigned seen = nuttx->table.layouts_seen;
	struct ht_row_rules rules = { 0, LAYOUT_D };

	if (!(seen & UNSEQUENCED))
		rules.layouts |= SEQUENCED;
	if (!(seen & SEQUENCED) && !ht_votes_mostly_flawed(nuttx->columns) &&
	    !nuttx->table.title.ambiguous)
		rules.layouts |= UNSEQUENCED;
	if (!(seen & LAYOUT_D))
		rules.loose_layouts |= LAYOUT_E;
	return rules;
}

/** The tail of a torn row looks like a row of fewer columns, so a table allows only its own. */
struct ht_row_rules ht_nuttx_row_rules(const struct ht_nuttx *nuttx)
{
	const struct ht_nuttx_table *table = &nuttx->table;
	enum ht_dump_kind kind = nuttx->table.title.kind;
	unsigned header = table->has_header ? 1U << table->header_layout : 0;

	if (!table->open)
		return (struct ht_row_rules){ ANY_LAYOUT, SEQUENCED };
	if (header == LAYOUT_B)
		return (struct ht_row_rules){ LAYOUT_B, LAYOUT_B };
	if (kind == HT_DUMP_FREE || (header && (header | table->layouts_seen) & OWNERLESS))
		return (struct ht_row_rules){ OWNERLESS, OWNERLESS };
	if (!header)
		return rules_without_header(nuttx);

	struct ht_row_rules rules = { header, header };
	if (header == LAYOUT_D)
		rules = rules_for_tlsf(nuttx);
	if (kind == HT_DUMP_UNKNOWN && !table->layouts_seen)
		rules.layouts |= OWNERLESS;
	return rules;
}

bool ht_votes_mostly_flawed(struct ht_votes votes)
{
	return votes.flawed > votes.sound;
}

bool ht_nuttx_is_misplaced(const struct ht_nuttx *nuttx, const struct ht_row *row)
{
	const struct ht_nuttx_table *table = &nuttx->table;

	return table->open && table->has_header && table->header_layout & ~row->layout &&
	       !table->layouts_seen && row->numbers_aligned && row->start != table->column &&
	       nuttx->table.title.kind != HT_DUMP_FREE;
}

bool ht_nuttx_is_sound(const struct ht_nuttx *nuttx, const struct ht_row *row)
{
	return row->frames != HT_FRAMES_BROKEN && !ht_nuttx_is_misplaced(nuttx, row) &&
	       (ht_row_is_aligned(row) || ht_votes_mostly_flawed(nuttx->columns)) &&
	       (row->frames <= HT_FRAMES_PADDED || ht_votes_mostly_flawed(nuttx->frames));
}

void ht_votes_add(struct ht_votes *votes, bool sound, uint64_t count)
{
	*(sound ? &votes->sound : &votes->flawed) += count;
}
