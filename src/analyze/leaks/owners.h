/**
 * @file
 * What became of the tasks that own a boot's blocks, and which blocks are running tasks' own.
 *
 * Ownership: the history and the run are borrowed.
 */
#ifndef HT_ANALYZE_LEAKS_OWNERS_H
#define HT_ANALYZE_LEAKS_OWNERS_H

#include "analyze/leaks/history.h"

enum ht_fate {
	/** Nothing tells: there is no `ps`, or the task may have started after the last. */
	HT_FATE_UNKNOWN,
	HT_FATE_RUNNING,
	/** It is gone by a `ps` after the last dump, and may have freed its blocks in between. */
	HT_FATE_GONE_LATER,
	/** Its blocks were seen after it had exited. */
	HT_FATE_GONE,
};

struct ht_owner {
	struct ht_label task;
	enum ht_fate fate;
	/** Whether `ps` shows it alive at the first dump or later. */
	bool seen_alive;
	/** Its latest entry in `ps`; NULL if it is in none. */
	const struct ht_task *listed;
	/** NULL if it holds none. */
	const struct ht_live_block *newest;
	bool all_in_leak_table;
};

struct ht_owners {
	/** By pid. */
	HT_VECTOR_OF(struct ht_owner);
	const struct ht_history *history;
	const struct ht_run *run;
	/** The boot's listings, from the first to one past the last. */
	size_t first_listing;
	size_t listings_end;
};

struct ht_error *ht_owners_init(struct ht_owners *owners, const struct ht_history *history,
				const struct ht_run *run);
void ht_owners_deinit(struct ht_owners *owners);
/** NULL if no track has that pid. */
struct ht_owner *ht_owners_find(const struct ht_owners *owners, int32_t pid);
/** Whether the task is in the last `ps` of the boot. */
bool ht_owners_is_running(const struct ht_owners *owners, const struct ht_task *task);

enum ht_block_use {
	HT_USE_OTHER,
	/** It looks like a task's stack or control block, and no `ps` came after it. */
	HT_USE_MAYBE_TASK,
	HT_USE_TASK,
};

/**
 * Fills @p ret with an enum ht_block_use for each block of the history. A launcher allocates these
 * for the task that it starts, so they outlive it. With @p by_name, the names found so far count.
 */
struct ht_error *ht_find_task_blocks(const struct ht_owners *owners, bool by_name, uint8_t *ret);

#endif
