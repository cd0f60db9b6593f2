/* Compares a dump with a baseline, as finely as both allow: by site, else by task. */
#include <string.h>

#include "heaptally/analyze/check/baseline.h"
#include "heaptally/analyze/site.h"
#include "heaptally/base/number.h"

/** Both sides, with an entry for all that either has, in the same order. */
struct sides {
	const struct ht_baseline_comparison *comparison;
	bool by_task;
	bool by_site;
	struct ht_baseline old;
	struct ht_baseline now;
	/** The names of the tasks that have a finding. */
	struct ht_intern blamed;
	size_t findings;
};

static void sides_deinit(struct sides *sides)
{
	ht_baseline_deinit(&sides->old);
	ht_baseline_deinit(&sides->now);
	ht_intern_deinit(&sides->blamed);
}

static bool is_named(const char *name)
{
	return name && strcmp(name, HT_BASELINE_UNNAMED) != 0 &&
	       strcmp(name, HT_BASELINE_NO_BACKTRACE) != 0;
}

static bool has_task_names(const struct ht_baseline *baseline)
{
	ht_vector_for_each(entry, baseline) {
		if (is_named(entry->task))
			return true;
	}
	return false;
}

static struct ht_error *add_side(struct sides *sides, const struct ht_baseline *from, bool is_old)
{
	ht_vector_for_each(entry, from) {
		const char *task =
			entry->task && !sides->by_task ? HT_BASELINE_UNNAMED : entry->task;
		struct ht_baseline_entry *old = NULL;
		struct ht_baseline_entry *now = NULL;
		if (entry->site ? !sides->by_site : entry->task && !sides->by_task)
			continue;
		HT_TRY(ht_baseline_entry(&sides->old, task, entry->site, &old));
		HT_TRY(ht_baseline_entry(&sides->now, task, entry->site, &now));
		ht_amount_add(is_old ? &old->amount : &now->amount, entry->amount);
		if (entry->stack_bytes > now->stack_bytes) {
			now->stack = entry->stack;
			now->stack_bytes = entry->stack_bytes;
		}
	}
	return NULL;
}

/** A new site takes the place of one of its task that is gone and held the same: a renaming. */
static void follow_renaming(struct sides *sides, size_t index)
{
	const struct ht_baseline_entry *now = &sides->now.items[index];
	struct ht_tolerance tolerance = sides->comparison->tolerance;

	for (size_t i = 0; i < sides->old.count; i++) {
		struct ht_baseline_entry *old = &sides->old.items[i];
		if (old->site && sides->now.items[i].task == now->task &&
		    sides->now.items[i].amount.count == 0 &&
		    old->amount.count == now->amount.count &&
		    !ht_tolerance_exceeded(now->amount.weight, old->amount.weight, tolerance) &&
		    !ht_tolerance_exceeded(old->amount.weight, now->amount.weight, tolerance)) {
			sides->old.items[index].amount = old->amount;
			old->amount = (struct ht_amount){ 0 };
			return;
		}
	}
}

static void add_title(struct ht_buffer *title, const struct sides *sides,
		      const struct ht_baseline_entry *entry)
{
	const char *task = is_named(entry->task) ? entry->task : "unnamed tasks";

	if (!entry->task)
		ht_buffer_add_text(title, "heap");
	else if (!entry->site)
		ht_buffer_printf(title, "%s%s", is_named(entry->task) ? "task " : "", task);
	else
		ht_buffer_printf(title, "%s%s%s", sides->by_task ? task : "",
				 sides->by_task ? ": " : "", entry->site);
}

static void add_amount(struct ht_buffer *text, struct ht_amount amount)
{
	ht_buffer_printf(text, "%s bytes in %s block%s", ht_grouped((int64_t)amount.weight).text,
			 ht_grouped((int64_t)amount.count).text, ht_plural(amount.count));
}

static struct ht_error *add_finding(struct sides *sides, size_t index, struct ht_outcomes *outcomes)
{
	const struct ht_baseline_comparison *comparison = sides->comparison;
	const struct ht_baseline_entry *now = &sides->now.items[index];
	struct ht_amount old = sides->old.items[index].amount;
	ht_scoped(ht_buffer) title = { 0 };
	ht_scoped(ht_buffer) text = { 0 };

	add_title(&title, sides, now);
	ht_buffer_add_text(&text, "Holds ");
	add_amount(&text, now->amount);
	if (old.count) {
		ht_buffer_printf(&text, ", %s more than the baseline's ",
				 ht_grouped((int64_t)(now->amount.weight - old.weight)).text);
		add_amount(&text, old);
	} else {
		ht_buffer_add_text(&text, ", and nothing in the baseline");
	}

	struct ht_outcome outcome = {
		.rule = "baseline",
		.status = HT_STATUS_FAIL,
		.title = ht_buffer_text(&title),
		.task_name = is_named(now->task) ? now->task : NULL,
		.site = is_named(now->site) ? now->site : NULL,
		.stack = now->stack,
		.first_shown_frame =
			ht_site_find(comparison->stacks, comparison->wrappers, now->stack)
				.frame_index,
	};
	HT_TRY(ht_buffer_check(&title));
	HT_TRY(ht_buffer_check(&text));
	sides->findings++;
	return ht_outcomes_add(outcomes, outcome, "%s.", ht_buffer_text(&text));
}

/** A task is blamed as a whole only if none of its sites is. */
static struct ht_error *check_entries(struct sides *sides, bool sites, struct ht_outcomes *outcomes)
{
	for (size_t i = 0; i < sides->now.count; i++) {
		const struct ht_baseline_entry *now = &sides->now.items[i];
		const struct ht_amount *old = &sides->old.items[i].amount;
		const char *task = now->task ? now->task : "";
		uint32_t id = 0;
		if (sites != (now->site != NULL) ||
		    (!sites && ht_intern_find(&sides->blamed, task, strlen(task), &id)))
			continue;
		if (sites && old->count == 0 && now->amount.count)
			follow_renaming(sides, i);
		if (!ht_tolerance_exceeded(now->amount.weight, old->weight,
					   sides->comparison->tolerance))
			continue;
		HT_TRY(ht_intern_add(&sides->blamed, task, strlen(task), &id));
		HT_TRY(add_finding(sides, i, outcomes));
	}
	return NULL;
}

static struct ht_error *add_pass(struct sides *sides, struct ht_outcomes *outcomes)
{
	struct ht_baseline_entry *old = NULL;
	struct ht_baseline_entry *now = NULL;
	ht_scoped(ht_buffer) tolerance = { 0 };

	HT_TRY(ht_baseline_entry(&sides->old, NULL, NULL, &old));
	HT_TRY(ht_baseline_entry(&sides->now, NULL, NULL, &now));
	ht_tolerance_add(&tolerance, sides->comparison->tolerance);
	HT_TRY(ht_buffer_check(&tolerance));
	return ht_outcomes_add(outcomes, (struct ht_outcome){ "baseline", HT_STATUS_PASS, "heap" },
			       "Holds %s bytes against %s; %s grew by more than %s.",
			       ht_grouped((int64_t)now->amount.weight).text,
			       ht_grouped((int64_t)old->amount.weight).text,
			       sides->by_site ? "no site" :
			       sides->by_task ? "no task" :
						"nothing",
			       ht_buffer_text(&tolerance));
}

struct ht_error *ht_baseline_check(const struct ht_baseline_comparison *comparison,
				   struct ht_outcomes *outcomes)
{
	bool wants_sites = ht_baseline_has_sites(comparison->old);
	bool wants_tasks = has_task_names(comparison->old);
	ht_scoped(sides) sides = {
		.comparison = comparison,
		.by_task = wants_tasks && has_task_names(comparison->now),
		.by_site = wants_sites && ht_baseline_has_sites(comparison->now),
	};

	HT_TRY(add_side(&sides, comparison->now, false));
	HT_TRY(add_side(&sides, comparison->old, true));
	HT_TRY(check_entries(&sides, true, outcomes));
	HT_TRY(check_entries(&sides, false, outcomes));
	if (wants_sites && !sides.by_site)
		return ht_outcomes_add(
			outcomes,
			(struct ht_outcome){ "baseline", HT_STATUS_INCONCLUSIVE, "sites" },
			"The baseline is by function, which takes backtraces in the log, and the "
			"ELF of this build (-e).");
	if (wants_tasks && !sides.by_task && !sides.by_site)
		return ht_outcomes_add(
			outcomes,
			(struct ht_outcome){ "baseline", HT_STATUS_INCONCLUSIVE, "tasks" },
			"The baseline is by task name, which takes owners and a 'ps' in the log.");
	return sides.findings ? NULL : add_pass(&sides, outcomes);
}
