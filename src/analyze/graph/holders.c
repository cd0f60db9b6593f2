#include "heaptally/analyze/graph/holders.h"

#include "analyze/graph/dominators.h"

/** A row of shared blocks names this many roots, and one more tells that there are others. */
enum { NAMED_ROOTS = 2 };

/** The first roots that lead to a block, by their node plus 1. */
struct sharers {
	uint32_t roots[NAMED_ROOTS + 1];
};

/** What makes a row the same in two images. */
struct key {
	const char *name;
	/** A root's address or pid, or a backtrace. */
	uint64_t number;
	uint32_t parent;
	uint32_t kind;
};

void ht_holders_deinit(struct ht_holders *holders)
{
	ht_vector_for_each(row, holders)
		ht_vector_deinit(&row->series);
	ht_vector_deinit(holders);
	ht_vector_deinit(&holders->order);
	ht_intern_deinit(&holders->keys);
	ht_graph_destroy(ht_take(holders->graph));
	free(ht_take(holders->rows));
}

const char *ht_holder_kind_name(unsigned kind)
{
	static const char *const names[] = {
		[HT_ROOT_GLOBAL] = "global",	   [HT_ROOT_STACK] = "stack",
		[HT_ROOT_REGISTERS] = "registers", [HT_ROOT_OTHER] = "other",
		[HT_HOLDER_SHARED] = "shared",	   [HT_HOLDER_BLOCKS] = "blocks",
	};

	return names[kind];
}

/** Each block is queued once for each of its sharers, so the cost is that of three searches. */
static struct ht_error *find_sharers(const struct ht_graph *graph, struct sharers *sharers)
{
	ht_cleanup_free uint32_t *queue = ht_new_array(uint32_t, graph->blocks.count + 1);

	if (!queue)
		return &ht_out_of_memory;
	for (uint32_t root = (uint32_t)graph->blocks.count; root < ht_graph_node_count(graph);
	     root++) {
		queue[0] = root;
		for (size_t i = 0, count = 1; i < count; i++) {
			ht_edges_for_each(edge, graph, queue[i]) {
				uint32_t *slot = sharers[edge->to].roots;
				const uint32_t *last = slot + NAMED_ROOTS;
				while (slot < last && *slot && *slot != root + 1)
					slot++;
				if (*slot || !ht_graph_holds(graph, queue[i], edge))
					continue;
				*slot = root + 1;
				queue[count++] = edge->to;
			}
		}
	}
	return NULL;
}

/** Finds the row for @p key, or adds one that is like @p row. */
static struct ht_error *find_row(struct ht_holders *holders, struct key key, struct ht_holder row,
				 uint32_t *ret)
{
	HT_TRY(ht_intern_add(&holders->keys, &key, sizeof(key), ret));
	if (*ret < holders->count)
		return NULL;
	row.kind = key.kind;
	row.parent = key.parent;
	row.depth = key.parent == HT_NODE_NONE ? 0 : holders->items[key.parent].depth + 1;
	return ht_vector_push(holders, row);
}

static struct ht_error *row_of_root(struct ht_holders *holders, const struct ht_root *root,
				    uint32_t *ret)
{
	struct key key = { root->name,
			   root->kind == HT_ROOT_STACK ? (uint32_t)root->pid : root->address,
			   HT_NODE_NONE, root->kind };
	struct ht_holder row = { .name = root->name,
				 .type = root->type,
				 .pid = root->pid,
				 .is_task = root->is_task,
				 .address = root->address };

	return find_row(holders, key, row, ret);
}

static struct ht_error *row_of_sharers(struct ht_holders *holders, struct ht_stacks *stacks,
				       const uint32_t *roots, uint32_t *ret)
{
	ht_scoped(ht_buffer) text = { 0 };

	ht_buffer_printf(&text, roots[NAMED_ROOTS] ? "%s, %s and others" : "%s and %s",
			 ht_graph_root(holders->graph, roots[0] - 1)->name,
			 ht_graph_root(holders->graph, roots[1] - 1)->name);
	HT_TRY(ht_buffer_check(&text));
	const char *name = ht_intern_text(&stacks->strings, text.items, text.count);
	if (!name)
		return &ht_out_of_memory;
	return find_row(holders, (struct key){ name, 0, HT_NODE_NONE, HT_HOLDER_SHARED },
			(struct ht_holder){ .name = name, .pid = HT_PID_UNKNOWN }, ret);
}

/** A block joins a row of its kind above it, which folds lists and trees; else it goes below. */
static struct ht_error *row_of_block(struct ht_holders *holders, const struct ht_node *block,
				     uint32_t above, uint32_t *ret)
{
	uint32_t stack = block->type ? HT_STACK_EMPTY : block->stack;

	for (*ret = above; holders->items[*ret].depth; *ret = holders->items[*ret].parent) {
		if (holders->items[*ret].type == block->type && holders->items[*ret].stack == stack)
			return NULL;
	}
	if (holders->items[above].depth == HT_HOLDERS_MAX_DEPTH)
		above = holders->items[above].parent;
	return find_row(
		holders, (struct key){ block->type, stack, above, HT_HOLDER_BLOCKS },
		(struct ht_holder){ .type = block->type, .pid = HT_PID_UNKNOWN, .stack = stack },
		ret);
}

static struct ht_error *add_block(struct ht_holders *holders, const struct ht_dominated *entry,
				  uint32_t above)
{
	const struct ht_node *block = &holders->graph->blocks.items[entry->node];

	HT_TRY(row_of_block(holders, block, above, &holders->rows[entry->node]));
	struct ht_holder *row = &holders->items[holders->rows[entry->node]];
	if (row->own.count == 0) {
		row->name = holders->graph->members.items[entry->member];
		row->address = block->address;
	}
	row->guessed |= block->basis > HT_BASIS_POINTER;
	ht_amount_add(&row->own, (struct ht_amount){ 1, block->size_bytes });
	return NULL;
}

static struct ht_error *place_nodes(struct ht_holders *holders, struct ht_stacks *stacks)
{
	const struct ht_graph *graph = holders->graph;
	ht_cleanup_free struct ht_dominators tree = { 0 };
	ht_cleanup_free struct sharers *sharers = ht_new_array(struct sharers, graph->blocks.count);

	if (!sharers)
		return &ht_out_of_memory;
	HT_TRY(ht_dominators_find(graph, &tree));
	HT_TRY(find_sharers(graph, sharers));
	for (size_t i = 1; i < tree.count; i++) {
		const struct ht_dominated *entry = &tree.items[i];
		const struct ht_root *root = ht_graph_root(graph, entry->node);
		uint32_t above = 0;
		if (root) {
			HT_TRY(row_of_root(holders, root, &holders->rows[entry->node]));
			continue;
		}
		if (entry->dominator)
			above = holders->rows[tree.items[entry->dominator].node];
		else
			HT_TRY(row_of_sharers(holders, stacks, sharers[entry->node].roots, &above));
		HT_TRY(add_block(holders, entry, above));
	}
	return NULL;
}

static struct ht_error *sum_rows(struct ht_holders *holders)
{
	for (size_t i = holders->count; i-- > 0;) {
		struct ht_holder *row = &holders->items[i];
		ht_amount_add(&row->retained, row->own);
		if (holders->images == 0)
			row->at_first = row->retained;
		if (row->depth) {
			ht_amount_add(&holders->items[row->parent].retained, row->retained);
			continue;
		}
		while (row->series.count < holders->images)
			HT_TRY(ht_vector_push(&row->series, 0));
		HT_TRY(ht_vector_push(&row->series, (double)row->retained.weight));
	}
	holders->images++;
	return NULL;
}

struct ht_error *ht_holders_offer(void *holders, const struct ht_run *run,
				  struct ht_snapshot *snapshot)
{
	struct ht_holders *self = holders;

	if (!snapshot->graph)
		return NULL;
	ht_graph_destroy(self->graph);
	self->graph = ht_graph_share(snapshot->graph);
	free(self->rows);
	self->rows = ht_new_array(uint32_t, ht_graph_node_count(self->graph));
	if (!self->rows)
		return &ht_out_of_memory;
	for (uint32_t node = 0; node < ht_graph_node_count(self->graph); node++)
		self->rows[node] = HT_NODE_NONE;
	ht_vector_for_each(row, self) {
		row->own = row->retained = (struct ht_amount){ 0 };
		row->guessed = false;
	}
	HT_TRY(place_nodes(self, run->stacks));
	return sum_rows(self);
}

/** Puts a row before all below it, and the larger of two siblings first. */
static int compare_rows(const void *left, const void *right, void *context)
{
	const struct ht_holder *rows = context;
	const struct ht_holder *a = &rows[*(const uint32_t *)left];
	const struct ht_holder *b = &rows[*(const uint32_t *)right];
	int by_depth = HT_COMPARE(a->depth, b->depth);

	while (a->depth != b->depth || a->parent != b->parent) {
		if (a->depth < b->depth)
			b = &rows[b->parent];
		else
			a = &rows[a->parent];
	}
	return HT_COMPARE(b->retained.weight, a->retained.weight) ?: HT_COMPARE(a, b) ?: by_depth;
}

struct ht_error *ht_holders_finish(struct ht_holders *holders, struct ht_stacks *stacks,
				   const struct ht_wrappers *wrappers)
{
	for (uint32_t i = 0; i < holders->count; i++) {
		const struct ht_holder *row = &holders->items[i];
		if (!row->retained.count && !row->at_first.count)
			continue;
		HT_TRY(ht_vector_push(&holders->order, i));
		HT_TRY(ht_stacks_want(stacks, row->stack));
	}
	HT_TRY(ht_stacks_name(stacks));
	ht_vector_for_each(row, holders)
		row->site = ht_site_find(stacks, wrappers, row->stack);
	if (holders->order.count)
		qsort_r(holders->order.items, holders->order.count, sizeof(uint32_t), compare_rows,
			holders->items);
	return NULL;
}
