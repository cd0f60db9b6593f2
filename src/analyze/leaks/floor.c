#include "analyze/leaks/floor.h"

#include <math.h>

#include "heaptally/base/sorted.h"

/** An early rise this much faster than the later ones has set-up or a cache in it. */
static const double WARM_UP_PACE = 1.25;
/** Values in random order get a higher rising_score() about once in seventy times. */
static const double CHANCE_SCORE = 2.2;
/** In fewer dumps, a quarter has too few to show how low the series goes. */
enum { SHORTEST_DRIFT = 16 };

void ht_floor_init(struct ht_floor *floor, const struct ht_series *series, enum ht_floor_unit unit,
		   size_t start)
{
	double lowest = INFINITY;

	floor->series = series;
	floor->unit = unit;
	floor->lag = unit == HT_FLOOR_AGED_BLOCKS;
	floor->start = start;
	floor->end = series->count - 1;
	floor->rises = 0;
	for (size_t i = series->count; i-- > start;) {
		const struct ht_level *level = &series->levels[i];
		double blocks = floor->lag ? level->aged : level->blocks;
		double least = unit == HT_FLOOR_BYTES ? (double)level->bytes : blocks;
		floor->values[i] = lowest = HT_MIN(lowest, least);
		floor->most[i] =
			least + (unit == HT_FLOOR_BYTES ? level->extra_bytes : level->extra_blocks);
		floor->middle[i] = (least + floor->most[i]) / 2;
	}
	for (size_t i = start + 1; i < series->count; i++) {
		if (floor->values[i] > floor->values[i - 1])
			floor->at[floor->rises++] = i;
	}
}

struct ht_fall ht_floor_fall(const struct ht_floor *floor, size_t from)
{
	struct ht_fall fall = { 0 };

	for (size_t i = from; i < floor->end; i++) {
		if (floor->most[i] <= floor->values[i + 1])
			continue;
		fall.depth = fmax(fall.depth, floor->most[i] - floor->values[i + 1]);
		fall.peak = fmax(fall.peak, floor->most[i]);
	}
	return fall;
}

static double value_at(const struct ht_floor *floor, size_t to, double share)
{
	size_t point = floor->at[0] - 1;
	double ahead = share * ht_floor_dumps(floor, point, to);

	for (; point < to; point++) {
		double length = ht_floor_dumps(floor, point, point + 1);
		if (ahead < length)
			return floor->values[point] +
			       ahead / length * (floor->values[point + 1] - floor->values[point]);
		ahead -= length;
	}
	return floor->values[to];
}

double ht_floor_gain(const struct ht_floor *floor, size_t to, double first, double last)
{
	return value_at(floor, to, last) - value_at(floor, to, first);
}

size_t ht_floor_after_pause(const struct ht_floor *floor)
{
	double span = ht_floor_dumps(floor, floor->at[0], floor->at[floor->rises - 1]) + 1;

	for (size_t i = 1; i < floor->rises; i++) {
		if (2 * ht_floor_gap(floor, i) > span)
			return i;
	}
	return 0;
}

/** The Mann-Kendall test: rising pairs of points less falling ones, in standard deviations. */
static double rising_score(const struct ht_floor *floor, size_t from)
{
	double count = (double)(floor->end + 1 - from);
	double balance = 0;

	for (size_t i = from; i <= floor->end; i++) {
		for (size_t j = from; j < i; j++)
			balance += HT_COMPARE(floor->middle[i], floor->middle[j]);
	}
	return balance / sqrt(count * (count - 1) * (2 * count + 5) / 18);
}

/** The first point that begins within the last @p dumps dumps, or else the last point. */
static size_t point_within(const struct ht_floor *floor, double dumps)
{
	size_t point = floor->start;

	while (point < floor->end && ht_floor_dumps(floor, point, floor->end) + 1 > dumps)
		point++;
	return point;
}

/** The floor as the last @p quarters quarters of the last @p dumps dumps begin. */
static double low_of(const struct ht_floor *floor, double dumps, int quarters)
{
	return floor->values[point_within(floor, dumps * quarters / 4)];
}

static bool lows_rise(const struct ht_floor *floor, double dumps, double slack)
{
	for (int quarters = 1; quarters < 4; quarters++) {
		if (low_of(floor, dumps, quarters) <= low_of(floor, dumps, quarters + 1))
			return false;
	}
	return low_of(floor, dumps, 1) - low_of(floor, dumps, 3) > slack;
}

/** The most that the series held before its last @p dumps dumps. */
static double most_before(const struct ht_floor *floor, double dumps)
{
	double most = 0;

	for (size_t i = point_within(floor, dumps); i-- > floor->start;)
		most = fmax(most, floor->most[i]);
	return most;
}

bool ht_floor_drifts(const struct ht_floor *floor, double slack)
{
	double all = ht_floor_dumps(floor, floor->start, floor->end) + 1;

	// The first quarter is left out of the score, as start-up makes nearly every series rise.
	if (lows_rise(floor, all, slack) &&
	    rising_score(floor, point_within(floor, all * 3 / 4)) > CHANCE_SCORE)
		return true;
	// A late climb must also have left behind all that came well before it, unlike a long
	// period.
	for (size_t dumps = (size_t)all / 2; dumps >= SHORTEST_DRIFT; dumps /= 2) {
		double last = (double)dumps;
		if (lows_rise(floor, last, slack) &&
		    low_of(floor, last, 1) > most_before(floor, last * 3 / 2))
			return true;
	}
	return false;
}

static double slope(const struct ht_series *series, const double *values, size_t from, size_t to)
{
	return (values[to] - values[from]) / (series->positions[to] - series->positions[from]);
}

/** The point from which growth is steady: the first rises may hold set-up and caches too. */
static size_t steady_from(const struct ht_series *series, const struct ht_floor *floor)
{
	size_t last = floor->at[floor->rises - 1];
	size_t first = 0;

	if (floor->rises == 1)
		return floor->start;

	while (series->mixed && 2 * (first + 1) < floor->rises &&
	       slope(series, floor->values, floor->at[first], floor->at[first + 1]) >
		       WARM_UP_PACE * slope(series, floor->values, floor->at[first + 1], last))
		first++;
	return floor->at[first];
}

/** The mean size of the survivors from the points after @p from, up to @p to. */
static double mean_size(const struct ht_series *series, size_t from, size_t to)
{
	const struct ht_level *end = &series->levels[series->count - 1];
	struct ht_amount sum = { 0 };

	for (size_t point = from + 1; point <= to; point++)
		ht_amount_add(&sum, series->survivors[point]);
	if (sum.count == 0)
		sum = (struct ht_amount){ end->blocks, end->bytes };
	return (double)sum.weight / (double)sum.count;
}

/** The median of the slopes of the bytes between all pairs of points: outliers do not move it. */
static double median_slope(const struct ht_series *series, size_t from, size_t to)
{
	double slopes[HT_LEAK_MAX_POINTS * HT_LEAK_MAX_POINTS / 2] = { 0 };
	double bytes[HT_LEAK_MAX_POINTS];
	size_t count = 0;

	for (size_t i = from; i <= to; i++) {
		bytes[i] = (double)series->levels[i].bytes;
		for (size_t j = from; j < i; j++)
			slopes[count++] = slope(series, bytes, j, i);
	}
	return count ? ht_median(slopes, count) : 0;
}

/** The least that the bytes gained from one point to the next; below 0 if they ever fell. */
static double least_gain(const struct ht_series *series, size_t from, size_t to)
{
	double least = INFINITY;

	for (size_t i = from; i < to; i++)
		least = fmin(least,
			     (double)series->levels[i + 1].bytes - (double)series->levels[i].bytes);
	return least;
}

/** A whole task's rate in bytes. It may exceed @p counted, the rate by number of blocks. */
static double rate_of_task(const struct ht_series *series, size_t from, size_t to, double counted)
{
	double dumps = series->positions[to] - series->positions[from];
	double fall = -least_gain(series, from, to);

	// If it never fell, use the mean: flat stretches would pull the median down.
	if (fall == 0)
		return ((double)series->levels[to].bytes - (double)series->levels[from].bytes) /
		       dumps;
	double median = median_slope(series, from, to);
	return fabs(median - counted) * dumps <= fall ? counted : median;
}

double ht_floor_bytes_per_dump(const struct ht_floor *floor)
{
	const struct ht_series *series = floor->series;
	size_t lag = floor->lag;
	size_t from = steady_from(series, floor);
	size_t to = floor->at[floor->rises - 1];

	if (floor->unit == HT_FLOOR_BYTES)
		return slope(series, floor->values, from, to);

	size_t proven = series->count - 1 - series->has_freed;
	double counted = slope(series, floor->values, from, to) *
			 mean_size(series, from - lag, HT_MIN(to - lag, proven));

	if (!series->mixed || !series->has_freed || to - from + lag < 2)
		return counted;

	double rate = rate_of_task(series, from - lag, to, counted);
	return rate > 0 ? rate : counted;
}
