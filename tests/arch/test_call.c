#include "heaptally/arch/cpu.h"
#include "heaptally/base/cursor.h"
#include "support/unit.h"

static const struct row {
	const char *name;
	const char *cpu;
	bool is_call;
	size_t size;
	uint8_t bytes[8];
} rows[] = {
	{ "thumb bl", "thumb", true, 4, { 0x00, 0xf0, 0x10, 0xf8 } },
	{ "thumb bl backwards", "thumb", true, 4, { 0xff, 0xf7, 0xf0, 0xff } },
	{ "thumb blx to arm", "thumb", true, 4, { 0x00, 0xf0, 0x10, 0xe8 } },
	{ "thumb blx r3", "thumb", true, 2, { 0x98, 0x47 } },
	{ "thumb svc 0", "thumb", true, 2, { 0x00, 0xdf } },
	{ "thumb bx r3", "thumb", false, 2, { 0x18, 0x47 } },
	{ "thumb b.w", "thumb", false, 4, { 0x00, 0xf0, 0x10, 0xb8 } },
	{ "thumb half a bl", "thumb", false, 2, { 0x00, 0xf0 } },

	{ "arm bl", "arm", true, 4, { 0x10, 0x00, 0x00, 0xeb } },
	{ "arm blne", "arm", true, 4, { 0x10, 0x00, 0x00, 0x1b } },
	{ "arm blx to thumb", "arm", true, 4, { 0x10, 0x00, 0x00, 0xfa } },
	{ "arm blx r3", "arm", true, 4, { 0x33, 0xff, 0x2f, 0xe1 } },
	{ "arm mov lr, pc; bx r3", "arm", true, 8, { 0x0f, 0xe0, 0xa0, 0xe1, 0x13, 0xff } },
	{ "arm b", "arm", false, 4, { 0x10, 0x00, 0x00, 0xea } },
	{ "arm bx lr", "arm", false, 4, { 0x1e, 0xff, 0x2f, 0xe1 } },

	{ "aarch64 bl", "aarch64", true, 4, { 0x10, 0x00, 0x00, 0x94 } },
	{ "aarch64 blr x1", "aarch64", true, 4, { 0x20, 0x00, 0x3f, 0xd6 } },
	{ "aarch64 blraa x1, x2", "aarch64", true, 4, { 0x22, 0x08, 0x3f, 0xd7 } },
	{ "aarch64 b", "aarch64", false, 4, { 0x10, 0x00, 0x00, 0x14 } },
	{ "aarch64 br x1", "aarch64", false, 4, { 0x20, 0x00, 0x1f, 0xd6 } },
	{ "aarch64 ret", "aarch64", false, 4, { 0xc0, 0x03, 0x5f, 0xd6 } },

	{ "riscv jal", "rv64", true, 4, { 0xef, 0x00, 0x00, 0x01 } },
	{ "riscv jalr", "rv64", true, 4, { 0xe7, 0x80, 0x00, 0x01 } },
	{ "riscv c.jalr a5", "rv64", true, 2, { 0x82, 0x97 } },
	{ "riscv ecall", "rv64", true, 4, { 0x73, 0x00, 0x00, 0x00 } },
	{ "rv32 c.jal", "rv32", true, 2, { 0x85, 0x27 } },
	{ "rv64 c.addiw, which shares its code", "rv64", false, 2, { 0x85, 0x27 } },
	{ "riscv j", "rv32", false, 4, { 0x6f, 0x00, 0x00, 0x01 } },
	{ "riscv ret", "rv32", false, 2, { 0x82, 0x80 } },
	{ "riscv c.ebreak", "rv32", false, 2, { 0x02, 0x90 } },

	{ "xtensa call0", "xtensa", true, 3, { 0x05, 0x01, 0x00 } },
	{ "xtensa call8", "xtensa", true, 3, { 0x25, 0x01, 0x00 } },
	{ "xtensa callx0 a2", "xtensa", true, 3, { 0xc0, 0x02, 0x00 } },
	{ "xtensa callx8 a8", "xtensa", true, 3, { 0xe0, 0x08, 0x00 } },
	{ "xtensa j", "xtensa", false, 3, { 0x06, 0x01, 0x00 } },
	{ "xtensa jx a2", "xtensa", false, 3, { 0xa0, 0x02, 0x00 } },

	{ "x86 call", "x86", true, 5, { 0xe8, 1, 2, 3, 4 } },
	{ "x86 call *%rax", "x86", true, 2, { 0xff, 0xd0 } },
	{ "x86 call *(%rbx)", "x86", true, 2, { 0xff, 0x13 } },
	{ "x86 call *8(%rbx)", "x86", true, 3, { 0xff, 0x53, 8 } },
	{ "x86 call *(%rsp)", "x86", true, 3, { 0xff, 0x14, 0x24 } },
	{ "x86 call *8(%rsp)", "x86", true, 4, { 0xff, 0x54, 0x24, 8 } },
	{ "x86 call *x(%rip)", "x86", true, 6, { 0xff, 0x15, 1, 2, 3, 4 } },
	{ "x86 call *x(,%rax,8)", "x86", true, 7, { 0xff, 0x14, 0xc5, 1, 2, 3, 4 } },
	{ "x86 call *x(%rsp)", "x86", true, 7, { 0xff, 0x94, 0x24, 1, 2, 3, 4 } },
	{ "x86 part of a call", "x86", false, 2, { 0xff, 0x14 } },
	{ "x86 syscall", "x86", true, 2, { 0x0f, 0x05 } },
	{ "x86 jmp *%rax", "x86", false, 2, { 0xff, 0xe0 } },
	{ "x86 jmp", "x86", false, 5, { 0xe9, 1, 2, 3, 4 } },
};

static void test_instructions(void **state)
{
	(void)state;
	for (const struct row *row = rows; row < rows + HT_COUNT_OF(rows); row++) {
		struct ht_cursor code = { .next = row->bytes, .left = row->size };
		const struct ht_cpu *cpu = NULL;

		assert_ok(ht_cpu_find(row->cpu, &cpu));
		if (cpu->is_call(ht_cursor_number(&code, row->size), row->size) != row->is_call)
			fail_msg("%s", row->name);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(test_instructions) };

	return cmocka_run_group_tests(tests, NULL, NULL);
}
