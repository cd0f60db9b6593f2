/**
 * @file
 * A child that waits just before its exec, so that a profiler can attach to it first.
 *
 * It has a process group of its own, prints to our standard error, and dies with us.
 * Threading: no other thread may run while it is started.
 */
#ifndef HT_CAPTURE_HELD_CHILD_H
#define HT_CAPTURE_HELD_CHILD_H

#include "heaptally/base/process.h"

/** Zeroed when no child runs. */
struct ht_held_child {
	struct ht_process process;
	const char *program;
	/** The socket that it waits on, and reports a failed exec through; valid while held. */
	int gate;
	bool held;
};

/** @p variables are NAME=VALUE settings ended by NULL, or NULL. @p argv must outlive the child. */
struct ht_error *ht_held_child_start(struct ht_held_child *child, const char *const argv[],
				     const char *const variables[], bool passes_input);
/** Lets it exec, and fails if it cannot. */
struct ht_error *ht_held_child_release(struct ht_held_child *child);
/** Kills and collects a child that was not waited for. */
void ht_held_child_deinit(struct ht_held_child *child);

#endif
