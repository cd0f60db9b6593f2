/* Which lines of a table are sound rows as they stand. */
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

/** With no header, the first row may be a tail: the second has the last word on the layout. */
static bool is_on_trial(const struct ht_nuttx *nuttx)
{
	return nuttx->table.open && !nuttx->table.has_header && nuttx->holds_row &&
	       nuttx->ledger->table.survey.rows.count == 0;
}

static struct ht_row_rules rules_without_header(const struct ht_nuttx *nuttx)
{
	unsigned seen = is_on_trial(nuttx) ? 0 : nuttx->table.layouts_seen;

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
	if (!(seen & SEQUENCED) && !ht_votes_habit(nuttx->columns) &&
	    !nuttx->ledger->table.title.vague)
		rules.layouts |= UNSEQUENCED;
	if (!(seen & LAYOUT_D))
		rules.loose_layouts |= LAYOUT_E;
	return rules;
}

/** The tail of a torn row looks like a row of fewer columns, so a table allows only its own. */
struct ht_row_rules ht_nuttx_row_rules(const struct ht_nuttx *nuttx)
{
	const struct ht_nuttx_table *table = &nuttx->table;
	enum ht_dump_kind kind = nuttx->ledger->table.title.kind;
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

bool ht_votes_habit(struct ht_votes votes)
{
	return votes.flawed > votes.sound;
}

bool ht_nuttx_is_misplaced(const struct ht_nuttx *nuttx, const struct ht_row *row)
{
	const struct ht_nuttx_table *table = &nuttx->table;

	return table->open && table->has_header && table->header_layout & ~row->layout &&
	       !table->layouts_seen && row->numbers_aligned && row->start != table->column &&
	       nuttx->ledger->table.title.kind != HT_DUMP_FREE;
}

bool ht_nuttx_is_sound(const struct ht_nuttx *nuttx, const struct ht_row *row)
{
	return row->frames != HT_FRAMES_BROKEN && !ht_nuttx_is_misplaced(nuttx, row) &&
	       (ht_row_is_aligned(row) || ht_votes_habit(nuttx->columns)) &&
	       (row->frames <= HT_FRAMES_PADDED || ht_votes_habit(nuttx->frames));
}

void ht_votes_add(struct ht_votes *votes, bool sound, uint64_t count)
{
	*(sound ? &votes->sound : &votes->flawed) += count;
}

struct ht_error *ht_nuttx_enter(struct ht_nuttx *nuttx, struct ht_span text, struct ht_row *row,
				uint64_t line)
{
	size_t known_stacks = ht_stacks_count(nuttx->ledger->run->stacks);

	ht_votes_add(&nuttx->columns, ht_row_is_aligned(row), 1);
	if (row->frames == HT_FRAMES_NONE)
		return ht_nuttx_add_block(nuttx, row, line);
	ht_nuttx_note_frames(nuttx, row->frames, row->digits, 1);
	HT_TRY(ht_nuttx_intern(nuttx, ht_span_after(text, row->address_end),
			       ht_row_form(row->frames, row->digits), line, &row->block.stack));
	// A row that was cut between two frames looks sound, but its stack is one never seen.
	if (nuttx->cut && nuttx->table.has_header && row->block.stack >= known_stacks) {
		row->block.stack = HT_STACK_EMPTY;
		ht_table_note_lost_backtrace(nuttx->ledger, line);
	}
	return ht_nuttx_add_block(nuttx, row, line);
}

struct ht_error *ht_nuttx_enter_broken(struct ht_nuttx *nuttx, struct ht_row *row, uint64_t line)
{
	if (!row->address_aligned && !ht_votes_habit(nuttx->columns)) {
		row->block.flags &= (uint16_t)~HT_BLOCK_HAS_ADDRESS;
		row->block.address = 0;
	}
	if (row->layout & HT_ROW_PID &&
	    (nuttx->frames.sound || nuttx->frames.flawed || row->frames != HT_FRAMES_NONE))
		ht_table_note_lost_backtrace(nuttx->ledger, line);
	else
		ht_table_note_damage(nuttx->ledger, line);
	return ht_nuttx_add_block(nuttx, row, line);
}

/** Whether a line outside any table is so much like a row that it starts one. */
static bool starts_table(const struct ht_row *row)
{
	return ht_row_is_aligned(row) || row->frames == HT_FRAMES_PADDED;
}

/** With a footer, title and header lost, only a heap's first guard shows the next table. */
static bool repeats_table(const struct ht_nuttx *nuttx, const struct ht_block *block)
{
	const struct ht_block *guard = &nuttx->table.first_guard;

	return guard->flags & HT_BLOCK_HAS_ADDRESS && guard->address == block->address &&
	       guard->size_bytes == block->size_bytes && guard->sequence == block->sequence &&
	       nuttx->ledger->table.survey.rows.count > 1;
}

/** Before the pieces ahead of a sound row are settled, it shows what the table's rows are like. */
static struct ht_error *learn_from_row(struct ht_nuttx *nuttx, struct ht_span line,
				       struct ht_row row)
{
	struct ht_nuttx_table *table = &nuttx->table;

	if (is_on_trial(nuttx) && row.layout & ~nuttx->held_row.layout) {
		nuttx->holds_row = false;
		table->layouts_seen = 0;
	}
	if (!table->layouts_seen && !table->has_header) {
		table->layouts_seen = 1U << row.layout;
		HT_TRY(ht_nuttx_set_column(nuttx, line, row.start));
	}
	table->has_aligned_row |= ht_row_is_aligned(&row);
	return NULL;
}

static struct ht_error *hold_row(struct ht_nuttx *nuttx, struct ht_span line, struct ht_row row)
{
	struct ht_nuttx_table *table = &nuttx->table;

	bool cut = nuttx->cut;
	nuttx->cut = false;
	HT_TRY(ht_nuttx_settle(nuttx));
	if (table->footer_due || nuttx->ledger->table.entry.has_footer ||
	    repeats_table(nuttx, &row.block)) {
		// The new table need not have the layout of the old one.
		struct ht_row anew;
		HT_TRY(ht_nuttx_open_bare_table(nuttx));
		if (ht_row_parse(line, ht_nuttx_row_rules(nuttx), &anew) &&
		    ht_nuttx_is_sound(nuttx, &anew))
			row = anew;
	}
	nuttx->cut = cut;
	if (row.start != table->column &&
	    (row.start == table->last_start || !(table->has_header || table->layouts_seen)))
		HT_TRY(ht_nuttx_set_column(nuttx, line, row.start));
	table->last_start = row.start;
	table->longest_line = HT_MAX(table->longest_line, line.length);
	table->layouts_seen |= 1U << row.layout;
	table->interrupted = false;
	nuttx->holds_row = true;
	nuttx->held_row = row;
	return ht_mender_add(&nuttx->mender, line, nuttx->ledger->place.line);
}

struct ht_error *ht_nuttx_read_row(struct ht_nuttx *nuttx, struct ht_span line, bool *taken)
{
	struct ht_nuttx_table *table = &nuttx->table;
	struct ht_row row;

	if (!ht_row_parse(line, ht_nuttx_row_rules(nuttx), &row))
		return NULL;
	if (table->open && ht_span_find(ht_span_after(line, row.address_end), "skip block dump")) {
		nuttx->ledger->table.notes.omission = "this build does not list pool blocks";
		*taken = true;
		return NULL;
	}
	if (!table->open && starts_table(&row)) {
		HT_TRY(ht_nuttx_open_bare_table(nuttx));
		HT_TRY(ht_nuttx_set_column(nuttx, line, row.start));
	}
	if (!table->open || !ht_nuttx_is_sound(nuttx, &row))
		return NULL;

	*taken = true;
	HT_TRY(learn_from_row(nuttx, line, row));
	return hold_row(nuttx, line, row);
}
