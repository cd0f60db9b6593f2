/**
 * @file
 * The inside of the crash reader. reader.c finds where a report starts and ends, and body.c reads
 * the lines between.
 */
#ifndef HT_CONSOLE_CRASH_STATE_H
#define HT_CONSOLE_CRASH_STATE_H

#include "console/crash/parts.h"
#include "heaptally/console/crash_reader.h"

enum { HT_CRASH_KEY_BITS = 14 };

struct ht_open_report {
	/** 0 if no report is open. */
	uint64_t last_line;
	/** Whether it is known to be a crash. */
	bool certain;
	bool has_headline;
	/** The latest of its hints and leads. */
	const struct ht_crash_form *opener;
	/** The last line that added to the crashed task's backtrace. */
	struct ht_backtrace_head backtrace;
	/** A line with a damaged value, whose tail may follow. Its text is in @c torn. */
	uint64_t torn_line;
	size_t torn_column;
	/** The last line of the opener, which may be wrapped. Its text is in @c opener_text. */
	uint64_t opener_line;
};

struct ht_crash_reader {
	struct ht_crash_reader_options options;
	/** By hash: whether some pattern may start with these bytes. */
	bool keys[1 << HT_CRASH_KEY_BITS];
	struct ht_place place;
	struct ht_crash_report report;
	struct ht_open_report open;
	struct ht_buffer torn;
	struct ht_buffer opener_text;
	/** Whether the next report is a follow-up; and if only one of the same kind is, its form.
	 */
	bool in_series;
	const struct ht_crash_form *survived;
	struct ht_backtrace_line parsed;
	/** What the target has said of its build since it started. */
	struct ht_build_stamp stamp;
};

/** NULL if there is none, or @p rtos is NULL. */
const struct ht_crash_format *ht_crash_format_of(const struct ht_rtos *rtos);
/** Reads a line that matched no form, and sets @p taken if it belongs to the open report. */
struct ht_error *ht_crash_read_body(struct ht_crash_reader *reader, struct ht_span line,
				    bool *taken);
/** The same for register pairs and stack rows alone. */
struct ht_error *ht_crash_read_values(struct ht_crash_reader *reader, struct ht_span line,
				      bool *taken);
/** Counts the line that waits for its tail, if there is one, as damaged. */
void ht_crash_give_up_torn_line(struct ht_crash_reader *reader);

#endif
