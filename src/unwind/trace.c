#include "config.h"
#include "unwind/exidx.h"
#include "unwind/tracer.h"

/** A stack pointer this far below a stack is taken to have run off it. */
enum { MOST_OVERFLOW_BYTES = 64 << 10 };

/** What one way of unwinding made of a frame. */
enum result { NOT_FOUND, FOUND, OUTERMOST };

struct step {
	enum result result;
	enum ht_found_by found_by;
	struct ht_thread_state caller;
	/** Where the caller's stack starts, if only the return address is missing; else 0. */
	uint64_t caller_sp;
};

void ht_trace_deinit(struct ht_trace *trace)
{
	ht_vector_deinit(trace);
}

const struct ht_crash_stack *ht_stack_holding(const struct ht_crash_stack *stacks, size_t count,
					      uint64_t sp)
{
	const struct ht_crash_stack *above = NULL;

	for (size_t i = 0; i < count; i++) {
		if (sp - stacks[i].base <= stacks[i].size_bytes)
			return &stacks[i];
		if (stacks[i].base - sp <= MOST_OVERFLOW_BYTES &&
		    (!above || stacks[i].base < above->base))
			above = &stacks[i];
	}
	return above;
}

static bool knows(const struct ht_thread_state *state, unsigned reg)
{
	return state->known >> reg & 1;
}

static uint64_t sp_of(const struct ht_thread_state *state)
{
	return state->registers[state->cpu->stack_pointer];
}

static uint64_t instruction_of(const struct ht_thread_state *state)
{
	return state->pc - (state->pc_kind == HT_ADDRESS_RETURN);
}

static void return_to(struct ht_thread_state *state, uint64_t word)
{
	state->pc = word & ~(state->cpu->thumb_bit | state->cpu->signature_bits);
	state->pc_kind = HT_ADDRESS_RETURN;
}

static bool in_exception_entry(const struct ht_tracer *tracer, uint64_t address)
{
	return ht_function_at_matches(tracer->input->images, address,
				      tracer->input->exception_entries);
}

/** Judges the caller that a way of unwinding has come up with, and steps over an exception. */
static enum result judge(const struct ht_tracer *tracer, struct ht_thread_state *caller)
{
	uint64_t all_ones = UINT64_MAX >> (64 - 8 * tracer->cpu->word_bytes);

	if (ht_is_exception_return(tracer->cpu, caller->pc))
		return ht_pop_exception(tracer, caller) ? FOUND : OUTERMOST;
	if (caller->pc == 0 || (caller->pc | 1) == all_ones)
		return OUTERMOST;

	enum ht_code_word word = ht_classify_word(tracer->input->images, tracer->cpu, caller->pc);
	// A task's first function is made to return to the start of one that ends the task.
	return word == HT_WORD_AFTER_CALL ? FOUND :
	       word == HT_WORD_FUNCTION	  ? OUTERMOST :
					    NOT_FOUND;
}

/**
 * An exception's entry code has rules that give the interrupted pc: on Arm in r15, and elsewhere in
 * place of the return address.
 */
static bool resumes_interrupted(const struct ht_tracer *tracer, struct ht_thread_state *caller)
{
	const struct ht_cpu *cpu = tracer->cpu;
	unsigned holder = cpu->program_counter ?: cpu->return_address;

	if (!knows(caller, holder) || !knows(caller, cpu->stack_pointer) ||
	    !in_exception_entry(tracer, instruction_of(&tracer->state)) ||
	    ht_is_exception_return(cpu, caller->registers[holder]) ||
	    (!cpu->program_counter && caller->registers[holder] == tracer->state.pc))
		return false;
	// The entry code also has functions in C, which are called as any other is.
	if (!cpu->program_counter &&
	    (in_exception_entry(tracer, caller->pc) ||
	     ht_follow_call(tracer->input->images, cpu, caller->pc,
			    instruction_of(&tracer->state)) == HT_CALL_LEADS_THERE))
		return false;
	caller->pc = caller->registers[holder] & ~cpu->thumb_bit;
	caller->pc_kind = HT_ADDRESS_EXACT;
	caller->known &= ~(1U << holder);
	return true;
}

static struct ht_error *try_cfi(const struct ht_tracer *tracer, const struct ht_loaded_image *image,
				struct ht_trace *trace, struct step *step)
{
	const struct ht_rule_step *rule = NULL;

	HT_TRY(ht_unwind_find_rule(image->dwarf, tracer->cpu,
				   instruction_of(&tracer->state) - image->offset,
				   tracer->input->rules, &rule));
	if (!rule)
		return NULL;

	*step = (struct step){ NOT_FOUND, HT_FOUND_BY_CFI, tracer->state };
	enum ht_unwind_outcome outcome = ht_unwind_step(rule, &step->caller);
	if (resumes_interrupted(tracer, &step->caller)) {
		step->result = FOUND;
	} else if (outcome == HT_UNWIND_OUTERMOST) {
		step->result = OUTERMOST;
	} else if (outcome == HT_UNWIND_CUT_SHORT) {
		step->caller_sp = sp_of(&step->caller);
	} else if (outcome == HT_UNWIND_STEPPED) {
		step->result = judge(tracer, &step->caller);
		// What follows a guess says nothing of the ELF.
		if (step->result == NOT_FOUND && !trace->broken &&
		    !in_exception_entry(tracer, instruction_of(&tracer->state)) &&
		    trace->items[trace->count - 1].found_by != HT_FOUND_BY_SCAN) {
			trace->broken = true;
			trace->bad_word = step->caller.pc;
		}
	}
	return NULL;
}

/** Whether the innermost frame was not called from there, by the code or by the link register. */
static bool skips_caller(const struct ht_tracer *tracer, uint64_t return_address)
{
	const struct ht_images *images = tracer->input->images;
	const struct ht_thread_state *state = &tracer->state;
	unsigned link = tracer->cpu->return_address;
	enum ht_call_link call = ht_follow_call(images, tracer->cpu, return_address, state->pc);

	return call == HT_CALL_ELSEWHERE ||
	       (call == HT_CALL_UNKNOWN && knows(state, link) &&
		ht_follow_call(images, tracer->cpu, state->registers[link], state->pc) ==
			HT_CALL_LEADS_THERE);
}

/**
 * Takes the caller that a table or frame pointer gave. Those are wrong in a leaf or a prologue,
 * where they give a stale word or skip a frame, so there the call must be able to lead here.
 */
static bool accept(const struct ht_tracer *tracer, enum ht_unwind_outcome outcome,
		   enum ht_found_by found_by, struct ht_thread_state caller, struct step *step)
{
	const struct ht_thread_state *callee = &tracer->state;
	bool innermost = callee->pc_kind == HT_ADDRESS_EXACT;

	if (outcome != HT_UNWIND_STEPPED || sp_of(&caller) < sp_of(callee) + !innermost)
		return false;
	enum result result = judge(tracer, &caller);
	struct ht_scan_hit hit;
	// If the frame before was in its epilogue, sp is off, and any zero looks like the end.
	if (result == NOT_FOUND ||
	    (result == OUTERMOST && tracer->stack &&
	     ht_scan_stack(tracer, sp_of(callee), instruction_of(callee), &hit)))
		return false;
	if (innermost && caller.pc_kind == HT_ADDRESS_RETURN &&
	    (result == OUTERMOST || skips_caller(tracer, caller.pc)))
		return false;
	*step = (struct step){ result, found_by, caller };
	return true;
}

/** A windowed call keeps its size in the top bits of a0, and the caller's a0 and sp below sp. */
static bool try_register_window(const struct ht_tracer *tracer, const struct ht_loaded_image *image,
				struct step *step)
{
	const uint64_t region = 0xc0000000;
	struct ht_thread_state caller = tracer->state;
	const struct ht_symbol *function =
		ht_function_at(tracer->input->images, instruction_of(&caller));
	const uint8_t *code = function ? ht_elf_code_bytes(image->elf, function->address, 1) : NULL;
	uint64_t sp = sp_of(&caller);

	if (!tracer->cpu->window_entry || !code || *code != tracer->cpu->window_entry)
		return false;
	if (knows(&caller, 0) && knows(&caller, 1)) {
		return_to(&caller, (caller.registers[0] & ~region) | (caller.pc & region));
		caller.known = 0;
		ht_thread_load(&caller, 0, sp - 16);
		ht_thread_load(&caller, 1, sp - 12);
		*step = (struct step){ judge(tracer, &caller), HT_FOUND_BY_FRAME_POINTER, caller };
	}
	return true;
}

static bool try_frame_pointer(const struct ht_tracer *tracer, struct step *step)
{
	struct ht_thread_state caller = tracer->state;
	enum ht_unwind_outcome outcome = ht_unwind_step(NULL, &caller);
	struct step found = { 0 };

	// A register that is no frame pointer often points at a zero, which would end the trace.
	if (!accept(tracer, outcome, HT_FOUND_BY_FRAME_POINTER, caller, &found) ||
	    found.result != FOUND)
		return false;
	*step = found;
	return true;
}

/**
 * The link register holds the caller after a wild call, and until a function calls another. From
 * then on it is stale, so in a function of the ELF its call must lead there.
 */
static bool try_link_register(const struct ht_tracer *tracer, bool in_function, struct step *step)
{
	const struct ht_cpu *cpu = tracer->cpu;
	struct ht_thread_state caller = tracer->state;
	uint64_t word = 0;

	if (caller.pc_kind != HT_ADDRESS_EXACT || !knows(&caller, cpu->return_address))
		return false;
	return_to(&caller, caller.registers[cpu->return_address]);
	enum ht_call_link link =
		in_function ?
			ht_follow_call(tracer->input->images, cpu, caller.pc, tracer->state.pc) :
			ht_follow_wild_call(tracer->input->images, &tracer->state, caller.pc);
	if (judge(tracer, &caller) != FOUND || (in_function && link != HT_CALL_LEADS_THERE))
		return false;

	// RISC-V's leaves save the frame pointer alone, where other functions save ra.
	uint64_t record = caller.registers[cpu->frame_pointer] - cpu->word_bytes;
	if (in_function && cpu->frame_record < 0 &&
	    ht_memory_number(&caller.memory, record, cpu->word_bytes, &word) && word > record &&
	    word - record < MOST_OVERFLOW_BYTES)
		caller.registers[cpu->frame_pointer] = word;
	// A direct call that goes elsewhere did not lead to the wild pc: a return did.
	*step = (struct step){ FOUND,
			       link == HT_CALL_ELSEWHERE ? HT_FOUND_BY_SCAN : HT_FOUND_BY_REGISTER,
			       caller };
	return true;
}

static struct ht_error *find_caller(const struct ht_tracer *tracer, bool is_wild,
				    struct ht_trace *trace, struct step *step)
{
	const struct ht_thread_state *state = &tracer->state;
	const struct ht_loaded_image *image =
		is_wild ? NULL : ht_images_find(tracer->input->images, instruction_of(state));
	struct ht_thread_state caller = *state;

	if (!image) {
		try_link_register(tracer, false, step);
		return NULL;
	}
	if (try_register_window(tracer, image, step))
		return NULL;
	HT_TRY(try_cfi(tracer, image, trace, step));
	if (step->result != NOT_FOUND || step->caller_sp)
		return NULL;

	enum ht_unwind_outcome outcome =
		ht_exidx_step(image->elf, instruction_of(state) - image->offset, &caller);
	if (outcome == HT_UNWIND_CUT_SHORT)
		step->caller_sp = sp_of(&caller);
	else if (!accept(tracer, outcome, HT_FOUND_BY_TABLE, caller, step) &&
		 !try_frame_pointer(tracer, step))
		try_link_register(tracer, true, step);
	return NULL;
}

static struct ht_error *add_frame(struct ht_trace *trace, const struct ht_thread_state *state,
				  enum ht_found_by found_by)
{
	if (trace->count && trace->items[trace->count - 1].found_by == HT_FOUND_BY_SCAN)
		found_by = HT_FOUND_BY_SCAN;
	if (trace->count == CONFIG_MAX_FRAMES)
		return NULL;
	struct ht_trace_frame frame = { state->pc, instruction_of(state), found_by,
					.was_interrupted = trace->count &&
							   state->pc_kind == HT_ADDRESS_EXACT };
	return ht_vector_push(trace, frame);
}

static void step_to_hit(const struct ht_tracer *tracer, struct ht_scan_hit hit, struct step *step)
{
	*step = (struct step){ FOUND, HT_FOUND_BY_SCAN, tracer->state };
	step->caller.known = 1U << tracer->cpu->stack_pointer;
	step->caller.registers[tracer->cpu->stack_pointer] = hit.slot + tracer->cpu->word_bytes;
	return_to(&step->caller, hit.word);
}

/**
 * A stack that has overflowed is printed from its base, so the innermost frames are missing. If the
 * first printed one is the same function calling itself, a whole number of frames away, so are
 * they.
 */
static struct ht_error *bridge_recursion(const struct ht_tracer *tracer, uint64_t first_sp,
					 const struct step *step, struct ht_trace *trace)
{
	const struct ht_images *images = tracer->input->images;
	uint64_t frame_bytes = first_sp - sp_of(&tracer->state);
	uint64_t gap_bytes = sp_of(&step->caller) - first_sp;

	if (!frame_bytes || gap_bytes % frame_bytes || gap_bytes > MOST_OVERFLOW_BYTES ||
	    ht_function_at(images, instruction_of(&step->caller)) !=
		    ht_function_at(images, instruction_of(&tracer->state)))
		return NULL;
	for (uint64_t i = 0; i < gap_bytes / frame_bytes; i++)
		HT_TRY(add_frame(trace, &step->caller, HT_FOUND_BY_SCAN));
	return NULL;
}

/** The size of a recursion's frames, from @p first to the next return to that place; or 0. */
static uint64_t measure_recursion(const struct ht_tracer *tracer, struct ht_scan_hit first)
{
	struct ht_scan_hit next;

	return ht_scan_stack(tracer, first.slot + tracer->cpu->word_bytes,
			     instruction_of(&tracer->state), &next) &&
			       next.word == first.word ?
		       next.slot - first.slot :
		       0;
}

static struct ht_error *guess_caller(const struct ht_tracer *tracer, bool is_wild,
				     struct ht_trace *trace, struct step *step)
{
	const struct ht_thread_state *state = &tracer->state;
	uint64_t callee = instruction_of(state);
	uint64_t caller_sp = step->caller_sp;
	struct ht_scan_hit hit;

	if (!knows(state, tracer->cpu->stack_pointer) ||
	    in_exception_entry(tracer, instruction_of(&tracer->state)))
		return NULL;
	trace->cut_short |= caller_sp != 0;
	if (is_wild || !ht_function_at(tracer->input->images, callee))
		callee = 0;
	// Past a gap, or a return address that was overwritten, any function may come next.
	uint64_t start = HT_MAX(sp_of(state), caller_sp);
	bool after_damage =
		trace->broken && trace->items[trace->count - 1].found_by != HT_FOUND_BY_SCAN;
	bool found = !caller_sp && !after_damage && ht_scan_stack(tracer, start, callee, &hit);
	if (caller_sp || after_damage)
		found = (ht_scan_stack(tracer, start, callee, &hit) &&
			 ht_follow_call(tracer->input->images, tracer->cpu, hit.word, callee) ==
				 HT_CALL_LEADS_THERE) ||
			ht_scan_stack(tracer, start, 0, &hit);
	if (!found)
		return NULL;
	// A frame's size is unknown too if its rule needs a frame pointer that was not printed.
	if (!caller_sp && !ht_memory_number(&state->memory, start, 1, &(uint64_t){ 0 })) {
		trace->cut_short = true;
		caller_sp = start + measure_recursion(tracer, hit);
	}
	step_to_hit(tracer, hit, step);
	return caller_sp ? bridge_recursion(tracer, caller_sp, step, trace) : NULL;
}

/** At the end of an interrupt stack, goes on with the task that was interrupted. */
static void enter_task(struct ht_tracer *tracer, struct step *step)
{
	const struct ht_crash_stack *task = ht_interrupted_stack(tracer);
	struct ht_scan_hit hit;

	if (!task)
		return;
	// The entry code may have changed the registers that the exception frame does not hold.
	*step = (struct step){ FOUND, HT_FOUND_BY_REGISTER, tracer->state };
	step->caller.known = 0;
	if (ht_resume_task(tracer, &step->caller))
		return;
	step->result = NOT_FOUND;
	tracer->stack = task;
	if (ht_scan_stack(tracer, task->sp, 0, &hit))
		step_to_hit(tracer, hit, step);
}

static void move_to(struct ht_tracer *tracer, const struct ht_thread_state *state)
{
	const struct ht_cpu *cpu = tracer->cpu;

	tracer->state = *state;
	if (cpu->program_counter)
		tracer->state.known &= ~(1U << cpu->program_counter);
	// A call overwrites the link register, and only the innermost frame can be in an epilogue.
	if (state->pc_kind == HT_ADDRESS_RETURN && !cpu->window_entry)
		tracer->state.known &= ~(1U << cpu->return_address);
	tracer->state.stack_address = state->pc_kind == HT_ADDRESS_EXACT ? sp_of(state) : 0;
	tracer->stack =
		ht_stack_holding(tracer->input->stacks, tracer->input->stack_count, sp_of(state));
}

struct ht_error *ht_trace_thread(const struct ht_trace_input *input, struct ht_trace *ret)
{
	struct ht_tracer tracer = { input, input->state.cpu };
	bool is_wild = input->pc_is_wild;

	move_to(&tracer, &input->state);
	if (!is_wild)
		HT_TRY(add_frame(ret, &tracer.state, HT_FOUND_BY_REGISTER));
	for (; ret->count < CONFIG_MAX_FRAMES; is_wild = false) {
		struct step step = { 0 };

		HT_TRY(find_caller(&tracer, is_wild, ret, &step));
		if (step.result == NOT_FOUND)
			HT_TRY(guess_caller(&tracer, is_wild, ret, &step));
		if (step.result != FOUND)
			enter_task(&tracer, &step);
		if (step.result != FOUND) {
			ret->whole = step.result == OUTERMOST && ret->count &&
				     ret->items[ret->count - 1].found_by != HT_FOUND_BY_SCAN;
			break;
		}
		if (step.caller.pc_kind == HT_ADDRESS_EXACT && !ret->interrupted_index) {
			ret->interrupted_index = ret->count;
			ret->interrupted = step.caller;
		}
		move_to(&tracer, &step.caller);
		HT_TRY(add_frame(ret, &tracer.state, step.found_by));
	}
	return NULL;
}
