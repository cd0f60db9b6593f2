/**
 * @file
 * The loop of `watch`: moves bytes between a live console, the log file and the console reader,
 * until it is told to stop. Ownership: all that it is handed is borrowed.
 */
#ifndef HT_WATCH_WATCH_H
#define HT_WATCH_WATCH_H

#include "heaptally/capture/dialogue.h"
#include "heaptally/capture/link.h"
#include "heaptally/console/console.h"

/**
 * A full-screen view on standard error. It uses the alternate screen, so that leaving it brings
 * back what was there. Zeroed when it is not shown.
 */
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

/** How the loop shows its progress. The callbacks are given the display itself. */
struct ht_watch_display {
	/** The loop enters it and reads its keys; the display's owner draws on it and leaves it. */
	struct ht_screen screen;
	/** Something happened, such as the loss of the connection. */
	void (*note)(struct ht_watch_display *display, const char *format, ...) HT_PRINTF(2, 3);
	/** The run may have gained dumps or events. */
	struct ht_error *(*update)(struct ht_watch_display *display);
	/** It is time to redraw. @p activity says what is going on, in a few words. */
	struct ht_error *(*draw)(struct ht_watch_display *display, const char *activity);
};

struct ht_watch {
	struct ht_link *link;
	struct ht_dialogue *dialogue;
	struct ht_console *console;
	/** What the console fills. */
	const struct ht_run *run;
	struct ht_watch_display *display;
	/** May be NULL. */
	const char *log_path;
	/** It ends after this many dumps, or this long without one. */
	size_t most_dumps;
	double timeout_seconds;
};

/**
 * Fails if the console cannot be reached at the start, or gives no dump. Whatever cuts short a
 * watch that has dumps to report goes to @p ret_cause instead; that stays NULL for a wanted end.
 */
struct ht_error *ht_watch_run(const struct ht_watch *watch, struct ht_error **ret_cause);

/** For a target that is halted and read at intervals. */
struct ht_halt_watch {
	/** Adds one dump to the run, at @p seconds from the start. */
	struct ht_error *(*take_dump)(void *context, double seconds);
	void *context;
	const struct ht_run *run;
	struct ht_watch_display *display;
	double interval_seconds;
	size_t most_dumps;
	double timeout_seconds;
};

/** As ht_watch_run(). After the first dump, a halt that fails is noted and tried again. */
struct ht_error *ht_watch_halts(const struct ht_halt_watch *watch, struct ht_error **ret_cause);

#endif
