/**
 * @file
 * An output that is written whole or not at all.
 *
 * A file's text gathers in a file with no name, and takes its place on commit. Standard output,
 * devices and pipes cannot be replaced, so they are written as they are.
 */
#ifndef HT_BASE_OUTPUT_H
#define HT_BASE_OUTPUT_H

#include <stdbool.h>
#include <stdio.h>

#include "heaptally/base/error.h"

struct ht_output {
	/** Write here without checking; ht_output_commit() finds any failure. */
	FILE *stream;
	const char *name;
	char *final_path;
};

/** NULL or "-" is standard output. @p path is borrowed. */
struct ht_error *ht_output_open(struct ht_output *output, const char *path);
struct ht_error *ht_output_commit(struct ht_output *output);
/** Throws away what was not committed. Accepts a zeroed output. */
void ht_output_deinit(struct ht_output *output);

/**
 * Refuses @p path unless it is new, empty, or a file of @p kind: one that starts, after any
 * comments, with `format = heaptally KIND`.
 */
struct ht_error *ht_output_check_kind(const char *path, const char *kind);
/** Whether @p path (NULL: standard output) is the regular file @p input ("-": standard input). */
bool ht_output_is_input(const char *path, const char *input);
/** For a command that writes to @p path while it reads: refuses to append to its own input. */
struct ht_error *ht_output_check_loop(const char *path, const char *input);

/** Whether @p stream is a terminal that can move its cursor. */
bool ht_is_capable_terminal(FILE *stream);

#endif
