/**
 * @file
 * The floor of a series: at each point, the least that it holds from there on. Blocks that come
 * and go do not raise the floor; a leak raises it again and again.
 */
#ifndef HT_ANALYZE_LEAKS_FLOOR_H
#define HT_ANALYZE_LEAKS_FLOOR_H

#include "analyze/leaks/trend.h"

enum ht_floor_unit {
	HT_FLOOR_BLOCKS,
	/** A block counts only from its second dump, which hides short-lived ones. */
	HT_FLOOR_AGED_BLOCKS,
	HT_FLOOR_BYTES,
};

struct ht_floor {
	const struct ht_series *series;
	enum ht_floor_unit unit;
	/** By how many dumps its rises come late: 1 for aged blocks, else 0. */
	size_t lag;
	/** Its first and last point. */
	size_t start;
	size_t end;
	double values[HT_LEAK_MAX_POINTS];
	/** The most that the series held at each point, and halfway from its least to that. */
	double most[HT_LEAK_MAX_POINTS];
	double middle[HT_LEAK_MAX_POINTS];
	/** The points at which it rises. */
	size_t at[HT_LEAK_MAX_POINTS];
	size_t rises;
};

void ht_floor_init(struct ht_floor *floor, const struct ht_series *series, enum ht_floor_unit unit,
		   size_t start);

static inline double ht_floor_dumps(const struct ht_floor *floor, size_t from, size_t to)
{
	return floor->series->positions[to] - floor->series->positions[from];
}

/** By how much, and how many dumps after the one before, the floor made its @p rise th rise. */
static inline double ht_floor_step(const struct ht_floor *floor, size_t rise)
{
	return floor->values[floor->at[rise]] - floor->values[floor->at[rise] - 1];
}

static inline double ht_floor_gap(const struct ht_floor *floor, size_t rise)
{
	return ht_floor_dumps(floor, floor->at[rise - 1], floor->at[rise]);
}

/** The dumps since its last rise. */
static inline double ht_floor_rest(const struct ht_floor *floor)
{
	return ht_floor_dumps(floor, floor->at[floor->rises - 1], floor->end);
}

/** What the series gave back, from the point @p from on. */
struct ht_fall {
	/** The largest drop, and the highest level that a drop came from. */
	double depth;
	double peak;
};

struct ht_fall ht_floor_fall(const struct ht_floor *floor, size_t from);

/** Its gain between two shares of the time from just before its first rise to the point @p to. */
double ht_floor_gain(const struct ht_floor *floor, size_t to, double first, double last);

/** The first rise after a pause that takes over half of the time of growth; 0 if there is none. */
size_t ht_floor_after_pause(const struct ht_floor *floor);

/**
 * Whether the series climbs beneath its ups and downs: its lowest value is higher in each quarter
 * of its time or of a late part of it, by more than @p slack and than chance explains.
 */
bool ht_floor_drifts(const struct ht_floor *floor, double slack);

/** How many bytes a floor that keeps rising gains in a dump. */
double ht_floor_bytes_per_dump(const struct ht_floor *floor);

#endif
