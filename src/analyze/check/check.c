#include "heaptally/analyze/check/check.h"

#include <inttypes.h>
#include <string.h>

#include "heaptally/analyze/heap/choose.h"
#include "heaptally/base/number.h"

struct gate {
	struct ht_check *check;
	const struct ht_run *run;
	const struct ht_leak_options *naming;
	struct ht_warnings *warnings;
	struct ht_outcomes *outcomes;
	const struct ht_outcomes *budgets;
};

void ht_check_deinit(struct ht_check *check)
{
	ht_leaks_destroy(check->leaks);
	ht_tests_destroy(check->tests);
	ht_suppressions_deinit(&check->suppressions);
	ht_budget_deinit(&check->budget);
	ht_baseline_deinit(&check->baseline);
	for (size_t i = 0; i < HT_BASELINE_DUMPS; i++)
		ht_snapshot_deinit(&check->recent[i]);
}

struct ht_error *ht_check_offer(void *check, const struct ht_run *run, struct ht_snapshot *snapshot)
{
	struct ht_check *self = check;
	const struct ht_dump *dump = &snapshot->dump;

	if (self->leaks)
		HT_TRY(ht_leaks_offer(self->leaks, run, snapshot));
	if (self->tests)
		HT_TRY(ht_tests_offer(self->tests, run, snapshot));
	if (self->budget.count && (dump->whole || dump->kind == HT_DUMP_USED))
		HT_TRY(ht_budget_note(&self->budget, snapshot));
	if (!dump->whole)
		return NULL;
	if (self->recent_count && self->recent->dump.boot != dump->boot)
		self->recent_count = 0;
	self->recent_count = HT_MIN(self->recent_count + 1, (size_t)HT_BASELINE_DUMPS);
	for (size_t i = 0; i < HT_BASELINE_DUMPS; i++)
		HT_SWAP(self->recent[i], *snapshot);
	return NULL;
}

static bool names_can_be_trusted(const struct gate *gate)
{
	return gate->run->stacks->namer && !gate->naming->names_doubtful;
}

static struct ht_error *add_inconclusive(const struct gate *gate, struct ht_outcome outcome)
{
	outcome.status = HT_STATUS_INCONCLUSIVE;
	return ht_outcomes_add(gate->outcomes, outcome);
}

/** The first event of a kind from the index @p from on, or NULL. */
static const struct ht_event *find_event(const struct ht_run *run, enum ht_event_kind kind,
					 size_t from)
{
	for (size_t i = from; i < run->events.count; i++) {
		if (run->events.items[i].kind == kind)
			return &run->events.items[i];
	}
	return NULL;
}

/**
 * A leak makes dumps longer, and long dumps are damaged more often. So the run is inconclusive if
 * it ends in damaged dumps that show more than any whole one.
 */
static struct ht_error *check_damaged_end(const struct gate *gate)
{
	const struct ht_run *run = gate->run;
	size_t last_whole = gate->check->recent->dump.index;
	uint64_t whole_bytes = 0;
	uint64_t damaged_bytes = 0;

	for (size_t i = 0; i < run->dumps.count; i++) {
		const struct ht_dump *dump = &run->dumps.items[i];
		if (dump->whole) {
			whole_bytes = HT_MAX(whole_bytes, dump->total.weight);
		} else if (i > last_whole && dump->kind == HT_DUMP_USED) {
			damaged_bytes = HT_MAX(damaged_bytes, dump->total.weight);
		}
	}
	if (!ht_tolerance_exceeded(damaged_bytes, whole_bytes, gate->check->baseline.tolerance))
		return NULL;
	return add_inconclusive(
		gate, (struct ht_outcome){ HT_OUTCOME_DAMAGED_GROWTH,
					   .growth = { last_whole, whole_bytes, damaged_bytes } });
}

static struct ht_error *check_run_itself(const struct gate *gate)
{
	const struct ht_run *run = gate->run;
	const struct ht_event *crash = find_event(run, HT_EVENT_CRASH, 0);
	// A reboot before the first dump does no harm: a test may begin by resetting the board.
	size_t harmless = run->readings.count ? run->readings.items[0].events_before : 0;
	const struct ht_event *reboot =
		find_event(run, HT_EVENT_REBOOT,
			   run->dumps.count ? run->dumps.items[0].events_before : harmless);
	const struct ht_event *failure = find_event(run, HT_EVENT_ALLOCATION_FAILED, 0);

	if (crash)
		HT_TRY(add_inconclusive(gate,
					(struct ht_outcome){ HT_OUTCOME_CRASH, .event = crash }));
	if (reboot)
		HT_TRY(add_inconclusive(gate,
					(struct ht_outcome){ HT_OUTCOME_REBOOT, .event = reboot }));
	ht_vector_for_each(dump, &run->dumps) {
		if (!dump->corrupt_blocks)
			continue;
		HT_TRY(add_inconclusive(gate, (struct ht_outcome){ HT_OUTCOME_CORRUPT_HEAP,
								   .corrupt_dump = dump }));
		break;
	}
	if (gate->naming->names_doubtful)
		HT_TRY(add_inconclusive(gate, (struct ht_outcome){ HT_OUTCOME_WRONG_ELF }));
	if (gate->check->recent_count == 0 && !ht_totals_can_decide(gate->check, run))
		HT_TRY(add_inconclusive(gate, (struct ht_outcome){ HT_OUTCOME_NO_WHOLE_DUMP }));
	if (!failure)
		return NULL;
	return ht_warn(gate->warnings, "allocation-failed",
		       "%s:%" PRIu64 ": an allocation failed; 'heaptally frag' tells why",
		       failure->place.file, failure->place.line);
}

/** Whether the suppression could be meant for the leak, but the names to tell are missing. */
static enum ht_missing missing_to_match(const struct gate *gate,
					const struct ht_suppression *suppression,
					const struct ht_leak *leak)
{
	if (suppression->kind == HT_SUPPRESS_TASK)
		return leak->task.pid >= 0 && gate->run->listings.count == 0 ?
			       HT_MISSING_TASK_LIST :
			       HT_MISSING_NOTHING;

	// A stripped ELF names no function, and one with only symbols no file.
	struct ht_site site =
		ht_site_find_direct(gate->run->stacks, gate->naming->wrappers, leak->stack);
	const char *name = strpbrk(suppression->pattern, "./") ? site.file : site.function;
	return leak->stack != HT_STACK_EMPTY && !(name && names_can_be_trusted(gate)) ?
		       HT_MISSING_ELF :
		       HT_MISSING_NOTHING;
}

/** Sets @p ret if a section that was kept limits the bytes of the leak's task or heap. */
static struct ht_error *find_budget(const struct gate *gate, const struct ht_leak *leak,
				    enum ht_cover *ret)
{
	ht_vector_for_each(outcome, gate->budgets) {
		if (outcome->kind != HT_OUTCOME_WITHIN_BUDGET)
			continue;
		const struct ht_budget_section *section = outcome->budget.section;
		ht_scoped(ht_patterns) pattern = { 0 };
		if (!section->has_limit[HT_MEASURE_BYTES] ||
		    (section->is_task && leak->task_count > 1))
			continue;
		const char *name = section->is_task ? leak->task.name : leak->heap_name;
		HT_TRY(ht_patterns_add(&pattern, ht_span_of(section->pattern ?: "*")));
		if (ht_patterns_match(&pattern, name ?: "?"))
			*ret = HT_COVER_BUDGET;
	}
	return NULL;
}

/** Undecided growth passes only under a limit that the user set, or if the user allows it. */
static struct ht_error *find_cover(const struct gate *gate, const struct ht_leak *leak,
				   enum ht_cover *ret)
{
	const struct ht_check *check = gate->check;

	// A baseline limits every byte. Where it is exceeded or of no use, it says so itself.
	if (check->baseline.count || check->writes_baseline) {
		*ret = HT_COVER_BASELINE;
		return NULL;
	}
	*ret = check->allow_undecided ? HT_COVER_OPTION : HT_COVER_NONE;
	return find_budget(gate, leak, ret);
}

/** The outcome for the backtrace that @p leak has. */
static struct ht_error *judge_part(const struct gate *gate, const struct ht_leak *leak,
				   struct ht_outcome *ret)
{
	bool named = names_can_be_trusted(gate);
	bool suspect = leak->verdict <= HT_LEAK_LAST_SUSPECT;
	const struct ht_suppression *suppression = ht_suppressions_match(
		&gate->check->suppressions, named ? gate->run->stacks : NULL, leak);
	struct ht_outcome outcome = {
		.kind = HT_OUTCOME_LEAK,
		.has_pid = leak->task.pid != HT_PID_UNKNOWN,
		.task = leak->task,
		.site = named ? leak->site.function : NULL,
		.stack = leak->stack,
		.first_shown_frame = leak->site.frame_index,
		.leak = { leak, suppression },
	};

	if (!suspect && !suppression)
		HT_TRY(find_cover(gate, leak, &outcome.leak.cover));
	if (suppression || outcome.leak.cover) {
		outcome.status = HT_STATUS_SUPPRESSED;
		outcome.stack = outcome.site || suppression ? HT_STACK_EMPTY : leak->stack;
		*ret = outcome;
		return NULL;
	}
	ht_vector_for_each(unmatched, &gate->check->suppressions)
		outcome.missing = outcome.missing ?: missing_to_match(gate, unmatched, leak);
	outcome.status = suspect && !outcome.missing ? HT_STATUS_FAIL : HT_STATUS_INCONCLUSIVE;
	*ret = outcome;
	return NULL;
}

/** Suppressions match each backtrace of a finding by itself, and the worst outcome holds. */
static struct ht_error *check_leak(const struct gate *gate, const struct ht_leak *leak)
{
	struct ht_outcome worst = { 0 };

	HT_TRY(judge_part(gate, leak, &worst));
	bool any_suppressed = worst.leak.suppression;
	for (size_t i = 1; leak->cause && i < leak->cause->part_count; i++) {
		const struct ht_leak_part *part = &leak->cause->parts[i];
		struct ht_leak alone = *leak;
		struct ht_outcome outcome = { 0 };
		alone.stack = part->stack;
		alone.site = part->site;
		HT_TRY(judge_part(gate, &alone, &outcome));
		any_suppressed |= outcome.leak.suppression != NULL;
		// A part that only grows along with the suspect shares its outcome.
		if (outcome.status > worst.status &&
		    (part->is_proven || part->rank == leak->verdict))
			worst = outcome;
	}
	worst.leak.finding = leak;
	worst.leak.partly_suppressed = any_suppressed && worst.status != HT_STATUS_SUPPRESSED;
	worst.cause = leak->cause;
	if (worst.stack == leak->stack)
		worst.first_shown_frame = ht_cause_first_frame(leak->cause, &leak->site);
	return ht_outcomes_add(gate->outcomes, worst);
}

static struct ht_error *warn_of_unused(const struct gate *gate)
{
	ht_vector_for_each(suppression, &gate->check->suppressions) {
		bool could_match = suppression->kind == HT_SUPPRESS_LEAK ?
					   names_can_be_trusted(gate) :
					   gate->run->listings.count > 0;
		if (!suppression->used)
			HT_TRY(ht_warn(gate->warnings, "unused-suppression",
				       "%s:%" PRIu64 ": '%s' %s", suppression->place.file,
				       suppression->place.line, suppression->text,
				       could_match ? "matches no leak" :
						     "is unused, as there are no names to match"));
	}
	return NULL;
}

static struct ht_error *warn_of_blind_spots(const struct gate *gate,
					    const struct ht_leak_findings *findings)
{
	size_t undecided = 0;

	ht_vector_for_each(outcome, gate->outcomes)
		undecided += outcome->kind == HT_OUTCOME_LEAK && !outcome->leak.suppression &&
			     outcome->leak.finding->verdict == HT_LEAK_UNDECIDED;
	if (undecided)
		HT_TRY(ht_warn(
			gate->warnings, "leak-undecided",
			"the run is too short to judge %zu stack%s; 'heaptally leaks' lists %s",
			undecided, ht_plural(undecided), undecided == 1 ? "it" : "them"));
	if (findings->exits_unknown)
		HT_TRY(ht_warn(gate->warnings, "no-task-list",
			       "without a '%s' in the log, what exited tasks left cannot be found",
			       ht_run_rtos(gate->run)->shell.list_tasks ?: "task list"));
	return NULL;
}

static struct ht_error *check_leaks(const struct gate *gate)
{
	const struct ht_leak_findings *findings = &gate->outcomes->findings;
	bool too_few = findings->timeline.whole_dumps < HT_LEAK_MIN_DUMPS;
	size_t count =
		findings->suspect_count + (too_few ? 0 : findings->counts[HT_LEAK_UNDECIDED]);
	size_t suppressed_before = gate->outcomes->counts[HT_STATUS_SUPPRESSED];

	if (findings->only_images)
		return warn_of_unused(gate);
	for (size_t i = 0; i < count; i++)
		HT_TRY(check_leak(gate, &findings->items[i]));
	if (too_few)
		return add_inconclusive(gate, (struct ht_outcome){ HT_OUTCOME_TOO_FEW_DUMPS });
	HT_TRY(warn_of_unused(gate));
	HT_TRY(warn_of_blind_spots(gate, findings));
	if (gate->outcomes->counts[HT_STATUS_SUPPRESSED] - suppressed_before < count)
		return NULL;
	return ht_outcomes_add(gate->outcomes,
			       (struct ht_outcome){ HT_OUTCOME_NO_LEAK, HT_STATUS_PASS });
}

/** The most that the latest @p count whole dumps hold. */
static struct ht_error *measure(const struct gate *gate, size_t count, struct ht_baseline *ret)
{
	const struct ht_wrappers *wrappers =
		names_can_be_trusted(gate) ? gate->naming->wrappers : NULL;

	const char *advice = ht_run_task_name_advice(gate->run);
	if (advice)
		HT_TRY(ht_warn(
			gate->warnings, "tasks-merged",
			"the baseline counts all tasks as one, so one's growth can hide behind "
			"another's loss. %s",
			advice));
	for (size_t i = 0; i < count; i++) {
		struct ht_snapshot *snapshot = &gate->check->recent[i];
		HT_TRY(ht_run_name_tasks(gate->run, snapshot));
		HT_TRY(ht_baseline_raise(ret, snapshot->profile, wrappers));
	}
	return NULL;
}

struct ht_error *ht_check_run(struct ht_check *check, const struct ht_run *run,
			      const struct ht_leak_options *naming, struct ht_warnings *warnings,
			      struct ht_outcomes *ret)
{
	ht_scoped(ht_outcomes) budgets = { .run = run };
	struct gate gate = { check, run, naming, warnings, ret, &budgets };
	ht_scoped(ht_baseline) now = { 0 };

	ret->run = run;
	HT_TRY(ht_dumps_warn_of_left_out(run, warnings));
	HT_TRY(ht_corruption_check(run, ret));
	HT_TRY(check_run_itself(&gate));
	if (check->leaks)
		HT_TRY(ht_leaks_judge(check->leaks, run, naming, &ret->findings));
	HT_TRY(ht_lost_check(&check->suppressions, ret));
	HT_TRY(ht_checker_check(check, ret));
	if (check->recent_count == 0)
		return ht_totals_check(check, warnings, ret);
	if (check->baseline.count || check->leaks)
		HT_TRY(check_damaged_end(&gate));
	// The leak rules ask which budgets were kept, but are reported before them.
	HT_TRY(ht_budget_check(&check->budget, run, &budgets));
	if (check->leaks)
		HT_TRY(check_leaks(&gate));
	if (check->tests)
		HT_TRY(ht_check_tests(check, naming, warnings, ret));
	ht_vector_for_each(outcome, &budgets)
		HT_TRY(ht_outcomes_add(ret, *outcome));
	if (!check->baseline.count)
		return NULL;
	HT_TRY(measure(&gate, 1, &now));
	return ht_baseline_check(&check->baseline, &now, naming->wrappers, ret);
}

struct ht_error *ht_check_new_baseline(struct ht_check *check, const struct ht_outcomes *outcomes,
				       const struct ht_leak_options *naming,
				       struct ht_warnings *warnings, struct ht_baseline *ret)
{
	struct gate gate = { check, outcomes->run, naming, warnings };

	// The outcomes about the run itself come first.
	if (outcomes->count && outcomes->items->kind <= HT_OUTCOME_NO_WHOLE_DUMP)
		return ht_warn(warnings, "baseline-not-written", "no baseline is written: %s",
			       ht_outcome_names[outcomes->items->kind].title);
	HT_TRY(measure(&gate, check->recent_count, ret));
	if (!gate.run->stacks->namer && check->recent->dump.blocks_with_backtrace)
		return ht_warn(warnings, "baseline-without-sites",
			       "the baseline has only totals; give the ELF with -e to have each "
			       "function's share");
	return NULL;
}
