/**
 * @file
 * Turns a sample's address and perf's call chain, with its context markers, into a stack.
 */
#ifndef HT_PERF_READ_CHAIN_H
#define HT_PERF_READ_CHAIN_H

#include "config.h"
#include "perf/read/processes.h"

/** A stack in the making, innermost first. What does not fit is left out. */
struct ht_chain {
	size_t depth;
	/** Whether the chain said that its user-space part is in a later record. */
	bool deferred;
	uint32_t locations[CONFIG_MAX_FRAMES];
};

/** Starts @p chain with the sampled instruction. */
struct ht_error *ht_chain_start(struct ht_chain *chain, struct ht_processes *processes,
				const struct ht_thread *thread, bool kernel, uint64_t ip);

/**
 * Adds the @p entries of that sample's chain. They end at a user address where nothing is mapped:
 * from there on the kernel followed something that was no frame pointer.
 */
struct ht_error *ht_chain_add(struct ht_chain *chain, struct ht_processes *processes,
			      const struct ht_thread *thread, bool kernel, const uint64_t *entries,
			      size_t count);

#endif
