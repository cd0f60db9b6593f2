/**
 * @file
 * Opens the inputs of the perf commands, whatever their form, as the options say.
 */
#ifndef HT_CLI_RECORDINGS_H
#define HT_CLI_RECORDINGS_H

#include "cli/command.h"
#include "heaptally/model/recording.h"

struct ht_elf;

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

struct ht_perf_input {
	/** Finished. Nothing is named until it is wanted, as by ht_profile_name_all(). */
	struct ht_recording *recording;
	struct ht_sample_filter filter;
	/** NULL for text that comes with its names. */
	struct ht_perf_images *images;
	struct ht_arena arena;
};

/**
 * Reads @p path, which is borrowed. @p needs is of enum ht_perf_need. Fails if it is no perf
 * input, or no sample is left. Warnings go to the context, also those of later naming.
 */
struct ht_error *ht_perf_input_open(struct ht_context *context, const char *path, unsigned needs,
				    struct ht_perf_input **ret);
/** The same for a temporary file, which messages call by @p name, borrowed too. */
struct ht_error *ht_perf_input_open_as(struct ht_context *context, const char *path,
				       const char *name, unsigned needs,
				       struct ht_perf_input **ret);
void ht_perf_input_destroy(struct ht_perf_input *input);
HT_DEFINE_OWNED(ht_perf_input)

/**
 * The ELF that holds an image's code, found and checked as for naming, and owned by the input.
 * NULL for text that comes with its names; or if it is not found, which a warning explains.
 */
struct ht_error *ht_perf_input_elf(struct ht_perf_input *input, uint32_t image,
				   struct ht_elf **ret);

#endif
