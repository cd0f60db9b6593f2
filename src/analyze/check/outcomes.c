#include "heaptally/analyze/check/check.h"

const struct ht_outcome_name ht_outcome_names[] = {
	[HT_OUTCOME_HEAP_DAMAGE] = { "corrupt-heap", "damaged heap" },
	[HT_OUTCOME_CRASH] = { "run", "crash" },
	[HT_OUTCOME_REBOOT] = { "run", "reboot" },
	[HT_OUTCOME_CORRUPT_HEAP] = { "run", "corrupt heap" },
	[HT_OUTCOME_WRONG_ELF] = { "run", "wrong ELF" },
	[HT_OUTCOME_NO_WHOLE_DUMP] = { "run", "no whole dump" },
	[HT_OUTCOME_DAMAGED_GROWTH] = { "run", "growth in damaged dumps" },
	[HT_OUTCOME_LEAK] = { "leak" },
	[HT_OUTCOME_TOO_FEW_DUMPS] = { "leak", "too few dumps" },
	[HT_OUTCOME_NO_LEAK] = { "leak", "all tasks" },
	[HT_OUTCOME_LOST] = { "lost" },
	[HT_OUTCOME_LOST_UNPROVEN] = { "lost", "incomplete image" },
	[HT_OUTCOME_NONE_LOST] = { "lost", "all blocks" },
	[HT_OUTCOME_TEST] = { "test" },
	[HT_OUTCOME_NO_TEST] = { "test", "no test" },
	[HT_OUTCOME_OVER_BUDGET] = { "budget" },
	[HT_OUTCOME_BUDGET_UNMATCHED] = { "budget" },
	[HT_OUTCOME_WITHIN_BUDGET] = { "budget" },
	[HT_OUTCOME_STACK_BUDGET] = { "budget" },
	[HT_OUTCOME_OVER_BASELINE] = { "baseline" },
	[HT_OUTCOME_BASELINE_NEEDS_SITES] = { "baseline", "sites" },
	[HT_OUTCOME_BASELINE_NEEDS_TASKS] = { "baseline", "tasks" },
	[HT_OUTCOME_WITHIN_BASELINE] = { "baseline", "heap" },
	[HT_OUTCOME_BASELINE_WRITTEN] = { "baseline", "new baseline" },
	[HT_OUTCOME_CHECKER] = { "lost", "leak checker" },
	[HT_OUTCOME_TOTALS] = { "leak" },
	[HT_OUTCOME_TOTALS_BUDGET] = { "budget" },
};

void ht_outcomes_deinit(struct ht_outcomes *outcomes)
{
	ht_vector_deinit(outcomes);
	ht_leak_findings_deinit(&outcomes->findings);
	ht_test_findings_deinit(&outcomes->tests);
	ht_baseline_deinit(&outcomes->compared);
}

struct ht_error *ht_outcomes_add(struct ht_outcomes *outcomes, struct ht_outcome outcome)
{
	outcomes->counts[outcome.status]++;
	return ht_vector_push(outcomes, outcome);
}

enum ht_status ht_outcomes_verdict(const struct ht_outcomes *outcomes)
{
	if (outcomes->counts[HT_STATUS_FAIL])
		return HT_STATUS_FAIL;
	if (outcomes->counts[HT_STATUS_INCONCLUSIVE] || !outcomes->counts[HT_STATUS_PASS])
		return HT_STATUS_INCONCLUSIVE;
	return HT_STATUS_PASS;
}
