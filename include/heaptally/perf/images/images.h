/**
 * @file
 * Names and unwinds through the images of a recording: programs, libraries, the kernel and
 * generated code. Each is looked for when it is first needed, and one that is not found gets a
 * warning if its names are asked for.
 *
 * A location's last frame has the name of its symbol, as perf prints it: with clone suffix and
 * version, and without parameters.
 *
 * Ownership: the recording and what the options point to are borrowed. Frames last as long as the
 * images. Threading: one thread at a time.
 */
#ifndef HT_PERF_IMAGES_IMAGES_H
#define HT_PERF_IMAGES_IMAGES_H

#include "heaptally/perf/images/search.h"
#include "heaptally/perf/read/data.h"
#include "heaptally/program/naming/symbolizer.h"

struct ht_perf_images_options {
	struct ht_perf_search search;
	/** Whether to read debug information too, for inlined frames, files and lines. */
	bool with_source;
	unsigned jobs;
	struct ht_symbolizer_options symbolizer;
};

struct ht_perf_images;

/** Fails if one of the ELFs that the user named cannot be read. */
struct ht_error *ht_perf_images_create(struct ht_recording *recording,
				       const struct ht_perf_images_options *options,
				       struct ht_perf_images **ret);
void ht_perf_images_destroy(struct ht_perf_images *images);

/** After reading: warns of each ELF that the user named and that is no image of the recording. */
struct ht_error *ht_perf_images_check_given(struct ht_perf_images *images);
/** Valid until the next call. Their ELF is NULL, with a warning, if the image has none. */
struct ht_error *ht_perf_images_symbols(struct ht_perf_images *images, uint32_t image,
					struct ht_symbol_names **ret);
/** Before naming: the image's names will come from its symbols alone. */
struct ht_error *ht_perf_images_skip_source(struct ht_perf_images *images, uint32_t image);

/** The context of both is the struct ht_perf_images. */
ht_namer_fn ht_perf_images_name;
ht_unwind_fn ht_perf_images_unwind;

#endif
