/* RISC-V's exceptions, and the instructions that cause them. */
#include "heaptally/arch/fault.h"

/** By mcause. */
static const struct ht_fault exceptions[] = {
	[0] = { HT_CAUSE_BAD_CALL, HT_ACCESS_EXECUTE, "misaligned instruction address" },
	[1] = { HT_CAUSE_BAD_CALL, HT_ACCESS_EXECUTE, "instruction access fault" },
	[2] = { HT_CAUSE_ILLEGAL_INSTRUCTION },
	[3] = { .reason = "breakpoint" },
	[4] = { HT_CAUSE_BAD_ACCESS, HT_ACCESS_READ, "misaligned load" },
	[5] = { HT_CAUSE_BAD_ACCESS, HT_ACCESS_READ, "load access fault" },
	[6] = { HT_CAUSE_BAD_ACCESS, HT_ACCESS_WRITE, "misaligned store" },
	[7] = { HT_CAUSE_BAD_ACCESS, HT_ACCESS_WRITE, "store access fault" },
	[12] = { HT_CAUSE_BAD_CALL, HT_ACCESS_EXECUTE, "instruction page fault" },
	[13] = { HT_CAUSE_BAD_ACCESS, HT_ACCESS_READ, "load page fault" },
	[15] = { HT_CAUSE_BAD_ACCESS, HT_ACCESS_WRITE, "store page fault" },
};

static void decode_status(const struct ht_crash *crash, struct ht_fault *ret)
{
	uint64_t cause = 0;

	if (!ht_crash_any_register(crash, "MCAUSE SCAUSE", &cause) ||
	    cause >= HT_COUNT_OF(exceptions))
		return;
	*ret = exceptions[cause];
	ret->has_address = ret->access != HT_ACCESS_UNKNOWN &&
			   ht_crash_any_register(crash, "MTVAL STVAL", &ret->address);
}

/** Of the compressed loads and stores, only those of a word are the same on RV32 and RV64. */
static void decode_compressed(uint32_t code, struct ht_registers registers, struct ht_fault *ret)
{
	uint64_t operation = ht_bits(code, 13, 3);
	uint64_t offset =
		ht_bits(code, 10, 3) << 3 | ht_bits(code, 6, 1) << 2 | ht_bits(code, 5, 1) << 6;

	if ((code & 0xffff) == 0) {
		ret->cause = HT_CAUSE_ILLEGAL_INSTRUCTION;
	} else if (!(code & 1) && operation % 4 != 0) {
		ht_fault_set_access(ret, operation > 4, registers, 8 + (code >> 7 & 7), offset,
				    UINT64_MAX);
		ret->has_address &= !(code & 2) && operation % 4 == 2;
	}
}

static void decode_instruction(uint32_t code, struct ht_registers registers, struct ht_fault *ret)
{
	unsigned base = code >> 15 & 31;

	if ((code & 3) != 3)
		decode_compressed(code, registers, ret);
	else if ((code & 0x7b) == 0x03) // integer and floating-point loads
		ht_fault_set_access(ret, false, registers, base, ht_signed_bits(code, 20, 12),
				    UINT64_MAX);
	else if ((code & 0x7b) == 0x23) // and stores
		ht_fault_set_access(ret, true, registers, base,
				    ht_signed_bits(code, 25, 7) << 5 | ht_bits(code, 7, 5),
				    UINT64_MAX);
}

static bool branch_target(uint64_t code, size_t size, uint64_t address, uint64_t *ret)
{
	if (size == 2) {
		*ret = address + (ht_signed_bits(code, 12, 1) << 11 | ht_bits(code, 8, 1) << 10 |
				  ht_bits(code, 9, 2) << 8 | ht_bits(code, 6, 1) << 7 |
				  ht_bits(code, 7, 1) << 6 | ht_bits(code, 2, 1) << 5 |
				  ht_bits(code, 11, 1) << 4 | ht_bits(code, 3, 3) << 1);
		return (code & 0x6003) == 0x2001; // c.j, c.jal
	}
	if (size == 4) {
		*ret = address + (ht_signed_bits(code, 31, 1) << 20 | ht_bits(code, 12, 8) << 12 |
				  ht_bits(code, 20, 1) << 11 | ht_bits(code, 21, 10) << 1);
		return (code & 0x7f) == 0x6f; // jal
	}
	*ret = address + (ht_signed_bits(code, 12, 20) << 12) + ht_signed_bits(code, 52, 12);
	return size == 8 && (code & 0x707f0000007f) == 0x6700000017; // auipc, then jalr
}

static bool jump_register(uint64_t code, size_t size, uint64_t *ret)
{
	*ret = ht_bits(code, size == 2 ? 7 : 15, 5);
	return size == 2 ? (code & 0xf07f) == 0x8002 : (code & 0xfff07fff) == 0x67; // c.jr, jr
}

const struct ht_fault_model ht_faults_riscv = {
	.signs = "EPC MEPC MCAUSE",
	.pc = "EPC MEPC SEPC",
	.registers = { NULL, "RA", "SP", "GP", "TP",  "T0",  "T1", "T2", "S0 FP", "S1", "A0",
		       "A1", "A2", "A3", "A4", "A5",  "A6",  "A7", "S2", "S3",	  "S4", "S5",
		       "S6", "S7", "S8", "S9", "S10", "S11", "T3", "T4", "T5",	  "T6" },
	.decode_status = decode_status,
	.decode_instruction = decode_instruction,
	.branch_target = branch_target,
	.jump_register = jump_register,
};
