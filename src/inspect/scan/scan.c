#include <inttypes.h>

#include "heaptally/base/number.h"
#include "inspect/scan/state.h"

static void ht_scan_deinit(struct ht_scan *scan)
{
	ht_graph_destroy(scan->graph);
	free(scan->payloads);
	free(scan->chunks);
	free(scan->buckets);
	ht_vector_deinit(&scan->candidates);
	ht_vector_deinit(&scan->stacks);
	ht_vector_deinit(&scan->task_blocks);
	ht_vector_deinit(&scan->gaps);
	ht_vector_deinit(&scan->node_types);
	ht_vector_deinit(&scan->slots);
	ht_index_deinit(&scan->slot_index);
	ht_intern_deinit(&scan->member_ids);
	ht_vector_deinit(&scan->block_names);
	ht_buffer_deinit(&scan->text);
}

/** Drops the edges that no type has confirmed. */
static void drop_doubtful_edges(struct ht_graph *graph)
{
	uint32_t kept = 0;

	for (uint32_t node = 0, next = 0; node < ht_graph_node_count(graph); node++) {
		for (; next < graph->first_edges.items[node + 1]; next++) {
			if (graph->edges.items[next].member != HT_MEMBER_DOUBTFUL)
				graph->edges.items[kept++] = graph->edges.items[next];
		}
		graph->first_edges.items[node + 1] = kept;
	}
	graph->edges.count = kept;
}

/**
 * The scheduler's lists point to every task, so no task would retain anything. Their pointers are
 * made to count as interior ones, which hold nothing that is properly held.
 */
static struct ht_error *give_tasks_their_blocks(struct ht_scan *scan)
{
	struct ht_graph *graph = scan->graph;
	ht_cleanup_free bool *is_own = ht_new_array(bool, graph->blocks.count);

	if (!is_own)
		return &ht_out_of_memory;
	ht_vector_for_each(own, &scan->task_blocks) {
		struct ht_node *block = &graph->blocks.items[own->block];
		is_own[own->block] = true;
		if (!own->is_stack && block->basis == HT_BASIS_POINTER)
			continue;
		ht_buffer_add_text(&scan->text,
				   own->is_stack ? "task stack" : "task control block");
		HT_TRY(ht_scan_keep_text(scan, &block->type));
		block->basis = HT_BASIS_POINTER;
	}
	ht_vector_for_each(edge, &graph->edges)
		edge->interior |= is_own[edge->to];
	ht_vector_for_each(own, &scan->task_blocks) {
		ht_edges_for_each(edge, graph, own->root)
			edge->interior &= edge->to != own->block;
	}
	return NULL;
}

/** Why the list of live blocks may itself be wrong, as a clause; else NULL. */
static const char *doubt_about(const struct ht_walk *walk, bool has_registers)
{
	const char *half_changed = "the allocator was in the middle of changing the heap";

	// A whole heap can be judged during a call, if the block at hand is seen in a register.
	if (walk->busy && !has_registers)
		return half_changed;
	ht_vector_for_each(problem, &walk->problems) {
		if (problem->kind != HT_PROBLEM_DANGLING)
			return walk->busy ? half_changed :
					    "the heap is damaged ('heaptally verify' tells how)";
	}
	ht_vector_for_each(heap, &walk->heaps) {
		if (walk->busy && heap->doubt)
			return half_changed;
		if (heap->has_gaps)
			return "a part of the heap was not found";
	}
	return NULL;
}

/** Missing bytes of a lost block do not matter, as its pointers hold nothing. */
static struct ht_error *describe_unseen(struct ht_scan *scan)
{
	struct ht_graph *graph = scan->graph;
	uint64_t lowest = UINT64_MAX;
	uint64_t highest = 0;
	uint64_t bytes = 0;

	ht_vector_for_each(gap, &scan->gaps) {
		if (gap->node < graph->blocks.count && graph->reach[gap->node] == HT_REACH_LOST)
			continue;
		lowest = HT_MIN(lowest, gap->range.start);
		highest = HT_MAX(highest, gap->range.end);
		bytes += gap->range.end - gap->range.start;
	}
	if (bytes == 0) {
		graph->unseen = doubt_about(scan->walk, graph->has_registers);
		return NULL;
	}
	graph->unseen = ht_arena_printf(&graph->arena,
					"the image lacks %s bytes that may hold pointers, between "
					"0x%" PRIx64 " and 0x%" PRIx64,
					ht_grouped((int64_t)HT_MIN(bytes, INT64_MAX)).text, lowest,
					highest);
	return graph->unseen ? NULL : &ht_out_of_memory;
}

struct ht_error *ht_scan_pointers(const struct ht_inspect_input *input, const struct ht_walk *walk,
				  struct ht_snapshot *snapshot)
{
	ht_scoped(ht_scan) scan = { input, walk };

	HT_TRY(ht_program_types(input->program, &scan.types));
	ht_vector_for_each(image, &input->program->images) {
		if (image->elf->data.count == 0)
			HT_TRY(ht_elf_read_data_symbols(image->elf));
	}
	HT_TRY(ht_graph_create(&scan.graph));
	scan.graph->dump = snapshot->dump.index;
	scan.graph->has_registers = input->register_count > 0;
	HT_TRY(ht_scan_list_blocks(&scan, snapshot));
	HT_TRY(ht_scan_nodes(&scan));
	HT_TRY(ht_scan_follow_types(&scan));
	drop_doubtful_edges(scan.graph);
	HT_TRY(give_tasks_their_blocks(&scan));
	HT_TRY(ht_graph_mark(scan.graph));
	HT_TRY(describe_unseen(&scan));
	HT_TRY(ht_scan_guess(&scan));
	HT_TRY(ht_types_error(scan.types));
	snapshot->graph = ht_take(scan.graph);
	return NULL;
}
