/**
 * @file
 * Who points to whom in one image of the target's memory: its live blocks, the roots that the
 * program can reach them from, and every word that may be a pointer between them.
 *
 * Nodes are numbered: first the blocks, by address, then the roots.
 *
 * Ownership: a graph is shared by counting its owners. Its names are the stack table's, so equal
 * names are equal pointers, also across images. Threading: one thread at a time.
 */
#ifndef HT_MODEL_GRAPH_H
#define HT_MODEL_GRAPH_H

#include "heaptally/model/snapshot.h"

#define HT_NODE_NONE UINT32_MAX

/** In rising order. A word that looks like a pointer may be stale, so only "lost" is evidence. */
enum ht_reach {
	HT_REACH_LOST,
	/** Every path from a root takes a pointer into the middle of a block, or to its edge. */
	HT_REACH_INTERIOR,
	HT_REACH_HELD,
};

/** How a block got its type. */
enum ht_type_basis {
	HT_BASIS_NONE,
	/** A chain of declared pointers leads to it from a global. The others are guesses. */
	HT_BASIS_POINTER,
	HT_BASIS_VTABLE,
	/** It has the size and the pointers of a held block of that type. */
	HT_BASIS_LIKENESS,
	/** It starts with text. */
	HT_BASIS_TEXT,
};

struct ht_node {
	/** The pointer that the program got. */
	uint64_t address;
	/** With the allocator's overhead, as in a snapshot. */
	uint64_t size_bytes;
	uint64_t usable_bytes;
	/** "struct node", "char[]"; NULL if unknown. */
	const char *type;
	int32_t pid;
	uint32_t stack;
	/** Unless it is held: a digest of which of its words are pointers, and to what. 0 for none.
	 */
	uint32_t pointer_pattern : 29;
	enum ht_type_basis basis : 3;
	/** Unless it is held: its first 32 bits, if they may be a magic number; else 0. */
	uint32_t magic;
};

enum ht_root_kind {
	HT_ROOT_GLOBAL,
	/** A task's stack. It alone has the edges to the task's stack block and control block. */
	HT_ROOT_STACK,
	HT_ROOT_REGISTERS,
	/** Writable memory without a symbol, or a part of a heap that could not be walked. */
	HT_ROOT_OTHER,
};

struct ht_root {
	enum ht_root_kind kind;
	const char *name;
	/** NULL if unknown. */
	const char *type;
	/** Of a global, or of other memory. */
	uint64_t address;
	/** Of a stack; else HT_PID_UNKNOWN. */
	int32_t pid;
	/** Whether it is a task's stack, and not that of interrupts or of the start-up code. */
	bool is_task;
};

struct ht_edge {
	/** A block. */
	uint32_t to;
	/** Where the pointer lies in its block or global. */
	uint32_t offset;
	/** Among the graph's members; 0 if its name is unknown. */
	uint32_t member : 31;
	uint32_t interior : 1;
};

enum ht_clue_kind {
	/** In the block, or a constant that it points to. */
	HT_CLUE_STRING,
	/** The block points to these. A table of operations often tells which driver it is from. */
	HT_CLUE_FUNCTION,
	HT_CLUE_GLOBAL,
	HT_CLUE_KINDS,
};

/** Something in a block that is not held, which may tell a person what the block is. */
struct ht_clue {
	uint32_t block;
	enum ht_clue_kind kind;
	const char *text;
};

struct ht_graph {
	/** The index of its dump in the run. */
	size_t dump;
	HT_VECTOR(struct ht_node) blocks;
	HT_VECTOR(struct ht_root) roots;
	/** By source. */
	HT_VECTOR(struct ht_edge) edges;
	/** For each node, and one more: where its edges start. */
	HT_VECTOR(uint32_t) first_edges;
	/** For each block, an enum ht_reach. */
	uint8_t *reach;
	/** The names of pointers, such as "next" or "slots[].owner". The first is NULL. */
	HT_VECTOR(const char *) members;
	/** By block. */
	HT_VECTOR(struct ht_clue) clues;
	/** What may hold pointers and could not be read, as a clause. If set, nothing is proven
	 * lost. */
	const char *unseen;
	/** False for an image without the CPU's registers. */
	bool has_registers;

	size_t owners;
	struct ht_arena arena;
};

struct ht_error *ht_graph_create(struct ht_graph **ret);
/** Adds an owner, who destroys it in turn. */
struct ht_graph *ht_graph_share(struct ht_graph *graph);
void ht_graph_destroy(struct ht_graph *graph);
HT_DEFINE_OWNED(ht_graph)

/** Ends the edges of the next node: they are those pushed since the last call. */
struct ht_error *ht_graph_end_node(struct ht_graph *graph);
/**
 * Sets @c reach, once every node has its edges. A task that works on a global's list does not hold
 * it, so a word on a stack is made an interior edge if its block is held without the stacks, and
 * a register if its block is held without the registers.
 */
struct ht_error *ht_graph_mark(struct ht_graph *graph);

#define ht_graph_node_count(graph) ((uint32_t)((graph)->blocks.count + (graph)->roots.count))
#define ht_graph_first_edge(graph, node) ((graph)->edges.items + (graph)->first_edges.items[node])
#define ht_edges_for_each(edge, graph, node)                                                   \
	for (__typeof__(*(graph)->edges.items) *(edge) = ht_graph_first_edge(graph, node),     \
					       *edge##_end =                                   \
						       ht_graph_first_edge(graph, (node) + 1); \
	     (edge) < edge##_end; (edge)++)

/**
 * For a search that is about to visit the @p count nodes in @p queue, which are all that it has
 * left: sorts them if they are many, since jumping about in a large graph would take most of its
 * time. Gives how many remain, which is fewer if some were there twice.
 */
size_t ht_graph_sort_queue(const struct ht_graph *graph, uint32_t *queue, size_t count);

/** NULL if @p node is a block. */
const struct ht_root *ht_graph_root(const struct ht_graph *graph, uint32_t node);
/**
 * Whether @p edge of @p node, which is not lost, is one that gives its target its reach. The
 * others, such as an interior pointer to a block that is properly held, are often stale.
 */
bool ht_graph_holds(const struct ht_graph *graph, uint32_t node, const struct ht_edge *edge);
/** The task that has @p pid, with a NULL name if it has exited. */
struct ht_label ht_graph_task(const struct ht_graph *graph, int32_t pid);
/** The sum of the blocks with that reach. */
struct ht_amount ht_graph_amount(const struct ht_graph *graph, enum ht_reach reach);

#endif
