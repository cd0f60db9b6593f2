#include "heaptally/analyze/tally.h"

void ht_tally_deinit(struct ht_tally *tally)
{
	ht_vector_deinit(tally);
	ht_intern_deinit(&tally->keys);
}

struct ht_error *ht_tally_add(struct ht_tally *tally, struct ht_tally_part part, uint32_t *ret)
{
	uint32_t id = 0;

	HT_TRY(ht_intern_add(&tally->keys, part.key, part.key_bytes, &id));
	if (id == tally->count)
		HT_TRY(ht_vector_push(tally, (struct ht_tally_row){
						     .key = ht_intern_key(&tally->keys, id),
						     .key_bytes = part.key_bytes,
						     .id = id,
					     }));

	struct ht_tally_row *row = &tally->items[id];
	if (row->parts[part.side]++ == 0 || part.amount.weight > row->example_weights[part.side]) {
		row->examples[part.side] = part.example;
		row->example_weights[part.side] = part.amount.weight;
	}
	ht_amount_add(&row->sides[part.side], part.amount);
	if (ret)
		*ret = id;
	return NULL;
}

int64_t ht_tally_change(const struct ht_tally_row *row)
{
	return (int64_t)row->sides[HT_SIDE_NEW].weight - (int64_t)row->sides[HT_SIDE_OLD].weight;
}

static int compare_weights(const void *left, const void *right)
{
	const struct ht_tally_row *a = left;
	const struct ht_tally_row *b = right;
	int order = HT_COMPARE(b->sides[HT_SIDE_NEW].weight, a->sides[HT_SIDE_NEW].weight);

	if (!order)
		order = HT_COMPARE(b->sides[HT_SIDE_NEW].count, a->sides[HT_SIDE_NEW].count);
	return order ? order : HT_COMPARE(a->id, b->id);
}

static int compare_changes(const void *left, const void *right)
{
	int64_t a = ht_tally_change(left);
	int64_t b = ht_tally_change(right);
	int order = HT_COMPARE(llabs(b), llabs(a));

	if (!order)
		order = HT_COMPARE(b, a);
	return order ? order : compare_weights(left, right);
}

void ht_tally_sort_by_weight(struct ht_tally *tally)
{
	ht_vector_sort(tally, compare_weights);
}

void ht_tally_sort_by_change(struct ht_tally *tally)
{
	ht_vector_sort(tally, compare_changes);
}
