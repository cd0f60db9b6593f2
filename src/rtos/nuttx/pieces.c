/* Rejoins the torn or wrapped rows between two sound ones, and salvages what it cannot rejoin. */
#include <ctype.h>
#include <string.h>

#include "rtos/nuttx/reader.h"

enum {
	/** A row of the most frames allowed is shorter than this. */
	LONGEST_PIECE = 32 * 1024,
	/** Text that is wrapped between words falls short of the edge by up to an address. */
	LONGEST_WORD = 19,
	COMPARED_PREFIX_BYTES = 4,
};

static bool looks_like_row(const struct ht_nuttx *nuttx, struct ht_span text)
{
	if (ht_rejoin_likely_length(text) < text.length)
		text = ht_span_after(text, nuttx->table.column);
	text.length = ht_rejoin_likely_length(text);
	text = ht_span_trim(text);
	return text.length > HT_ROW_PID_WIDTH && memchr(text.text, ' ', text.length);
}

/** Whether a flawed row may be the first of many that are printed with that flaw. */
static bool may_be_usual(const struct ht_nuttx *nuttx, const struct ht_row *row)
{
	bool columns =
		ht_row_is_aligned(row) || ht_votes_mostly_flawed(nuttx->columns) ||
		(nuttx->columns.flawed == nuttx->columns.sound && !nuttx->table.has_aligned_row);
	bool frames =
		row->frames <= HT_FRAMES_PADDED || ht_votes_mostly_flawed(nuttx->frames) ||
		(row->frames == HT_FRAMES_UNPADDED && nuttx->frames.flawed >= nuttx->frames.sound);

	return columns && frames && row->frames != HT_FRAMES_BROKEN && !nuttx->cut;
}

bool ht_nuttx_is_usual_width(size_t width)
{
	return width == 80 || width == 100 || width == 120 || width == 132;
}

/**
 * A terminal that does not wrap cuts each long row at the same column, mostly within a frame. If
 * @p text is such a row, gives its length up to the last whole frame; else 0.
 */
static size_t find_cut(struct ht_nuttx *nuttx, struct ht_span text, const struct ht_row *row)
{
	const char *blank = memrchr(text.text, ' ', text.length);
	size_t end = blank ? (size_t)(blank - text.text) : 0;

	if (!row->digits || end <= row->address_end || nuttx->cut || nuttx->wrap_width ||
	    text.length < nuttx->table.longest_line || text.length - end > row->digits + 2 ||
	    !ht_span_starts_with(ht_span_after(text, end), text.length - end > 2 ? " 0x" : " 0"))
		return 0;

	struct ht_span frames = { text.text + row->address_end, end - row->address_end };
	if (ht_row_check_frames(frames, row->digits) != HT_FRAMES_PADDED)
		return 0;
	bool at_edge = ht_nuttx_is_usual_width(text.length) || text.length == nuttx->cut_width;
	nuttx->cut_width = text.length;
	return at_edge ? end : 0;
}

/** Saves what it can of a line that could not be rejoined; lost bytes may have glued two rows. */
static struct ht_error *salvage(struct ht_nuttx *nuttx, struct ht_span text, uint64_t line)
{
	struct ht_row row;

	if (!ht_row_parse(text, ht_nuttx_row_rules(nuttx), &row) ||
	    ht_nuttx_is_misplaced(nuttx, &row)) {
		if (looks_like_row(nuttx, text))
			ht_table_note_damage(nuttx->host.builder, line);
		return NULL;
	}
	size_t whole = ht_nuttx_is_sound(nuttx, &row) ? 0 : find_cut(nuttx, text, &row);
	if (whole) {
		row.frames = HT_FRAMES_PADDED;
		ht_table_note_cut_backtrace(nuttx->host.builder, line);
		return ht_nuttx_enter(nuttx, (struct ht_span){ text.text, whole }, &row, line);
	}
	do {
		if (ht_nuttx_is_sound(nuttx, &row) || may_be_usual(nuttx, &row))
			return ht_nuttx_enter(nuttx, text, &row, line);
		if (row.numbers_aligned ||
		    (ht_votes_mostly_flawed(nuttx->columns) && row.layout & HT_ROW_PID))
			HT_TRY(ht_nuttx_enter_repaired(nuttx, text, &row, line));
		else
			ht_table_note_damage(nuttx->host.builder, line);
		text = ht_span_after(text, row.address_end);
	} while (ht_row_parse(text, (struct ht_row_rules){ ht_nuttx_row_rules(nuttx).layouts, 0 },
			      &row));
	return NULL;
}

/** Whether a piece has a number that ends where the first column does. */
static bool has_first_number(struct ht_span piece, size_t column)
{
	struct ht_span rest = ht_span_after(piece, column);
	size_t length = rest.length;
	uint64_t number = 0;

	ht_span_skip_blanks(&rest);
	if (rest.length == length || !ht_span_take_decimal(&rest, &number))
		return false;
	return length - rest.length == HT_ROW_PID_WIDTH ||
	       length - rest.length == HT_ROW_NUMBER_WIDTH;
}

static enum ht_piece_kind classify_piece(const struct ht_rejoin_query *query, struct ht_span piece)
{
	const struct ht_nuttx *nuttx = query->context;
	struct ht_row row;

	if (ht_row_parse(piece, ht_nuttx_row_rules(nuttx), &row) && row.numbers_aligned &&
	    !ht_nuttx_is_misplaced(nuttx, &row))
		return HT_PIECE_HEAD;
	return has_first_number(piece, nuttx->table.column) ? HT_PIECE_PERHAPS_HEAD :
							      HT_PIECE_OTHER;
}

static bool accept_row(const struct ht_rejoin_query *query, struct ht_span joined,
		       size_t head_length, bool torn)
{
	const struct ht_nuttx *nuttx = query->context;
	struct ht_row row;

	if (!ht_row_parse(joined, ht_nuttx_row_rules(nuttx), &row) ||
	    !ht_nuttx_is_sound(nuttx, &row))
		return false;
	if (!(row.layout & HT_ROW_PID) && row.frames != HT_FRAMES_NONE)
		return false;
	// Foreign text that ends in numbers must not pass for the first columns.
	return row.start < head_length && (!torn || row.start == query->column);
}

static bool accept_footer(const struct ht_rejoin_query *query, struct ht_span joined,
			  size_t head_length, bool torn)
{
	const struct ht_nuttx *nuttx = query->context;
	int64_t totals[2];
	bool aligned = false;

	(void)head_length;
	(void)torn;
	return ht_row_parse_footer(joined, totals, &aligned) && aligned &&
	       ht_table_agrees(nuttx->host.builder, totals[0], totals[1]);
}

static struct ht_error *rejoin_footer_at(struct ht_nuttx *nuttx, size_t head, uint64_t taken)
{
	struct ht_rejoin_query query = { head,		nuttx->table.column, taken,
					 accept_footer, classify_piece,	     nuttx };
	struct ht_rejoined rejoined;
	int64_t totals[2];
	bool aligned = false;

	HT_TRY(ht_rejoiner_join(&nuttx->rejoiner, &query, &rejoined));
	if (rejoined.pieces && ht_row_parse_footer(rejoined.text, totals, &aligned))
		ht_table_set_footer(nuttx->host.builder, totals[0], totals[1]);
	return NULL;
}

struct ht_error *ht_nuttx_rejoin_footer(struct ht_nuttx *nuttx)
{
	for (size_t i = 0;
	     i < nuttx->rejoiner.count && !ht_table_current(nuttx->host.builder)->has_footer; i++)
		HT_TRY(rejoin_footer_at(nuttx, i, 0));
	return NULL;
}

/** Whether a row could start at @p column: after a stamp, a prompt or the end of the prefix. */
static bool may_end_prefix(const struct ht_nuttx *nuttx, struct ht_span text, size_t column)
{
	struct ht_span prefix = ht_buffer_span(&nuttx->prefix);
	struct ht_span before = { text.text, column };
	size_t length = HT_MIN(HT_MIN(column, prefix.length), COMPARED_PREFIX_BYTES);

	size_t stamp = text.length - ht_rejoin_tail(prefix, text, prefix.length).length;
	if (column <= stamp + COMPARED_PREFIX_BYTES / 2 || ht_span_ends_with(before, "> "))
		return true;
	for (size_t i = 1; i <= length; i++) {
		unsigned char ours = (unsigned char)prefix.text[prefix.length - i];
		unsigned char theirs = (unsigned char)text.text[column - i];
		if (ours != theirs && !(isdigit(ours) && isdigit(theirs)))
			return false;
	}
	return length > 0;
}

/** A prompt before a row, or a tear in its prefix, moves its first column. */
static struct ht_error *join_row(struct ht_nuttx *nuttx, size_t head, uint64_t taken,
				 struct ht_rejoined *ret)
{
	struct ht_rejoin_query query = { head,	     nuttx->table.column, taken,
					 accept_row, classify_piece,	  nuttx };
	struct ht_span text = ht_rejoiner_piece(&nuttx->rejoiner, head);
	size_t end = HT_MIN(text.length, nuttx->table.column + LONGEST_WORD);

	HT_TRY(ht_rejoiner_join(&nuttx->rejoiner, &query, ret));
	for (query.column = 0; query.column < end && !ret->pieces; query.column++) {
		if (query.column != nuttx->table.column && has_first_number(text, query.column) &&
		    may_end_prefix(nuttx, text, query.column))
			HT_TRY(ht_rejoiner_join(&nuttx->rejoiner, &query, ret));
	}
	return NULL;
}

static struct ht_span own_text(const struct ht_nuttx *nuttx, size_t index)
{
	struct ht_span prefix = ht_buffer_span(&nuttx->prefix);
	struct ht_span piece = ht_rejoiner_piece(&nuttx->rejoiner, index);

	return ht_rejoin_tail(prefix, piece, prefix.length);
}

static bool fills_window(const struct ht_nuttx *nuttx, size_t index)
{
	size_t length = nuttx->rejoiner.pieces[index].length;

	return length <= nuttx->wrap_width && length + LONGEST_WORD >= nuttx->wrap_width;
}

/** Whether foreign text among @p pieces was wrapped too: its end may pass for the row's. */
static bool has_wrapped_foreign_text(struct ht_nuttx *nuttx, uint64_t pieces)
{
	size_t head = (size_t)__builtin_ctzll(pieces);
	bool torn = false;

	for (size_t i = head; pieces >> i > 1; i++) {
		struct ht_span text = ht_rejoiner_piece(&nuttx->rejoiner, i);
		text = i == head ? ht_span_after(text, nuttx->table.column) : own_text(nuttx, i);
		if (ht_rejoin_likely_length(text) == text.length)
			continue;
		if (fills_window(nuttx, i))
			return true;
		torn = true;
	}
	if (!torn)
		nuttx->wrap_width = HT_MAX(nuttx->wrap_width, nuttx->rejoiner.pieces[head].length);
	return false;
}

static bool has_known_stack(struct ht_nuttx *nuttx, struct ht_span text, const struct ht_row *row)
{
	struct ht_span frames = ht_span_after(text, row->address_end);
	uint32_t stack = HT_STACK_NOT_CACHED;

	ht_stack_cache_find(&nuttx->cache, &frames, 1, ht_row_form(row->frames, row->digits),
			    &stack);
	return row->frames == HT_FRAMES_NONE || stack != HT_STACK_NOT_CACHED;
}

static struct ht_error *enter_rejoined(struct ht_nuttx *nuttx, struct ht_rejoined rejoined,
				       uint64_t line)
{
	struct ht_row row;

	if (!ht_row_parse(rejoined.text, ht_nuttx_row_rules(nuttx), &row))
		return NULL;
	ht_table_notes(nuttx->host.builder)->rejoined_rows++;
	rejoined.doubtful |= has_wrapped_foreign_text(nuttx, rejoined.pieces) &&
			     !has_known_stack(nuttx, rejoined.text, &row);
	return rejoined.doubtful ? ht_nuttx_enter_broken(nuttx, &row, line) :
				   ht_nuttx_enter(nuttx, rejoined.text, &row, line);
}

/** The held row is sound as it stands, but more frames may follow it. */
static struct ht_error *settle_held_row(struct ht_nuttx *nuttx, uint64_t *taken)
{
	struct ht_span text = ht_rejoiner_piece(&nuttx->rejoiner, 0);
	uint64_t line = nuttx->rejoiner.pieces[0].line;
	struct ht_rejoined rejoined = { 0 };

	*taken = 1;
	if (nuttx->rejoiner.count > 1)
		HT_TRY(join_row(nuttx, 0, 0, &rejoined));
	if (!rejoined.pieces || ht_span_trim(rejoined.text).length == ht_span_trim(text).length) {
		bool goes_on = nuttx->rejoiner.count > 1 && fills_window(nuttx, 0) &&
			       ht_span_starts_with(ht_span_trim(own_text(nuttx, 1)), "0x");
		return goes_on ? ht_nuttx_enter_broken(nuttx, &nuttx->held_row, line) :
				 ht_nuttx_enter(nuttx, text, &nuttx->held_row, line);
	}
	// It was wrapped if it reaches the window's edge, and goes on in the very next line.
	if (rejoined.pieces & 2 && text.length + LONGEST_WORD >= nuttx->table.longest_line) {
		*taken = rejoined.pieces;
		return enter_rejoined(nuttx, rejoined, line);
	}
	// Frames that no other row accounts for may be its own, or all that is left of a lost row.
	uint64_t unclaimed = rejoined.pieces & ~*taken;
	for (size_t i = 1; i < nuttx->rejoiner.count && unclaimed; i++) {
		HT_TRY(join_row(nuttx, i, 0, &rejoined));
		unclaimed &= ~rejoined.pieces;
	}
	return unclaimed ? ht_nuttx_enter_broken(nuttx, &nuttx->held_row, line) :
			   ht_nuttx_enter(nuttx, text, &nuttx->held_row, line);
}

static struct ht_error *settle_piece(struct ht_nuttx *nuttx, size_t index, uint64_t *taken)
{
	uint64_t line = nuttx->rejoiner.pieces[index].line;
	struct ht_rejoined rejoined;

	HT_TRY(join_row(nuttx, index, *taken, &rejoined));
	*taken |= rejoined.pieces;
	if (rejoined.pieces)
		return enter_rejoined(nuttx, rejoined, line);
	HT_TRY(rejoin_footer_at(nuttx, index, *taken));
	if (ht_table_current(nuttx->host.builder)->has_footer)
		return NULL;
	return salvage(nuttx, ht_rejoiner_piece(&nuttx->rejoiner, index), line);
}

struct ht_error *ht_nuttx_settle(struct ht_nuttx *nuttx)
{
	uint64_t taken = 0;

	if (nuttx->holds_row)
		HT_TRY(settle_held_row(nuttx, &taken));
	for (size_t i = 0;
	     i < nuttx->rejoiner.count && !ht_table_current(nuttx->host.builder)->has_footer; i++) {
		if (!(taken & 1ULL << i))
			HT_TRY(settle_piece(nuttx, i, &taken));
	}
	ht_rejoiner_clear(&nuttx->rejoiner);
	nuttx->holds_row = false;
	return NULL;
}

/** Whether a line surely starts a row. If every row is wrapped, no sound row ends the pieces. */
static bool is_surely_head(const struct ht_nuttx *nuttx, struct ht_span line)
{
	size_t column = nuttx->table.column;
	struct ht_row row;

	if (ht_row_parse(line, ht_nuttx_row_rules(nuttx), &row))
		return row.numbers_aligned && row.start == column &&
		       (nuttx->table.has_header || nuttx->table.layouts_seen);
	// Tails seldom pass this test, and a better place to stop will not come.
	return nuttx->rejoiner.count >= HT_REJOIN_MOST_PIECES / 2 && has_first_number(line, column);
}

struct ht_error *ht_nuttx_keep_piece(struct ht_nuttx *nuttx, struct ht_span line)
{
	struct ht_rejoiner *rejoiner = &nuttx->rejoiner;

	// An empty line is the tail of a row that was torn at its very end.
	if (line.length == 0 && rejoiner->count == nuttx->holds_row)
		return NULL;
	if (is_surely_head(nuttx, line) || rejoiner->count == HT_REJOIN_MOST_PIECES)
		HT_TRY(ht_nuttx_settle(nuttx));
	line.length = HT_MIN(line.length, LONGEST_PIECE);
	return ht_rejoiner_add(rejoiner, line, nuttx->host.place->line);
}
