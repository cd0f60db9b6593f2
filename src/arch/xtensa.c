#include "heaptally/arch/fault.h"

static bool is_call(uint64_t code, size_t size)
{
	return size == 3 && ((code & 0xf) == 0x5 || // call0, call4, call8, call12
			     (code & 0xfff0cf) == 0xc0 || // callx0 to callx12
			     code == 0x005000); // syscall
}

/** By EXCCAUSE. */
static const struct ht_fault exceptions[] = {
	[0] = { HT_CAUSE_ILLEGAL_INSTRUCTION },
	[2] = { HT_CAUSE_BAD_CALL, .reason = "instruction fetch error" },
	[3] = { HT_CAUSE_BAD_ACCESS, .reason = "load or store error" },
	[6] = { HT_CAUSE_DIVIDE_BY_ZERO },
	[9] = { HT_CAUSE_BAD_ACCESS, .reason = "unaligned access" },
	[20] = { HT_CAUSE_BAD_CALL, .reason = "instruction fetch prohibited" },
	[28] = { HT_CAUSE_BAD_ACCESS, HT_ACCESS_READ, "load prohibited" },
	[29] = { HT_CAUSE_BAD_ACCESS, HT_ACCESS_WRITE, "store prohibited" },
	[32] = { HT_CAUSE_ILLEGAL_INSTRUCTION, .reason = "the FPU is off" },
};

static void decode_status(const struct ht_crash *crash, struct ht_fault *ret)
{
	uint64_t cause = 0;

	if (!ht_crash_any_register(crash, "EXCCAUSE CAUSE", &cause) ||
	    cause >= HT_COUNT_OF(exceptions))
		return;
	*ret = exceptions[cause];
	ret->has_address = ret->cause == HT_CAUSE_BAD_ACCESS &&
			   ht_crash_any_register(crash, "EXCVADDR VADDR", &ret->address);
}

static const struct ht_fault_model faults = {
	.signs = "EXCCAUSE PS",
	.pc = "PC",
	.registers = { "A0", "A1", [15] = "A15" },
	.decode_status = decode_status,
};

const struct ht_cpu ht_cpu_xtensa = {
	.name = "xtensa",
	.elf_machine = EM_XTENSA,
	.word_bytes = 4,
	.register_count = 16,
	.stack_pointer = 1,
	.return_address = 0,
	.window_entry = 0x36, // entry
	.is_call = is_call,
	.faults = &faults,
	.call_bytes = { 3, 3, 1 },
};
