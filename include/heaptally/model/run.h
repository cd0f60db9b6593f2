/**
 * @file
 * What a console log says, apart from the blocks themselves.
 *
 * A table is one printed header with its rows and footer. A dump is the tables of one kind that
 * one command printed: a table for each heap. Tables that overlap are never in the same dump.
 * Indices count from 0; users see dumps and boots numbered from 1.
 *
 * Ownership: the run owns its strings, and borrows the stack table and the names of the logs.
 * Threading: one thread at a time.
 */
#ifndef HT_MODEL_RUN_H
#define HT_MODEL_RUN_H

#include "heaptally/model/crash.h"
#include "heaptally/model/warnings.h"

struct ht_pid_sum {
	int32_t pid;
	struct ht_amount amount;
};

struct ht_table {
	size_t dump;
	/** Of its header, or else of its first line. */
	struct ht_place place;
	/** From the rows of `free`; NULL if unknown. */
	const char *heap_name;
	/** Every intact row, as printed. */
	struct ht_amount rows;
	bool has_footer;
	int64_t footer_blocks;
	int64_t footer_bytes;
	/** Whether there is a footer, and it agrees with the rows. */
	bool complete;
	/** Rows that were torn or wrapped, and put together again. */
	uint64_t mended_rows;
	/** Lines that look like part of a row and could not be read. */
	uint64_t damaged_lines;
	/** By pid. Kept only on request, and empty if the rows have no owner. */
	const struct ht_pid_sum *pids;
	size_t pid_count;
	/** The totals that the table itself gives; NULL if none. */
	const struct ht_heap_stat *stat;
};

/** A thread under one name, in the `ps` listings from first_listing to last_listing. */
struct ht_task {
	uint32_t boot;
	int32_t pid;
	const char *name;
	size_t first_listing;
	size_t last_listing;
	/** The STACK column; -1 if not printed. */
	int64_t stack_bytes;
	/** Whether two listings agree on its name. */
	bool name_confirmed;
	/** The most of its stack that it has used, and the first line that says so. */
	bool has_stack_use;
	int64_t stack_used_bytes;
	struct ht_place stack_place;
	/** The last listing that has that figure intact. */
	size_t stack_listing;
};

enum ht_listing_extent {
	/** It has every task, so one that it lacks has exited. */
	HT_LISTING_WHOLE,
	/** It lost rows, so one that it lacks may have exited. */
	HT_LISTING_DAMAGED,
	/** It was asked for some tasks only, or the target died in it: it tells of no other. */
	HT_LISTING_PARTIAL,
};

/** One output of `ps`. */
struct ht_ps_listing {
	struct ht_place place;
	uint32_t boot;
	enum ht_listing_extent extent;
};

/** A part of the workload: an echoed command that does more than look, or the start of a test. */
struct ht_workload_step {
	/** The command, or the name in a test framework's marker. */
	const char *text;
	bool is_marker;
};

/** The pids from low_pid to high_pid were handed out while one command ran. */
struct ht_launch {
	uint32_t boot;
	int32_t low_pid;
	int32_t high_pid;
	const char *command;
	/** How many listings came before the command. */
	size_t listings_before;
};

enum ht_event_kind {
	HT_EVENT_REBOOT,
	HT_EVENT_CRASH,
	HT_EVENT_ALLOCATION_FAILED,
};

struct ht_event {
	enum ht_event_kind kind;
	/** The one that printed it; NULL for a reboot. */
	const struct ht_rtos *rtos;
	struct ht_place place;
	/** For a reboot, the boot that it starts. */
	uint32_t boot;
	/** The line, or what gave a reboot away. */
	const char *text;
	/** For a failed allocation: the size in its message, and the summary that followed it. */
	uint64_t request_bytes;
	struct ht_heap_stat heap;
	/** For a crash: its place among the run's crashes, once its report has ended. */
	size_t crash;
};

enum ht_reading_scope { HT_WHOLE_HEAP, HT_REGION, HT_SUM_OF_REGIONS };

/** A heap's totals at one moment, as the target printed them. */
struct ht_reading {
	struct ht_heap_stat stat;
	/** What printed it, for people. */
	const char *source;
	enum ht_reading_scope scope;
	/** Its figures are missing or contradict each other. */
	bool damaged;
	/** NaN if unknown. Times compare within one boot, and only if no jump lies between. */
	double seconds;
	uint32_t clock_jumps;
	size_t events_before;
	/** For --figure, the words before the number; else NULL. */
	const char *label;
};

struct ht_run {
	/** Every RTOS that the target may run; ends with NULL. */
	const struct ht_rtos *const *rtos_table;
	/** The one whose banner, prompt or listing the log has; NULL if nothing tells. */
	const struct ht_rtos *writer;
	struct ht_stacks *stacks;
	HT_VECTOR(struct ht_dump) dumps;
	HT_VECTOR(struct ht_table) tables;
	HT_VECTOR(struct ht_heap_stat) heap_stats;
	HT_VECTOR(struct ht_reading) readings;
	HT_VECTOR(struct ht_task) tasks;
	HT_VECTOR(struct ht_ps_listing) listings;
	HT_VECTOR(struct ht_event) events;
	struct ht_crashes crashes;
	HT_VECTOR(struct ht_workload_step) steps;
	/** By boot and pid. */
	HT_VECTOR(struct ht_launch) launches;
	struct ht_arena arena;
};

struct ht_error *ht_run_create(struct ht_stacks *stacks, const struct ht_rtos *const *rtos_table,
			       struct ht_run **ret);
void ht_run_destroy(struct ht_run *run);
HT_DEFINE_OWNED(ht_run)

/** "used", "pid", "seq" and so on, as JSON has them. */
const char *ht_dump_kind_name(enum ht_dump_kind kind);

size_t ht_run_count_events(const struct ht_run *run, enum ht_event_kind kind);

/** Whether it has a sound reading of a heap's totals, and no dump. */
bool ht_run_has_only_totals(const struct ht_run *run);
/** Warns once in a run. */
struct ht_error *ht_warn_of_clock_jump(struct ht_warnings *warnings, struct ht_place place);

/** The RTOS of the last dump, or else the log's writer, or else the first of the table. */
const struct ht_rtos *ht_run_rtos(const struct ht_run *run);

/** Whether one lost or doubled byte turns either text into the other. */
bool ht_one_byte_apart(const char *a, const char *b);

/** For a pid that no listing has: its task, named after the command that started it, if known. */
struct ht_label ht_run_exited_task(const struct ht_run *run, uint32_t boot, int32_t pid);

/**
 * Names a snapshot's tasks and labels from the nearest listing of its boot, or else after the
 * command that started them. Call it after reading.
 */
struct ht_error *ht_run_name_tasks(const struct ht_run *run, struct ht_snapshot *snapshot);
/** How to get the tasks' names, if the firmware calls them all the same; else NULL. */
const char *ht_run_task_name_advice(const struct ht_run *run);

#endif
