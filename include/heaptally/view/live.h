/**
 * @file
 * What `watch` shows while it runs: the heap and its tasks now, their growth, and the suspects.
 */
#ifndef HT_VIEW_LIVE_H
#define HT_VIEW_LIVE_H

#include "heaptally/analyze/leaks/leaks.h"
#include "heaptally/model/result.h"

/** A screenful, whose tables have at most @p rows rows between them. @p usage has a point. */
struct ht_error *ht_live_result(const struct ht_heap_usage *usage,
				const struct ht_leak_findings *findings, size_t rows,
				struct ht_result **ret);

/** Adds one line about a dump, without a line end. @p findings may be NULL. */
void ht_live_add_line(struct ht_buffer *buffer, const struct ht_run *run, size_t dump,
		      const struct ht_leak_findings *findings);

#endif
