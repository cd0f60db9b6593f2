#include "heaptally/analyze/check/budget.h"

#include <inttypes.h>
#include <string.h>

#include "heaptally/base/number.h"
#include "heaptally/base/patterns.h"
#include "heaptally/base/text.h"
#include "view/describe.h"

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

static void note_amount(struct ht_peaks *peaks, struct ht_amount amount, const struct ht_run *run,
			size_t index)
{
	const struct ht_dump *dump = &run->dumps.items[index];

	if (dump->whole || dump->kind == HT_DUMP_USED)
		raise_peak(dump->whole ? &peaks->whole : &peaks->damaged, amount, index);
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
		int64_t key[] = { snapshot->dump.boot, pid };
		uint32_t id = 0;
		if (pid < 0)
			continue;
		HT_TRY(ht_intern_add(&budget->task_ids, key, sizeof(key), &id));
		if (id == budget->tasks.count)
			HT_TRY(ht_vector_push(&budget->tasks, (struct ht_task_peak){ .pid = pid }));
		note_amount(&budget->tasks.items[id].peaks, sums[i], run, snapshot->dump.index);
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

/** @p task is NULL for a heap. With a @p doubt, which is a sentence, an excess is no finding. */
static struct ht_error *try_limits(struct trial *trial, const struct ht_peaks *peaks,
				   const char *subject, const struct ht_label *task,
				   const char *doubt)
{
	const struct ht_budget_section *section = trial->section;

	for (size_t i = 0; i < HT_MEASURE_COUNT; i++) {
		bool sound = peaks->whole.values[i] > section->limits[i];
		const struct ht_peak *peak = sound ? &peaks->whole : &peaks->damaged;
		if (!section->has_limit[i] || peak->values[i] <= section->limits[i])
			continue;
		const char *but = sound ? doubt : " That dump is damaged; capture again.";
		struct ht_outcome outcome =
			outcome_of(trial, but ? HT_STATUS_INCONCLUSIVE : HT_STATUS_FAIL, subject);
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
			"Holds %s %s in dump %zu, %s over the budget of %s (%s:%" PRIu64 ").%s",
			ht_grouped((int64_t)peak->values[i]).text, measure_names[i],
			peak->dumps[i] + 1,
			ht_grouped((int64_t)(peak->values[i] - section->limits[i])).text,
			ht_grouped((int64_t)section->limits[i]).text,
			ht_path_tail(section->place.file, 1), section->place.line, but ? but : ""));
	}
	return NULL;
}

static struct ht_error *try_peaks(struct trial *trial, const struct ht_peaks *peaks,
				  const char *subject, const struct ht_label *task)
{
	trial->matches += peaks->whole.known;
	raise_peak(&trial->within,
		   (struct ht_amount){ peaks->whole.values[HT_MEASURE_BLOCKS],
				       peaks->whole.values[HT_MEASURE_BYTES] },
		   0);
	return try_limits(trial, peaks, subject, task, NULL);
}

static struct ht_error *try_all_heaps(struct trial *trial, const struct ht_run *run)
{
	struct ht_peaks peaks = { 0 };

	for (size_t i = 0; i < run->dumps.count; i++)
		note_amount(&peaks, run->dumps.items[i].total, run, i);
	return try_peaks(trial, &peaks, NULL, NULL);
}

static struct ht_error *try_named_heaps(struct trial *trial, const struct ht_run *run,
					const struct ht_patterns *pattern)
{
	ht_scoped(ht_intern) names = { 0 };
	ht_scoped_vector(struct ht_peaks) peaks = { 0 };

	ht_vector_for_each(table, &run->tables) {
		uint32_t id = 0;
		if (!ht_patterns_match(pattern, table->heap_name))
			continue;
		HT_TRY(ht_intern_add(&names, table->heap_name, strlen(table->heap_name), &id));
		if (id >= peaks.count)
			HT_TRY(ht_vector_push(&peaks, (struct ht_peaks){ 0 }));
		note_amount(&peaks.items[id], table->rows, run, table->dump);
	}
	for (uint32_t i = 0; i < peaks.count; i++)
		HT_TRY(try_peaks(trial, &peaks.items[i], ht_intern_key(&names, i), NULL));
	return NULL;
}

/** Whether the owner started after the boot's last `ps`, so that any pattern may mean it. */
static bool is_newer_than_ps(const struct ht_run *run, size_t dump, int32_t pid)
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

static struct ht_error *try_tasks(struct trial *trial, const struct ht_budget *budget,
				  const struct ht_run *run, const struct ht_patterns *pattern)
{
	bool takes_all = strcmp(trial->section->pattern, "*") == 0;
	ht_scoped(ht_buffer) subject = { 0 };

	ht_vector_for_each(owner, &budget->tasks) {
		const struct ht_peaks *peaks = &owner->peaks;
		size_t dump = (peaks->whole.known ? peaks->whole : peaks->damaged)
				      .dumps[HT_MEASURE_BYTES];
		struct ht_label task = { owner->pid, ht_run_task_name(run, dump, owner->pid) };
		ht_buffer_clear(&subject);
		ht_task_describe(&subject, task);
		if (takes_all || ht_patterns_match(pattern, task.name))
			HT_TRY(try_peaks(trial, peaks, ht_buffer_text(&subject), &task));
		else if (!task.name && is_newer_than_ps(run, dump, task.pid))
			HT_TRY(try_limits(trial, peaks, ht_buffer_text(&subject), &task,
					  " Its name may match; run 'ps' after it has started."));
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
	if (!trial.matches && !trial.broken)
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
