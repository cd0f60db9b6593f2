#include "heaptally/unwind/calls.h"

#include "heaptally/arch/fault.h"

enum {
	LONGEST_BRANCH_BYTES = 8,
	/** A longer function is not searched for a tail call. */
	MOST_SEARCHED_BYTES = 4096,
};

const struct ht_symbol *ht_function_at(const struct ht_images *images, uint64_t address)
{
	const struct ht_loaded_image *image = ht_images_find(images, address);

	return image ? ht_elf_find_symbol(image->elf, address - image->offset) : NULL;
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
	if ((image->elf->has_symbol_table && !ht_function_at(images, address - 1)) ||
	    ht_elf_code_state(image->elf, address - 1 - image->offset) == HT_CODE_DATA)
		return HT_WORD_OUTSIDE;
	return !ht_image_can_decode(image, cpu, address - 1) ||
			       ht_frame_fits(image, cpu, &plain_return, address) ?
		       HT_WORD_AFTER_CALL :
		       HT_WORD_STRAY;
}

/** The target of a branch that ends at a link-time address. */
static bool branch_before(const struct ht_elf *elf, const struct ht_cpu *cpu, uint64_t end,
			  uint64_t *ret)
{
	if (cpu->thumb && ht_elf_code_state(elf, end - 1) == HT_CODE_THUMB)
		cpu = cpu->thumb;
	if (!cpu->faults || !cpu->faults->branch_target)
		return false;
	for (size_t size = LONGEST_BRANCH_BYTES; size >= cpu->call_bytes.shortest; size /= 2) {
		struct ht_cursor code = { ht_elf_code_bytes(elf, end - size, size), size };
		if (code.next && cpu->faults->branch_target(ht_cursor_number(&code, size), size,
							    end - size, ret))
			return true;
	}
	return false;
}

static bool jumps_to(struct ht_elf *elf, const struct ht_cpu *cpu, const struct ht_symbol *from,
		     const struct ht_symbol *to)
{
	uint64_t step = cpu->thumb ? 2 : cpu->call_bytes.alignment;
	uint64_t target = 0;

	for (uint64_t at = step; at <= HT_MIN(from->size_bytes, MOST_SEARCHED_BYTES); at += step) {
		uint64_t end = from->address + at;
		struct ht_loaded_image image = { .elf = elf };
		if (branch_before(elf, cpu, end, &target) && target == to->address &&
		    !ht_frame_fits(&image, cpu, &(struct ht_unwinder){ 0 }, end))
			return true;
	}
	return false;
}

enum ht_call_link ht_follow_call(const struct ht_images *images, const struct ht_cpu *cpu,
				 uint64_t return_address, uint64_t callee)
{
	uint64_t end = return_address & ~(cpu->thumb_bit | cpu->signature_bits);
	const struct ht_loaded_image *image = ht_images_find(images, end - 1);
	const struct ht_symbol *wanted = ht_function_at(images, callee);
	uint64_t target = 0;

	if (!image || !branch_before(image->elf, cpu, end - image->offset, &target))
		return HT_CALL_UNKNOWN;

	// The linker's stub for a far call jumps through a register.
	const struct ht_symbol *called = ht_elf_find_symbol(image->elf, target);
	if (!called || strstr(called->name, "_veneer"))
		return HT_CALL_UNKNOWN;
	return wanted && (called == wanted || jumps_to(image->elf, cpu, called, wanted)) ?
		       HT_CALL_LEADS_THERE :
		       HT_CALL_ELSEWHERE;
}
