/**
 * @file
 * Takes out of a line what a terminal would not show, and reads its time stamps.
 */
#ifndef HT_CONSOLE_CLEAN_H
#define HT_CONSOLE_CLEAN_H

#include "heaptally/base/buffer.h"
#include "heaptally/base/span.h"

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
