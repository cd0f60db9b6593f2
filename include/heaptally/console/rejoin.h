/**
 * @file
 * Puts a line together again that a window's edge, or another thread's output, broke into pieces.
 *
 * A torn line is a head with foreign text after it, perhaps whole foreign lines, and a tail. A
 * wrapped line is the same with no foreign text. The rejoiner proposes joins, and the dialect says
 * which are well formed. ht_splice_next() joins two pieces of any text. ht_rejoiner_join() searches
 * many pieces for a row of numbers and addresses, and the longest join wins.
 * A zeroed rejoiner is ready.
 */
#ifndef HT_CONSOLE_REJOIN_H
#define HT_CONSOLE_REJOIN_H

#include "heaptally/base/buffer.h"

enum { HT_REJOIN_MOST_PIECES = 64 };

/** The joins of two pieces. Set the first four members, and zero the rest. */
struct ht_splice {
	struct ht_span head;
	struct ht_span tail;
	/** How much of the head to keep: each length from first to last. Blanks pad a short head.
	 */
	size_t first;
	size_t last;
	/** The current join, and the end of the head that it leaves out. */
	struct ht_span joined;
	struct ht_span dropped;
	size_t tried;
	/** Check it after the last join. */
	struct ht_buffer buffer;
};

void ht_splice_deinit(struct ht_splice *splice);
/** Makes the next join; false if there is none. */
bool ht_splice_next(struct ht_splice *splice);

struct ht_piece {
	size_t offset;
	size_t length;
	uint64_t line;
};

struct ht_rejoiner {
	struct ht_buffer text;
	struct ht_piece pieces[HT_REJOIN_MOST_PIECES];
	size_t count;
	struct ht_buffer trial;
	struct ht_buffer best;
};

/** Whether a piece starts another such line. */
enum ht_piece_kind { HT_PIECE_OTHER, HT_PIECE_PERHAPS_HEAD, HT_PIECE_HEAD };

struct ht_rejoin_query {
	/** The piece that the line starts with. */
	size_t head;
	/** Where the line's prefix ends. */
	size_t column;
	/** Bit n: piece n is part of another line. */
	uint64_t taken;
	/** @p head_length bytes of @p joined are the head's; @p torn if that is not all of it. */
	bool (*accept)(const struct ht_rejoin_query *query, struct ht_span joined,
		       size_t head_length, bool torn);
	enum ht_piece_kind (*classify)(const struct ht_rejoin_query *query, struct ht_span piece);
	void *context;
};

struct ht_rejoined {
	/** Valid until the next join. */
	struct ht_span text;
	/** Bit n: piece n is part of it. 0 if nothing could be joined. */
	uint64_t pieces;
	/** Whether another join, with other text, is just as good. */
	bool doubtful;
};

void ht_rejoiner_deinit(struct ht_rejoiner *rejoiner);
void ht_rejoiner_clear(struct ht_rejoiner *rejoiner);
/** There must be room for one more piece. */
struct ht_error *ht_rejoiner_add(struct ht_rejoiner *rejoiner, struct ht_span text, uint64_t line);
struct ht_span ht_rejoiner_piece(const struct ht_rejoiner *rejoiner, size_t index);
struct ht_error *ht_rejoiner_join(struct ht_rejoiner *rejoiner, const struct ht_rejoin_query *query,
				  struct ht_rejoined *ret);

/** @p piece without the terminal's stamp: what is like @p head within its first @p column bytes. */
struct ht_span ht_rejoin_tail(struct ht_span head, struct ht_span piece, size_t column);
/** How many bytes at the start of @p text could belong to a row of numbers and addresses. */
size_t ht_rejoin_likely_length(struct ht_span text);

#endif
