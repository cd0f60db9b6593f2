#include "heaptally/arch/cpu.h"

#include <string.h>

#include "heaptally/base/ini.h"

extern const struct ht_cpu ht_cpu_thumb, ht_cpu_arm, ht_cpu_aarch64, ht_cpu_rv32, ht_cpu_rv64,
	ht_cpu_xtensa, ht_cpu_x86;

const struct ht_cpu ht_cpu_none = { .name = "none" };

const struct ht_cpu *const ht_cpus[] = {
	&ht_cpu_none,	&ht_cpu_thumb, &ht_cpu_arm, &ht_cpu_aarch64, &ht_cpu_rv32, &ht_cpu_rv64,
	&ht_cpu_xtensa, &ht_cpu_x86,   NULL,
};

struct ht_error *ht_cpu_find(const char *name, const struct ht_cpu **ret)
{
	const char *known[HT_COUNT_OF(ht_cpus)] = { 0 };

	for (size_t i = 0; ht_cpus[i]; i++) {
		known[i] = ht_cpus[i]->name;
		if (strcmp(known[i], name) == 0) {
			*ret = ht_cpus[i];
			return NULL;
		}
	}
	return ht_ini_unknown("instruction set", name, known);
}

const struct ht_cpu *ht_cpu_of_machine(uint16_t elf_machine)
{
	for (size_t i = 0; ht_cpus[i]; i++) {
		if (ht_cpus[i]->elf_machine == elf_machine)
			return ht_cpus[i];
	}
	return &ht_cpu_none;
}
