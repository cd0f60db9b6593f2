/**
 * @file
 * Steps to a caller by .ARM.exidx, the table of the Exception Handling ABI for Arm. The table
 * describes a function's body: it is wrong within a prologue or an epilogue.
 */
#ifndef HT_UNWIND_EXIDX_H
#define HT_UNWIND_EXIDX_H

#include "heaptally/program/elf/elf.h"
#include "heaptally/unwind/unwind.h"

/** Turns @p state into its caller's, by the entry for a link-time @p address. */
enum ht_unwind_outcome ht_exidx_step(const struct ht_elf *elf, uint64_t address,
				     struct ht_thread_state *state);

#endif
