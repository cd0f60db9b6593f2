/**
 * @file
 * One moment of the target's heaps: blocks, tasks, where it came from and what it can tell.
 *
 * Ownership: a snapshot owns its vectors and its profile; its text and stack ids are the run's.
 */
#ifndef HT_MODEL_SNAPSHOT_H
#define HT_MODEL_SNAPSHOT_H

#include "heaptally/base/buffer.h"
#include "heaptally/model/problem.h"
#include "heaptally/model/profile.h"
#include "heaptally/model/rtos.h"

/** A line of a log, or an input that has no lines. */
struct ht_place {
	const char *file;
	/** From 1; or 0. */
	uint64_t line;
};

/** For printf(): "FILE:LINE", or "FILE" alone. A precision of 0 prints nothing for the line 0. */
#define HT_PLACE_FORMAT "%s%s%.0" PRIu64
#define HT_PLACE_ARGS(place) (place).file, (place).line ? ":" : "", (place).line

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
	/** The blocks that nothing points to, by a leak checker on the target. */
	HT_DUMP_LOST,
	/** Nothing tells what the rows were chosen by. */
	HT_DUMP_UNKNOWN,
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

#define HT_NO_FIGURES ((struct ht_heap_stat){ { 0 }, 0, NULL, -1, -1, -1, -1, -1, -1 })

/** One heap of a dump. */
struct ht_heap {
	/** NULL if unknown. */
	const char *name;
	/** The blocks that the dump lists in it. */
	struct ht_amount listed;
	/** The allocator's own totals at that moment; NULL if unknown. */
	const struct ht_heap_stat *stat;
};

/** Where a snapshot came from, and what it can tell. What it points to belongs to the run. */
struct ht_dump {
	/** Its place in the run. */
	size_t index;
	const struct ht_rtos *rtos;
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
	const struct ht_heap *heaps;
	size_t heap_count;
	/** The blocks of its snapshot: the rows, less any that would count bytes twice. */
	struct ht_amount total;
	uint64_t blocks_with_backtrace;
	/** Blocks that count, but whose backtrace was damaged and so is left out. */
	uint64_t lost_backtraces;
	/** Blocks that have only their innermost frames, as the row ends at the window's edge. */
	uint64_t cut_backtraces;
	uint64_t corrupt_blocks;
	/** Rows that were torn or wrapped, and put together again. */
	uint64_t mended_rows;
	/** Whether the target stated the totals of each heap's blocks. */
	bool has_footers;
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
	size_t steps_before;
	/** It is an earlier dump that the log has again. It is then of no known kind. */
	bool repeat;
	/** What the footers count beyond the rows. */
	struct ht_amount missing;
	/** Whether it was walked in the target's memory; then also the damage found there. */
	bool from_memory;
	const struct ht_problem *problems;
	size_t problem_count;
	/** Whether the allocator was in the middle of a call, so that damage may be only apparent.
	 */
	bool busy;
};

/** The owner of a heap block that pools are carved from. */
enum { HT_PID_POOL_BACKING = -1 };

enum ht_block_flag {
	HT_BLOCK_HAS_ADDRESS = 1 << 0,
	HT_BLOCK_HAS_SEQUENCE = 1 << 1,
	HT_BLOCK_HAS_OVERHEAD = 1 << 2,
	/** Carved from a pool, so it lies inside a heap block that the table may not list. */
	HT_BLOCK_IN_POOL = 1 << 3,
	/** The allocator's own marker at either end of a region. */
	HT_BLOCK_GUARD = 1 << 4,
	/** One of its values is impossible. */
	HT_BLOCK_CORRUPT = 1 << 5,
};

struct ht_block {
	/** The pointer handed to the caller. */
	uint64_t address;
	/** The whole block, overhead included. */
	uint64_t size_bytes;
	uint64_t sequence;
	/** HT_PID_UNKNOWN if the firmware prints no owner. */
	int32_t pid;
	uint32_t stack;
	uint32_t overhead_bytes;
	/** Which table of its dump lists it. */
	uint16_t heap;
	/** Of enum ht_block_flag. */
	uint16_t flags;
};

struct ht_blocks {
	HT_VECTOR_OF(struct ht_block);
};

/** Fills an empty @p ret. */
struct ht_error *ht_blocks_copy(const struct ht_blocks *blocks, struct ht_blocks *ret);

/** Zeroed when empty. A reader fills in the parts that were asked for. */
struct ht_snapshot {
	struct ht_dump dump;
	/** In the order printed. */
	struct ht_blocks blocks;
	/** From memory only: the free blocks of the heaps, not those of pools. */
	struct ht_blocks free_blocks;
	/** The sums by owner and stack. Its labels have no names until ht_run_name_tasks(). */
	struct ht_profile *profile;
	/** The tasks that have a name, by pid. Empty until ht_run_name_tasks(). */
	HT_VECTOR(struct ht_label) tasks;
	/** From memory only, and only on request: see model/graph.h. */
	struct ht_graph *graph;
};

void ht_snapshot_deinit(struct ht_snapshot *snapshot);
/** The task that has @p pid, with a NULL name if that is unknown. */
struct ht_label ht_snapshot_task(const struct ht_snapshot *snapshot, int32_t pid);
/** Adds a task's name, or else "pid 7". */
void ht_task_describe(struct ht_buffer *buffer, struct ht_label task);
/** Sets @p key to what tells a task apart: its pid, or with @p by_name any name that it has. */
struct ht_error *ht_task_key(struct ht_buffer *key, struct ht_label task, bool by_name);

#endif
