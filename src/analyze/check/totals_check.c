/* The gate on a log that lists no blocks: the leak rule and the budgets, by each heap's totals. */
#include "heaptally/analyze/check/check.h"

bool ht_totals_can_decide(const struct ht_check *check, const struct ht_run *run)
{
	return ht_run_has_only_totals(run) && !check->tests && !check->baseline.count &&
	       !check->writes_baseline;
}

/** The status of a heap whose growth cannot be judged. */
static enum ht_status in_doubt(const struct ht_check *check)
{
	return check->allow_undecided ? HT_STATUS_SUPPRESSED : HT_STATUS_INCONCLUSIVE;
}

static struct ht_error *check_leaks(const struct ht_check *check, const struct ht_totals *totals,
				    struct ht_outcomes *outcomes)
{
	bool any_judged = ht_totals_worst(totals)->verdict != HT_TOTALS_TOO_FEW;
	size_t before = outcomes->counts[HT_STATUS_SUPPRESSED];

	ht_vector_for_each(heap, totals) {
		struct ht_outcome outcome = { HT_OUTCOME_TOTALS, HT_STATUS_PASS, .totals = heap };
		if (heap->verdict == HT_TOTALS_GROWING) {
			// A suppression may be meant for it, but totals have no names to match.
			outcome.missing = check->suppressions.count ? HT_MISSING_WHOLE_DUMP :
								      HT_MISSING_NOTHING;
			outcome.status = outcome.missing ? HT_STATUS_INCONCLUSIVE : HT_STATUS_FAIL;
		} else if (!any_judged) {
			outcome.status = HT_STATUS_INCONCLUSIVE;
		} else if (heap->verdict == HT_TOTALS_TOO_FEW && heap->lost_bytes <= 0) {
			continue;
		} else if (heap->verdict == HT_TOTALS_TOO_FEW ||
			   heap->verdict == HT_TOTALS_UNDECIDED) {
			outcome.status = in_doubt(check);
		}
		HT_TRY(ht_outcomes_add(outcomes, outcome));
	}
	if (outcomes->counts[HT_STATUS_SUPPRESSED] == before)
		return NULL;
	return ht_outcomes_add(outcomes, (struct ht_outcome){ HT_OUTCOME_TOTALS, HT_STATUS_PASS });
}

/** @p peak is -1 if the totals do not tell it. */
static struct ht_error *check_limit(const struct ht_budget_section *section,
				    enum ht_measure measure, int64_t peak,
				    struct ht_outcomes *outcomes)
{
	struct ht_outcome outcome = { HT_OUTCOME_TOTALS_BUDGET, HT_STATUS_INCONCLUSIVE,
				      .budget = { section, section->pattern, measure } };

	if (peak >= 0) {
		outcome.budget.peak.known = true;
		outcome.budget.peak.values[measure] = (uint64_t)peak;
		outcome.status =
			(uint64_t)peak > section->limits[measure] ? HT_STATUS_FAIL : HT_STATUS_PASS;
	}
	return section->has_limit[measure] ? ht_outcomes_add(outcomes, outcome) : NULL;
}

/** A section for all heaps together is judged only if there is one: readings may overlap. */
static struct ht_error *check_section(const struct ht_budget_section *section,
				      const struct ht_totals *totals, struct ht_outcomes *outcomes)
{
	ht_scoped(ht_patterns) pattern = { 0 };
	int64_t bytes = -1;
	int64_t blocks = -1;

	HT_TRY(ht_patterns_add(&pattern, ht_span_of(section->pattern ?: "*")));
	ht_vector_for_each(heap, totals) {
		if (section->is_task || (!section->pattern && totals->count > 1) ||
		    !ht_patterns_match(&pattern, heap->first->stat.name ?: "?"))
			continue;
		bytes = HT_MAX(bytes, heap->peak_bytes);
		blocks = HT_MAX(blocks, heap->peak_blocks);
	}
	HT_TRY(check_limit(section, HT_MEASURE_BYTES, bytes, outcomes));
	return check_limit(section, HT_MEASURE_BLOCKS, blocks, outcomes);
}

struct ht_error *ht_totals_check(const struct ht_check *check, struct ht_warnings *warnings,
				 struct ht_outcomes *outcomes)
{
	const struct ht_run *run = outcomes->run;
	struct ht_totals *totals = &outcomes->findings.totals;

	if (!ht_run_has_only_totals(run))
		return NULL;
	if (!check->leaks)
		HT_TRY(ht_totals_judge(run, totals));
	HT_TRY(ht_totals_warn(run, warnings));
	HT_TRY(ht_warn(warnings, "totals-only",
		       "the log lists no blocks, so each heap is judged by its totals alone"));
	if (check->leaks)
		HT_TRY(check_leaks(check, totals, outcomes));
	ht_vector_for_each(section, &check->budget) {
		HT_TRY(check_section(section, totals, outcomes));
		if (section->stack_percent > 0)
			HT_TRY(ht_budget_check_stacks(section, run, outcomes));
	}
	return NULL;
}
