/**
 * @file
 * Runs a command under `perf record`, with no shell.
 *
 * The command is our own child, held just before its exec until perf has attached to it. So its
 * exit status and resource usage are its own, and its variables (LD_PRELOAD) never reach perf. It
 * has a process group of its own, and what it prints goes to our standard error.
 *
 * Ownership: arguments are borrowed. Threading: no other thread may run, since signals are taken.
 */
#ifndef HT_CAPTURE_PERF_H
#define HT_CAPTURE_PERF_H

#include "heaptally/base/arena.h"
#include "heaptally/base/process.h"

struct ht_perf_request {
	/** Ends with NULL. The program is looked up on PATH. */
	const char *const *argv;
	/** NAME=VALUE settings for the command alone, ended by NULL. May be NULL. */
	const char *const *variables;
	/** The perf.data file to write. It is removed if the recording fails. */
	const char *output_path;
	/** NULL for perf's own choice: cycles, or cpu-clock where there are no counters. */
	const char *event;
	/** As for perf's --call-graph ("fp", "dwarf,16384"); NULL or "none" for no chains. */
	const char *call_graph;
	/** Samples a second; 0 for perf's default. */
	unsigned frequency_hz;
	/** How long the command runs before sampling starts. */
	double delay_seconds;
	/** How long to sample before the command is stopped; 0 waits for its end. */
	double duration_seconds;
	/** Whether the command may read our standard input, unless that is a terminal. */
	bool passes_input;
};

struct ht_perf_outcome {
	/** The command's, with the descendants that it waited for. */
	struct ht_exit exit;
	double wall_seconds;
	/** Whether we stopped the command because the duration was over. */
	bool timed_out;
	/** SIGINT, SIGTERM or SIGHUP if we got one and so stopped the command; else 0. */
	int interrupted_by;
};

/**
 * Records until the command ends, or is stopped with all that it started; the file is whole.
 * A command that fails is no error, but one that cannot be started is. When perf is missing or not
 * permitted, the error says what to do.
 */
struct ht_error *ht_perf_record(const struct ht_perf_request *request, struct ht_perf_outcome *ret);

/** Both lists end with NULL. */
struct ht_command_words {
	/** The NAME=VALUE words before the program. */
	const char **variables;
	const char **argv;
};

/** Splits @p text as a shell would, into @p arena. A pipe or an expansion is a usage error. */
struct ht_error *ht_command_words_split(const char *text, struct ht_arena *arena,
					struct ht_command_words *ret);

#endif
