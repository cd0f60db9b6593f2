/**
 * @file
 * The push reader that finds every backtrace of a console, in any form that a dialect knows.
 *
 * A backtrace may run over several lines. Each line's share is a piece, known as soon as the line
 * has ended. Start with the first members set and the rest zeroed.
 *
 * Ownership: the stack table is borrowed. Threading: one thread at a time.
 */
#ifndef HT_CONSOLE_BACKTRACES_H
#define HT_CONSOLE_BACKTRACES_H

#include "heaptally/console/dialect.h"

struct ht_backtrace {
	/** Its first line, from 1. */
	uint64_t line;
	uint32_t stack;
};

struct ht_backtrace_list {
	HT_VECTOR_OF(struct ht_backtrace);
};

struct ht_backtrace_piece {
	/** How many of the bytes just fed lie before the end of its line, the line end included. */
	size_t end;
	/** The line end: "\n", "\r\n", "\r", or "" if what follows would not start a new line. */
	const char *line_end;
	/** Into the reader's @c locations. */
	size_t first_location;
	size_t location_count;
	/** How many frames of its backtrace stand on earlier lines. */
	size_t frames_before;
	/** Whether it is from a thread's own stack, and not an allocation's. */
	bool of_thread;
};

struct ht_backtraces {
	const struct ht_rtos *const *rtos_table;
	struct ht_stacks *stacks;
	/** Where the whole backtraces go, in the order of the log; may be NULL. */
	struct ht_backtrace_list *list;

	/** Of the last bytes fed. */
	HT_VECTOR(struct ht_backtrace_piece) pieces;
	HT_VECTOR(uint32_t) locations;
	/** Lines on which a frame was cut or garbled, so that it and the rest were left out. */
	uint64_t damaged_lines;
	uint64_t first_damaged_line;

	struct ht_splitter splitter;
	/** A line that has a backtrace waits here after its CR, since an LF may follow. */
	struct ht_backtrace_line parsed;
	/** The backtrace that a later line may continue, and its latest line. */
	HT_VECTOR(uint32_t) open;
	uint64_t open_line;
	struct ht_backtrace_head latest;
};

void ht_backtraces_deinit(struct ht_backtraces *reader);

/** Replaces the pieces by those of the lines that @p bytes end. No bytes end the input. */
struct ht_error *ht_backtraces_feed(struct ht_backtraces *reader, struct ht_span bytes);

#endif
