/* A rule is a list of steps for a stack machine, written from libdw's answer and then run. */
#include "heaptally/unwind/unwind.h"

#include <dwarf.h>

#include "heaptally/program/dwarf/dwarf.h"

/** Beyond DWARF's own operations: what to do with the value that they left. */
enum ht_rule_operation {
	HT_RULE_SET_FRAME_ADDRESS = 0x100,
	/** The caller's register is saved at that address. */
	HT_RULE_LOAD,
	HT_RULE_SET,
	/** Takes no value: the caller's pc is now in the register. Ends the rule. */
	HT_RULE_RETURN,
	/** The same, where the caller was interrupted and made no call. */
	HT_RULE_RESUME,
	/** There is no caller. Ends the rule. */
	HT_RULE_STOP,
};

struct ht_rule_step {
	/** A DW_OP_ or an enum ht_rule_operation. */
	uint32_t operation;
	uint32_t reg;
	uint64_t number;
};

struct steps {
	HT_VECTOR_OF(struct ht_rule_step);
};

/** Spells every constant as DW_OP_constu, and every register as DW_OP_bregx. */
static struct ht_rule_step translate(const Dwarf_Op *op)
{
	uint32_t named = (uint32_t)HT_MIN(op->number, HT_MOST_REGISTERS);

	if (op->atom >= DW_OP_lit0 && op->atom <= DW_OP_lit31)
		return (struct ht_rule_step){ DW_OP_constu, 0, op->atom - DW_OP_lit0 };
	if (op->atom >= DW_OP_const1u && op->atom <= DW_OP_consts)
		return (struct ht_rule_step){ DW_OP_constu, 0, op->number };
	if (op->atom >= DW_OP_breg0 && op->atom <= DW_OP_breg31)
		return (struct ht_rule_step){ DW_OP_bregx, op->atom - DW_OP_breg0, op->number };
	if (op->atom == DW_OP_bregx || op->atom == DW_OP_regx)
		return (struct ht_rule_step){ DW_OP_bregx, named,
					      op->atom == DW_OP_bregx ? op->number2 : 0 };
	return (struct ht_rule_step){ op->atom, 0, op->atom == DW_OP_plus_uconst ? op->number : 0 };
}

static struct ht_error *add_steps(struct steps *steps, const Dwarf_Op *ops, size_t count,
				  enum ht_rule_operation last, unsigned reg)
{
	for (size_t i = 0; i < count; i++) {
		if (ops[i].atom != DW_OP_stack_value)
			HT_TRY(ht_vector_push(steps, translate(&ops[i])));
	}
	return ht_vector_push(steps, (struct ht_rule_step){ last, reg, 0 });
}

static struct ht_error *write_rule(struct steps *steps, Dwarf_Frame *frame,
				   const struct ht_cpu *cpu)
{
	bool interrupted = false;
	int return_register = dwarf_frame_info(frame, NULL, NULL, &interrupted);
	Dwarf_Op *ops = NULL;
	size_t count = 0;

	if (return_register < 0 || return_register >= cpu->register_count ||
	    dwarf_frame_cfa(frame, &ops, &count) != 0 || count == 0)
		return add_steps(steps, NULL, 0, HT_RULE_STOP, 0);
	HT_TRY(add_steps(steps, ops, count, HT_RULE_SET_FRAME_ADDRESS, 0));

	for (int reg = 0; reg < cpu->register_count; reg++) {
		Dwarf_Op room[3];
		bool failed = dwarf_frame_register(frame, reg, room, &ops, &count) != 0;
		// Any other undefined register is left as it is: libdw calls rbx so by default.
		if (reg == return_register && (failed || (count == 0 && ops)))
			return add_steps(steps, NULL, 0, HT_RULE_STOP, 0);
		if (failed || count == 0)
			continue;
		bool is_value = ops[count - 1].atom == DW_OP_stack_value ||
				ops[count - 1].atom == DW_OP_regx;
		HT_TRY(add_steps(steps, ops, count, is_value ? HT_RULE_SET : HT_RULE_LOAD,
				 (unsigned)reg));
	}
	return add_steps(steps, NULL, 0, interrupted ? HT_RULE_RESUME : HT_RULE_RETURN,
			 (unsigned)return_register);
}

struct ht_error *ht_unwind_find_rule(struct ht_dwarf *dwarf, const struct ht_cpu *cpu,
				     uint64_t address, struct ht_intern *rules,
				     const struct ht_rule_step **ret)
{
	ht_cleanup_free Dwarf_Frame *frame = dwarf->elf->machine == cpu->elf_machine ?
						     ht_dwarf_find_frame(dwarf, address) :
						     NULL;
	ht_cleanup_free struct steps steps = { 0 };
	uint32_t id = 0;

	*ret = NULL;
	if (!frame)
		return NULL;
	HT_TRY(write_rule(&steps, frame, cpu));
	HT_TRY(ht_intern_add(rules, steps.items, steps.count * sizeof(*steps.items), &id));
	*ret = ht_intern_key(rules, id);
	return NULL;
}

enum { MOST_VALUES = 16 };

struct machine {
	const struct ht_thread_state *callee;
	/** The bits of one word. All values wrap around to these. */
	uint64_t word_mask;
	uint64_t frame_address;
	uint64_t values[MOST_VALUES];
	size_t count;
	/** Whether the current expression met something unknown. */
	bool failed;
	/** Whether any read of the stack failed. */
	bool cut_short;
};

static void push(struct machine *machine, uint64_t value)
{
	if (machine->count == MOST_VALUES)
		machine->failed = true;
	else
		machine->values[machine->count++] = value & machine->word_mask;
}

static uint64_t pop(struct machine *machine)
{
	machine->failed |= machine->count == 0;
	return machine->count ? machine->values[--machine->count] : 0;
}

static uint64_t load(struct machine *machine, uint64_t address)
{
	const struct ht_thread_state *state = machine->callee;
	uint64_t value = 0;

	if (!ht_memory_number(&state->memory, address, state->cpu->word_bytes, &value)) {
		machine->cut_short |= !machine->failed && address >= state->stack_address;
		machine->failed = true;
	}
	return value;
}

static bool is_known(const struct ht_thread_state *state, uint32_t reg)
{
	return reg < HT_MOST_REGISTERS && (state->known >> reg & 1);
}

static void set_register(struct ht_thread_state *state, uint32_t reg, uint64_t value, bool known)
{
	state->registers[reg] = value;
	state->known = (state->known & ~(UINT32_C(1) << reg)) | (uint32_t)known << reg;
}

void ht_thread_load(struct ht_thread_state *state, unsigned reg, uint64_t address)
{
	uint64_t value = 0;
	bool known = ht_memory_number(&state->memory, address, state->cpu->word_bytes, &value);

	set_register(state, reg, value, known);
}

/** The operations that compilers, linkers and hand-written assembly put in unwind tables. */
static void combine(struct machine *machine, uint32_t operation)
{
	uint64_t right = pop(machine);
	uint64_t left = pop(machine);
	uint64_t sign = machine->word_mask / 2 + 1;

	switch (operation) {
	case DW_OP_plus:
		return push(machine, left + right);
	case DW_OP_minus:
		return push(machine, left - right);
	case DW_OP_mul:
		return push(machine, left * right);
	case DW_OP_and:
		return push(machine, left & right);
	case DW_OP_or:
		return push(machine, left | right);
	case DW_OP_shl:
		return push(machine, right < 64 ? left << right : 0);
	case DW_OP_ge:
		return push(machine, (left ^ sign) >= (right ^ sign));
	default:
		machine->failed = true;
	}
}

static void evaluate(struct machine *machine, const struct ht_rule_step *step)
{
	switch (step->operation) {
	case DW_OP_call_frame_cfa:
		return push(machine, machine->frame_address);
	case DW_OP_plus_uconst:
		return push(machine, pop(machine) + step->number);
	case DW_OP_constu:
		return push(machine, step->number);
	case DW_OP_bregx:
		machine->failed |= !is_known(machine->callee, step->reg);
		return push(machine, machine->callee->registers[step->reg % HT_MOST_REGISTERS] +
					     step->number);
	case DW_OP_deref:
		return push(machine, load(machine, pop(machine)));
	case DW_OP_drop:
		pop(machine);
		return;
	default:
		return combine(machine, step->operation);
	}
}

static void restore(struct machine *machine, const struct ht_rule_step *step,
		    struct ht_thread_state *caller)
{
	uint64_t value = pop(machine);

	// In an epilogue, a register that was popped is still said to be saved below the stack.
	bool popped = step->operation == HT_RULE_LOAD && !machine->failed &&
		      value < machine->callee->stack_address;
	if (!popped) {
		value = step->operation == HT_RULE_LOAD ? load(machine, value) : value;
		set_register(caller, step->reg, value, !machine->failed);
	}
	machine->count = 0;
	machine->failed = false;
}

static uint64_t code_address(const struct ht_cpu *cpu, uint64_t return_address)
{
	return return_address & ~(cpu->signature_bits | cpu->thumb_bit);
}

static enum ht_unwind_outcome give_up(const struct machine *machine)
{
	return machine->cut_short ? HT_UNWIND_CUT_SHORT : HT_UNWIND_ENDED;
}

static enum ht_unwind_outcome finish(const struct machine *machine, const struct ht_rule_step *last,
				     struct ht_thread_state *caller)
{
	const struct ht_thread_state *callee = machine->callee;
	uint64_t old_top = callee->registers[callee->cpu->stack_pointer];
	uint64_t new_top = caller->registers[callee->cpu->stack_pointer];

	if (last->operation == HT_RULE_STOP)
		return HT_UNWIND_OUTERMOST;
	if (!is_known(caller, last->reg))
		return give_up(machine);
	caller->pc = code_address(callee->cpu, caller->registers[last->reg]);
	caller->pc_kind = last->operation == HT_RULE_RESUME ? HT_ADDRESS_EXACT : HT_ADDRESS_RETURN;
	// Only a function that has made no call can be without a frame.
	bool rose = new_top > old_top || (new_top == old_top && caller->pc != callee->pc &&
					  callee->pc_kind == HT_ADDRESS_EXACT);
	return rose ? HT_UNWIND_STEPPED : HT_UNWIND_ENDED;
}

static enum ht_unwind_outcome follow_frame_pointer(struct ht_thread_state *state)
{
	const struct ht_cpu *cpu = state->cpu;
	struct machine machine = { .callee = state };
	uint64_t word = cpu->word_bytes;
	uint64_t record = state->registers[cpu->frame_pointer] + (uint64_t)cpu->frame_record * word;
	uint64_t outer_frame = load(&machine, record);
	uint64_t pc = load(&machine, record + word);

	if (!cpu->frame_pointer || machine.failed || !is_known(state, cpu->frame_pointer) ||
	    record % word || record < state->registers[cpu->stack_pointer])
		return HT_UNWIND_ENDED;
	state->known = 0;
	set_register(state, cpu->frame_pointer, outer_frame, true);
	set_register(state, cpu->stack_pointer, record + 2 * word, true);
	state->pc = code_address(cpu, pc);
	state->pc_kind = HT_ADDRESS_RETURN;
	return HT_UNWIND_STEPPED;
}

enum ht_unwind_outcome ht_unwind_step(const struct ht_rule_step *rule,
				      struct ht_thread_state *state)
{
	if (!rule)
		return follow_frame_pointer(state);

	const struct ht_thread_state callee = *state;
	struct machine machine = { &callee,
				   .word_mask = UINT64_MAX >> (64 - 8 * state->cpu->word_bytes) };
	for (; rule->operation < HT_RULE_RETURN; rule++) {
		if (rule->operation < HT_RULE_SET_FRAME_ADDRESS) {
			evaluate(&machine, rule);
		} else if (rule->operation != HT_RULE_SET_FRAME_ADDRESS) {
			restore(&machine, rule, state);
		} else {
			machine.frame_address = pop(&machine);
			if (machine.failed)
				return give_up(&machine);
			set_register(state, state->cpu->stack_pointer, machine.frame_address, true);
		}
	}
	return finish(&machine, rule, state);
}
