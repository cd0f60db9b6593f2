/**
 * @file
 * The CPUs whose stack copies can be unwound, and how perf numbers their registers.
 */
#ifndef HT_PERF_READ_DATA_REGISTERS_H
#define HT_PERF_READ_DATA_REGISTERS_H

#include "heaptally/model/unwind.h"
#include "perf/read/data/sample.h"

/**
 * The thread's state in user space; false if it is of a CPU, or lacks a register, that unwinding
 * needs. @p machine is as uname prints it; if NULL, the set of registers in @p mask tells.
 */
bool ht_registers_load(const char *machine, uint64_t mask, const struct ht_sample *sample,
		       struct ht_thread_state *ret);

#endif
