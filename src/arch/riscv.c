#include "heaptally/arch/cpu.h"

extern const struct ht_fault_model ht_faults_riscv;

static bool is_rv64_call(uint64_t code, size_t size)
{
	uint64_t first_register = code >> 7 & 0x1f;
	bool links = first_register == 1 || first_register == 5;

	if (size == 2)
		return ((code & 0xf07f) == 0x9002 && first_register != 0) || // c.jalr
		       ((code & 0xfc03) == 0xa002 && (code & 0x0380) != 0); // cm.jalt
	return size == 4 && (((code & 0x7f) == 0x6f && links) || // jal
			     ((code & 0x707f) == 0x67 && links) || // jalr
			     code == 0x73); // ecall
}

static bool is_rv32_call(uint64_t code, size_t size)
{
	return is_rv64_call(code, size) || (size == 2 && (code & 0xe003) == 0x2001); // c.jal
}

static const struct ht_register_run note_order[] = { { HT_LISTED_PC, 1 }, { 1, 31 }, { 0 } };
static const struct ht_register_run stub_order[] = { { 0, 32 }, { HT_LISTED_PC, 1 }, { 0 } };

const struct ht_cpu ht_cpu_rv32 = {
	.name = "rv32",
	.elf_machine = EM_RISCV,
	.word_bytes = 4,
	.register_count = 32,
	.stack_pointer = 2,
	.return_address = 1,
	.frame_pointer = 8,
	.frame_record = -2,
	.is_call = is_rv32_call,
	.faults = &ht_faults_riscv,
	.orders = { note_order, stub_order },
	.call_bytes = { 2, 4, 2 },
};

const struct ht_cpu ht_cpu_rv64 = {
	.name = "rv64",
	.elf_machine = EM_RISCV,
	.word_bytes = 8,
	.register_count = 32,
	.stack_pointer = 2,
	.return_address = 1,
	.frame_pointer = 8,
	.frame_record = -2,
	.is_call = is_rv64_call,
	.faults = &ht_faults_riscv,
	.orders = { note_order, stub_order },
	.call_bytes = { 2, 4, 2 },
};
