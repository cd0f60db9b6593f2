/**
 * @file
 * Groups the shares of any profile by a key, and within each group by label. A heap is grouped by
 * stack, site, file, size or task, and analyze/functions.h ranks functions in the same way.
 */
#ifndef HT_ANALYZE_GROUP_H
#define HT_ANALYZE_GROUP_H

#include "heaptally/analyze/site.h"
#include "heaptally/analyze/tally.h"
#include "heaptally/model/alike.h"

enum ht_grouping { HT_BY_STACK, HT_BY_SITE, HT_BY_CALLER, HT_BY_FILE, HT_BY_SIZE, HT_BY_TYPE };

#define HT_KEY_NONE UINT32_MAX

struct ht_group {
	struct ht_amount amount;
	/** Its largest backtrace, and how many it has. */
	uint32_t stack;
	size_t stack_count;
	uint32_t key;
	/** When grouped by type; NULL if unknown. */
	const char *type;
	/** In no order until ht_group_sort_tasks(). Their stacks mean nothing. */
	struct ht_share *tasks;
	size_t task_count;
};

/** Largest first. Zeroed when empty. */
struct ht_groups {
	HT_VECTOR_OF(struct ht_group);
	struct ht_share *shares;
};

void ht_groups_deinit(struct ht_groups *groups);

/** Gives the key of a stack's group. Keys index an array, so number them from 0. */
typedef struct ht_error *ht_group_key_fn(void *context, uint32_t stack, uint32_t *ret);
/** With a NULL @p key_of, each stack is a group. */
struct ht_error *ht_group_by(const struct ht_profile *profile, ht_group_key_fn *key_of,
			     void *context, struct ht_groups *ret);
/**
 * For each of @p key_count keys, the sum of the shares that have it anywhere in their stack. A
 * share counts once for a key that recurs. HT_KEY_NONE skips a location. The caller frees the
 * array.
 */
struct ht_error *ht_group_totals(const struct ht_profile *profile, const uint32_t *key_of_location,
				 uint32_t key_of_empty_stack, size_t key_count,
				 struct ht_amount **ret);

/**
 * By stack, site or file. The last two name every stack; one whose site or file is unknown stays
 * a group of its own.
 */
struct ht_error *ht_group_profile(const struct ht_profile *profile,
				  const struct ht_wrappers *wrappers, enum ht_grouping by,
				  struct ht_groups *ret);
/**
 * By size, or by the type in its graph: those of the snapshot's blocks whose owners have a label in
 * @p profile.
 */
struct ht_error *ht_group_blocks(const struct ht_snapshot *snapshot,
				 const struct ht_profile *profile, enum ht_grouping by,
				 struct ht_groups *ret);
/** A group for each label, which is that of its one task. */
struct ht_error *ht_group_tasks(const struct ht_profile *profile, struct ht_groups *ret);

/** Puts the largest task first: for the few groups that are shown. */
void ht_group_sort_tasks(const struct ht_profile *profile, struct ht_group *group);

/** Counts the blocks that are alike. Needs the blocks and the profile, and names every stack. */
struct ht_error *ht_alike_count(const struct ht_snapshot *snapshot, struct ht_alike *ret);
void ht_alike_deinit(struct ht_alike *alike);

#endif
