/**
 * @file
 * The dominator tree of a graph. A node dominates a block if every path from the roots to the block
 * goes through it: without that node, the block would be lost.
 */
#ifndef HT_ANALYZE_GRAPH_DOMINATORS_H
#define HT_ANALYZE_GRAPH_DOMINATORS_H

#include "heaptally/model/graph.h"

struct ht_dominated {
	uint32_t node;
	/** The place in the list of its nearest dominator; 0 if no single node dominates it. */
	uint32_t dominator;
	/** Among the graph's members: the pointer through which the search came to it. */
	uint32_t member;
};

/** The roots and what they hold, each after its dominator. The first stands for all the roots. */
struct ht_dominators {
	HT_VECTOR_OF(struct ht_dominated);
};

/** Follows only the edges that ht_graph_holds() accepts. */
struct ht_error *ht_dominators_find(const struct ht_graph *graph, struct ht_dominators *ret);

#endif
