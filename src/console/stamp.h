/**
 * @file
 * The times of a console's lines, in seconds.
 */
#ifndef HT_CONSOLE_STAMP_H
#define HT_CONSOLE_STAMP_H

#include "heaptally/base/span.h"

enum { HT_CLOCK_LAYOUTS = 27 };

/** The target's own count, as in `[  731.201731]`; NaN if the line has none. */
double ht_stamp_uptime(struct ht_span line);

/** The clock of one boot. It keeps to the first source that it meets. A zeroed one is ready. */
struct ht_log_clock {
	enum { HT_CLOCK_NONE, HT_CLOCK_UPTIME, HT_CLOCK_DATE } source;
	double seconds;
	/** The last stamp, as each layout reads it. */
	double readings[HT_CLOCK_LAYOUTS];
	/** The last two steps between dumps, newest first; 0 if there was none. */
	double periods[2];
};

/**
 * Moves the clock on to a line's time and gives it, or NaN if the line has none. If @p ret_was_set,
 * the clock jumped or may have, so that earlier times cannot be compared with this one.
 */
double ht_log_clock_read(struct ht_log_clock *clock, struct ht_span margin, struct ht_span line,
			 bool *ret_was_set);

#endif
