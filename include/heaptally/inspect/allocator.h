/**
 * @file
 * The interface behind which each allocator is one file, and the tools that such a file walks with.
 *
 * A walker starts a heap, adds its regions as chains of chunks, follows its free lists, and checks
 * the result against the allocator's counters. Every tool is bounded whatever the bytes are.
 * What the memory lacks reads as 0 and is noted as missing. A failure of the host sticks in the
 * walker, so the tools return none.
 */
#ifndef HT_INSPECT_ALLOCATOR_H
#define HT_INSPECT_ALLOCATOR_H

#include "heaptally/inspect/inspect.h"

enum {
	HT_MOST_HEAPS = 64,
	HT_MOST_REGIONS = 64,
	HT_MOST_TASKS = 1 << 16,
	HT_MOST_CHUNKS = 1 << 24,
	HT_MOST_PROBLEMS = 100,
};

/** In a chunk's flags: a list of the allocator's has led to it. */
enum { HT_CHUNK_LISTED = 1 << 15 };

struct ht_walker {
	const struct ht_inspect_input *input;
	struct ht_types *types;
	struct ht_walk *walk;
	/** The pointer size. */
	unsigned word;
	/** Set by those who list tasks: without it, the program runs on the main stack. */
	bool has_scheduler;
	/** How many reads have failed so far. */
	uint64_t failed_reads;
	struct ht_error *error;

	const struct ht_rtos *rtos;
	/** The ELFs' read-only sections. */
	HT_VECTOR(struct ht_memory_range) constants;
	/** The chunks that look-ups search: the current heap's, and at the end all. */
	size_t first_chunk;
	size_t sorted_end;
	/** How many problems there were when the current heap started. */
	size_t problems_before;
};

/** Lists of names are separated by blanks. */
struct ht_allocator {
	/** As --allocator and messages spell it; NULL for a scheduler, which only lists tasks. */
	const char *name;
	/** The variables that show it in an ELF: it has all of them, and none with a '!'. */
	const char *variables;
	/** Its functions: a halt inside one finds the heap half changed. May be NULL. */
	const char *functions;
	/** NULL for an allocator that is known, but not walked. */
	struct ht_error *(*walk)(struct ht_walker *walker);
	/** Called after all heaps are walked. May be NULL. */
	void (*list_tasks)(struct ht_walker *walker);
	/** How many regions the user may give it. */
	size_t most_given_regions;
};

/* The program's data. */

/** A typed place in the target. Zeroed if there is none, which every function passes on. */
struct ht_object {
	uint64_t address;
	const struct ht_data_type *type;
};

struct ht_object ht_object_global(struct ht_walker *walker, const char *name);
struct ht_object ht_object_member(struct ht_walker *walker, struct ht_object object,
				  const char *path);
/** Of an array, or of those that a pointer points to. */
struct ht_object ht_object_element(struct ht_walker *walker, struct ht_object object,
				   uint64_t index);
/** A number or pointer. */
uint64_t ht_object_value(struct ht_walker *walker, struct ht_object object);
uint64_t ht_object_get(struct ht_walker *walker, struct ht_object object, const char *path);
/** The text in an array or behind a pointer, cut to 64 bytes; NULL if there is none. */
const char *ht_object_text(struct ht_walker *walker, struct ht_object object);

/** Where a variable or linker symbol lies, with or without debug information; else zeroed. */
struct ht_range ht_walker_symbol(struct ht_walker *walker, const char *name);
/** The variable that holds @p address; else zeroed. */
struct ht_range ht_walker_symbol_at(struct ht_walker *walker, uint64_t address);
/** The first of the blank-separated @p names that ht_walker_symbol() finds. */
struct ht_range ht_walker_any_symbol(struct ht_walker *walker, const char *names);
uint64_t ht_walker_number(struct ht_walker *walker, uint64_t address, size_t size);
uint64_t ht_walker_word(struct ht_walker *walker, uint64_t address);
uint64_t ht_walker_field(struct ht_walker *walker, uint64_t base, struct ht_member member);
/** The word in an allocator's variable, which is then no root; 0 if there is no such variable. */
uint64_t ht_walker_own_word(struct ht_walker *walker, const char *name);
/** Whether the memory has the byte. Unlike a read, asking does not make it missing. */
bool ht_walker_holds(const struct ht_walker *walker, uint64_t address);
/** Notes the parts of @p range that the memory lacks. */
void ht_walker_need(struct ht_walker *walker, struct ht_range range);
/** Keeps the first error; @p error may be NULL. */
void ht_walker_fail(struct ht_walker *walker, struct ht_error *error);
/** The error for memory that does not fit the ELF; or, if reads have failed, that lacks a part. */
HT_NEW_ERROR struct ht_error *ht_walker_contradiction(struct ht_walker *walker, const char *format,
						      ...) HT_PRINTF(2, 3);

/* Heaps and their chunks. */

/** Starts a heap, which stays the current one until the next is started. */
struct ht_error *ht_walker_add_heap(struct ht_walker *walker, const char *name);
struct ht_walk_heap *ht_walker_heap(const struct ht_walker *walker);
/** Marks a region or the allocator's data, so that it is never a root. */
void ht_walker_own(struct ht_walker *walker, struct ht_range range);

/** Where an allocator keeps who allocated a block. Members that it lacks are zeroed. */
struct ht_owner_layout {
	struct ht_member pid;
	struct ht_member sequence;
	struct ht_member backtrace;
	/** The size of the record, if it ends the payload; 0 if the record is the header. */
	uint64_t trailer_bytes;
};

/** Adds a chunk to the current heap; a live one with its owner, if @p owner is not NULL. */
void ht_walker_add_chunk(struct ht_walker *walker, struct ht_chunk chunk,
			 const struct ht_owner_layout *owner);
void ht_walker_read_owner(struct ht_walker *walker, const struct ht_owner_layout *owner,
			  struct ht_chunk *chunk);
/** Makes the chunks that were added known to look-ups. */
void ht_walker_sort(struct ht_walker *walker);
/** The innermost chunk that holds @p address, or NULL. Adding and sorting move it. */
struct ht_chunk *ht_walker_chunk_at(const struct ht_walker *walker, uint64_t address);

/** What a header says of its chunk, and of the one before. */
struct ht_header {
	struct ht_chunk chunk;
	bool knows_previous;
	bool previous_is_free;
	/** 0 if it does not say. */
	uint64_t previous_bytes;
};

/** A region in which each chunk starts where the one before it ends. */
struct ht_chain {
	struct ht_range range;
	/** Sizes are multiples of the first, and at least the second. */
	uint64_t alignment;
	uint64_t smallest_bytes;
	/** Where the size lies in a header, and whether an overflow reaches it before all else. */
	uint64_t size_offset;
	bool size_is_exposed;
	/**
	 * Fills in size, payload, usable bytes and state; false if the header is impossible. The
	 * state HT_CHUNK_UNKNOWN starts a gap of unknown size that is not the allocator's.
	 */
	bool (*decode)(struct ht_walker *walker, const void *layout, struct ht_header *header);
	const void *layout;
	const struct ht_owner_layout *owner;
	/** What else than an overflow breaks the chain, as a clause; may be NULL. */
	const char *other_cause;
};

/** Adds the chunks of a region, and sorts them. It reports damage, and goes on past it. */
void ht_walker_add_chain(struct ht_walker *walker, const struct ht_chain *chain);

/** A list that is linked through chunks. A node is the value of a link. */
struct ht_chunk_list {
	/** As in "the free list". */
	const char *name;
	uint64_t first;
	/** The link that ends it. */
	uint64_t end;
	/** Whether a node is a chunk's payload, and not its header. */
	bool of_payloads;
	/** From a node to its link, and to its link back; the latter is 0 if there is none. */
	uint64_t next_offset;
	uint64_t back_offset;
	/** What the links are XORed with. */
	uint64_t key;
	/** Nodes that are the allocator's own, and no chunks. */
	struct ht_range heads;
	/** Whether only the next chunk's header shows that a chunk is free. */
	bool marked_in_next;
	/** The state that its chunks must have, and the one that they get. */
	enum ht_chunk_state from;
	enum ht_chunk_state to;
};

/** Reports a wild link as a write after free, and a chunk that comes twice as a double free. */
void ht_walker_follow(struct ht_walker *walker, const struct ht_chunk_list *list);
/** After all free lists: reports a free chunk that was on none. */
void ht_walker_check_listed(struct ht_walker *walker);
/** Reports a freed chunk that was filled with @p fill after its link, and has changed since. */
void ht_walker_check_fill(struct ht_walker *walker, const struct ht_chunk *chunk, uint8_t fill);
/** The current heap's chunks in @p state, outside pools. */
struct ht_amount ht_walker_sum(const struct ht_walker *walker, enum ht_chunk_state state);
/** Whether the current heap has no damage or gap so far, so that its counters must agree. */
bool ht_walker_is_whole(const struct ht_walker *walker);
/** Holds a whole heap against a counter. Unless that is @p exact, a difference is only a doubt. */
void ht_walker_check_counter(struct ht_walker *walker, struct ht_range counter, const char *name,
			     uint64_t walked, bool exact);
/** @p culprit may be NULL. */
void ht_walker_report(struct ht_walker *walker, enum ht_problem_kind kind, uint64_t address,
		      const struct ht_chunk *culprit, const char *format, ...) HT_PRINTF(5, 6);

/** Adds the pool of a TLSF allocator that fills @p region to the current heap. */
void ht_tlsf_add_pool(struct ht_walker *walker, struct ht_range region,
		      const struct ht_owner_layout *owner);
/** After its pools: follows the free lists of the control structure at @p control. */
void ht_tlsf_check(struct ht_walker *walker, uint64_t control);

/**
 * Adds a task. Its stack is dead from @p floor up to its stack pointer: the CPU's if one lies in
 * it, else @p saved. If that is 0 or the task is running, none of it is dead.
 */
void ht_walker_add_task(struct ht_walker *walker, struct ht_walk_task task, uint64_t floor,
			uint64_t saved);

__attribute__((unused)) static inline uint64_t ht_align_up(uint64_t value, uint64_t alignment)
{
	return (value + alignment - 1) & ~(alignment - 1);
}

__attribute__((unused)) static inline bool ht_range_has(struct ht_range range, uint64_t address)
{
	return address >= range.start && address < range.end;
}

#endif
