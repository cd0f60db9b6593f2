/**
 * @file
 * A sample's registers and stack copy, as the unwinder takes them.
 */
#ifndef HT_PERF_READ_DATA_REGISTERS_H
#define HT_PERF_READ_DATA_REGISTERS_H

#include "heaptally/unwind/unwind.h"
#include "perf/read/data/sample.h"

/**
 * The thread's state in user space; false if it is of a CPU, or lacks a register, that unwinding
 * needs. @p machine is as uname prints it; if NULL, the set of registers in @p mask tells.
 * The state's memory has one segment, which is stored in @p stack.
 */
bool ht_registers_load(const char *machine, uint64_t mask, const struct ht_sample *sample,
		       struct ht_memory_range *stack, struct ht_thread_state *ret);

#endif
