#include "cli/memory.h"

#include <math.h>
#include <poll.h>
#include <string.h>

#include "heaptally/base/number.h"
#include "heaptally/base/output.h"
#include "heaptally/base/signals.h"
#include "heaptally/inspect/scan.h"

/** How often, and for how long, a live target is halted anew while its allocator is busy. */
enum { FEWEST_HALTS = 5, MOST_HALTS = 200, RETRY_SECONDS = 10, LONGEST_PAUSE_MILLISECONDS = 7 };

static const struct ht_option option_allocator = {
	.name = "allocator",
	.type = HT_OPTION_TEXT,
	.value_name = "NAME",
	.help = "the allocator to walk, where the ELF does not tell",
};

static const struct ht_option option_region = {
	.name = "region",
	.type = HT_OPTION_TEXT,
	.value_name = "ADDRESS+SIZE",
	.help = "a region of the heap, where the allocator keeps no list of them; may repeat",
	.repeats = true,
};

static const struct ht_option option_save = {
	.name = "save",
	.type = HT_OPTION_OUTPUT_FILE,
	.value_name = "FILE",
	.help = "keep the last memory that was read, as an ELF core",
};

const struct ht_option_group ht_memory_options = {
	"Memory (an ELF core, FILE@ADDRESS[,...] or gdb:HOST:PORT as an input)",
	HT_OPTIONS(&option_allocator, &option_region, &option_save),
};

/** One look at a halted target. */
struct inspection {
	struct ht_inspect_input input;
	HT_VECTOR(uint64_t) registers;
	HT_VECTOR(uint64_t) stack_pointers;
	struct ht_ranges regions;
	struct ht_walk walk;
	struct ht_snapshot snapshot;
};

static void inspection_deinit(struct inspection *inspection)
{
	ht_vector_deinit(&inspection->registers);
	ht_vector_deinit(&inspection->stack_pointers);
	ht_vector_deinit(&inspection->regions);
	ht_walk_deinit(&inspection->walk);
	ht_snapshot_deinit(&inspection->snapshot);
}

void ht_memory_input_deinit(struct ht_memory_input *input)
{
	ht_error_destroy(input->unusable);
}

static struct ht_error *read_regions(const struct ht_args *args, struct ht_ranges *ret)
{
	for (const struct ht_argument *use = NULL;
	     (use = ht_args_next(args, &option_region, use));) {
		const char *plus = strchrnul(use->text, '+');
		ht_cleanup_free char *address = strndup(use->text, (size_t)(plus - use->text));
		uint64_t start = 0;
		uint64_t size = 0;

		if (!address)
			return &ht_out_of_memory;
		if (!*plus || !ht_parse_integer(address, &start) ||
		    !ht_parse_size(plus + 1, &size) || start + size <= start)
			return ht_error_usage(
				"--region takes ADDRESS+SIZE, such as 0x20000000+64K; "
				"not '%s'",
				use->text);
		HT_TRY(ht_vector_push(ret, (struct ht_range){ start, start + size }));
	}
	return NULL;
}

/** What is wrong with the command line shows before a live target is touched. */
static struct ht_error *check_options(const struct ht_memory_input *input, struct ht_ranges *ret)
{
	const struct ht_args *args = &input->context->args;

	if (strcmp(ht_args_text(args, &option_save, ""), "-") == 0)
		return ht_error_usage("--save needs a file: standard output is for the report");
	HT_TRY(ht_allocator_check_name(input->run->rtos_table,
				       ht_args_text(args, &option_allocator, NULL)));
	return read_regions(args, ret);
}

static struct ht_error *require_elf(const struct ht_memory_input *input, const char *name)
{
	if (input->firmware->program.images.count > 0)
		return NULL;
	return ht_error_usage("%s is memory, which needs the firmware's ELF: give -e", name);
}

static const struct ht_elf *first_elf(const struct ht_memory_input *input)
{
	return input->firmware->program.images.items[0].elf;
}

static struct ht_error *check_machine(const struct ht_memory_input *input,
				      const struct ht_core *core)
{
	HT_TRY(require_elf(input, core->name));
	const struct ht_elf *elf = first_elf(input);
	if (!ht_core_fits(core, elf->machine, elf->address_bits, elf->big_endian))
		return ht_error_input("%s is from another kind of CPU than %s is for; give the ELF "
				      "that the target runs",
				      core->name, elf->path);
	return NULL;
}

static struct ht_error *collect_registers(struct inspection *inspection, const struct ht_core *core,
					  const struct ht_cpu *cpu)
{
	ht_vector_for_each(thread, &core->threads) {
		for (unsigned i = 0; i < HT_MOST_REGISTERS; i++) {
			if (thread->known >> i & 1)
				HT_TRY(ht_vector_push(&inspection->registers,
						      thread->registers[i]));
		}
		if (cpu->register_count && thread->known >> cpu->stack_pointer & 1)
			HT_TRY(ht_vector_push(&inspection->stack_pointers,
					      thread->registers[cpu->stack_pointer]));
	}
	return NULL;
}

static struct ht_error *prepare(const struct ht_memory_input *input, const struct ht_core *core,
				struct ht_place place, struct inspection *ret)
{
	struct ht_program *program = &input->firmware->program;

	HT_TRY(check_machine(input, core));
	HT_TRY(check_options(input, &ret->regions));
	HT_TRY(collect_registers(ret, core, program->target->cpu));
	ret->input = (struct ht_inspect_input){
		.memory = &core->memory,
		.program = program,
		.place = place,
		.registers = ret->registers.items,
		.register_count = ret->registers.count,
		.stack_pointers = ret->stack_pointers.items,
		.stack_pointer_count = ret->stack_pointers.count,
		.pc = core->threads.count ? core->threads.items[0].pc : 0,
		.allocator = ht_args_text(&input->context->args, &option_allocator, NULL),
		.regions = ret->regions.items,
		.region_count = ret->regions.count,
	};
	return NULL;
}

static void fetch_range(const struct ht_memory *memory, uint64_t start, uint64_t end)
{
	while (start < end)
		start += HT_MIN(ht_memory_at(memory, start).size_bytes, end - start);
}

/** A saved core must serve every command, and not only the one that saves it. */
static void fetch_all_in_use(const struct ht_memory *memory, const struct ht_walk *walk)
{
	ht_vector_for_each(root, &walk->roots)
		fetch_range(memory, root->start, root->end);
	ht_vector_for_each(task, &walk->tasks)
		fetch_range(memory, task->stack.start, task->stack.end);
	ht_vector_for_each(chunk, &walk->chunks) {
		if (chunk->state == HT_CHUNK_LIVE)
			fetch_range(memory, chunk->address, chunk->address + chunk->size_bytes);
	}
}

/** Everything that reads the target's memory. */
static struct ht_error *inspect(const struct ht_memory_input *input, struct inspection *inspection,
				double seconds)
{
	struct ht_run *run = input->run;

	HT_TRY(ht_inspect(&inspection->input, run, &input->context->warnings, &inspection->walk,
			  &inspection->snapshot));
	inspection->snapshot.dump.seconds = seconds;
	run->dumps.items[inspection->snapshot.dump.index].seconds = seconds;
	if (input->options->detail & HT_DETAIL_GRAPH)
		HT_TRY(ht_scan_pointers(&inspection->input, &inspection->walk,
					&inspection->snapshot));
	if (inspection->input.memory->fetch && ht_args_has(&input->context->args, &option_save))
		fetch_all_in_use(inspection->input.memory, &inspection->walk);
	return NULL;
}

static struct ht_error *save(struct ht_memory_input *input, const struct ht_core *core)
{
	const char *path = ht_args_text(&input->context->args, &option_save, NULL);
	struct ht_core described = *core;
	ht_scoped(ht_signals) signals = { 0 };
	ht_scoped(ht_output) output = { 0 };

	if (!path)
		return NULL;
	const struct ht_elf *elf = first_elf(input);
	described.elf_machine = elf->machine;
	described.word_bytes = (uint8_t)(elf->address_bits / 8);
	ht_signals_postpone(&signals);
	HT_TRY(ht_output_open(&output, path));
	HT_TRY(ht_core_write(&described, output.stream));
	input->saved = true;
	return ht_output_commit(&output);
}

static struct ht_error *hand_over(struct ht_memory_input *input, const struct ht_core *core,
				  struct ht_snapshot *snapshot)
{
	const struct ht_console_options *options = input->options;

	HT_TRY(save(input, core));
	if (core->shortfall)
		HT_TRY(ht_warn(&input->context->warnings, "incomplete-core", "%s: %s", core->name,
			       core->shortfall));
	return options->on_dump ? options->on_dump(options->context, input->run, snapshot) : NULL;
}

/** What a core has lost may be why it cannot be walked. */
static struct ht_error *inspect_core(const struct ht_memory_input *input,
				     const struct ht_core *core, struct ht_place place,
				     double seconds, struct inspection *ret)
{
	ht_owned(ht_error) *error =
		prepare(input, core, place, ret) ?: inspect(input, ret, seconds);

	if (error && core->shortfall && error != &ht_out_of_memory)
		return ht_error_create(error->kind, 0, "%s (%s)", error->message, core->shortfall);
	return ht_take(error);
}

static struct ht_error *add_core(struct ht_memory_input *input, const struct ht_core *core,
				 const char *name)
{
	ht_scoped(inspection) inspection = { 0 };

	HT_TRY(inspect_core(input, core, (struct ht_place){ name }, NAN, &inspection));
	return hand_over(input, core, &inspection.snapshot);
}

struct ht_error *ht_memory_input_add_file(struct ht_memory_input *input, struct ht_source *source)
{
	ht_owned(ht_core) *core = NULL;

	HT_TRY(ht_core_read(source, &core));
	return add_core(input, core, ht_source_name(source));
}

static struct ht_error *warn_of_unusable(struct ht_memory_input *input)
{
	ht_owned(ht_error) *error = ht_take(input->unusable);

	if (!error)
		return NULL;
	return ht_warn(&input->context->warnings, "unusable-core", "a printed core is left out: %s",
		       error->message);
}

struct ht_error *ht_memory_input_add_printed(void *context, const struct ht_printed_core *printed)
{
	struct ht_memory_input *input = context;
	ht_owned(ht_core) *core = NULL;
	ht_scoped(inspection) inspection = { 0 };
	ht_owned(ht_error) *error = ht_core_read_printed(printed, &core);

	if (core)
		error = inspect_core(input, core, printed->place, printed->seconds, &inspection);
	if (error == &ht_out_of_memory)
		return ht_take(error);
	if (!error)
		return core ? hand_over(input, core, &inspection.snapshot) : NULL;
	HT_TRY(warn_of_unusable(input));
	input->unusable = ht_take(error);
	return NULL;
}

struct ht_error *ht_memory_input_finish(struct ht_memory_input *input)
{
	if (input->unusable && input->run->dumps.count == 0 &&
	    !(input->options->failure_suffices &&
	      ht_run_count_events(input->run, HT_EVENT_ALLOCATION_FAILED))) {
		// An input error, not a usage error, even if only -e is missing.
		return ht_error_input("%s", input->unusable->message);
	}
	if (!input->saved && ht_args_has(&input->context->args, &option_save))
		HT_TRY(ht_warn(&input->context->warnings, "nothing-saved",
			       "--save wrote nothing, as only a log was read"));
	return warn_of_unusable(input);
}

struct ht_error *ht_memory_input_open_stub(const struct ht_memory_input *input, const char *name,
					   struct ht_stub **ret)
{
	ht_cleanup_free struct ht_ranges regions = { 0 };
	const char *save_path = ht_args_text(&input->context->args, &option_save, NULL);
	ht_scoped(ht_output) trial = { 0 };

	HT_TRY(require_elf(input, name));
	const struct ht_elf *elf = first_elf(input);
	HT_TRY(check_options(input, &regions));
	if (save_path)
		HT_TRY(ht_output_open(&trial, save_path));

	struct ht_machine machine = { elf->machine, elf->address_bits, elf->arm_profile };
	return ht_stub_create(name, &machine, elf->big_endian, ret);
}

/** Unless this halt is the @p last, it adds no dump if the allocator is busy. */
static struct ht_error *inspect_halted(const struct ht_memory_input *input, struct ht_stub *stub,
				       const struct ht_core *core, double seconds, bool last,
				       struct inspection *ret)
{
	const char *name = ht_arena_copy(&input->run->arena, core->name, strlen(core->name));

	if (!name)
		return &ht_out_of_memory;
	HT_TRY(prepare(input, core, (struct ht_place){ name }, ret));
	if (!last && !ht_stub_found_halted(stub)) {
		// A failure that is not the busy allocator's comes again below.
		ht_error_destroy(ht_walk_heaps(&ret->input, input->run->rtos_table, &ret->walk));
		if (ret->walk.busy)
			return NULL;
		ht_walk_deinit(&ret->walk);
		ret->walk = (struct ht_walk){ 0 };
	}
	return inspect(input, ret, seconds);
}

struct ht_error *ht_memory_input_add_live(struct ht_memory_input *input, struct ht_stub *stub,
					  double seconds)
{
	double deadline = ht_clock_seconds() + RETRY_SECONDS;
	size_t dumps = input->run->dumps.count;

	for (int halts = 1;; halts++) {
		bool last = halts == MOST_HALTS ||
			    (halts >= FEWEST_HALTS && ht_clock_seconds() > deadline);
		ht_scoped(inspection) inspection = { 0 };
		const struct ht_core *core = NULL;
		ht_owned(ht_error) *error =
			ht_stub_halt(stub, &core) ?:
				inspect_halted(input, stub, core, seconds, last, &inspection);
		struct ht_error *broken = ht_stub_resume(stub);

		if (broken || error) {
			input->run->dumps.count = dumps;
			return broken ? broken : ht_take(error);
		}
		if (input->run->dumps.count > dumps)
			return hand_over(input, core, &inspection.snapshot);
		// Pauses of different lengths keep the halts out of step with the target's own
		// loops.
		poll(NULL, 0, 1 + halts % LONGEST_PAUSE_MILLISECONDS);
	}
}

struct ht_error *ht_memory_input_add_operand(struct ht_memory_input *input, const char *operand)
{
	ht_owned(ht_stub) *stub = NULL;
	ht_owned(ht_core) *core = NULL;

	if (ht_is_stub(operand)) {
		HT_TRY(ht_memory_input_open_stub(input, operand, &stub));
		return ht_memory_input_add_live(input, stub, NAN);
	}
	HT_TRY(require_elf(input, operand));
	const struct ht_elf *elf = first_elf(input);
	HT_TRY(ht_core_read_raw(operand, elf->big_endian, &core));
	return add_core(input, core, operand);
}
