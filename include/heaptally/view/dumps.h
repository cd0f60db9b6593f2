/**
 * @file
 * What a log holds: its dumps, their tables as printed, and what happened between them.
 */
#ifndef HT_VIEW_DUMPS_H
#define HT_VIEW_DUMPS_H

#include "heaptally/model/result.h"
#include "heaptally/model/run.h"

/** Lists the last @p top dumps, and warns of those that lost rows. */
struct ht_error *ht_dumps_analyze(const struct ht_run *run, size_t top,
				  struct ht_warnings *warnings, struct ht_result **ret);

#endif
