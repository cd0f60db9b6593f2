/**
 * @file
 * The trend rule: whether a series of heap use keeps growing, is accounted for, or is neither.
 * docs/leaks.md tells it in words, and tests/analyze/test_trend.c has a table of cases.
 */
#ifndef HT_ANALYZE_LEAKS_TREND_H
#define HT_ANALYZE_LEAKS_TREND_H

#include "analyze/leaks/history.h"

enum {
	/** Two rises may be set-up in two steps; a third is a trend. */
	HT_MIN_RISES = 3,
	/** Where an innocent cause is likely, such as a cache whose task is first used late. */
	HT_MANY_RISES = 5,
	/** How much larger than asked for an allocator may make a block. */
	HT_SLACK_BYTES = 64,
};

struct ht_series {
	size_t count;
	/** Where each point begins, in dumps. */
	const double *positions;
	struct ht_level levels[HT_LEAK_MAX_POINTS];
	/** The blocks that are still there, by the point that first saw them. */
	struct ht_amount survivors[HT_LEAK_MAX_POINTS + 1];
	/** The positions of the first and last dump, after dump 1, that brought a survivor. */
	double first_arrival;
	double last_arrival;
	bool has_freed;
	bool has_sequences;
	/** Whether it sums unrelated allocations, as that of a whole task does. */
	bool mixed;
};

struct ht_trend ht_trend_of(const struct ht_series *series);

#endif
