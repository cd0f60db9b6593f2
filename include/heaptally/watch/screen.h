/**
 * @file
 * A full-screen view on standard error, drawn on the terminal's second page so that leaving it
 * brings back what was there. Zeroed when it is not shown.
 */
#ifndef HT_WATCH_SCREEN_H
#define HT_WATCH_SCREEN_H

#include <termios.h>

#include "heaptally/base/span.h"

struct ht_screen {
	bool shown;
	/** Whether keys come from standard input one by one, without an echo. */
	bool has_keyboard;
	struct termios found_settings;
};

/** Does nothing unless standard error is a terminal that we are in the foreground of. */
void ht_screen_enter(struct ht_screen *screen);
/** Leaves the terminal as it was found. */
void ht_screen_deinit(struct ht_screen *screen);

size_t ht_screen_height(void);
/** Replaces the view by the lines of @p text, cut to the window. */
void ht_screen_draw(struct ht_span text);
/** The key that was pressed, or 0. Call it when standard input is readable. */
char ht_screen_read_key(struct ht_screen *screen);

#endif
