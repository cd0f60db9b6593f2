#include "heaptally/analyze/check/budget.h"

#include <inttypes.h>
#include <string.h>

#include "heaptally/analyze/tasks.h"
#include "heaptally/base/number.h"
#include "heaptally/base/patterns.h"
#include "heaptally/base/text.h"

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

struct ht_error *ht_budget_note(struct ht_budget *budget, const struct ht_run *run,
				const struct ht_snapshot *snapshot)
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
		int64_t key[] = { run->dumps.items[snapshot->dump].boot, pid };
		uint32_t id = 0;
		if (pid < 0)
			continue;
		HT_TRY(ht_intern_add(&budget->task_ids, key, sizeof(key), &id));
		if (id == budget->tasks.count)
			HT_TRY(ht_vector_push(&budget->tasks, (struct ht_task_peak){ .pid = pid }));
		raise_peak(&budget->tasks.items[id].peak, sums[i], snapshot->dump);
	}
	return NULL;
}

/** One section on its way through the things that it matches. */
struct trial {
	const struct ht_budget_section *section;
	struct ht_outcomes *outcomes;
	struct ht_buffer title;
	/** The highest of what was within the limits. */
	struct ht_peak within;
	size_t matches;
	bool broken;
};

static void trial_deinit(struct trial *trial)
{
	ht_buffer_deinit(&trial->title);
}

static const char *const measure_names[] = { "bytes", "blocks" };

static struct ht_outcome outcome_of(struct trial *trial, enum ht_status status, const char *subject)
{
	ht_buffer_clear(&trial->title);
	ht_buffer_printf(&trial->title, "%s%s%s", trial->section->is_task ? "task" : "heap",
			 subject ? " " : "", subject ? subject : "");
	return (struct ht_outcome){ "budget", status, ht_buffer_text(&trial->title) };
}

/** @p task is NULL for a heap. */
static struct ht_error *try_peak(struct trial *trial, const struct ht_peak *peak,
				 const char *subject, const struct ht_label *task)
{
	const struct ht_budget_section *section = trial->section;

	trial->matches++;
	raise_peak(&trial->within,
		   (struct ht_amount){ peak->values[HT_MEASURE_BLOCKS],
				       peak->values[HT_MEASURE_BYTES] },
		   0);
	for (size_t i = 0; i < HT_MEASURE_COUNT; i++) {
		if (!section->has_limit[i] || peak->values[i] <= section->limits[i])
			continue;
		struct ht_outcome outcome = outcome_of(trial, HT_STATUS_FAIL, subject);
		ht_buffer_printf(&trial->title, ", %s", measure_names[i]);
		outcome.title = ht_buffer_text(&trial->title);
		if (task) {
			outcome.has_pid = true;
			outcome.pid = task->pid;
			outcome.task_name = task->name;
		}
		trial->broken = true;
		HT_TRY(ht_outcomes_add(
			trial->outcomes, outcome,
			"Holds %s %s in dump %zu, %s over the budget of %s (%s:%" PRIu64 ").",
			ht_grouped((int64_t)peak->values[i]).text, measure_names[i],
			peak->dumps[i] + 1,
			ht_grouped((int64_t)(peak->values[i] - section->limits[i])).text,
			ht_grouped((int64_t)section->limits[i]).text,
			ht_path_tail(section->place.file, 1), section->place.line));
	}
	return NULL;
}

static struct ht_error *try_all_heaps(struct trial *trial, const struct ht_run *run)
{
	struct ht_peak peak = { 0 };

	for (size_t i = 0; i < run->dumps.count; i++) {
		if (run->dumps.items[i].whole)
			raise_peak(&peak, run->dumps.items[i].total, i);
	}
	return try_peak(trial, &peak, NULL, NULL);
}

static struct ht_error *try_named_heaps(struct trial *trial, const struct ht_run *run,
					const struct ht_patterns *pattern)
{
	ht_scoped(ht_intern) names = { 0 };
	ht_scoped_vector(struct ht_peak) peaks = { 0 };

	ht_vector_for_each(table, &run->tables) {
		uint32_t id = 0;
		if (!run->dumps.items[table->dump].whole ||
		    !ht_patterns_match(pattern, table->heap_name))
			continue;
		HT_TRY(ht_intern_add(&names, table->heap_name, strlen(table->heap_name), &id));
		if (id >= peaks.count)
			HT_TRY(ht_vector_push(&peaks, (struct ht_peak){ 0 }));
		raise_peak(&peaks.items[id], table->rows, table->dump);
	}
	for (uint32_t i = 0; i < peaks.count; i++)
		HT_TRY(try_peak(trial, &peaks.items[i], ht_intern_key(&names, i), NULL));
	return NULL;
}

static struct ht_error *try_tasks(struct trial *trial, const struct ht_budget *budget,
				  const struct ht_run *run, const struct ht_patterns *pattern)
{
	bool takes_all = strcmp(trial->section->pattern, "*") == 0;
	ht_scoped(ht_buffer) subject = { 0 };

	ht_vector_for_each(owner, &budget->tasks) {
		size_t dump = owner->peak.dumps[HT_MEASURE_BYTES];
		struct ht_label task = { owner->pid, ht_run_task_name(run, dump, owner->pid) };
		if (!takes_all && !ht_patterns_match(pattern, task.name))
			continue;
		ht_buffer_clear(&subject);
		ht_task_describe(&subject, task);
		HT_TRY(try_peak(trial, &owner->peak, ht_buffer_text(&subject), &task));
	}
	// A task that `ps` lists and no dump does holds nothing.
	ht_vector_for_each(task, &run->tasks) {
		if (!trial->matches && budget->tasks.count &&
		    ht_patterns_match(pattern, task->name))
			trial->matches++;
	}
	return ht_buffer_check(&subject);
}

static const char *why_unmatched(const struct ht_budget_section *section,
				 const struct ht_budget *budget, const struct ht_run *run)
{
	if (!section->is_task)
		return "No heap has that name; heaps are named by a 'free' before the dump";
	if (budget->tasks.count == 0)
		return "The dumps name no owners; NuttX needs CONFIG_MM_BACKTRACE of 0 or more";
	if (run->listings.count == 0)
		return "Tasks have no names, as the log has no 'ps'";
	return "No task in 'ps' matches";
}

static struct ht_error *add_pass(struct trial *trial)
{
	const struct ht_budget_section *section = trial->section;
	ht_scoped(ht_buffer) text = { 0 };

	for (size_t i = 0; i < HT_MEASURE_COUNT; i++) {
		if (section->has_limit[i])
			ht_buffer_printf(&text, "%s%s of %s %s", text.count ? " and " : "",
					 ht_grouped((int64_t)trial->within.values[i]).text,
					 ht_grouped((int64_t)section->limits[i]).text,
					 measure_names[i]);
	}
	if (trial->matches > 1)
		ht_buffer_printf(&text, " in any of %zu", trial->matches);
	HT_TRY(ht_buffer_check(&text));
	return ht_outcomes_add(trial->outcomes, outcome_of(trial, HT_STATUS_PASS, section->pattern),
			       "At most %s.", ht_buffer_text(&text));
}

static struct ht_error *check_section(const struct ht_budget *budget,
				      const struct ht_budget_section *section,
				      const struct ht_run *run, struct ht_outcomes *outcomes)
{
	ht_scoped(trial) trial = { section, outcomes };
	ht_scoped(ht_patterns) pattern = { 0 };

	if (!section->pattern) {
		HT_TRY(try_all_heaps(&trial, run));
	} else {
		HT_TRY(ht_patterns_add(&pattern, ht_span_of(section->pattern)));
		HT_TRY(section->is_task ? try_tasks(&trial, budget, run, &pattern) :
					  try_named_heaps(&trial, run, &pattern));
	}
	if (!trial.matches)
		HT_TRY(ht_outcomes_add(outcomes,
				       outcome_of(&trial, HT_STATUS_INCONCLUSIVE, section->pattern),
				       "%s (%s:%" PRIu64 ").", why_unmatched(section, budget, run),
				       ht_path_tail(section->place.file, 1), section->place.line));
	else if (!trial.broken)
		HT_TRY(add_pass(&trial));
	return ht_buffer_check(&trial.title);
}

struct ht_error *ht_budget_check(const struct ht_budget *budget, const struct ht_run *run,
				 struct ht_outcomes *outcomes)
{
	ht_vector_for_each(section, budget)
		HT_TRY(check_section(budget, section, run, outcomes));
	return NULL;
}
