#include "heaptally/arch/fault.h"

bool ht_crash_any_register(const struct ht_crash *crash, const char *names, uint64_t *ret)
{
	for (struct ht_span rest = ht_span_of(names ?: ""); rest.length;) {
		struct ht_span name = ht_span_take_word(&rest);
		ht_vector_for_each(printed, &crash->registers) {
			if (printed->name[0] == name.text[0] &&
			    ht_span_equals(name, printed->name)) {
				*ret = printed->value;
				return true;
			}
		}
	}
	return false;
}

const struct ht_cpu *ht_cpu_of_crash(const struct ht_crash *crash)
{
	const struct ht_cpu *found = NULL;
	uint64_t value = 0;

	for (const struct ht_cpu *const *cpu = ht_cpus; *cpu; cpu++) {
		if ((*cpu)->faults && ht_crash_any_register(crash, (*cpu)->faults->signs, &value) &&
		    (!found ||
		     ((*cpu)->faults == found->faults && (*cpu)->word_bytes == crash->word_bytes)))
			found = *cpu;
	}
	return found;
}

bool ht_is_cortex_m(const struct ht_cpu *cpu)
{
	return cpu->thumb_bit && !cpu->thumb;
}

void ht_fault_set_access(struct ht_fault *fault, bool is_write, struct ht_registers registers,
			 unsigned base, uint64_t offset, uint64_t word_mask)
{
	fault->cause = HT_CAUSE_BAD_ACCESS;
	fault->access = is_write ? HT_ACCESS_WRITE : HT_ACCESS_READ;
	fault->has_address = registers.known >> base & 1;
	fault->address = (registers.values[base] + offset) & word_mask;
}

uint64_t ht_bits(uint64_t code, unsigned low, unsigned count)
{
	return code >> low & ((UINT64_C(1) << count) - 1);
}

uint64_t ht_signed_bits(uint64_t code, unsigned low, unsigned count)
{
	uint64_t sign = UINT64_C(1) << (count - 1);

	return (ht_bits(code, low, count) ^ sign) - sign;
}
