#include "perf/read/data/registers.h"

#include "heaptally/base/cursor.h"

static const struct ht_cpu *find_cpu(const char *machine, uint64_t mask)
{
	const uint64_t telling_bits = 0x1ffffffff;

	for (const struct ht_cpu *const *cpu = ht_cpus; *cpu; cpu++) {
		if ((*cpu)->perf.machine &&
		    (machine ? strcmp(machine, (*cpu)->perf.machine) == 0 :
			       (mask & telling_bits) == (*cpu)->perf.usual_mask))
			return *cpu;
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
		       struct ht_memory_range *stack, struct ht_thread_state *ret)
{
	const struct ht_cpu *cpu = find_cpu(machine, mask);

	if (!cpu || sample->register_abi != PERF_SAMPLE_REGS_ABI_64)
		return false;
	*ret = (struct ht_thread_state){ .cpu = cpu, .pc_kind = HT_ADDRESS_EXACT };
	for (unsigned i = 0; i < cpu->register_count; i++) {
		unsigned number = cpu->perf.numbers ? cpu->perf.numbers[i] : i;
		if (read_register(sample, mask, number, &ret->registers[i]))
			ret->known |= UINT32_C(1) << i;
	}
	ret->stack_address = ret->registers[cpu->stack_pointer];
	*stack = (struct ht_memory_range){ ret->stack_address, sample->stack.length,
					   (const uint8_t *)sample->stack.text };
	ret->memory = (struct ht_memory){ stack, 1, __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ };
	return read_register(sample, mask, cpu->perf.pc, &ret->pc) &&
	       ret->known >> cpu->stack_pointer & 1;
}
