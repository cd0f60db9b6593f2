/**
 * @file
 * Records the command that follows "--", as the options say, and reads the recording.
 *
 * Ownership: the capture must outlive the input that it gives. A zeroed capture is ready.
 */
#ifndef HT_CLI_PERF_CAPTURE_H
#define HT_CLI_PERF_CAPTURE_H

#include "cli/recordings.h"
#include "heaptally/capture/perf.h"

extern const struct ht_option_group ht_perf_capture_options;

struct ht_perf_capture {
	struct ht_perf_outcome outcome;
	/** For people: what ran, and how it ended. */
	struct ht_buffer command;
	struct ht_buffer ending;

	struct ht_arena arena;
	const char *path;
	/** Holds the recording until it was read. */
	char *folder;
};

/** Sets the context's exit code to the command's, also when the recording then proves empty. */
struct ht_error *ht_perf_capture_run(struct ht_perf_capture *capture, struct ht_context *context,
				     struct ht_perf_input **ret);
void ht_perf_capture_deinit(struct ht_perf_capture *capture);

/** For a run without a command: fails if one of the options was given all the same. */
struct ht_error *ht_perf_capture_refuse_options(const struct ht_args *args);

#endif
