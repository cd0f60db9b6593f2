#include "crash/cause.h"

enum {
	/** A fault this close below both the stack and sp is a push into the stack's guard. */
	GUARD_BYTES = 256,
};

static const struct ht_crash_task *crashed_task(const struct ht_crash *crash)
{
	ht_vector_for_each(task, &crash->tasks) {
		if (task->pid != HT_PID_UNKNOWN && task->pid == crash->pid)
			return task;
	}
	return NULL;
}

static bool has_overflowed(const struct ht_attempt *attempt, struct ht_crash *crash)
{
	const struct ht_thread_state *state = &attempt->state;
	const struct ht_crash_task *task = crashed_task(crash);
	struct ht_crash_findings *findings = &crash->findings;
	bool has_sp = state->cpu && (state->known >> state->cpu->stack_pointer & 1);
	uint64_t sp = has_sp ? state->registers[state->cpu->stack_pointer] : 0;
	const struct ht_crash_stack *stack =
		has_sp ? ht_stack_holding(crash->stacks.items, crash->stacks.count, sp) : NULL;
	bool hit_guard = false;

	if (task && task->stack_bytes) {
		findings->stack_bytes = task->stack_bytes;
		findings->stack_filled = task->used_bytes >= (int64_t)task->stack_bytes;
	}
	if (stack) {
		findings->in_interrupt |= stack->kind == HT_STACK_OF_INTERRUPTS;
		findings->overflow_bytes = sp < stack->base ? stack->base - sp : 0;
		if (findings->overflow_bytes || !findings->stack_bytes)
			findings->stack_bytes = stack->size_bytes;
		hit_guard = crash->cause == HT_CAUSE_BAD_ACCESS && crash->has_fault_address &&
			    crash->fault_address < stack->base &&
			    sp - crash->fault_address <= GUARD_BYTES;
	}
	// An assertion is printed on the task's own stack, and that may be what filled it.
	return findings->overflow_bytes || hit_guard || (findings->stack_filled && crash->is_fault);
}

/** The allocator's function that the crash is in, or its file; NULL if it is elsewhere. */
static const char *failed_allocator(const struct ht_explainer *explainer,
				    const struct ht_crash *crash)
{
	const struct ht_location *first =
		crash->frames.count ?
			&explainer->options.stacks->locations.items[crash->frames.items->location] :
			NULL;

	if (!first || !ht_location_container(first)->function)
		return ht_patterns_match(&explainer->allocator, crash->assert_file) ?
			       crash->assert_file :
			       NULL;
	return ht_frame_matches(&explainer->allocator, ht_location_container(first)) ?
		       ht_location_container(first)->function :
		       NULL;
}

/** Whether the link register is known, and did not give the caller of the wild pc. */
static bool is_uncalled(const struct ht_attempt *attempt, const struct ht_crash *crash)
{
	const struct ht_thread_state *state = &attempt->state;

	return attempt->has_pc && !state->cpu->window_entry &&
	       (state->known >> state->cpu->return_address & 1) &&
	       (crash->frames.count == 0 || crash->frames.items->found_by == HT_FOUND_BY_SCAN);
}

void ht_attempt_note_fault(const struct ht_attempt *attempt, struct ht_crash *crash)
{
	const struct ht_fault *fault = &attempt->fault;
	struct ht_crash_findings *findings = &crash->findings;
	uint64_t xpsr = 0;

	if (findings->fault_came_later) {
		crash->cause = findings->symptom = HT_CAUSE_ASSERT;
		crash->follow_ups = 1;
		return;
	}
	crash->cause = findings->symptom = fault->cause ?: crash->stated_cause;
	crash->access = fault->access ?: crash->access;
	if (fault->has_address) {
		crash->has_fault_address = true;
		crash->fault_address = fault->address;
	}
	findings->reason = fault->reason;
	findings->imprecise = fault->imprecise;
	findings->in_interrupt =
		ht_crash_register(crash, "XPSR", &xpsr) && (xpsr & HT_XPSR_EXCEPTION);
}

void ht_attempt_find_cause(const struct ht_attempt *attempt, struct ht_crash *crash)
{
	struct ht_crash_findings *findings = &crash->findings;

	if (!findings->fault_came_later && has_overflowed(attempt, crash))
		crash->cause = HT_CAUSE_STACK_OVERFLOW;
	findings->bad_return =
		crash->cause == HT_CAUSE_BAD_CALL && attempt->build && is_uncalled(attempt, crash);
	// A reader may have told an allocator's assertion by its file.
	if (crash->cause == HT_CAUSE_HEAP_CORRUPTION && crash->assert_file &&
	    !crash->has_fault_address && failed_allocator(attempt->explainer, crash))
		crash->cause = findings->symptom = HT_CAUSE_ASSERT;
	if (crash->cause == HT_CAUSE_ASSERT || crash->cause == HT_CAUSE_BAD_ACCESS)
		findings->allocator = failed_allocator(attempt->explainer, crash);
	if (findings->allocator)
		crash->cause = HT_CAUSE_HEAP_CORRUPTION;
}
