/* A heap is judged by the trend rule, as a task without backtraces is, and by its drift. */
#include "analyze/totals/verdict.h"

#include <math.h>

#include "analyze/leaks/trend.h"
#include "analyze/totals/drift.h"

/** The last readings of a long series are a point each, so that a late leak shows. */
enum { SINGLE_POINTS = 16 };

/** Chance gives the first score to one series in a hundred, and the second to one in 700. */
static const double LIKELY_DRIFT = 2.33;
static const double SURE_DRIFT = 3;

struct series {
	/** The bytes taken at each reading, over its index. */
	struct ht_drift_point *samples;
	size_t count;
	double *scratch;
};

static size_t point_count(size_t readings)
{
	return HT_MIN(readings, HT_MIN((size_t)HT_LEAK_MAX_POINTS, (size_t)HT_TOTALS_MAX_POINTS));
}

/** The first reading of a point. */
static size_t start_of(size_t point, size_t readings)
{
	size_t points = point_count(readings);

	if (points - point <= SINGLE_POINTS)
		return readings - (points - point);
	return point * (readings - SINGLE_POINTS) / (points - SINGLE_POINTS);
}

/** Of the first @p count readings. Its first and last rise are given as readings too. */
static struct ht_trend trend_of(const struct series *series, size_t count)
{
	double positions[HT_LEAK_MAX_POINTS];
	struct ht_series points = { point_count(count), positions, .has_freed = true,
				    .mixed = true };
	// Where nothing ever came and went, no gain is small enough to be the allocator's rounding.
	double scale = HT_SLACK_BYTES;

	for (size_t i = 1; i < count; i++)
		scale = series->samples[i].y < series->samples[i - 1].y ? 1 : scale;
	for (size_t point = 0; point < points.count; point++) {
		double least = INFINITY;
		double most = 0;
		for (size_t i = start_of(point, count); i < start_of(point + 1, count); i++) {
			least = fmin(least, series->samples[i].y);
			most = fmax(most, series->samples[i].y);
		}
		positions[point] = (double)start_of(point, count);
		points.levels[point] = (struct ht_level){
			.bytes = (uint64_t)fmin(scale * least, 0x1p62),
			.blocks = 1,
			.aged = 1,
			.extra_bytes = scale > 1 ? 0 : (uint32_t)fmin(most - least, UINT32_MAX),
		};
	}

	struct ht_trend trend = ht_trend_of(&points);
	trend.first = start_of(trend.first, count);
	trend.last = start_of(trend.last, count);
	return trend;
}

static struct ht_drift drift_between(const struct series *series, size_t from, size_t to)
{
	return ht_drift_of(series->samples + from, to - from, series->scratch);
}

/** For a series that the trend rule does not call a leak. */
static enum ht_totals_verdict judge_drift(const struct series *series, enum ht_trend_kind kind)
{
	size_t count = series->count;
	struct ht_drift early = drift_between(series, 0, count / 2);
	struct ht_drift late = drift_between(series, count / 2, count);

	if (early.score > SURE_DRIFT && late.score > SURE_DRIFT && 2 * late.slope > early.slope)
		return HT_TOTALS_GROWING;
	if (kind > HT_TREND_LAST_HARMLESS || late.score > LIKELY_DRIFT ||
	    (late.score > 0 && drift_between(series, count / 4, count).score > LIKELY_DRIFT))
		return HT_TOTALS_UNDECIDED;
	return kind >= HT_TREND_RESTED ? HT_TOTALS_SETTLED : HT_TOTALS_STEADY;
}

/** Over the readings from @p from up to @p to; per hour, over those since the clock last jumped. */
static void set_rates(struct series *series, const struct ht_readings *readings, size_t from,
		      size_t to, struct ht_heap_totals *heap)
{
	size_t timed = 0;

	heap->bytes_per_reading = drift_between(series, from, to).slope;
	for (size_t i = from; i < to; i++) {
		const struct ht_reading *reading = readings->items[i];
		if (!isnan(reading->seconds) &&
		    reading->clock_jumps == readings->items[to - 1]->clock_jumps)
			series->samples[timed++] =
				(struct ht_drift_point){ reading->seconds, series->samples[i].y };
	}
	// Two readings of many are too few to stand for the rest.
	if (timed >= HT_MIN(to - from, (size_t)HT_TOTALS_MIN_READINGS))
		heap->bytes_per_hour = 3600 * drift_between(series, 0, timed).slope;
	if (!(heap->bytes_per_reading > 0))
		heap->bytes_per_reading = NAN;
	if (!(heap->bytes_per_hour > 0))
		heap->bytes_per_hour = NAN;
	heap->seconds_until_full =
		3600 * (double)heap->last->stat.free_bytes / heap->bytes_per_hour;
}

/** Whether growth that ended at the reading @p last had left no room for two more steps. */
static bool is_full(const struct series *series, struct ht_trend trend,
		    const struct ht_heap_stat *end)
{
	double gain = series->samples[trend.last].y - series->samples[trend.first - 1].y;
	int64_t room = end->largest_free_bytes >= 0 ? end->largest_free_bytes : end->free_bytes;

	return (double)room < 2 * gain / (double)(trend.last - trend.first + 1);
}

static void judge(struct series *series, const struct ht_readings *readings, bool had_failure,
		  struct ht_heap_totals *heap)
{
	struct ht_trend trend = trend_of(series, series->count);
	size_t end = series->count;

	if (trend.kind != HT_TREND_GROWING && trend.rises >= HT_MIN_RISES &&
	    (had_failure || is_full(series, trend, &heap->last->stat))) {
		struct ht_trend until_full = trend_of(series, trend.last + 1);
		heap->ran_out = until_full.kind == HT_TREND_GROWING && trend.last + 1 < end;
		end = heap->ran_out ? trend.last + 1 : end;
		trend = heap->ran_out ? until_full : trend;
	}
	bool grows = trend.kind == HT_TREND_GROWING;
	heap->verdict = grows ? HT_TOTALS_GROWING : judge_drift(series, trend.kind);
	// The first quarter may hold set-up and caches too.
	if (heap->verdict == HT_TOTALS_GROWING)
		set_rates(series, readings, HT_MAX(end / 4, grows ? trend.first - 1 : 0), end,
			  heap);
}

static void measure(const struct ht_readings *readings, struct ht_drift_point *samples)
{
	bool has_used = true;
	int64_t most_free = 0;

	ht_vector_for_each(reading, readings) {
		has_used &= (*reading)->stat.used_bytes >= 0;
		most_free = HT_MAX(most_free, (*reading)->stat.free_bytes);
	}
	for (size_t i = 0; i < readings->count; i++) {
		const struct ht_heap_stat *stat = &readings->items[i]->stat;
		int64_t taken = has_used ? stat->used_bytes : most_free - stat->free_bytes;
		samples[i] = (struct ht_drift_point){ (double)i, fmin((double)taken, 0x1p62) };
	}
}

struct ht_error *ht_totals_judge_boot(const struct ht_readings *readings, bool had_failure,
				      struct ht_heap_totals *ret)
{
	size_t count = readings->count;
	ht_cleanup_free struct ht_drift_point *samples = ht_new_array(struct ht_drift_point, count);
	ht_cleanup_free double *scratch = ht_new_array(double, count);

	if (!samples || !scratch)
		return &ht_out_of_memory;
	measure(readings, samples);
	*ret = (struct ht_heap_totals){
		.reading_count = count,
		.first = readings->items[0],
		.last = readings->items[count - 1],
		.lost_bytes = (int64_t)(samples[count - 1].y - samples[0].y),
		.bytes_per_reading = NAN,
		.bytes_per_hour = NAN,
		.seconds_until_full = NAN,
		.point_count = point_count(count),
	};
	for (size_t point = 0; point < ret->point_count; point++) {
		size_t i = point ? point * (count - 1) / (ret->point_count - 1) : 0;
		ret->numbers[point] = (double)i + 1;
		ret->bytes[point] = samples[i].y;
	}
	if (count >= HT_TOTALS_MIN_READINGS)
		judge(&(struct series){ samples, count, scratch }, readings, had_failure, ret);
	return NULL;
}
