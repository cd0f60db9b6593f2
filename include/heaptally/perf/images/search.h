/**
 * @file
 * Finds the file behind an image of a recording. Where a build id was recorded, no file with
 * another is ever used.
 */
#ifndef HT_PERF_IMAGES_SEARCH_H
#define HT_PERF_IMAGES_SEARCH_H

#include <time.h>

#include "heaptally/base/buffer.h"
#include "heaptally/model/recording.h"
#include "heaptally/program/elf/elf.h"

/** Each path may be NULL. */
struct ht_perf_search {
	/** ELFs that the user named, which come first. */
	const char *const *given;
	size_t given_count;
	/** The folder that stands for the root of the recorded machine. */
	const char *symfs;
	/** perf's build-id cache. */
	const char *cache;
	const char *kallsyms;
	struct ht_debug_search debug;
	/** When the recording was last written; 0 if unknown. */
	time_t recorded;
};

struct ht_found_elf {
	/** The caller's to destroy; NULL if there is none. */
	struct ht_elf *elf;
	/** Why there is none, or why it may be the wrong one, as a clause; else empty. */
	struct ht_buffer remark;
	/** Whether the remark is about another build. */
	bool mismatch;
};

struct ht_error *ht_perf_find_elf(const struct ht_perf_search *search,
				  const struct ht_recording *recording,
				  const struct ht_image *image, struct ht_found_elf *ret);

/** Whether @p elf is @p image: by build id if one was recorded, else by file name. */
bool ht_image_is(const struct ht_image *image, const struct ht_elf *elf);
/** Whether the image has this build id. Older versions of perf pad a short one with zeros. */
bool ht_image_has_build_id(const struct ht_image *image, const uint8_t *id, size_t size);
/** Adds the path of the image's @p file in the cache; false if it can have none. */
bool ht_perf_cache_path(struct ht_buffer *path, const struct ht_perf_search *search,
			const struct ht_image *image, const char *file);
/** Whether the recording is known to come from a kernel of this machine's release. */
bool ht_recorded_on_this_kernel(const struct ht_recording *recording);

#endif
