#include "heaptally/unwind/calls.h"

#include "heaptally/arch/fault.h"
#include "heaptally/unwind/trace.h"

enum {
	LONGEST_BRANCH_BYTES = 8,
	/** A longer function is not searched for a tail call. */
	MOST_SEARCHED_BYTES = 4096,
	MOST_SEARCHED_FUNCTIONS = 24,
	MOST_TAIL_CALLS = 4,
};

const struct ht_symbol *ht_function_at(const struct ht_images *images, uint64_t address)
{
	const struct ht_loaded_image *image = ht_images_find(images, address);

	return image ? ht_elf_find_symbol(image->elf, address - image->offset) : NULL;
}

bool ht_function_at_matches(const struct ht_images *images, uint64_t address,
			    const struct ht_patterns *patterns)
{
	const struct ht_symbol *function = ht_function_at(images, address);

	return function && ht_patterns_match(patterns, function->name);
}

enum ht_code_word ht_classify_word(const struct ht_images *images, const struct ht_cpu *cpu,
				   uint64_t word)
{
	static const struct ht_unwinder plain_return = { 0 };
	uint64_t address = word & ~(cpu->thumb_bit | cpu->signature_bits);
	const struct ht_loaded_image *image =
		ht_images_find(images, address - 1) ?: ht_images_find(images, address);

	if (!image)
		return HT_WORD_OUTSIDE;
	if (ht_frame_is_entry(image, cpu, &plain_return, address))
		return HT_WORD_FUNCTION;
	const struct ht_symbol *function = ht_function_at(images, address - 1);
	if (image->elf->has_symbol_table && !function)
		return HT_WORD_OUTSIDE;
	// Strings may lie between functions, but nothing points at a function's own constants.
	if (ht_elf_code_state(image->elf, address - 1 - image->offset) == HT_CODE_DATA)
		return function && function->sized ? HT_WORD_STRAY : HT_WORD_OUTSIDE;
	return !ht_image_can_decode(image, cpu, address - 1) ||
			       ht_frame_fits(image, cpu, &plain_return, address) ?
		       HT_WORD_AFTER_CALL :
		       HT_WORD_STRAY;
}

/** A search for the ways from a call, through tail calls, to a function or a wild pc. */
struct search {
	const struct ht_loaded_image *image;
	const struct ht_cpu *cpu;
	/** One of these is NULL. */
	const struct ht_symbol *wanted;
	const struct ht_thread_state *wild;
	size_t functions_searched;
	/** The functions on the way so far, and where the jump of each ends. */
	struct way {
		size_t count;
		const struct ht_symbol *functions[MOST_TAIL_CALLS];
		uint64_t ends[MOST_TAIL_CALLS];
	} way, found;
	/** How many ways there are. Those through the same functions count as one. */
	size_t ways;
};

static const struct ht_fault_model *model_at(const struct search *search, uint64_t address)
{
	const struct ht_cpu *cpu = search->cpu;

	return cpu->thumb && ht_elf_code_state(search->image->elf, address) == HT_CODE_THUMB ?
		       cpu->thumb->faults :
		       cpu->faults;
}

/** The function whose start the branch that ends at a link-time address goes to; or NULL. */
static const struct ht_symbol *branch_before(const struct search *search, uint64_t end)
{
	const struct ht_elf *elf = search->image->elf;
	const struct ht_fault_model *model = model_at(search, end - 1);
	uint64_t target = 0;

	for (size_t size = LONGEST_BRANCH_BYTES; model && model->branch_target && size >= 2;
	     size /= 2) {
		struct ht_cursor code = { ht_elf_code_bytes(elf, end - size, size), size };
		if (!code.next ||
		    !model->branch_target(ht_cursor_number(&code, size), size, end - size, &target))
			continue;
		const struct ht_symbol *function = ht_elf_find_symbol(elf, target);
		if (function && function->address == target)
			return function;
	}
	return NULL;
}

static bool jumps_wild(const struct search *search, uint64_t end)
{
	const struct ht_fault_model *model = model_at(search, end - 1);
	const struct ht_thread_state *wild = search->wild;
	uint64_t reg = 0;

	for (size_t size = 4; wild && model && model->jump_register && size >= 2; size /= 2) {
		struct ht_cursor code = { ht_elf_code_bytes(search->image->elf, end - size, size),
					  size };
		if (code.next && model->jump_register(ht_cursor_number(&code, size), size, &reg) &&
		    (wild->known >> reg & 1) && (wild->registers[reg] | 1) == (wild->pc | 1))
			return true;
	}
	return false;
}

static void note_way(struct search *search)
{
	struct way *found = &search->found;
	bool same = search->ways == 1 && found->count == search->way.count;

	for (size_t i = 0; same && i < found->count; i++)
		same = found->functions[i] == search->way.functions[i];
	if (!same) {
		search->ways++;
		*found = search->way;
	}
	// Where a function has several such jumps, its start stands for them.
	for (size_t i = 0; i < found->count; i++) {
		if (found->ends[i] != search->way.ends[i])
			found->ends[i] = found->functions[i]->address + 1;
	}
}

static void search_from(struct search *search, const struct ht_symbol *from)
{
	static const struct ht_unwinder plain_return = { 0 };
	uint64_t step = search->cpu->thumb ? 2 : search->cpu->call_bytes.alignment;
	size_t depth = search->way.count;

	if (from == search->wanted)
		return note_way(search);
	if (depth == MOST_TAIL_CALLS || ++search->functions_searched > MOST_SEARCHED_FUNCTIONS)
		return;
	search->way.functions[search->way.count++] = from;
	for (uint64_t at = step; at <= HT_MIN(from->size_bytes, MOST_SEARCHED_BYTES); at += step) {
		uint64_t end = search->way.ends[depth] = from->address + at;
		const struct ht_symbol *to = branch_before(search, end);
		if (jumps_wild(search, end))
			note_way(search);
		else if (to && to != from &&
			 !ht_frame_fits(search->image, search->cpu, &plain_return,
					end + search->image->offset))
			search_from(search, to);
	}
	search->way.count = depth;
}

static enum ht_call_link follow(const struct ht_images *images, uint64_t return_address,
				struct search *search)
{
	uint64_t end = return_address & ~(search->cpu->thumb_bit | search->cpu->signature_bits);

	search->image = ht_images_find(images, end - 1);
	const struct ht_symbol *called =
		search->image ? branch_before(search, end - search->image->offset) : NULL;
	// The linker's stub for a far call jumps through a register.
	if (!called || strstr(called->name, "_veneer"))
		return HT_CALL_UNKNOWN;
	search_from(search, called);
	return search->ways ? HT_CALL_LEADS_THERE : HT_CALL_ELSEWHERE;
}

enum ht_call_link ht_follow_call(const struct ht_images *images, const struct ht_cpu *cpu,
				 uint64_t return_address, uint64_t callee)
{
	return follow(images, return_address,
		      &(struct search){ .cpu = cpu, .wanted = ht_function_at(images, callee) });
}

enum ht_call_link ht_follow_wild_call(const struct ht_images *images,
				      const struct ht_thread_state *wild, uint64_t return_address)
{
	return follow(images, return_address, &(struct search){ .cpu = wild->cpu, .wild = wild });
}

struct ht_error *ht_trace_add_tail_calls(const struct ht_images *images,
					 const struct ht_thread_state *state,
					 struct ht_trace *trace)
{
	ht_cleanup_free struct ht_trace whole = { 0 };

	ht_vector_for_each(frame, trace) {
		struct search search = { .cpu = state->cpu };

		if (frame > trace->items)
			search.wanted = ht_function_at(images, frame[-1].instruction);
		else if (!ht_function_at(images, state->pc))
			search.wild = state;
		// A frame that was interrupted made no call.
		if (state->cpu && frame->instruction != frame->address)
			follow(images, frame->instruction + 1, &search);
		for (size_t i = search.ways == 1 ? search.found.count : 0; i-- > 0;) {
			uint64_t end = search.found.ends[i] + search.image->offset;
			struct ht_trace_frame jump = { end, end - 1, frame->found_by, true };
			HT_TRY(ht_vector_push(&whole, jump));
		}
		HT_TRY(ht_vector_push(&whole, *frame));
	}
	HT_SWAP(trace->items, whole.items);
	trace->count = whole.count;
	trace->capacity = whole.capacity;
	return NULL;
}
