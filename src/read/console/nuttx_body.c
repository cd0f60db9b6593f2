/* Which lines of a table are rows, as they stand or once they are put together again. */
#include <string.h>

#include "heaptally/read/console/nuttx.h"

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
	/** A row of the most frames allowed is shorter than this. */
	LONGEST_PIECE = 32 * 1024,
	/** Text that is wrapped between words falls short of the edge by up to an address. */
	LONGEST_WORD = 19,
};

/** The tail of a torn row looks like a row of fewer columns, so a table allows only its own. */
struct ht_row_rules ht_nuttx_row_rules(const struct ht_nuttx *nuttx)
{
	const struct ht_nuttx_table *table = &nuttx->table;
	enum ht_dump_kind kind = table->open ? nuttx->ledger->table.title.kind : HT_DUMP_UNKNOWN;
	unsigned header = table->open && table->has_header ? 1U << table->header_layout : 0;
	unsigned seen = table->open ? table->layouts_seen : 0;

	if (kind == HT_DUMP_FREE || (header & OWNERLESS) || (seen & OWNERLESS)) {
		unsigned layouts = header == LAYOUT_B ? LAYOUT_B : OWNERLESS;
		return (struct ht_row_rules){ layouts,
					      header || kind == HT_DUMP_FREE ? layouts : 0 };
	}
	if (!header && !seen)
		return (struct ht_row_rules){ OWNERLESS | SEQUENCED | UNSEQUENCED,
					      SEQUENCED | (table->open ? LAYOUT_C : 0) };
	if (!header) {
		// Pool rows have an Overhead column that the heap's rows after them may lack.
		unsigned family = seen & SEQUENCED ? SEQUENCED : UNSEQUENCED;
		return (struct ht_row_rules){ family, seen };
	}

	struct ht_row_rules rules = { header, header };
	if (header == LAYOUT_D) {
		// TLSF's header says D over pool rows with Overhead, and over rows with no
		// Sequence.
		rules.layouts =
			(seen & UNSEQUENCED ? 0 : SEQUENCED) | (seen & SEQUENCED ? 0 : UNSEQUENCED);
		rules.loose_layouts |= seen & LAYOUT_D ? 0 : LAYOUT_E;
	}
	if (kind == HT_DUMP_UNKNOWN && !seen)
		rules.layouts |= OWNERLESS;
	return rules;
}

bool ht_votes_habit(struct ht_votes votes)
{
	return votes.flawed > votes.sound;
}

static bool is_aligned(const struct ht_row *row)
{
	return row->numbers_aligned && row->address_aligned;
}

/** Whether nothing about a row suggests damage. */
static bool is_sound(const struct ht_nuttx *nuttx, const struct ht_row *row)
{
	if (row->frames == HT_FRAMES_BROKEN)
		return false;
	return (is_aligned(row) || ht_votes_habit(nuttx->columns)) &&
	       (row->frames <= HT_FRAMES_PADDED || ht_votes_habit(nuttx->frames));
}

void ht_votes_add(struct ht_votes *votes, bool sound, uint64_t count)
{
	*(sound ? &votes->sound : &votes->flawed) += count;
}

static struct ht_error *enter(struct ht_nuttx *nuttx, struct ht_span text, struct ht_row *row,
			      uint64_t line)
{
	size_t known_stacks = ht_stacks_count(nuttx->ledger->run->stacks);

	ht_votes_add(&nuttx->columns, is_aligned(row), 1);
	if (row->frames == HT_FRAMES_NONE)
		return ht_nuttx_add_block(nuttx, row, line);
	ht_nuttx_note_frames(nuttx, row->frames, row->digits, 1);
	HT_TRY(ht_nuttx_intern(nuttx, ht_span_after(text, row->address_end),
			       ht_row_form(row->frames, row->digits), &row->block.stack));
	// A row that was cut between two frames looks sound, but its stack is one never seen.
	if (nuttx->cut && nuttx->table.has_header && row->block.stack >= known_stacks) {
		row->block.stack = HT_STACK_EMPTY;
		nuttx->ledger->table.survey.lost_backtraces++;
		ht_table_note_damage(nuttx->ledger, line);
	}
	return ht_nuttx_add_block(nuttx, row, line);
}

/** Its numbers are intact, so the block counts, but with no backtrace. */
static struct ht_error *enter_broken(struct ht_nuttx *nuttx, struct ht_row *row, uint64_t line)
{
	if (!row->address_aligned && !ht_votes_habit(nuttx->columns)) {
		row->block.flags &= (uint16_t)~HT_BLOCK_HAS_ADDRESS;
		row->block.address = 0;
	}
	if (row->layout & HT_ROW_PID &&
	    (nuttx->frames.sound || nuttx->frames.flawed || row->frames != HT_FRAMES_NONE))
		nuttx->ledger->table.survey.lost_backtraces++;
	ht_table_note_damage(nuttx->ledger, line);
	return ht_nuttx_add_block(nuttx, row, line);
}

static bool looks_like_row(const struct ht_nuttx *nuttx, struct ht_span text)
{
	if (ht_mend_likely_length(text) < text.length)
		text = ht_span_after(text, HT_MIN(nuttx->table.column, text.length));
	text.length = ht_mend_likely_length(text);
	text = ht_span_trim(text);
	return text.length > HT_ROW_PID_WIDTH && memchr(text.text, ' ', text.length);
}

/** Whether a flawed row may be the first to show the firmware's habit. */
static bool may_be_habit(const struct ht_nuttx *nuttx, const struct ht_row *row)
{
	bool columns = is_aligned(row) || nuttx->columns.flawed >= nuttx->columns.sound;
	bool frames =
		row->frames <= HT_FRAMES_PADDED || ht_votes_habit(nuttx->frames) ||
		(row->frames == HT_FRAMES_UNPADDED && nuttx->frames.flawed >= nuttx->frames.sound);

	return columns && frames && row->frames != HT_FRAMES_BROKEN && !nuttx->cut;
}

/** Saves what it can of a line that could not be mended; lost bytes may have glued two rows. */
static struct ht_error *salvage(struct ht_nuttx *nuttx, struct ht_span text, uint64_t line)
{
	struct ht_row row;

	if (!ht_row_parse(text, ht_nuttx_row_rules(nuttx), &row)) {
		if (looks_like_row(nuttx, text))
			ht_table_note_damage(nuttx->ledger, line);
		return NULL;
	}
	do {
		if (is_sound(nuttx, &row) || may_be_habit(nuttx, &row))
			return enter(nuttx, text, &row, line);
		if (row.numbers_aligned ||
		    (ht_votes_habit(nuttx->columns) && row.layout & HT_ROW_PID))
			HT_TRY(enter_broken(nuttx, &row, line));
		else
			ht_table_note_damage(nuttx->ledger, line);
		text = ht_span_after(text, row.address_end);
	} while (ht_row_parse(text, (struct ht_row_rules){ ht_nuttx_row_rules(nuttx).layouts, 0 },
			      &row));
	return NULL;
}

/** Whether a piece has a number that ends where the first column does. */
static bool starts_row(void *context, struct ht_span piece)
{
	const struct ht_nuttx *nuttx = context;
	struct ht_span rest = ht_span_after(piece, HT_MIN(nuttx->table.column, piece.length));
	size_t length = rest.length;
	uint64_t number = 0;

	ht_span_skip_blanks(&rest);
	if (rest.length == length || !ht_span_take_decimal(&rest, &number))
		return false;
	return length - rest.length == HT_ROW_PID_WIDTH ||
	       length - rest.length == HT_ROW_NUMBER_WIDTH;
}

static bool accept_row(void *context, struct ht_span joined, size_t head_length, bool torn)
{
	const struct ht_nuttx *nuttx = context;
	struct ht_row row;

	if (!ht_row_parse(joined, ht_nuttx_row_rules(nuttx), &row) || !is_sound(nuttx, &row))
		return false;
	// Foreign text that ends in numbers must not pass for the first columns.
	return row.start < head_length && (!torn || row.start == nuttx->table.column);
}

static bool accept_footer(void *context, struct ht_span joined, size_t head_length, bool torn)
{
	const struct ht_nuttx *nuttx = context;
	int64_t totals[2];
	bool aligned = false;

	(void)head_length;
	(void)torn;
	return ht_row_parse_footer(joined, totals, &aligned) && aligned &&
	       ht_table_agrees(nuttx->ledger, totals[0], totals[1]);
}

static struct ht_error *mend_footer_at(struct ht_nuttx *nuttx, size_t head, uint64_t taken)
{
	struct ht_mend_query query = { head,	      nuttx->table.column, taken,
				       accept_footer, starts_row,	   nuttx };
	struct ht_mended mended;
	int64_t totals[2];
	bool aligned = false;

	HT_TRY(ht_mender_join(&nuttx->mender, &query, &mended));
	if (mended.pieces && ht_row_parse_footer(mended.text, totals, &aligned))
		ht_table_set_footer(nuttx->ledger, totals[0], totals[1]);
	return NULL;
}

struct ht_error *ht_nuttx_mend_footer(struct ht_nuttx *nuttx)
{
	for (size_t i = 0; i < nuttx->mender.count && !nuttx->ledger->table.entry.has_footer; i++)
		HT_TRY(mend_footer_at(nuttx, i, 0));
	return NULL;
}

static struct ht_error *settle_piece(struct ht_nuttx *nuttx, size_t index, uint64_t *taken)
{
	struct ht_mend_query query = { index,	   nuttx->table.column, *taken,
				       accept_row, starts_row,		nuttx };
	struct ht_span text = ht_mender_piece(&nuttx->mender, index);
	uint64_t line = nuttx->mender.pieces[index].line;
	bool held = index == 0 && nuttx->holds_row;
	struct ht_mended mended = { 0 };
	struct ht_row row;

	// A sound row goes on in the next line only if it reaches the window's edge.
	if (!held || text.length + LONGEST_WORD >= nuttx->table.longest_line)
		HT_TRY(ht_mender_join(&nuttx->mender, &query, &mended));
	if (mended.pieces && ht_row_parse(mended.text, ht_nuttx_row_rules(nuttx), &row)) {
		*taken |= mended.pieces;
		nuttx->ledger->table.entry.mended_rows += !held || mended.text.length > text.length;
		return enter(nuttx, mended.text, &row, line);
	}
	if (held)
		return enter(nuttx, text, &nuttx->held_row, line);
	HT_TRY(mend_footer_at(nuttx, index, *taken));
	return nuttx->ledger->table.entry.has_footer ? NULL : salvage(nuttx, text, line);
}

struct ht_error *ht_nuttx_settle(struct ht_nuttx *nuttx)
{
	uint64_t taken = 0;

	for (size_t i = 0; i < nuttx->mender.count && !nuttx->ledger->table.entry.has_footer; i++) {
		if (!(taken & 1ULL << i))
			HT_TRY(settle_piece(nuttx, i, &taken));
	}
	ht_mender_clear(&nuttx->mender);
	nuttx->holds_row = false;
	return NULL;
}

struct ht_error *ht_nuttx_keep_piece(struct ht_nuttx *nuttx, struct ht_span line)
{
	struct ht_mender *mender = &nuttx->mender;
	struct ht_row row;

	// An empty line is the tail of a row that was torn at its very end.
	if (line.length == 0 && mender->count == nuttx->holds_row)
		return NULL;
	// When every row is wrapped, none is sound: but each starts as no tail can.
	bool is_head = ht_row_parse(line, ht_nuttx_row_rules(nuttx), &row) && row.numbers_aligned &&
		       row.start == nuttx->table.column;
	if (is_head || mender->count == HT_MEND_MOST_PIECES)
		HT_TRY(ht_nuttx_settle(nuttx));
	line.length = HT_MIN(line.length, LONGEST_PIECE);
	return ht_mender_add(mender, line, nuttx->ledger->place.line);
}

/** Whether a line outside any table is so much like a row that it starts one. */
static bool starts_table(const struct ht_row *row)
{
	return is_aligned(row) || row->frames == HT_FRAMES_PADDED;
}

/** With a footer, title and header lost, only a heap's first guard shows the next table. */
static bool repeats_table(const struct ht_nuttx *nuttx, const struct ht_block *block)
{
	const struct ht_block *guard = &nuttx->table.first_guard;

	return guard->flags & HT_BLOCK_HAS_ADDRESS && guard->address == block->address &&
	       guard->size_bytes == block->size_bytes && guard->sequence == block->sequence &&
	       nuttx->ledger->table.survey.rows.count > 1;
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
		table->column = row.start;
	}
	if (!table->open || !is_sound(nuttx, &row))
		return NULL;

	*taken = true;
	bool cut = nuttx->cut;
	nuttx->cut = false;
	HT_TRY(ht_nuttx_settle(nuttx));
	if (table->footer_due || nuttx->ledger->table.entry.has_footer ||
	    repeats_table(nuttx, &row.block))
		HT_TRY(ht_nuttx_open_bare_table(nuttx));
	nuttx->cut = cut;
	if (row.start == table->last_start || !(table->has_header || table->layouts_seen))
		table->column = row.start;
	table->last_start = row.start;
	table->longest_line = HT_MAX(table->longest_line, line.length);
	table->layouts_seen |= 1U << row.layout;
	table->interrupted = false;
	nuttx->holds_row = true;
	nuttx->held_row = row;
	return ht_mender_add(&nuttx->mender, line, nuttx->ledger->place.line);
}
