/**
 * @file
 * Counts the blocks of a dump that are alike in task, size and backtrace, for the classic mode.
 */
#ifndef HT_ANALYZE_HEAP_ALIKE_H
#define HT_ANALYZE_HEAP_ALIKE_H

#include "heaptally/model/result.h"
#include "heaptally/model/run.h"
#include "heaptally/model/snapshot.h"

/**
 * The snapshot needs its blocks and its profile. The result has `pids` (pid, bytes), smallest
 * first; `bytes`; `frame_digits`; `named`; and `rows` (count, size, pid, overhead, address,
 * frames), commonest first. A block without a backtrace has a row to itself.
 */
struct ht_error *ht_alike_report(const struct ht_run *run, const struct ht_snapshot *snapshot,
				 struct ht_result **ret);

#endif
