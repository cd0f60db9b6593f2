/**
 * @file
 * The blocks of a graph that are not held, as few findings: a block that leads to others makes one
 * structure with them, and structures that are alike make one finding.
 *
 * Ownership: the findings borrow the graph. Threading: one thread at a time.
 */
#ifndef HT_ANALYZE_GRAPH_LOST_H
#define HT_ANALYZE_GRAPH_LOST_H

#include "heaptally/analyze/cause.h"
#include "heaptally/model/graph.h"

/** In rising order of complexity. */
enum ht_shape { HT_SHAPE_SINGLE, HT_SHAPE_LIST, HT_SHAPE_TREE, HT_SHAPE_CYCLE };

enum { HT_LOST_MAX_CLUES = 4 };

struct ht_lost {
	enum ht_reach reach;
	/** Nothing points to it, and no memory that might was missing. Else it is possibly lost. */
	bool proven;
	struct ht_amount amount;
	/** Its blocks, structure after structure, each from its head. */
	uint32_t *blocks;
	size_t structures;
	/** The most complex among them. */
	enum ht_shape shape;
	/** Of their heads; NULL if unknown, or if they differ. */
	const char *type;
	enum ht_type_basis basis;
	/** The heads' backtrace and owner. The pid is unknown if they have several. */
	uint32_t stack;
	struct ht_site site;
	const struct ht_cause *cause;
	struct ht_label task;
	/** The sizes of its smallest and largest block. */
	uint64_t least_bytes;
	uint64_t most_bytes;
	/** The magic number that each of several heads starts with; else 0. */
	uint32_t magic;
	/** If interior pointers lead to it: a root or another block with one. Else HT_NODE_NONE. */
	uint32_t referrer;
	/** The first distinct ones of each kind. Each list ends with NULL. */
	const char *clues[HT_CLUE_KINDS][HT_LOST_MAX_CLUES + 1];
};

/** Zeroed when empty. */
struct ht_lost_findings {
	/** The proven ones first, then by size. */
	HT_VECTOR_OF(struct ht_lost);
	size_t proven_count;
	struct ht_amount proven;
	struct ht_amount possible;
	/** NULL if the run has no memory. */
	const struct ht_graph *graph;
	uint32_t *blocks;
	struct ht_arena arena;
};

void ht_lost_findings_deinit(struct ht_lost_findings *findings);

/** Names the backtraces that it needs. */
struct ht_error *ht_lost_find(const struct ht_graph *graph, struct ht_stacks *stacks,
			      const struct ht_wrappers *wrappers, struct ht_lost_findings *ret);

/** Adds the proven findings, but not those whose backtrace @p profile has already. */
struct ht_error *ht_lost_add_to_profile(const struct ht_lost_findings *findings,
					struct ht_profile *profile);

/**
 * Has @p kept share the graph that a series is judged by: its last, unless that has no lost block
 * and an earlier one has. @p graph may be NULL.
 */
void ht_lost_keep(struct ht_graph **kept, struct ht_graph *graph);

#endif
