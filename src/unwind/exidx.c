#include "unwind/exidx.h"

#include "heaptally/program/elf/parts.h"

enum { SP = 13, LR = 14, PC = 15, CANNOT_UNWIND = 1, FINISH = 0xb0, ENTRY_BYTES = 8 };

/** An entry's instructions, which are packed into words from the top byte down. */
struct opcodes {
	struct ht_cursor words;
	uint32_t word;
	unsigned bytes_in_word;
	unsigned more_words;
};

/** The address that a 31-bit offset at @p place leads to. */
static uint32_t resolve(uint64_t place, uint32_t offset)
{
	return (uint32_t)place + (offset & 0x7fffffff) + (offset << 1 & 0x80000000);
}

/** The second word of the last entry at or below @p address, and where that word lies. */
static bool find_entry(const struct ht_elf *elf, uint64_t address, uint32_t *word, uint64_t *place)
{
	struct ht_section section = { 0 };
	bool found = false;

	while (ht_section_next(elf->handle, &section)) {
		struct ht_cursor table = ht_section_bytes(&section, elf->big_endian);
		size_t high =
			section.header.sh_type == SHT_ARM_EXIDX ? table.left / ENTRY_BYTES : 0;

		for (size_t low = 0; low < high;) {
			size_t middle = (low + high) / 2;
			uint64_t at = section.header.sh_addr + middle * ENTRY_BYTES;
			struct ht_cursor entry = table;
			ht_cursor_take(&entry, middle * ENTRY_BYTES);
			if ((resolve(at, ht_cursor_u32(&entry)) & ~1U) > address) {
				high = middle;
				continue;
			}
			*word = ht_cursor_u32(&entry);
			*place = at + 4;
			found = true;
			low = middle + 1;
		}
	}
	return found;
}

static bool find_opcodes(const struct ht_elf *elf, uint64_t address, struct opcodes *ret)
{
	uint64_t place = 0;

	if (!find_entry(elf, address, &ret->word, &place) || ret->word == CANNOT_UNWIND)
		return false;
	if (!(ret->word >> 31)) {
		ret->words = ht_elf_bytes_from(elf, resolve(place, ret->word));
		ret->word = ht_cursor_u32(&ret->words);
	}
	if (!(ret->word >> 31)) { // C++: the address of a personality routine comes first.
		ret->word = ht_cursor_u32(&ret->words);
		ret->more_words = ret->word >> 24;
		ret->bytes_in_word = 3;
	} else {
		bool is_short = ret->word >> 24 == 0x80;
		ret->more_words = is_short ? 0 : ret->word >> 16 & 0xff;
		ret->bytes_in_word = is_short ? 3 : 2;
	}
	return !ret->words.failed;
}

static uint32_t take(struct opcodes *opcodes)
{
	if (opcodes->bytes_in_word == 0) {
		if (opcodes->more_words == 0)
			return FINISH;
		opcodes->more_words--;
		opcodes->word = ht_cursor_u32(&opcodes->words);
		opcodes->bytes_in_word = 4;
	}
	return opcodes->word >> 8 * --opcodes->bytes_in_word & 0xff;
}

static uint32_t take_uleb128(struct opcodes *opcodes)
{
	uint32_t value = 0;

	for (unsigned shift = 0, byte = 0x80; (byte & 0x80) && shift < 28; shift += 7) {
		byte = take(opcodes);
		value |= (byte & 0x7f) << shift;
	}
	return value;
}

static void pop(struct ht_thread_state *state, uint32_t mask)
{
	uint64_t sp = state->registers[SP];

	for (unsigned reg = 0; reg <= PC; reg++) {
		if (mask >> reg & 1) {
			ht_thread_load(state, reg, sp);
			sp += 4;
		}
	}
	if (!(mask >> SP & 1))
		state->registers[SP] = sp;
}

/** How many bytes of floating-point registers an opcode pops; 0 for any other. */
static uint32_t float_bytes(uint32_t op, struct opcodes *opcodes)
{
	if (op == 0xb3 || op == 0xc8 || op == 0xc9)
		return (take(opcodes) & 15) * 8 + (op == 0xb3 ? 12 : 8);
	if (op >> 3 == 0xb8 >> 3 || op >> 3 == 0xd0 >> 3)
		return (op & 7) * 8 + (op < 0xd0 ? 12 : 8);
	return 0;
}

/** False if the opcode is unknown, or needs a register that is. */
static bool run(uint32_t op, struct opcodes *opcodes, struct ht_thread_state *state)
{
	uint64_t *sp = &state->registers[SP];

	if (op < 0x80) {
		*sp += op < 0x40 ? op * 4 + 4 : -(uint64_t)((op & 0x3f) * 4 + 4);
	} else if (op < 0x90) {
		uint32_t mask = (op & 15) << 12 | take(opcodes) << 4;
		pop(state, mask);
		return mask != 0;
	} else if (op < 0xa0) {
		*sp = state->registers[op & 15];
		return state->known >> (op & 15) & 1;
	} else if (op < 0xb0) {
		pop(state, ((2U << (op & 7)) - 1) << 4 | (op & 8 ? 1U << LR : 0));
	} else if (op == 0xb1) {
		pop(state, take(opcodes) & 15);
	} else if (op == 0xb2) {
		*sp += 0x204 + 4 * (uint64_t)take_uleb128(opcodes);
	} else {
		uint32_t bytes = float_bytes(op, opcodes);
		*sp += bytes;
		return bytes != 0;
	}
	return true;
}

enum ht_unwind_outcome ht_exidx_step(const struct ht_elf *elf, uint64_t address,
				     struct ht_thread_state *state)
{
	struct opcodes opcodes = { 0 };

	if (elf->machine != EM_ARM || !find_opcodes(elf, address, &opcodes))
		return HT_UNWIND_ENDED;
	for (uint32_t op; (op = take(&opcodes)) != FINISH;) {
		if (!run(op, &opcodes, state))
			return HT_UNWIND_ENDED;
	}
	if (!(state->known >> LR & 1))
		return HT_UNWIND_CUT_SHORT;
	state->pc = state->registers[LR] & ~UINT64_C(1);
	state->pc_kind = HT_ADDRESS_RETURN;
	return HT_UNWIND_STEPPED;
}
