/* 32-bit Arm: Cortex-M runs Thumb code alone, and other cores mix it with Arm code. */
#include "heaptally/arch/cpu.h"

extern const struct ht_fault_model ht_faults_thumb, ht_faults_arm;

static bool is_thumb_call(uint64_t code, size_t size)
{
	if (size == 2)
		return (code & 0xff80) == 0x4780 || // blx register
		       code == 0xdf00; // svc 0
	return size == 4 && (code & 0xc000f800) == 0xc000f000; // bl, blx
}

static bool is_arm_call(uint64_t code, size_t size)
{
	// Before ARMv5 an indirect call is "mov lr, pc" and then a jump.
	if (size == 8)
		return (code & 0x0fffffff) == 0x01a0e00f;
	return size == 4 && ((code & 0x0f000000) == 0x0b000000 || // bl
			     (code & 0xfe000000) == 0xfa000000 || // blx
			     (code & 0x0ffffff0) == 0x012fff30 || // blx register
			     (code & 0xff000000) == 0xef000000); // svc
}

static const struct ht_register_run order[] = {
	{ 0, 15 }, { HT_LISTED_PC, 1 }, { HT_LISTED_STATUS, 1 }, { HT_LISTED_OTHER, 1 }, { 0 },
};

const struct ht_cpu ht_cpu_thumb = {
	.name = "thumb",
	.elf_machine = EM_ARM,
	.word_bytes = 4,
	.register_count = 16,
	.stack_pointer = 13,
	.return_address = 14,
	.program_counter = 15,
	.thumb_bit = 1,
	.is_call = is_thumb_call,
	.faults = &ht_faults_thumb,
	.orders = { order, order },
	.call_bytes = { 2, 4, 2 },
};

const struct ht_cpu ht_cpu_arm = {
	.name = "arm",
	.elf_machine = EM_ARM,
	.word_bytes = 4,
	.register_count = 16,
	.stack_pointer = 13,
	.return_address = 14,
	.program_counter = 15,
	.thumb_bit = 1,
	.is_call = is_arm_call,
	.faults = &ht_faults_arm,
	.orders = { order, order },
	.call_bytes = { 4, 8, 4 },
	.thumb = &ht_cpu_thumb,
};
