#include "analyze/leaks/trend.h"

#include <math.h>

#include "analyze/leaks/floor.h"

enum {
	/** Without surviving blocks as proof: a queue hardly ever rises so often by chance. */
	BACKLOG_RISES = 6,
	/** If no block was ever freed, growth that starts within so many dumps is not late. */
	EARLY_DUMPS = 9,
	/** Two evenly spaced rises, at most so far apart, are a slow leak in a log this long. */
	SLOW_GAP = 3,
	SLOW_DUMPS = 6,
	/** A long leak may rest a fifth of its time, up to three gaps: a last dump is often idle.
	 */
	REST_SHARE = 5,
	REST_GAPS = 3,
	/** Growth that died down must still rest: one quiet dump is common in a leak by chance. */
	QUIET_DUMPS = 2,
	/** A series that only fluctuates may set this many new highs in a row; more are growth. */
	CHANCE_RECORDS = 3,
};

/** The share of a log in which start-up may still hold and free what it never will again. */
static const double START_UP = 0.25;
/** How far the later half's gain must exceed the deepest fall, with and without survivors. */
static const double CLEAR_WITH_SURVIVORS = 1.5;
static const double CLEAR_WITHOUT_SURVIVORS = 4;
/** A short log seldom shows a queue's deepest fall, so it may stand this many above its past. */
static const double CHANCE_FALLS = 3;
/** Blocks of one stack may differ by this share of their mean size, as strings do. */
static const double CHANCE_SIZE = 0.4;
/** Growth dies down if its last third gains this much less than its first, and than its second. */
static const double FADED_FROM_FIRST = 0.25;
static const double FADED_FROM_SECOND = 0.6;
/** Steps count as equal within this factor, which covers rounding to an allocator's sizes. */
static const double EVEN_STEPS = 1.25;
/** A buffer grows by at most this factor: doubling, with room for a header. */
static const double LARGEST_FACTOR = 2.25;
/** How closely each step of such a buffer follows from the one before. */
static const double FACTOR_ERROR = 1. / 16;

static bool is_in_start_up(const struct ht_floor *floor, size_t point)
{
	return ht_floor_dumps(floor, floor->start, point + 1) <=
	       START_UP * (ht_floor_dumps(floor, floor->start, floor->end) + 1);
}

/** Whether the gain up to the point @p to shrinks from third to third, as a cache's does. */
static bool is_fading(const struct ht_floor *floor, size_t to, bool steadily)
{
	double last = ht_floor_gain(floor, to, 2. / 3, 1);

	return last < FADED_FROM_FIRST * ht_floor_gain(floor, to, 0, 1. / 3) &&
	       (!steadily || last < FADED_FROM_SECOND * ht_floor_gain(floor, to, 1. / 3, 2. / 3));
}

/* The evidence for a leak. */

/**
 * Whether there are two equal rises, and a third is not yet due. A single block in the first dump
 * counts as the first rise; several do not, as that is more likely a pool that was extended.
 */
static bool is_slow_leak(const struct ht_floor *floor)
{
	bool both_seen = floor->rises == 2;
	size_t first = both_seen ? floor->at[0] : floor->start;
	size_t last = floor->at[floor->rises - 1];
	double gap = ht_floor_dumps(floor, first, last);

	return floor->end + 1 >= SLOW_DUMPS && gap > 1 && last - first <= SLOW_GAP &&
	       (double)(first - floor->start) <= gap && ht_floor_rest(floor) < gap &&
	       (both_seen ? ht_floor_step(floor, 0) == ht_floor_step(floor, 1) :
			    floor->values[floor->start] == 1 && ht_floor_step(floor, 0) == 1);
}

/** Whether the floor rose often enough, and still does. Drops the rises before a long pause. */
static bool keeps_rising(struct ht_floor *floor)
{
	if (floor->rises < HT_MIN_RISES)
		return is_slow_leak(floor);

	size_t dropped = ht_floor_after_pause(floor);
	double longest = 1;
	double shortest = INFINITY;
	floor->rises -= dropped;
	for (size_t i = 0; i < floor->rises; i++) {
		floor->at[i] = floor->at[i + dropped];
		longest = i ? fmax(longest, ht_floor_gap(floor, i)) : longest;
		shortest = i ? fmin(shortest, ht_floor_gap(floor, i)) : shortest;
	}

	double lead = ht_floor_dumps(floor, floor->start, floor->at[0]);
	bool under_way = lead == 1 && floor->values[floor->start] > 0;
	double span = ht_floor_dumps(floor, floor->at[0], floor->at[floor->rises - 1]) + longest +
		      under_way;
	// With equal gaps, the next rise is due at the end of one.
	double usual_rest = longest - (shortest >= longest);
	bool late = !dropped && 2 * lead > ht_floor_dumps(floor, floor->start, floor->end) + 1 &&
		    lead > 2 * longest && (floor->series->has_freed || lead >= EARLY_DUMPS);
	return floor->rises >= (late ? HT_MANY_RISES : HT_MIN_RISES) &&
	       ht_floor_rest(floor) <=
		       fmax(usual_rest, fmin(span / REST_SHARE, REST_GAPS * longest));
}

/** Whether the rises from @p first on are of one pace, within @p ratio and @p slack. */
static bool is_even(const struct ht_floor *floor, size_t first, double ratio, double slack)
{
	double least = INFINITY;
	double most = 0;

	for (size_t i = first; i < floor->rises; i++) {
		double pace = ht_floor_step(floor, i) / ht_floor_gap(floor, HT_MAX(i, (size_t)1));
		least = fmin(least, pace);
		most = fmax(most, pace);
	}
	return most <= ratio * least + slack;
}

/** Whether each rise is the one before it times one factor, as when a buffer doubles. */
static bool is_geometric(const struct ht_floor *floor)
{
	double factor =
		ht_floor_step(floor, floor->rises - 1) / ht_floor_step(floor, floor->rises - 2);

	for (size_t i = 1; i < floor->rises; i++) {
		double expected = factor * ht_floor_step(floor, i - 1);
		if (fabs(ht_floor_step(floor, i) - expected) >
		    expected * FACTOR_ERROR + HT_SLACK_BYTES / 2.)
			return false;
	}
	return factor > 1 && factor < LARGEST_FACTOR;
}

/** Whether at least half of the blocks that made the earlier rises are still there. */
static bool old_blocks_survive(const struct ht_floor *floor)
{
	const struct ht_series *series = floor->series;
	size_t middle = floor->at[(floor->rises - 1) / 2];
	size_t arrivals = 0;
	double early = 0;

	for (size_t point = 1; point < series->count; point++) {
		arrivals += series->survivors[point].count > 0;
		if (point + floor->lag <= middle)
			early += (double)series->survivors[point].count;
	}
	return arrivals >= HT_MIN(floor->rises, (size_t)HT_MIN_RISES) &&
	       2 * early >= floor->values[middle] - floor->values[floor->at[0] - 1];
}

/** Blocks that were replaced may each be a little larger, which adds up as chance does. */
static double slack_of(const struct ht_floor *floor)
{
	const struct ht_level *end = &floor->series->levels[floor->end];
	double replaced = 0;

	if (floor->unit != HT_FLOOR_BYTES)
		return 0;
	for (size_t point = floor->start + 1; point <= floor->end; point++)
		replaced += (double)floor->series->survivors[point].count;
	double spread = end->blocks > 1 && !floor->series->mixed ?
				CHANCE_SIZE * (double)end->bytes / end->blocks :
				0;
	return fmax(HT_SLACK_BYTES, spread) * sqrt(fmax(replaced, 1));
}

/** A few buffers of chance sizes may well come in rising order, but seldom by a pattern. */
static bool sizes_follow_a_pattern(const struct ht_floor *floor, double fall)
{
	if (fall >= HT_SLACK_BYTES || ht_floor_gain(floor, floor->end, 0, 1) <= 2 * slack_of(floor))
		return false;
	if (floor->rises < HT_MIN_RISES)
		return floor->rises == 2 && fall == 0;
	// Pools round one buffer's size unevenly. The more it rose, the less its steps need match.
	if (floor->series->levels[floor->end].blocks == 1 || floor->rises >= HT_MANY_RISES)
		return is_even(floor, 0, (double)floor->rises - 1, HT_SLACK_BYTES) ||
		       is_geometric(floor);
	return is_even(floor, 0, EVEN_STEPS, 0) || is_geometric(floor);
}

static bool was_fuller_early(const struct ht_series *series)
{
	for (size_t point = 0; point < series->count / 2; point++) {
		if (series->levels[point].blocks > series->levels[series->count - 1].blocks)
			return true;
	}
	return false;
}

static bool is_leak(struct ht_floor *floor)
{
	const struct ht_series *series = floor->series;
	size_t steady = floor->start;

	if (floor->rises == 0 || series->count < HT_LEAK_MIN_DUMPS || !keeps_rising(floor))
		return false;
	if (!series->mixed && floor->rises >= HT_MIN_RISES &&
	    is_fading(floor, floor->end, ht_floor_rest(floor) < QUIET_DUMPS))
		return false;
	if (!series->has_freed)
		return true;
	// A series that was this high before, and then fell, may be flushed again.
	if (ht_floor_fall(floor, floor->start).peak >= floor->values[floor->end] &&
	    ht_floor_fall(floor, floor->at[0]).depth == 0)
		return false;
	// Without sequence numbers, a queue's reused addresses look like surviving blocks.
	if (!series->has_sequences && floor->rises < HT_MIN_RISES && was_fuller_early(series))
		return false;

	while (is_in_start_up(floor, steady))
		steady++;
	double fall = ht_floor_fall(floor, steady).depth;
	double gain = ht_floor_gain(floor, floor->end, 0.5, 1);
	if (floor->rises >= BACKLOG_RISES && gain > CLEAR_WITHOUT_SURVIVORS * fall &&
	    2 * gain > slack_of(floor))
		return true;
	if (floor->unit == HT_FLOOR_BYTES)
		return sizes_follow_a_pattern(floor, fall);
	// With few rises, a last one of another size may be blocks that are about to go.
	return floor->rises > 1 && gain > CLEAR_WITH_SURVIVORS * fall &&
	       old_blocks_survive(floor) &&
	       (floor->lag || floor->rises > HT_MIN_RISES ||
		is_even(floor, floor->rises - 2, EVEN_STEPS, 0));
}

/** Sizes are compared only as far back as the number of blocks is the same. */
static size_t same_blocks_since(const struct ht_series *series)
{
	size_t start = series->count - 1;

	while (start > 0 && series->levels[start - 1].blocks &&
	       (series->mixed || series->levels[start - 1].blocks == series->levels[start].blocks))
		start--;
	return start;
}

/* The evidence that there is none. */

/** The first point from @p from on at which the series held @p level. */
static size_t first_to_reach(const struct ht_floor *floor, size_t from, double level)
{
	while (floor->most[from] < level)
		from++;
	return from;
}

/** How many more dumps at rest would make the rest after @p top as long as the rise up to it. */
static double rest_lacking(const struct ht_floor *floor, size_t first, size_t top)
{
	const struct ht_series *series = floor->series;
	double began = series->positions[first - 1];
	double ended = series->positions[top];

	// A point may stand for many dumps, and then the blocks' own ages tell more.
	if (!series->has_freed && first == floor->at[0]) {
		began = series->first_arrival - 1;
		ended = series->last_arrival;
	}
	return ended - began - (series->positions[floor->end] - ended) - (double)floor->lag;
}

/** The point by which the series had come within its own ups and downs of where it ends. */
static size_t top_of(const struct ht_floor *floor, size_t from)
{
	struct ht_fall fall = ht_floor_fall(floor, from);
	double last = floor->values[floor->end];
	size_t near = first_to_reach(floor, from,
				     last - fmax(CHANCE_FALLS * fall.depth, slack_of(floor)));
	size_t records = 0;

	// A climb that never fell has no ups and downs to explain its last steps.
	if (fall.depth == 0 && floor->rises >= HT_MIN_RISES)
		return first_to_reach(floor, from, last);
	for (size_t i = 0; i < floor->rises; i++)
		records += floor->at[i] > near && floor->values[floor->at[i]] > fall.peak;
	return records > CHANCE_RECORDS || ht_floor_drifts(floor, slack_of(floor)) ?
		       floor->at[floor->rises - 1] :
		       near;
}

/** Whether growth faded steadily, or only a little more came after a long pause and has rested. */
static bool has_faded(const struct ht_floor *floor)
{
	size_t last = floor->at[floor->rises - 1];
	size_t straggler = ht_floor_after_pause(floor);
	bool rested = straggler && rest_lacking(floor, floor->at[straggler], last) <= 0;

	return (rested || floor->rises >= HT_MIN_RISES) && is_fading(floor, last, !rested);
}

/** The rest that faded growth needs: a slow leak is quiet for as long between any two rises. */
static double quiet_dumps(const struct ht_floor *floor)
{
	size_t last = floor->rises - 1;

	return fmax(QUIET_DUMPS, fmin(ht_floor_gap(floor, last),
				      ht_floor_gap(floor, HT_MAX(last - 1, (size_t)1))));
}

/** Accounts for what a floor gained, or says how many more dumps that takes. */
static struct ht_trend account_for(const struct ht_floor *floor)
{
	if (floor->rises == 0)
		return (struct ht_trend){ HT_TREND_FLAT };

	size_t first = floor->at[0];
	// A peak during start-up does not excuse a long climb after it.
	bool climbs = floor->rises >= HT_MANY_RISES && first > floor->start + 1 &&
		      is_in_start_up(floor, first - 2);
	size_t top = top_of(floor, climbs ? first - 1 : floor->start);
	struct ht_trend trend = {
		.kind = HT_TREND_OPEN,
		.by_size = floor->unit == HT_FLOOR_BYTES,
		.rises = floor->rises,
		.first = first - floor->lag,
		.last = floor->at[floor->rises - 1] - floor->lag,
	};
	if (top < first)
		return (struct ht_trend){ HT_TREND_BOUNDED };

	double lacking = rest_lacking(floor, first, top);
	if (lacking <= 0) {
		trend.kind = HT_TREND_RESTED;
		trend.last = HT_MIN(trend.last, top - floor->lag);
		return trend;
	}
	if (has_faded(floor))
		lacking = fmin(lacking,
			       quiet_dumps(floor) - ht_floor_rest(floor) - (double)floor->lag);
	if (lacking <= 0)
		trend.kind = HT_TREND_DIED_DOWN;
	else if (ht_floor_dumps(floor, first - 1, floor->end) == 1 && !floor->lag)
		trend.kind = HT_TREND_NEW;
	trend.dumps_needed = (size_t)fmax(lacking, 0);
	return trend;
}

/** The blocks of a full cache may happen to get older, but that is no growth. */
static bool has_levelled_off(const struct ht_series *series)
{
	const struct ht_level *end = &series->levels[series->count - 1];
	size_t points = HT_MAX(series->count / 2, (size_t)HT_MIN_RISES);

	for (size_t back = 1; back <= points && back < series->count; back++) {
		if ((end - back)->blocks != end->blocks)
			return false;
	}
	return true;
}

/** Whether a unit shows growth that the number of blocks does not already tell. */
static bool tells_more(const struct ht_floor *floor)
{
	const struct ht_series *series = floor->series;
	const struct ht_level *end = &series->levels[floor->end];
	double blocks = 0;
	double bytes = 0;

	if (floor->unit != HT_FLOOR_BYTES)
		return floor->unit == HT_FLOOR_BLOCKS || floor->rises >= HT_MIN_RISES;
	// Bytes do if they climbed while the blocks stayed as many, or if the blocks are larger
	// than they were in the first half.
	if (floor->rises >= BACKLOG_RISES && ht_floor_fall(floor, floor->start).depth == 0 &&
	    floor->at[floor->rises - BACKLOG_RISES] > same_blocks_since(series))
		return true;
	for (size_t point = 0; point < series->count / 2; point++) {
		blocks += series->levels[point].blocks;
		bytes += (double)series->levels[point].bytes;
	}
	return series->mixed || blocks == 0 ||
	       (double)end->bytes > end->blocks * bytes / blocks + slack_of(floor);
}

static struct ht_trend growth_of(const struct ht_floor *floor)
{
	return (struct ht_trend){
		.kind = HT_TREND_GROWING,
		.by_size = floor->unit == HT_FLOOR_BYTES,
		.rises = floor->rises,
		.first = floor->at[0] - floor->lag,
		.last = floor->at[floor->rises - 1] - floor->lag,
		.dumps_needed = (size_t)fmax(
			rest_lacking(floor, floor->at[0], floor->at[floor->rises - 1]), 0),
		.bytes_per_dump = ht_floor_bytes_per_dump(floor),
	};
}

struct ht_trend ht_trend_of(const struct ht_series *series)
{
	struct ht_trend worst = { HT_TREND_FLAT };
	struct ht_floor floor;

	if (series->count < 2 || series->levels[series->count - 1].blocks == 0)
		return worst;
	// One unit that shows a leak is enough, and all must be accounted for.
	for (enum ht_floor_unit unit = HT_FLOOR_BLOCKS; unit <= HT_FLOOR_BYTES; unit++) {
		bool aged = unit == HT_FLOOR_AGED_BLOCKS;
		if (aged && (!series->has_freed || has_levelled_off(series)))
			continue;
		ht_floor_init(&floor, series, unit, aged);
		struct ht_trend trend = account_for(&floor);
		if (trend.kind > worst.kind && tells_more(&floor))
			worst = trend;
		if (unit == HT_FLOOR_BYTES && floor.rises)
			ht_floor_init(&floor, series, unit, same_blocks_since(series));
		if ((unit != HT_FLOOR_BYTES || series->has_freed) && is_leak(&floor))
			return growth_of(&floor);
	}
	return worst;
}
