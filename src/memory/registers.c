/* The order of each CPU's registers in a core's NT_PRSTATUS note and in a stub's answer to `g`. */
#include "memory/loading.h"

/** What a word of the list is, if it is not a register with a DWARF number. */
enum { PC = HT_MOST_REGISTERS, STATUS, OTHER };

enum { ARM_PC = 15 };

/** @c count registers, with numbers that go up from @c first. */
struct run {
	uint8_t first;
	uint8_t count;
};

static const struct run arm[] = { { 0, 15 }, { PC, 1 }, { STATUS, 1 }, { OTHER, 1 }, { 0 } };
static const struct run aarch64[] = { { 0, 32 }, { PC, 1 }, { STATUS, 1 }, { 0 } };
static const struct run riscv_note[] = { { PC, 1 }, { 1, 31 }, { 0 } };
static const struct run riscv_stub[] = { { 0, 32 }, { PC, 1 }, { 0 } };
static const struct run x86_note[] = {
	{ 15, 1 },    { 14, 1 }, { 13, 1 },    { 12, 1 }, { 6, 1 },	{ 3, 1 }, { 11, 1 },
	{ 10, 1 },    { 9, 1 },	 { 8, 1 },     { 0, 1 },  { 2, 1 },	{ 1, 1 }, { 4, 2 },
	{ OTHER, 1 }, { PC, 1 }, { OTHER, 2 }, { 7, 1 },  { OTHER, 7 }, { 0 },
};
static const struct run x86_stub[] = { { 0, 1 },  { 3, 1 },  { 2, 1 }, { 1, 1 },
				       { 4, 12 }, { PC, 1 }, { 0 } };

static const struct {
	uint16_t machine;
	/** By enum ht_register_order. */
	const struct run *orders[2];
} cpus[] = {
	{ EM_ARM, { arm, arm } },
	{ EM_AARCH64, { aarch64, aarch64 } },
	{ EM_RISCV, { riscv_note, riscv_stub } },
	{ EM_X86_64, { x86_note, x86_stub } },
};

/** What each word of the list is. Gives their number: 0 for an unknown CPU. */
static size_t find_order(const struct ht_core *core, enum ht_register_order order,
			 uint8_t ret[2 * HT_MOST_REGISTERS])
{
	size_t count = 0;

	for (size_t i = 0; i < HT_COUNT_OF(cpus); i++) {
		if (cpus[i].machine != core->elf_machine)
			continue;
		for (const struct run *run = cpus[i].orders[order]; run->count; run++) {
			for (uint8_t step = 0; step < run->count; step++)
				ret[count++] = run->first < PC ? run->first + step : run->first;
		}
	}
	return count;
}

bool ht_registers_read(const struct ht_core *core, enum ht_register_order order,
		       struct ht_cursor words, struct ht_core_thread *ret)
{
	uint8_t numbers[2 * HT_MOST_REGISTERS];
	size_t count = find_order(core, order, numbers);
	bool has_pc = false;

	for (size_t i = 0; i < count && words.left >= core->word_bytes; i++) {
		uint64_t value = ht_cursor_number(&words, core->word_bytes);
		if (numbers[i] == PC) {
			ret->pc = value;
			has_pc = true;
		} else if (numbers[i] == STATUS) {
			ret->status = (uint32_t)value;
		} else if (numbers[i] != OTHER) {
			ret->registers[numbers[i]] = value;
			ret->known |= 1U << numbers[i];
		}
	}
	if (has_pc && core->elf_machine == EM_ARM) {
		ret->registers[ARM_PC] = ret->pc;
		ret->known |= 1U << ARM_PC;
	}
	return has_pc;
}

size_t ht_registers_list(const struct ht_core *core, const struct ht_core_thread *thread,
			 uint64_t ret[2 * HT_MOST_REGISTERS])
{
	uint8_t numbers[2 * HT_MOST_REGISTERS];
	size_t count = find_order(core, HT_ORDER_OF_NOTE, numbers);

	for (size_t i = 0; i < count; i++) {
		if (numbers[i] < PC)
			ret[i] = thread->registers[numbers[i]];
		else if (numbers[i] == PC)
			ret[i] = thread->pc;
		else
			ret[i] = numbers[i] == STATUS ? thread->status : 0;
	}
	return count;
}

struct ht_status_layout ht_status_layout(unsigned word_bytes)
{
	if (word_bytes == sizeof(uint64_t))
		return (struct ht_status_layout){ .signal = 12, .pid = 32, .registers = 112 };
	return (struct ht_status_layout){ .signal = 12, .pid = 24, .registers = 72 };
}
