/**
 * @file
 * Reads a perf input of any form into a recording, with the images that name its addresses.
 */
#ifndef HT_PERF_INPUT_H
#define HT_PERF_INPUT_H

#include "heaptally/perf/images/images.h"
#include "heaptally/perf/read/data.h"

struct ht_perf_input {
	/** Finished. Nothing is named until it is wanted, as by ht_profile_name_all(). */
	struct ht_recording *recording;
	struct ht_sample_filter filter;
	/** NULL for text that comes with its names. */
	struct ht_perf_images *images;
	struct ht_arena arena;
};

/** As ht_source_open(), with a clear refusal of the directories that perf can write. */
struct ht_error *ht_perf_source_open(const char *path, struct ht_source **ret);
/** The first step: sets the recording's form, and reads it unless it is perf.data. */
struct ht_error *ht_perf_input_read_text(struct ht_perf_input *input, struct ht_source *source);
/** Whether the locations of @p recording are offsets into files, which images must name. */
bool ht_perf_has_offsets(const struct ht_recording *recording);
/** The second step, for such a recording: creates its images, and reads it if it is perf.data. */
struct ht_error *ht_perf_input_read_with_images(struct ht_perf_input *input,
						struct ht_source *source,
						struct ht_perf_images_options *images,
						struct ht_perf_data_options *data);
void ht_perf_input_destroy(struct ht_perf_input *input);
HT_DEFINE_OWNED(ht_perf_input)

#endif
