/**
 * @file
 * Child processes, started from an argument list and never through a shell.
 */
#ifndef HT_BASE_PROCESS_H
#define HT_BASE_PROCESS_H

#include <sys/resource.h>
#include <sys/types.h>

#include "heaptally/base/buffer.h"

enum { HT_SIGNAL_STATUS_BASE = 128 };

struct ht_spawn {
	/** Ends with NULL. The program is looked up on PATH. */
	const char *const *argv;
	/** The descriptors for the child's input, output and errors; 0 leaves it ours. */
	int stdio[3];
	/** Starts a process group, so that the child can be stopped with all that it started. */
	bool own_group;
};

/** Zeroed when no child runs. */
struct ht_process {
	pid_t pid;
	bool own_group;
};

struct ht_exit {
	/** As a shell gives it: the exit code, or 128 plus the signal. */
	int status;
	/** The signal that ended the child, or 0. */
	int signal;
	struct rusage usage;
};

/** Whether PATH has @p program. One that is given with its folder is taken to be there. */
bool ht_process_is_installed(const char *program);
/** A program that is not there gives an error whose errnum is ENOENT. */
struct ht_error *ht_process_start(struct ht_process *process, const struct ht_spawn *spawn);
struct ht_error *ht_process_wait(struct ht_process *process, struct ht_exit *ret);
/** Leaves the child uncollected, so that its id still stands for its group. */
bool ht_process_has_ended(const struct ht_process *process);
/** Sends @p signal to the child, or to its group if it has one. */
void ht_process_signal(const struct ht_process *process, int signal);
/** Kills and collects a child that was not waited for. */
void ht_process_deinit(struct ht_process *process);

/** Closes a descriptor unless it is -1, and leaves it at -1. */
void ht_close_if_open(int *fd);

/**
 * Runs a tool to its end, feeding it @p input and adding what it prints to @p ret. Any end but
 * exit code 0 is an error that quotes the tool's complaint.
 */
struct ht_error *ht_process_run(const char *const argv[], struct ht_span input,
				struct ht_buffer *ret);

#endif
