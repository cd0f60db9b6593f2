/**
 * @file
 * Cells and sentences that several of the perf reports share.
 */
#ifndef HT_VIEW_PERF_PARTS_H
#define HT_VIEW_PERF_PARTS_H

#include "heaptally/analyze/calltree.h"
#include "heaptally/model/result.h"
#include "heaptally/perf/analyze/cpu_time.h"
#include "heaptally/perf/analyze/programs.h"

/** "~", "?" or NULL. */
const char *ht_change_mark(enum ht_change_kind kind);
void ht_put_significance(struct ht_result *result, enum ht_change_kind kind);
/** Adds a line for each mark that was @p shown. */
void ht_change_add_legend(struct ht_buffer *text, const bool shown[HT_CHANGE_KIND_COUNT]);

/** Puts a function as people see it: its name, or else the image that holds it. */
void ht_put_function_label(struct ht_result *result, const char *name, const char *dso);

extern const struct ht_column ht_call_tree_columns[];
/** Puts @p tree as one cell, a table of those columns; unknown if it is NULL. */
void ht_put_call_tree(struct ht_result *result, const struct ht_recording *recording,
		      const struct ht_call_tree *tree);

/** Adds sentences on which threads ran, and on what to bear in mind when reading the shares. */
void ht_perf_add_remarks(struct ht_buffer *text, const struct ht_recording *recording,
			 const struct ht_threads *threads);

#endif
