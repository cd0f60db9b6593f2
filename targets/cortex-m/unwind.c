// Backtraces from the tables of the Exception Handling ABI for the Arm Architecture (EHABI).
// It knows the compact model and the opcodes that GCC emits for C without floating point.
#include <stddef.h>

#include "board.h"

enum { SP = 13, LR = 14, PC = 15, CANNOT_UNWIND = 1, OPCODE_FINISH = 0xb0 };

struct index_entry {
	uint32_t function; // place-relative
	uint32_t content; // opcodes if bit 31 is set, else their place-relative address
};

struct opcodes {
	const uint32_t *words;
	unsigned next; // byte number, counted from the top of the first word
	unsigned end;
};

extern const struct index_entry exidx_start[], exidx_end[];

/** The body of cpu_backtrace(), which passes its caller's sixteen @p registers. */
int unwind(uintptr_t *frames, int capacity, int skip, uint32_t *registers);

// NOLINTBEGIN(performance-no-int-to-ptr): tables and registers hold addresses as numbers.
static uintptr_t resolve(const uint32_t *place)
{
	return (uintptr_t)place + (uintptr_t)((int32_t)(*place << 1) >> 1);
}

static bool opcodes_find(uintptr_t address, struct opcodes *ret)
{
	const struct index_entry *found = NULL;

	for (const struct index_entry *entry = exidx_start; entry < exidx_end; entry++) {
		if (resolve(&entry->function) > address)
			break;
		found = entry;
	}
	if (!found || found->content == CANNOT_UNWIND)
		return false;
	const uint32_t *words =
		found->content >> 31 ? &found->content : (const uint32_t *)resolve(&found->content);

	if (words[0] >> 24 == 0x80)
		*ret = (struct opcodes){ words, 1, 4 };
	else
		*ret = (struct opcodes){ words, 2, 4 + 4 * (words[0] >> 16 & 0xff) };
	return true;
}

static uint32_t opcodes_take(struct opcodes *opcodes)
{
	if (opcodes->next == opcodes->end)
		return OPCODE_FINISH;
	unsigned at = opcodes->next++;

	return opcodes->words[at / 4] >> (24 - at % 4 * 8) & 0xff;
}

static void pop(uint32_t *registers, uint32_t mask)
{
	for (unsigned i = 0; i <= PC; i++) {
		if (mask >> i & 1) {
			registers[i] = *(const uint32_t *)registers[SP];
			registers[SP] += 4;
		}
	}
}
// NOLINTEND(performance-no-int-to-ptr)

// Undo one function's prologue; false if it uses an opcode that is not known here.
static bool leave_function(uint32_t *registers, struct opcodes *opcodes)
{
	for (uint32_t op; (op = opcodes_take(opcodes)) != OPCODE_FINISH;) {
		if (op < 0x40)
			registers[SP] += op * 4 + 4;
		else if (op >> 4 == 0x8)
			pop(registers, (op & 0xf) << 12 | opcodes_take(opcodes) << 4);
		else if (op >> 4 == 0xa)
			pop(registers, ((2u << (op & 7)) - 1) << 4 | (op & 8 ? 1u << LR : 0));
		else if (op == 0xb1)
			pop(registers, opcodes_take(opcodes));
		else
			return false;
	}
	registers[PC] = registers[LR];
	return true;
}

int unwind(uintptr_t *frames, int capacity, int skip, uint32_t *registers)
{
	int count = 0;

	while (count < capacity) {
		// Like NuttX's EHABI unwinder, record an address inside the call instruction.
		uintptr_t address = (registers[PC] & ~1u) - 2;
		struct opcodes opcodes;

		if (!opcodes_find(address, &opcodes))
			break;
		if (skip-- <= 0)
			frames[count++] = address;
		if (!leave_function(registers, &opcodes))
			break;
	}
	return count;
}
