/**
 * @file
 * The cells and sentences that several reports share: for a task, a site, an amount and a dump.
 */
#ifndef HT_VIEW_DESCRIBE_H
#define HT_VIEW_DESCRIBE_H

#include "heaptally/analyze/site.h"
#include "heaptally/model/result.h"
#include "heaptally/model/run.h"

/** Puts a pid, or unknown for HT_PID_UNKNOWN. */
void ht_put_pid(struct ht_result *result, int32_t pid);
/** Puts two cells: the pid and the name. */
void ht_put_task(struct ht_result *result, struct ht_label task);
/** Puts the site as people see it, an inlined one with its holder; unknown if it has no name. */
void ht_put_site_label(struct ht_result *result, const struct ht_site *site);

/** Puts two cells: the file and the line. */
void ht_put_place(struct ht_result *result, struct ht_place place);

/** The record {blocks, bytes}. */
extern const struct ht_column ht_amount_columns[];
void ht_put_amount(struct ht_result *result, struct ht_amount amount);

/** The record that tells programs which dump a report is about; unknown for NULL. */
extern const struct ht_column ht_dump_columns[];
void ht_put_dump(struct ht_result *result, const struct ht_dump *dump);
/** Puts the same for people: which dump this is, and how far to trust it. */
void ht_put_dump_sentence(struct ht_result *result, const struct ht_run *run, size_t index);
/** Adds what would give more than this dump does, a line each. */
void ht_dump_add_advice(struct ht_buffer *text, const struct ht_run *run, size_t index);

#endif
