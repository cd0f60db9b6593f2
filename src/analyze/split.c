#include "heaptally/analyze/split.h"

#include "heaptally/base/buffer.h"
#include "heaptally/model/snapshot.h"

struct splitter {
	const struct ht_profile *const *sides;
	bool by_name;
	struct ht_task_parts *parts;
	struct ht_intern ids;
	struct ht_buffer key;
};

static void splitter_deinit(struct splitter *splitter)
{
	ht_intern_deinit(&splitter->ids);
	ht_buffer_deinit(&splitter->key);
}

void ht_task_parts_deinit(struct ht_task_parts *parts)
{
	ht_vector_for_each(part, parts) {
		for (enum ht_side side = 0; side < HT_SIDE_COUNT; side++)
			ht_profile_destroy(part->profiles[side]);
	}
	ht_vector_deinit(parts);
}

static struct ht_error *find_part(struct splitter *splitter, struct ht_label task, uint32_t *ret)
{
	struct ht_task_parts *parts = splitter->parts;

	HT_TRY(ht_task_key(&splitter->key, task, splitter->by_name));
	HT_TRY(ht_intern_add(&splitter->ids, splitter->key.items, splitter->key.count, ret));
	if (*ret < parts->count)
		return NULL;
	HT_TRY(ht_vector_push(parts, (struct ht_task_part){ task, .id = *ret }));
	for (enum ht_side side = 0; side < HT_SIDE_COUNT; side++) {
		const struct ht_profile *whole = splitter->sides[side];
		if (whole)
			HT_TRY(ht_profile_create(whole->stacks, whole->unit,
						 &parts->items[*ret].profiles[side]));
	}
	return NULL;
}

static int compare_parts(const void *left, const void *right)
{
	const struct ht_task_part *a = left;
	const struct ht_task_part *b = right;

	return HT_COMPARE(b->weight, a->weight) ?: HT_COMPARE(a->id, b->id);
}

struct ht_error *ht_split_by_task(const struct ht_profile *const sides[HT_SIDE_COUNT], bool by_name,
				  struct ht_task_parts *ret)
{
	ht_scoped(splitter) splitter = { sides, by_name, ret };

	for (enum ht_side side = 0; side < HT_SIDE_COUNT; side++) {
		for (size_t i = 0; sides[side] && i < sides[side]->shares.count; i++) {
			const struct ht_share *share = &sides[side]->shares.items[i];
			struct ht_label task = sides[side]->labels.items[share->label];
			uint32_t id = 0;
			uint32_t label = 0;

			HT_TRY(find_part(&splitter, task, &id));
			struct ht_profile *profile = ret->items[id].profiles[side];
			HT_TRY(ht_profile_label(profile, task, &label));
			HT_TRY(ht_profile_add_new(profile, share->stack, label, share->amount));
			ret->items[id].weight += share->amount.weight;
		}
	}
	ht_vector_sort(ret, compare_parts);
	return NULL;
}
