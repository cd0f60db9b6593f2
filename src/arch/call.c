#include "heaptally/arch/call.h"

const char *const ht_isa_names[] = { "none", "thumb",  "arm", "aarch64", "rv32",
				     "rv64", "xtensa", "x86", NULL };

/** The lengths that a call can have, in steps of the instructions' alignment. */
static const struct call_sizes {
	uint8_t shortest;
	uint8_t longest;
	uint8_t alignment;
} call_sizes[] = {
	[HT_ISA_NONE] = { 1, 0, 1 },	[HT_ISA_THUMB] = { 2, 4, 2 }, [HT_ISA_ARM] = { 4, 8, 4 },
	[HT_ISA_AARCH64] = { 4, 4, 4 }, [HT_ISA_RV32] = { 2, 4, 2 },  [HT_ISA_RV64] = { 2, 4, 2 },
	[HT_ISA_XTENSA] = { 3, 3, 1 },	[HT_ISA_X86] = { 2, 7, 1 },
};

static uint32_t little_endian(const uint8_t *bytes, size_t size)
{
	uint32_t value = 0;

	for (size_t i = HT_MIN(size, sizeof(value)); i-- > 0;)
		value = value << 8 | bytes[i];
	return value;
}

static bool is_thumb_call(uint32_t code, size_t size)
{
	if (size == 2)
		return (code & 0xff80) == 0x4780 || // blx register
		       code == 0xdf00; // svc 0
	return size == 4 && (code & 0xc000f800) == 0xc000f000; // bl, blx
}

static bool is_arm_call(uint32_t code, size_t size)
{
	// Before ARMv5 an indirect call is "mov lr, pc" and then a jump.
	if (size == 8)
		return (code & 0x0fffffff) == 0x01a0e00f;
	return size == 4 && ((code & 0x0f000000) == 0x0b000000 || // bl
			     (code & 0xfe000000) == 0xfa000000 || // blx
			     (code & 0x0ffffff0) == 0x012fff30 || // blx register
			     (code & 0xff000000) == 0xef000000); // svc
}

static bool is_aarch64_call(uint32_t code, size_t size)
{
	return size == 4 && ((code & 0xfc000000) == 0x94000000 || // bl
			     (code & 0xfefff000) == 0xd63f0000 || // blr, authenticated or not
			     (code & 0xffe0001f) == 0xd4000001); // svc
}

static bool is_riscv_call(uint32_t code, size_t size, bool rv32)
{
	uint32_t first_register = code >> 7 & 0x1f;
	bool links = first_register == 1 || first_register == 5;

	if (size == 2)
		return ((code & 0xf07f) == 0x9002 && first_register != 0) || // c.jalr
		       ((code & 0xe003) == 0x2001 && rv32) || // c.jal, which RV64 gives up
		       ((code & 0xfc03) == 0xa002 && (code & 0x0380) != 0); // cm.jalt
	return size == 4 && (((code & 0x7f) == 0x6f && links) || // jal
			     ((code & 0x707f) == 0x67 && links) || // jalr
			     code == 0x73); // ecall
}

static bool is_xtensa_call(uint32_t code, size_t size)
{
	return size == 3 && ((code & 0xf) == 0x5 || // call0, call4, call8, call12
			     (code & 0xfff0cf) == 0xc0 || // callx0 to callx12
			     code == 0x005000); // syscall
}

/** From the opcode on: prefixes change neither the meaning nor the end of a call. */
static bool is_x86_call(const uint8_t *bytes, size_t size)
{
	if (size < 2)
		return false;
	if (bytes[0] == 0xe8)
		return size == 5;
	if (bytes[0] == 0x0f)
		return size == 2 && bytes[1] == 0x05; // syscall
	if (bytes[0] != 0xff || (bytes[1] >> 3 & 7) != 2)
		return false;

	unsigned mode = bytes[1] >> 6;
	bool has_index = mode != 3 && (bytes[1] & 7) == 4;
	if (has_index && size < 3)
		return false;
	unsigned base = bytes[has_index ? 2 : 1] & 7;
	size_t displacement = mode == 1 ? 1 : mode == 2 || (mode == 0 && base == 5) ? 4 : 0;
	return size == 2 + has_index + displacement;
}

bool ht_call_matches(enum ht_isa isa, const uint8_t *bytes, size_t size)
{
	uint32_t code = little_endian(bytes, size);

	switch (isa) {
	case HT_ISA_THUMB:
		return is_thumb_call(code, size);
	case HT_ISA_ARM:
		return is_arm_call(code, size);
	case HT_ISA_AARCH64:
		return is_aarch64_call(code, size);
	case HT_ISA_RV32:
	case HT_ISA_RV64:
		return is_riscv_call(code, size, isa == HT_ISA_RV32);
	case HT_ISA_XTENSA:
		return is_xtensa_call(code, size);
	case HT_ISA_X86:
		return is_x86_call(bytes, size);
	case HT_ISA_NONE:
		break;
	}
	return false;
}

uint64_t ht_isa_plain_address(enum ht_isa isa, uint64_t address)
{
	return isa == HT_ISA_THUMB || isa == HT_ISA_ARM ? address & ~UINT64_C(1) : address;
}

bool ht_call_can_tell(const struct ht_elf *elf, enum ht_isa isa, uint64_t address)
{
	// Most big-endian machines still store their instructions low byte first.
	bool reversed = elf->big_endian && (elf->machine == EM_XTENSA ||
					    (elf->machine == EM_ARM && !(elf->flags & EF_ARM_BE8)));

	return isa != HT_ISA_NONE && !reversed && ht_elf_code_bytes(elf, address, 1);
}

static bool has_call_in_set(const struct ht_elf *elf, enum ht_isa isa, uint64_t address,
			    bool before)
{
	struct call_sizes sizes = call_sizes[isa];

	if (address % sizes.alignment != 0)
		return false;
	for (size_t size = sizes.shortest; size <= sizes.longest; size += sizes.alignment) {
		const uint8_t *bytes =
			ht_elf_code_bytes(elf, before ? address - size : address, size);
		if (bytes && ht_call_matches(isa, bytes, size))
			return true;
	}
	return false;
}

static bool has_call(const struct ht_elf *elf, enum ht_isa isa, uint64_t address, bool before)
{
	uint64_t plain = ht_isa_plain_address(isa, address);

	if (isa != HT_ISA_ARM)
		return has_call_in_set(elf, isa, plain, before);

	// A build for Arm code may link Thumb libraries, so the set is chosen for each address.
	enum ht_code_state state =
		plain != address ? HT_CODE_THUMB : ht_elf_code_state(elf, plain - before);
	return (state != HT_CODE_NATIVE && has_call_in_set(elf, HT_ISA_THUMB, plain, before)) ||
	       (state != HT_CODE_THUMB && has_call_in_set(elf, HT_ISA_ARM, plain, before));
}

bool ht_call_starts_at(const struct ht_elf *elf, enum ht_isa isa, uint64_t address)
{
	return has_call(elf, isa, address, false);
}

bool ht_call_ends_at(const struct ht_elf *elf, enum ht_isa isa, uint64_t address)
{
	return has_call(elf, isa, address, true);
}
