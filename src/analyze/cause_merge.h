/**
 * @file
 * Decides which parts of a leak come from one call. Private to cause.c.
 */
#ifndef HT_ANALYZE_CAUSE_MERGE_H
#define HT_ANALYZE_CAUSE_MERGE_H

#include "heaptally/analyze/cause.h"

/** What a part's blocks are to a resource. */
enum role { ROLE_COUNTED, ROLE_CONTENTS, ROLE_TABLE, ROLE_NONE };

struct member {
	struct ht_leak_part *part;
	struct ht_call call;
	bool is_cut;
	enum role role;
	const struct ht_resource_type *resource;
	/** The member that stands for its call, which may be itself. */
	struct member *lead;
	/** Links a lead's members, from the lead on. */
	struct member *next;
};

/** Whether a frame of @p stack is among @p functions, which spaces separate. */
bool ht_stack_passes_through(const struct ht_stacks *stacks, uint32_t stack, const char *functions);

/** Sets `lead` and `next` of @p members, which are sorted by scope and then the best leads first.
 */
struct ht_error *ht_cause_merge(const struct ht_stacks *stacks, const struct ht_wrappers *wrappers,
				struct member *members, size_t count);

#endif
