#include "perf/read/data/registers.h"

#include <elf.h>

#include "heaptally/base/cursor.h"

static const struct layout {
	const char *machine;
	/** What perf asks for by default. */
	uint64_t usual_mask;
	struct ht_cpu cpu;
	uint8_t pc;
	/** perf's number for each DWARF register. */
	uint8_t numbers[HT_MOST_REGISTERS];
} layouts[] = {
	{
		.machine = "x86_64",
		.usual_mask = 0xff0fff,
		.cpu = { EM_X86_64, 17, 7, 6, UINT64_MAX },
		.pc = 8,
		.numbers = { 0, 3, 2, 1, 4, 5, 6, 7, 16, 17, 18, 19, 20, 21, 22, 23, 8 },
	},
	{
		.machine = "aarch64",
		.usual_mask = 0x1ffffffff,
		.cpu = { EM_AARCH64, 32, 31, 29, 0xffffffffffff },
		.pc = 32,
		.numbers = { 0,	 1,  2,	 3,  4,	 5,  6,	 7,  8,	 9,  10, 11, 12, 13, 14, 15,
			     16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31 },
	},
};

static const struct layout *find_layout(const char *machine, uint64_t mask)
{
	const uint64_t telling_bits = 0x1ffffffff;

	for (size_t i = 0; i < HT_COUNT_OF(layouts); i++) {
		if (machine ? strcmp(machine, layouts[i].machine) == 0 :
			      (mask & telling_bits) == layouts[i].usual_mask)
			return &layouts[i];
	}
	return NULL;
}

/** The sample holds one word for each bit of @p mask. */
static bool read_register(const struct ht_sample *sample, uint64_t mask, unsigned number,
			  uint64_t *ret)
{
	struct ht_cursor fields = ht_cursor_over(sample->registers);
	uint64_t bit = UINT64_C(1) << number;

	ht_cursor_array(&fields, (uint64_t)__builtin_popcountll(mask & (bit - 1)), sizeof(*ret));
	*ret = ht_cursor_u64(&fields);
	return (mask & bit) && !fields.failed;
}

bool ht_registers_load(const char *machine, uint64_t mask, const struct ht_sample *sample,
		       struct ht_thread_state *ret)
{
	const struct layout *layout = find_layout(machine, mask);

	if (!layout || sample->register_abi != PERF_SAMPLE_REGS_ABI_64)
		return false;
	*ret = (struct ht_thread_state){ .cpu = &layout->cpu,
					 .pc_kind = HT_ADDRESS_EXACT,
					 .stack = sample->stack };
	for (unsigned i = 0; i < layout->cpu.register_count; i++) {
		if (read_register(sample, mask, layout->numbers[i], &ret->registers[i]))
			ret->known |= UINT32_C(1) << i;
	}
	ret->stack_address = ret->registers[layout->cpu.stack_pointer];
	return read_register(sample, mask, layout->pc, &ret->pc) &&
	       ret->known >> layout->cpu.stack_pointer & 1;
}
