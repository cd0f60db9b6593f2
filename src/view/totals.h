/**
 * @file
 * The reports on a log that has only the heaps' totals.
 */
#ifndef HT_VIEW_TOTALS_H
#define HT_VIEW_TOTALS_H

#include "heaptally/analyze/check/check.h"
#include "heaptally/model/result.h"

/** A row for each heap. */
extern const struct ht_column ht_totals_columns[];
/** Fills in the report of `leaks`, whose columns view/leaks.c has. */
void ht_totals_put_report(struct ht_result *report, const struct ht_leak_findings *findings);
/** Fills in the cells of ht_usage_chart(), for the heap of most concern. */
void ht_totals_put_chart(struct ht_result *chart, const struct ht_totals *totals);
void ht_totals_describe_outcome(struct ht_buffer *title, struct ht_buffer *text,
				const struct ht_outcomes *outcomes,
				const struct ht_outcome *outcome);

#endif
