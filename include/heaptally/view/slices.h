/**
 * @file
 * Runs a report again for each task and heap, with the same options: see model/slices.h.
 */
#ifndef HT_VIEW_SLICES_H
#define HT_VIEW_SLICES_H

#include "heaptally/model/slices.h"
#include "heaptally/view/perf/reports.h"
#include "heaptally/view/reports.h"

/** Snapshots need their blocks. @p part is as in struct ht_slice. */
struct ht_error *ht_slice_heap(const struct ht_heap_query *query, const char *part,
			       struct ht_slices *slices);
struct ht_error *ht_slice_heap_diff(const struct ht_heap_diff *diff, struct ht_diff_limits limits,
				    struct ht_slices *slices);
struct ht_error *ht_slice_leaks(const struct ht_leak_findings *findings, size_t top,
				const char *part, struct ht_slices *slices);

struct ht_error *ht_slice_top(const struct ht_recording *recording,
			      const struct ht_top_options *options, struct ht_slices *slices);
struct ht_error *ht_slice_perf_diff(const struct ht_perf_diff *diff, size_t top,
				    struct ht_slices *slices);
struct ht_error *ht_slice_hotspots(const struct ht_hotspots_query *query,
				   struct ht_hotspots_options options, struct ht_slices *slices);

#endif
