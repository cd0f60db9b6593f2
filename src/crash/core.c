/*
 * Finds a crash in a core. A core is taken some time after the crash, with the CPU in the code that
 * reports it. So the crash is in the registers that the RTOS kept, or else where that code was
 * entered from.
 */
#include <signal.h>

#include "crash/explainer.h"
#include "heaptally/memory/core.h"
#include "heaptally/unwind/calls.h"

/** The core's running thread, as one build shows it. */
struct view {
	const struct ht_program *program;
	struct ht_thread_state state;
	struct ht_trace trace;
	/** How well the build fits: the number of frames that are no guess. */
	size_t sure_frames;
};

static void view_deinit(struct view *view)
{
	ht_trace_deinit(&view->trace);
}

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

static bool frame_is_in(const struct ht_patterns *patterns, const struct view *view, size_t index)
{
	return index < view->trace.count && view->trace.items[index].found_by != HT_FOUND_BY_SCAN &&
	       ht_function_at_matches(&view->program->images, view->trace.items[index].instruction,
				      patterns);
}

/** Adds the registers that the program kept in that RTOS's way, if it has crashed. */
static struct ht_error *read_kept_registers(const struct ht_rtos *rtos, const struct view *view,
					    struct ht_crash *crash, uint64_t *pc)
{
	const struct ht_loaded_image *image = view->program->images.items;
	const struct ht_cpu *cpu = view->state.cpu;
	// GDB's number of the pc. The general registers come before it, in DWARF's order.
	unsigned pc_number = cpu->program_counter ?: HT_MOST_REGISTERS;

	if (!rtos->crash_code.kept_registers || cpu->register_count < pc_number)
		return NULL;
	const struct ht_symbol *kept =
		ht_elf_data_named(image->elf, rtos->crash_code.kept_registers);
	const struct ht_symbol *table =
		ht_elf_data_named(image->elf, rtos->crash_code.register_offsets);
	if (!kept || !table || table->size_bytes / 2 <= pc_number)
		return NULL;

	struct ht_cursor offsets = ht_elf_bytes_from(image->elf, table->address);
	struct ht_thread_state state = { cpu, .memory = view->state.memory };
	uint64_t start = kept->address + image->offset;
	uint64_t xpsr = 0;

	for (unsigned reg = 0; reg < pc_number; reg++)
		ht_thread_load(&state, reg, start + ht_cursor_number(&offsets, 2));
	if (!ht_memory_number(&state.memory, start + ht_cursor_number(&offsets, 2), cpu->word_bytes,
			      &state.pc) ||
	    offsets.failed || !state.registers[cpu->stack_pointer])
		return NULL;
	if (ht_is_cortex_m(cpu) &&
	    ht_memory_number(&state.memory, start + ht_cursor_number(&offsets, 2), 4, &xpsr))
		HT_TRY(ht_crash_add_register(crash, ht_span_of("XPSR"), xpsr));
	crash->rtos = rtos;
	*pc = state.pc & ~cpu->thumb_bit;
	return set_registers(crash, &state);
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

/** Leaves the crash without registers if there was none. */
static struct ht_error *read_crash(const struct ht_explainer *explainer, const struct view *view,
				   const struct ht_core_thread *thread, struct ht_crash *crash)
{
	struct ht_elf *elf = view->program->images.items->elf;
	uint64_t exception =
		ht_is_cortex_m(view->state.cpu) ? thread->status & HT_XPSR_EXCEPTION : 0;
	uint64_t pc = 0;
	size_t after = 0;

	for (size_t i = 0; i < view->trace.count; i++)
		after = frame_is_in(&explainer->reporters, view, i) ? i + 1 : after;
	bool reported = after > 0;
	bool faulted = (exception >= HT_XPSR_FIRST_FAULT && exception <= HT_XPSR_LAST_FAULT) ||
		       (reported && frame_is_in(&explainer->exception_entries, view, after));

	if (elf->data.count == 0)
		HT_TRY(ht_elf_read_data_symbols(elf));
	for (const struct ht_rtos *const *rtos = explainer->options.rtos_table;
	     *rtos && !crash->rtos; rtos++)
		HT_TRY(read_kept_registers(*rtos, view, crash, &pc));
	if (crash->rtos) {
		crash->is_fault =
			!ht_function_at_matches(&view->program->images, pc, &explainer->reporters);
		crash->stated_cause = crash->is_fault ? HT_CAUSE_OTHER : HT_CAUSE_ASSERT;
		crash->outlived = !reported && !faulted && !thread->task_name;
		return NULL;
	}

	crash->stated_cause =
		reported && !faulted ? HT_CAUSE_ASSERT : cause_of_signal(thread->signal);
	crash->is_fault = faulted ? view->trace.interrupted_index > 0 : !reported;
	if (faulted && !crash->is_fault)
		crash->message =
			"the CPU is in a fault handler, and the core does not show from where";
	// An RTOS writes a core of its tasks only when it has crashed.
	if (!faulted && crash->stated_cause == HT_CAUSE_OTHER && !thread->task_name)
		return NULL;
	return set_registers(crash,
			     faulted && crash->is_fault ? &view->trace.interrupted : &view->state);
}

static struct ht_error *unwind(struct ht_explainer *explainer, const struct ht_core *core,
			       struct view *view)
{
	const struct ht_core_thread *thread = core->threads.items;
	const struct ht_cpu *cpu = view->program->target->cpu;

	view->state = (struct ht_thread_state){ cpu, thread->pc & ~cpu->thumb_bit, HT_ADDRESS_EXACT,
						.known = thread->known, .memory = core->memory };
	memcpy(view->state.registers, thread->registers, sizeof(thread->registers));
	struct ht_trace_input input = { &view->program->images, view->state,
					.exception_entries = &explainer->exception_entries,
					.rules = &explainer->rules };
	HT_TRY(ht_trace_thread(&input, &view->trace));
	ht_vector_for_each(frame, &view->trace)
		view->sure_frames += frame->found_by != HT_FOUND_BY_SCAN;
	return NULL;
}

/** A process's core says where a position-independent program was started. */
static void place_program(const struct ht_core *core, struct ht_loaded_image *image)
{
	ht_vector_for_each(note, &core->notes) {
		struct ht_cursor pairs = { (const uint8_t *)note->data.text, note->data.length };
		while (note->type == NT_AUXV && pairs.left && !pairs.failed) {
			uint64_t key = ht_cursor_number(&pairs, core->word_bytes);
			uint64_t value = ht_cursor_number(&pairs, core->word_bytes);
			if (key == AT_ENTRY && image->elf->type == ET_DYN) {
				image->offset = value - image->elf->entry;
				image->placed = true;
			}
		}
	}
}

static struct ht_error *choose_view(struct ht_explainer *explainer, const struct ht_core *core,
				    struct view *best)
{
	ht_vector_for_each(build, &explainer->builds) {
		ht_scoped(view) view = { build->program };
		const struct ht_elf *elf = build->program->images.items->elf;

		if (!build->program->target->cpu->faults ||
		    !ht_core_fits(core, elf->machine, elf->address_bits, elf->big_endian))
			continue;
		place_program(core, build->program->images.items);
		HT_TRY(unwind(explainer, core, &view));
		if (view.sure_frames > best->sure_frames)
			HT_SWAP(view, *best);
	}
	return best->program ?
		       NULL :
		       ht_error_input("%s is a core of another kind of CPU than the ELF is for",
				      core->name);
}

struct ht_error *ht_crash_from_core(struct ht_explainer *explainer, const struct ht_core *core,
				    struct ht_crash *crash, bool *ret)
{
	ht_scoped(view) view = { 0 };

	*ret = false;
	if (explainer->builds.count == 0)
		return ht_error_input("%s is a core, which needs the firmware's ELF: give -e",
				      core->name);
	if (core->threads.count == 0)
		return ht_error_input("%s has no registers that can be read, so it shows no crash",
				      core->name);
	HT_TRY(choose_view(explainer, core, &view));
	HT_TRY(read_crash(explainer, &view, core->threads.items, crash));
	if (crash->registers.count == 0)
		return NULL;

	const char *task = core->threads.items->task_name;
	*ret = true;
	crash->is_from_core = true;
	crash->headline = "a core of a crashed target";
	if (task) {
		crash->pid = core->threads.items->pid;
		HT_TRY(ht_explainer_keep(explainer, task, &crash->task));
	}
	return ht_crash_explain(explainer, crash, core);
}
