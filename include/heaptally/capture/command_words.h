/**
 * @file
 * A command line split into words as a shell would split it, with nothing expanded.
 */
#ifndef HT_CAPTURE_COMMAND_WORDS_H
#define HT_CAPTURE_COMMAND_WORDS_H

#include "heaptally/base/arena.h"
#include "heaptally/base/error.h"

/** Both lists end with NULL. */
struct ht_command_words {
	/** The NAME=VALUE words before the program. */
	const char **variables;
	const char **argv;
};

/** What only a shell could do, such as a pipe, is a usage error. The words go in @p arena. */
struct ht_error *ht_command_words_split(const char *text, struct ht_arena *arena,
					struct ht_command_words *ret);

#endif
