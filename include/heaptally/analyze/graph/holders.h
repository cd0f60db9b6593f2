/**
 * @file
 * What keeps the heap alive. A root retains the blocks that would be lost without it. They are
 * shown as a tree that has a row for each kind of block, so a list of any length is one row.
 *
 * Offer it the images of a series: the tree is that of the last, and rows are matched by name.
 *
 * Ownership: the names are the stack table's. Threading: one thread at a time.
 */
#ifndef HT_ANALYZE_GRAPH_HOLDERS_H
#define HT_ANALYZE_GRAPH_HOLDERS_H

#include "heaptally/analyze/site.h"
#include "heaptally/model/graph.h"
#include "heaptally/model/run.h"

enum { HT_HOLDERS_MAX_DEPTH = 8 };

/** Those of enum ht_root_kind come first. */
enum ht_holder_kind {
	/** Several roots, none of which retains the blocks alone. */
	HT_HOLDER_SHARED = HT_ROOT_OTHER + 1,
	/** Like blocks that the row above retains. */
	HT_HOLDER_BLOCKS,
};

struct ht_holder {
	/** Of enum ht_root_kind or enum ht_holder_kind. */
	unsigned kind;
	/** A root's name; for blocks, that of a pointer to the first, or NULL. */
	const char *name;
	/** NULL if unknown. */
	const char *type;
	/** Whether the type of any of its blocks is a guess. */
	bool guessed;
	/** Of a stack; else HT_PID_UNKNOWN. */
	int32_t pid;
	bool is_task;
	/** Blocks without a type are told apart by their backtrace. */
	uint32_t stack;
	struct ht_site site;
	/** Of a global, or of the first block. */
	uint64_t address;
	/** The row's own blocks, and those together with all below it. */
	struct ht_amount own;
	struct ht_amount retained;
	/** What it retained in the first image. */
	struct ht_amount at_first;
	/** At the top of the tree: the bytes in each image. */
	HT_VECTOR(double) series;
	/** From 0, at the top. */
	uint32_t depth;
	/** HT_NODE_NONE at the top. A row comes after its parent. */
	uint32_t parent;
};

/** Zeroed when empty. */
struct ht_holders {
	HT_VECTOR_OF(struct ht_holder);
	size_t images;
	/** Of the last image. */
	struct ht_graph *graph;
	/** By node of that graph: its row, or HT_NODE_NONE. */
	uint32_t *rows;
	/** After ht_holders_finish(): the rows to show, each before its children, largest first. */
	HT_VECTOR(uint32_t) order;
	struct ht_intern keys;
};

void ht_holders_deinit(struct ht_holders *holders);

/** Takes the next snapshot into a struct ht_holders. One without a graph is passed over. */
struct ht_error *ht_holders_offer(void *holders, const struct ht_run *run,
				  struct ht_snapshot *snapshot);
/** Sets the order and the sites. */
struct ht_error *ht_holders_finish(struct ht_holders *holders, struct ht_stacks *stacks,
				   const struct ht_wrappers *wrappers);
/** "global", "stack" and so on, as JSON has them. */
const char *ht_holder_kind_name(unsigned kind);

/** One step from a root to a block. */
struct ht_step {
	uint32_t node;
	/** The pointer to the next step; NULL in the last. */
	const struct ht_edge *edge;
};

/** From a root to the block; for a lost block, only that block. */
struct ht_path {
	HT_VECTOR_OF(struct ht_step);
};

/** A shortest path to the block that @p address lies in. Empty if it lies in none. */
struct ht_error *ht_path_find(const struct ht_graph *graph, uint64_t address, struct ht_path *ret);

#endif
