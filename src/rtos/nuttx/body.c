/* Takes each sound row, and holds it until the next, since more of it may follow. */
#include <ctype.h>

#include "rtos/nuttx/reader.h"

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
	       ht_table_current(nuttx->host.builder)->rows.count > 1;
}

/** Before the pieces ahead of a sound row are settled, it shows what the table's rows are like. */
static struct ht_error *learn_from_row(struct ht_nuttx *nuttx, struct ht_span line,
				       struct ht_row row)
{
	struct ht_nuttx_table *table = &nuttx->table;

	if (ht_nuttx_layout_is_tentative(nuttx) && row.layout & ~nuttx->held_row.layout) {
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
	if (table->footer_due || ht_table_current(nuttx->host.builder)->has_footer ||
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
	return ht_rejoiner_add(&nuttx->rejoiner, line, nuttx->host.place->line);
}

/**
 * Whether the row stands one byte off behind a prefix that is intact. Its first column then lost
 * or doubled a byte, which may have been a digit of the owner.
 */
static bool has_damaged_owner(const struct ht_nuttx *nuttx, struct ht_span line,
			      const struct ht_row *row)
{
	const struct ht_nuttx_table *table = &nuttx->table;
	struct ht_span prefix = ht_buffer_span(&nuttx->prefix);
	bool doubled = row->start == table->column + 1 && row->block.pid > 10;

	if (!(row->layout & HT_ROW_PID) || !row->numbers_aligned || !nuttx->holds_row ||
	    nuttx->rejoiner.count > 1 || table->last_start != table->column ||
	    prefix.length > line.length || (!doubled && row->start + 1 != table->column))
		return false;
	for (size_t i = 0; i < prefix.length; i++) {
		if (prefix.text[i] != line.text[i] && !(isdigit((unsigned char)prefix.text[i]) &&
							isdigit((unsigned char)line.text[i])))
			return false;
	}
	return true;
}

struct ht_error *ht_nuttx_read_row(struct ht_nuttx *nuttx, struct ht_span line, bool *taken)
{
	struct ht_nuttx_table *table = &nuttx->table;
	struct ht_row row;

	if (!ht_row_parse(line, ht_nuttx_row_rules(nuttx), &row))
		return NULL;
	if (table->open && ht_span_find(ht_span_after(line, row.address_end), "skip block dump")) {
		ht_table_notes(nuttx->host.builder)->omission =
			"this build does not list pool blocks";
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
	if (has_damaged_owner(nuttx, line, &row)) {
		table->last_start = row.start;
		HT_TRY(ht_nuttx_settle(nuttx));
		ht_table_note_damage(nuttx->host.builder, nuttx->host.place->line);
		return NULL;
	}
	HT_TRY(learn_from_row(nuttx, line, row));
	return hold_row(nuttx, line, row);
}
