/**
 * @file
 * Finds the crash reports among a console's clean lines, in every format of the RTOS table.
 *
 * A report runs from the line that proves a crash to the last line that belongs to it. Further
 * reports before the next boot or prompt are its follow-ups: they are counted and not kept.
 *
 * Ownership: all that the options point to is borrowed. Threading: one thread at a time.
 */
#ifndef HT_CONSOLE_CRASH_READER_H
#define HT_CONSOLE_CRASH_READER_H

#include "heaptally/console/splitter.h"
#include "heaptally/model/crash.h"

typedef struct ht_error *ht_crash_fn(void *context, struct ht_crash *crash);

struct ht_crash_reader_options {
	const struct ht_rtos *const *rtos_table;
	struct ht_stacks *stacks;
	/** Gets each crash as its report ends. The last one's follow-ups may still grow. */
	struct ht_crashes *list;
	/** Called as soon as a crash is certain, with only its place and headline; or NULL. */
	ht_crash_fn *on_start;
	/** Called with the list's new item; or NULL. */
	ht_crash_fn *on_end;
	void *context;
};

enum ht_crash_line {
	HT_LINE_OTHER,
	/** It may start a report. What stands before those words may be the head of another line.
	 */
	HT_LINE_HEADLINE,
	HT_LINE_OF_REPORT,
};

struct ht_crash_reader;

struct ht_error *ht_crash_reader_create(const struct ht_crash_reader_options *options,
					struct ht_crash_reader **ret);
void ht_crash_reader_destroy(struct ht_crash_reader *reader);
HT_DEFINE_OWNED(ht_crash_reader)

/** @p file is the name of the log, and must outlive the crashes. */
struct ht_error *ht_crash_reader_read(struct ht_crash_reader *reader, const char *file,
				      const struct ht_line *line, enum ht_crash_line *ret);
/** Whether a crash is certain, and its report has not ended. */
bool ht_crash_reader_in_report(const struct ht_crash_reader *reader);
/** Ends the open report, as when the console falls silent. */
struct ht_error *ht_crash_reader_end_report(struct ht_crash_reader *reader);
/** The same, and the next report is no follow-up: the target lives, or the input has ended. */
struct ht_error *ht_crash_reader_end_series(struct ht_crash_reader *reader);

#endif
