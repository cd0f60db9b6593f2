#include "heaptally/analyze/group.h"

#include <string.h>

#include "heaptally/model/graph.h"

/** Which share goes to which group. Keys are numbered densely, as stacks are. */
struct member {
	uint32_t key;
	uint32_t share;
};

void ht_groups_deinit(struct ht_groups *groups)
{
	ht_vector_deinit(groups);
	free(ht_take(groups->shares));
}

static int compare_amounts(struct ht_amount a, struct ht_amount b)
{
	int order = HT_COMPARE(b.weight, a.weight);
	return order ? order : HT_COMPARE(b.count, a.count);
}

/** A stable counting sort by key: qsort() would cost as much as a fifth of reading the log. */
static struct ht_error *sort_members(struct member **members, size_t count)
{
	const struct member *unsorted = *members;
	size_t largest = 0;
	bool in_order = true;

	for (size_t i = 0; i < count; i++) {
		in_order &= unsorted[i].key >= largest;
		largest = HT_MAX(largest, unsorted[i].key);
	}
	if (in_order)
		return NULL;

	ht_cleanup_free uint32_t *starts = ht_new_array(uint32_t, largest + 2);
	ht_cleanup_free struct member *sorted = ht_new_array(struct member, count);
	if (!starts || !sorted)
		return &ht_out_of_memory;
	for (size_t i = 0; i < count; i++)
		starts[unsorted[i].key + 1]++;
	for (size_t key = 1; key <= largest; key++)
		starts[key] += starts[key - 1];
	for (size_t i = 0; i < count; i++)
		sorted[starts[unsorted[i].key]++] = unsorted[i];
	HT_SWAP(*members, sorted);
	return NULL;
}

static int compare_tasks(const void *left, const void *right, void *context)
{
	const struct ht_label *labels = ((const struct ht_profile *)context)->labels.items;
	const struct ht_share *a = left;
	const struct ht_share *b = right;
	int order = compare_amounts(a->amount, b->amount);

	return order ? order : HT_COMPARE(labels[a->label].pid, labels[b->label].pid);
}

static int compare_groups(const void *left, const void *right, void *context)
{
	const struct ht_profile *profile = context;
	const struct ht_group *a = left;
	const struct ht_group *b = right;
	int order = compare_amounts(a->amount, b->amount);

	if (!order)
		order = ht_stacks_compare(profile->stacks, a->stack, b->stack);
	return order ? order : compare_tasks(a->tasks, b->tasks, context);
}

/** Sums the shares from @p first to @p end, which are one group's and are sorted by stack. */
static struct ht_group sum_stacks(const struct ht_stacks *stacks, const struct ht_share *first,
				  const struct ht_share *end)
{
	struct ht_group group = { 0 };
	uint64_t largest = 0;

	while (first < end) {
		uint32_t stack = first->stack;
		struct ht_amount amount = { 0 };
		for (; first < end && first->stack == stack; first++)
			ht_amount_add(&amount, first->amount);
		if (group.stack_count++ == 0 || amount.weight > largest ||
		    (amount.weight == largest &&
		     ht_stacks_compare(stacks, stack, group.stack) < 0)) {
			group.stack = stack;
			largest = amount.weight;
		}
		ht_amount_add(&group.amount, amount);
	}
	return group;
}

/**
 * Merges the shares of each label, and gives how many are left. @p places is all zero before and
 * after.
 */
static size_t sum_tasks(struct ht_share *shares, const struct ht_share *end, size_t *places)
{
	size_t count = 0;

	for (const struct ht_share *share = shares; share < end; share++) {
		size_t *place = &places[share->label];
		if (*place) {
			ht_amount_add(&shares[*place - 1].amount, share->amount);
		} else {
			shares[count] = *share;
			*place = ++count;
		}
	}
	for (size_t i = 0; i < count; i++)
		places[shares[i].label] = 0;
	return count;
}

/** Groups @p count shares by their @p keys, or by their stacks if those are NULL. */
static struct ht_error *gather(const struct ht_profile *profile, const struct ht_share *shares,
			       const uint32_t *keys, size_t count, struct ht_groups *ret)
{
	ht_cleanup_free struct member *members = ht_new_array(struct member, count);
	ht_cleanup_free size_t *places = ht_new_array(size_t, profile->labels.count);
	if (!members || !places || count >= UINT32_MAX)
		return &ht_out_of_memory;

	for (uint32_t i = 0; i < count; i++)
		members[i] = (struct member){ shares[i].stack, i };
	HT_TRY(sort_members(&members, count));
	if (keys) {
		// The sort is stable, so each group stays in the order of its stacks.
		for (size_t i = 0; i < count; i++)
			members[i].key = keys[members[i].share];
		HT_TRY(sort_members(&members, count));
	}

	struct ht_share *tasks = ret->shares = ht_new_array(struct ht_share, count);
	if (!tasks)
		return &ht_out_of_memory;
	for (size_t i = 0; i < count;) {
		uint32_t key = members[i].key;
		struct ht_share *end = tasks;
		for (; i < count && members[i].key == key; i++)
			*end++ = shares[members[i].share];
		struct ht_group group = sum_stacks(profile->stacks, tasks, end);
		group.key = key;
		group.tasks = tasks;
		group.task_count = sum_tasks(tasks, end, places);
		tasks += group.task_count;
		HT_TRY(ht_vector_push(ret, group));
	}
	if (ret->count)
		qsort_r(ret->items, ret->count, sizeof(*ret->items), compare_groups,
			(void *)profile);
	return NULL;
}

void ht_group_sort_tasks(const struct ht_profile *profile, struct ht_group *group)
{
	qsort_r(group->tasks, group->task_count, sizeof(*group->tasks), compare_tasks,
		(void *)profile);
}

struct ht_error *ht_group_by(const struct ht_profile *profile, ht_group_key_fn *key_of,
			     void *context, struct ht_groups *ret)
{
	const struct ht_share *shares = profile->shares.items;
	size_t count = profile->shares.count;

	if (!key_of)
		return gather(profile, shares, NULL, count, ret);
	ht_cleanup_free uint32_t *keys = ht_new_array(uint32_t, count);
	if (!keys)
		return &ht_out_of_memory;
	for (size_t i = 0; i < count; i++)
		HT_TRY(key_of(context, shares[i].stack, &keys[i]));
	return gather(profile, shares, keys, count, ret);
}

struct ht_error *ht_group_totals(const struct ht_profile *profile, const uint32_t *key_of_location,
				 uint32_t key_of_empty_stack, size_t key_count,
				 struct ht_amount **ret)
{
	ht_cleanup_free const struct ht_share **last_share =
		ht_new_array(const struct ht_share *, key_count);
	struct ht_amount *totals = *ret = ht_new_array(struct ht_amount, key_count);
	if (!last_share || !totals)
		return &ht_out_of_memory;

	ht_vector_for_each(share, &profile->shares) {
		struct ht_stack stack = ht_stacks_get(profile->stacks, share->stack);
		for (size_t i = 0; i < HT_MAX(stack.depth, 1); i++) {
			uint32_t key = stack.depth ? key_of_location[stack.locations[i]] :
						     key_of_empty_stack;
			if (key == HT_KEY_NONE || last_share[key] == share)
				continue;
			last_share[key] = share;
			ht_amount_add(&totals[key], share->amount);
		}
	}
	return NULL;
}

struct site_keys {
	const struct ht_stacks *stacks;
	const struct ht_wrappers *wrappers;
	enum ht_grouping by;
	struct ht_intern *names;
};

/** The keys for names follow those for stacks. */
static struct ht_error *key_of_site(void *context, uint32_t stack, uint32_t *ret)
{
	const struct site_keys *keys = context;
	struct ht_site site = ht_site_find(keys->stacks, keys->wrappers, stack);
	if (keys->by == HT_BY_CALLER) {
		struct ht_site caller = ht_call_find(keys->stacks, keys->wrappers, stack).caller;
		site = caller.function ? caller : site;
	}

	const char *name = keys->by == HT_BY_FILE ? site.file : site.function;
	uint32_t id = 0;

	if (name)
		HT_TRY(ht_intern_add(keys->names, name, strlen(name), &id));
	*ret = name ? (uint32_t)ht_stacks_count(keys->stacks) + id : stack;
	return NULL;
}

struct ht_error *ht_group_profile(const struct ht_profile *profile,
				  const struct ht_wrappers *wrappers, enum ht_grouping by,
				  struct ht_groups *ret)
{
	ht_scoped(ht_intern) names = { 0 };
	struct site_keys keys = { profile->stacks, wrappers, by, &names };

	if (by == HT_BY_STACK)
		return ht_group_by(profile, NULL, NULL, ret);
	HT_TRY(ht_profile_name_all(profile));
	return ht_group_by(profile, key_of_site, &keys, ret);
}

/** A guess by likeness does not count: the sums would pass it off as a fact. */
static const char *type_of(const struct ht_graph *graph, const struct ht_block *block)
{
	const struct ht_node *node = bsearch(&block->address, graph->blocks.items,
					     graph->blocks.count, sizeof(*node), ht_compare_uint64);

	return node && node->basis <= HT_BASIS_VTABLE ? node->type : NULL;
}

struct ht_error *ht_group_blocks(const struct ht_snapshot *snapshot,
				 const struct ht_profile *profile, enum ht_grouping by,
				 struct ht_groups *ret)
{
	ht_scoped(ht_intern) labels = { 0 };
	ht_scoped(ht_intern) keys = { 0 };
	ht_scoped_vector(struct ht_share) shares = { 0 };
	ht_scoped_vector(uint32_t) share_keys = { 0 };
	uint32_t label = 0;

	ht_vector_for_each(task, &profile->labels)
		HT_TRY(ht_intern_add(&labels, &task->pid, sizeof(task->pid), &label));
	ht_vector_for_each(block, &snapshot->blocks) {
		if (!ht_intern_find(&labels, &block->pid, sizeof(block->pid), &label))
			continue;
		struct ht_share share = { block->stack, label, { 1, block->size_bytes } };
		uint32_t key = 0;
		const char *type = by == HT_BY_TYPE ? type_of(snapshot->graph, block) : NULL;
		HT_TRY(by == HT_BY_TYPE ? ht_intern_add(&keys, &type, sizeof(type), &key) :
					  ht_intern_add(&keys, &block->size_bytes,
							sizeof(block->size_bytes), &key));
		HT_TRY(ht_vector_push(&shares, share));
		HT_TRY(ht_vector_push(&share_keys, key));
	}
	HT_TRY(gather(profile, shares.items, share_keys.items, shares.count, ret));
	for (size_t i = 0; by == HT_BY_TYPE && i < ret->count; i++)
		ret->items[i].type = *(const char *const *)ht_intern_key(&keys, ret->items[i].key);
	return NULL;
}

struct ht_error *ht_group_tasks(const struct ht_profile *profile, struct ht_groups *ret)
{
	size_t count = profile->labels.count;
	ht_cleanup_free struct ht_share *sums = ht_new_array(struct ht_share, count);
	ht_cleanup_free uint32_t *keys = ht_new_array(uint32_t, count);
	if (!sums || !keys)
		return &ht_out_of_memory;

	for (uint32_t label = 0; label < count; label++)
		keys[label] = sums[label].label = label;
	ht_vector_for_each(share, &profile->shares)
		ht_amount_add(&sums[share->label].amount, share->amount);
	return gather(profile, sums, keys, count, ret);
}
