/**
 * @file
 * The loop of `watch`: moves bytes between a live console, the log file and the console reader,
 * until it is told to stop. Ownership: all that it is handed is borrowed.
 */
#ifndef HT_CLI_WATCH_H
#define HT_CLI_WATCH_H

#include "cli/watch_view.h"
#include "heaptally/capture/dialogue.h"
#include "heaptally/capture/link.h"
#include "heaptally/console/console.h"

struct ht_watch {
	struct ht_link *link;
	struct ht_dialogue *dialogue;
	struct ht_console *console;
	struct ht_watch_view *view;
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

#endif
