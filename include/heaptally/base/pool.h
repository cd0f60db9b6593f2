/**
 * @file
 * Runs numbered jobs on worker threads.
 */
#ifndef HT_BASE_POOL_H
#define HT_BASE_POOL_H

#include <stddef.h>

#include "heaptally/base/error.h"

/** @p worker is below the number of workers, and no two jobs use the same one at once. */
typedef struct ht_error *ht_job_fn(void *context, unsigned worker, size_t job);

/** The number of cores that this process may use. */
unsigned ht_pool_core_count(void);

/**
 * Runs jobs 0 to @p job_count - 1, started in that order, and returns when all have ended. The
 * caller is worker 0, so the work gets done even if no thread can be had. After a failure no
 * further job starts, and the error of the lowest failed job is returned.
 */
struct ht_error *ht_pool_run(unsigned worker_count, size_t job_count, ht_job_fn *run,
			     void *context);

#endif
