/* x86-64. 32-bit code has the same calls, but other registers, so it is not unwound. */
#include "heaptally/arch/fault.h"

/** From the opcode on: prefixes change neither the meaning nor the end of a call. */
static bool is_call(uint64_t code, size_t size)
{
	if ((code & 0xff) == 0xe8)
		return size == 5;
	if ((code & 0x38ff) != 0x10ff) // anything but an indirect call
		return size == 2 && code == 0x050f; // syscall

	unsigned mode = code >> 14 & 3;
	bool has_index = mode != 3 && (code >> 8 & 7) == 4;
	unsigned base = code >> (has_index ? 16 : 8) & 7;
	size_t displacement = mode == 1 ? 1 : mode == 2 || (mode == 0 && base == 5) ? 4 : 0;
	return size == 2 + has_index + displacement;
}

static const uint8_t perf_numbers[] = { 0, 3, 2, 1, 4, 5, 6, 7, 16, 17, 18, 19, 20, 21, 22, 23, 8 };

static const struct ht_register_run note_order[] = {
	{ 15, 1 },
	{ 14, 1 },
	{ 13, 1 },
	{ 12, 1 },
	{ 6, 1 },
	{ 3, 1 },
	{ 11, 1 },
	{ 10, 1 },
	{ 9, 1 },
	{ 8, 1 },
	{ 0, 1 },
	{ 2, 1 },
	{ 1, 1 },
	{ 4, 2 },
	{ HT_LISTED_OTHER, 1 },
	{ HT_LISTED_PC, 1 },
	{ HT_LISTED_OTHER, 2 },
	{ 7, 1 },
	{ HT_LISTED_OTHER, 7 },
	{ 0 },
};
static const struct ht_register_run stub_order[] = {
	{ 0, 1 }, { 3, 1 }, { 2, 1 }, { 1, 1 }, { 4, 12 }, { HT_LISTED_PC, 1 }, { 0 },
};

static const struct ht_fault_model faults = {
	.signs = "RIP",
	.pc = "RIP",
	.registers = { [3] = "RBX", [6] = "RBP", "RSP", [12] = "R12", "R13", "R14", "R15" },
};

const struct ht_cpu ht_cpu_x86 = {
	.name = "x86",
	.elf_machine = EM_X86_64,
	.word_bytes = 8,
	.register_count = HT_COUNT_OF(perf_numbers),
	.stack_pointer = 7,
	.return_address = 16,
	.frame_pointer = 6,
	.red_zone_bytes = 128,
	.is_call = is_call,
	.faults = &faults,
	.orders = { note_order, stub_order },
	.call_bytes = { 2, 7, 1 },
	.perf = { .machine = "x86_64", .usual_mask = 0xff0fff, .pc = 8, .numbers = perf_numbers },
};
