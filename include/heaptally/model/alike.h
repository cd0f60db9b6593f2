/**
 * @file
 * What the classic mode prints: the blocks of a snapshot that are alike in task, size and
 * backtrace.
 *
 * Ownership: it owns its vectors, and borrows the snapshot. It is zeroed when empty.
 */
#ifndef HT_MODEL_ALIKE_H
#define HT_MODEL_ALIKE_H

#include "heaptally/model/snapshot.h"

struct ht_alike_row {
	const struct ht_block *first;
	uint64_t count;
};

struct ht_alike {
	const struct ht_snapshot *snapshot;
	/** Each task's total, smallest first. */
	HT_VECTOR(struct ht_share) tasks;
	/** Commonest first. A block without a backtrace has a row to itself. */
	HT_VECTOR(struct ht_alike_row) rows;
};

#endif
