/* The way from a root to one block. */
#include "heaptally/analyze/graph/holders.h"

static uint32_t find_block(const struct ht_graph *graph, uint64_t address)
{
	for (uint32_t i = 0; i < graph->blocks.count; i++) {
		const struct ht_node *block = &graph->blocks.items[i];
		if (address - block->address < HT_MAX(block->usable_bytes, 1))
			return i;
	}
	return HT_NODE_NONE;
}

/** Sets, for each block that the roots of one kind lead to, the step before it. */
static void search(const struct ht_graph *graph, enum ht_root_kind kind, uint32_t *queue,
		   struct ht_step *before)
{
	size_t count = 0;

	for (uint32_t node = (uint32_t)graph->blocks.count; node < ht_graph_node_count(graph);
	     node++) {
		if (ht_graph_root(graph, node)->kind == kind)
			queue[count++] = node;
	}
	for (size_t i = 0; i < count; i++) {
		ht_edges_for_each(edge, graph, queue[i]) {
			if (before[edge->to].edge || !ht_graph_holds(graph, queue[i], edge))
				continue;
			before[edge->to] = (struct ht_step){ queue[i], edge };
			queue[count++] = edge->to;
		}
	}
}

struct ht_error *ht_path_find(const struct ht_graph *graph, uint64_t address, struct ht_path *ret)
{
	ht_cleanup_free uint32_t *queue = ht_new_array(uint32_t, ht_graph_node_count(graph));
	ht_cleanup_free struct ht_step *before =
		ht_new_array(struct ht_step, ht_graph_node_count(graph));
	struct ht_step step = { find_block(graph, address) };

	if (!queue || !before)
		return &ht_out_of_memory;
	if (step.node == HT_NODE_NONE)
		return NULL;
	// A path from a global says most, and a word on a stack is the likeliest to be stale.
	for (enum ht_root_kind kind = 0; kind <= HT_ROOT_OTHER; kind++)
		search(graph, kind, queue, before);
	do {
		HT_TRY(ht_vector_push(ret, step));
		step = before[step.node];
	} while (step.edge);
	for (size_t i = 0; i < ret->count / 2; i++)
		HT_SWAP(ret->items[i], ret->items[ret->count - 1 - i]);
	return NULL;
}
