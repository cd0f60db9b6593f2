/* Finds a crash's frames, by unwinding or from the printed backtrace, and tests the build by them.
 */
#include "crash/explainer.h"
#include "heaptally/unwind/calls.h"

enum {
	/** Unwinders print an interrupted pc less 0 to 3, as they would a return address. */
	MOST_PRINTED_SHIFT = 3,
	MOST_TESTED_BYTES = 2048,
};

static bool is_wild(const struct ht_attempt *attempt)
{
	return attempt->fault.access == HT_ACCESS_EXECUTE;
}

static const struct ht_location *printed_location(const struct ht_attempt *attempt, size_t index)
{
	const struct ht_stacks *stacks = attempt->explainer->options.stacks;

	return &stacks->locations.items[ht_stacks_get(stacks, attempt->crash->printed_stack)
						.locations[index]];
}

static size_t printed_depth(const struct ht_attempt *attempt)
{
	return ht_stacks_get(attempt->explainer->options.stacks, attempt->crash->printed_stack)
		.depth;
}

/** Where the printed backtrace has the faulting pc; its depth if nowhere. */
static size_t find_printed_pc(const struct ht_attempt *attempt)
{
	size_t depth = printed_depth(attempt);

	for (size_t i = 0; i < depth && attempt->crash->is_fault && attempt->has_pc; i++) {
		if ((attempt->state.pc | 1) - printed_location(attempt, i)->address <=
		    MOST_PRINTED_SHIFT + 1)
			return i;
	}
	return depth;
}

struct tally {
	size_t fits, misses;
};

/** Tests the printed frames, but for the first and the faulting pc, which follow no call. */
static struct tally test_printed(const struct ht_attempt *attempt,
				 const struct ht_unwinder *unwinder)
{
	const struct ht_program *program = attempt->build->program;
	const struct ht_cpu *cpu = program->target->cpu;
	size_t pc_index = find_printed_pc(attempt);
	struct tally tally = { 0 };

	for (size_t i = 1; i < printed_depth(attempt); i++) {
		uint64_t printed = printed_location(attempt, i)->address;
		uint64_t call = ht_unwinder_call(unwinder, cpu, printed);
		const struct ht_loaded_image *image = ht_images_find(&program->images, call);
		if (i == pc_index || printed == printed_location(attempt, i - 1)->address ||
		    !image || printed_location(attempt, i)->names_given ||
		    !ht_image_can_decode(image, cpu, call) ||
		    ht_frame_is_entry(image, cpu, unwinder, printed))
			continue;
		bool fits = ht_frame_fits(image, cpu, unwinder, printed);
		tally.fits += fits;
		tally.misses += !fits;
	}
	return tally;
}

static const struct ht_unwinder *choose_unwinder(const struct ht_attempt *attempt,
						 struct tally *ret)
{
	const struct ht_unwinder *best = NULL;

	ht_vector_for_each(unwinder, &attempt->build->program->target->unwinders) {
		struct tally tally = test_printed(attempt, unwinder);
		if (!best || tally.fits > ret->fits) {
			best = unwinder;
			*ret = tally;
		}
	}
	return best;
}

static uint64_t printed_instruction(const struct ht_attempt *attempt,
				    const struct ht_unwinder *unwinder, uint64_t printed)
{
	const struct ht_program *program = attempt->build->program;
	const struct ht_cpu *cpu = program->target->cpu;
	uint64_t call = ht_unwinder_call(unwinder, cpu, printed);
	const struct ht_loaded_image *image = ht_images_find(&program->images, call);
	bool is_pc = image && ht_image_can_decode(image, cpu, call) &&
		     (!ht_frame_fits(image, cpu, unwinder, printed) ||
		      ht_frame_is_entry(image, cpu, unwinder, printed));

	return is_pc ? ht_unwinder_restore(unwinder, printed) & ~cpu->thumb_bit : call;
}

static bool is_on_a_stack(const struct ht_crash *crash, uint64_t address)
{
	ht_vector_for_each(stack, &crash->stacks) {
		if (address - stack->base <= stack->size_bytes)
			return true;
	}
	return false;
}

/**
 * NuttX unwinds anew for each line of a backtrace, and with Arm's tables starts up to two frames
 * early. A recursion is told from that by its calls.
 */
static bool is_repeated(const struct ht_attempt *attempt, const struct ht_trace *listed,
			const struct ht_trace_frame *frame)
{
	const struct ht_program *program = attempt->build->program;
	const struct ht_cpu *cpu = program->target->cpu;

	for (size_t back = 1; cpu->elf_machine == EM_ARM && back <= HT_MIN(listed->count, 2);
	     back++) {
		if (listed->items[listed->count - back].address == frame->address)
			return ht_follow_call(&program->images, cpu, frame->instruction + 1,
					      listed->items[listed->count - 1].instruction) !=
			       HT_CALL_LEADS_THERE;
	}
	return false;
}

/** @p unwinder is NULL without an ELF. */
static struct ht_error *list_printed(const struct ht_attempt *attempt,
				     const struct ht_unwinder *unwinder, struct ht_trace *ret)
{
	size_t depth = printed_depth(attempt);
	size_t pc_index = find_printed_pc(attempt);
	uint64_t pc = attempt->state.pc;
	bool lacks_caller = is_wild(attempt) && pc_index < depth &&
			    !attempt->state.cpu->window_entry &&
			    !(attempt->state.known >> attempt->state.cpu->return_address & 1);

	if (pc_index < depth && !is_wild(attempt))
		HT_TRY(ht_vector_push(ret,
				      (struct ht_trace_frame){ pc, pc, HT_FOUND_BY_REGISTER }));
	for (size_t i = pc_index < depth ? pc_index + 1 : 0; i < depth; i++) {
		const struct ht_location *location = printed_location(attempt, i);
		struct ht_trace_frame frame = { location->address, location->address,
						HT_FOUND_BY_PRINTED, .printed_number = i + 1 };
		// A frame-pointer unwinder takes a leaf's saved frame pointer for its caller.
		if (is_on_a_stack(attempt->crash, frame.address))
			break;
		if (unwinder && location->kind != HT_ADDRESS_EXACT)
			frame.instruction = printed_instruction(attempt, unwinder, frame.address);
		if (unwinder && is_repeated(attempt, ret, &frame))
			continue;
		if ((unwinder && unwinder->finds_stale) || lacks_caller)
			frame.found_by = HT_FOUND_BY_SCAN;
		HT_TRY(ht_vector_push(ret, frame));
	}
	return NULL;
}

/** Tests the link register, and the distinct words of the stack that point into code. */
static struct ht_error *test_words(const struct ht_attempt *attempt, bool *link_misses,
				   struct tally *ret)
{
	const struct ht_images *images = &attempt->build->program->images;
	const struct ht_thread_state *state = &attempt->state;
	const struct ht_cpu *cpu = state->cpu;
	uint64_t needed_bits = cpu->thumb ? 0 : cpu->thumb_bit;
	uint64_t link = state->registers[cpu->return_address];
	uint64_t sp = state->registers[cpu->stack_pointer];
	ht_scoped_vector(uint64_t) words = { 0 };

	HT_TRY(ht_vector_push(&words, link));
	for (uint64_t at = 0, word = 0; at < MOST_TESTED_BYTES; at += cpu->word_bytes) {
		if (ht_memory_number(&state->memory, sp + at, cpu->word_bytes, &word))
			HT_TRY(ht_vector_push(&words, word));
	}
	ht_vector_sort(&words, ht_compare_uint64);
	ht_vector_for_each(word, &words) {
		if ((word > words.items && word[-1] == *word) ||
		    (*word & needed_bits) != needed_bits)
			continue;
		enum ht_code_word kind = ht_classify_word(images, cpu, *word);
		ret->fits += kind == HT_WORD_AFTER_CALL;
		ret->misses += kind == HT_WORD_STRAY;
		// A return through an overwritten address leaves that in the link register too.
		*link_misses |=
			kind == HT_WORD_STRAY && *word == link && (link | 1) != (state->pc | 1);
	}
	return NULL;
}

/** An assertion saves its own registers, so in the right build they lead to what reports it. */
static bool lacks_reporter(const struct ht_attempt *attempt)
{
	const struct ht_images *images = &attempt->build->program->images;

	if (!attempt->has_pc || attempt->state.pc_kind != HT_ADDRESS_RETURN ||
	    attempt->crash->ranges.count == 0 || !images->items->elf->has_symbol_table)
		return false;
	ht_vector_for_each(frame, &attempt->trace) {
		if (ht_function_at_matches(images, frame->instruction,
					   &attempt->explainer->reporters))
			return false;
	}
	return true;
}

/**
 * The call-site check. Data on a stack may look like a stray address, so misses count only if the
 * unwinding failed too. In another build it fails at a return address that follows no call.
 */
static struct ht_error *test_build(struct ht_attempt *attempt, struct tally printed)
{
	const struct ht_images *images = &attempt->build->program->images;
	const struct ht_trace *trace = &attempt->trace;
	struct tally words = { 0 };
	bool stray_return = false;
	// A matching stamp takes more misses to refute: only builds with a fixed time share one.
	size_t fewest = attempt->match == HT_BUILD_CONFIRMED ? 3 : 2;

	if (attempt->has_pc)
		HT_TRY(test_words(attempt, &stray_return, &words));
	// Damage to the stack does not reach a register.
	if (stray_return && attempt->match != HT_BUILD_CONFIRMED)
		fewest = 1;
	stray_return |= trace->broken && ht_classify_word(images, attempt->state.cpu,
							  trace->bad_word) == HT_WORD_STRAY;
	bool is_lost = attempt->match != HT_BUILD_CONFIRMED && !trace->cut_short &&
		       (trace->broken || trace->count < 3) && words.misses > HT_MAX(words.fits, 2);
	is_lost |= attempt->match != HT_BUILD_CONFIRMED && lacks_reporter(attempt);
	// With a wrong frame size, the first zero on the stack looks like its end.
	bool is_sound = trace->whole && trace->count >= 3;

	attempt->fits = words.fits + printed.fits;
	attempt->misses = printed.misses + (is_sound || !stray_return ? 0 : words.misses);
	if ((stray_return && !is_sound && words.misses >= fewest) || is_lost ||
	    (printed.misses >= fewest && 4 * printed.misses > printed.fits))
		attempt->match = HT_BUILD_REFUTED;
	return NULL;
}

/** Without code to go by, the registers give the victim's pc, or the caller of a wild one. */
static struct ht_error *list_registers(struct ht_attempt *attempt)
{
	const struct ht_thread_state *state = &attempt->state;
	uint64_t address = state->pc;

	if (!attempt->has_pc || !attempt->crash->is_fault)
		return NULL;
	if (is_wild(attempt) && !(state->known >> state->cpu->return_address & 1))
		return NULL;
	if (is_wild(attempt))
		address = state->registers[state->cpu->return_address] & ~state->cpu->thumb_bit;
	return ht_vector_push(&attempt->trace,
			      (struct ht_trace_frame){ address, address, HT_FOUND_BY_REGISTER });
}

static struct ht_error *unwind(struct ht_attempt *attempt)
{
	struct ht_trace_input input = {
		.images = &attempt->build->program->images,
		.state = attempt->state,
		.pc_is_wild = is_wild(attempt),
		.stacks = attempt->crash->stacks.items,
		.stack_count = attempt->crash->stacks.count,
		.exception_entries = &attempt->explainer->exception_entries,
		.rules = &attempt->explainer->rules,
	};

	return attempt->has_pc ? ht_trace_thread(&input, &attempt->trace) : NULL;
}

/** Unwinders on the target lose frames at a leaf, so theirs is only taken if it shows more. */
static bool prefers_printed(const struct ht_trace *unwound, const struct ht_trace *printed)
{
	size_t sure = 0;

	ht_vector_for_each(frame, unwound)
		sure += frame->found_by != HT_FOUND_BY_SCAN;
	return !unwound->whole && printed->count > sure &&
	       (printed->count >= unwound->count || printed->count > sure + 2);
}

/**
 * Replaces the guesses of @p unwound by the printed frames that follow its sure ones. A printed
 * backtrace lacks the caller of a leaf or of a wild pc, which the link register gives.
 */
static struct ht_error *continue_with_printed(struct ht_trace *unwound,
					      const struct ht_trace *printed)
{
	size_t sure = 0;
	size_t next = 0;

	for (; sure < unwound->count && unwound->items[sure].found_by != HT_FOUND_BY_SCAN; sure++) {
		for (size_t i = next; i < printed->count; i++) {
			if ((unwound->items[sure].address | 1) - printed->items[i].address <=
			    MOST_PRINTED_SHIFT + 1) {
				next = i + 1;
				break;
			}
		}
	}
	unwound->count = sure;
	unwound->cut_short = false;
	for (; next < printed->count; next++)
		HT_TRY(ht_vector_push(unwound, printed->items[next]));
	return NULL;
}

struct ht_error *ht_attempt_trace(struct ht_attempt *attempt)
{
	ht_scoped(ht_trace) printed = { 0 };
	const struct ht_unwinder *unwinder = NULL;
	struct tally tally = { 0 };

	if (attempt->build) {
		// A position-independent program is placed by the frames that the log printed.
		if (ht_image_needs_offset(attempt->build->program->images.items))
			HT_TRY(ht_program_calibrate(attempt->build->program));
		unwinder = choose_unwinder(attempt, &tally);
		HT_TRY(unwind(attempt));
		HT_TRY(test_build(attempt, tally));
	} else {
		HT_TRY(list_registers(attempt));
	}
	HT_TRY(list_printed(attempt, unwinder, &printed));
	attempt->starts_at_fault = attempt->crash->is_fault;
	if (!prefers_printed(&attempt->trace, &printed))
		return NULL;
	attempt->starts_at_fault = find_printed_pc(attempt) < printed_depth(attempt);
	if (attempt->starts_at_fault)
		return continue_with_printed(&attempt->trace, &printed);
	HT_SWAP(attempt->trace, printed);
	return NULL;
}
