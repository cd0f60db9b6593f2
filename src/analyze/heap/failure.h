/**
 * @file
 * Why an allocation failed.
 */
#ifndef HT_ANALYZE_HEAP_FAILURE_H
#define HT_ANALYZE_HEAP_FAILURE_H

#include "heaptally/analyze/heap/free_space.h"
#include "heaptally/model/result.h"

/** The free space in a dump of a firmware with one heap. */
struct ht_space_at_dump {
	size_t dump;
	const struct ht_free_space *space;
};

extern const struct ht_column ht_failure_columns[];

/** Puts the last @p top failures of the log. @p known.space may be NULL. */
void ht_put_failures(struct ht_result *table, const struct ht_run *run,
		     struct ht_space_at_dump known, size_t top);

#endif
