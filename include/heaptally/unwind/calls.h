/**
 * @file
 * What the code says about a word that may be a return address. Addresses are run-time ones.
 */
#ifndef HT_UNWIND_CALLS_H
#define HT_UNWIND_CALLS_H

#include "heaptally/base/patterns.h"
#include "heaptally/program/calibration/calibration.h"
#include "heaptally/unwind/unwind.h"

enum ht_code_word {
	/** Not within the instructions of any function. */
	HT_WORD_OUTSIDE,
	/** Within a function, but after no call. */
	HT_WORD_STRAY,
	HT_WORD_FUNCTION,
	/** After a call, or in code whose instructions cannot be read. */
	HT_WORD_AFTER_CALL,
};

enum ht_code_word ht_classify_word(const struct ht_images *images, const struct ht_cpu *cpu,
				   uint64_t word);

enum ht_call_link {
	/** It calls some other function. */
	HT_CALL_ELSEWHERE,
	/** It goes through a pointer, or the code does not tell. */
	HT_CALL_UNKNOWN,
	/** It calls that function, or one that ends in a jump to it. */
	HT_CALL_LEADS_THERE,
};

/** Whether the call before @p return_address leads to the function that holds @p callee. */
enum ht_call_link ht_follow_call(const struct ht_images *images, const struct ht_cpu *cpu,
				 uint64_t return_address, uint64_t callee);

/**
 * The same for the pc of @p wild, which no function holds. The call leads there if it ends in a
 * jump through a register that has that pc.
 */
enum ht_call_link ht_follow_wild_call(const struct ht_images *images,
				      const struct ht_thread_state *wild, uint64_t return_address);

/** The function that holds @p address, or NULL. */
const struct ht_symbol *ht_function_at(const struct ht_images *images, uint64_t address);
/** Whether that function is known, and @p patterns match its name. */
bool ht_function_at_matches(const struct ht_images *images, uint64_t address,
			    const struct ht_patterns *patterns);

#endif
