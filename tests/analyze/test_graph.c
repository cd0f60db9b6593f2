/* Reachability, lost structures and holders, on graphs that are written out as text. */
#include "support/unit.h"

#include <string.h>

#include "analyze/graph/dominators.h"
#include "heaptally/analyze/graph/holders.h"
#include "heaptally/analyze/graph/lost.h"

enum { BLOCK_BYTES = 16, ROOTS = 3 };

static struct ht_graph *graph_with_nodes(uint32_t blocks)
{
	static const char *const names[ROOTS] = { "A", "B", "C" };
	struct ht_graph *graph = NULL;

	assert_ok(ht_graph_create(&graph));
	for (uint64_t i = 0; i < blocks; i++)
		assert_ok(ht_vector_push(&graph->blocks,
					 (struct ht_node){ 0x1000 + i * BLOCK_BYTES, BLOCK_BYTES,
							   BLOCK_BYTES, .pid = HT_PID_UNKNOWN }));
	for (size_t i = 0; i < ROOTS; i++)
		assert_ok(ht_vector_push(&graph->roots, (struct ht_root){ HT_ROOT_GLOBAL, names[i],
									  .pid = HT_PID_UNKNOWN }));
	return graph;
}

/** "A>0 0~1": the root A points to block 0, and that into the middle of block 1. */
static struct ht_graph *parse(uint32_t blocks, const char *edges)
{
	struct ht_graph *graph = graph_with_nodes(blocks);

	for (uint32_t node = 0; node < blocks + ROOTS; node++) {
		uint32_t name = node < blocks ? '0' + node : 'A' + node - blocks;
		for (size_t i = 0; i < strlen(edges); i += strlen("A>0 ")) {
			struct ht_edge edge = { (uint32_t)edges[i + 2] - '0',
						.interior = edges[i + 1] == '~' };
			if ((uint32_t)edges[i] == name)
				assert_ok(ht_vector_push(&graph->edges, edge));
		}
		assert_ok(ht_graph_end_node(graph));
	}
	assert_ok(ht_graph_mark(graph));
	return graph;
}

static void blocks_are_held_interior_or_lost(void **state)
{
	ht_owned(ht_graph) *graph = parse(7, "A>0 0>1 1~2 2>3 3>1 4>0 4>5 5>4 6>6");

	(void)state;
	for (size_t i = 0; i < 7; i++)
		assert_int_equal("lih"[graph->reach[i]], "hhiilll"[i]);
}

static void a_stack_holds_only_what_no_global_does(void **state)
{
	ht_owned(ht_graph) *graph = parse(4, "A>0 0>1 B>1 B>2 C>2 C>3");
	ht_scoped(ht_buffer) holding = { 0 };

	(void)state;
	graph->roots.items[1].kind = HT_ROOT_STACK;
	graph->roots.items[2].kind = HT_ROOT_REGISTERS;
	assert_ok(ht_graph_mark(graph));
	assert_int_equal(ht_graph_amount(graph, HT_REACH_HELD).count, 4);
	for (uint32_t node = 4; node < 4 + ROOTS; node++) {
		ht_edges_for_each(edge, graph, node) {
			if (ht_graph_holds(graph, node, edge))
				ht_buffer_printf(&holding, "%s>%d ",
						 ht_graph_root(graph, node)->name, (int)edge->to);
		}
	}
	assert_string_equal(ht_buffer_text(&holding), "A>0 B>2 C>3 ");
}

static void a_structure_is_one_finding_from_its_head(void **state)
{
	static const struct {
		const char *edges;
		size_t structures;
		enum ht_shape shape;
		uint32_t head;
	} rows[] = {
		{ "", 4, HT_SHAPE_SINGLE, 0 },
		{ "3>2 2>1 1>0", 1, HT_SHAPE_LIST, 3 },
		{ "1>3 3>0 0>2", 1, HT_SHAPE_LIST, 1 },
		{ "2>0 2>1 1>3", 1, HT_SHAPE_TREE, 2 },
		{ "0>1 1>2 2>3 3>0", 1, HT_SHAPE_CYCLE, 0 },
		{ "0>1 2>3 3>2 3~0", 1, HT_SHAPE_CYCLE, 2 },
		{ "1>0 3>2", 2, HT_SHAPE_LIST, 1 },
	};
	ht_owned(ht_stacks) *stacks = NULL;

	(void)state;
	assert_ok(ht_stacks_create(&stacks));
	for (size_t i = 0; i < HT_COUNT_OF(rows); i++) {
		ht_owned(ht_graph) *graph = parse(4, rows[i].edges);
		ht_scoped(ht_lost_findings) lost = { 0 };
		assert_ok(ht_lost_find(graph, stacks, &(struct ht_wrappers){ 0 }, &lost));
		assert_int_equal(lost.count, 1);
		assert_int_equal(lost.proven.weight, 4 * BLOCK_BYTES);
		assert_int_equal(lost.items->structures, rows[i].structures);
		assert_int_equal(lost.items->shape, rows[i].shape);
		assert_int_equal(lost.items->blocks[0], rows[i].head);
	}
}

static void a_list_and_a_cycle_of_one_type_stay_apart(void **state)
{
	ht_owned(ht_stacks) *stacks = NULL;
	ht_owned(ht_graph) *graph = parse(5, "0>1 1>2 3>4 4>3");
	ht_scoped(ht_lost_findings) lost = { 0 };

	(void)state;
	assert_ok(ht_stacks_create(&stacks));
	assert_ok(ht_lost_find(graph, stacks, &(struct ht_wrappers){ 0 }, &lost));
	assert_int_equal(lost.count, 2);
	assert_int_equal(lost.items[0].shape, HT_SHAPE_LIST);
	assert_int_equal(lost.items[1].shape, HT_SHAPE_CYCLE);
}

static void odd_sizes_are_listed_together_but_for_the_largest(void **state)
{
	ht_owned(ht_stacks) *stacks = NULL;
	ht_owned(ht_graph) *graph = parse(9, "");
	ht_scoped(ht_lost_findings) lost = { 0 };

	(void)state;
	for (size_t i = 0; i < 9; i++)
		graph->blocks.items[i].size_bytes = i == 4 ? 4096 : 16 + 8 * i;
	assert_ok(ht_stacks_create(&stacks));
	assert_ok(ht_lost_find(graph, stacks, &(struct ht_wrappers){ 0 }, &lost));
	assert_int_equal(lost.count, 2);
	assert_int_equal(lost.items[0].amount.weight, 4096);
	assert_int_equal(lost.items[1].amount.count, 8);
}

static void copies_of_one_call_make_one_finding(void **state)
{
	static const uint32_t lines[] = { 10, 10, 11 };
	ht_owned(ht_stacks) *stacks = NULL;
	ht_owned(ht_graph) *graph = parse(3, "");
	ht_scoped(ht_lost_findings) lost = { 0 };

	(void)state;
	assert_ok(ht_stacks_create(&stacks));
	for (size_t i = 0; i < 3; i++) {
		struct ht_frame frame = { "create", "main.c", lines[i] };
		struct ht_location call = { .address = 0x100 + i,
					    .frames = &frame,
					    .frame_count = 1 };
		uint32_t location = 0;
		assert_ok(ht_stacks_add_named(stacks, &call, &location));
		assert_ok(ht_stacks_add(stacks, &location, 1, &graph->blocks.items[i].stack));
	}
	assert_int_not_equal(graph->blocks.items[0].stack, graph->blocks.items[1].stack);
	assert_ok(ht_lost_find(graph, stacks, &(struct ht_wrappers){ 0 }, &lost));
	assert_int_equal(lost.count, 2);
	assert_int_equal(lost.items[0].amount.count, 2);
}

static void nothing_is_proven_if_memory_is_missing(void **state)
{
	ht_owned(ht_stacks) *stacks = NULL;
	ht_owned(ht_graph) *graph = parse(3, "A>0 A~1");
	ht_scoped(ht_lost_findings) lost = { 0 };

	(void)state;
	graph->unseen = "a global";
	assert_ok(ht_stacks_create(&stacks));
	assert_ok(ht_lost_find(graph, stacks, &(struct ht_wrappers){ 0 }, &lost));
	assert_int_equal(lost.proven_count, 0);
	assert_int_equal(lost.possible.count, 2);
}

static struct ht_graph *random_graph(uint32_t blocks, uint64_t *seed)
{
	struct ht_graph *graph = graph_with_nodes(blocks);

	for (uint32_t node = 0; node < blocks + ROOTS; node++) {
		do {
			*seed = *seed * 6364136223846793005U + 1442695040888963407U;
			assert_ok(ht_vector_push(&graph->edges,
						 (struct ht_edge){ (*seed >> 40) % blocks }));
		} while (*seed >> 63);
		assert_ok(ht_graph_end_node(graph));
	}
	assert_ok(ht_graph_mark(graph));
	return graph;
}

/** A bit for each block that the roots lead to if @p removed is not followed. */
static uint64_t reached_without(const struct ht_graph *graph, uint32_t removed)
{
	uint64_t reached = ~UINT64_C(0) << graph->blocks.count;

	for (uint64_t before = 0; before != reached;) {
		before = reached;
		for (uint32_t node = 0; node < ht_graph_node_count(graph); node++) {
			ht_edges_for_each(edge, graph, node)
				reached |= (reached >> node & (node != removed)) << edge->to;
		}
	}
	return reached;
}

static void a_dominator_is_what_a_block_would_be_lost_without(void **state)
{
	uint64_t seed = 1;

	(void)state;
	for (uint32_t trial = 0; trial < 300; trial++) {
		ht_owned(ht_graph) *graph = random_graph(2 + trial % 40, &seed);
		ht_cleanup_free struct ht_dominators tree = { 0 };
		assert_ok(ht_dominators_find(graph, &tree));
		for (uint32_t above = 1; above < tree.count; above++) {
			uint64_t reached = reached_without(graph, tree.items[above].node);
			for (uint32_t below = 1; below < tree.count; below++) {
				uint32_t up = tree.items[below].dominator;
				while (up && up != above)
					up = tree.items[up].dominator;
				assert_int_equal(up == 0, reached >> tree.items[below].node & 1);
			}
		}
	}
}

static void offer(struct ht_holders *holders, struct ht_stacks *stacks, struct ht_graph *graph)
{
	ht_scoped(ht_snapshot) snapshot = { .graph = graph };

	assert_ok(ht_holders_offer(holders, &(struct ht_run){ .stacks = stacks }, &snapshot));
}

static void holders_retain_share_and_grow(void **state)
{
	ht_owned(ht_stacks) *stacks = NULL;
	ht_scoped(ht_holders) holders = { 0 };
	ht_scoped(ht_buffer) text = { 0 };

	(void)state;
	assert_ok(ht_stacks_create(&stacks));
	offer(&holders, stacks, parse(3, "A>0 B>1 C>2"));
	offer(&holders, stacks, parse(7, "B>0 0>1 1>2 C~1 A>3 C>4 3>4 4>3 A>5"));
	assert_ok(ht_holders_finish(&holders, stacks, &(struct ht_wrappers){ 0 }));
	ht_vector_for_each(index, &holders.order) {
		const struct ht_holder *row = &holders.items[*index];
		ht_buffer_printf(&text, "%s %d>%d; ", row->name ?: "-", (int)row->at_first.count,
				 (int)row->retained.count);
	}
	assert_string_equal(ht_buffer_text(&text),
			    "B 1>3; - 1>3; A and C 0>2; - 0>2; A 1>1; - 1>1; C 1>0; - 1>0; ");
}

static void a_long_list_needs_no_deep_stack(void **state)
{
	enum { LENGTH = 200000 };
	struct ht_graph *graph = graph_with_nodes(LENGTH);
	ht_owned(ht_stacks) *stacks = NULL;
	ht_scoped(ht_holders) holders = { 0 };
	ht_cleanup_free struct ht_path path = { 0 };

	(void)state;
	assert_ok(ht_stacks_create(&stacks));
	for (uint32_t node = 0; node < LENGTH + ROOTS; node++) {
		if (node <= LENGTH)
			assert_ok(ht_vector_push(&graph->edges,
						 (struct ht_edge){ node ? node - 1 : LENGTH - 1 }));
		assert_ok(ht_graph_end_node(graph));
	}
	assert_ok(ht_graph_mark(graph));
	assert_ok(ht_path_find(graph, 0x1004, &path));
	assert_int_equal(path.count, LENGTH + 1);
	offer(&holders, stacks, graph);
	assert_int_equal(holders.items[0].retained.count, LENGTH);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(blocks_are_held_interior_or_lost),
		cmocka_unit_test(a_stack_holds_only_what_no_global_does),
		cmocka_unit_test(a_structure_is_one_finding_from_its_head),
		cmocka_unit_test(a_list_and_a_cycle_of_one_type_stay_apart),
		cmocka_unit_test(odd_sizes_are_listed_together_but_for_the_largest),
		cmocka_unit_test(copies_of_one_call_make_one_finding),
		cmocka_unit_test(nothing_is_proven_if_memory_is_missing),
		cmocka_unit_test(a_dominator_is_what_a_block_would_be_lost_without),
		cmocka_unit_test(holders_retain_share_and_grow),
		cmocka_unit_test(a_long_list_needs_no_deep_stack),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
