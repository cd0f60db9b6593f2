/**
 * @file
 * Sums by any key, with an old and a new side for comparisons. A zeroed tally is ready.
 */
#ifndef HT_ANALYZE_TALLY_H
#define HT_ANALYZE_TALLY_H

#include "heaptally/analyze/site.h"
#include "heaptally/model/profile.h"

/** A tally that compares nothing uses HT_SIDE_NEW alone. */
enum ht_side { HT_SIDE_OLD, HT_SIDE_NEW, HT_SIDE_COUNT };

struct ht_tally_row {
	/** The tally's copy, followed by a NUL. */
	const void *key;
	size_t key_bytes;
	struct ht_amount sides[HT_SIDE_COUNT];
	/** What was given with each side's heaviest part, such as the stack to show for the row. */
	uint32_t examples[HT_SIDE_COUNT];
	uint64_t example_weights[HT_SIDE_COUNT];
	/** How many parts each side has; 0 if it lacks the key. */
	uint32_t parts[HT_SIDE_COUNT];
	/** Its place before sorting. */
	uint32_t id;
};

struct ht_tally {
	HT_VECTOR_OF(struct ht_tally_row);
	struct ht_intern keys;
};

struct ht_tally_part {
	const void *key;
	size_t key_bytes;
	enum ht_side side;
	struct ht_amount amount;
	uint32_t example;
};

void ht_tally_deinit(struct ht_tally *tally);
/** Not after sorting. @p ret, which may be NULL, gets the row's id. */
struct ht_error *ht_tally_add(struct ht_tally *tally, struct ht_tally_part part, uint32_t *ret);

/** New weight less old. */
int64_t ht_tally_change(const struct ht_tally_row *row);
/** Heaviest new side first. Ties keep the order of adding. */
void ht_tally_sort_by_weight(struct ht_tally *tally);
/** Largest change first, up or down. Ties keep the order of adding. */
void ht_tally_sort_by_change(struct ht_tally *tally);

struct ht_match_side {
	const struct ht_profile *profile;
	const struct ht_wrappers *wrappers;
};

/** Sums two builds' stacks by their function names from the site outwards; examples are stacks. */
struct ht_error *ht_match_by_names(const struct ht_match_side sides[HT_SIDE_COUNT],
				   struct ht_tally *ret);

#endif
