/* Asks libdw for the rule at an address, and writes it down as steps. */
#include "heaptally/program/dwarf/dwarf.h"
#include "unwind/rule.h"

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
