/**
 * @file
 * Splits a console's bytes into clean lines, for every reader of consoles, and reads their stamps.
 *
 * A line ends at LF or CR, and is given at once. CRs are counted as line ends only until the first
 * LF. The lines do not depend on how the bytes arrive. A zeroed splitter is ready.
 */
#ifndef HT_CONSOLE_SPLITTER_H
#define HT_CONSOLE_SPLITTER_H

#include "heaptally/base/buffer.h"

struct ht_line {
	/** Cleaned, and valid until the next call. Its text is NULL if no line has ended. */
	struct ht_span text;
	uint64_t number;
	/** The input ended before the line did. */
	bool unterminated;
	/** It is over CONFIG_MAX_LINE_KIB, even if it has not ended yet. It gets no text. */
	bool too_long;
};

struct ht_splitter {
	uint64_t lines_ended;
	/** The start of a line whose end has not come yet. */
	struct ht_buffer partial;
	struct ht_buffer clean;
	bool too_long;
	/** Since the last line's text. */
	uint64_t carriage_returns;
	bool has_line_feeds;
	/** Whether a CR has ended the current line, so that its LF ends no other. */
	bool line_given;
};

void ht_splitter_deinit(struct ht_splitter *splitter);
/** Takes @p bytes, which is not empty, up to and including the next CR or LF. */
struct ht_error *ht_splitter_next(struct ht_splitter *splitter, struct ht_span *bytes,
				  struct ht_line *ret);
/** Gives the line that has not ended, if there is one. */
struct ht_error *ht_splitter_flush(struct ht_splitter *splitter, struct ht_line *ret);
/** The clean text of the line that has not ended, which stays in the splitter. */
struct ht_error *ht_splitter_peek(struct ht_splitter *splitter, struct ht_span *ret);

/**
 * Drops escape sequences, control characters and stray bytes, applies backspaces, and turns tabs
 * and no-break spaces into blanks. The result is @p raw itself, or lies in @p scratch.
 */
struct ht_error *ht_clean_line(struct ht_span raw, struct ht_buffer *scratch, struct ht_span *ret);

/** In seconds; NaN where the line has none. */
struct ht_stamp {
	/** The target's own count, as in `[  731.201731]`. */
	double uptime;
	/** A time of day, plus the days since 1970 if there is a date. */
	double clock;
};

struct ht_stamp ht_stamp_read(struct ht_span line);

#endif
