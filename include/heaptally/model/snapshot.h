/**
 * @file
 * The contents of one dump.
 *
 * Ownership: a snapshot owns its blocks and its profile; its stack ids are the run's.
 */
#ifndef HT_MODEL_SNAPSHOT_H
#define HT_MODEL_SNAPSHOT_H

#include "heaptally/model/profile.h"

/** NuttX's owner for a heap block that pools are carved from. */
enum { HT_PID_POOL_BACKING = -1 };

enum ht_block_flag {
	HT_BLOCK_HAS_ADDRESS = 1 << 0,
	HT_BLOCK_HAS_SEQUENCE = 1 << 1,
	HT_BLOCK_HAS_OVERHEAD = 1 << 2,
	/** Carved from a pool, so it lies inside a heap block that the table may not list. */
	HT_BLOCK_IN_POOL = 1 << 3,
	/** The allocator's own marker at either end of a region. */
	HT_BLOCK_GUARD = 1 << 4,
	/** One of its values is impossible. */
	HT_BLOCK_CORRUPT = 1 << 5,
};

struct ht_block {
	/** The pointer handed to the caller. */
	uint64_t address;
	/** The whole block, overhead included. */
	uint64_t size_bytes;
	uint64_t sequence;
	/** HT_PID_UNKNOWN if the firmware prints no owner. */
	int32_t pid;
	uint32_t stack;
	uint32_t overhead_bytes;
	/** Which table of its dump lists it. */
	uint16_t heap;
	/** Of enum ht_block_flag. */
	uint16_t flags;
};

/** Zeroed when empty. A reader fills in the parts that were asked for. */
struct ht_snapshot {
	/** The index into the run's dumps. */
	size_t dump;
	/** In the order printed. */
	HT_VECTOR(struct ht_block) blocks;
	/** The sums by owner and stack. Its labels have no names until ht_run_name_tasks(). */
	struct ht_profile *profile;
};

void ht_snapshot_deinit(struct ht_snapshot *snapshot);
/** How a callback keeps the reader's snapshot, and hands back the one it no longer needs. */
void ht_snapshot_swap(struct ht_snapshot *a, struct ht_snapshot *b);

#endif
