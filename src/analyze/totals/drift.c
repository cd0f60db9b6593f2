#include "analyze/totals/drift.h"

#include <math.h>
#include <stdbool.h>

#include "heaptally/base/sorted.h"
#include "heaptally/base/vector.h"

/** A longer series is cut into this many stretches, and each counts by its median. */
enum { MOST_STRETCHES = 24 };

static struct ht_drift_point middle_of(const struct ht_drift_point *samples, size_t count,
				       double *scratch)
{
	for (size_t i = 0; i < count; i++)
		scratch[i] = samples[i].y;
	return (struct ht_drift_point){ (samples[(count - 1) / 2].x + samples[count / 2].x) / 2,
					ht_median(scratch, count) };
}

struct ht_drift ht_drift_of(const struct ht_drift_point *samples, size_t count, double *scratch)
{
	struct ht_drift_point points[MOST_STRETCHES];
	double slopes[MOST_STRETCHES * MOST_STRETCHES / 2];
	size_t n = HT_MIN(count, (size_t)MOST_STRETCHES);
	size_t slope_count = 0;
	double balance = 0;
	bool fell = false;

	if (count < 2)
		return (struct ht_drift){ 0, NAN };
	for (size_t i = 0; i < n; i++) {
		size_t start = i * count / n;
		points[i] = middle_of(samples + start, (i + 1) * count / n - start, scratch);
		for (size_t j = 0; j < i; j++) {
			balance += HT_COMPARE(points[i].y, points[j].y);
			if (points[i].x > points[j].x)
				slopes[slope_count++] =
					(points[i].y - points[j].y) / (points[i].x - points[j].x);
		}
	}
	for (size_t i = 1; i < count; i++)
		fell |= samples[i].y < samples[i - 1].y;

	// The median slope ignores outliers. With none, it would only underrate a staircase.
	const struct ht_drift_point *last = &samples[count - 1];
	double usual = ht_median(slopes, slope_count);
	// A last figure that was cut short looks like one step that outweighs all the others.
	bool leaps = usual > 0 && 2 * (last->y - last[-1].y) > last->y - samples->y;
	return (struct ht_drift){
		balance / sqrt((double)(n * (n - 1) * (2 * n + 5)) / 18),
		fell || leaps || !slope_count ? usual :
						(last->y - samples->y) / (last->x - samples->x),
	};
}
