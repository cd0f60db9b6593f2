/**
 * @file
 * What is known of one RTOS or C library. Each has a folder in src/rtos/ that defines one of these,
 * and src/rtos/table.c lists them. Other folders are handed that list, and name no RTOS themselves.
 *
 * All of it is constant. A member is NULL where it does not apply.
 */
#ifndef HT_MODEL_RTOS_H
#define HT_MODEL_RTOS_H

#include <stdbool.h>

/** What to change in the firmware or the capture, to learn what a log does not tell. */
struct ht_rtos_advice {
	/** Clauses: how to get a dump, a series of them, the free blocks, and each block's owner.
	 */
	const char *dump;
	const char *series;
	const char *free_blocks;
	const char *owners;
	/** A clause: how to get dumps with backtraces, where @c dump alone does not give them. */
	const char *sites;
	/** A clause: how to have the heap included in a core that the RTOS writes. */
	const char *heap_in_core;
	/** A clause: how to have the heap's state printed when an allocation fails. */
	const char *failure_summary;
	/** Whole sentences, for rows that have only sizes, no addresses, or no backtraces. */
	const char *bare_rows;
	const char *addresses;
	const char *backtraces;
	/** Whole sentences, for a build that keeps no task names. */
	const char *task_names;
	/** Whole sentences, for a shell that answers `watch` with no dump. */
	const char *no_answer;
	/** A clause: how to have longer backtraces. */
	const char *deeper;
	/** The build option for debug information, as in "in X, OPTION". */
	const char *debug_info;
};

/** In place of @c dump, for an RTOS that has no listing of its blocks or is not known. */
#define HT_ADVICE_FOR_ANY_RTOS \
	"capture a heap dump, or give an image of the target's memory with the ELF (-e)"

/** The prompt and commands of the target's shell. */
struct ht_rtos_shell {
	const char *prompt;
	const char *list_tasks;
	const char *list_heaps;
	const char *dump_used;
	const char *dump_free;
};

/** Something that the system hands out, and keeps blocks for. Names are separated by blanks. */
struct ht_resource_type {
	/** For programs. */
	const char *kind;
	/** For people, as in "3 NOUNs, MADE in main and never RELEASED". */
	const char *noun;
	const char *made;
	const char *released;
	/** The sites that allocate one block for each; if @c within is set, only below those. */
	const char *sites;
	const char *within;
	/** The sites that allocate what is written to one, and a table that all of them share. */
	const char *contents;
	const char *table;
	/** A sentence on those that have no block, if there may be such. */
	const char *uncounted;
	/** Whether its block is allocated outside any call of the application. */
	bool has_no_caller;
};

/** Function names are lists of patterns, separated by commas. */
struct ht_rtos {
	const char *name;
	/** Reads its console output: see console/dialect.h. */
	const struct ht_dialect *dialect;
	/** Walk its heaps in memory: see inspect/allocator.h. Ends with NULL. */
	const struct ht_allocator *const *allocators;
	/**
	 * Its allocator and the wrappers around it, which an allocation's site looks past. Stored
	 * baselines name the first function outside these, so a new name goes in @c helpers.
	 */
	const char *wrappers;
	/** Further functions, or source files, that only allocate on their caller's behalf. */
	const char *helpers;
	/** What lies between a site and the application's call. */
	struct {
		/** Functions or source files. */
		const char *code;
		/** Paths within its source tree: a few that only it has, and its top folders. */
		const char *landmarks;
		const char *folders;
		/** Functions that applications call, for an ELF that names no files. */
		const char *public_calls;
		/** The outermost functions of its threads. */
		const char *entries;
	} system;
	/** Ends with a zeroed one. */
	const struct ht_resource_type *resources;
	/** The wrappers that record a backtrace, and whose own address may be its first frame. */
	const char *unwinders;
	/** The wrappers that only other wrappers call. */
	const char *internals;
	/** The functions that allocate a new task's stack and control block. */
	const char *task_creators;
	/** For crashes. A pattern may match the function or its source file. */
	struct {
		/** What reports a failed assertion or a fault. Frames start after the last. */
		const char *reporters;
		/** What leads from an exception to its handler. */
		const char *exception_entries;
		/** The allocator's code, in which a crash means that the heap was damaged. */
		const char *allocator;
		/** The rest of the code that is not the user's own. */
		const char *library;
		/** The variable that keeps the last crash's registers for a debugger. */
		const char *kept_registers;
		/** The table of their 16-bit offsets in it, by GDB's numbers. */
		const char *register_offsets;
	} crash_code;
	/** Whether the sp in its Cortex-M fault reports assumes an exception frame of one size. */
	bool assumes_frame_size;
	/** What it calls every task in a build that keeps no names. */
	const char *nameless_task;
	struct ht_rtos_shell shell;
	struct ht_rtos_advice advice;
	/** The build options that `doctor` checks: see model/setup.h. */
	const struct ht_setup *setup;
};

#endif
