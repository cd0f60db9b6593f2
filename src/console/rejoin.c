#include "heaptally/console/rejoin.h"

#include <ctype.h>

enum {
	/** How much of the start of foreign text may look like more of the line. */
	LONGEST_LOOKALIKE = 12,
	/** Blanks at the end of a wrapped line may have been trimmed. */
	MOST_TRIMMED_BLANKS = 18,
	NARROWEST_WINDOW = 60,
	LONGEST_SCRAP = 4,
	/** Bounds the search, in bytes looked at for each byte of the pieces. */
	EFFORT = 400,
};

struct search {
	struct ht_rejoiner *rejoiner;
	const struct ht_rejoin_query *query;
	size_t head_length;
	bool torn;
	/** Whether foreign text may start with digits or blanks too, and not just with letters. */
	bool thorough;
	/** For each piece: where its text starts, after the terminal's stamp, and what it is. */
	struct ht_span texts[HT_REJOIN_MOST_PIECES];
	enum ht_piece_kind kinds[HT_REJOIN_MOST_PIECES];
	/** How much of the start of each text looks like part of the line. */
	size_t likely[HT_REJOIN_MOST_PIECES];
	/** The last piece that could add more than blanks. */
	size_t last_useful;
	/** Pieces of which only a scrap looks like the line, as with most foreign text. */
	uint64_t scraps;
	/** The first piece that cannot be part of the line. */
	size_t end;
	size_t effort_left;
	uint64_t best_pieces;
	size_t best_kept;
	bool doubtful;
};

void ht_splice_deinit(struct ht_splice *splice)
{
	ht_buffer_deinit(&splice->buffer);
}

bool ht_splice_next(struct ht_splice *splice)
{
	bool rising = splice->first < splice->last;
	size_t step = splice->tried++;

	if (step > (rising ? splice->last - splice->first : splice->first - splice->last))
		return false;
	size_t length = rising ? splice->first + step : splice->first - step;
	size_t kept = HT_MIN(length, splice->head.length);
	ht_buffer_clear(&splice->buffer);
	ht_buffer_add(&splice->buffer, splice->head.text, kept);
	if (length > kept)
		ht_buffer_printf(&splice->buffer, "%*s", (int)(length - kept), "");
	ht_buffer_add(&splice->buffer, splice->tail.text, splice->tail.length);
	splice->joined = ht_buffer_span(&splice->buffer);
	splice->dropped = ht_span_after(splice->head, kept);
	return !splice->buffer.failed;
}

void ht_rejoiner_deinit(struct ht_rejoiner *rejoiner)
{
	ht_buffer_deinit(&rejoiner->text);
	ht_buffer_deinit(&rejoiner->trial);
	ht_buffer_deinit(&rejoiner->best);
}

void ht_rejoiner_clear(struct ht_rejoiner *rejoiner)
{
	ht_buffer_clear(&rejoiner->text);
	rejoiner->count = 0;
}

struct ht_error *ht_rejoiner_add(struct ht_rejoiner *rejoiner, struct ht_span text, uint64_t line)
{
	size_t offset = rejoiner->text.count;

	ht_buffer_add(&rejoiner->text, text.text, text.length);
	HT_TRY(ht_buffer_check(&rejoiner->text));
	rejoiner->pieces[rejoiner->count++] = (struct ht_piece){ offset, text.length, line };
	return NULL;
}

struct ht_span ht_rejoiner_piece(const struct ht_rejoiner *rejoiner, size_t index)
{
	const struct ht_piece *piece = &rejoiner->pieces[index];

	return (struct ht_span){ ht_buffer_text(&rejoiner->text) + piece->offset, piece->length };
}

size_t ht_rejoin_likely_length(struct ht_span text)
{
	size_t length = 0;

	for (; length < text.length; length++) {
		char c = text.text[length];
		if (!(c >= '0' && c <= '9') && !(c >= 'a' && c <= 'f') && c != ' ' && c != 'x' &&
		    c != '-' && c != '*' && c != 'p')
			break;
	}
	return length;
}

struct ht_span ht_rejoin_tail(struct ht_span head, struct ht_span piece, size_t column)
{
	size_t length = 0;
	bool marked = false;

	for (size_t i = 0; i < column && i < head.length; i++) {
		unsigned char ours = (unsigned char)head.text[i];
		// An empty tail may have lost the blank after its stamp.
		unsigned char theirs = i < piece.length ? (unsigned char)piece.text[i] : ' ';
		if (i > piece.length || (ours != theirs && !(isdigit(ours) && isdigit(theirs))))
			break;
		if (ours == ' ' && marked && head.text[i - 1] != ' ' && head.text[i - 1] != '[')
			length = HT_MIN(i + 1, piece.length);
		marked |= ours != ' ' && !isdigit(ours);
	}
	return ht_span_after(piece, length);
}

static bool differ_beyond_blanks(struct ht_span a, struct ht_span b)
{
	a = ht_span_trim(a);
	b = ht_span_trim(b);
	for (; a.length > 0 && b.length > 0 && a.text[0] == b.text[0]; ht_span_skip_blanks(&b)) {
		a = ht_span_after(a, 1);
		b = ht_span_after(b, 1);
		ht_span_skip_blanks(&a);
	}
	return a.length > 0 || b.length > 0;
}

static void offer(struct search *search, uint64_t pieces)
{
	struct ht_rejoiner *rejoiner = search->rejoiner;
	struct ht_span joined = ht_buffer_span(&rejoiner->trial);
	size_t kept = 0;

	search->effort_left -= HT_MIN(search->effort_left, joined.length);
	// Foreign text is far more likely to start with a letter than with a digit.
	for (size_t i = 0; i < joined.length; i++)
		kept += (joined.text[i] != ' ') + (isdigit((unsigned char)joined.text[i]) != 0);
	if (kept < search->best_kept ||
	    !search->query->accept(search->query, joined, search->head_length, search->torn))
		return;
	if (search->best_pieces && kept == search->best_kept) {
		struct ht_span best = ht_buffer_span(&rejoiner->best);
		search->doubtful |= search->torn && differ_beyond_blanks(best, joined);
		// Of two joins that keep as much text, the one with fewer pieces is likelier.
		if (__builtin_popcountll(pieces) >= __builtin_popcountll(search->best_pieces))
			return;
	} else {
		search->doubtful = false;
	}
	search->best_kept = kept;
	search->best_pieces = pieces;
	ht_buffer_clear(&rejoiner->best);
	ht_buffer_add(&rejoiner->best, joined.text, joined.length);
}

static void extend(struct search *search, size_t last, uint64_t pieces);

/** At how many places foreign text may start, counting back from @p likely. */
static size_t count_tears(const struct search *search, struct ht_span text, size_t likely)
{
	size_t letters = 0;

	while (letters < likely && isalpha((unsigned char)text.text[likely - 1 - letters]))
		letters++;
	return HT_MIN(HT_MIN(likely, LONGEST_LOOKALIKE + 1),
		      search->thorough ? likely : letters + 1);
}

static bool is_all_likely(const struct search *search, size_t index)
{
	return search->likely[index] == search->texts[index].length;
}

/** Goes on from each place where the line may break off in a piece, which ends the trial. */
// NOLINTNEXTLINE(misc-no-recursion): no deeper than there are pieces
static void try_breaks(struct search *search, size_t index, uint64_t pieces)
{
	struct ht_buffer *trial = &search->rejoiner->trial;
	struct ht_span text = search->texts[index];
	size_t base = trial->count;
	size_t likely = search->likely[index];
	bool torn = likely < text.length;

	if (index + 1 >= search->end || likely == 0 || index > search->last_useful)
		return;
	// With enough scraps any line could be pieced together, and the tries would have no end.
	if (__builtin_popcountll(pieces & search->scraps) > 1)
		return;

	// A piece that stops short of the window's edge is the last.
	const struct ht_piece *all = search->rejoiner->pieces;
	if (!torn && all[index].length + MOST_TRIMMED_BLANKS <
			     (search->torn ? NARROWEST_WINDOW : all[search->query->head].length))
		return;
	bool wrapped = !search->torn && is_all_likely(search, index + 1);
	size_t tries = torn ? count_tears(search, text, likely) :
			      1 + (size_t)wrapped * MOST_TRIMMED_BLANKS;
	for (size_t i = 0; i < tries && search->effort_left > 0; i++) {
		trial->count = base;
		ht_buffer_add(trial, text.text, torn ? likely - i : likely);
		if (!torn)
			ht_buffer_printf(trial, "%*s", (int)i, "");
		if (index == search->query->head)
			search->head_length = trial->count;
		extend(search, index, pieces);
		// A wrapped line that came together has lost no more blanks than that.
		if (!torn && search->best_pieces >> index >> 1)
			break;
	}
}

// NOLINTNEXTLINE(misc-no-recursion): no deeper than there are pieces
static void extend(struct search *search, size_t last, uint64_t pieces)
{
	struct ht_buffer *trial = &search->rejoiner->trial;
	size_t base = trial->count;
	bool ended = false;

	for (size_t i = last + 1; i < search->end && search->effort_left > 0; i++) {
		struct ht_span text = search->texts[i];
		search->effort_left -= HT_MIN(search->effort_left, text.length + 1);
		if (search->query->taken & 1ULL << i || trial->failed)
			continue;
		// After an empty tail, only an empty line that a paste put in can stand before the
		// real one.
		if (ended && !is_all_likely(search, i))
			break;
		trial->count = base;
		if (is_all_likely(search, i)) {
			ht_buffer_add(trial, text.text, text.length);
			offer(search, pieces | 1ULL << i);
			ended |= search->best_pieces == (pieces | 1ULL << i);
			trial->count = base;
		}
		try_breaks(search, i, pieces | 1ULL << i);
		// A piece with no foreign text belongs to this line, or to the next of its kind.
		if (search->kinds[i] != HT_PIECE_OTHER ||
		    (is_all_likely(search, i) && ht_span_trim(text).length > 0))
			break;
	}
}

/** Finds the pieces' texts. A line ends in one that is all like it, so the last such ends the
 * search. */
static void measure_pieces(struct search *search)
{
	const struct ht_rejoiner *rejoiner = search->rejoiner;
	const struct ht_rejoin_query *query = search->query;
	struct ht_span head = ht_rejoiner_piece(rejoiner, query->head);
	size_t useful = query->head;

	search->end = query->head + 1;
	for (size_t i = query->head; i < rejoiner->count; i++) {
		// A row that lost its first blank to a tear seems to start with the stamp's last.
		struct ht_span text = i == query->head ?
					      ht_span_after(head, query->column) :
					      ht_rejoin_tail(head, ht_rejoiner_piece(rejoiner, i),
							     query->column + 1);
		search->texts[i] = text;
		search->likely[i] = ht_rejoin_likely_length(text);
		size_t marks =
			ht_span_trim((struct ht_span){ text.text, search->likely[i] }).length;
		useful = marks ? i : useful;
		if (marks <= LONGEST_SCRAP && !is_all_likely(search, i))
			search->scraps |= 1ULL << i;
		if (is_all_likely(search, i)) {
			search->end = i + 1;
			search->last_useful = useful;
		}
	}
	search->torn = !is_all_likely(search, query->head);
}

/** Ends the search before the next line of the same kind. */
static void classify_pieces(struct search *search)
{
	const struct ht_rejoin_query *query = search->query;
	struct ht_span head = ht_rejoiner_piece(search->rejoiner, query->head);
	size_t bytes = head.length;

	for (size_t i = query->head + 1; i < search->end; i++) {
		struct ht_span piece = ht_rejoiner_piece(search->rejoiner, i);
		enum ht_piece_kind kind = query->classify(query, piece);
		// A tear can fall anywhere, but no window is as narrow as the first columns.
		if (kind == HT_PIECE_HEAD ||
		    (kind == HT_PIECE_PERHAPS_HEAD && !search->torn &&
		     piece.length - search->texts[i].length == query->column)) {
			search->end = i;
			break;
		}
		search->kinds[i] = kind;
		bytes += piece.length + 1;
	}
	search->effort_left = EFFORT * HT_MIN(bytes, 8 * head.length);
}

/** A row starts with a decimal number, so neither within a word nor with a padded or hex one. */
static bool may_start_row(struct ht_span head, size_t column)
{
	struct ht_span text = ht_span_after(head, column);

	if (column > 0 && isalnum((unsigned char)text.text[-1]) &&
	    isalnum((unsigned char)text.text[0]))
		return false;
	ht_span_skip_blanks(&text);
	return !ht_span_starts_with(text, "00") && !ht_span_starts_with(text, "0x");
}

struct ht_error *ht_rejoiner_join(struct ht_rejoiner *rejoiner, const struct ht_rejoin_query *query,
				  struct ht_rejoined *ret)
{
	struct ht_span head = ht_rejoiner_piece(rejoiner, query->head);

	*ret = (struct ht_rejoined){ 0 };
	if (head.length <= query->column || query->head + 1 == rejoiner->count ||
	    ht_rejoin_likely_length(ht_span_after(head, query->column)) == 0)
		return NULL;

	struct search search = { .rejoiner = rejoiner, .query = query };
	measure_pieces(&search);
	if (search.torn && !may_start_row(head, query->column))
		return NULL;
	classify_pieces(&search);
	for (int pass = 0; pass < 2 && !search.best_pieces; pass++) {
		search.thorough = pass > 0;
		ht_buffer_clear(&rejoiner->trial);
		ht_buffer_add(&rejoiner->trial, head.text, query->column);
		try_breaks(&search, query->head, 1ULL << query->head);
		HT_TRY(ht_buffer_check(&rejoiner->trial));
	}
	HT_TRY(ht_buffer_check(&rejoiner->best));
	*ret = (struct ht_rejoined){ ht_buffer_span(&rejoiner->best), search.best_pieces,
				     search.doubtful };
	return NULL;
}
