/* From a report's registers to the state that unwinding starts from, and to what the fault was. */
#include "crash/explainer.h"
#include "heaptally/unwind/calls.h"

enum {
	XPSR_PADDED = 1 << 9,
	/** The low bits of EXC_RETURN after a fault in a handler that had not used the FPU. */
	EXC_RETURN_KIND = 0x1f,
	EXC_RETURN_NESTED_SHORT = 0x11,
	FPU_FRAME_BYTES = 72,
};

/**
 * Undoes the assumption that every Cortex-M exception frame has the same size. One may be padded,
 * and an interrupt's lacks the FPU's registers. A short frame ends in the pc and xPSR.
 */
static void correct_sp(const struct ht_crash *crash, struct ht_thread_state *state)
{
	uint64_t *sp = &state->registers[state->cpu->stack_pointer];
	uint64_t value = 0;

	if (ht_crash_register(crash, "EXC_RETURN", &value) &&
	    (value & EXC_RETURN_KIND) == EXC_RETURN_NESTED_SHORT &&
	    ht_memory_number(&state->memory, *sp - 8, 4, &value) && (value | 1) != (state->pc | 1))
		*sp -= FPU_FRAME_BYTES;
	if (ht_crash_register(crash, "XPSR", &value) && (value & XPSR_PADDED))
		*sp += 4;
}

static void read_state(struct ht_attempt *attempt)
{
	const struct ht_crash *crash = attempt->crash;
	struct ht_thread_state *state = &attempt->state;
	const struct ht_cpu *cpu = state->cpu;

	for (unsigned reg = 0; reg < cpu->register_count; reg++)
		state->known |= (uint32_t)ht_crash_any_register(crash, cpu->faults->registers[reg],
								&state->registers[reg])
				<< reg;
	attempt->has_pc = ht_crash_any_register(crash, cpu->faults->pc, &state->pc);
	if (crash->is_fault && crash->rtos && crash->rtos->assumes_frame_size)
		correct_sp(crash, state);
	// An assertion saves its registers by a call, and gives that call's return address as the
	// pc.
	bool returned = !crash->is_fault && (state->known >> cpu->return_address & 1) &&
			state->pc == state->registers[cpu->return_address];
	state->pc_kind = returned ? HT_ADDRESS_RETURN : HT_ADDRESS_EXACT;
	state->pc &= ~cpu->thumb_bit;
}

/** What the instruction at the pc could have done wrong; zeroed if it cannot be read. */
static struct ht_fault decode_instruction(const struct ht_attempt *attempt)
{
	const struct ht_thread_state *state = &attempt->state;
	const struct ht_cpu *cpu = state->cpu;
	const struct ht_loaded_image *image =
		ht_images_find(&attempt->build->program->images, state->pc);
	struct ht_fault fault = { 0 };

	if (!image || !ht_image_can_decode(image, cpu, state->pc))
		return fault;
	uint64_t address = state->pc - image->offset;
	if (cpu->thumb && ht_elf_code_state(image->elf, address) == HT_CODE_THUMB)
		cpu = cpu->thumb;
	size_t size = ht_elf_code_bytes(image->elf, address, 4) ? 4 : 2;
	struct ht_cursor code = { ht_elf_code_bytes(image->elf, address, size), size };
	if (code.next && cpu->faults->decode_instruction)
		cpu->faults->decode_instruction(
			(uint32_t)ht_cursor_number(&code, size),
			(struct ht_registers){ state->registers, state->known }, &fault);
	fault.address &= UINT64_MAX >> (64 - 8 * cpu->word_bytes);
	return fault;
}

/** Fills in what the fault registers leave open, from the code. */
static void consult_code(struct ht_attempt *attempt)
{
	struct ht_fault *fault = &attempt->fault;
	const struct ht_images *images = &attempt->build->program->images;
	bool is_open = fault->cause == HT_CAUSE_OTHER && !fault->reason;
	struct ht_fault instruction = decode_instruction(attempt);

	// Memory that holds no code may still be run, until a word of it is no instruction.
	// A process also has the code of its libraries.
	if (!ht_images_find(images, attempt->state.pc) &&
	    ((is_open && attempt->crash->stated_cause != HT_CAUSE_BAD_ACCESS) ||
	     fault->cause == HT_CAUSE_ILLEGAL_INSTRUCTION)) {
		*fault = (struct ht_fault){ HT_CAUSE_BAD_CALL,
					    .reason = "the ELF has no code there" };
	} else if (is_open && instruction.cause != HT_CAUSE_OTHER) {
		*fault = instruction;
		fault->reason = "going by the instruction alone";
	} else if (fault->cause == HT_CAUSE_BAD_ACCESS && !fault->imprecise) {
		fault->access = fault->access ?: instruction.access;
		fault->address = fault->has_address ? fault->address : instruction.address;
		fault->has_address |= instruction.has_address;
	}
}

/** An abort or a watchdog may end in an exception too, which says nothing of the cause. */
static bool leaves_cause_to_cpu(const struct ht_crash *crash)
{
	enum ht_crash_cause cause = crash->stated_cause;

	return crash->is_fault &&
	       (cause == HT_CAUSE_OTHER || cause == HT_CAUSE_BAD_ACCESS ||
		cause == HT_CAUSE_BAD_CALL || cause == HT_CAUSE_ILLEGAL_INSTRUCTION ||
		cause == HT_CAUSE_DIVIDE_BY_ZERO);
}

void ht_attempt_decode(struct ht_attempt *attempt, struct ht_memory memory)
{
	const struct ht_crash *crash = attempt->crash;
	const struct ht_cpu *printed = ht_cpu_of_crash(crash);
	const struct ht_cpu *cpu = attempt->build ? attempt->build->program->target->cpu : printed;
	struct ht_fault *fault = &attempt->fault;

	if (attempt->build && printed && cpu->faults &&
	    (printed->elf_machine != cpu->elf_machine ||
	     (crash->ranges.count && crash->word_bytes > cpu->word_bytes)))
		attempt->match = HT_BUILD_REFUTED;
	if (!cpu || !cpu->faults)
		cpu = printed;
	attempt->state = (struct ht_thread_state){ cpu, .memory = memory };
	if (!cpu || !cpu->faults)
		return;
	read_state(attempt);
	if (!leaves_cause_to_cpu(crash))
		return;

	const struct ht_fault_model *model = (printed ?: cpu)->faults;
	if (model->decode_status)
		model->decode_status(crash, fault);
	if (attempt->build && attempt->has_pc)
		consult_code(attempt);
	if (fault->cause == HT_CAUSE_BAD_CALL && !fault->imprecise) {
		fault->access = HT_ACCESS_EXECUTE;
		fault->address = attempt->has_pc ? attempt->state.pc : fault->address;
		fault->has_address |= attempt->has_pc;
	}
}
