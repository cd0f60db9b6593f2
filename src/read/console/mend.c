#include "heaptally/read/console/mend.h"

#include <ctype.h>

enum {
	/** How much of the start of foreign text may look like more of the line. */
	LONGEST_LOOKALIKE = 12,
	/** Blanks at the end of a wrapped line may have been trimmed. */
	MOST_TRIMMED_BLANKS = 18,
	/** Bounds the search, in bytes looked at for each byte of the pieces. */
	EFFORT = 400,
};

struct search {
	struct ht_mender *mender;
	const struct ht_mend_query *query;
	size_t head_length;
	bool torn;
	size_t effort_left;
	uint64_t best_pieces;
	size_t best_score;
};

void ht_mender_deinit(struct ht_mender *mender)
{
	ht_buffer_deinit(&mender->text);
	ht_buffer_deinit(&mender->trial);
	ht_buffer_deinit(&mender->best);
}

void ht_mender_clear(struct ht_mender *mender)
{
	ht_buffer_clear(&mender->text);
	mender->count = 0;
}

struct ht_error *ht_mender_add(struct ht_mender *mender, struct ht_span text, uint64_t line)
{
	size_t offset = mender->text.count;

	ht_buffer_add(&mender->text, text.text, text.length);
	HT_TRY(ht_buffer_check(&mender->text));
	mender->pieces[mender->count++] = (struct ht_piece){ offset, text.length, line };
	return NULL;
}

struct ht_span ht_mender_piece(const struct ht_mender *mender, size_t index)
{
	const struct ht_piece *piece = &mender->pieces[index];

	return (struct ht_span){ ht_buffer_text(&mender->text) + piece->offset, piece->length };
}

size_t ht_mend_likely_length(struct ht_span text)
{
	size_t length = 0;

	for (; length < text.length; length++) {
		char c = text.text[length];
		if (!isdigit((unsigned char)c) && !(c >= 'a' && c <= 'f') && c != ' ' && c != 'x' &&
		    c != '-' && c != '*' && c != 'p')
			break;
	}
	return length;
}

size_t ht_mend_shared_prefix(struct ht_span head, struct ht_span piece, size_t column)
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
	return length;
}

static void offer(struct search *search, uint64_t pieces)
{
	struct ht_mender *mender = search->mender;
	struct ht_span joined = { ht_buffer_text(&mender->trial), mender->trial.count };
	size_t kept = 0;

	search->effort_left -= HT_MIN(search->effort_left, joined.length);
	for (size_t i = 0; i < joined.length; i++)
		kept += joined.text[i] != ' ';
	// Of two joins that keep as much, the one with fewer pieces needs less luck.
	size_t score = (kept + 1) * HT_MEND_MOST_PIECES - (size_t)__builtin_popcountll(pieces);

	if (score <= search->best_score ||
	    !search->query->accept(search->query->context, joined, search->head_length,
				   search->torn))
		return;
	search->best_score = score;
	search->best_pieces = pieces;
	ht_buffer_clear(&mender->best);
	ht_buffer_add(&mender->best, joined.text, joined.length);
}

static void extend(struct search *search, size_t last, uint64_t pieces);

/** Goes on from each place where the line may break off in @p text, which ends the trial. */
// NOLINTNEXTLINE(misc-no-recursion): no deeper than there are pieces
static void try_breaks(struct search *search, size_t index, struct ht_span text, uint64_t pieces)
{
	struct ht_buffer *trial = &search->mender->trial;
	bool is_head = index == search->query->head;
	size_t base = trial->count;
	size_t likely = ht_mend_likely_length(text);
	bool torn = likely < text.length;
	size_t tries = torn ? HT_MIN(likely, LONGEST_LOOKALIKE + 1) : MOST_TRIMMED_BLANKS + 1;

	for (size_t i = 0; i < tries && likely > 0 && search->effort_left > 0; i++) {
		size_t length = torn ? likely - i : likely;
		trial->count = base;
		ht_buffer_add(trial, text.text, length);
		if (!torn)
			ht_buffer_printf(trial, "%*s", (int)i, "");
		if (is_head) {
			search->head_length = trial->count;
			search->torn = torn;
		}
		extend(search, index, pieces);
		// A wrapped line that came together as it stands has lost no blanks.
		if (!torn && search->best_pieces >> index >> 1)
			break;
	}
}

// NOLINTNEXTLINE(misc-no-recursion): no deeper than there are pieces
static void extend(struct search *search, size_t last, uint64_t pieces)
{
	struct ht_mender *mender = search->mender;
	const struct ht_mend_query *query = search->query;
	struct ht_span head = ht_mender_piece(mender, query->head);
	size_t base = mender->trial.count;

	for (size_t i = last + 1; i < mender->count && search->effort_left > 0; i++) {
		struct ht_span piece = ht_mender_piece(mender, i);
		uint64_t with = pieces | 1ULL << i;
		search->effort_left -= HT_MIN(search->effort_left, piece.length + 1);
		if (query->taken & 1ULL << i || mender->trial.failed)
			continue;
		piece = ht_span_after(piece, ht_mend_shared_prefix(head, piece, query->column));
		mender->trial.count = base;
		if (ht_mend_likely_length(piece) == piece.length) {
			ht_buffer_add(&mender->trial, piece.text, piece.length);
			offer(search, with);
			mender->trial.count = base;
		}
		if (i + 1 < mender->count)
			try_breaks(search, i, piece, with);
		// The tails after the next line's head are that line's.
		if (query->starts_line(query->context, ht_mender_piece(mender, i)))
			break;
	}
}

struct ht_error *ht_mender_join(struct ht_mender *mender, const struct ht_mend_query *query,
				struct ht_mended *ret)
{
	struct ht_span head = ht_mender_piece(mender, query->head);
	struct search search = { mender, query,
				 .effort_left =
					 EFFORT * HT_MIN(mender->text.count, head.length * 8) };

	*ret = (struct ht_mended){ 0 };
	if (head.length <= query->column || query->head + 1 == mender->count)
		return NULL;
	ht_buffer_clear(&mender->trial);
	ht_buffer_add(&mender->trial, head.text, query->column);
	try_breaks(&search, query->head, ht_span_after(head, query->column), 1ULL << query->head);
	HT_TRY(ht_buffer_check(&mender->trial));
	HT_TRY(ht_buffer_check(&mender->best));
	*ret = (struct ht_mended){ { ht_buffer_text(&mender->best), mender->best.count },
				   search.best_pieces };
	return NULL;
}
