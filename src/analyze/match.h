/**
 * @file
 * Matches the stacks of two builds by their function names, from the site outwards.
 */
#ifndef HT_ANALYZE_MATCH_H
#define HT_ANALYZE_MATCH_H

#include "heaptally/analyze/tally.h"
#include "heaptally/base/patterns.h"

struct ht_match_side {
	const struct ht_profile *profile;
	const struct ht_wrappers *wrappers;
};

/** Names every stack, and sums both sides by path. A row's examples are stacks. */
struct ht_error *ht_match_by_names(const struct ht_match_side sides[HT_SIDE_COUNT],
				   struct ht_tally *ret);

#endif
