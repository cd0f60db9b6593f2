/**
 * @file
 * An output that is written whole or not at all.
 *
 * A file is written under another name and takes its place on commit. Standard output, devices
 * and pipes cannot be replaced, so they are written as they are.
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
	char *draft_path;
};

/** NULL or "-" is standard output. @p path is borrowed. */
struct ht_error *ht_output_open(struct ht_output *output, const char *path);
struct ht_error *ht_output_commit(struct ht_output *output);
/** Throws away what was not committed. Accepts a zeroed output. */
void ht_output_deinit(struct ht_output *output);

/** Whether @p stream is a terminal that can move its cursor. */
bool ht_is_capable_terminal(FILE *stream);

#endif
