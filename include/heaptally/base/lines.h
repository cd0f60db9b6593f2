/**
 * @file
 * A source read line by line, for well-formed text such as a rule file or perf's output.
 *
 * A line ends at LF, CR LF, CR CR LF or a lone CR, and single NULs are dropped. Start with
 * `{ .source = source }`, which is borrowed.
 */
#ifndef HT_BASE_LINES_H
#define HT_BASE_LINES_H

#include "heaptally/base/buffer.h"
#include "heaptally/base/source.h"

struct ht_lines {
	struct ht_source *source;
	/** Of the line last given, from 1. */
	uint64_t number;
	/** Whether that line had no line end, and so may be cut short. */
	bool unterminated;
	struct ht_buffer pending;
	size_t start;
	bool source_ended;
};

void ht_lines_deinit(struct ht_lines *lines);

/**
 * The next line, without its end and followed by a NUL, valid until the next call. At the end of
 * the input its @c text is NULL. A line over CONFIG_MAX_LINE_KIB is an error.
 */
struct ht_error *ht_lines_next(struct ht_lines *lines, struct ht_span *ret);

#endif
