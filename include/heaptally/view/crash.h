/**
 * @file
 * An explained crash in words. The text holds names from the log and the ELF as they are.
 */
#ifndef HT_VIEW_CRASH_H
#define HT_VIEW_CRASH_H

#include "heaptally/model/crash.h"

/** Adds what happened, the task and the user's own line, as one clause. */
void ht_crash_add_summary(struct ht_buffer *text, const struct ht_crash *crash);
/**
 * Adds three lines: what happened, in which task, and where. Further lines say what else is known,
 * and how far to trust it. The last line has no line end.
 */
void ht_crash_add_explanation(struct ht_buffer *text, const struct ht_crash *crash);

#endif
