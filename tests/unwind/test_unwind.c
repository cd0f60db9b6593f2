/* Unwinds stacks of 4-byte words. The frame layouts are those that `readelf -wF` shows. */
#include "heaptally/program/dwarf/dwarf.h"
#include "heaptally/unwind/unwind.h"
#include "support/unit.h"

enum { STACK = 0x20001000, STACK_WORDS = 16, WORD = 4 };

struct thread {
	struct ht_elf *elf;
	struct ht_dwarf *dwarf;
	struct ht_intern rules;
	uint32_t words[STACK_WORDS];
	struct ht_memory_range stack;
	struct ht_thread_state state;
};

static void thread_deinit(struct thread *thread)
{
	ht_intern_deinit(&thread->rules);
	ht_dwarf_destroy(thread->dwarf);
	ht_elf_destroy(thread->elf);
}

static void start(struct thread *thread, const char *path, const char *cpu)
{
	assert_ok(ht_elf_open(path, NULL, &thread->elf));
	assert_ok(ht_dwarf_create(thread->elf, 1, &thread->dwarf));
	thread->stack =
		(struct ht_memory_range){ STACK, sizeof(thread->words), (uint8_t *)thread->words };
	thread->state =
		(struct ht_thread_state){ .pc_kind = HT_ADDRESS_EXACT,
					  .known = UINT32_MAX,
					  .stack_address = STACK,
					  .memory = { &thread->stack, 1,
						      __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ } };
	assert_ok(ht_cpu_find(cpu, &thread->state.cpu));
	thread->state.registers[thread->state.cpu->stack_pointer] = STACK;
}

static uint32_t start_of(const struct thread *thread, const char *function)
{
	ht_vector_for_each(symbol, &thread->elf->symbols) {
		if (strcmp(symbol->name, function) == 0)
			return (uint32_t)symbol->address;
	}
	fail_with(function, __FILE__, __LINE__);
}

static enum ht_unwind_outcome step(struct thread *thread)
{
	struct ht_thread_state *state = &thread->state;
	const struct ht_rule_step *rule = NULL;

	assert_ok(ht_unwind_find_rule(thread->dwarf, state->cpu,
				      state->pc - (state->pc_kind == HT_ADDRESS_RETURN),
				      &thread->rules, &rule));
	assert_non_null(rule);
	return ht_unwind_step(rule, state);
}

static void assert_at(const struct thread *thread, uint64_t pc, uint64_t words_up)
{
	const struct ht_thread_state *state = &thread->state;

	assert_int_equal(state->pc, pc);
	assert_int_equal(state->registers[state->cpu->stack_pointer], STACK + words_up * WORD);
}

static void thumb_code_unwinds_until_the_stack_runs_out(void **state)
{
	ht_scoped(thread) thread = { 0 };

	(void)state;
	start(&thread, "fixtures/demo/cortex-m.elf", "thumb");
	uint32_t in_text = start_of(&thread, "put_text") + 20;
	uint32_t in_argument = start_of(&thread, "put_argument") + 20;
	uint32_t in_formatted = start_of(&thread, "put_formatted") + 20;
	// put_char has saved nothing yet. put_text saves 6 words, and put_argument 4.
	thread.state.pc = start_of(&thread, "put_char");
	thread.state.registers[thread.state.cpu->return_address] = in_text | 1;
	thread.words[1] = 0x4444;
	thread.words[5] = in_argument | 1;
	thread.words[9] = in_formatted | 1;

	assert_int_equal(step(&thread), HT_UNWIND_STEPPED);
	assert_at(&thread, in_text, 0);
	assert_int_equal(step(&thread), HT_UNWIND_STEPPED);
	assert_at(&thread, in_argument, 6);
	assert_int_equal(thread.state.registers[4], 0x4444);
	assert_int_equal(step(&thread), HT_UNWIND_STEPPED);
	assert_at(&thread, in_formatted, 10);
	assert_int_equal(step(&thread), HT_UNWIND_CUT_SHORT);
}

static void rv32_unwinds_by_its_tables_or_its_frame_pointer(void **state)
{
	ht_scoped(thread) thread = { 0 };

	(void)state;
	start(&thread, "fixtures/demo/rv32.elf", "rv32");
	uint32_t in_text = start_of(&thread, "put_text") + 40;
	// put_char's frame has 4 words, and put_text's 8.
	thread.state.pc = start_of(&thread, "put_char") + 16;
	thread.state.registers[thread.state.cpu->frame_pointer] = STACK + 4 * WORD;
	thread.words[2] = STACK + 12 * WORD;
	thread.words[3] = in_text;
	thread.words[11] = 0x80001234;

	assert_int_equal(step(&thread), HT_UNWIND_STEPPED);
	assert_at(&thread, in_text, 4);
	assert_int_equal(ht_unwind_step(NULL, &thread.state), HT_UNWIND_STEPPED);
	assert_at(&thread, 0x80001234, 12);
	assert_int_equal(ht_unwind_step(NULL, &thread.state), HT_UNWIND_ENDED);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(thumb_code_unwinds_until_the_stack_runs_out),
		cmocka_unit_test(rv32_unwinds_by_its_tables_or_its_frame_pointer),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
