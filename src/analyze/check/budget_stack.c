/* The stack limit of a budget's task section, held against the figures of the task lists. */
#include "heaptally/analyze/check/check.h"

static double used_percent(const struct ht_task *task)
{
	return 100.0 * (double)task->stack_used_bytes / (double)task->stack_bytes;
}

/** A stack's high-water mark only rises, so damage matters only after its last intact figure. */
static bool lost_last_figure(const struct ht_run *run, const struct ht_task *task)
{
	size_t next = task->last_listing + 1;

	return task->stack_listing < task->last_listing ||
	       (next < run->listings.count && run->listings.items[next].boot == task->boot &&
		run->listings.items[next].extent == HT_LISTING_DAMAGED);
}

static struct ht_outcome judge_task(const struct ht_budget_section *section,
				    const struct ht_run *run, const struct ht_task *task)
{
	struct ht_outcome outcome = { HT_OUTCOME_STACK_BUDGET, HT_STATUS_PASS, .has_pid = true,
				      .task = { task->pid, task->name },
				      .budget = { section, .stack_user = task } };

	if (task->has_stack_use && used_percent(task) > section->stack_percent)
		outcome.status = HT_STATUS_FAIL;
	else if (!task->has_stack_use || lost_last_figure(run, task))
		outcome.status = HT_STATUS_INCONCLUSIVE;
	return outcome;
}

struct ht_error *ht_budget_check_stacks(const struct ht_budget_section *section,
					const struct ht_run *run, struct ht_outcomes *outcomes)
{
	struct ht_outcome summary = { HT_OUTCOME_STACK_BUDGET, HT_STATUS_INCONCLUSIVE,
				      .budget = { section, section->pattern } };
	const struct ht_task **fullest = &summary.budget.stack_user;
	ht_scoped(ht_patterns) pattern = { 0 };
	size_t before = outcomes->count;
	bool has_figures = false;

	HT_TRY(ht_patterns_add(&pattern, ht_span_of(section->pattern)));
	ht_vector_for_each(task, &run->tasks)
		has_figures |= task->has_stack_use;
	ht_vector_for_each(task, &run->tasks) {
		if (!has_figures || !ht_patterns_match(&pattern, task->name))
			continue;
		struct ht_outcome outcome = judge_task(section, run, task);
		summary.budget.matches++;
		if (outcome.status != HT_STATUS_PASS)
			HT_TRY(ht_outcomes_add(outcomes, outcome));
		else if (!*fullest || used_percent(task) > used_percent(*fullest))
			*fullest = task;
	}
	if (*fullest)
		summary.status = HT_STATUS_PASS;
	else if (!has_figures)
		summary.missing = HT_MISSING_TASK_LIST;
	return outcomes->count > before ? NULL : ht_outcomes_add(outcomes, summary);
}
