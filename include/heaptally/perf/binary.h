/**
 * @file
 * Settles which of a recording's binaries a heat map is about, and whether its file is at hand.
 */
#ifndef HT_PERF_BINARY_H
#define HT_PERF_BINARY_H

#include "heaptally/perf/input.h"
#include "heaptally/program/elf/elf.h"

struct ht_perf_binary {
	uint32_t image;
	/** NULL if it is not at hand or is another build, which a warning then says. */
	const struct ht_elf *elf;
	/** The file that was named, if it exists. */
	struct ht_elf *named;
};

/** Before the recording is read, so that a bad file fails at once. @p path may be NULL. */
struct ht_error *ht_perf_binary_open(struct ht_perf_binary *binary,
				     const struct ht_debug_search *search, const char *path);
/** Finds the image that @p path stands for; with NULL, the program with the most samples. */
struct ht_error *ht_perf_binary_match(struct ht_perf_binary *binary, struct ht_perf_input *input,
				      const char *path);
void ht_perf_binary_deinit(struct ht_perf_binary *binary);

#endif
