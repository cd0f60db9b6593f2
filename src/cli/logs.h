/**
 * @file
 * Reads the logs and memory that a command is given into a run.
 */
#ifndef HT_CLI_LOGS_H
#define HT_CLI_LOGS_H

#include "cli/marker.h"
#include "cli/memory.h"
#include "heaptally/console/console.h"

/** Reads @p paths, logs and memory, in order into a new run. Fails if they hold no dump. */
struct ht_error *ht_logs_read(struct ht_context *context, const char *const *paths, size_t count,
			      struct ht_firmware *firmware,
			      const struct ht_console_options *options, struct ht_run **ret);

/** Fails if the unread source starts as a file that is often mistaken for a log. */
struct ht_error *ht_log_refuse_other_kinds(struct ht_source *source);

/** The firmware that the options name, and what its log held. Zeroed when empty. */
struct ht_input {
	struct ht_firmware *firmware;
	struct ht_run *run;
};

/** Opens the firmware and reads the operands. Call ht_firmware_check() before using names. */
struct ht_error *ht_input_read(struct ht_context *context, const struct ht_console_options *options,
			       struct ht_input *ret);
void ht_input_deinit(struct ht_input *input);

#endif
