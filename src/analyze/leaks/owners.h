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
	/** There is no task list, or the task may have started after the last one. */
	HT_FATE_UNKNOWN,
	HT_FATE_RUNNING,
	/** Only a task list after the last dump lacks it: it may have freed its blocks. */
	HT_FATE_GONE_LATER,
	/** Its blocks were seen after it had exited. */
	HT_FATE_GONE,
};

struct ht_owner {
	struct ht_label task;
	enum ht_fate fate;
	/** Whether a task list has it at the first dump or later. */
	bool seen_alive;
	/** Its latest entry in a task list; NULL if it has none. */
	const struct ht_task *listed;
	/** Its newest block; NULL if it holds none. */
	const struct ht_live_block *newest;
	bool all_in_leak_table;
};

struct ht_owners {
	/** By pid. */
	HT_VECTOR_OF(struct ht_owner);
	const struct ht_history *history;
	const struct ht_run *run;
	/** The boot's listings, from the first to one past the last that was meant to have all. */
	size_t first_listing;
	size_t listings_end;
	/** One past the last of them that is whole. */
	size_t whole_end;
};

struct ht_error *ht_owners_init(struct ht_owners *owners, const struct ht_history *history,
				const struct ht_run *run);
/** NULL if no track has that pid. */
struct ht_owner *ht_owners_find(const struct ht_owners *owners, int32_t pid);
/** How many task lists the log has before a dump. */
size_t ht_owners_listings_before(const struct ht_owners *owners, size_t dump);
/** Whether no whole task list of the boot lacks the task, after the last that has it. */
bool ht_owners_is_running(const struct ht_owners *owners, const struct ht_task *task);

enum ht_block_use {
	HT_USE_OTHER,
	/** It looks like a task's stack or control block, but no task list confirms that. */
	HT_USE_MAYBE_TASK,
	HT_USE_TASK,
};

/**
 * Sets the enum ht_block_use of each block in the zeroed @p ret. A task's stack and control block
 * are owned by its launcher, and so look orphaned when that exits. @p by_name uses function names.
 * An owner whose stack is found has not exited, whatever the task lists say: its fate is changed.
 */
struct ht_error *ht_find_task_blocks(const struct ht_owners *owners, bool by_name, uint8_t *ret);

#endif
