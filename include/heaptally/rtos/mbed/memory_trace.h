/**
 * @file
 * Mbed OS's memory trace. It prints each call, so the calls are replayed, and the blocks left at
 * each `#dump` line, or else at the end of a boot, become a dump. A zeroed reader with a ledger is
 * ready.
 */
#ifndef HT_RTOS_MBED_MEMORY_TRACE_H
#define HT_RTOS_MBED_MEMORY_TRACE_H

#include "console/builder/state.h"

struct ht_mbed {
	struct ht_ledger *ledger;
	/** The number of calls, which serves as a block's sequence number. */
	uint64_t calls;
	/** Whether a `#dump` line has marked a point in time. */
	bool dumped;
	struct ht_place start;
	uint64_t last_line;
	/** One block for each address ever handed out; its flags are 0 while it is free. */
	struct ht_intern addresses;
	struct ht_blocks blocks;
	uint64_t damaged_lines;
	uint64_t first_damaged_line;
	/** Where an address was first handed out with no free before; 0 if nowhere. */
	uint64_t first_reuse_line;
};

void ht_mbed_deinit(struct ht_mbed *mbed);
/** Sets @p taken if the clean @p line is part of a trace. */
struct ht_error *ht_mbed_read(struct ht_mbed *mbed, struct ht_span line, bool unterminated,
			      bool *taken);
/** Enters the blocks that are still allocated, unless `#dump` has, and starts afresh. */
struct ht_error *ht_mbed_finish(struct ht_mbed *mbed);

#endif
