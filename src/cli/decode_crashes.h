/**
 * @file
 * The explanations that `decode` adds under the crashes of a console as it passes.
 */
#ifndef HT_CLI_DECODE_CRASHES_H
#define HT_CLI_DECODE_CRASHES_H

#include "cli/explainer.h"
#include "heaptally/console/crash_reader.h"

/** Zeroed when empty. */
struct ht_crash_notes {
	struct ht_stacks *stacks;
	const char *name;
	struct ht_explainer *explainer;
	struct ht_splitter splitter;
	struct ht_crash_reader *reader;
	struct ht_crashes crashes;
	/** Whole lines, for the caller to write and clear. */
	struct ht_buffer text;
};

/** The notes must not move after this. @p name is the log's. */
struct ht_error *ht_crash_notes_init(struct ht_crash_notes *notes, struct ht_firmware *firmware,
				     struct ht_context *context, const char *name);
void ht_crash_notes_deinit(struct ht_crash_notes *notes);

/**
 * Reads @p bytes up to the line that shows a report to have ended, and leaves the rest in it.
 * The text then belongs after the first @p ret of the bytes. No bytes end the input.
 */
struct ht_error *ht_crash_notes_feed(struct ht_crash_notes *notes, struct ht_span *bytes,
				     size_t *ret);

#endif
