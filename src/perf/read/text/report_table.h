/**
 * @file
 * One event's rows of a report, and the way from their rounded figures to samples and weights.
 */
#ifndef HT_PERF_READ_TEXT_REPORT_TABLE_H
#define HT_PERF_READ_TEXT_REPORT_TABLE_H

#include "heaptally/model/recording.h"

struct ht_report_row {
	uint32_t location;
	uint32_t label;
	double self_percent;
	double children_percent;
	/** The Samples and Period cells, where the table has them. */
	struct ht_amount self;
};

struct ht_report_table {
	HT_VECTOR_OF(struct ht_report_row);
	bool has_percents;
	bool has_children;
	bool has_samples;
	bool has_periods;
	/** The sum of the event's periods, from the heading; 0 if unknown. */
	uint64_t event_count;
	/** The bounds of the heading's rounded number of samples; 0 if unknown. */
	uint64_t least_samples;
	uint64_t most_samples;
};

/** Adds the rows to @p recording, whose chosen event they are of. */
struct ht_error *ht_report_table_add(struct ht_report_table *table, struct ht_recording *recording);

#endif
