/**
 * @file
 * The state of one trace, and the steps of it that have files of their own.
 */
#ifndef HT_UNWIND_TRACER_H
#define HT_UNWIND_TRACER_H

#include "heaptally/unwind/calls.h"
#include "heaptally/unwind/trace.h"

struct ht_tracer {
	const struct ht_trace_input *input;
	const struct ht_cpu *cpu;
	/** Of the last frame found. */
	struct ht_thread_state state;
	/** The stack that it is on; NULL if its bounds are unknown. */
	const struct ht_crash_stack *stack;
};

/** A word of the stack that may be the return address of the last frame. */
struct ht_scan_hit {
	uint64_t slot;
	uint64_t word;
};

/**
 * Finds the likeliest return address from @p start up. @p callee is an address in the function
 * that would return there, or 0 if that is unknown.
 */
bool ht_scan_stack(const struct ht_tracer *tracer, uint64_t start, uint64_t callee,
		   struct ht_scan_hit *ret);

/** Whether @p pc is one of Cortex-M's EXC_RETURN values, with bit 0 cleared. */
bool ht_is_exception_return(const struct ht_cpu *cpu, uint64_t pc);
/** Turns @p state, whose pc is such a value, into that of the interrupted code. */
bool ht_pop_exception(const struct ht_tracer *tracer, struct ht_thread_state *state);
/** The same for the task under an interrupt stack, by the frame that lies below the task's sp. */
bool ht_resume_task(const struct ht_tracer *tracer, struct ht_thread_state *state);
/** The task's stack, if the trace is on another and the report gives the task's sp; else NULL. */
const struct ht_crash_stack *ht_interrupted_stack(const struct ht_tracer *tracer);

#endif
