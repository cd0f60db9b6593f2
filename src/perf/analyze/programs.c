#include "heaptally/perf/analyze/programs.h"

#include <string.h>

#include "heaptally/base/text.h"

struct candidate {
	uint32_t image;
	bool library;
	uint64_t weight;
};

static int compare_candidates(const void *left, const void *right)
{
	const struct candidate *a = left;
	const struct candidate *b = right;

	return HT_COMPARE(a->library, b->library)	?:
		       HT_COMPARE(b->weight, a->weight) ?:
							  HT_COMPARE(a->image, b->image);
}

static bool has_file(const struct ht_image *image)
{
	if (!image->path || image->kernel || image->path[0] == '[')
		return false;
	struct ht_span name = ht_span_of(ht_image_name(image));
	return !ht_span_starts_with(name, "perf-") || !ht_span_ends_with(name, ".map");
}

static bool is_library(const struct ht_image *image)
{
	const char *name = ht_image_name(image);

	return strstr(name, ".so.") || ht_span_ends_with(ht_span_of(name), ".so");
}

struct ht_error *ht_programs_find(const struct ht_recording *recording, struct ht_programs *ret)
{
	const struct ht_stacks *stacks = recording->stacks;
	ht_cleanup_free uint64_t *weights = ht_new_array(uint64_t, stacks->images.count);
	ht_scoped_vector(struct candidate) candidates = { 0 };

	if (!weights)
		return &ht_out_of_memory;
	ht_vector_for_each(share, &recording->profile->shares) {
		struct ht_stack stack = ht_stacks_get(stacks, share->stack);
		if (stack.depth)
			weights[stacks->locations.items[stack.locations[0]].image] +=
				share->amount.weight;
	}
	for (uint32_t i = 0; i < stacks->images.count; i++) {
		const struct ht_image *image = &stacks->images.items[i];
		if (weights[i] && has_file(image))
			HT_TRY(ht_vector_push(&candidates, (struct candidate){ i, is_library(image),
									       weights[i] }));
	}
	ht_vector_sort(&candidates, compare_candidates);
	ht_vector_for_each(candidate, &candidates)
		HT_TRY(ht_vector_push(ret, candidate->image));
	return NULL;
}

static int compare_threads(const void *left, const void *right)
{
	const struct ht_thread_sum *a = left;
	const struct ht_thread_sum *b = right;

	return HT_COMPARE(b->amount.weight, a->amount.weight) ?: ht_text_compare(a->name, b->name);
}

struct ht_error *ht_threads_sum(const struct ht_profile *profile, struct ht_threads *ret)
{
	ht_scoped(ht_intern) ids = { 0 };

	ht_vector_for_each(share, &profile->shares) {
		const char *name = profile->labels.items[share->label].name;
		uint32_t id = 0;
		HT_TRY(ht_intern_add(&ids, &name, sizeof(name), &id));
		if (id >= ret->count)
			HT_TRY(ht_vector_push(ret, (struct ht_thread_sum){ .name = name }));
		ht_amount_add(&ret->items[id].amount, share->amount);
	}
	ht_vector_sort(ret, compare_threads);
	return NULL;
}

uint64_t ht_weight_without_callers(const struct ht_recording *recording)
{
	const struct ht_stacks *stacks = recording->stacks;
	uint64_t weight = 0;

	ht_vector_for_each(share, &recording->profile->shares) {
		struct ht_stack stack = ht_stacks_get(stacks, share->stack);
		size_t user_frames = 0;
		for (size_t i = 0; i < stack.depth && user_frames < 2; i++) {
			uint32_t image = stacks->locations.items[stack.locations[i]].image;
			user_frames += !stacks->images.items[image].kernel;
		}
		weight += user_frames == 1 ? share->amount.weight : 0;
	}
	return weight;
}
