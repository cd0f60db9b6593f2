/**
 * @file
 * Puts a line together again that a window's edge, or another thread's output, broke into pieces.
 *
 * A torn line is a head with foreign text after it, perhaps whole foreign lines, and a tail. A
 * wrapped line is the same with no foreign text. The mender knows only which characters the line
 * may hold; its caller says which joins are well formed, and the longest of those wins.
 * A zeroed mender is ready.
 */
#ifndef HT_CONSOLE_REJOIN_H
#define HT_CONSOLE_REJOIN_H

#include "heaptally/base/buffer.h"
#include "heaptally/base/span.h"

enum { HT_MEND_MOST_PIECES = 64 };

struct ht_piece {
	size_t offset;
	size_t length;
	uint64_t line;
};

struct ht_mender {
	struct ht_buffer text;
	struct ht_piece pieces[HT_MEND_MOST_PIECES];
	size_t count;
	struct ht_buffer trial;
	struct ht_buffer best;
};

/** Whether a piece starts another such line. */
enum ht_piece_kind { HT_PIECE_OTHER, HT_PIECE_PERHAPS_HEAD, HT_PIECE_HEAD };

struct ht_mend_query {
	/** The piece that the line starts with. */
	size_t head;
	/** Where the line's prefix ends. */
	size_t column;
	/** Bit n: piece n is part of another line. */
	uint64_t taken;
	/** @p head_length bytes of @p joined are the head's; @p torn if that is not all of it. */
	bool (*accept)(const struct ht_mend_query *query, struct ht_span joined, size_t head_length,
		       bool torn);
	enum ht_piece_kind (*classify)(const struct ht_mend_query *query, struct ht_span piece);
	void *context;
};

struct ht_mended {
	/** Valid until the next join. */
	struct ht_span text;
	/** Bit n: piece n is part of it. 0 if nothing could be joined. */
	uint64_t pieces;
	/** Whether another join, with other text, is just as good. */
	bool doubtful;
};

void ht_mender_deinit(struct ht_mender *mender);
void ht_mender_clear(struct ht_mender *mender);
/** There must be room for one more piece. */
struct ht_error *ht_mender_add(struct ht_mender *mender, struct ht_span text, uint64_t line);
struct ht_span ht_mender_piece(const struct ht_mender *mender, size_t index);
struct ht_error *ht_mender_join(struct ht_mender *mender, const struct ht_mend_query *query,
				struct ht_mended *ret);

/** The length of the terminal's stamp on @p piece: what is like the start of @p head's prefix. */
size_t ht_mend_shared_prefix(struct ht_span head, struct ht_span piece, size_t column);
/** How many bytes at the start of @p text could belong to a row of numbers and addresses. */
size_t ht_mend_likely_length(struct ht_span text);

#endif
