/**
 * @file
 * All the frames of a crashed thread. Each caller is sought by call frame information, then
 * .ARM.exidx, then frame pointers, and last by a scan of the stack. Whatever the way, a return
 * address is only believed if it follows a call.
 *
 * Ownership: the input is borrowed. Threading: one thread at a time.
 */
#ifndef HT_UNWIND_TRACE_H
#define HT_UNWIND_TRACE_H

#include "heaptally/base/patterns.h"
#include "heaptally/model/crash.h"
#include "heaptally/program/images.h"
#include "heaptally/unwind/unwind.h"

struct ht_trace_input {
	const struct ht_images *images;
	struct ht_thread_state state;
	/** Whether a wild call led to the pc, so that no instruction ran there. */
	bool pc_is_wild;
	/** The stacks whose bounds are known. */
	const struct ht_crash_stack *stacks;
	size_t stack_count;
	/** The functions whose caller was interrupted, and made no call. */
	const struct ht_patterns *exception_entries;
	/** Keeps the rules of call frame information from one trace to the next. */
	struct ht_intern *rules;
};

struct ht_trace_frame {
	uint64_t address;
	/** The address to name it by: within the call, unless the frame was interrupted. */
	uint64_t instruction;
	enum ht_found_by found_by;
	/** Whether the function ended in a jump to the frame before, and so is not on the stack. */
	bool is_tail_call;
	/** Whether an exception led from it to the frame before. */
	bool was_interrupted;
	/** Its place in the report's own backtrace, from 1; 0 if it is not from there. */
	size_t printed_number;
};

/** Zeroed when empty. The frames are innermost first, and all after a guess are guesses. */
struct ht_trace {
	HT_VECTOR_OF(struct ht_trace_frame);
	/** Whether the frames reach the outermost one, without a guess. */
	bool whole;
	/** Whether a caller lies in a part of the stack that the memory lacks. */
	bool cut_short;
	/** Whether the ELF's own rules led to a word that is no return address, and the first. */
	bool broken;
	uint64_t bad_word;
	/** The first frame that an exception interrupted, or 0, and its registers. */
	size_t interrupted_index;
	struct ht_thread_state interrupted;
};

void ht_trace_deinit(struct ht_trace *trace);
/** Fills in a zeroed @p ret. A wild pc gives no frame. */
struct ht_error *ht_trace_thread(const struct ht_trace_input *input, struct ht_trace *ret);
/**
 * Adds the functions that lie between a call and the frame that it led to, where the code shows
 * one way only. @p state is that of the crash.
 */
struct ht_error *ht_trace_add_tail_calls(const struct ht_images *images,
					 const struct ht_thread_state *state,
					 struct ht_trace *trace);

/** The stack that holds @p sp, or else one that it has run a little below; NULL if none. */
const struct ht_crash_stack *ht_stack_holding(const struct ht_crash_stack *stacks, size_t count,
					      uint64_t sp);

#endif
