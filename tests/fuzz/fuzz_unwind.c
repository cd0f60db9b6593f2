/*
 * Explains hostile crashes with real ELFs. The first byte picks the ELF and the kind of crash. The
 * rest are the registers and then the stack, in three bytes for each word. Run it at the top of the
 * tree.
 */
#include "heaptally/arch/fault.h"
#include "heaptally/crash/explain.h"
#include "heaptally/rtos/table.h"
#include "heaptally/view/crash.h"
#include "heaptally/view/crashes.h"

enum { STACK_BASE = 0x20001000, STACK_BYTES = 2048 };

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/** The last two have .ARM.exidx and frame pointers. */
static const char *const elfs[] = {
	"fixtures/crashes/cortex-m4f/firmware.elf",
	"fixtures/crashes/rv32/firmware.elf",
	"fixtures/demo/cortex-m.elf",
	"fixtures/demo/rv32.elf",
};

/** Most words lead into the code or the stack, as random ones would not. */
static uint32_t take_word(struct ht_cursor *input, const struct ht_elf *elf)
{
	uint32_t kind = (uint32_t)ht_cursor_number(input, 1);
	uint32_t value = (uint32_t)ht_cursor_number(input, 2);
	const struct ht_code *code = elf->code.items;

	switch (kind % 4) {
	case 0:
		return (uint32_t)(code->address + value % code->size_bytes);
	case 1:
		return STACK_BASE - 256 + value % (STACK_BYTES + 512);
	case 2:
		return -value;
	default:
		return kind / 4 << 24 | value;
	}
}

static struct ht_error *add_register(struct ht_crash *crash, const char *names, uint64_t value)
{
	struct ht_span rest = ht_span_of(names ?: "");

	return rest.length ? ht_crash_add_register(crash, ht_span_take_word(&rest), value) : NULL;
}

static struct ht_error *make_crash(struct ht_cursor input, const struct ht_program *program,
				   struct ht_crash *crash)
{
	const struct ht_cpu *cpu = program->target->cpu;
	const struct ht_elf *elf = program->images.items->elf;
	const uint64_t half = STACK_BYTES / 2;

	HT_TRY(add_register(crash, cpu->faults->pc, take_word(&input, elf)));
	HT_TRY(add_register(crash, ht_is_cortex_m(cpu) ? "CFSR" : "MCAUSE",
			    take_word(&input, elf)));
	for (unsigned reg = 0; reg < cpu->register_count; reg++)
		HT_TRY(add_register(crash, cpu->faults->registers[reg], take_word(&input, elf)));
	struct ht_crash_stack stack = { HT_STACK_OF_INTERRUPTS, STACK_BASE, half };
	HT_TRY(ht_vector_push(&crash->stacks, stack));
	stack = (struct ht_crash_stack){ HT_STACK_OF_TASK, STACK_BASE + half, half,
					 take_word(&input, elf) };
	HT_TRY(ht_vector_push(&crash->stacks, stack));
	for (uint64_t address = STACK_BASE; input.left >= 3; address += 4)
		HT_TRY(ht_crash_add_word(crash, address, take_word(&input, elf), 4));
	return NULL;
}

static struct ht_error *explain(uint8_t kind, struct ht_cursor input)
{
	struct ht_program_options opening = { &elfs[kind % HT_COUNT_OF(elfs)], 1, .jobs = 1 };
	ht_owned(ht_stacks) *stacks = NULL;
	ht_scoped(ht_warnings) warnings = { 0 };
	ht_scoped(ht_program) program = { 0 };
	ht_owned(ht_explainer) *explainer = NULL;
	ht_scoped(ht_crash) crash = { 0 };
	ht_scoped(ht_buffer) text = { 0 };

	HT_TRY(ht_stacks_create(&stacks));
	HT_TRY(ht_program_open(&program, &opening, stacks, &warnings));
	struct ht_explainer_options options = { ht_rtos_table, stacks, &warnings, &program };
	HT_TRY(ht_explainer_create(&options, &explainer));
	ht_crash_init(&crash, (struct ht_place){ "input", 1 }, ht_rtos_table[0]);
	crash.is_fault = kind & 4;
	HT_TRY(make_crash(input, &program, &crash));
	HT_TRY(ht_crash_explain(explainer, &crash, NULL));
	ht_crash_add_explanation(&text, &crash);
	ht_crash_add_frames(&text, &crash, stacks);
	return NULL;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	// No stack is an error, and without the ELFs nothing would be tested.
	if (size && explain(data[0], (struct ht_cursor){ data + 1, size - 1 }))
		abort();
	return 0;
}
