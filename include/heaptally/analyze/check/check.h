/**
 * @file
 * The gate for CI: the leak rules, budgets and a baseline, run on a log as it streams by.
 *
 * It never passes on no evidence: what cannot be checked is an inconclusive outcome.
 * Fill in what is to be checked, offer it the dumps, then run it.
 */
#ifndef HT_ANALYZE_CHECK_CHECK_H
#define HT_ANALYZE_CHECK_CHECK_H

#include "heaptally/analyze/check/outcomes.h"

/** A new baseline takes the most of so many last dumps, since some blocks come and go. */
enum { HT_BASELINE_DUMPS = 3 };

struct ht_check {
	/** Owned; NULL leaves the leak rules out. */
	struct ht_leaks *leaks;
	struct ht_suppressions suppressions;
	struct ht_budget budget;
	/** Empty if there is none to compare with. */
	struct ht_baseline baseline;

	/** The last whole dumps of the last boot that has any, the latest first. */
	struct ht_snapshot recent[HT_BASELINE_DUMPS];
	size_t recent_count;
};

void ht_check_deinit(struct ht_check *check);

/** Takes the next snapshot, which needs the profile, and for the leak rules the blocks. */
struct ht_error *ht_check_offer(void *check, const struct ht_run *run,
				struct ht_snapshot *snapshot);

struct ht_error *ht_check_run(struct ht_check *check, const struct ht_run *run,
			      const struct ht_leak_options *naming, struct ht_warnings *warnings,
			      struct ht_outcomes *ret);

/** Leaves @p ret empty, and warns, if the @p outcomes of ht_check_run() spoil the run. */
struct ht_error *ht_check_new_baseline(struct ht_check *check, const struct ht_outcomes *outcomes,
				       const struct ht_leak_options *naming,
				       struct ht_warnings *warnings, struct ht_baseline *ret);

#endif
