/**
 * @file
 * How `watch` tells its progress on standard error: a view like top's on a terminal, and otherwise
 * a line for each dump and each event. Start with the first members set and the rest zeroed.
 */
#ifndef HT_CLI_WATCH_VIEW_H
#define HT_CLI_WATCH_VIEW_H

#include "cli/firmware.h"
#include "heaptally/view/reports.h"
#include "heaptally/watch/watch.h"

enum { HT_WATCH_NOTES = 3 };

struct ht_watch_view {
	/** Set to ht_watch_view_display. It is first, so that its callbacks find the view. */
	struct ht_watch_display display;
	struct ht_context *context;
	struct ht_firmware *firmware;
	struct ht_run *run;
	const struct ht_leaks *leaks;
	const char *source;

	/** The latest events, the newest at note_count modulo the size. */
	struct ht_buffer notes[HT_WATCH_NOTES];
	size_t note_count;
	size_t dumps_told;
	size_t events_told;
	size_t crashes_told;
	bool mismatch_told;
	struct ht_leak_findings findings;
	struct ht_heap_usage usage;
};

/** Restores the terminal, and repeats there the events that the view still showed. */
void ht_watch_view_deinit(struct ht_watch_view *view);

extern const struct ht_watch_display ht_watch_view_display;

#endif
