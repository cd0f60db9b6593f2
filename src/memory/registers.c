/* Reads and writes the registers in a core's NT_PRSTATUS note and in a stub's answer to `g`. */
#include "memory/loading.h"

/** What each word of the list is. Gives their number: 0 for an unknown CPU. */
static size_t find_order(const struct ht_core *core, enum ht_register_order order,
			 uint8_t ret[2 * HT_MOST_REGISTERS])
{
	const struct ht_register_run *run = ht_cpu_of_machine(core->elf_machine)->orders[order];
	size_t count = 0;

	for (; run && run->count; run++) {
		for (uint8_t step = 0; step < run->count; step++)
			ret[count++] = run->first < HT_LISTED_PC ? run->first + step : run->first;
	}
	return count;
}

bool ht_registers_read(const struct ht_core *core, enum ht_register_order order,
		       struct ht_cursor words, struct ht_core_thread *ret)
{
	uint8_t numbers[2 * HT_MOST_REGISTERS];
	size_t count = find_order(core, order, numbers);
	unsigned pc = ht_cpu_of_machine(core->elf_machine)->program_counter;
	bool has_pc = false;

	for (size_t i = 0; i < count && words.left >= core->word_bytes; i++) {
		uint64_t value = ht_cursor_number(&words, core->word_bytes);
		if (numbers[i] == HT_LISTED_PC) {
			ret->pc = value;
			has_pc = true;
		} else if (numbers[i] == HT_LISTED_STATUS) {
			ret->status = (uint32_t)value;
		} else if (numbers[i] != HT_LISTED_OTHER) {
			ret->registers[numbers[i]] = value;
			ret->known |= 1U << numbers[i];
		}
	}
	if (has_pc && pc) {
		ret->registers[pc] = ret->pc;
		ret->known |= 1U << pc;
	}
	return has_pc;
}

size_t ht_registers_list(const struct ht_core *core, const struct ht_core_thread *thread,
			 uint64_t ret[2 * HT_MOST_REGISTERS])
{
	uint8_t numbers[2 * HT_MOST_REGISTERS];
	size_t count = find_order(core, HT_ORDER_OF_NOTE, numbers);

	for (size_t i = 0; i < count; i++) {
		if (numbers[i] < HT_LISTED_PC)
			ret[i] = thread->registers[numbers[i]];
		else if (numbers[i] == HT_LISTED_PC)
			ret[i] = thread->pc;
		else
			ret[i] = numbers[i] == HT_LISTED_STATUS ? thread->status : 0;
	}
	return count;
}

struct ht_status_layout ht_status_layout(unsigned word_bytes)
{
	if (word_bytes == sizeof(uint64_t))
		return (struct ht_status_layout){ .signal = 12, .pid = 32, .registers = 112 };
	return (struct ht_status_layout){ .signal = 12, .pid = 24, .registers = 72 };
}
