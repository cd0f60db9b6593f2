/**
 * @file
 * Whether a noisy series rises, and how fast. A heap's total holds all that comes and goes, so a
 * slow leak may never lift it clear of its own ups and downs, yet show in the order of its values.
 */
#ifndef HT_ANALYZE_TOTALS_DRIFT_H
#define HT_ANALYZE_TOTALS_DRIFT_H

#include <stddef.h>

struct ht_drift_point {
	double x;
	double y;
};

struct ht_drift {
	/** Mann and Kendall's score: by how many standard deviations rises outnumber falls. */
	double score;
	/** NaN if there are no two values of x. */
	double slope;
};

/** @p samples are in the order of x. @p scratch has room for @p count values. */
struct ht_drift ht_drift_of(const struct ht_drift_point *samples, size_t count, double *scratch);

#endif
