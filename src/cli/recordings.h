/**
 * @file
 * Opens the inputs of the perf commands, whatever their form, as the options say.
 */
#ifndef HT_CLI_RECORDINGS_H
#define HT_CLI_RECORDINGS_H

#include "cli/command.h"
#include "heaptally/perf/input.h"

/** The filters, and where to find the recorded programs. */
extern const struct ht_option_group ht_recording_options;
extern const struct ht_option ht_option_event;

/** What a command needs of an input beyond the function that holds each address. */
enum ht_perf_need {
	/** Inlined frames, files and lines. Formats that show stacks always get them. */
	HT_NEED_SOURCE = 1 << 0,
	/** The recording's timed samples. */
	HT_NEED_TIMES = 1 << 1,
	/** Less: the sampled instruction alone, which spares unwinding. */
	HT_NEED_NO_CALLERS = 1 << 2,
};

/**
 * Reads @p path, which is borrowed. @p needs is of enum ht_perf_need. Fails if it is no perf
 * input, or no sample is left. Warnings go to the context, also those of later naming.
 * Messages call it by @p name, borrowed too, or with NULL by its path.
 */
struct ht_error *ht_perf_input_open(struct ht_context *context, const char *path, const char *name,
				    unsigned needs, struct ht_perf_input **ret);

#endif
