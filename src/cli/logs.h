/**
 * @file
 * Reads the console logs that a command was given.
 */
#ifndef HT_CLI_LOGS_H
#define HT_CLI_LOGS_H

#include "cli/context.h"
#include "heaptally/console/console.h"

/** Reads @p paths in order, as one log, into a new run. Fails if they hold no dump. */
struct ht_error *ht_logs_read(struct ht_context *context, const char *const *paths, size_t count,
			      struct ht_stacks *stacks, const struct ht_console_options *options,
			      struct ht_run **ret);

#endif
