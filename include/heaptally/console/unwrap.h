/**
 * @file
 * Takes a console's lines out of the records that CI systems, loggers and terminals store them in.
 *
 * A record is one line of the file. It may hold several lines of the console, or a part of one.
 * Each is recognized by itself, so wrapped and plain lines may mix. A zeroed unwrapper is ready.
 */
#ifndef HT_CONSOLE_UNWRAP_H
#define HT_CONSOLE_UNWRAP_H

#include "heaptally/base/buffer.h"

struct ht_line {
	/** Valid until the next call. Its text is NULL if no line has ended. */
	struct ht_span text;
	/** Of the file's line where it starts. */
	uint64_t number;
	/** What its record had beside the text, such as a time stamp; else empty. */
	struct ht_span margin;
	/** The input ended before the line did. */
	bool unterminated;
	/** It is over CONFIG_MAX_LINE_KIB, even if it has not ended yet. It gets no text. */
	bool too_long;
};

/** Where a line lies in a buffer: its margin, then its text. */
struct ht_kept_line {
	size_t start;
	size_t margin_length;
	size_t length;
	uint64_t number;
	bool unterminated;
};

/** A line that is put together from several records. */
struct ht_joined_line {
	struct ht_buffer bytes;
	size_t margin_length;
	/** 0 while there is no line. */
	uint64_t number;
};

struct ht_unwrapper {
	/** GitLab's last record, which the next one of its stream may continue. */
	struct ht_joined_line held;
	char held_stream[3];
	/** A line whose end no record has shown yet. */
	struct ht_joined_line open;
	/** Whether a quoted text has ended in a line end, so that one without is part of a line. */
	bool shows_line_ends;
	bool has_syslog_escapes;
	/** What the forms made of the record, in turns. */
	struct ht_buffer steps[2];
	struct ht_buffer margin;
	/** Whole lines, which wait from @c next on. */
	struct ht_buffer bytes;
	HT_VECTOR(struct ht_kept_line) lines;
	size_t next;
};

void ht_unwrapper_deinit(struct ht_unwrapper *unwrapper);
/** A quick test: false only if @p record is a line as it stands, and no earlier one is kept. */
bool ht_unwrapper_wants(const struct ht_unwrapper *unwrapper, struct ht_span record);
/** Call it when no line waits. @p following is what has come after the record, if anything. */
struct ht_error *ht_unwrapper_add(struct ht_unwrapper *unwrapper, const struct ht_line *record,
				  struct ht_span following);
/** At the end of the input: ends the lines that are kept back. */
struct ht_error *ht_unwrapper_flush(struct ht_unwrapper *unwrapper);
/** Takes the next line that waits, not yet cleaned; false if there is none. */
bool ht_unwrapper_next(struct ht_unwrapper *unwrapper, struct ht_line *ret);

#endif
