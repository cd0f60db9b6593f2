/**
 * @file
 * Blocks and bytes by owner and stack. Every row passes through here, so it is a flat table with
 * no allocation for each key. A zeroed one is ready.
 */
#ifndef HT_CONSOLE_BUILDER_SUMS_H
#define HT_CONSOLE_BUILDER_SUMS_H

#include "heaptally/base/index.h"
#include "heaptally/model/snapshot.h"

struct ht_sum {
	int32_t pid;
	uint32_t stack;
	struct ht_amount amount;
};

struct ht_sums {
	/** In the order first seen. */
	HT_VECTOR_OF(struct ht_sum);
	struct ht_index index;
	/** For each stack, an item that it has, or had: most stacks have one owner. */
	HT_VECTOR(uint32_t) guesses;
};

void ht_sums_deinit(struct ht_sums *sums);
void ht_sums_clear(struct ht_sums *sums);
/** The caller sees to it that the total of all amounts does not overflow. */
struct ht_error *ht_sums_add(struct ht_sums *sums, int32_t pid, uint32_t stack,
			     struct ht_amount amount);
struct ht_error *ht_sums_add_blocks(struct ht_sums *sums, const struct ht_block *blocks,
				    size_t count);

/**
 * For when only a dump's totals are wanted: tells blocks apart just by whether they have an owner
 * and a backtrace, so the pids and stacks of the sums mean no more than that.
 */
struct ht_error *ht_sums_add_coarsely(struct ht_sums *sums, const struct ht_block *blocks,
				      size_t count);

#endif
