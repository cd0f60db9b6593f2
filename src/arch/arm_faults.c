/* The faults of 32-bit Arm: Cortex-M's status register, Cortex-A's aborts, and the instructions. */
#include "heaptally/arch/fault.h"

enum {
	CFSR_MMFAR_VALID = 1 << 7,
	CFSR_BFAR_VALID = 1 << 15,
	HFSR_VECTOR_TABLE = 1 << 1,
	XPSR_THUMB = 1 << 24,
	DFSR_WRITE = 1 << 11,
	PC = 15,
};

/** The bits of CFSR. Where several are set, the first here is the cause of the others. */
static const struct {
	unsigned bit;
	enum ht_crash_cause cause;
	const char *reason;
	bool imprecise;
} cfsr_bits[] = {
	{ 20, HT_CAUSE_STACK_OVERFLOW, "stack limit reached", true },
	{ 4, HT_CAUSE_STACK_OVERFLOW, "MPU fault while stacking", true },
	{ 12, HT_CAUSE_STACK_OVERFLOW, "bus fault while stacking", true },
	{ 0, HT_CAUSE_BAD_CALL, "instruction access violation" },
	{ 8, HT_CAUSE_BAD_CALL, "instruction bus error" },
	{ 17, HT_CAUSE_BAD_CALL, "the address lacks the Thumb bit" },
	{ 1, HT_CAUSE_BAD_ACCESS, "MPU data access violation" },
	{ 9, HT_CAUSE_BAD_ACCESS, "precise bus error" },
	{ 10, HT_CAUSE_BAD_ACCESS, "imprecise bus error", true },
	{ 24, HT_CAUSE_BAD_ACCESS, "unaligned access" },
	{ 25, HT_CAUSE_DIVIDE_BY_ZERO },
	{ 16, HT_CAUSE_ILLEGAL_INSTRUCTION, "undefined instruction" },
	{ 19, HT_CAUSE_ILLEGAL_INSTRUCTION, "the FPU is off or absent" },
	{ 18, HT_CAUSE_BAD_CALL, "invalid exception return", true },
	{ 3, HT_CAUSE_BAD_ACCESS, "MPU fault while unstacking", true },
	{ 11, HT_CAUSE_BAD_ACCESS, "bus fault while unstacking", true },
	{ 5, HT_CAUSE_BAD_ACCESS, "MPU fault while saving the FPU", true },
	{ 13, HT_CAUSE_BAD_ACCESS, "bus fault while saving the FPU", true },
};

/** Without CFSR, the pc and xPSR still tell of a jump to where no code can run. */
static void decode_without_cfsr(const struct ht_crash *crash, struct ht_fault *ret)
{
	uint64_t value = 0;

	if (ht_crash_register(crash, "HFSR", &value) && (value & HFSR_VECTOR_TABLE))
		ret->reason = "the vector table cannot be read";
	else if (ht_crash_register(crash, "XPSR", &value) && value && !(value & XPSR_THUMB))
		*ret = (struct ht_fault){ HT_CAUSE_BAD_CALL,
					  .reason = "the address lacks the Thumb bit" };
	else if (ht_crash_any_register(crash, "PC R15", &value) &&
		 (value >= 0xa0000000 || value >> 29 == 2))
		*ret = (struct ht_fault){ HT_CAUSE_BAD_CALL, .reason = "no code can run there" };
}

static void decode_cortex_m(const struct ht_crash *crash, struct ht_fault *ret)
{
	uint64_t cfsr = 0;

	ht_crash_any_register(crash, "CFSR CFAULTS", &cfsr);
	for (size_t i = 0; i < HT_COUNT_OF(cfsr_bits); i++) {
		if (!(cfsr >> cfsr_bits[i].bit & 1))
			continue;
		*ret = (struct ht_fault){ cfsr_bits[i].cause, .reason = cfsr_bits[i].reason,
					  .imprecise = cfsr_bits[i].imprecise };
		// Only a buffered write can fail after its instruction has finished.
		ret->access = cfsr_bits[i].bit == 10 ? HT_ACCESS_WRITE : HT_ACCESS_UNKNOWN;
		ret->has_address = ((cfsr & CFSR_MMFAR_VALID) &&
				    ht_crash_register(crash, "MMFAR", &ret->address)) ||
				   ((cfsr & CFSR_BFAR_VALID) &&
				    ht_crash_register(crash, "BFAR", &ret->address));
		return;
	}
	decode_without_cfsr(crash, ret);
}

static void decode_cortex_a(const struct ht_crash *crash, struct ht_fault *ret)
{
	uint64_t status = 0;

	if (ht_crash_register(crash, "IFAR", &ret->address)) {
		*ret = (struct ht_fault){ HT_CAUSE_BAD_CALL, .reason = "prefetch abort" };
	} else if (ht_crash_register(crash, "DFAR", &ret->address)) {
		ret->cause = HT_CAUSE_BAD_ACCESS;
		ret->has_address = true;
		ret->reason = "data abort";
		if (ht_crash_register(crash, "DFSR", &status))
			ret->access = status & DFSR_WRITE ? HT_ACCESS_WRITE : HT_ACCESS_READ;
	}
}

static void set_access(struct ht_fault *fault, bool is_load, struct ht_registers registers,
		       uint64_t base, uint64_t offset)
{
	ht_fault_set_access(fault, !is_load, registers, (unsigned)base, offset, UINT32_MAX);
	fault->has_address &= base != PC;
}

static void set_indexed(struct ht_fault *fault, bool is_load, struct ht_registers registers,
			uint64_t base, uint64_t index, uint64_t shift)
{
	set_access(fault, is_load, registers, base, registers.values[index] << shift);
	fault->has_address &= registers.known >> index & 1;
}

static void decode_thumb16(uint32_t code, struct ht_registers registers, struct ht_fault *ret)
{
	static const unsigned scales[] = { 4, 1, 2 };
	bool load = ht_bits(code, 11, 1);
	uint64_t group = ht_bits(code, 12, 4);
	uint64_t base = ht_bits(code, 3, 3);

	if (group == 5) // ldr, str and their kin with an index register
		set_indexed(ret, ht_bits(code, 9, 3) >= 3, registers, base, ht_bits(code, 6, 3), 0);
	else if (group >= 6 && group <= 8) // word, byte and halfword with an offset
		set_access(ret, load, registers, base, ht_bits(code, 6, 5) * scales[group - 6]);
	else if (group == 9) // from sp
		set_access(ret, load, registers, 13, ht_bits(code, 0, 8) * 4);
	else if (group == 12) // ldm, stm
		set_access(ret, load, registers, ht_bits(code, 8, 3), 0);
	else if ((code & 0xf600) == 0xb400) // push, pop
		set_access(ret, load, registers, 13, load ? 0 : (uint64_t)-4);
	else if ((code & 0xff00) == 0xde00) // udf
		ret->cause = HT_CAUSE_ILLEGAL_INSTRUCTION;
}

static void decode_thumb(uint32_t code, struct ht_registers registers, struct ht_fault *ret)
{
	uint32_t first = code & 0xffff;
	uint32_t second = code >> 16;
	bool load = ht_bits(first, 4, 1);
	uint64_t base = ht_bits(first, 0, 4);
	uint64_t offset = ht_bits(second, 0, 8);

	if (first < 0xe800) {
		decode_thumb16(first, registers, ret);
	} else if ((first & 0xfe80) == 0xf880) { // 12-bit offset
		set_access(ret, load, registers, base, ht_bits(second, 0, 12));
	} else if ((first & 0xfe00) == 0xf800 && (second & 0x800)) { // 8-bit, before or after
		offset = second & 0x200 ? offset : -offset;
		set_access(ret, load, registers, base, second & 0x400 ? offset : 0);
	} else if ((first & 0xfe00) == 0xf800) {
		set_indexed(ret, load, registers, base, ht_bits(second, 0, 4),
			    ht_bits(second, 4, 2));
	} else if ((first & 0xfa00) == 0xe800) { // several words, exclusive, floating point
		set_access(ret, load, registers, base, 0);
		// ldrd, strd, vldr and vstr have an offset; of the others only the base is sure.
		bool has_offset = (first & 0xff40) == 0xe940 || (first & 0xff20) == 0xed00;
		if (has_offset)
			set_access(ret, load, registers, base,
				   (first & 0x80 ? offset : -offset) * 4);
		ret->has_address &= has_offset || !(first & 0x100);
	} else if ((first & 0xffd0) == 0xfb90 && (registers.known >> (second & 15) & 1) &&
		   registers.values[second & 15] == 0) { // sdiv, udiv
		ret->cause = HT_CAUSE_DIVIDE_BY_ZERO;
	}
}

static bool thumb_branch_target(uint64_t code, size_t size, uint64_t address, uint64_t *ret)
{
	if (size == 2) {
		*ret = address + 4 + ht_signed_bits(code, 0, 11) * 2;
		return (code & 0xf800) == 0xe000; // b
	}
	// The two bits below the sign are stored inverted, unless it is set.
	uint64_t upper =
		(ht_bits(code, 29, 1) << 1 | ht_bits(code, 27, 1)) ^ (code & 0x400 ? 0 : 3);
	uint64_t offset = ht_signed_bits(code, 10, 1) << 24 | upper << 22 |
			  ht_bits(code, 0, 10) << 12 | ht_bits(code, 16, 11) << 1;
	*ret = (address + 4 + offset) & (code & 0x10000000 ? UINT32_MAX : UINT32_MAX - 3);
	return size == 4 && (code & 0x8000f800) == 0x8000f000 && (code & 0x50000000); // b, bl, blx
}

static bool thumb_jump_register(uint64_t code, size_t size, uint64_t *ret)
{
	*ret = ht_bits(code, 3, 4);
	return size == 2 && (code & 0xff87) == 0x4700; // bx
}

static bool arm_branch_target(uint64_t code, size_t size, uint64_t address, uint64_t *ret)
{
	uint64_t halfword = ht_bits(code, 28, 4) == 15 ? ht_bits(code, 24, 1) * 2 : 0;

	*ret = (address + 8 + ht_signed_bits(code, 0, 24) * 4 + halfword) & UINT32_MAX;
	return size == 4 && (code & 0x0e000000) == 0x0a000000; // b, bl, blx
}

/** "FP" is r7 in a report that names R11, and r11 in one that names R7. */
#define REGISTER_NAMES                                                                      \
	{                                                                                   \
		"R0", "R1", "R2", "R3", "R4", "R5", "R6", "R7 FP", "R8", "R9 SB", "R10 SL", \
			"R11 FP", "R12 IP", "SP R13 PSP", "LR R14"                          \
	}

const struct ht_fault_model ht_faults_thumb = {
	.signs = "XPSR CFSR EXC_RETURN",
	.pc = "PC R15",
	.registers = REGISTER_NAMES,
	.decode_status = decode_cortex_m,
	.decode_instruction = decode_thumb,
	.branch_target = thumb_branch_target,
	.jump_register = thumb_jump_register,
};

const struct ht_fault_model ht_faults_arm = {
	.signs = "CPSR DFAR IFAR",
	.pc = "PC R15",
	.registers = REGISTER_NAMES,
	.decode_status = decode_cortex_a,
	.branch_target = arm_branch_target,
};
