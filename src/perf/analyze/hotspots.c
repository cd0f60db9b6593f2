#include "heaptally/perf/analyze/hotspots.h"

#include <math.h>

#include "heaptally/base/text.h"

void ht_hotspots_deinit(struct ht_hotspots *hotspots)
{
	ht_vector_for_each(hotspot, hotspots) {
		ht_vector_deinit(&hotspot->sites);
		ht_vector_deinit(&hotspot->lines);
		ht_vector_deinit(&hotspot->callers);
	}
	ht_vector_deinit(hotspots);
	ht_functions_deinit(&hotspots->functions);
}

static struct ht_error *find_hot(struct ht_hotspots *hotspots)
{
	const struct ht_hotspots_query *query = hotspots->query;
	// Exactly 1 in 100 must not be lost to rounding.
	double least = query->min_percent * (1 - 1e-12);

	ht_vector_for_each(function, &hotspots->functions) {
		double self = ht_recording_percent(query->recording, function->self.weight);
		double total =
			hotspots->functions.has_totals ?
				ht_recording_percent(query->recording, function->total.weight) :
				NAN;
		if (hotspots->count == query->top || !function->self.weight || self < least)
			break;
		HT_TRY(ht_vector_push(hotspots, (struct ht_hotspot){ function, self, total }));
	}
	return NULL;
}

static struct ht_error *find_sites(struct ht_hotspots *hotspots)
{
	const struct ht_profile *profile = hotspots->query->recording->profile;
	const struct ht_stacks *stacks = profile->stacks;
	ht_cleanup_free struct ht_amount *amounts =
		ht_new_array(struct ht_amount, stacks->locations.count);

	if (!amounts)
		return &ht_out_of_memory;
	ht_vector_for_each(share, &profile->shares) {
		if (share->stack != HT_STACK_EMPTY)
			ht_amount_add(&amounts[ht_stacks_get(stacks, share->stack).locations[0]],
				      share->amount);
	}
	for (uint32_t i = 0; i < stacks->locations.count; i++) {
		uint32_t function = hotspots->functions.of_location[i];
		struct ht_hot_site site = { i, stacks->locations.items[i].frames, amounts[i] };
		if (site.amount.weight && function < hotspots->count)
			HT_TRY(ht_vector_push(&hotspots->items[function].sites, site));
	}
	return NULL;
}

static int compare_places(const void *left, const void *right)
{
	const struct ht_frame *a = ((const struct ht_hot_site *)left)->frame;
	const struct ht_frame *b = ((const struct ht_hot_site *)right)->frame;

	return ht_text_compare(a->file, b->file) ?: HT_COMPARE(a->line, b->line);
}

static int compare_heat(const void *a, const void *b)
{
	return HT_COMPARE(((const struct ht_hot_site *)b)->amount.weight,
			       ((const struct ht_hot_site *)a)->amount.weight) ?: compare_places(a, b);
}

static struct ht_error *sum_lines(const struct ht_hot_sites *sites, struct ht_hot_sites *ret)
{
	size_t kept = 0;

	ht_vector_for_each(site, sites) {
		if (site->frame->file && site->frame->line)
			HT_TRY(ht_vector_push(ret, *site));
	}
	ht_vector_sort(ret, compare_places);
	ht_vector_for_each(line, ret) {
		if (kept && compare_places(&ret->items[kept - 1], line) == 0)
			ht_amount_add(&ret->items[kept - 1].amount, line->amount);
		else
			ret->items[kept++] = *line;
	}
	ret->count = kept;
	ht_vector_sort(ret, compare_heat);
	return NULL;
}

static struct ht_error *warn_of_gaps(const struct ht_hotspots_query *query)
{
	const struct ht_recording *recording = query->recording;

	if (!recording->has_chains)
		HT_TRY(ht_warn(recording->warnings, "no-call-chains",
			       "%s: has no call chains, so no callers are shown; %s",
			       recording->name,
			       recording->form == HT_FORM_PERF_DATA ?
				       "record with --call-graph dwarf" :
				       "give a perf.data file recorded with --call-graph"));
	if (query->code)
		return NULL;
	return ht_warn(recording->warnings, "no-disassembly",
		       "%s: this text does not lead to the code; give perf.data itself",
		       recording->name);
}

struct ht_error *ht_hotspots_init(struct ht_hotspots *hotspots,
				  const struct ht_hotspots_query *query)
{
	const struct ht_recording *recording = query->recording;
	struct ht_tree_limits limits = { .min_percent = query->min_caller_percent };
	ht_owned(ht_call_trees) *trees = NULL;

	hotspots->query = query;
	HT_TRY(ht_functions_rank(recording, &hotspots->functions));
	HT_TRY(find_hot(hotspots));
	HT_TRY(find_sites(hotspots));
	if (recording->has_chains)
		HT_TRY(ht_call_trees_create(recording->profile, &hotspots->functions, limits,
					    &trees));
	for (uint32_t i = 0; i < hotspots->count; i++) {
		struct ht_hotspot *hotspot = &hotspots->items[i];
		HT_TRY(sum_lines(&hotspot->sites, &hotspot->lines));
		if (trees)
			HT_TRY(ht_call_tree_grow(trees, i, HT_TREE_SELF_CALLERS,
						 &hotspot->callers));
	}
	return warn_of_gaps(query);
}
