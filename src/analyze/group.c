#include "heaptally/analyze/group.h"

#include <string.h>

#include "heaptally/model/graph.h"

/** A share, and the group that it goes to. Keys are numbered densely, as stacks are. */
struct member {
	uint32_t key;
	struct ht_share share;
};

struct members {
	HT_VECTOR_OF(struct member);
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

static size_t digit_of(const struct member *member, bool by_key)
{
	return by_key ? member->key : member->share.stack;
}

/** A stable counting sort: qsort() would cost as much as a fifth of reading the log. */
static struct ht_error *sort_members(struct members *members, bool by_key)
{
	size_t largest = 0;
	bool in_order = true;

	ht_vector_for_each(member, members) {
		in_order &= digit_of(member, by_key) >= largest;
		largest = HT_MAX(largest, digit_of(member, by_key));
	}
	if (in_order)
		return NULL;

	ht_cleanup_free size_t *starts = ht_new_array(size_t, largest + 2);
	ht_cleanup_free struct member *sorted = ht_new_array(struct member, members->count);
	if (!starts || !sorted)
		return &ht_out_of_memory;
	ht_vector_for_each(member, members)
		starts[digit_of(member, by_key) + 1]++;
	for (size_t digit = 1; digit <= largest; digit++)
		starts[digit] += starts[digit - 1];
	ht_vector_for_each(member, members)
		sorted[starts[digit_of(member, by_key)]++] = *member;
	free(members->items);
	members->items = ht_take(sorted);
	members->capacity = members->count;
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

/** Sums the members from @p first to @p end, which have one key and are sorted by stack. */
static struct ht_group sum_stacks(const struct ht_stacks *stacks, const struct member *first,
				  const struct member *end)
{
	struct ht_group group = { 0 };
	uint64_t largest = 0;

	while (first < end) {
		uint32_t stack = first->share.stack;
		struct ht_amount amount = { 0 };
		for (; first < end && first->share.stack == stack; first++)
			ht_amount_add(&amount, first->share.amount);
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

/** Fills @p tasks with the members' sums by label. @p places is all zero before and after. */
static size_t sum_tasks(const struct member *first, const struct member *end, size_t *places,
			struct ht_share *tasks)
{
	size_t count = 0;

	for (const struct member *member = first; member < end; member++) {
		size_t *place = &places[member->share.label];
		if (*place) {
			ht_amount_add(&tasks[*place - 1].amount, member->share.amount);
		} else {
			tasks[count] = member->share;
			*place = ++count;
		}
	}
	for (size_t i = 0; i < count; i++)
		places[tasks[i].label] = 0;
	return count;
}

static struct ht_error *gather(const struct ht_profile *profile, struct members *members,
			       struct ht_groups *ret)
{
	ht_cleanup_free size_t *places = ht_new_array(size_t, profile->labels.count);
	struct ht_share *tasks = ret->shares = ht_new_array(struct ht_share, members->count);
	if (!places || !tasks)
		return &ht_out_of_memory;

	HT_TRY(sort_members(members, false));
	HT_TRY(sort_members(members, true));
	for (size_t first = 0, end = 0; first < members->count; first = end) {
		while (end < members->count && members->items[end].key == members->items[first].key)
			end++;
		struct ht_group group =
			sum_stacks(profile->stacks, &members->items[first], &members->items[end]);
		group.key = members->items[first].key;
		group.tasks = tasks;
		group.task_count =
			sum_tasks(&members->items[first], &members->items[end], places, tasks);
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
	ht_cleanup_free struct members members = { 0 };

	HT_TRY(ht_vector_reserve(&members, profile->shares.count));
	ht_vector_for_each(share, &profile->shares) {
		struct member member = { share->stack, *share };
		if (key_of)
			HT_TRY(key_of(context, share->stack, &member.key));
		HT_TRY(ht_vector_push(&members, member));
	}
	return gather(profile, &members, ret);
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
	ht_cleanup_free struct members members = { 0 };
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
		HT_TRY(ht_vector_push(&members, (struct member){ key, share }));
	}
	HT_TRY(gather(profile, &members, ret));
	for (size_t i = 0; by == HT_BY_TYPE && i < ret->count; i++)
		ret->items[i].type = *(const char *const *)ht_intern_key(&keys, ret->items[i].key);
	return NULL;
}

struct ht_error *ht_group_tasks(const struct ht_profile *profile, struct ht_groups *ret)
{
	ht_cleanup_free struct members members = { 0 };

	if (profile->labels.count == 0)
		return NULL;
	for (uint32_t label = 0; label < profile->labels.count; label++)
		HT_TRY(ht_vector_push(&members, (struct member){ label, { .label = label } }));
	ht_vector_for_each(share, &profile->shares)
		ht_amount_add(&members.items[share->label].share.amount, share->amount);
	return gather(profile, &members, ret);
}
