/**
 * @file
 * The cause of a leak in the application's own terms: which of its calls into the system or a
 * library left the blocks, and which resources they stand for. One call often allocates under
 * several backtraces, so the parts that an analysis found are merged by call.
 *
 * Ownership: a cause lies in the caller's arena, and borrows names from the stacks.
 */
#ifndef HT_ANALYZE_CAUSE_H
#define HT_ANALYZE_CAUSE_H

#include "heaptally/analyze/site.h"
#include "heaptally/model/profile.h"

enum { HT_CAUSE_MAX_RESOURCES = 4 };

struct ht_resource_count {
	const struct ht_resource_type *type;
	/** 0 if only the table of them was seen to grow. */
	uint64_t count;
};

/** What an analysis found under one backtrace. */
struct ht_leak_part {
	uint32_t stack;
	struct ht_amount amount;
	/** Only parts of one scope are merged, such as those of one task and heap. */
	uint64_t scope[2];
	/** How grave it is; the lowest is the worst. A part never joins one that is less grave. */
	unsigned rank;
	/** Whether it may take in parts of another rank. */
	bool is_proven;
	/** The sequence number of its oldest block; 0 if unknown. */
	uint64_t sequence;

	/** The rest is set by ht_causes_find(). The index of the part that stands for its call. */
	size_t lead;
	struct ht_site site;
	/** NULL unless it is a lead. */
	const struct ht_cause *cause;
};

struct ht_cause {
	struct ht_call call;
	/** Whether the backtrace is as deep as any, and still ends before the application. */
	bool is_cut;
	/** Ends with a NULL type. */
	struct ht_resource_count resources[HT_CAUSE_MAX_RESOURCES + 1];
	/** The lead comes first. */
	struct ht_leak_part *parts;
	size_t part_count;
};

/** Merges @p parts, whose stacks must have been named. */
struct ht_error *ht_causes_find(const struct ht_stacks *stacks, const struct ht_wrappers *wrappers,
				struct ht_arena *arena, struct ht_leak_part *parts, size_t count);

/** The function to name a finding by: the application's, else the site. @p cause may be NULL. */
const struct ht_site *ht_cause_culprit(const struct ht_cause *cause, const struct ht_site *site);
/** Where people's backtrace starts: for a resource at the call that made it, else at the site. */
size_t ht_cause_first_frame(const struct ht_cause *cause, const struct ht_site *site);

#endif
