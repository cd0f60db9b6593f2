/**
 * @file
 * How `watch` tells its progress on standard error: a view like top's on a terminal, and otherwise
 * a line for each dump and each event. Start with the first members set and the rest zeroed.
 */
#ifndef HT_CLI_WATCH_VIEW_H
#define HT_CLI_WATCH_VIEW_H

#include "cli/firmware.h"
#include "cli/screen.h"
#include "heaptally/view/live.h"

enum { HT_WATCH_NOTES = 3 };

struct ht_watch_view {
	struct ht_context *context;
	struct ht_firmware *firmware;
	const struct ht_run *run;
	const struct ht_leaks *leaks;
	const char *source;

	struct ht_screen screen;
	/** The latest events, the newest at note_count modulo the size. */
	struct ht_buffer notes[HT_WATCH_NOTES];
	size_t note_count;
	size_t dumps_told;
	size_t events_told;
	bool mismatch_told;
	struct ht_leak_findings findings;
	struct ht_heap_usage usage;
};

/** Restores the terminal, and repeats there the events that the view still showed. */
void ht_watch_view_deinit(struct ht_watch_view *view);

/** Tells of something that happened. */
void ht_watch_view_note(struct ht_watch_view *view, const char *format, ...) HT_PRINTF(2, 3);
/** Takes in the dumps and events that the run has gained. */
struct ht_error *ht_watch_view_update(struct ht_watch_view *view);
/** Redraws the view, if it is shown. @p activity says what is going on, in a few words. */
struct ht_error *ht_watch_view_draw(const struct ht_watch_view *view, const char *activity);

#endif
