#include "heaptally/analyze/functions.h"

#include <string.h>

#include "heaptally/base/buffer.h"
#include "heaptally/base/text.h"

/** Numbers the functions as they are first seen. */
struct finder {
	const struct ht_stacks *stacks;
	struct ht_functions *functions;
	struct ht_intern ids;
	struct ht_buffer key;
};

static void finder_deinit(struct finder *finder)
{
	ht_intern_deinit(&finder->ids);
	ht_buffer_deinit(&finder->key);
}

static struct ht_error *find_function(struct finder *finder, uint32_t image, const char *name,
				      uint32_t *ret)
{
	ht_buffer_clear(&finder->key);
	ht_buffer_add(&finder->key, &image, sizeof(image));
	ht_buffer_add_text(&finder->key, name ? name : "");
	HT_TRY(ht_buffer_check(&finder->key));
	HT_TRY(ht_intern_add(&finder->ids, finder->key.items, finder->key.count, ret));
	if (*ret < finder->functions->count)
		return NULL;
	const char *dso = ht_image_name(&finder->stacks->images.items[image]);
	return ht_vector_push(finder->functions, (struct ht_function){ name, dso, image, *ret });
}

static struct ht_error *find_location(struct finder *finder, uint32_t id)
{
	const struct ht_location *location = &finder->stacks->locations.items[id];

	return find_function(finder, location->image, ht_location_container(location)->function,
			     &finder->functions->of_location[id]);
}

/** Finds the functions of a stack, and gives the innermost. */
static struct ht_error *find_stack(void *context, uint32_t id, uint32_t *ret)
{
	struct finder *finder = context;
	const uint32_t *of_location = finder->functions->of_location;
	struct ht_stack stack = ht_stacks_get(finder->stacks, id);

	for (size_t i = 0; i < stack.depth; i++) {
		if (of_location[stack.locations[i]] == HT_FUNCTION_NONE)
			HT_TRY(find_location(finder, stack.locations[i]));
	}
	if (stack.depth == 0)
		HT_TRY(find_function(finder, HT_IMAGE_NONE, NULL,
				     &finder->functions->of_empty_stack));
	*ret = stack.depth ? of_location[stack.locations[0]] : finder->functions->of_empty_stack;
	return NULL;
}

static struct ht_error *sum(struct finder *finder, const struct ht_profile *profile)
{
	struct ht_functions *functions = finder->functions;
	size_t location_count = profile->stacks->locations.count;
	ht_scoped(ht_groups) groups = { 0 };
	ht_cleanup_free struct ht_amount *totals = NULL;

	HT_TRY(ht_profile_name_all(profile));
	functions->of_location = ht_new_array(uint32_t, location_count);
	if (!functions->of_location)
		return &ht_out_of_memory;
	memset(functions->of_location, 0xff, location_count * sizeof(uint32_t));
	functions->of_empty_stack = HT_FUNCTION_NONE;
	functions->has_totals = true;

	HT_TRY(ht_group_by(profile, find_stack, finder, &groups));
	ht_vector_for_each(group, &groups)
		functions->items[group->key].self = group->amount;
	HT_TRY(ht_group_totals(profile, functions->of_location, functions->of_empty_stack,
			       functions->count, &totals));
	ht_vector_for_each(function, functions)
		function->total = totals[function->id];
	return NULL;
}

/**
 * Takes the totals from a report's Children column. Rows of one function may overlap: an unnamed
 * caller and its unnamed callee are both a row. So their sum is capped at the whole.
 */
static struct ht_error *use_inclusive(struct finder *finder, const struct ht_recording *recording)
{
	struct ht_functions *functions = finder->functions;
	uint64_t whole = ht_recording_whole(recording);

	ht_vector_for_each(function, functions)
		function->total = (struct ht_amount){ 0 };
	ht_vector_for_each(row, &recording->inclusive) {
		HT_TRY(find_location(finder, row->location));
		uint64_t *total =
			&functions->items[functions->of_location[row->location]].total.weight;
		*total += HT_MIN(row->weight, whole - *total);
	}
	ht_vector_for_each(function, functions)
		function->total.weight = HT_MAX(function->total.weight, function->self.weight);
	return NULL;
}

static int compare_functions(const void *left, const void *right)
{
	const struct ht_function *a = left;
	const struct ht_function *b = right;
	int order = HT_COMPARE(b->self.weight, a->self.weight);

	if (!order)
		order = HT_COMPARE(b->total.weight, a->total.weight);
	if (!order)
		order = ht_text_compare(a->name, b->name);
	if (!order)
		order = ht_text_compare(a->dso, b->dso);
	return order ? order : HT_COMPARE(a->image, b->image);
}

static struct ht_error *rank(struct ht_functions *functions, size_t location_count)
{
	ht_cleanup_free uint32_t *ranks = ht_new_array(uint32_t, functions->count);
	if (!ranks)
		return &ht_out_of_memory;

	ht_vector_sort(functions, compare_functions);
	for (uint32_t i = 0; i < functions->count; i++)
		ranks[functions->items[i].id] = i;
	for (size_t i = 0; i < location_count; i++) {
		if (functions->of_location[i] != HT_FUNCTION_NONE)
			functions->of_location[i] = ranks[functions->of_location[i]];
	}
	if (functions->of_empty_stack != HT_FUNCTION_NONE)
		functions->of_empty_stack = ranks[functions->of_empty_stack];
	return NULL;
}

struct ht_error *ht_functions_rank(const struct ht_recording *recording, struct ht_functions *ret)
{
	ht_scoped(finder) finder = { recording->stacks, ret };

	HT_TRY(sum(&finder, recording->profile));
	ret->has_totals = recording->has_chains || recording->inclusive.count;
	if (recording->inclusive.count)
		HT_TRY(use_inclusive(&finder, recording));
	return rank(ret, recording->stacks->locations.count);
}

void ht_functions_deinit(struct ht_functions *functions)
{
	ht_vector_deinit(functions);
	free(ht_take(functions->of_location));
}
