/* The ranking by function and the call tree, on a heap's profile. */
#include "support/unit.h"

#include <inttypes.h>

#include "heaptally/analyze/calltree.h"
#include "heaptally/base/buffer.h"
#include "support/named_stack.h"

struct heap {
	struct ht_stacks *stacks;
	struct ht_profile *profile;
	struct ht_functions functions;
};

static void heap_deinit(struct heap *heap)
{
	ht_functions_deinit(&heap->functions);
	ht_profile_destroy(heap->profile);
	ht_stacks_destroy(heap->stacks);
}

/** 1,000 bytes in all. */
static void fill(struct heap *heap)
{
	static const struct {
		const char *stack;
		int32_t pid;
		struct ht_amount amount;
	} shares[] = {
		{ "malloc parse main", 1, { 2, 400 } },
		{ "malloc parse main", 2, { 1, 100 } },
		{ "malloc grow+push main", 1, { 3, 300 } },
		{ "calloc walk walk walk main", 1, { 1, 150 } },
		{ NULL, 2, { 5, 50 } },
	};

	assert_ok(ht_stacks_create(&heap->stacks));
	assert_ok(ht_profile_create(heap->stacks, HT_UNIT_BYTES, &heap->profile));
	for (size_t i = 0; i < HT_COUNT_OF(shares); i++) {
		uint32_t stack = shares[i].stack ? add_named_stack(heap->stacks, shares[i].stack) :
						   HT_STACK_EMPTY;
		uint32_t label = 0;
		assert_ok(ht_profile_label(heap->profile, (struct ht_label){ shares[i].pid },
					   &label));
		assert_ok(ht_profile_add(heap->profile, stack, label, shares[i].amount));
	}
	struct ht_recording recording = { .stacks = heap->stacks, .profile = heap->profile };
	assert_ok(ht_functions_rank(&recording, &heap->functions));
}

static void functions_rank_by_their_own_bytes_and_count_a_block_once(void **state)
{
	ht_scoped(heap) heap = { 0 };
	ht_scoped(ht_buffer) text = { 0 };

	(void)state;
	fill(&heap);
	ht_vector_for_each(function, &heap.functions)
		ht_buffer_printf(&text, "%s %" PRIu64 "/%" PRIu64 "; ", function->name ?: "?",
				 function->self.weight, function->total.weight);
	assert_string_equal(ht_buffer_text(&text),
			    "malloc 800/800; calloc 150/150; ? 50/50; "
			    "main 0/950; parse 0/500; push 0/300; walk 0/150; ");
}

static void trees_divide_a_functions_blocks(void **state)
{
	enum { MALLOC, CALLOC, UNKNOWN, MAIN, PARSE };
	// A node is "depth name blocks/bytes".
	static const struct {
		uint32_t function;
		enum ht_tree_direction direction;
		struct ht_tree_limits limits;
		const char *nodes;
	} rows[] = {
		{ MALLOC,
		  HT_TREE_CALLERS,
		  { 0 },
		  "0 parse 3/500; 1 main 3/500; 0 grow 3/300; 1 push 3/300; 2 main 3/300; " },
		{ MALLOC, HT_TREE_CALLERS, { .depth = 1 }, "0 parse 3/500; 0 grow 3/300; " },
		{ CALLOC, HT_TREE_SELF_CALLERS, { 0 }, "0 walk 1/150; 1 main 1/150; " },
		{ PARSE, HT_TREE_SELF_CALLERS, { 0 }, "" },
		{ MAIN,
		  HT_TREE_CALLEES,
		  { .min_percent = 20 },
		  "0 parse 3/500; 1 malloc 3/500; 0 push 3/300; 1 grow 3/300; 2 malloc 3/300; " },
		{ UNKNOWN, HT_TREE_CALLERS, { 0 }, "" },
	};
	ht_scoped(heap) heap = { 0 };

	(void)state;
	fill(&heap);
	for (size_t i = 0; i < HT_COUNT_OF(rows); i++) {
		ht_owned(ht_call_trees) *trees = NULL;
		ht_cleanup_free struct ht_call_tree tree = { 0 };
		ht_scoped(ht_buffer) text = { 0 };

		assert_ok(ht_call_trees_create(heap.profile, &heap.functions, rows[i].limits,
					       &trees));
		assert_ok(ht_call_tree_grow(trees, rows[i].function, rows[i].direction, &tree));
		ht_vector_for_each(node, &tree)
			ht_buffer_printf(&text, "%u %s %" PRIu64 "/%" PRIu64 "; ", node->depth,
					 node->name, node->amount.count, node->amount.weight);
		assert_string_equal(ht_buffer_text(&text), rows[i].nodes);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(functions_rank_by_their_own_bytes_and_count_a_block_once),
		cmocka_unit_test(trees_divide_a_functions_blocks),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
