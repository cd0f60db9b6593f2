/**
 * @file
 * Splits a console's bytes into clean lines, for every reader of consoles.
 *
 * A line ends at LF or CR, and is unwrapped (unwrap.h) and cleaned. CRs are counted as line ends
 * only until the first LF. The lines do not depend on how the bytes arrive. A zeroed splitter is
 * ready.
 */
#ifndef HT_CONSOLE_SPLITTER_H
#define HT_CONSOLE_SPLITTER_H

#include "heaptally/console/unwrap.h"

struct ht_splitter {
	uint64_t lines_ended;
	/** The start of a line whose end has not come yet. */
	struct ht_buffer partial;
	struct ht_buffer clean;
	bool too_long;
	uint64_t dropped_nuls;
	/** Since the last line's text. */
	uint64_t carriage_returns;
	bool has_line_feeds;
	/** Whether a CR has ended the current line, so that its LF ends no other. */
	bool line_given;
	struct ht_unwrapper unwrapper;
	/** Whether the last line of the file went through the unwrapper. */
	bool unwrapped;
};

void ht_splitter_deinit(struct ht_splitter *splitter);
/** Takes @p bytes, which is not empty, up to and including the next CR or LF. */
struct ht_error *ht_splitter_next(struct ht_splitter *splitter, struct ht_span *bytes,
				  struct ht_line *ret);
/** Gives the line that has not ended, if there is one. */
struct ht_error *ht_splitter_flush(struct ht_splitter *splitter, struct ht_line *ret);
/**
 * A line of the file may hold several of the console's. Call this after either function above for
 * as long as it gives a line.
 */
struct ht_error *ht_splitter_more(struct ht_splitter *splitter, struct ht_line *ret);
/** The clean text of the line that has not ended, which stays in the splitter. */
struct ht_error *ht_splitter_peek(struct ht_splitter *splitter, struct ht_span *ret);

/**
 * Applies backspaces, cursor moves and erases, drops other escape sequences, control characters and
 * stray bytes, and turns tabs and no-break spaces into blanks. The result is @p raw itself, or lies
 * in @p scratch.
 */
struct ht_error *ht_clean_line(struct ht_span raw, struct ht_buffer *scratch, struct ht_span *ret);

#endif
