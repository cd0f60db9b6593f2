/**
 * @file
 * The report of the `verify` command.
 */
#ifndef HT_VIEW_VERIFY_H
#define HT_VIEW_VERIFY_H

#include "heaptally/analyze/site.h"
#include "heaptally/model/result.h"
#include "heaptally/model/run.h"

enum ht_heap_health {
	HT_HEAP_SOUND,
	HT_HEAP_DAMAGED,
	/** Sound, but a global points into a freed block. */
	HT_HEAP_DANGLING,
	/** The allocator was caught in the middle of a call. */
	HT_HEAP_BUSY,
	/** No problem was found, but the memory lacks a part. */
	HT_HEAP_PARTLY_SEEN,
};

/** For a dump from memory. */
enum ht_heap_health ht_dump_health(const struct ht_dump *dump);
/** Adds a sentence on the problem. @p task is the one that allocated its culprit. */
void ht_problem_describe(struct ht_buffer *text, const struct ht_problem *problem,
			 struct ht_label task);
/** Lists up to @p top of the problems of a dump from memory. */
struct ht_error *ht_verify_report(const struct ht_run *run, const struct ht_dump *dump,
				  const struct ht_wrappers *wrappers, size_t top,
				  struct ht_result **ret);

#endif
