/*
 * Cortex-M's exception frame: r0 to r3, r12, lr, pc and xPSR, then the FPU's registers if it was in
 * use, then a word of padding if sp was not a multiple of 8.
 */
#include "heaptally/arch/fault.h"
#include "unwind/tracer.h"

enum {
	SP = 13,
	FRAME_BYTES = 32,
	FPU_FRAME_BYTES = 104,
	PC_OFFSET = 24,
	XPSR_OFFSET = 28,
	XPSR_PADDED = 1 << 9,
	XPSR_THUMB = 1 << 24,
	/** Bits 20 to 23 of xPSR are always clear. */
	XPSR_RESERVED = 0xf << 20,
	EXC_RETURN_PROCESS_STACK = 1 << 2,
	EXC_RETURN_NO_FPU = 1 << 4,
};

bool ht_is_exception_return(const struct ht_cpu *cpu, uint64_t pc)
{
	return ht_is_cortex_m(cpu) && pc >= 0xffffff80 && !(pc & 2);
}

/** With @p must_be_code, the frame is only believed if its pc lies in a function. */
static bool pop_frame(const struct ht_tracer *tracer, uint64_t frame, uint64_t size,
		      bool must_be_code, struct ht_thread_state *state)
{
	static const unsigned saved[] = { 0, 1, 2, 3, 12, 14 };
	uint64_t pc = 0;
	uint64_t xpsr = 0;

	if (!ht_memory_number(&state->memory, frame + PC_OFFSET, 4, &pc) ||
	    !ht_memory_number(&state->memory, frame + XPSR_OFFSET, 4, &xpsr) ||
	    (xpsr & XPSR_RESERVED))
		return false;
	if (must_be_code &&
	    (!(xpsr & XPSR_THUMB) || (pc & 1) || !ht_function_at(tracer->input->images, pc)))
		return false;
	for (size_t i = 0; i < HT_COUNT_OF(saved); i++)
		ht_thread_load(state, saved[i], frame + 4 * i);
	state->registers[SP] = frame + size + (xpsr & XPSR_PADDED ? 4 : 0);
	state->known |= 1U << SP;
	state->pc = pc;
	state->pc_kind = HT_ADDRESS_EXACT;
	return true;
}

const struct ht_crash_stack *ht_interrupted_stack(const struct ht_tracer *tracer)
{
	for (size_t i = 0; i < tracer->input->stack_count; i++) {
		const struct ht_crash_stack *stack = &tracer->input->stacks[i];
		if (tracer->stack && tracer->stack->kind != HT_STACK_OF_TASK &&
		    stack->kind == HT_STACK_OF_TASK && stack->sp)
			return stack;
	}
	return NULL;
}

bool ht_resume_task(const struct ht_tracer *tracer, struct ht_thread_state *state)
{
	const struct ht_crash_stack *task = ht_interrupted_stack(tracer);

	return task && ht_is_cortex_m(tracer->cpu) &&
	       (pop_frame(tracer, task->sp - FRAME_BYTES, FRAME_BYTES, true, state) ||
		pop_frame(tracer, task->sp - FPU_FRAME_BYTES, FPU_FRAME_BYTES, true, state));
}

bool ht_pop_exception(const struct ht_tracer *tracer, struct ht_thread_state *state)
{
	uint64_t size = state->pc & EXC_RETURN_NO_FPU ? FRAME_BYTES : FPU_FRAME_BYTES;
	const struct ht_crash_stack *task = ht_interrupted_stack(tracer);

	if (!(state->pc & EXC_RETURN_PROCESS_STACK))
		return pop_frame(tracer, state->registers[SP], size, false, state);
	// A report gives the task's sp as it was before the exception, or else after it.
	return task && (pop_frame(tracer, task->sp - size, size, true, state) ||
			pop_frame(tracer, task->sp, size, true, state));
}
