/**
 * @file
 * The rules that give the groups of one boot their verdicts, and the findings made of those.
 */
#ifndef HT_ANALYZE_LEAKS_RULES_H
#define HT_ANALYZE_LEAKS_RULES_H

#include "analyze/leaks/groups.h"

/** What a verdict rests on. */
enum ht_ground {
	/** The trend of one task's stack. */
	HT_GROUND_TREND,
	/** The trend of several backtraces that lead through one call. */
	HT_GROUND_SITE_TREND,
	/** The trend of all that a task holds. */
	HT_GROUND_TASK_TREND,
	HT_GROUND_EXITED,
	HT_GROUND_EXITED_AT_START,
	HT_GROUND_EXITED_AFTER_DUMPS,
	HT_GROUND_NOT_LISTED,
	HT_GROUND_MAYBE_TASK,
	/** The owner has exited, but as much from earlier owners was freed in time. */
	HT_GROUND_HANDED_ON,
	/** A trace has only what was allocated while it ran, so one alone says something. */
	HT_GROUND_ONE_TRACE,
};

struct ht_ruling {
	enum ht_leak_verdict verdict;
	enum ht_ground ground;
	const struct ht_holding *holding;
	struct ht_trend trend;
};

/** Adds a finding for the ruling. Its timeline and its site are left to the caller. */
struct ht_error *ht_leak_findings_add(struct ht_leak_findings *findings,
				      const struct ht_members *members,
				      const struct ht_ruling *ruling);

/** Adds the boot's findings to @p ret: all of them, or with @p suspects_only those. */
struct ht_error *ht_leak_rules_apply(struct ht_members *members, bool suspects_only,
				     struct ht_leak_findings *ret);

/** What was free in a heap at the end of a timeline, by the latest `free`; NaN if unknown. */
double ht_leak_free_bytes(const struct ht_run *run, const struct ht_leak_timeline *timeline,
			  uint16_t heap);

#endif
