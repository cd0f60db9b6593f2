#include "heaptally/analyze/calltree.h"

#include <string.h>

#include "heaptally/base/buffer.h"
#include "heaptally/base/number.h"
#include "heaptally/base/text.h"

struct ht_call_trees {
	const struct ht_profile *profile;
	const struct ht_functions *functions;
	struct ht_tree_limits limits;
	/** One for each name and image, inlined or not, without an amount. */
	HT_VECTOR(struct ht_call_node) nodes;
	/** A location's frames have the nodes from frame_nodes[first_frame[location]] on. */
	HT_VECTOR(uint32_t) frame_nodes;
	size_t *first_frame;
	/** The shares that pass through a function are those from shares[first_share[function]]. */
	uint32_t *shares;
	size_t *first_share;
};

/** A place in one share's stack. */
struct cursor {
	uint32_t node;
	uint32_t share;
	uint32_t level;
	uint32_t frame;
};

/** The cursors that stand at one node. */
struct branch {
	const struct ht_call_node *node;
	struct cursor *cursors;
	size_t count;
	struct ht_amount amount;
};

static struct ht_error *add_frame(struct ht_call_trees *trees, struct ht_intern *ids,
				  struct ht_buffer *key, uint32_t image,
				  const struct ht_frame *frame)
{
	uint32_t id = 0;

	ht_buffer_clear(key);
	ht_buffer_add(key, &image, sizeof(image));
	ht_buffer_add(key, &frame->inlined, sizeof(frame->inlined));
	ht_buffer_add_text(key, frame->function ? frame->function : "");
	HT_TRY(ht_buffer_check(key));
	HT_TRY(ht_intern_add(ids, key->items, key->count, &id));
	if (id == trees->nodes.count) {
		const char *dso = ht_image_name(&trees->profile->stacks->images.items[image]);
		struct ht_call_node node = { .name = frame->function,
					     .dso = dso,
					     .inlined = frame->inlined };
		HT_TRY(ht_vector_push(&trees->nodes, node));
	}
	return ht_vector_push(&trees->frame_nodes, id);
}

static struct ht_error *index_frames(struct ht_call_trees *trees)
{
	const struct ht_stacks *stacks = trees->profile->stacks;
	ht_scoped(ht_intern) ids = { 0 };
	ht_scoped(ht_buffer) key = { 0 };

	trees->first_frame = ht_new_array(size_t, stacks->locations.count);
	if (!trees->first_frame)
		return &ht_out_of_memory;
	for (size_t i = 0; i < stacks->locations.count; i++) {
		const struct ht_location *location = &stacks->locations.items[i];
		trees->first_frame[i] = trees->frame_nodes.count;
		for (uint32_t j = 0; j < location->frame_count; j++)
			HT_TRY(add_frame(trees, &ids, &key, location->image, &location->frames[j]));
	}
	return NULL;
}

static struct ht_stack stack_of(const struct ht_call_trees *trees, uint32_t share)
{
	return ht_stacks_get(trees->profile->stacks, trees->profile->shares.items[share].stack);
}

/** The first pass counts each function's shares in first_share. The second fills in shares. */
static void pass_over_shares(struct ht_call_trees *trees, uint32_t *last_share)
{
	memset(last_share, 0xff, trees->functions->count * sizeof(*last_share));
	for (uint32_t share = 0; share < trees->profile->shares.count; share++) {
		struct ht_stack stack = stack_of(trees, share);
		for (size_t i = 0; i < stack.depth; i++) {
			uint32_t function = trees->functions->of_location[stack.locations[i]];
			if (last_share[function] == share)
				continue;
			last_share[function] = share;
			if (trees->shares)
				trees->shares[--trees->first_share[function]] = share;
			else
				trees->first_share[function]++;
		}
	}
}

static struct ht_error *index_shares(struct ht_call_trees *trees)
{
	size_t count = trees->functions->count;
	ht_cleanup_free uint32_t *last_share = ht_new_array(uint32_t, count);

	trees->first_share = ht_new_array(size_t, count + 1);
	if (!last_share || !trees->first_share)
		return &ht_out_of_memory;
	pass_over_shares(trees, last_share);
	for (size_t i = 1; i <= count; i++)
		trees->first_share[i] += trees->first_share[i - 1];
	trees->shares = ht_new_array(uint32_t, trees->first_share[count]);
	if (!trees->shares)
		return &ht_out_of_memory;
	pass_over_shares(trees, last_share);
	return NULL;
}

struct ht_error *ht_call_trees_create(const struct ht_profile *profile,
				      const struct ht_functions *functions,
				      struct ht_tree_limits limits, struct ht_call_trees **ret)
{
	ht_owned(ht_call_trees) *trees = calloc(1, sizeof(*trees));
	if (!trees)
		return &ht_out_of_memory;

	trees->profile = profile;
	trees->functions = functions;
	trees->limits = limits;
	if (limits.depth == 0 || limits.depth > HT_TREE_MOST_LEVELS)
		trees->limits.depth = HT_TREE_MOST_LEVELS;
	HT_TRY(index_frames(trees));
	HT_TRY(index_shares(trees));
	*ret = ht_take(trees);
	return NULL;
}

void ht_call_trees_destroy(struct ht_call_trees *trees)
{
	if (!trees)
		return;
	ht_vector_deinit(&trees->nodes);
	ht_vector_deinit(&trees->frame_nodes);
	free(trees->first_frame);
	free(trees->shares);
	free(trees->first_share);
	free(trees);
}

static uint32_t last_frame(const struct ht_call_trees *trees, uint32_t location)
{
	return trees->profile->stacks->locations.items[location].frame_count - 1;
}

static uint32_t node_at(const struct ht_call_trees *trees, struct ht_stack stack,
			const struct cursor *cursor)
{
	size_t first = trees->first_frame[stack.locations[cursor->level]];

	return trees->frame_nodes.items[first + cursor->frame];
}

static bool step(const struct ht_call_trees *trees, struct ht_stack stack,
		 enum ht_tree_direction direction, struct cursor *cursor)
{
	if (direction != HT_TREE_CALLEES) {
		if (cursor->frame++ < last_frame(trees, stack.locations[cursor->level]))
			return true;
		cursor->frame = 0;
		return ++cursor->level < stack.depth;
	}
	if (cursor->frame-- > 0)
		return true;
	if (cursor->level-- == 0)
		return false;
	cursor->frame = last_frame(trees, stack.locations[cursor->level]);
	return true;
}

/** Moves on to the next frame of another node; false at the end of the stack. */
static bool advance(const struct ht_call_trees *trees, enum ht_tree_direction direction,
		    struct cursor *cursor)
{
	struct ht_stack stack = stack_of(trees, cursor->share);
	uint32_t left = cursor->node;

	while (cursor->node == left) {
		if (!step(trees, stack, direction, cursor))
			return false;
		cursor->node = node_at(trees, stack, cursor);
	}
	return true;
}

static int compare_cursors(const void *a, const void *b)
{
	return HT_COMPARE(((const struct cursor *)a)->node, ((const struct cursor *)b)->node);
}

static int compare_branches(const void *left, const void *right)
{
	const struct branch *a = left;
	const struct branch *b = right;
	int order = HT_COMPARE(b->amount.weight, a->amount.weight);

	if (!order)
		order = ht_text_compare(a->node->name, b->node->name);
	return order ? order : HT_COMPARE(a->node, b->node);
}

/** Adds to @p tree the nodes that follow the cursors' own. Uses the cursors up. */
static struct ht_error *grow_level(struct ht_call_tree *tree, const struct ht_call_trees *trees,
				   enum ht_tree_direction direction, struct cursor *cursors,
				   size_t count, unsigned depth)
{
	const struct ht_profile *profile = trees->profile;
	ht_scoped_vector(struct branch) branches = { 0 };
	size_t left = 0;

	for (size_t i = 0; i < count && depth < trees->limits.depth; i++) {
		if (advance(trees, direction, &cursors[i]))
			cursors[left++] = cursors[i];
	}
	ht_sort(cursors, left, sizeof(*cursors), compare_cursors);
	for (size_t i = 0; i < left;) {
		struct branch branch = { .node = &trees->nodes.items[cursors[i].node],
					 .cursors = &cursors[i] };
		for (; i < left && cursors[i].node == branch.cursors->node; i++, branch.count++)
			ht_amount_add(&branch.amount,
				      profile->shares.items[cursors[i].share].amount);
		if (ht_percent((double)branch.amount.weight, (double)profile->total.weight) >=
		    trees->limits.min_percent)
			HT_TRY(ht_vector_push(&branches, branch));
	}

	ht_vector_sort(&branches, compare_branches);
	ht_vector_for_each(branch, &branches) {
		struct ht_call_node node = *branch->node;
		node.depth = depth;
		node.amount = branch->amount;
		HT_TRY(ht_vector_push(tree, node));
		HT_TRY(grow_level(tree, trees, direction, branch->cursors, branch->count,
				  depth + 1));
	}
	return NULL;
}

/** Where a function recurs, starts from the call that leaves the most of the stack to walk. */
static struct cursor start_at(const struct ht_call_trees *trees, uint32_t share, uint32_t function,
			      enum ht_tree_direction direction)
{
	struct ht_stack stack = stack_of(trees, share);
	struct cursor cursor = { .share = share };

	for (uint32_t level = 0; level < stack.depth; level++) {
		if (trees->functions->of_location[stack.locations[level]] != function)
			continue;
		cursor.level = level;
		if (direction != HT_TREE_CALLEES)
			break;
	}
	cursor.frame = last_frame(trees, stack.locations[cursor.level]);
	cursor.node = node_at(trees, stack, &cursor);
	return cursor;
}

struct ht_error *ht_call_tree_grow(const struct ht_call_trees *trees, uint32_t function,
				   enum ht_tree_direction direction, struct ht_call_tree *ret)
{
	ht_scoped_vector(struct cursor) cursors = { 0 };

	for (size_t i = trees->first_share[function]; i < trees->first_share[function + 1]; i++) {
		struct cursor cursor = start_at(trees, trees->shares[i], function, direction);
		if (direction != HT_TREE_SELF_CALLERS || cursor.level == 0)
			HT_TRY(ht_vector_push(&cursors, cursor));
	}
	return grow_level(ret, trees, direction, cursors.items, cursors.count, 0);
}
