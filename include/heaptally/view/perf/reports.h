/**
 * @file
 * The tables and sentences of the perf commands.
 *
 * Ownership: a result copies what it shows. The caller destroys *ret, also after a failure.
 */
#ifndef HT_VIEW_PERF_REPORTS_H
#define HT_VIEW_PERF_REPORTS_H

#include "heaptally/analyze/calltree.h"
#include "heaptally/model/result.h"
#include "heaptally/perf/analyze/buckets.h"
#include "heaptally/perf/analyze/diff.h"
#include "heaptally/perf/analyze/heat.h"
#include "heaptally/perf/analyze/hotspots.h"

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

struct ht_error *ht_perf_diff_report(const struct ht_perf_diff *diff, size_t top,
				     struct ht_result **ret);

/** For each bucket of each arm, lists @p top functions in data and @p top_for_people in text. */
struct ht_error *ht_buckets_report(const struct ht_bucket_comparison *comparison, size_t top,
				   size_t top_for_people, struct ht_result **ret);

struct ht_heat_options {
	/** How many pages to list inside the huge-page region, and how many outside. */
	size_t top;
	/** Pages under this share of the hottest one are not listed. */
	double min_percent_of_peak;
};

struct ht_error *ht_heat_report(const struct ht_heat *heat, struct ht_heat_options options,
				struct ht_result **ret);

struct ht_hotspots_options {
	/** What we ran, and how it ended; NULL for a recording that was given. */
	const char *command;
	const char *ending;
	/** Trees and listings are cut to keep the page to about this size; 0 for no cut. */
	size_t max_bytes;
};

struct ht_error *ht_hotspots_report(const struct ht_hotspots *hotspots,
				    struct ht_hotspots_options options, struct ht_result **ret);

#endif
