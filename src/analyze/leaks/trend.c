#include "analyze/leaks/trend.h"

#include <math.h>

enum {
	MIN_RISES = 3,
	/** For growth that starts late, as a cache's would when its task is first used. */
	MIN_LATE_RISES = 5,
	/** If no block was ever freed, growth that starts before this point is not late. */
	MIN_LATE_LEAD = 9,
	/** With this many rises, growth counts even if the old blocks are freed. */
	MIN_BACKLOG_RISES = 8,
	/** Two evenly spaced rises are a slow leak in a log of at least this many dumps. */
	MIN_SLOW_DUMPS = 6,
	MAX_SLOW_GAP = 3,
	/** How much larger than asked for an allocator may make a block. */
	SLACK_BYTES = 64,
};

/** The floor of some values, from the point @c start on, and where it rises. */
struct floor {
	const struct ht_series *series;
	size_t start;
	size_t end;
	double values[HT_LEAK_MAX_POINTS];
	size_t at[HT_LEAK_MAX_POINTS];
	size_t rises;
	/** The most that a value exceeds the floor, ignoring the first quarter. */
	double noise;
	/** Whether it seems to have risen just before its first point too. */
	bool rose_at_start;
};

static struct floor floor_of(const struct ht_series *series, const double *values, size_t start)
{
	size_t end = series->count;
	struct floor floor = { .series = series, .start = start, .end = end };

	for (size_t i = end; i-- > start;) {
		floor.values[i] = i + 1 < end ? fmin(values[i], floor.values[i + 1]) : values[i];
		if (i >= start + (end - start) / 4)
			floor.noise = fmax(floor.noise, values[i] - floor.values[i]);
	}
	for (size_t i = start + 1; i < end; i++) {
		if (floor.values[i] > floor.values[i - 1])
			floor.at[floor.rises++] = i;
	}
	return floor;
}

static double rise_by(const struct floor *floor, size_t rise)
{
	return floor->values[floor->at[rise]] - floor->values[floor->at[rise] - 1];
}

/** How far apart two points are, counting the dumps that were left out between them. */
static size_t distance(const struct floor *floor, size_t from, size_t to)
{
	const struct ht_series *series = floor->series;

	return HT_MAX(to - from,
		      (size_t)(series->positions[to] - series->positions[from]) / series->stride);
}

static size_t gap_before(const struct floor *floor, size_t rise)
{
	return distance(floor, floor->at[rise - 1], floor->at[rise]);
}

static size_t rest_at_end(const struct floor *floor)
{
	return distance(floor, floor->at[floor->rises - 1], floor->end - 1);
}

/** If one pause is over half of the growth period, drops the rises before it and returns true. */
static bool skip_long_pause(struct floor *floor)
{
	size_t longest = 1;

	if (floor->rises < MIN_RISES)
		return false;
	for (size_t i = 2; i < floor->rises; i++)
		longest = gap_before(floor, i) > gap_before(floor, longest) ? i : longest;
	size_t pause = floor->at[longest] - floor->at[longest - 1];
	if (2 * pause <= floor->at[floor->rises - 1] - floor->at[0] + 1)
		return false;
	floor->rises -= longest;
	for (size_t i = 0; i < floor->rises; i++)
		floor->at[i] = floor->at[i + longest];
	return true;
}

/**
 * Whether there are two equal rises, and a third is not yet due. A single block in the first dump
 * counts as the first rise; several do not, as that is more likely a pool that was extended.
 */
static bool is_slow_leak(const struct floor *floor)
{
	bool both_seen = floor->rises == 2;
	size_t first = both_seen ? floor->at[0] : floor->start;
	size_t gap = distance(floor, first, floor->at[floor->rises - 1]);

	return floor->rises <= 2 && floor->end >= MIN_SLOW_DUMPS && gap > 1 &&
	       floor->at[floor->rises - 1] - first <= MAX_SLOW_GAP && first - floor->start <= gap &&
	       rest_at_end(floor) < gap && (both_seen || floor->values[floor->start] == 1) &&
	       rise_by(floor, floor->rises - 1) == (both_seen ? rise_by(floor, 0) : 1);
}

/** Judges by when the floor rose, not by how much. */
static enum ht_trend_kind kind_by_timing(struct floor *floor)
{
	bool recurs = skip_long_pause(floor);
	size_t longest = 1;
	size_t shortest = SIZE_MAX;

	if (floor->rises == 0)
		return HT_TREND_FLAT;
	if (!recurs && is_slow_leak(floor))
		return HT_TREND_GROWING;
	for (size_t i = 1; i < floor->rises; i++) {
		longest = HT_MAX(longest, gap_before(floor, i));
		shortest = HT_MIN(shortest, gap_before(floor, i));
	}

	size_t lead = floor->at[0] - floor->start;
	size_t span = distance(floor, floor->at[0], floor->at[floor->rises - 1]) + longest +
		      floor->rose_at_start;
	size_t rest = rest_at_end(floor);
	// A leak may pause for its usual gap, and somewhat longer after long growth.
	size_t allowed_rest =
		HT_MAX(longest - (shortest >= longest), HT_MIN(span / 5, 3 * longest));
	bool late = !recurs && lead > (floor->end - floor->start) / 2 && lead > 2 * longest &&
		    (floor->series->has_freed || lead >= MIN_LATE_LEAD);
	bool enough = floor->rises >= (late ? MIN_LATE_RISES : MIN_RISES);

	if (rest > allowed_rest && rest > longest)
		return HT_TREND_STOPPED;
	if (!enough || floor->end < HT_LEAK_MIN_DUMPS)
		return HT_TREND_SHORT;
	return rest > allowed_rest ? HT_TREND_PAUSED : HT_TREND_GROWING;
}

/** The floor at @p share of the way from just before its first rise to its end. */
static double floor_along(const struct floor *floor, double share)
{
	double from = (double)floor->at[0] - 1;
	double place = from + share * ((double)floor->end - 1 - from);
	size_t before = (size_t)place;

	if (before + 1 >= floor->end)
		return floor->values[floor->end - 1];
	return floor->values[before] +
	       (place - (double)before) * (floor->values[before + 1] - floor->values[before]);
}

static double later_rise(const struct floor *floor)
{
	return floor_along(floor, 1) - floor_along(floor, 0.5);
}

/** Whether the gain shrinks from third to third, as in a cache that is filling up. */
static bool is_slowing(const struct floor *floor)
{
	double early = floor_along(floor, 1. / 3) - floor_along(floor, 0);
	double middle = floor_along(floor, 2. / 3) - floor_along(floor, 1. / 3);
	double late = floor_along(floor, 1) - floor_along(floor, 2. / 3);

	return floor->rises >= MIN_RISES && late < 0.25 * early && late < 0.6 * middle;
}

/** Whether the rises from @p first on are of one pace, within @p ratio and @p slack. */
static bool is_even(const struct floor *floor, size_t first, double ratio, double slack)
{
	double least = INFINITY;
	double most = 0;

	for (size_t i = first; i < floor->rises; i++) {
		double pace = rise_by(floor, i) / (double)(i ? gap_before(floor, i) : 1);
		if (i == 0)
			pace /= (double)gap_before(floor, 1);
		least = fmin(least, pace);
		most = fmax(most, pace);
	}
	return most <= ratio * least + slack;
}

/** Whether each rise is the one before it times one factor, as when a buffer doubles. */
static bool is_geometric(const struct floor *floor)
{
	double factor = rise_by(floor, floor->rises - 1) / rise_by(floor, floor->rises - 2);

	for (size_t i = 1; i < floor->rises; i++) {
		double expected = factor * rise_by(floor, i - 1);
		if (fabs(rise_by(floor, i) - expected) > expected / 16 + SLACK_BYTES / 2.)
			return false;
	}
	return factor > 1 && factor < 2.25 && floor->noise < SLACK_BYTES;
}

/** Whether the blocks that made the earlier rises are still there. @p lag: how late they count. */
static bool old_blocks_survive(const struct ht_series *series, const struct floor *floor,
			       size_t lag)
{
	size_t middle = floor->at[(floor->rises - 1) / 2];
	size_t survivor_points = 0;
	double early_survivors = 0;

	for (size_t point = 1; point < series->count; point++) {
		survivor_points += series->survivors[point].count > 0;
		if (point + lag <= middle)
			early_survivors += (double)series->survivors[point].count;
	}
	return survivor_points >= HT_MIN(floor->rises, (size_t)MIN_RISES) &&
	       2 * early_survivors >= floor->values[middle] - floor->values[floor->at[0] - 1];
}

static bool was_fuller_early(const struct ht_series *series)
{
	for (size_t point = 0; point < series->count / 2; point++) {
		if (series->levels[point].blocks > series->levels[series->count - 1].blocks)
			return true;
	}
	return false;
}

static enum ht_trend_kind kind_by_count(const struct ht_series *series, struct floor *floor,
					size_t lag)
{
	enum ht_trend_kind kind = kind_by_timing(floor);

	if (kind != HT_TREND_GROWING)
		return kind;
	if (!series->mixed && is_slowing(floor))
		return HT_TREND_SLOWING;
	if (!series->has_freed)
		return HT_TREND_GROWING;
	if (floor->rises >= MIN_BACKLOG_RISES && later_rise(floor) > 4 * floor->noise)
		return HT_TREND_GROWING;
	if (later_rise(floor) <= 1.5 * floor->noise || !old_blocks_survive(series, floor, lag))
		return HT_TREND_NOISY;
	// Without sequence numbers, a queue's reused addresses look like surviving blocks.
	if (!series->has_sequences && floor->rises < MIN_RISES && was_fuller_early(series))
		return HT_TREND_NOISY;
	// With so few rises, the last one may be only temporary blocks.
	if (floor->rises == 1 ||
	    (lag == 0 && floor->rises <= MIN_RISES && !is_even(floor, floor->rises - 2, 1.5, 0)))
		return HT_TREND_SHORT;
	return HT_TREND_GROWING;
}

/** How many blocks came since the floor's start: each may be larger by its slack alone. */
static double count_replaced(const struct floor *floor)
{
	double count = 0;

	for (size_t point = floor->start + 1; point < floor->end; point++)
		count += (double)floor->series->survivors[point].count;
	return fmax(count, 1);
}

static enum ht_trend_kind kind_by_size(struct floor *floor)
{
	enum ht_trend_kind kind = kind_by_timing(floor);

	if (kind == HT_TREND_FLAT)
		return kind;
	double rise = floor_along(floor, 1) - floor_along(floor, 0);
	bool steady = floor->noise < SLACK_BYTES;
	if (rise <= SLACK_BYTES * count_replaced(floor) ||
	    later_rise(floor) < (steady ? 1 : 4) * floor->noise)
		return HT_TREND_FLAT;
	if (kind != HT_TREND_GROWING || floor->rises >= MIN_BACKLOG_RISES)
		return kind;
	// Two rises count as a slow leak only if the size never fell.
	if (floor->rises < MIN_RISES)
		return floor->rises == 2 && floor->noise == 0 ? HT_TREND_GROWING : HT_TREND_SHORT;
	// A few buffers of chance sizes may well come in rising order, but seldom in even steps.
	bool enough = floor->rises >= MIN_LATE_RISES || rise > 2 * SLACK_BYTES;
	bool several = floor->series->levels[floor->end - 1].blocks > 1;
	bool even = several && floor->rises < MIN_LATE_RISES ?
			    is_even(floor, 0, 1.25, 0) :
			    is_even(floor, 0, (double)floor->rises - 1, SLACK_BYTES);
	return enough && (even || is_geometric(floor)) ? HT_TREND_GROWING : HT_TREND_SHORT;
}

static double slope(const struct ht_series *series, const double *values, size_t from, size_t to)
{
	return (values[to] - values[from]) / (series->positions[to] - series->positions[from]);
}

/** The point from which growth is steady: the first rises may hold set-up and caches too. */
static size_t steady_from(const struct ht_series *series, const struct floor *floor)
{
	size_t last = floor->at[floor->rises - 1];
	size_t first = 0;

	if (floor->rises == 1)
		return floor->start;

	while (series->mixed && 2 * (first + 1) < floor->rises &&
	       slope(series, floor->values, floor->at[first], floor->at[first + 1]) >
		       1.25 * slope(series, floor->values, floor->at[first + 1], last))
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

static int compare_reals(const void *a, const void *b)
{
	return HT_COMPARE(*(const double *)a, *(const double *)b);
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
	ht_sort(slopes, count, sizeof(*slopes), compare_reals);
	return count ? (slopes[(count - 1) / 2] + slopes[count / 2]) / 2 : 0;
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

static double rate_by_count(const struct ht_series *series, const struct floor *floor, size_t lag)
{
	size_t from = steady_from(series, floor);
	size_t to = floor->at[floor->rises - 1];
	size_t proven = series->count - 1 - series->has_freed;
	double counted = slope(series, floor->values, from, to) *
			 mean_size(series, from - lag, HT_MIN(to - lag, proven));

	if (!series->mixed || !series->has_freed || to - from + lag < 2)
		return counted;

	double rate = rate_of_task(series, from - lag, to, counted);
	return rate > 0 ? rate : counted;
}

static struct ht_trend trend_from(const struct floor *floor, enum ht_trend_kind kind, size_t lag)
{
	if (kind == HT_TREND_FLAT)
		return (struct ht_trend){ .bytes_per_dump = NAN };
	return (struct ht_trend){
		.kind = kind,
		.rises = floor->rises,
		.first = floor->at[0] - lag,
		.last = floor->at[floor->rises - 1] - lag,
		.bytes_per_dump = NAN,
	};
}

/** With a @p lag of 1, a block counts only from its second dump, which hides short-lived ones. */
static struct ht_trend trend_by_count(const struct ht_series *series, size_t lag)
{
	double values[HT_LEAK_MAX_POINTS];

	for (size_t i = 0; i < series->count; i++)
		values[i] = lag ? series->levels[i].aged : series->levels[i].blocks;
	struct floor floor = floor_of(series, values, lag);
	floor.rose_at_start = floor.values[lag] > 0 && floor.rises && floor.at[0] == lag + 1;
	struct ht_trend trend = trend_from(&floor, kind_by_count(series, &floor, lag), lag);

	if (trend.kind == HT_TREND_GROWING)
		trend.bytes_per_dump = rate_by_count(series, &floor, lag);
	return trend;
}

static struct ht_trend trend_by_size(const struct ht_series *series)
{
	double values[HT_LEAK_MAX_POINTS];
	size_t start = series->count - 1;

	for (size_t i = 0; i < series->count; i++)
		values[i] = (double)series->levels[i].bytes;
	// Looks back only as far as the number of blocks is the same, unless it is mixed.
	while (start > 0 && series->levels[start - 1].blocks &&
	       (series->mixed || series->levels[start - 1].blocks == series->levels[start].blocks))
		start--;
	struct floor floor = floor_of(series, values, start);
	floor.rose_at_start = true;
	struct ht_trend trend = trend_from(&floor, kind_by_size(&floor), 0);

	trend.by_size = true;
	if (trend.kind == HT_TREND_GROWING)
		trend.bytes_per_dump =
			slope(series, floor.values, steady_from(series, &floor), trend.last);
	return trend;
}

static bool has_levelled_off(const struct ht_series *series)
{
	const struct ht_level *end = &series->levels[series->count - 1];

	for (size_t back = 1; back <= HT_MAX(series->count / 2, 3) && back < series->count;
	     back++) {
		if ((end - back)->blocks != end->blocks)
			return false;
	}
	return true;
}

struct ht_trend ht_trend_of(const struct ht_series *series)
{
	if (series->count < 2 || series->levels[series->count - 1].blocks == 0)
		return (struct ht_trend){ .bytes_per_dump = NAN };

	struct ht_trend by_count = trend_by_count(series, 0);
	if (by_count.kind == HT_TREND_GROWING || !series->has_freed)
		return by_count;
	// The blocks of a full cache may happen to get older, but that is no growth.
	struct ht_trend by_age = has_levelled_off(series) ? by_count : trend_by_count(series, 1);
	if (by_age.kind == HT_TREND_GROWING)
		return by_age;
	struct ht_trend by_size = trend_by_size(series);
	if (by_size.kind == HT_TREND_GROWING)
		return by_size;

	// Of blocks that come and go, only those that stay a while can be growth.
	if (by_count.kind > HT_TREND_STOPPED && by_age.kind < by_count.kind &&
	    series->count >= HT_LEAK_MIN_DUMPS)
		by_count = by_age;
	return by_size.kind > by_count.kind && (by_size.rises > 1 || series->count == 2) ? by_size :
											   by_count;
}
