/**
 * @file
 * The report of `perf top`: the hottest functions of a recording.
 */
#ifndef HT_VIEW_PERF_TOP_H
#define HT_VIEW_PERF_TOP_H

#include "heaptally/analyze/calltree.h"

struct ht_top_options {
	/** How many functions to list. */
	size_t rows;
	bool by_total;
	bool callers;
	bool callees;
	struct ht_tree_limits limits;
};

/** Warns, through the recording, if the options ask for call chains that it does not have. */
struct ht_error *ht_top_report(const struct ht_recording *recording,
			       const struct ht_top_options *options, struct ht_result **ret);

/** Adds sentences on which threads ran, and on what to bear in mind when reading the shares. */
struct ht_error *ht_top_add_remarks(struct ht_buffer *text, const struct ht_recording *recording);

#endif
