#include "heaptally/model/graph.h"

/** How far ahead in its queue a search starts to load the edges. */
enum { LOOKAHEAD = 32 };

struct ht_error *ht_graph_create(struct ht_graph **ret)
{
	struct ht_graph *graph = *ret = calloc(1, sizeof(*graph));

	if (!graph)
		return &ht_out_of_memory;
	graph->owners = 1;
	HT_TRY(ht_vector_reserve(&graph->edges, 1));
	HT_TRY(ht_vector_push(&graph->members, NULL));
	return ht_vector_push(&graph->first_edges, 0);
}

struct ht_graph *ht_graph_share(struct ht_graph *graph)
{
	graph->owners++;
	return graph;
}

void ht_graph_destroy(struct ht_graph *graph)
{
	if (!graph || --graph->owners)
		return;
	ht_vector_deinit(&graph->blocks);
	ht_vector_deinit(&graph->roots);
	ht_vector_deinit(&graph->edges);
	ht_vector_deinit(&graph->first_edges);
	ht_vector_deinit(&graph->members);
	ht_vector_deinit(&graph->clues);
	ht_arena_deinit(&graph->arena);
	free(graph->reach);
	free(graph);
}

struct ht_error *ht_graph_end_node(struct ht_graph *graph)
{
	if (graph->edges.count > INT32_MAX || graph->first_edges.count > INT32_MAX)
		return ht_error_input("the memory has over 2^31 blocks or pointers");
	return ht_vector_push(&graph->first_edges, (uint32_t)graph->edges.count);
}

size_t ht_graph_sort_queue(const struct ht_graph *graph, uint32_t *queue, size_t count)
{
	enum { BITS = 64 };
	size_t words = ht_graph_node_count(graph) / BITS + 1;
	size_t kept = 0;

	if (count < words)
		return count;

	// Without the memory for this, the search is only slower.
	ht_cleanup_free uint64_t *queued = ht_new_array(uint64_t, words);
	if (!queued)
		return count;
	for (size_t i = 0; i < count; i++)
		queued[queue[i] / BITS] |= UINT64_C(1) << queue[i] % BITS;
	for (size_t word = 0; word < words; word++) {
		for (uint64_t bits = queued[word]; bits; bits &= bits - 1)
			queue[kept++] = (uint32_t)(word * BITS + (size_t)__builtin_ctzll(bits));
	}
	return kept;
}

/** Gives @p reach to all lost blocks that the @p count nodes in @p queue lead to, and queues them.
 */
static size_t spread(struct ht_graph *graph, enum ht_reach reach, uint32_t *queue, size_t count)
{
	for (size_t i = 0, sorted = 0; i < count; i++) {
		if (i == sorted)
			sorted = i + ht_graph_sort_queue(graph, queue + i, count - i);
		if (i + LOOKAHEAD < count) {
			__builtin_prefetch(&graph->first_edges.items[queue[i + LOOKAHEAD]]);
			__builtin_prefetch(ht_graph_first_edge(graph, queue[i + LOOKAHEAD / 2]));
		}
		ht_edges_for_each(edge, graph, queue[i]) {
			if (graph->reach[edge->to] || (edge->interior && reach == HT_REACH_HELD))
				continue;
			graph->reach[edge->to] = reach;
			queue[count++] = edge->to;
		}
	}
	return count;
}

/** How long a root's pointer is likely to stay, from the most lasting. */
enum rank { LASTING, ON_STACK, IN_REGISTER, RANKS };

static enum rank rank_of(const struct ht_root *root, const struct ht_edge *edge)
{
	// Only the edges to a task's own blocks have a name.
	if (root->kind == HT_ROOT_STACK && !edge->member)
		return ON_STACK;
	return root->kind == HT_ROOT_REGISTERS ? IN_REGISTER : LASTING;
}

/** Marks and queues the blocks that are first reached by the roots' pointers of one rank. */
static size_t start_from(struct ht_graph *graph, enum rank rank, uint32_t *queue)
{
	uint32_t first_root = (uint32_t)graph->blocks.count;
	size_t count = 0;

	for (uint32_t node = first_root; node < ht_graph_node_count(graph); node++) {
		ht_edges_for_each(edge, graph, node) {
			if (rank_of(ht_graph_root(graph, node), edge) == rank)
				edge->interior |= graph->reach[edge->to] == HT_REACH_HELD;
		}
	}
	for (uint32_t node = first_root; node < ht_graph_node_count(graph); node++) {
		ht_edges_for_each(edge, graph, node) {
			if (rank_of(ht_graph_root(graph, node), edge) != rank || edge->interior ||
			    graph->reach[edge->to])
				continue;
			graph->reach[edge->to] = HT_REACH_HELD;
			queue[count++] = edge->to;
		}
	}
	return count;
}

struct ht_error *ht_graph_mark(struct ht_graph *graph)
{
	ht_cleanup_free uint32_t *queue = ht_new_array(uint32_t, ht_graph_node_count(graph));
	size_t count = 0;

	free(graph->reach);
	graph->reach = ht_new_array(uint8_t, graph->blocks.count);
	if (!queue || !graph->reach)
		return &ht_out_of_memory;
	for (enum rank rank = 0; rank < RANKS; rank++)
		count += spread(graph, HT_REACH_HELD, queue + count,
				start_from(graph, rank, queue + count));
	for (uint32_t node = (uint32_t)graph->blocks.count; node < ht_graph_node_count(graph);
	     node++)
		queue[count++] = node;
	spread(graph, HT_REACH_INTERIOR, queue, count);
	return NULL;
}

const struct ht_root *ht_graph_root(const struct ht_graph *graph, uint32_t node)
{
	return node < graph->blocks.count ? NULL : &graph->roots.items[node - graph->blocks.count];
}

bool ht_graph_holds(const struct ht_graph *graph, uint32_t node, const struct ht_edge *edge)
{
	return graph->reach[edge->to] != HT_REACH_HELD ||
	       (!edge->interior &&
		(node >= graph->blocks.count || graph->reach[node] == HT_REACH_HELD));
}

struct ht_label ht_graph_task(const struct ht_graph *graph, int32_t pid)
{
	ht_vector_for_each(root, &graph->roots) {
		if (pid != HT_PID_UNKNOWN && root->pid == pid)
			return (struct ht_label){ pid, root->name };
	}
	return (struct ht_label){ pid };
}

struct ht_amount ht_graph_amount(const struct ht_graph *graph, enum ht_reach reach)
{
	struct ht_amount sum = { 0 };

	for (size_t i = 0; i < graph->blocks.count; i++) {
		if (graph->reach[i] == reach)
			ht_amount_add(&sum,
				      (struct ht_amount){ 1, graph->blocks.items[i].size_bytes });
	}
	return sum;
}
