/*
 * The algorithm of Lengauer and Tarjan, with path compression. Vertices are numbered in the order
 * of a depth-first search. A list of a million blocks is that deep, so nothing here recurses.
 */
#include "analyze/graph/dominators.h"

struct vertex {
	uint32_t parent;
	uint32_t semi;
	/** In the forest of finished vertices: one above it, and the least `semi` on the way there.
	 */
	uint32_t ancestor;
	uint32_t least;
	/** The list of the vertices whose semidominator it is, linked by `next_waiting`. */
	uint32_t waiting;
	uint32_t next_waiting;
	/** The list of the edges that lead to it, by their index plus 1. */
	uint32_t incoming;
};

struct incoming {
	uint32_t from;
	uint32_t next;
};

struct solver {
	const struct ht_graph *graph;
	struct ht_dominators *list;
	struct vertex *vertices;
	/** By edge. */
	struct incoming *incoming;
	/** By node: its vertex, or 0 before it is visited. */
	uint32_t *numbers;
	uint32_t *stack;
};

static void solver_deinit(struct solver *solver)
{
	free(solver->vertices);
	free(solver->incoming);
	free(solver->numbers);
	free(solver->stack);
}

static uint32_t visit(struct solver *solver, uint32_t node, uint32_t parent, uint32_t member)
{
	uint32_t number = (uint32_t)solver->list->count++;

	solver->list->items[number] = (struct ht_dominated){ node, 0, member };
	solver->vertices[number] = (struct vertex){ parent, parent, parent, number };
	solver->numbers[node] = number;
	solver->stack[number] = solver->graph->first_edges.items[node];
	return number;
}

/** Numbers all that @p root leads to. Here `stack` holds the next edge of each vertex. */
static void search_from(struct solver *solver, uint32_t root)
{
	const struct ht_graph *graph = solver->graph;

	for (uint32_t at = visit(solver, root, 0, 0); at;) {
		uint32_t node = solver->list->items[at].node;
		if (solver->stack[at] == graph->first_edges.items[node + 1]) {
			at = solver->vertices[at].parent;
			continue;
		}
		uint32_t index = solver->stack[at]++;
		const struct ht_edge *edge = &graph->edges.items[index];
		if (!ht_graph_holds(graph, node, edge))
			continue;
		if (!solver->numbers[edge->to]) {
			at = visit(solver, edge->to, at, edge->member);
			continue;
		}
		struct vertex *target = &solver->vertices[solver->numbers[edge->to]];
		solver->incoming[index] = (struct incoming){ at, target->incoming };
		target->incoming = index + 1;
	}
}

/** Of the vertices above @p at that are finished, from @p finished on, that with the least semi. */
static uint32_t evaluate(struct solver *solver, uint32_t at, uint32_t finished)
{
	struct vertex *vertices = solver->vertices;
	size_t depth = 0;

	for (uint32_t up = at; vertices[up].ancestor >= finished; up = vertices[up].ancestor)
		solver->stack[depth++] = up;
	while (depth > 0) {
		struct vertex *vertex = &vertices[solver->stack[--depth]];
		const struct vertex *above = &vertices[vertex->ancestor];
		if (vertices[above->least].semi < vertices[vertex->least].semi)
			vertex->least = above->least;
		vertex->ancestor = above->ancestor;
	}
	return vertices[at].least;
}

static void finish(struct solver *solver, uint32_t at)
{
	struct vertex *vertices = solver->vertices;
	struct vertex *vertex = &vertices[at];
	struct vertex *parent = &vertices[vertex->parent];

	for (uint32_t edge = vertex->incoming; edge; edge = solver->incoming[edge - 1].next) {
		uint32_t from = solver->incoming[edge - 1].from;
		uint32_t semi = from <= at ? from : vertices[evaluate(solver, from, at + 1)].semi;
		vertex->semi = HT_MIN(vertex->semi, semi);
	}
	vertex->next_waiting = vertices[vertex->semi].waiting;
	vertices[vertex->semi].waiting = at;
	for (uint32_t next = parent->waiting; next; next = vertices[next].next_waiting) {
		uint32_t least = evaluate(solver, next, at);
		solver->list->items[next].dominator =
			vertices[least].semi < vertices[next].semi ? least : vertex->parent;
	}
	parent->waiting = 0;
}

struct ht_error *ht_dominators_find(const struct ht_graph *graph, struct ht_dominators *ret)
{
	uint32_t count = ht_graph_node_count(graph);
	ht_scoped(solver) solver = {
		graph,
		ret,
		ht_new_array(struct vertex, count + 1),
		ht_new_array(struct incoming, graph->edges.count),
		ht_new_array(uint32_t, count),
		ht_new_array(uint32_t, count + 1),
	};

	if (!solver.vertices || !solver.incoming || !solver.numbers || !solver.stack)
		return &ht_out_of_memory;
	HT_TRY(ht_vector_reserve(ret, count + 1));
	HT_TRY(ht_vector_push(ret, (struct ht_dominated){ HT_NODE_NONE }));
	for (uint32_t root = (uint32_t)graph->blocks.count; root < count; root++)
		search_from(&solver, root);
	for (uint32_t at = (uint32_t)ret->count - 1; at > 0; at--)
		finish(&solver, at);
	for (uint32_t at = 1; at < ret->count; at++) {
		struct ht_dominated *entry = &ret->items[at];
		if (entry->dominator != solver.vertices[at].semi)
			entry->dominator = ret->items[entry->dominator].dominator;
	}
	return NULL;
}
