/* Tests one frame against the instructions of an ELF. */
#include "heaptally/base/cursor.h"
#include "heaptally/program/calibration/calibration.h"

bool ht_image_can_decode(const struct ht_loaded_image *image, const struct ht_cpu *cpu,
			 uint64_t address)
{
	const struct ht_elf *elf = image->elf;
	// Most big-endian machines still store their instructions low byte first.
	bool reversed = elf->big_endian && (elf->machine == EM_XTENSA ||
					    (elf->machine == EM_ARM && !(elf->flags & EF_ARM_BE8)));

	return cpu->is_call && !reversed && ht_elf_code_bytes(elf, address - image->offset, 1);
}

/** Whether a call of that instruction set starts at @p address or, with @p before, ends there. */
static bool has_call(const struct ht_elf *elf, const struct ht_cpu *cpu, uint64_t address,
		     bool before)
{
	if (!cpu->is_call || address % cpu->call_bytes.alignment != 0)
		return false;
	for (size_t size = cpu->call_bytes.shortest; size <= cpu->call_bytes.longest;
	     size += cpu->call_bytes.alignment) {
		struct ht_cursor code = { .left = size };
		code.next = ht_elf_code_bytes(elf, before ? address - size : address, size);
		if (code.next && cpu->is_call(ht_cursor_number(&code, size), size))
			return true;
	}
	return false;
}

bool ht_frame_fits(const struct ht_loaded_image *image, const struct ht_cpu *cpu,
		   const struct ht_unwinder *unwinder, uint64_t printed)
{
	const struct ht_elf *elf = image->elf;
	uint64_t linked = ht_unwinder_restore(unwinder, printed) - image->offset;
	uint64_t plain = linked & ~cpu->thumb_bit;
	bool before = !unwinder->points_at_call;

	if (!cpu->thumb)
		return has_call(elf, cpu, plain, before);

	// A build for Arm code may link Thumb libraries, so the set is chosen for each address.
	enum ht_code_state state =
		plain != linked ? HT_CODE_THUMB : ht_elf_code_state(elf, plain - before);
	return (state != HT_CODE_NATIVE && has_call(elf, cpu->thumb, plain, before)) ||
	       (state != HT_CODE_THUMB && has_call(elf, cpu, plain, before));
}

bool ht_frame_is_entry(const struct ht_loaded_image *image, const struct ht_cpu *cpu,
		       const struct ht_unwinder *unwinder, uint64_t printed)
{
	const struct ht_elf *elf = image->elf;
	uint64_t address = ht_unwinder_restore(unwinder, printed) & ~cpu->thumb_bit;
	uint64_t start = address - image->offset;
	const struct ht_symbol *symbol = ht_elf_find_symbol(elf, start);

	if (!symbol || symbol->address != start || !ht_image_can_decode(image, cpu, address))
		return false;
	// The function before may end in a call that never returns. But its padding and its
	// constants only look like one.
	uint64_t call = ht_unwinder_call(unwinder, cpu, printed) - image->offset;
	return !ht_frame_fits(image, cpu, unwinder, printed) || !ht_elf_find_symbol(elf, call) ||
	       ht_elf_code_state(elf, call) == HT_CODE_DATA;
}

const struct ht_unwinder *ht_calibration_unwinder(const struct ht_calibration *calibration,
						  enum ht_address_kind kind)
{
	static const struct ht_unwinder plain_return = { .name = "return" };

	if (kind == HT_ADDRESS_PRINTED)
		return &calibration->target->unwinders.items[calibration->unwinder];
	return kind == HT_ADDRESS_RETURN ? &plain_return : NULL;
}
