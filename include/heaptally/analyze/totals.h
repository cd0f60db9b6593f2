/**
 * @file
 * What the readings of a heap's totals tell where no blocks are listed: whether free space keeps
 * falling, how fast, and how long it lasts. They cannot tell who takes it.
 *
 * Ownership: the findings own their array, and borrow from the run.
 */
#ifndef HT_ANALYZE_TOTALS_H
#define HT_ANALYZE_TOTALS_H

#include "heaptally/model/run.h"
#include "heaptally/model/warnings.h"

enum { HT_TOTALS_MIN_READINGS = 4, HT_TOTALS_MAX_POINTS = 64 };

/** In rising order of concern. */
enum ht_totals_verdict {
	HT_TOTALS_TOO_FEW,
	/** It ends within its own ups and downs of where it was before. */
	HT_TOTALS_STEADY,
	/** It grew and stopped. */
	HT_TOTALS_SETTLED,
	HT_TOTALS_UNDECIDED,
	HT_TOTALS_GROWING,
};

/** One heap over one boot. */
struct ht_heap_totals {
	enum ht_totals_verdict verdict;
	size_t reading_count;
	const struct ht_reading *first;
	const struct ht_reading *last;
	/** How many more bytes are taken at the last reading than at the first. */
	int64_t lost_bytes;
	/** NaN unless it is growing, and the last two also if the log has no times. */
	double bytes_per_reading;
	double bytes_per_hour;
	double seconds_until_full;
	/** Whether it stopped growing only because it was full. */
	bool ran_out;
	/** The most that any boot had in use; -1 if that was not printed. */
	int64_t peak_bytes;
	int64_t peak_blocks;
	/** For charts: readings by their number from 1, and the bytes in use. Where only the free
	 * bytes are printed, it is how far they lie below the most that was free. */
	size_t point_count;
	double numbers[HT_TOTALS_MAX_POINTS];
	double bytes[HT_TOTALS_MAX_POINTS];
};

/** A heap has the boot in which it grows, else the last that is long enough, else the longest. */
struct ht_totals {
	HT_VECTOR_OF(struct ht_heap_totals);
};

/** @p ret starts empty, and gets the heaps in the order first printed. */
struct ht_error *ht_totals_judge(const struct ht_run *run, struct ht_totals *ret);
/** The heap of most concern. There must be one. */
const struct ht_heap_totals *ht_totals_worst(const struct ht_totals *totals);
/** Warns of damaged readings, and of a clock that jumps. */
struct ht_error *ht_totals_warn(const struct ht_run *run, struct ht_warnings *warnings);

struct ht_readings {
	HT_VECTOR_OF(const struct ht_reading *);
};

/** The last sound reading of each heap or region in the last boot that has any. */
struct ht_error *ht_totals_latest(const struct ht_run *run, struct ht_readings *ret);

#endif
