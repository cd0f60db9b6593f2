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

#include "heaptally/model/profile.h"

/** A line of a log. */
struct ht_place {
	const char *file;
	/** From 1. */
	uint64_t line;
};

enum ht_dump_kind {
	/** Every used block. */
	HT_DUMP_USED,
	HT_DUMP_PID,
	/** A window of sequence numbers. */
	HT_DUMP_SEQ,
	HT_DUMP_LEAK,
	HT_DUMP_BIGGEST,
	HT_DUMP_FREE,
	HT_DUMP_ORPHAN,
	HT_DUMP_MEMPOOL,
	/** Nothing tells what the rows were chosen by. */
	HT_DUMP_UNKNOWN,
};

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

struct ht_dump {
	enum ht_dump_kind kind;
	/** Whether it lists every used block, and its footers agree. */
	bool whole;
	/** Whether every table is complete, whatever its kind. */
	bool complete;
	/** Why it is not whole, as a clause with lines and amounts; NULL if it is. */
	const char *shortfall;
	/** The echoed command; NULL if none was seen. */
	const char *command;
	struct ht_place place;
	size_t first_table;
	size_t table_count;
	/** The blocks of its snapshot: the rows, less any that would count bytes twice. */
	struct ht_amount total;
	uint64_t blocks_with_backtrace;
	/** Blocks that count, but whose backtrace was damaged and so is left out. */
	uint64_t lost_backtraces;
	uint64_t corrupt_blocks;
	/** The first line whose backtrace was lost; 0 if none was. */
	uint64_t lost_backtrace_line;
	/** For one task's dump: the name in its title (NULL if none), and that task. */
	const char *task_name;
	int32_t task_pid;
	/** From a trace, which has the requested sizes of only the blocks that it saw allocated. */
	bool traced;
	bool has_owners;
	bool has_addresses;
	/** The hex digits that its frames were printed with, 8 or 16; 0 if they were not padded. */
	unsigned frame_digits;
	uint32_t boot;
	/** On a clock of the log's, comparable within one boot; NaN if the log has no times. */
	double seconds;
	/** How many `ps` listings and events came before it. */
	size_t listings_before;
	size_t events_before;
	/** The rows of the last `free` since the dump before it, in the same boot; may be none. */
	size_t first_heap_stat;
	size_t heap_stat_count;
};

/** One row of `free`, or the summary after a failed allocation. -1 is unknown. */
struct ht_heap_stat {
	struct ht_place place;
	uint32_t boot;
	/** NULL if not printed. */
	const char *name;
	int64_t total_bytes;
	int64_t used_bytes;
	int64_t free_bytes;
	int64_t largest_free_bytes;
	int64_t used_blocks;
	int64_t free_blocks;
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
	struct ht_place place;
	/** For a reboot, the boot that it starts. */
	uint32_t boot;
	/** The line, or what gave a reboot away. */
	const char *text;
	/** For a failed allocation: the size in its message, and the summary that followed it. */
	uint64_t request_bytes;
	struct ht_heap_stat heap;
};

struct ht_run {
	struct ht_stacks *stacks;
	HT_VECTOR(struct ht_dump) dumps;
	HT_VECTOR(struct ht_table) tables;
	HT_VECTOR(struct ht_heap_stat) heap_stats;
	HT_VECTOR(struct ht_task) tasks;
	HT_VECTOR(struct ht_ps_listing) listings;
	HT_VECTOR(struct ht_event) events;
	struct ht_arena arena;
};

struct ht_error *ht_run_create(struct ht_stacks *stacks, struct ht_run **ret);
void ht_run_destroy(struct ht_run *run);
HT_DEFINE_OWNED(ht_run)

/** "used", "pid", "seq" and so on, as JSON has them. */
const char *ht_dump_kind_name(enum ht_dump_kind kind);

size_t ht_run_count_events(const struct ht_run *run, enum ht_event_kind kind);

/** The row of `free` that goes with one table of @p dump, or NULL. */
const struct ht_heap_stat *ht_run_heap_stat(const struct ht_run *run, const struct ht_dump *dump,
					    size_t heap);

/** The name of the task that had @p pid at a dump, from the nearest `ps` of its boot, or NULL. */
const char *ht_run_task_name(const struct ht_run *run, size_t dump, int32_t pid);
/** Names the labels of a dump's profile. A later `ps` counts too, so call it after reading. */
void ht_run_name_tasks(const struct ht_run *run, size_t dump, struct ht_profile *profile);

#endif
