/**
 * @file
 * Whether a series of heap use keeps growing. docs/leaks.md tells the rules in words.
 *
 * The rules look at the floor of a series: at each point, the minimum of that and all later values.
 * Temporary blocks do not raise the floor; a leak raises it again and again.
 */
#ifndef HT_ANALYZE_LEAKS_TREND_H
#define HT_ANALYZE_LEAKS_TREND_H

#include "analyze/leaks/history.h"

struct ht_series {
	size_t count;
	/** Where each point lies, in dumps. */
	const double *positions;
	/** How many whole dumps there are to a point. */
	size_t stride;
	struct ht_level levels[HT_LEAK_MAX_POINTS];
	/** The blocks that are still there, by the point that first saw them. */
	struct ht_amount survivors[HT_LEAK_MAX_POINTS + 1];
	bool has_freed;
	/** Without them, a new block at a reused address passes for a survivor. */
	bool has_sequences;
	/** Whether it sums unrelated allocations, as that of a whole task does. */
	bool mixed;
};

struct ht_trend ht_trend_of(const struct ht_series *series);

#endif
