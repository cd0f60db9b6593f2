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
};

/** One output of `ps`. */
struct ht_ps_listing {
	struct ht_place place;
	uint32_t boot;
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

struct ht_run {
	/** Every RTOS that the target may run; ends with NULL. */
	const struct ht_rtos *const *rtos_table;
	struct ht_stacks *stacks;
	HT_VECTOR(struct ht_dump) dumps;
	HT_VECTOR(struct ht_table) tables;
	HT_VECTOR(struct ht_heap_stat) heap_stats;
	HT_VECTOR(struct ht_task) tasks;
	HT_VECTOR(struct ht_ps_listing) listings;
	HT_VECTOR(struct ht_event) events;
	struct ht_crashes crashes;
	struct ht_arena arena;
};

struct ht_error *ht_run_create(struct ht_stacks *stacks, const struct ht_rtos *const *rtos_table,
			       struct ht_run **ret);
void ht_run_destroy(struct ht_run *run);
HT_DEFINE_OWNED(ht_run)

/** "used", "pid", "seq" and so on, as JSON has them. */
const char *ht_dump_kind_name(enum ht_dump_kind kind);

size_t ht_run_count_events(const struct ht_run *run, enum ht_event_kind kind);

/** The RTOS of the last dump, or else the first of the table. */
const struct ht_rtos *ht_run_rtos(const struct ht_run *run);

/** Names a snapshot's tasks and labels from the nearest listing of its boot; call after reading. */
struct ht_error *ht_run_name_tasks(const struct ht_run *run, struct ht_snapshot *snapshot);

#endif
