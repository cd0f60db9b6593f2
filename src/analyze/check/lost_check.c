/* The rule `lost`: a block that nothing points to fails the check, unless it is suppressed. */
#include "heaptally/analyze/check/check.h"

static bool names_it(const char *pattern, const struct ht_lost *lost)
{
	for (const char *const *function = lost->functions; *function; function++) {
		if (ht_suppression_pattern_matches(pattern, *function))
			return true;
	}
	return ht_suppression_pattern_matches(pattern, lost->type);
}

/** Most firmware has no backtraces, so `leak:` also matches the type and the functions pointed to.
 */
static const struct ht_suppression *find_suppression(struct ht_suppressions *suppressions,
						     const struct ht_stacks *stacks,
						     const struct ht_lost *lost)
{
	const struct ht_suppression *first = ht_suppressions_match(
		suppressions, stacks,
		&(struct ht_leak){ .task = lost->task, .stack = lost->stack });

	ht_vector_for_each(suppression, suppressions) {
		if (suppression->kind != HT_SUPPRESS_LEAK || !names_it(suppression->pattern, lost))
			continue;
		suppression->used = true;
		first = first ?: suppression;
	}
	return first;
}

struct ht_error *ht_lost_check(struct ht_suppressions *suppressions, struct ht_outcomes *outcomes)
{
	const struct ht_lost_findings *findings = &outcomes->findings.lost;
	bool failed = false;
	bool unproven = false;

	if (!findings->graph)
		return NULL;
	ht_vector_for_each(lost, findings) {
		if (lost->reach != HT_REACH_LOST)
			continue;

		const struct ht_suppression *suppression =
			find_suppression(suppressions, outcomes->run->stacks, lost);
		struct ht_outcome outcome = {
			.kind = HT_OUTCOME_LOST,
			.status = suppression ? HT_STATUS_SUPPRESSED : HT_STATUS_FAIL,
			.has_pid = lost->task.pid != HT_PID_UNKNOWN,
			.task = lost->task,
			.site = lost->site.function,
			.stack = suppression ? HT_STACK_EMPTY : lost->stack,
			.first_shown_frame = lost->site.frame_index,
			.lost = { lost, suppression },
		};
		failed |= !suppression && lost->proven;
		unproven |= !suppression && !lost->proven;
		if (lost->proven)
			HT_TRY(ht_outcomes_add(outcomes, outcome));
	}
	if (failed)
		return NULL;
	// The part of a heap that could not be walked may hold lost blocks of its own.
	if (unproven || !outcomes->run->dumps.items[findings->graph->dump].whole)
		return ht_outcomes_add(outcomes, (struct ht_outcome){ HT_OUTCOME_LOST_UNPROVEN,
								      HT_STATUS_INCONCLUSIVE });
	return ht_outcomes_add(outcomes,
			       (struct ht_outcome){ HT_OUTCOME_NONE_LOST, HT_STATUS_PASS });
}
