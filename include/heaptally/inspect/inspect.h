/**
 * @file
 * From a copy of the target's memory to a snapshot. The ELF tells which allocators there are; each
 * walks its heaps (inspect/allocator.h), and the walk is what the pointer scan starts from.
 *
 * Ownership: the input is borrowed; a walk owns its vectors and text. Threading: one thread.
 */
#ifndef HT_INSPECT_INSPECT_H
#define HT_INSPECT_INSPECT_H

#include "heaptally/memory/memory.h"
#include "heaptally/model/run.h"
#include "heaptally/model/warnings.h"
#include "heaptally/program/program.h"

/** The addresses from @c start up to, but not including, @c end. */
struct ht_range {
	uint64_t start;
	uint64_t end;
};

struct ht_ranges {
	HT_VECTOR_OF(struct ht_range);
};

struct ht_inspect_input {
	/** Only what was read from the target. Constants that it lacks are taken from the ELFs. */
	const struct ht_memory *memory;
	struct ht_program *program;
	/** For messages and the dump. The line is 0 unless the memory was printed in a log. */
	struct ht_place place;
	/** The values of all known registers, of every CPU or thread, in any order. */
	const uint64_t *registers;
	size_t register_count;
	/** Those of them that are stack pointers. */
	const uint64_t *stack_pointers;
	size_t stack_pointer_count;
	/** Where the running thread was halted; 0 if unknown. */
	uint64_t pc;
	/** The user's --allocator, or NULL, and each --region. */
	const char *allocator;
	const struct ht_range *regions;
	size_t region_count;
};

enum ht_chunk_state {
	/** The program's. Only these are scanned, and can be lost. */
	HT_CHUNK_LIVE,
	HT_CHUNK_FREE,
	/** Freed by the program, and still waiting for the allocator to take it back. */
	HT_CHUNK_DELAYED,
	/** The allocator's own: a guard, or a table. */
	HT_CHUNK_INTERNAL,
	/** Holds a pool or another heap, whose chunks follow it. */
	HT_CHUNK_BACKING,
	/** Could not be walked, as it is damaged or not in the memory. It may hold live blocks. */
	HT_CHUNK_UNKNOWN,
};

/** A block with all that the allocator adds to it. */
struct ht_chunk {
	/** Of its header, as free lists have it. */
	uint64_t address;
	uint64_t size_bytes;
	/** The pointer that the program got, and how much it may use from there. */
	uint64_t payload;
	uint64_t usable_bytes;
	uint64_t sequence;
	int32_t pid;
	uint32_t stack;
	uint16_t heap;
	/** Of enum ht_block_flag. */
	uint16_t flags;
	enum ht_chunk_state state;
};

/** A task, or a stack that belongs to none, such as the interrupts'. */
struct ht_walk_task {
	/** HT_PID_UNKNOWN if it has no number. */
	int32_t pid;
	/** NULL if unknown. */
	const char *name;
	/** Its control block; 0 if it has none. */
	uint64_t control_block;
	/**
	 * All of the stack's memory, which may be a live block, a global or neither. It includes
	 * thread-local data, and a waiting task's saved registers. Empty if unknown.
	 */
	struct ht_range stack;
	/** The part of @c stack that calls have returned from, and that must not be scanned. */
	struct ht_range dead;
	bool running;
};

struct ht_walk_heap {
	/** NULL if it has none. */
	const char *name;
	const struct ht_rtos *rtos;
	/** The bytes of each chunk that the allocator's own listing counts in no block. */
	unsigned seam_bytes;
	/** Whether a part could not be walked, and whether the allocator's counters agree. */
	bool has_gaps;
	bool counted;
	/** Why the walk may be wrong though no damage was found, as a clause; else NULL. */
	const char *doubt;
};

/** Zeroed when empty. */
struct ht_walk {
	/** Of the first heap. */
	const struct ht_rtos *rtos;
	unsigned word_bytes;
	/** The bits of a pointer that are its address; the others may hold a tag. */
	uint64_t address_mask;
	HT_VECTOR(struct ht_walk_heap) heaps;
	/**
	 * By address. Only a backing chunk overlaps others. The live ones, in this order, are the
	 * blocks of the snapshot.
	 */
	HT_VECTOR(struct ht_chunk) chunks;
	HT_VECTOR(struct ht_walk_task) tasks;
	/**
	 * What to scan besides the registers, by address: the writable sections, and stacks outside
	 * the heaps. Heaps, the allocators' own data and dead stack are already cut out.
	 */
	struct ht_ranges roots;
	/** The heaps' regions, and the allocators' own data outside them. By address. */
	struct ht_ranges owned;
	/** What the walk or the roots need and the memory lacks, by address. */
	struct ht_ranges missing;
	/** Whether an allocator was in the middle of a call: what looks like damage may be none. */
	bool busy;
	HT_VECTOR(struct ht_problem) problems;
	struct ht_arena arena;
};

void ht_walk_deinit(struct ht_walk *walk);

/** Fails unless @p name is NULL, or that of an allocator that can be walked. */
struct ht_error *ht_allocator_check_name(const struct ht_rtos *const *rtos_table, const char *name);

/**
 * Fills in a zeroed @p walk, and changes nothing else but the stack table. Even after a failure,
 * @c busy and @c missing are set.
 */
struct ht_error *ht_walk_heaps(const struct ht_inspect_input *input,
			       const struct ht_rtos *const *rtos_table, struct ht_walk *walk);

/**
 * Walks the heaps into a zeroed @p walk, adds a dump and its tasks to @p run, and fills in a zeroed
 * @p snapshot with its blocks and profile. It is of the run's last boot, at an unknown time.
 */
struct ht_error *ht_inspect(const struct ht_inspect_input *input, struct ht_run *run,
			    struct ht_warnings *warnings, struct ht_walk *walk,
			    struct ht_snapshot *snapshot);

#endif
