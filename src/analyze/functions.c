#include "heaptally/analyze/functions.h"

#include <string.h>

#include "heaptally/base/buffer.h"
#include "heaptally/base/text.h"

struct tally {
	struct ht_function function;
	uint32_t id;
	/** The share that last added to its total, from 1. */
	size_t last_share;
};

struct summer {
	const struct ht_stacks *stacks;
	uint32_t *of_location;
	HT_VECTOR(struct tally) tallies;
	struct ht_intern ids;
	struct ht_buffer key;
};

static void summer_deinit(struct summer *summer)
{
	ht_vector_deinit(&summer->tallies);
	ht_intern_deinit(&summer->ids);
	ht_buffer_deinit(&summer->key);
}

static struct ht_error *find_function(struct summer *summer, uint32_t image, const char *name,
				      uint32_t *ret)
{
	ht_buffer_clear(&summer->key);
	ht_buffer_add(&summer->key, &image, sizeof(image));
	ht_buffer_add_text(&summer->key, name ? name : "");
	HT_TRY(ht_buffer_check(&summer->key));
	HT_TRY(ht_intern_add(&summer->ids, summer->key.items, summer->key.count, ret));
	if (*ret < summer->tallies.count)
		return NULL;
	struct ht_function function = { .name = name,
					.dso = ht_image_name(&summer->stacks->images.items[image]),
					.image = image };
	return ht_vector_push(&summer->tallies, (struct tally){ function, *ret, 0 });
}

static struct ht_error *tally_of(struct summer *summer, uint32_t location, struct tally **ret)
{
	uint32_t *id = &summer->of_location[location];

	if (*id == HT_FUNCTION_NONE) {
		const struct ht_location *place = &summer->stacks->locations.items[location];
		HT_TRY(find_function(summer, place->image, ht_location_container(place)->function,
				     id));
	}
	*ret = &summer->tallies.items[*id];
	return NULL;
}

static struct ht_error *add_share(struct summer *summer, const struct ht_share *share,
				  size_t number)
{
	struct ht_stack stack = ht_stacks_get(summer->stacks, share->stack);

	if (stack.depth == 0) {
		uint32_t id = 0;
		HT_TRY(find_function(summer, HT_IMAGE_NONE, NULL, &id));
		ht_amount_add(&summer->tallies.items[id].function.self, share->amount);
		ht_amount_add(&summer->tallies.items[id].function.total, share->amount);
	}
	for (size_t i = 0; i < stack.depth; i++) {
		struct tally *tally = NULL;
		HT_TRY(tally_of(summer, stack.locations[i], &tally));
		if (i == 0)
			ht_amount_add(&tally->function.self, share->amount);
		if (tally->last_share != number)
			ht_amount_add(&tally->function.total, share->amount);
		tally->last_share = number;
	}
	return NULL;
}

/**
 * Rows of one function may overlap: an unnamed caller and its unnamed callee are both a row. So
 * their sum is capped at the whole.
 */
static struct ht_error *use_inclusive(struct summer *summer, const struct ht_recording *recording)
{
	uint64_t whole = ht_recording_whole(recording);

	ht_vector_for_each(tally, &summer->tallies)
		tally->function.total = (struct ht_amount){ 0 };
	ht_vector_for_each(row, &recording->inclusive) {
		struct tally *tally = NULL;
		HT_TRY(tally_of(summer, row->location, &tally));
		uint64_t *total = &tally->function.total.weight;
		*total += HT_MIN(row->weight, whole - *total);
	}
	ht_vector_for_each(tally, &summer->tallies) {
		struct ht_function *function = &tally->function;
		function->total.weight = HT_MAX(function->total.weight, function->self.weight);
	}
	return NULL;
}

static int compare_tallies(const void *left, const void *right)
{
	const struct ht_function *a = &((const struct tally *)left)->function;
	const struct ht_function *b = &((const struct tally *)right)->function;
	int order = HT_COMPARE(b->self.weight, a->self.weight);

	if (!order)
		order = HT_COMPARE(b->total.weight, a->total.weight);
	if (!order)
		order = ht_text_compare(a->name, b->name);
	if (!order)
		order = ht_text_compare(a->dso, b->dso);
	return order ? order : HT_COMPARE(a->image, b->image);
}

static struct ht_error *rank(struct summer *summer, struct ht_functions *ret)
{
	ht_cleanup_free uint32_t *ranks = ht_new_array(uint32_t, summer->tallies.count);
	if (!ranks)
		return &ht_out_of_memory;

	ht_vector_sort(&summer->tallies, compare_tallies);
	ht_vector_for_each(tally, &summer->tallies) {
		ranks[tally->id] = (uint32_t)ret->count;
		HT_TRY(ht_vector_push(ret, tally->function));
	}
	for (size_t i = 0; i < summer->stacks->locations.count; i++) {
		if (ret->of_location[i] != HT_FUNCTION_NONE)
			ret->of_location[i] = ranks[ret->of_location[i]];
	}
	return NULL;
}

struct ht_error *ht_functions_sum(const struct ht_recording *recording, struct ht_functions *ret)
{
	const struct ht_profile *profile = recording->profile;
	size_t location_count = recording->stacks->locations.count;

	HT_TRY(ht_profile_name_all(profile));
	ret->of_location = ht_new_array(uint32_t, location_count);
	if (!ret->of_location)
		return &ht_out_of_memory;
	memset(ret->of_location, 0xff, location_count * sizeof(uint32_t));
	ret->has_totals = recording->has_chains || recording->inclusive.count;

	ht_scoped(summer) summer = {
		.stacks = recording->stacks,
		.of_location = ret->of_location,
	};
	HT_TRY(ht_vector_reserve(&summer.tallies, 1));
	for (size_t i = 0; i < profile->shares.count; i++)
		HT_TRY(add_share(&summer, &profile->shares.items[i], i + 1));
	if (recording->inclusive.count)
		HT_TRY(use_inclusive(&summer, recording));
	return rank(&summer, ret);
}

void ht_functions_deinit(struct ht_functions *functions)
{
	ht_vector_deinit(functions);
	free(ht_take(functions->of_location));
}
