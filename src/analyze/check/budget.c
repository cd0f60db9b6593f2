#include <string.h>

#include "heaptally/analyze/check/check.h"

static void raise_peak(struct ht_peak *peak, struct ht_amount amount, size_t dump)
{
	uint64_t values[] = {
		[HT_MEASURE_BYTES] = amount.weight, [HT_MEASURE_BLOCKS] = amount.count
	};

	for (size_t i = 0; i < HT_MEASURE_COUNT; i++) {
		if (!peak->known || values[i] > peak->values[i]) {
			peak->values[i] = values[i];
			peak->dumps[i] = dump;
		}
	}
	peak->known = true;
}

/** The rows that a damaged dump lost may be anyone's, so what its footers count is added. */
static void note_amount(struct ht_peaks *peaks, struct ht_amount amount, const struct ht_dump *dump,
			bool owns_lost_rows)
{
	// If both figures of a footer exceed the rows', rows were lost and the footer is right.
	bool sure = dump->whole || (owns_lost_rows && dump->has_footers && dump->missing.count);

	ht_amount_add(&amount, dump->missing);
	if (dump->whole || dump->kind == HT_DUMP_USED)
		raise_peak(sure ? &peaks->sure : &peaks->damaged, amount, dump->index);
}

struct ht_error *ht_budget_note(struct ht_budget *budget, const struct ht_snapshot *snapshot)
{
	const struct ht_profile *profile = snapshot->profile;
	ht_cleanup_free struct ht_amount *sums =
		ht_new_array(struct ht_amount, profile->labels.count);

	if (!sums)
		return &ht_out_of_memory;
	ht_vector_for_each(share, &profile->shares)
		ht_amount_add(&sums[share->label], share->amount);
	for (size_t i = 0; i < profile->labels.count; i++) {
		int32_t pid = profile->labels.items[i].pid;
		int64_t key[] = { snapshot->dump.boot, pid };
		uint32_t id = 0;
		if (pid < 0)
			continue;
		HT_TRY(ht_intern_add(&budget->task_ids, key, sizeof(key), &id));
		if (id == budget->tasks.count)
			HT_TRY(ht_vector_push(&budget->tasks, (struct ht_task_peak){ .pid = pid }));
		note_amount(&budget->tasks.items[id].peaks, sums[i], &snapshot->dump, false);
	}
	return NULL;
}

/** The state of one section while it is checked against each task or heap that it matches. */
struct section_check {
	struct ht_outcomes *outcomes;
	/** The evidence for a pass: the highest peak so far, and the number of matches. */
	struct ht_budget_evidence seen;
	bool exceeded;
};

/** Adds a copy of @p outcome, which names the task or heap, for each limit that is exceeded. */
static struct ht_error *check_limits(struct section_check *check, const struct ht_peaks *peaks,
				     struct ht_outcome outcome)
{
	const struct ht_budget_section *section = check->seen.section;
	enum ht_missing missing = outcome.missing;

	outcome.kind = HT_OUTCOME_OVER_BUDGET;
	outcome.budget.section = section;
	for (enum ht_measure i = 0; i < HT_MEASURE_COUNT; i++) {
		bool is_sure = peaks->sure.values[i] > section->limits[i];
		outcome.budget.measure = i;
		outcome.budget.peak = is_sure ? peaks->sure : peaks->damaged;
		if (!section->has_limit[i] || outcome.budget.peak.values[i] <= section->limits[i])
			continue;
		outcome.missing = is_sure ? missing : HT_MISSING_WHOLE_DUMP;
		outcome.status = outcome.missing ? HT_STATUS_INCONCLUSIVE : HT_STATUS_FAIL;
		check->exceeded = true;
		HT_TRY(ht_outcomes_add(check->outcomes, outcome));
	}
	return NULL;
}

static struct ht_error *check_match(struct section_check *check, const struct ht_peaks *peaks,
				    struct ht_outcome outcome)
{
	uint64_t *highest = check->seen.peak.values;

	check->seen.matches += peaks->sure.known;
	for (size_t i = 0; i < HT_MEASURE_COUNT; i++)
		highest[i] = HT_MAX(highest[i], peaks->sure.values[i]);
	return check_limits(check, peaks, outcome);
}

static struct ht_error *check_all_heaps(struct section_check *check, const struct ht_run *run)
{
	struct ht_peaks peaks = { 0 };
	bool has_pools = false;

	// A footer also counts the blocks that pools are carved from, and the total does not.
	ht_vector_for_each(dump, &run->dumps) {
		uint64_t listed = 0;
		for (size_t i = 0; i < dump->heap_count; i++)
			listed += dump->heaps[i].listed.count;
		has_pools |= listed != dump->total.count;
	}
	ht_vector_for_each(dump, &run->dumps)
		note_amount(&peaks, dump->total, dump, !has_pools);
	return check_match(check, &peaks, (struct ht_outcome){ 0 });
}

struct named_peaks {
	const char *name;
	struct ht_peaks peaks;
};

static struct ht_error *check_named_heaps(struct section_check *check, const struct ht_run *run,
					  const struct ht_patterns *pattern)
{
	ht_scoped(ht_intern) names = { 0 };
	ht_scoped_vector(struct named_peaks) heaps = { 0 };

	ht_vector_for_each(dump, &run->dumps) {
		for (size_t i = 0; i < dump->heap_count; i++) {
			const char *name = dump->heaps[i].name;
			uint32_t id = 0;
			if (!ht_patterns_match(pattern, name))
				continue;
			HT_TRY(ht_intern_add(&names, name, strlen(name), &id));
			if (id >= heaps.count)
				HT_TRY(ht_vector_push(&heaps, (struct named_peaks){ name }));
			note_amount(&heaps.items[id].peaks, dump->heaps[i].listed, dump,
				    dump->heap_count == 1);
		}
	}
	ht_vector_for_each(heap, &heaps)
		HT_TRY(check_match(check, &heap->peaks,
				   (struct ht_outcome){ .budget.name = heap->name }));
	return NULL;
}

/** Whether the owner started after the boot's last task list: its name is then unknown. */
static bool is_newer_than_task_list(const struct ht_run *run, size_t dump, int32_t pid)
{
	const struct ht_dump *at = &run->dumps.items[dump];
	bool listed_any = false;

	ht_vector_for_each(task, &run->tasks) {
		if (task->boot != at->boot)
			continue;
		if (task->pid >= pid || task->last_listing >= at->listings_before)
			return false;
		listed_any = true;
	}
	return listed_any;
}

static struct ht_error *check_tasks(struct section_check *check, const struct ht_budget *budget,
				    const struct ht_run *run, const struct ht_patterns *pattern)
{
	bool takes_all = strcmp(check->seen.section->pattern, "*") == 0;
	ht_scoped(ht_snapshot) at_peak = { .dump.index = SIZE_MAX };

	ht_vector_for_each(owner, &budget->tasks) {
		const struct ht_peaks *peaks = &owner->peaks;
		size_t dump =
			(peaks->sure.known ? peaks->sure : peaks->damaged).dumps[HT_MEASURE_BYTES];
		if (at_peak.dump.index != dump) {
			at_peak.dump = run->dumps.items[dump];
			HT_TRY(ht_run_name_tasks(run, &at_peak));
		}
		struct ht_label listed = ht_snapshot_task(&at_peak, owner->pid);
		struct ht_outcome outcome = { .has_pid = true, .task = listed };
		if (!listed.name)
			outcome.task = ht_run_exited_task(run, at_peak.dump.boot, owner->pid);
		if (takes_all || ht_patterns_match(pattern, outcome.task.name)) {
			HT_TRY(check_match(check, peaks, outcome));
		} else if (!listed.name && is_newer_than_task_list(run, dump, owner->pid)) {
			outcome.missing = HT_MISSING_TASK_LIST;
			HT_TRY(check_limits(check, peaks, outcome));
		}
	}
	// A task that is listed but owns no block is a match too: it holds nothing.
	ht_vector_for_each(task, &run->tasks) {
		if (!check->seen.matches && budget->tasks.count &&
		    ht_patterns_match(pattern, task->name))
			check->seen.matches++;
	}
	return NULL;
}

static struct ht_error *check_section(const struct ht_budget *budget,
				      const struct ht_budget_section *section,
				      const struct ht_run *run, struct ht_outcomes *outcomes)
{
	struct section_check check = { outcomes, { section, section->pattern } };
	ht_scoped(ht_patterns) pattern = { 0 };

	if (!section->pattern) {
		HT_TRY(check_all_heaps(&check, run));
	} else {
		HT_TRY(ht_patterns_add(&pattern, ht_span_of(section->pattern)));
		HT_TRY(section->is_task ? check_tasks(&check, budget, run, &pattern) :
					  check_named_heaps(&check, run, &pattern));
	}
	if (check.exceeded)
		return NULL;

	struct ht_outcome outcome = { HT_OUTCOME_WITHIN_BUDGET, HT_STATUS_PASS,
				      .budget = check.seen };
	if (!check.seen.matches) {
		outcome.kind = HT_OUTCOME_BUDGET_UNMATCHED;
		outcome.status = HT_STATUS_INCONCLUSIVE;
		if (section->is_task && budget->tasks.count == 0)
			outcome.missing = HT_MISSING_OWNERS;
		else if (section->is_task && run->listings.count == 0)
			outcome.missing = HT_MISSING_TASK_LIST;
	}
	return ht_outcomes_add(outcomes, outcome);
}

struct ht_error *ht_budget_check(const struct ht_budget *budget, const struct ht_run *run,
				 struct ht_outcomes *outcomes)
{
	ht_vector_for_each(section, budget) {
		if (section->has_limit[HT_MEASURE_BYTES] || section->has_limit[HT_MEASURE_BLOCKS])
			HT_TRY(check_section(budget, section, run, outcomes));
		if (section->stack_percent > 0)
			HT_TRY(ht_budget_check_stacks(section, run, outcomes));
	}
	return NULL;
}
