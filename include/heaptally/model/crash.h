/**
 * @file
 * One crash: what its report says, and what is made of that.
 *
 * A reader fills in all but the last part, which ht_crash_explain() adds. Start from
 * ht_crash_init().
 *
 * Ownership: a crash owns its vectors. Its strings and stack ids are those of the stack table.
 */
#ifndef HT_MODEL_CRASH_H
#define HT_MODEL_CRASH_H

#include "heaptally/model/snapshot.h"

enum ht_crash_cause {
	HT_CAUSE_OTHER,
	HT_CAUSE_ASSERT,
	HT_CAUSE_BAD_ACCESS,
	HT_CAUSE_BAD_CALL,
	HT_CAUSE_ILLEGAL_INSTRUCTION,
	HT_CAUSE_DIVIDE_BY_ZERO,
	HT_CAUSE_STACK_OVERFLOW,
	HT_CAUSE_HEAP_CORRUPTION,
	HT_CAUSE_OUT_OF_MEMORY,
	HT_CAUSE_WATCHDOG,
	HT_CAUSE_LOCKUP,
	HT_CAUSE_SIGNAL,
};

enum ht_access { HT_ACCESS_UNKNOWN, HT_ACCESS_READ, HT_ACCESS_WRITE, HT_ACCESS_EXECUTE };

enum ht_found_by {
	HT_FOUND_BY_REGISTER,
	HT_FOUND_BY_CFI,
	HT_FOUND_BY_TABLE,
	HT_FOUND_BY_FRAME_POINTER,
	HT_FOUND_BY_PRINTED,
	/** A guess: a word of the stack that follows a call. */
	HT_FOUND_BY_SCAN,
};

/**
 * A register or fault register. The name is as printed, in capitals: "FP", "X29", "CFSR", "MTVAL".
 * Of "r14/lr" or "S0/FP" the first is kept. Where a report misnames one, the reader corrects it.
 */
struct ht_register {
	char name[16];
	uint64_t value;
};

/** Printed memory without a gap. Its bytes, little-endian, start at @c offset in @c bytes. */
struct ht_crash_range {
	uint64_t address;
	size_t offset;
	size_t size_bytes;
};

/** A stack whose bounds the report gives. */
struct ht_crash_stack {
	enum { HT_STACK_OF_TASK, HT_STACK_OF_KERNEL, HT_STACK_OF_INTERRUPTS } kind;
	/** Its lowest address. */
	uint64_t base;
	uint64_t size_bytes;
	/** 0 if not printed. */
	uint64_t sp;
};

/** A row of the report's task table. */
struct ht_crash_task {
	/** HT_PID_UNKNOWN for the interrupt stack's row. */
	int32_t pid;
	const char *name;
	bool running;
	/** 0 if not printed. */
	uint64_t stack_base;
	uint64_t stack_bytes;
	/** -1 if not printed. */
	int64_t used_bytes;
};

struct ht_crash_frame {
	/** In the stack table. */
	uint32_t location;
	enum ht_found_by found_by;
	/** Whether the function ended in a jump to the frame before. */
	bool is_tail_call;
	/** Whether an interrupt led from it to the frame before. */
	bool was_interrupted;
};

/** Whether an ELF is the build that crashed. */
enum ht_build_match {
	/** No ELF was given. */
	HT_BUILD_NO_ELF,
	/** Nothing speaks against it. */
	HT_BUILD_UNCONFIRMED,
	/** It has the build time or the digest that the log prints. */
	HT_BUILD_CONFIRMED,
	/** It is another build, as are all of a folder. */
	HT_BUILD_REFUTED,
};

/** What a crash is explained by, beside its cause and frames. Its strings may be NULL. */
struct ht_crash_findings {
	/** What stopped the CPU, where the cause is a stack overflow or heap damage before it. */
	enum ht_crash_cause symptom;
	/** The fault registers in words: "precise bus error". */
	const char *reason;
	/** Whether the pc is only near the instruction at fault. */
	bool imprecise;
	bool in_interrupt;
	/** Whether the fault only came of handling a failed assertion, which the frames show. */
	bool fault_came_later;
	/** Whether the frames end early, because the rest of the stack was not printed. */
	bool cut_short;
	/** Whether no call leads to the wild pc, so that a return probably did. */
	bool bad_return;
	/** The first frame of the user's own code, else the first named one; NULL if none is. */
	const struct ht_frame *site;
	/** Where that is among the crash's frames. */
	size_t site_index;
	/** The allocator's function that failed. */
	const char *allocator;
	/** The task's stack: its size or 0, how far sp is below it, and if it was ever full. */
	uint64_t stack_bytes;
	uint64_t overflow_bytes;
	bool stack_filled;
	/** The variable that the fault address lies in. */
	const char *variable;
	/** The heap block that it lies in or just after; its size is 0 if there is none. */
	struct ht_block block;
	bool block_is_free;
	/** Whether a core's heaps were walked whole, and have no damage. */
	bool heap_is_sound;
	/** The first damage in them; its evidence is NULL if there is none. */
	struct ht_problem damage;
	enum ht_build_match build;
	/** The ELF's path. */
	const char *elf;
};

struct ht_crash {
	/** Of the report's first line. */
	struct ht_place place;
	/** The one whose report it is; NULL if only registers gave the crash away. */
	const struct ht_rtos *rtos;
	/** The first line, without its prefix. */
	const char *headline;
	/** The failed expression, or the target's own words for the fault; NULL if none. */
	const char *message;
	/** What the words say. HT_CAUSE_OTHER leaves it to the fault registers. */
	enum ht_crash_cause stated_cause;
	/** A CPU exception: the registers are the victim's, and not those of a failed assertion. */
	bool is_fault;
	/** There is no report, only a core. */
	bool is_from_core;
	/** Of a core: the target ran on after the crash, which ended only a task. */
	bool outlived;
	/** NULL and HT_PID_UNKNOWN if unknown. */
	const char *task;
	int32_t pid;
	/** Of a failed assertion; NULL and 0 if unknown, and for a fault. */
	const char *assert_file;
	uint32_t assert_line;
	/** As printed: "NuttX  12.9.0 4ebc8a7 May  2 2026 11:08:19 arm". NULL if not. */
	const char *version;
	/** The first hex digits of the ELF's SHA-256, and of the source's commit; NULL if none. */
	const char *elf_digest;
	const char *commit;

	/** Of the crashed CPU. Where a name is printed twice, the first counts. */
	HT_VECTOR(struct ht_register) registers;
	/** 4 or 8, from the width of the printed words; 0 if none were. */
	uint8_t word_bytes;
	/** Padding past the top of a stack is left out. Words below sp are there, and stale. */
	HT_VECTOR(struct ht_crash_range) ranges;
	HT_VECTOR(uint8_t) bytes;
	HT_VECTOR(struct ht_crash_stack) stacks;
	HT_VECTOR(struct ht_crash_task) tasks;
	/** The crashed task's backtrace as printed, handler and all; HT_STACK_EMPTY if none. */
	uint32_t printed_stack;
	/** Lines of the report that were torn or garbled, and so left out in part. */
	uint64_t damaged_lines;
	uint64_t first_damaged_line;
	/** Further reports before the next boot or prompt. */
	uint64_t follow_ups;
	/** Set by ht_crash_trim(): it can no longer be explained. */
	bool trimmed;

	/** A reader sets these three where the words give them, and explaining adds the rest. */
	bool has_fault_address;
	uint64_t fault_address;
	enum ht_access access;

	enum ht_crash_cause cause;
	/** From where the program went wrong, innermost first, without the handler's own. */
	HT_VECTOR(struct ht_crash_frame) frames;
	struct ht_crash_findings findings;
};

struct ht_crashes {
	HT_VECTOR_OF(struct ht_crash);
};

void ht_crashes_deinit(struct ht_crashes *crashes);

void ht_crash_init(struct ht_crash *crash, struct ht_place place, const struct ht_rtos *rtos);
void ht_crash_deinit(struct ht_crash *crash);
/** Frees the registers, memory and task table, which only explaining needs. */
void ht_crash_trim(struct ht_crash *crash);

/** @p name is in capitals. False if the report lacks it. */
bool ht_crash_register(const struct ht_crash *crash, const char *name, uint64_t *ret);
/** Does nothing if the register is already there, or its name too long to be one. */
struct ht_error *ht_crash_add_register(struct ht_crash *crash, struct ht_span name, uint64_t value);
/** Adds a word of @p size bytes, to the last range if it follows that. */
struct ht_error *ht_crash_add_word(struct ht_crash *crash, uint64_t address, uint64_t word,
				   size_t size);

/** "bad-access", "frame-pointer" and so on, as JSON has them. */
const char *ht_crash_cause_name(enum ht_crash_cause cause);
const char *ht_found_by_name(enum ht_found_by found_by);

#endif
