#include "heaptally/arch/cpu.h"

static bool is_call(uint64_t code, size_t size)
{
	return size == 3 && ((code & 0xf) == 0x5 || // call0, call4, call8, call12
			     (code & 0xfff0cf) == 0xc0 || // callx0 to callx12
			     code == 0x005000); // syscall
}

const struct ht_cpu ht_cpu_xtensa = {
	.name = "xtensa",
	.elf_machine = EM_XTENSA,
	.word_bytes = 4,
	.register_count = 16,
	.stack_pointer = 1,
	.return_address = 0,
	.is_call = is_call,
	.call_bytes = { 3, 3, 1 },
};
