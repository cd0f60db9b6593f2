/**
 * @file
 * The report and the warnings of the `leaks` command.
 */
#ifndef HT_VIEW_LEAKS_H
#define HT_VIEW_LEAKS_H

#include "heaptally/analyze/leaks/leaks.h"
#include "heaptally/model/result.h"

/** Warns of dumps that were left out, and of too few. Call it once, when the log has ended. */
struct ht_error *ht_leak_findings_warn(const struct ht_leak_findings *findings,
				       struct ht_warnings *warnings);

/** The report of the `leaks` command, with up to @p top rows in each table. */
struct ht_error *ht_leak_findings_result(const struct ht_leak_findings *findings, size_t top,
					 struct ht_result **ret);

#endif
