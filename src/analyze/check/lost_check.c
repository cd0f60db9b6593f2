/* The rules that one image of memory decides: `lost` and `corrupt-heap`. */
#include "heaptally/analyze/check/check.h"

static bool names_it(const char *pattern, const struct ht_lost *lost)
{
	for (enum ht_clue_kind kind = HT_CLUE_FUNCTION; kind <= HT_CLUE_GLOBAL; kind++) {
		for (const char *const *name = lost->clues[kind]; *name; name++) {
			if (ht_suppression_pattern_matches(pattern, *name))
				return true;
		}
	}
	return ht_suppression_pattern_matches(pattern, lost->type);
}

/** Most firmware has no backtraces, so `leak:` also matches the type and the names pointed to. */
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
			.cause = lost->cause,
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

struct ht_error *ht_corruption_check(const struct ht_run *run, struct ht_outcomes *outcomes)
{
	ht_vector_for_each(dump, &run->dumps) {
		size_t before = outcomes->count;
		for (size_t i = 0; i < dump->problem_count; i++) {
			const struct ht_problem *problem = &dump->problems[i];
			struct ht_outcome outcome = {
				.kind = HT_OUTCOME_HEAP_DAMAGE,
				.status = dump->busy ? HT_STATUS_INCONCLUSIVE : HT_STATUS_FAIL,
				.has_pid = problem->culprit.address &&
					   problem->culprit.pid != HT_PID_UNKNOWN,
				.task.pid = problem->culprit.pid,
				.stack = problem->culprit.stack,
				.damage = { dump, problem },
			};
			// A dangling pointer does no harm until it is used.
			if (problem->kind == HT_PROBLEM_DANGLING)
				continue;
			HT_TRY(ht_stacks_want(run->stacks, outcome.stack));
			HT_TRY(ht_outcomes_add(outcomes, outcome));
		}
		// Later images would only repeat the damage.
		if (outcomes->count > before && !dump->busy)
			break;
	}
	return ht_stacks_name(run->stacks);
}
