/**
 * @file
 * A profile's weight by function.
 *
 * Self weight goes to the function that contains the sampled instruction, never to one inlined
 * there. Total weight counts a sample once, however often the function recurs in its stack. Equal
 * names in one image are one function, and so are all of an image's addresses that have no name.
 *
 * Ownership: names are the stack table's. A zeroed table is empty.
 */
#ifndef HT_ANALYZE_FUNCTIONS_H
#define HT_ANALYZE_FUNCTIONS_H

#include "heaptally/analyze/group.h"
#include "heaptally/model/recording.h"

#define HT_FUNCTION_NONE HT_KEY_NONE

struct ht_function {
	/** NULL for the addresses without a name. */
	const char *name;
	/** The image's file name; NULL if unknown. */
	const char *dso;
	uint32_t image;
	/** Its place before ranking. */
	uint32_t id;
	struct ht_amount self;
	/** With all that it calls. From Children figures it has a weight but no count. */
	struct ht_amount total;
};

struct ht_functions {
	/** By self weight, then total weight, largest first; then by name and image. */
	HT_VECTOR_OF(struct ht_function);
	/** For each location: its function, or HT_FUNCTION_NONE if no kept sample has it. */
	uint32_t *of_location;
	/** The function of the samples without a stack; HT_FUNCTION_NONE if there are none. */
	uint32_t of_empty_stack;
	/** False if the recording has neither chains nor Children figures: totals are unknown. */
	bool has_totals;
};

/** Names all the stacks, and sums them. Totals may come from Children figures instead. */
struct ht_error *ht_functions_rank(const struct ht_recording *recording, struct ht_functions *ret);
void ht_functions_deinit(struct ht_functions *functions);

#endif
