/**
 * @file
 * Damage that was found in a heap in the target's memory. Its text belongs to the run.
 */
#ifndef HT_MODEL_PROBLEM_H
#define HT_MODEL_PROBLEM_H

#include <stdbool.h>
#include <stdint.h>

enum ht_problem_kind {
	/** A header is overwritten, and the block before it is the culprit. */
	HT_PROBLEM_OVERFLOW,
	/** A task wrote below its stack, which is the culprit. */
	HT_PROBLEM_STACK_OVERFLOW,
	HT_PROBLEM_WRITE_AFTER_FREE,
	HT_PROBLEM_DOUBLE_FREE,
	/** A global points into a freed block. The heap itself is whole. */
	HT_PROBLEM_DANGLING,
	/** The allocator's records contradict each other in some other way. */
	HT_PROBLEM_INCONSISTENT,
};

struct ht_problem {
	enum ht_problem_kind kind;
	/** Where the damage is; for a dangling pointer, where it points. */
	uint64_t address;
	/** What was seen there, as a clause. */
	const char *evidence;
	/** The global that points to the culprit, as in "g_state.buffer"; NULL if none does. */
	const char *variable;
	/** The block that was overrun, or used after it was freed. Its address is 0 if unknown. */
	struct {
		uint64_t address;
		uint64_t usable_bytes;
		/** HT_PID_UNKNOWN and HT_STACK_EMPTY where the allocator does not keep them. */
		int32_t pid;
		uint32_t stack;
	} culprit;
};

/** "overflow", "write-after-free" and so on, as JSON has them. */
const char *ht_problem_kind_name(enum ht_problem_kind kind);

#endif
