/**
 * @file
 * Time for deadlines and progress. It never shows in a report of a log.
 */
#ifndef HT_BASE_CLOCK_H
#define HT_BASE_CLOCK_H

/** Seconds on a clock that never steps. */
double ht_clock_seconds(void);

#endif
