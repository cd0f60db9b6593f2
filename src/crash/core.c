/*
 * Finds a crash in a core. A core is taken some time after the crash, with the CPU in the code that
 * reports it, so the crash is where that code was entered from.
 */
#include <signal.h>

#include "crash/explainer.h"
#include "heaptally/memory/core.h"
#include "heaptally/unwind/calls.h"

/** The numbers of Cortex-M's fault exceptions, from HardFault to SecureFault. */
enum { XPSR_EXCEPTION = 0x1ff, FIRST_FAULT = 3, LAST_FAULT = 7 };

static struct ht_error *set_registers(struct ht_crash *crash, const struct ht_thread_state *state)
{
	const struct ht_fault_model *model = state->cpu->faults;
	struct ht_span names = ht_span_of(model->pc);

	crash->word_bytes = state->cpu->word_bytes;
	HT_TRY(ht_crash_add_register(crash, ht_span_take_word(&names), state->pc));
	for (unsigned reg = 0; reg < state->cpu->register_count; reg++) {
		names = ht_span_of(model->registers[reg] ?: "");
		if (names.length && (state->known >> reg & 1))
			HT_TRY(ht_crash_add_register(crash, ht_span_take_word(&names),
						     state->registers[reg]));
	}
	return NULL;
}

static bool is_in(const struct ht_patterns *patterns, const struct ht_images *images,
		  const struct ht_trace_frame *frame)
{
	const struct ht_symbol *function = ht_function_at(images, frame->instruction);

	return function && frame->found_by != HT_FOUND_BY_SCAN &&
	       ht_patterns_match(patterns, function->name);
}

static enum ht_crash_cause cause_of_signal(int signal)
{
	switch (signal) {
	case SIGSEGV:
	case SIGBUS:
		return HT_CAUSE_BAD_ACCESS;
	case SIGILL:
		return HT_CAUSE_ILLEGAL_INSTRUCTION;
	case SIGFPE:
	case SIGABRT:
		return HT_CAUSE_SIGNAL;
	default:
		// A debugger's core has the signal that it stopped the program with.
		return HT_CAUSE_OTHER;
	}
}

static struct ht_error *read_thread(struct ht_explainer *explainer, const struct ht_core *core,
				    const struct ht_program *program, struct ht_crash *crash,
				    bool *ret)
{
	const struct ht_core_thread *thread = core->threads.items;
	const struct ht_cpu *cpu = program->target->cpu;
	struct ht_trace_input input = {
		.images = &program->images,
		.state = { cpu, thread->pc & ~cpu->thumb_bit, HT_ADDRESS_EXACT,
			   .known = thread->known, .memory = core->memory },
		.exception_entries = &explainer->exception_entries,
		.rules = &explainer->rules,
	};
	ht_scoped(ht_trace) trace = { 0 };
	uint64_t exception = cpu->thumb_bit && !cpu->thumb ? thread->status & XPSR_EXCEPTION : 0;
	size_t after = 0;

	memcpy(input.state.registers, thread->registers, sizeof(thread->registers));
	HT_TRY(ht_trace_thread(&input, &trace));
	for (size_t i = 0; i < trace.count; i++)
		after = is_in(&explainer->reporters, input.images, &trace.items[i]) ? i + 1 : after;
	bool reported = after > 0;
	size_t entry = after;
	while (reported && after < trace.count &&
	       is_in(&explainer->exception_entries, input.images, &trace.items[after]))
		after++;

	bool faulted = (exception >= FIRST_FAULT && exception <= LAST_FAULT) || after > entry;
	crash->stated_cause =
		reported && !faulted ? HT_CAUSE_ASSERT : cause_of_signal(thread->signal);
	crash->is_fault = faulted ? trace.interrupted_index > 0 : !reported;
	*ret = faulted || crash->stated_cause != HT_CAUSE_OTHER;
	if (!*ret)
		return NULL;
	return set_registers(crash, faulted && crash->is_fault ? &trace.interrupted : &input.state);
}

struct ht_error *ht_crash_from_core(struct ht_explainer *explainer, const struct ht_core *core,
				    struct ht_crash *crash, bool *ret)
{
	*ret = false;
	if (explainer->builds.count != 1)
		return ht_error_input(
			"%s is a core, which is read with its own ELF: give that with -e",
			core->name);

	const struct ht_program *program = explainer->builds.items->program;
	const struct ht_elf *elf = program->images.items->elf;
	if (core->elf_machine && core->elf_machine != elf->machine)
		return ht_error_input("%s is a core of another machine than %s", core->name,
				      elf->path);
	if (core->threads.count == 0 || !program->target->cpu->faults)
		return ht_error_input("%s has no registers that can be read, so it shows no crash",
				      core->name);
	HT_TRY(read_thread(explainer, core, program, crash, ret));
	if (!*ret)
		return NULL;

	const char *task = core->threads.items->task_name;
	crash->headline = "a core of a crashed target";
	if (task) {
		crash->pid = core->threads.items->pid;
		crash->task =
			ht_intern_text(&explainer->options.stacks->strings, task, strlen(task));
	}
	return task && !crash->task ? &ht_out_of_memory : ht_crash_explain(explainer, crash, core);
}
