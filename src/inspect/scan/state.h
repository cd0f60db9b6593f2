/**
 * @file
 * What the steps of ht_scan_pointers() share. They run in the order of their declarations.
 */
#ifndef HT_INSPECT_SCAN_STATE_H
#define HT_INSPECT_SCAN_STATE_H

#include "heaptally/base/index.h"
#include "heaptally/inspect/scan.h"

/** The member of an edge that counts only if its source's type has a pointer there. */
enum { HT_MEMBER_DOUBTFUL = INT32_MAX };

/** Where a word was found, which decides how odd a pointer it may be. */
enum ht_word_home { HT_IN_BLOCK, HT_IN_GLOBAL, HT_IN_STACK, HT_IN_REGISTER, HT_IN_DAMAGE };

/** A word whose value lies among the blocks, and that is still to be looked up. */
struct ht_candidate {
	uint64_t value;
	uint64_t offset;
	uint32_t node;
	bool aligned;
};

/** Bytes that a node should have, and the memory lacks. */
struct ht_scan_gap {
	uint32_t node;
	struct ht_range range;
};

/** A block that belongs to a task: its stack or its control block. */
struct ht_task_block {
	uint32_t block;
	uint32_t root;
	bool is_stack;
};

/** What a type has at one offset. */
struct ht_slot {
	const struct ht_data_type *owner;
	uint64_t offset;
	bool is_pointer;
	/** What it is declared to point to; NULL if that is unknown. */
	const struct ht_data_type *target;
	uint32_t member;
};

struct ht_scan {
	const struct ht_inspect_input *input;
	const struct ht_walk *walk;
	struct ht_types *types;
	struct ht_graph *graph;

	/** By block: its address, and its place among the walk's chunks. */
	uint64_t *payloads;
	uint32_t *chunks;
	/** No value outside this leads to a block. */
	struct ht_range bounds;
	/** For each 2^shift bytes of those: how many blocks start before them. */
	uint32_t *buckets;
	unsigned shift;
	/** The node that is being read. Its edges, and those of some before it, may still be here.
	 */
	uint32_t node;
	HT_VECTOR(struct ht_candidate) candidates;
	/** The tasks' stacks, by address. They are roots, and so skipped in blocks and globals. */
	struct ht_ranges stacks;
	HT_VECTOR(struct ht_task_block) task_blocks;
	HT_VECTOR(struct ht_scan_gap) gaps;

	/** By node; NULL if unknown. */
	HT_VECTOR(const struct ht_data_type *) node_types;
	HT_VECTOR(struct ht_slot) slots;
	struct ht_index slot_index;
	/** Numbered as the graph's members are, less 1. */
	struct ht_intern member_ids;
	/** By the id of a type: the name of a block that a pointer to it leads to. */
	HT_VECTOR(const char *) block_names;
	struct ht_buffer text;
};

/** Lists the blocks, and prepares the look-up of addresses. */
struct ht_error *ht_scan_list_blocks(struct ht_scan *scan, const struct ht_snapshot *snapshot);
/** Adds the edges of every block, and then the roots with theirs. */
struct ht_error *ht_scan_nodes(struct ht_scan *scan);
/** Types the blocks that have a vtable, and those that declared pointers lead to. */
struct ht_error *ht_scan_follow_types(struct ht_scan *scan);
/** Once the graph is marked: probable types, and clues for the blocks that are not held. */
struct ht_error *ht_scan_guess(struct ht_scan *scan);

/** The block that starts at or last before @p address, or HT_NODE_NONE. */
uint32_t ht_scan_block_before(const struct ht_scan *scan, uint64_t address);
/** Pushes the edges for a pointer of @p value that lies at @p offset in the next node. */
struct ht_error *ht_scan_value(struct ht_scan *scan, enum ht_word_home home, uint64_t value,
			       uint64_t offset);
/**
 * The same for every word of @p range, with offsets from @p base. Notes what is missing. In blocks
 * it may leave candidates, since look-ups are several times as fast in batches.
 */
struct ht_error *ht_scan_range(struct ht_scan *scan, enum ht_word_home home, struct ht_range range,
			       uint64_t base);
/** Turns the candidates into edges, and ends the nodes before @c node. */
struct ht_error *ht_scan_flush(struct ht_scan *scan, enum ht_word_home home);

/** The stack table's copy of @c text, which is then cleared. */
struct ht_error *ht_scan_keep_text(struct ht_scan *scan, const char **ret);
/** Adds a type as C spells it: "struct node *[8]". False if it has no name. */
bool ht_scan_add_type_name(struct ht_scan *scan, const struct ht_data_type *type);
struct ht_error *ht_scan_member(struct ht_scan *scan, const char *name, uint32_t *ret);
struct ht_error *ht_scan_slot(struct ht_scan *scan, const struct ht_data_type *type,
			      uint64_t offset, struct ht_slot *ret);
/** Gives @p block a probable type, and passes types on from there to blocks without one. */
struct ht_error *ht_scan_assume_type(struct ht_scan *scan, uint32_t block,
				     const struct ht_data_type *type);

#endif
