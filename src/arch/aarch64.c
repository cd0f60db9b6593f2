#include "heaptally/arch/fault.h"

static bool is_call(uint64_t code, size_t size)
{
	return size == 4 && ((code & 0xfc000000) == 0x94000000 || // bl
			     (code & 0xfefff000) == 0xd63f0000 || // blr, authenticated or not
			     (code & 0xffe0001f) == 0xd4000001); // svc
}

/** The top six bits of ESR are the class of the exception. */
static void decode_status(const struct ht_crash *crash, struct ht_fault *ret)
{
	static const char *const data_faults[16] = { [1] = "translation fault",
						     [2] = "access flag fault",
						     [3] = "permission fault",
						     [4] = "external abort",
						     [8] = "alignment fault" };
	uint64_t esr = 0;

	if (!ht_crash_any_register(crash, "ESR ESR_ELN", &esr))
		return;
	uint64_t class = ht_bits(esr, 26, 6);
	if (class == 0x24 || class == 0x25) {
		*ret = (struct ht_fault){ HT_CAUSE_BAD_ACCESS,
					  ht_bits(esr, 6, 1) ? HT_ACCESS_WRITE : HT_ACCESS_READ,
					  data_faults[ht_bits(esr, 2, 4)] };
		ret->has_address = !ht_bits(esr, 10, 1) &&
				   ht_crash_any_register(crash, "FAR FAR_ELN", &ret->address);
	} else if (class == 0x20 || class == 0x21 || class == 0x22) {
		*ret = (struct ht_fault){ HT_CAUSE_BAD_CALL,
					  .reason = class == 0x22 ? "misaligned pc" :
								    "instruction abort" };
	} else if (class == 0x26 || class == 0x2f) {
		*ret = (struct ht_fault){ HT_CAUSE_BAD_ACCESS, .imprecise = class == 0x2f,
					  .reason = class == 0x26 ? "misaligned sp" : "SError" };
	} else if (class == 0x3c) {
		ret->reason = "breakpoint";
	} else if (class == 0 && esr) {
		ret->cause = HT_CAUSE_ILLEGAL_INSTRUCTION;
	}
}

static bool branch_target(uint64_t code, size_t size, uint64_t address, uint64_t *ret)
{
	*ret = address + ht_signed_bits(code, 0, 26) * 4;
	return size == 4 && (code & 0x7c000000) == 0x14000000; // b, bl
}

static const struct ht_fault_model faults = {
	.signs = "ELR X0 ESR",
	.pc = "ELR PC",
	.registers = { [19] = "X19",
		       "X20",
		       "X21",
		       "X22",
		       "X23",
		       "X24",
		       "X25",
		       "X26",
		       "X27",
		       "X28",
		       "X29 FP",
		       "X30 LR",
		       "SP SP_ELX SP_EL0" },
	.decode_status = decode_status,
	.branch_target = branch_target,
};

static const struct ht_register_run order[] = {
	{ 0, 32 },
	{ HT_LISTED_PC, 1 },
	{ HT_LISTED_STATUS, 1 },
	{ 0 },
};

const struct ht_cpu ht_cpu_aarch64 = {
	.name = "aarch64",
	.elf_machine = EM_AARCH64,
	.word_bytes = 8,
	.register_count = 32,
	.stack_pointer = 31,
	.return_address = 30,
	.frame_pointer = 29,
	.signature_bits = 0xffff000000000000,
	.is_call = is_call,
	.faults = &faults,
	.orders = { order, order },
	.call_bytes = { 4, 4, 4 },
	.perf = { .machine = "aarch64", .usual_mask = 0x1ffffffff, .pc = 32 },
};
