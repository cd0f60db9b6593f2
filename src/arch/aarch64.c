#include "heaptally/arch/cpu.h"

static bool is_call(uint64_t code, size_t size)
{
	return size == 4 && ((code & 0xfc000000) == 0x94000000 || // bl
			     (code & 0xfefff000) == 0xd63f0000 || // blr, authenticated or not
			     (code & 0xffe0001f) == 0xd4000001); // svc
}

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
	.call_bytes = { 4, 4, 4 },
	.perf = { .machine = "aarch64", .usual_mask = 0x1ffffffff, .pc = 32 },
};
