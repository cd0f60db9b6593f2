/* Compares a dump with a baseline, as finely as both allow: by site, else by task. */
#include <string.h>

#include "heaptally/analyze/check/check.h"

struct sides {
	struct ht_outcomes *outcomes;
	const struct ht_wrappers *wrappers;
	/** What all outcomes share: the tolerance, and how finely the sides are compared. */
	struct ht_baseline_evidence basis;
	/** Each has an entry for all that either side has, in the same order, the heap's first. */
	struct ht_baseline old;
	struct ht_baseline *now;
	/** The names of the tasks that have a finding; "" for the heap. */
	struct ht_intern blamed;
	/** The dump that is compared, and a damaged one after it; else NULL. */
	const struct ht_dump *dump;
	const struct ht_dump *damaged;
};

static void sides_deinit(struct sides *sides)
{
	ht_baseline_deinit(&sides->old);
	ht_intern_deinit(&sides->blamed);
}

/**
 * The name that a task of the baseline has now. One that is gone may have lost a byte of its name,
 * or its row in the task list; the unnamed tasks then hold about as much more.
 */
static const char *follow_task(const struct ht_baseline *old, const struct ht_baseline *now,
			       const char *task)
{
	const struct ht_baseline_entry *was = ht_baseline_find(old, task, NULL);
	const struct ht_baseline_entry *unnamed = ht_baseline_find(now, HT_BASELINE_UNNAMED, NULL);
	const struct ht_baseline_entry *before = ht_baseline_find(old, HT_BASELINE_UNNAMED, NULL);

	if (!was || ht_baseline_find(now, task, NULL))
		return task;
	ht_vector_for_each(entry, now) {
		if (entry->task && !entry->site && ht_one_byte_apart(entry->task, task) &&
		    !ht_baseline_find(old, entry->task, NULL))
			return entry->task;
	}
	return unnamed && unnamed->amount.weight >= (before ? before->amount.weight : 0) +
							    was->amount.weight / 2 ?
		       HT_BASELINE_UNNAMED :
		       task;
}

/** Adds the entries of @p from, which is @p present or else the baseline. */
static struct ht_error *add_side(struct sides *sides, const struct ht_baseline *from,
				 const struct ht_baseline *present)
{
	bool is_old = from != present;

	ht_vector_for_each(entry, from) {
		const char *task = entry->task;
		if (task && !sides->basis.by_task)
			task = HT_BASELINE_UNNAMED;
		else if (task && is_old)
			task = follow_task(from, present, task);
		struct ht_baseline_entry *old = NULL;
		struct ht_baseline_entry *now = NULL;
		if (entry->site ? !sides->basis.by_site : entry->task && !sides->basis.by_task)
			continue;
		HT_TRY(ht_baseline_entry(&sides->old, task, entry->site, &old));
		HT_TRY(ht_baseline_entry(sides->now, task, entry->site, &now));
		ht_amount_add(is_old ? &old->amount : &now->amount, entry->amount);
		if (entry->stack_bytes > now->stack_bytes) {
			now->stack = entry->stack;
			now->stack_bytes = entry->stack_bytes;
			now->command = entry->command;
		}
	}
	return NULL;
}

/** Takes a new site as renamed if a site of the same task is gone that held as much. */
static void follow_renaming(struct sides *sides, size_t index)
{
	const struct ht_baseline_entry *now = &sides->now->items[index];
	struct ht_tolerance tolerance = sides->basis.tolerance;

	for (size_t i = 0; i < sides->old.count; i++) {
		struct ht_baseline_entry *old = &sides->old.items[i];
		if (old->site && sides->now->items[i].task == now->task &&
		    sides->now->items[i].amount.count == 0 &&
		    old->amount.count == now->amount.count &&
		    !ht_tolerance_exceeded(now->amount.weight, old->amount.weight, tolerance) &&
		    !ht_tolerance_exceeded(old->amount.weight, now->amount.weight, tolerance)) {
			sides->old.items[index].amount = old->amount;
			old->amount = (struct ht_amount){ 0 };
			return;
		}
	}
}

/** Whether a damaged last dump shows that the heap changed the other way since the compared one. */
static bool is_outdated(const struct sides *sides, enum ht_status status)
{
	if (!sides->damaged ||
	    (status == HT_STATUS_PASS && sides->outcomes->counts[HT_STATUS_INCONCLUSIVE]))
		return false;
	uint64_t compared = sides->dump->total.weight;
	uint64_t last = sides->damaged->total.weight + sides->damaged->missing.weight;
	struct ht_tolerance slack = { 0, sides->basis.tolerance.bytes };

	return status == HT_STATUS_PASS ?
		       ht_tolerance_exceeded(last, compared, slack) :
		       sides->damaged->has_footers && ht_tolerance_exceeded(compared, last, slack);
}

/** Whether the entry may be over only by blocks that lost their backtraces, and so their sites. */
static bool holds_lost_backtraces(const struct sides *sides, size_t index)
{
	const struct ht_baseline_entry *now = &sides->now->items[index];

	return now->site && strcmp(now->site, HT_BASELINE_NO_BACKTRACE) == 0 &&
	       sides->dump->lost_backtraces > 0 &&
	       now->amount.count <=
		       sides->old.items[index].amount.count + sides->dump->lost_backtraces;
}

/** Adds an outcome about the entry at @p index. */
static struct ht_error *add_outcome(const struct sides *sides, size_t index,
				    enum ht_outcome_kind kind, enum ht_status status)
{
	const struct ht_baseline_entry *now = &sides->now->items[index];
	struct ht_site site =
		ht_site_find(sides->outcomes->run->stacks, sides->wrappers, now->stack);
	struct ht_outcome outcome = {
		.kind = kind,
		.status = status,
		.task.name = ht_baseline_is_named(now->task) ? now->task : now->command,
		.task.from_command = now->command && !ht_baseline_is_named(now->task),
		.site = ht_baseline_is_named(now->site) ? now->site : NULL,
		.stack = now->stack,
		.first_shown_frame = site.frame_index,
		.baseline = sides->basis,
	};

	if (status != HT_STATUS_INCONCLUSIVE &&
	    (is_outdated(sides, status) || holds_lost_backtraces(sides, index))) {
		outcome.status = HT_STATUS_INCONCLUSIVE;
		outcome.missing = HT_MISSING_WHOLE_DUMP;
	}
	outcome.baseline.now = *now;
	outcome.baseline.old = sides->old.items[index].amount;
	return ht_outcomes_add(sides->outcomes, outcome);
}

/** A task is blamed as a whole only if none of its sites is. */
static struct ht_error *check_entries(struct sides *sides, bool sites)
{
	for (size_t i = 0; i < sides->now->count; i++) {
		const struct ht_baseline_entry *now = &sides->now->items[i];
		const struct ht_amount *old = &sides->old.items[i].amount;
		const char *task = now->task ? now->task : "";
		uint32_t id = 0;
		if (sites != (now->site != NULL) ||
		    (!sites && ht_intern_find(&sides->blamed, task, strlen(task), &id)))
			continue;
		if (sites && old->count == 0 && now->amount.count)
			follow_renaming(sides, i);
		if (!ht_tolerance_exceeded(now->amount.weight, old->weight, sides->basis.tolerance))
			continue;
		HT_TRY(ht_intern_add(&sides->blamed, task, strlen(task), &id));
		HT_TRY(add_outcome(sides, i, HT_OUTCOME_OVER_BASELINE, HT_STATUS_FAIL));
	}
	return NULL;
}

static void find_dumps(struct sides *sides, const struct ht_run *run)
{
	for (size_t i = run->dumps.count; i-- > 0 && !sides->dump;) {
		const struct ht_dump *dump = &run->dumps.items[i];
		if (dump->whole)
			sides->dump = dump;
		else if (dump->kind == HT_DUMP_USED && !sides->damaged)
			sides->damaged = dump;
	}
}

struct ht_error *ht_baseline_check(const struct ht_baseline *old, const struct ht_baseline *now,
				   const struct ht_wrappers *wrappers, struct ht_outcomes *outcomes)
{
	bool wants_sites = ht_baseline_has_names(old, true);
	bool wants_tasks = ht_baseline_has_names(old, false);
	ht_scoped(sides) sides = { outcomes, wrappers, .now = &outcomes->compared };
	struct ht_baseline_entry *heap = NULL;

	find_dumps(&sides, outcomes->run);
	sides.basis.tolerance = old->tolerance;
	sides.basis.by_task = wants_tasks && ht_baseline_has_names(now, false);
	sides.basis.by_site = wants_sites && ht_baseline_has_names(now, true);
	HT_TRY(ht_baseline_entry(&sides.old, NULL, NULL, &heap));
	HT_TRY(ht_baseline_entry(sides.now, NULL, NULL, &heap));
	HT_TRY(add_side(&sides, now, now));
	HT_TRY(add_side(&sides, old, now));
	HT_TRY(check_entries(&sides, true));
	HT_TRY(check_entries(&sides, false));
	if (wants_sites && !sides.basis.by_site)
		return add_outcome(&sides, 0, HT_OUTCOME_BASELINE_NEEDS_SITES,
				   HT_STATUS_INCONCLUSIVE);
	if (wants_tasks && !sides.basis.by_task && !sides.basis.by_site)
		return add_outcome(&sides, 0, HT_OUTCOME_BASELINE_NEEDS_TASKS,
				   HT_STATUS_INCONCLUSIVE);
	if (ht_intern_count(&sides.blamed))
		return NULL;
	return add_outcome(&sides, 0, HT_OUTCOME_WITHIN_BASELINE, HT_STATUS_PASS);
}
