/**
 * @file
 * Who calls a function, and what it calls, as pruned trees of any profile.
 *
 * A tree starts at the function and divides the samples or blocks that pass through it. Inlined
 * frames are nodes of their own, if the stacks were named with them. A function that calls itself
 * directly is one node. Percentages are of the whole profile.
 *
 * Ownership: the profile and its functions are borrowed.
 */
#ifndef HT_ANALYZE_CALLTREE_H
#define HT_ANALYZE_CALLTREE_H

#include "heaptally/analyze/functions.h"

/** Keeps the recursion of a tree, and of the formats, within a thread's stack. */
enum { HT_TREE_MOST_LEVELS = 256 };

enum ht_tree_direction {
	/** Each level is a caller of the one above. */
	HT_TREE_CALLERS,
	/** The same, for only those samples that fell in the function itself. */
	HT_TREE_SELF_CALLERS,
	HT_TREE_CALLEES,
};

struct ht_tree_limits {
	/** A branch under this share of the whole profile is left out. */
	double min_percent;
	/** Levels; 0 is all. */
	unsigned depth;
};

struct ht_call_node {
	/** NULL if unknown. */
	const char *name;
	const char *dso;
	/** Whether it was inlined into its caller. */
	bool inlined;
	/** 0 next to the function, which is no node itself. */
	unsigned depth;
	struct ht_amount amount;
};

/** Each node is followed by those below it; the heaviest come first. */
struct ht_call_tree {
	HT_VECTOR_OF(struct ht_call_node);
};

struct ht_call_trees;

struct ht_error *ht_call_trees_create(const struct ht_profile *profile,
				      const struct ht_functions *functions,
				      struct ht_tree_limits limits, struct ht_call_trees **ret);
void ht_call_trees_destroy(struct ht_call_trees *trees);
HT_DEFINE_OWNED(ht_call_trees)

/** Adds to @p ret the tree of the function with that index. */
struct ht_error *ht_call_tree_grow(const struct ht_call_trees *trees, uint32_t function,
				   enum ht_tree_direction direction, struct ht_call_tree *ret);

#endif
