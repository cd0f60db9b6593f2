/**
 * @file
 * The cells and sentences that several reports share: for a task, site, amount or dump.
 */
#ifndef HT_VIEW_DESCRIBE_H
#define HT_VIEW_DESCRIBE_H

#include "heaptally/analyze/leaks/leaks.h"
#include "heaptally/base/number.h"
#include "heaptally/model/result.h"

/** Puts a pid, or unknown for HT_PID_UNKNOWN. */
void ht_put_pid(struct ht_result *result, int32_t pid);
/** Puts two cells: the pid and the name. */
void ht_put_task(struct ht_result *result, struct ht_label task);
/** Puts the site as people see it, an inlined one with its holder; unknown if it has no name. */
void ht_put_site_label(struct ht_result *result, const struct ht_site *site, bool no_backtrace);

/** Puts two cells: the file and the line. */
void ht_put_place(struct ht_result *result, struct ht_place place);
/** Adds "console.log:12", without the folders, between @p before and @p after. */
void ht_add_place(struct ht_buffer *text, const char *before, struct ht_place place,
		  const char *after);
/** Puts sentences that each end in a blank or a line end, and takes the last of those off. */
void ht_put_sentences(struct ht_result *result, struct ht_buffer *text);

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

/** Adds @p before, the quoted command that lists tasks (or "task list"), and @p after. */
void ht_add_task_list(struct ht_buffer *text, const struct ht_run *run, const char *before,
		      const char *after);
/** Adds "heap NAME", or "heap 2" for one without a name. */
void ht_add_heap(struct ht_buffer *text, const char *name, uint16_t heap);
/** Adds @p before and "2,352 bytes in 16 blocks". */
void ht_add_amount(struct ht_buffer *text, const char *before, struct ht_amount amount);
/** Adds "3 days", in the largest unit of which there are two. */
void ht_add_duration(struct ht_buffer *text, double seconds);
/** A rate or an estimate as a whole number, with commas between thousands. */
struct ht_number_text ht_rounded(double value);
bool ht_has_several_boots(const struct ht_run *run);

#endif
