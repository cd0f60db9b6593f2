#include "heaptally/analyze/check/check.h"

#include <inttypes.h>
#include <math.h>

#include "heaptally/analyze/heap/choose.h"
#include "heaptally/base/number.h"
#include "heaptally/base/text.h"
#include "view/describe.h"

struct gate {
	struct ht_check *check;
	const struct ht_run *run;
	const struct ht_leak_options *naming;
	struct ht_warnings *warnings;
	struct ht_outcomes *outcomes;
};

void ht_check_deinit(struct ht_check *check)
{
	ht_leaks_destroy(check->leaks);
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
	if (self->budget.count && (dump->whole || dump->kind == HT_DUMP_USED))
		HT_TRY(ht_budget_note(&self->budget, run, snapshot));
	if (!dump->whole)
		return NULL;
	if (self->recent_count && self->recent->dump.boot != dump->boot)
		self->recent_count = 0;
	self->recent_count = HT_MIN(self->recent_count + 1, (size_t)HT_BASELINE_DUMPS);
	for (size_t i = 0; i < HT_BASELINE_DUMPS; i++)
		ht_snapshot_swap(&self->recent[i], snapshot);
	return NULL;
}

static bool names_can_be_trusted(const struct gate *gate)
{
	return gate->run->stacks->namer && !gate->naming->names_doubtful;
}

static struct ht_outcome doubt(const char *rule, const char *title)
{
	return (struct ht_outcome){ rule, HT_STATUS_INCONCLUSIVE, title };
}

/** The first event of a kind from the index @p from on. */
static struct ht_error *doubt_event(const struct gate *gate, enum ht_event_kind kind, size_t from,
				    const char *title)
{
	for (size_t i = from; i < gate->run->events.count; i++) {
		const struct ht_event *event = &gate->run->events.items[i];
		if (event->kind == kind)
			return ht_outcomes_add(gate->outcomes, doubt("run", title),
					       "A %s at %s:%" PRIu64 " spoilt the run: %s", title,
					       ht_path_tail(event->place.file, 1),
					       event->place.line,
					       event->text ? event->text : "no more is known");
	}
	return NULL;
}

/** A leak makes dumps longer, and long ones get damaged: the whole ones may all be from before. */
static struct ht_error *doubt_damaged_end(const struct gate *gate, size_t least_dumps)
{
	const struct ht_run *run = gate->run;
	size_t last_whole = gate->check->recent->dump.index;
	uint64_t whole_bytes = 0;
	uint64_t damaged_bytes = 0;
	size_t damaged = 0;

	for (size_t i = 0; i < run->dumps.count; i++) {
		const struct ht_dump *dump = &run->dumps.items[i];
		if (dump->whole) {
			whole_bytes = HT_MAX(whole_bytes, dump->total.weight);
		} else if (i > last_whole && dump->kind == HT_DUMP_USED) {
			damaged_bytes = HT_MAX(damaged_bytes, dump->total.weight);
			damaged++;
		}
	}
	if (damaged < least_dumps ||
	    !ht_tolerance_exceeded(damaged_bytes, whole_bytes, gate->check->baseline.tolerance))
		return NULL;
	return ht_outcomes_add(
		gate->outcomes, doubt("run", "growth in damaged dumps"),
		"No dump after dump %zu is whole, and the heap then grew to at least %s "
		"bytes; no whole dump has over %s. Capture again.",
		last_whole + 1, ht_grouped((int64_t)damaged_bytes).text,
		ht_grouped((int64_t)whole_bytes).text);
}

static struct ht_error *warn_of_failed_allocations(const struct gate *gate)
{
	ht_vector_for_each(event, &gate->run->events) {
		if (event->kind == HT_EVENT_ALLOCATION_FAILED)
			return ht_warn(gate->warnings, "allocation-failed",
				       "%s:%" PRIu64
				       ": an allocation failed; 'heaptally frag' tells why",
				       event->place.file, event->place.line);
	}
	return NULL;
}

static struct ht_error *check_run_itself(const struct gate *gate)
{
	const struct ht_run *run = gate->run;

	HT_TRY(doubt_event(gate, HT_EVENT_CRASH, 0, "crash"));
	// A test may well begin by resetting the board.
	HT_TRY(doubt_event(gate, HT_EVENT_REBOOT,
			   run->dumps.count ? run->dumps.items[0].events_before : 0, "reboot"));
	ht_vector_for_each(dump, &run->dumps) {
		if (!dump->corrupt_blocks)
			continue;
		HT_TRY(ht_outcomes_add(gate->outcomes, doubt("run", "corrupt heap"),
				       "The dump at %s:%" PRIu64
				       " has a block with impossible values.",
				       ht_path_tail(dump->place.file, 1), dump->place.line));
		break;
	}
	if (gate->naming->names_doubtful)
		HT_TRY(ht_outcomes_add(gate->outcomes, doubt("run", "wrong ELF"),
				       "The log is from another build than the ELF."));
	if (gate->check->recent_count == 0)
		HT_TRY(ht_outcomes_add(
			gate->outcomes, doubt("run", "no whole dump"),
			"No dump lists every used block; 'heaptally dumps' tells why."));
	return NULL;
}

static void add_leak_message(struct ht_buffer *text, const struct ht_run *run,
			     const struct ht_leak *leak)
{
	ht_buffer_printf(text, "%s %s bytes in %s block%s",
			 leak->verdict == HT_LEAK_GROWING ? "Growing:" : "Orphaned:",
			 ht_grouped((int64_t)leak->held.weight).text,
			 ht_grouped((int64_t)leak->held.count).text, ht_plural(leak->held.count));
	if (isfinite(leak->bytes_per_dump))
		ht_buffer_printf(text, ", %s more each dump",
				 ht_grouped(HT_MAX(llround(leak->bytes_per_dump), 1)).text);
	ht_buffer_add_text(text, ". ");
	ht_leak_add_story(text, run, leak);
}

/** Whether a suppression might be meant for a leak, but the names to match are missing. */
static const char *lacking_names(const struct gate *gate, const struct ht_leak *leak)
{
	const struct ht_suppressions *suppressions = &gate->check->suppressions;

	if (ht_suppressions_have(suppressions, HT_SUPPRESS_LEAK) && leak->stack != HT_STACK_EMPTY &&
	    !names_can_be_trusted(gate))
		return "the ELF of this build (-e)";
	if (ht_suppressions_have(suppressions, HT_SUPPRESS_TASK) && leak->task.pid >= 0 &&
	    gate->run->listings.count == 0)
		return "a 'ps' in the log";
	return NULL;
}

static struct ht_error *check_leak(const struct gate *gate, const struct ht_leak *leak)
{
	bool named = names_can_be_trusted(gate);
	const struct ht_suppression *suppression = ht_suppressions_match(
		&gate->check->suppressions, named ? gate->run->stacks : NULL, leak);
	const char *lacking = lacking_names(gate, leak);
	ht_scoped(ht_buffer) title = { 0 };
	ht_scoped(ht_buffer) text = { 0 };
	struct ht_outcome outcome = {
		.rule = "leak",
		.status = HT_STATUS_FAIL,
		.task_name = leak->task.name,
		.site = named ? leak->site.function : NULL,
		.has_pid = leak->task.pid != HT_PID_UNKNOWN,
		.pid = leak->task.pid,
		.stack = leak->stack,
		.first_shown_frame = leak->site.frame_index,
	};

	if (leak->verdict == HT_LEAK_ORPHANED && !leak->task.name)
		ht_buffer_add_text(&title, "exited task");
	else
		ht_task_describe(&title, leak->task);
	if (outcome.site)
		ht_buffer_printf(&title, ": %s", outcome.site);
	outcome.title = ht_buffer_text(&title);
	add_leak_message(&text, gate->run, leak);
	if (suppression) {
		outcome.status = HT_STATUS_SUPPRESSED;
		outcome.stack = HT_STACK_EMPTY;
		ht_buffer_printf(&text, " Suppressed by '%s' (%s:%" PRIu64 ").", suppression->text,
				 ht_path_tail(suppression->place.file, 1), suppression->place.line);
	} else if (lacking) {
		outcome.status = HT_STATUS_INCONCLUSIVE;
		ht_buffer_printf(&text, " To match it with the suppressions takes %s.", lacking);
	}
	HT_TRY(ht_buffer_check(&title));
	HT_TRY(ht_buffer_check(&text));
	return ht_outcomes_add(gate->outcomes, outcome, "%s", ht_buffer_text(&text));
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

	ht_vector_for_each(leak, findings)
		undecided += leak->verdict == HT_LEAK_UNDECIDED;
	if (undecided)
		HT_TRY(ht_warn(
			gate->warnings, "leak-undecided",
			"the run is too short to judge %zu stack%s; 'heaptally leaks' lists %s",
			undecided, ht_plural(undecided), undecided == 1 ? "it" : "them"));
	if (findings->exits_unknown)
		HT_TRY(ht_warn(
			gate->warnings, "no-task-list",
			"without a 'ps' in the log, what exited tasks left cannot be found"));
	return NULL;
}

static struct ht_error *check_leaks(const struct gate *gate)
{
	ht_scoped(ht_leak_findings) findings = { 0 };
	size_t first = gate->outcomes->count;
	bool clean = true;

	HT_TRY(ht_leaks_judge(gate->check->leaks, gate->run, gate->naming, &findings));
	for (size_t i = 0; i < findings.suspect_count; i++) {
		HT_TRY(check_leak(gate, &findings.items[i]));
		clean &= gate->outcomes->items[first + i].status == HT_STATUS_SUPPRESSED;
	}

	size_t dumps = findings.timeline.whole_dumps;
	if (dumps < HT_LEAK_MIN_DUMPS)
		return ht_outcomes_add(
			gate->outcomes, doubt("leak", "too few dumps"),
			"The leak rules take %d whole dumps of one boot, and the log "
			"has %zu. Capture more, or leave them out with --no-leaks.",
			HT_LEAK_MIN_DUMPS, dumps);
	HT_TRY(warn_of_unused(gate));
	HT_TRY(warn_of_blind_spots(gate, &findings));
	if (!clean)
		return NULL;
	return ht_outcomes_add(
		gate->outcomes, (struct ht_outcome){ "leak", HT_STATUS_PASS, "all tasks" },
		"No %sleak in %s whole dumps.", findings.suspect_count ? "other " : "",
		ht_grouped((int64_t)dumps).text);
}

/** The most that the latest @p count whole dumps hold. */
static struct ht_error *measure(const struct gate *gate, size_t count, struct ht_baseline *ret)
{
	const struct ht_wrappers *wrappers =
		names_can_be_trusted(gate) ? gate->naming->wrappers : NULL;

	for (size_t i = 0; i < count; i++) {
		struct ht_snapshot *snapshot = &gate->check->recent[i];
		HT_TRY(ht_run_name_tasks(gate->run, snapshot));
		HT_TRY(ht_baseline_raise(ret, snapshot->profile, wrappers));
	}
	return NULL;
}

static struct ht_error *check_baseline(const struct gate *gate)
{
	ht_scoped(ht_baseline) now = { 0 };
	struct ht_baseline_comparison comparison = {
		&gate->check->baseline, &now, gate->check->baseline.tolerance, gate->run->stacks,
		gate->naming->wrappers,
	};

	HT_TRY(measure(gate, 1, &now));
	return ht_baseline_check(&comparison, gate->outcomes);
}

struct ht_error *ht_check_run(struct ht_check *check, const struct ht_run *run,
			      const struct ht_leak_options *naming, struct ht_warnings *warnings,
			      struct ht_outcomes *ret)
{
	struct gate gate = { check, run, naming, warnings, ret };

	HT_TRY(ht_dumps_warn_of_left_out(run, warnings));
	HT_TRY(check_run_itself(&gate));
	HT_TRY(warn_of_failed_allocations(&gate));
	if (check->recent_count == 0)
		return NULL;
	// A baseline is held against the last dump, but one dump more would prove no leak.
	if (check->baseline.count || check->leaks)
		HT_TRY(doubt_damaged_end(&gate, check->baseline.count ? 1 : 2));
	if (check->leaks)
		HT_TRY(check_leaks(&gate));
	HT_TRY(ht_budget_check(&check->budget, run, ret));
	return check->baseline.count ? check_baseline(&gate) : NULL;
}

struct ht_error *ht_check_new_baseline(struct ht_check *check, const struct ht_run *run,
				       const struct ht_leak_options *naming,
				       struct ht_warnings *warnings, struct ht_baseline *ret)
{
	ht_scoped(ht_outcomes) doubts = { 0 };
	struct gate gate = { check, run, naming, warnings, &doubts };

	HT_TRY(check_run_itself(&gate));
	if (doubts.count)
		return ht_warn(warnings, "baseline-not-written", "no baseline is written: %s",
			       doubts.items[0].title);
	HT_TRY(measure(&gate, check->recent_count, ret));
	if (!run->stacks->namer && check->recent->dump.blocks_with_backtrace)
		return ht_warn(warnings, "baseline-without-sites",
			       "the baseline has only totals; give the ELF with -e to have each "
			       "function's share");
	return NULL;
}
