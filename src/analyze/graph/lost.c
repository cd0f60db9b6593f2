#include "heaptally/analyze/graph/lost.h"

#include <inttypes.h>
#include <string.h>

/** With more lone blocks than this that resemble no other, they are listed together. */
enum { MOST_ODD_ONES = 5 };

struct structure {
	/** Where its blocks start in the search's order. The first is its head. */
	uint32_t first;
	uint32_t count;
	uint32_t group;
	enum ht_shape shape;
};

/** Stacks that read the same are one, as a compiler may copy a call when it unrolls a loop. */
struct backtrace {
	/** From 1; 0 until it is known. */
	uint32_t id;
	bool has_site;
};

/** What the heads of like structures agree in. */
struct likeness {
	const char *type;
	const char *task;
	uint64_t size_bytes;
	uint32_t pointer_pattern;
	uint32_t backtrace;
	uint32_t reach;
	uint32_t is_cycle;
};

struct search {
	const struct ht_graph *graph;
	/** By block: its reach, but HT_REACH_HELD once it is taken. */
	uint8_t *left;
	/** The blocks taken so far. */
	uint32_t *order;
	uint32_t count;
	HT_VECTOR(struct structure) structures;
	struct ht_intern groups;
};

static void search_deinit(struct search *search)
{
	free(search->left);
	free(search->order);
	ht_vector_deinit(&search->structures);
	ht_intern_deinit(&search->groups);
}

void ht_lost_findings_deinit(struct ht_lost_findings *findings)
{
	ht_vector_deinit(findings);
	ht_arena_deinit(&findings->arena);
	free(ht_take(findings->blocks));
}

void ht_lost_keep(struct ht_graph **kept, struct ht_graph *graph)
{
	if (!graph)
		return;
	if (*kept && !(*kept)->unseen && ht_graph_amount(*kept, HT_REACH_LOST).count &&
	    (graph->unseen || !ht_graph_amount(graph, HT_REACH_LOST).count))
		return;
	ht_graph_destroy(*kept);
	*kept = ht_graph_share(graph);
}

/** Takes @p head, and all that it leads to among the blocks with its reach that are not taken. */
static struct structure take(struct search *search, uint32_t head)
{
	const struct ht_graph *graph = search->graph;
	struct structure structure = { .first = search->count };
	uint8_t reach = search->left[head];

	search->left[head] = HT_REACH_HELD;
	search->order[search->count++] = head;
	for (uint32_t i = structure.first; i < search->count; i++) {
		uint32_t before = search->count;
		ht_edges_for_each(edge, graph, search->order[i]) {
			if (edge->to == head && i > structure.first)
				structure.shape = HT_SHAPE_CYCLE;
			if (search->left[edge->to] != reach)
				continue;
			search->left[edge->to] = HT_REACH_HELD;
			__builtin_prefetch(ht_graph_first_edge(graph, edge->to));
			search->order[search->count++] = edge->to;
		}
		enum ht_shape shape = HT_MIN(search->count - before, (uint32_t)HT_SHAPE_TREE);
		structure.shape = HT_MAX(structure.shape, shape);
	}
	structure.count = search->count - structure.first;
	return structure;
}

/**
 * A head is a block that no other leads to, or one of a cycle that no other leads to. A first pass
 * starts from each block that is not taken yet, so a start can be reached only from later starts.
 * Tried again from the last to the first, those that are still not taken are the heads.
 */
static struct ht_error *find_structures(struct search *search)
{
	const struct ht_graph *graph = search->graph;
	ht_scoped_vector(uint32_t) starts = { 0 };

	memcpy(search->left, graph->reach, graph->blocks.count);
	for (uint32_t block = 0; block < graph->blocks.count; block++) {
		if (search->left[block] == HT_REACH_HELD)
			continue;
		take(search, block);
		HT_TRY(ht_vector_push(&starts, block));
	}
	memcpy(search->left, graph->reach, graph->blocks.count);
	search->count = 0;
	for (size_t i = starts.count; i-- > 0;) {
		if (search->left[starts.items[i]] != HT_REACH_HELD)
			HT_TRY(ht_vector_push(&search->structures, take(search, starts.items[i])));
	}
	for (size_t i = 0, count = search->structures.count; i < count / 2; i++)
		HT_SWAP(search->structures.items[i], search->structures.items[count - 1 - i]);
	return NULL;
}

static const struct ht_node *head_of(const struct search *search, const struct structure *structure)
{
	return &search->graph->blocks.items[search->order[structure->first]];
}

/** Blocks are alike by their @p backtrace if it shows a site, else by type, else by layout. */
static struct likeness likeness_of(const struct search *search, const struct structure *structure,
				   struct backtrace backtrace)
{
	const struct ht_node *head = head_of(search, structure);
	struct likeness likeness = {
		.task = ht_graph_task(search->graph, head->pid).name,
		.backtrace = backtrace.id,
		.reach = search->graph->reach[search->order[structure->first]],
	};

	if (backtrace.has_site)
		return likeness;
	likeness.is_cycle = structure->shape == HT_SHAPE_CYCLE;
	likeness.type = head->type;
	if (!head->type) {
		likeness.size_bytes = head->size_bytes;
		likeness.pointer_pattern = head->pointer_pattern;
	}
	return likeness;
}

static struct ht_error *read_backtrace(const struct ht_stacks *stacks,
				       const struct ht_wrappers *wrappers, uint32_t stack,
				       struct ht_intern *texts, struct backtrace *ret)
{
	struct ht_site site = ht_site_find(stacks, wrappers, stack);
	struct ht_call call = ht_call_find(stacks, wrappers, stack);
	ht_scoped(ht_buffer) text = { 0 };

	// All that one call of the application has lost reads the same.
	ht_frames_for_each(walk, stacks, stack) {
		if (walk.index >= HT_MAX(site.frame_index, call.caller.frame_index))
			ht_buffer_printf(&text, "%s %" PRIu64 "\n", walk.frame->function ?: "",
					 walk.frame->line ?: walk.location->address);
	}
	HT_TRY(ht_buffer_check(&text));
	HT_TRY(ht_intern_add(texts, ht_buffer_text(&text), text.count, &ret->id));
	*ret = (struct backtrace){ ret->id + 1, site.function != NULL };
	return NULL;
}

static struct ht_error *group_structures(struct search *search, struct ht_stacks *stacks,
					 const struct ht_wrappers *wrappers)
{
	ht_cleanup_free struct backtrace *backtraces =
		ht_new_array(struct backtrace, ht_stacks_count(stacks));
	ht_scoped(ht_intern) texts = { 0 };

	if (!backtraces)
		return &ht_out_of_memory;
	ht_vector_for_each(structure, &search->structures)
		HT_TRY(ht_stacks_want(stacks, head_of(search, structure)->stack));
	HT_TRY(ht_stacks_name(stacks));
	ht_vector_for_each(structure, &search->structures) {
		uint32_t stack = head_of(search, structure)->stack;
		if (!backtraces[stack].id)
			HT_TRY(read_backtrace(stacks, wrappers, stack, &texts, &backtraces[stack]));
		struct likeness likeness = likeness_of(search, structure, backtraces[stack]);
		HT_TRY(ht_intern_add(&search->groups, &likeness, sizeof(likeness),
				     &structure->group));
	}
	return NULL;
}

/** Whether nothing but its size sets the structure apart: a lone block of plain data. */
static bool is_plain(const struct search *search, const struct structure *structure)
{
	const struct likeness *likeness = ht_intern_key(&search->groups, structure->group);

	return structure->count == 1 && likeness->size_bytes && !likeness->pointer_pattern;
}

/** Buffers of many sizes would each be a finding, and bury the rest. The largest stay apart. */
static struct ht_error *join_odd_ones(struct search *search)
{
	enum { FEWEST_OF_A_KIND = 4, LARGE_SHARE = 8 };
	ht_cleanup_free uint32_t *members =
		ht_new_array(uint32_t, ht_intern_count(&search->groups));
	size_t odd_groups = 0;
	uint64_t plain_bytes = 0;

	if (!members)
		return &ht_out_of_memory;
	ht_vector_for_each(structure, &search->structures) {
		if (!is_plain(search, structure))
			continue;
		plain_bytes += head_of(search, structure)->size_bytes;
		members[structure->group]++;
		odd_groups += members[structure->group] == 1;
		odd_groups -= members[structure->group] == FEWEST_OF_A_KIND;
	}
	ht_vector_for_each(structure, &search->structures) {
		if (odd_groups <= MOST_ODD_ONES || !is_plain(search, structure) ||
		    members[structure->group] >= FEWEST_OF_A_KIND ||
		    head_of(search, structure)->size_bytes > plain_bytes / LARGE_SHARE)
			continue;
		struct likeness likeness =
			*(const struct likeness *)ht_intern_key(&search->groups, structure->group);
		likeness.size_bytes = 0;
		HT_TRY(ht_intern_add(&search->groups, &likeness, sizeof(likeness),
				     &structure->group));
	}
	return NULL;
}

static void add_clue(const char **list, const char *text)
{
	size_t i = 0;

	while (i < HT_LOST_MAX_CLUES && list[i] && strcmp(list[i], text) != 0)
		i++;
	if (i < HT_LOST_MAX_CLUES)
		list[i] = text;
}

static void add_structure(const struct search *search, const struct structure *structure,
			  struct ht_lost *lost)
{
	const struct ht_node *head = head_of(search, structure);

	if (lost->structures++ == 0) {
		lost->reach = search->graph->reach[search->order[structure->first]];
		lost->proven = lost->reach == HT_REACH_LOST && !search->graph->unseen;
		lost->type = head->type;
		lost->stack = head->stack;
		lost->magic = head->magic;
		lost->referrer = HT_NODE_NONE;
		lost->task = ht_graph_task(search->graph, head->pid);
	}
	if (lost->magic != head->magic)
		lost->magic = 0;
	if (lost->type != head->type)
		lost->type = NULL;
	lost->basis = lost->type ? HT_MAX(lost->basis, head->basis) : HT_BASIS_NONE;
	if (lost->task.pid != head->pid)
		lost->task.pid = HT_PID_UNKNOWN;
	lost->shape = HT_MAX(lost->shape, structure->shape);
	lost->amount.count += structure->count;
}

/** Of the held blocks and the roots that point into a finding, the first root is preferred. */
static void add_referrers(const struct ht_graph *graph, const uint32_t *groups,
			  struct ht_lost_findings *findings)
{
	for (uint32_t node = 0; node < ht_graph_node_count(graph); node++) {
		if (node < graph->blocks.count && graph->reach[node] != HT_REACH_HELD)
			continue;
		ht_edges_for_each(edge, graph, node) {
			if (!edge->interior || graph->reach[edge->to] != HT_REACH_INTERIOR)
				continue;
			uint32_t *referrer = &findings->items[groups[edge->to]].referrer;
			if (*referrer == HT_NODE_NONE || *referrer < graph->blocks.count)
				*referrer = node;
		}
	}
}

/** Adds the sizes and the clues, in order of address. */
static struct ht_error *add_blocks(const struct search *search, struct ht_lost_findings *findings)
{
	const struct ht_graph *graph = search->graph;
	ht_cleanup_free uint32_t *groups = ht_new_array(uint32_t, graph->blocks.count);

	if (!groups)
		return &ht_out_of_memory;
	ht_vector_for_each(structure, &search->structures) {
		for (uint32_t i = 0; i < structure->count; i++)
			groups[search->order[structure->first + i]] = structure->group;
	}
	for (uint32_t block = 0; block < graph->blocks.count; block++) {
		struct ht_lost *lost = &findings->items[groups[block]];
		uint64_t size = graph->blocks.items[block].size_bytes;
		if (graph->reach[block] == HT_REACH_HELD)
			continue;
		lost->least_bytes = lost->amount.weight ? HT_MIN(lost->least_bytes, size) : size;
		lost->most_bytes = HT_MAX(lost->most_bytes, size);
		lost->amount.weight += size;
	}
	ht_vector_for_each(clue, &graph->clues)
		add_clue(findings->items[groups[clue->block]].clues[clue->kind], clue->text);
	add_referrers(graph, groups, findings);
	return NULL;
}

/** Makes a finding for each group, in the order of the groups. Some may be empty. */
static struct ht_error *fill_findings(const struct search *search,
				      struct ht_lost_findings *findings)
{
	uint32_t *end = findings->blocks = ht_new_array(uint32_t, search->count);

	if (!end)
		return &ht_out_of_memory;
	while (findings->count < ht_intern_count(&search->groups))
		HT_TRY(ht_vector_push(findings, (struct ht_lost){ 0 }));
	ht_vector_for_each(structure, &search->structures)
		add_structure(search, structure, &findings->items[structure->group]);
	// Each list of blocks is filled from its end.
	ht_vector_for_each(lost, findings)
		lost->blocks = end += lost->amount.count;
	for (size_t i = search->structures.count; i-- > 0;) {
		const struct structure *structure = &search->structures.items[i];
		struct ht_lost *lost = &findings->items[structure->group];
		lost->blocks -= structure->count;
		memcpy(lost->blocks, &search->order[structure->first],
		       structure->count * sizeof(*lost->blocks));
	}
	return add_blocks(search, findings);
}

static int compare_findings(const void *left, const void *right)
{
	const struct ht_lost *a = left;
	const struct ht_lost *b = right;

	return HT_COMPARE(b->proven, a->proven)			      ?:
		       HT_COMPARE(b->amount.weight, a->amount.weight) ?:
		       HT_COMPARE(*a->blocks, *b->blocks);
}

static struct ht_error *find_causes(const struct ht_stacks *stacks,
				    const struct ht_wrappers *wrappers,
				    struct ht_lost_findings *findings)
{
	ht_cleanup_free struct ht_leak_part *parts =
		ht_new_array(struct ht_leak_part, findings->count);
	// The system points to every resource that is still open, so a lost block stands for none.
	struct ht_wrappers without_resources = *wrappers;

	if (!parts)
		return &ht_out_of_memory;
	without_resources.resources.count = 0;
	for (size_t i = 0; i < findings->count; i++)
		parts[i] = (struct ht_leak_part){ findings->items[i].stack,
						  findings->items[i].amount, .scope = { i } };
	HT_TRY(ht_causes_find(stacks, &without_resources, &findings->arena, parts,
			      findings->count));
	for (size_t i = 0; i < findings->count; i++)
		findings->items[i].cause = parts[i].cause;
	return NULL;
}

struct ht_error *ht_lost_find(const struct ht_graph *graph, struct ht_stacks *stacks,
			      const struct ht_wrappers *wrappers, struct ht_lost_findings *ret)
{
	ht_scoped(search) search = { graph, ht_new_array(uint8_t, graph->blocks.count),
				     ht_new_array(uint32_t, graph->blocks.count) };
	size_t kept = 0;

	if (!search.left || !search.order)
		return &ht_out_of_memory;
	ret->graph = graph;
	HT_TRY(find_structures(&search));
	if (search.count == 0)
		return NULL;
	HT_TRY(group_structures(&search, stacks, wrappers));
	HT_TRY(join_odd_ones(&search));
	HT_TRY(fill_findings(&search, ret));
	ht_vector_for_each(lost, ret) {
		if (!lost->structures)
			continue;
		lost->site = ht_site_find(stacks, wrappers, lost->stack);
		ret->proven_count += lost->proven;
		ht_amount_add(lost->proven ? &ret->proven : &ret->possible, lost->amount);
		ret->items[kept++] = *lost;
	}
	ret->count = kept;
	ht_vector_sort(ret, compare_findings);
	return find_causes(stacks, wrappers, ret);
}

struct ht_error *ht_lost_add_to_profile(const struct ht_lost_findings *findings,
					struct ht_profile *profile)
{
	size_t earlier = profile->shares.count;

	for (size_t i = 0; i < findings->proven_count; i++) {
		const struct ht_lost *lost = &findings->items[i];
		uint32_t label = 0;
		size_t same = 0;
		while (same < earlier && profile->shares.items[same].stack != lost->stack)
			same++;
		if (same < earlier)
			continue;
		HT_TRY(ht_profile_label(profile, lost->task, &label));
		HT_TRY(ht_profile_add(profile, lost->stack, label, lost->amount));
	}
	return NULL;
}
