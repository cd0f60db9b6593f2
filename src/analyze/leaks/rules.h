/**
 * @file
 * The rules that give the groups of one boot their verdicts, and the findings made of those.
 */
#ifndef HT_ANALYZE_LEAKS_RULES_H
#define HT_ANALYZE_LEAKS_RULES_H

#include "analyze/leaks/groups.h"

/**
 * Adds @p leak, which has its verdict, reason and trend, with the figures of @p holding. The caller
 * sets its timeline and its site.
 */
struct ht_error *ht_leak_findings_add(struct ht_leak_findings *findings,
				      const struct ht_members *members,
				      const struct ht_holding *holding, struct ht_leak leak);

/** Adds the boot's findings to @p ret: all of them, or with @p suspects_only those. */
struct ht_error *ht_leak_rules_apply(struct ht_members *members, bool suspects_only,
				     struct ht_leak_findings *ret);

/** What was free in a heap at the end of a timeline, by the latest `free`; NaN if unknown. */
double ht_leak_free_bytes(const struct ht_run *run, const struct ht_leak_timeline *timeline,
			  uint16_t heap);

#endif
