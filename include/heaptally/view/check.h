/**
 * @file
 * The report of the `check` command.
 */
#ifndef HT_VIEW_CHECK_H
#define HT_VIEW_CHECK_H

#include "heaptally/analyze/check/outcomes.h"
#include "heaptally/model/result.h"

/** People see up to @p top outcomes of each status. */
struct ht_error *ht_outcomes_result(const struct ht_outcomes *outcomes, size_t top,
				    struct ht_result **ret);

#endif
