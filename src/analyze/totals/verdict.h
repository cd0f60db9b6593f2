/**
 * @file
 * The verdict on one heap's readings in one boot.
 */
#ifndef HT_ANALYZE_TOTALS_VERDICT_H
#define HT_ANALYZE_TOTALS_VERDICT_H

#include "heaptally/analyze/totals.h"

/** There is at least one reading. @p had_failure: an allocation failed in their boot. */
struct ht_error *ht_totals_judge_boot(const struct ht_readings *readings, bool had_failure,
				      struct ht_heap_totals *ret);

#endif
