#include "heaptally/arch/call.h"
#include "support/unit.h"

static const struct row {
	const char *name;
	enum ht_isa isa;
	bool is_call;
	size_t size;
	uint8_t bytes[8];
} rows[] = {
	{ "thumb bl", HT_ISA_THUMB, true, 4, { 0x00, 0xf0, 0x10, 0xf8 } },
	{ "thumb bl backwards", HT_ISA_THUMB, true, 4, { 0xff, 0xf7, 0xf0, 0xff } },
	{ "thumb blx to arm", HT_ISA_THUMB, true, 4, { 0x00, 0xf0, 0x10, 0xe8 } },
	{ "thumb blx r3", HT_ISA_THUMB, true, 2, { 0x98, 0x47 } },
	{ "thumb svc 0", HT_ISA_THUMB, true, 2, { 0x00, 0xdf } },
	{ "thumb bx r3", HT_ISA_THUMB, false, 2, { 0x18, 0x47 } },
	{ "thumb b.w", HT_ISA_THUMB, false, 4, { 0x00, 0xf0, 0x10, 0xb8 } },
	{ "thumb half a bl", HT_ISA_THUMB, false, 2, { 0x00, 0xf0 } },

	{ "arm bl", HT_ISA_ARM, true, 4, { 0x10, 0x00, 0x00, 0xeb } },
	{ "arm blne", HT_ISA_ARM, true, 4, { 0x10, 0x00, 0x00, 0x1b } },
	{ "arm blx to thumb", HT_ISA_ARM, true, 4, { 0x10, 0x00, 0x00, 0xfa } },
	{ "arm blx r3", HT_ISA_ARM, true, 4, { 0x33, 0xff, 0x2f, 0xe1 } },
	{ "arm mov lr, pc; bx r3", HT_ISA_ARM, true, 8, { 0x0f, 0xe0, 0xa0, 0xe1, 0x13, 0xff } },
	{ "arm b", HT_ISA_ARM, false, 4, { 0x10, 0x00, 0x00, 0xea } },
	{ "arm bx lr", HT_ISA_ARM, false, 4, { 0x1e, 0xff, 0x2f, 0xe1 } },

	{ "aarch64 bl", HT_ISA_AARCH64, true, 4, { 0x10, 0x00, 0x00, 0x94 } },
	{ "aarch64 blr x1", HT_ISA_AARCH64, true, 4, { 0x20, 0x00, 0x3f, 0xd6 } },
	{ "aarch64 blraa x1, x2", HT_ISA_AARCH64, true, 4, { 0x22, 0x08, 0x3f, 0xd7 } },
	{ "aarch64 b", HT_ISA_AARCH64, false, 4, { 0x10, 0x00, 0x00, 0x14 } },
	{ "aarch64 br x1", HT_ISA_AARCH64, false, 4, { 0x20, 0x00, 0x1f, 0xd6 } },
	{ "aarch64 ret", HT_ISA_AARCH64, false, 4, { 0xc0, 0x03, 0x5f, 0xd6 } },

	{ "riscv jal", HT_ISA_RV64, true, 4, { 0xef, 0x00, 0x00, 0x01 } },
	{ "riscv jalr", HT_ISA_RV64, true, 4, { 0xe7, 0x80, 0x00, 0x01 } },
	{ "riscv c.jalr a5", HT_ISA_RV64, true, 2, { 0x82, 0x97 } },
	{ "riscv ecall", HT_ISA_RV64, true, 4, { 0x73, 0x00, 0x00, 0x00 } },
	{ "rv32 c.jal", HT_ISA_RV32, true, 2, { 0x85, 0x27 } },
	{ "rv64 c.addiw, which shares its code", HT_ISA_RV64, false, 2, { 0x85, 0x27 } },
	{ "riscv j", HT_ISA_RV32, false, 4, { 0x6f, 0x00, 0x00, 0x01 } },
	{ "riscv ret", HT_ISA_RV32, false, 2, { 0x82, 0x80 } },
	{ "riscv c.ebreak", HT_ISA_RV32, false, 2, { 0x02, 0x90 } },

	{ "xtensa call0", HT_ISA_XTENSA, true, 3, { 0x05, 0x01, 0x00 } },
	{ "xtensa call8", HT_ISA_XTENSA, true, 3, { 0x25, 0x01, 0x00 } },
	{ "xtensa callx0 a2", HT_ISA_XTENSA, true, 3, { 0xc0, 0x02, 0x00 } },
	{ "xtensa callx8 a8", HT_ISA_XTENSA, true, 3, { 0xe0, 0x08, 0x00 } },
	{ "xtensa j", HT_ISA_XTENSA, false, 3, { 0x06, 0x01, 0x00 } },
	{ "xtensa jx a2", HT_ISA_XTENSA, false, 3, { 0xa0, 0x02, 0x00 } },

	{ "x86 call", HT_ISA_X86, true, 5, { 0xe8, 1, 2, 3, 4 } },
	{ "x86 call *%rax", HT_ISA_X86, true, 2, { 0xff, 0xd0 } },
	{ "x86 call *(%rbx)", HT_ISA_X86, true, 2, { 0xff, 0x13 } },
	{ "x86 call *8(%rbx)", HT_ISA_X86, true, 3, { 0xff, 0x53, 8 } },
	{ "x86 call *(%rsp)", HT_ISA_X86, true, 3, { 0xff, 0x14, 0x24 } },
	{ "x86 call *8(%rsp)", HT_ISA_X86, true, 4, { 0xff, 0x54, 0x24, 8 } },
	{ "x86 call *x(%rip)", HT_ISA_X86, true, 6, { 0xff, 0x15, 1, 2, 3, 4 } },
	{ "x86 call *x(,%rax,8)", HT_ISA_X86, true, 7, { 0xff, 0x14, 0xc5, 1, 2, 3, 4 } },
	{ "x86 call *x(%rsp)", HT_ISA_X86, true, 7, { 0xff, 0x94, 0x24, 1, 2, 3, 4 } },
	{ "x86 part of a call", HT_ISA_X86, false, 2, { 0xff, 0x14 } },
	{ "x86 jmp *%rax", HT_ISA_X86, false, 2, { 0xff, 0xe0 } },
	{ "x86 jmp", HT_ISA_X86, false, 5, { 0xe9, 1, 2, 3, 4 } },

	{ "unknown machine", HT_ISA_NONE, false, 4, { 0x10, 0x00, 0x00, 0x94 } },
};

static void test_instructions(void **state)
{
	(void)state;
	for (const struct row *row = rows; row < rows + HT_COUNT_OF(rows); row++) {
		if (ht_call_matches(row->isa, row->bytes, row->size) != row->is_call)
			fail_msg("%s", row->name);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(test_instructions) };

	return cmocka_run_group_tests(tests, NULL, NULL);
}
