/* Applies the rules to one recording, and compares its buckets with another's. */
#include <inttypes.h>
#include <string.h>

#include "heaptally/base/text.h"
#include "heaptally/perf/analyze/buckets.h"

enum { UNDECIDED = UINT32_MAX };
enum match { MATCHES_FUNCTION = 1 << 0, MATCHES_UNDER = 1 << 1 };

static const double notable_unnamed_percent = 10;

struct sorter {
	const struct ht_recording *recording;
	const struct ht_functions *functions;
	/** By function: the name without clone suffixes, and how the rule at hand matches it. */
	const char **stems;
	uint8_t *matches;
	/** By image: whether it holds a function of the rule's `beside`. */
	bool *has_beside;
	/** By share. */
	uint32_t *buckets;
};

static struct ht_error *sorter_prepare(struct sorter *sorter, struct ht_arena *arena)
{
	const struct ht_profile *profile = sorter->recording->profile;
	size_t count = sorter->functions->count;

	sorter->stems = ht_arena_new(arena, const char *, count + 1);
	sorter->matches = ht_arena_new(arena, uint8_t, count + 1);
	sorter->has_beside = ht_arena_new(arena, bool, profile->stacks->images.count);
	sorter->buckets = ht_arena_new(arena, uint32_t, profile->shares.count + 1);
	if (!sorter->stems || !sorter->matches || !sorter->has_beside || !sorter->buckets)
		return &ht_out_of_memory;
	for (size_t i = 0; i < profile->shares.count; i++)
		sorter->buckets[i] = UNDECIDED;
	for (size_t i = 0; i < count; i++) {
		const char *name = sorter->functions->items[i].name;
		sorter->stems[i] =
			name ? ht_arena_copy(arena, name, ht_symbol_stem(name)) : HT_RULE_UNNAMED;
		if (!sorter->stems[i])
			return &ht_out_of_memory;
	}
	return NULL;
}

static bool names_function(const struct sorter *sorter, const struct ht_patterns *patterns,
			   size_t function)
{
	const char *name = sorter->functions->items[function].name;
	const char *stem = sorter->stems[function];

	return ht_patterns_match(patterns, stem) ||
	       (name && name[strlen(stem)] && ht_patterns_match(patterns, name));
}

static void match_functions(struct sorter *sorter, const struct ht_bucket_rule *rule)
{
	const struct ht_patterns *lists = rule->lists;

	memset(sorter->has_beside, 0, sorter->recording->stacks->images.count);
	for (size_t i = 0; i < sorter->functions->count; i++) {
		sorter->matches[i] =
			(names_function(sorter, &lists[HT_RULE_FUNCTION], i) ? MATCHES_FUNCTION :
									       0) |
			(names_function(sorter, &lists[HT_RULE_UNDER], i) ? MATCHES_UNDER : 0);
		if (names_function(sorter, &lists[HT_RULE_BESIDE], i))
			sorter->has_beside[sorter->functions->items[i].image] = true;
	}
}

/** A pattern may name a whole path, or its last parts. */
static bool names_path(const struct ht_patterns *patterns, const char *path)
{
	for (; patterns->count && path; path = strchr(path, '/')) {
		if (ht_patterns_match(patterns, path) ||
		    (*path == '/' && ht_patterns_match(patterns, ++path)))
			return true;
	}
	return false;
}

static bool is_in_scope(const struct sorter *sorter, const struct ht_bucket_rule *rule,
			const struct ht_location *leaf, size_t depth)
{
	const struct ht_image *image = &sorter->recording->stacks->images.items[leaf->image];
	const char *file = ht_location_container(leaf)->file;
	unsigned excluding = (image->kernel ? HT_RULE_USER : HT_RULE_KERNEL) |
			     (depth > 1 ? HT_RULE_NO_CHAIN : 0) |
			     (file && strchr(file, '/') ? HT_RULE_NO_SOURCE : 0);

	return !(rule->flags & excluding) &&
	       (!rule->lists[HT_RULE_BESIDE].count || sorter->has_beside[leaf->image]) &&
	       (!rule->lists[HT_RULE_IN].count ||
		names_path(&rule->lists[HT_RULE_IN], image->path));
}

static bool selects(const struct sorter *sorter, const struct ht_bucket_rule *rule,
		    struct ht_stack stack)
{
	const struct ht_stacks *stacks = sorter->recording->stacks;
	const struct ht_location *leaf = &stacks->locations.items[stack.locations[0]];
	const uint32_t *function_at = sorter->functions->of_location;

	if (!is_in_scope(sorter, rule, leaf, stack.depth))
		return false;
	for (size_t i = 0; rule->lists[HT_RULE_UNDER].count && i < stack.depth; i++) {
		if (sorter->matches[function_at[stack.locations[i]]] & MATCHES_UNDER)
			return true;
	}
	return sorter->matches[function_at[stack.locations[0]]] & MATCHES_FUNCTION ||
	       names_path(&rule->lists[HT_RULE_LIBRARY], stacks->images.items[leaf->image].path) ||
	       names_path(&rule->lists[HT_RULE_SOURCE], ht_location_container(leaf)->file);
}

static void apply_rule(struct sorter *sorter, struct ht_bucket_rule *rule)
{
	const struct ht_profile *profile = sorter->recording->profile;

	match_functions(sorter, rule);
	for (size_t i = 0; i < profile->shares.count; i++) {
		struct ht_stack stack =
			ht_stacks_get(profile->stacks, profile->shares.items[i].stack);
		if (sorter->buckets[i] == UNDECIDED && stack.depth &&
		    selects(sorter, rule, stack)) {
			sorter->buckets[i] = rule->bucket;
			rule->used = true;
		}
	}
}

static struct ht_error *sum_shares(const struct sorter *sorter, struct ht_bucket_split *split)
{
	const struct ht_profile *profile = sorter->recording->profile;

	for (size_t i = 0; i < profile->shares.count; i++) {
		const struct ht_share *share = &profile->shares.items[i];
		struct ht_stack stack = ht_stacks_get(profile->stacks, share->stack);
		struct ht_bucket_part part = {
			sorter->buckets[i] == UNDECIDED ? HT_BUCKET_OTHER : sorter->buckets[i],
			stack.depth ? split->functions.of_location[stack.locations[0]] :
				      HT_FUNCTION_NONE,
		};
		ht_amount_add(&split->sums[part.bucket], share->amount);
		HT_TRY(ht_tally_add(&split->parts,
				    (struct ht_tally_part){ &part, sizeof(part), HT_SIDE_NEW,
							    share->amount, 0 },
				    NULL));
	}
	ht_tally_sort_by_weight(&split->parts);
	return NULL;
}

static struct ht_error *warn_of_blind_spots(struct ht_bucket_split *split)
{
	const struct ht_recording *recording = split->recording;
	uint64_t unnamed[HT_BUCKET_BUILTIN_COUNT] = { 0 };

	ht_vector_for_each(row, &split->parts) {
		const struct ht_bucket_part *part = row->key;
		if (part->bucket < HT_BUCKET_BUILTIN_COUNT &&
		    (part->function == HT_FUNCTION_NONE ||
		     !split->functions.items[part->function].name))
			unnamed[part->bucket] += row->sides[HT_SIDE_NEW].weight;
	}
	split->user_only = ht_cpu_time_is_user_only(recording);
	split->kernel_unnamed =
		unnamed[HT_BUCKET_KOTHER] && !split->sums[HT_BUCKET_KFAULT].weight &&
		unnamed[HT_BUCKET_KOTHER] > split->sums[HT_BUCKET_KOTHER].weight / 2;
	if (split->user_only)
		HT_TRY(ht_warn(
			recording->warnings, "user-only",
			"the kernel was not sampled, so kfault and kother are unknown and "
			"shares are of user time; 'sudo sysctl kernel.perf_event_paranoid=1' "
			"allows it"));
	if (split->kernel_unnamed)
		HT_TRY(ht_warn(
			recording->warnings, "unnamed-code",
			"%s: the kernel's functions have no names, so all its time is kother; "
			"'sudo sysctl kernel.kptr_restrict=0' shows them",
			recording->name));

	double percent = ht_recording_percent(recording, unnamed[HT_BUCKET_OTHER]);
	if (percent >= notable_unnamed_percent)
		return ht_warn(
			recording->warnings, "unnamed-code",
			"%s: %.0f%% of the samples have no name and count as other, which may "
			"hide an allocator; profile a build with symbols",
			recording->name, percent);
	return NULL;
}

static struct ht_error *warn_of_missing_sources(const struct ht_recording *recording,
						const struct ht_bucket_rules *rules)
{
	ht_vector_for_each(location, &recording->stacks->locations) {
		if (ht_location_container(location)->file)
			return NULL;
	}
	ht_vector_for_each(rule, rules) {
		if (rule->lists[HT_RULE_SOURCE].count && !(rule->flags & HT_RULE_BUILTIN))
			return ht_warn(recording->warnings, "no-sources",
				       "%s: names no source files, so 'source' in %s takes none of "
				       "its samples; give perf.data of a build with -g",
				       recording->name, rule->file);
	}
	return NULL;
}

struct ht_error *ht_bucket_split_init(struct ht_bucket_split *split, const struct ht_arm *arm,
				      const struct ht_recording *recording,
				      struct ht_bucket_rules *rules)
{
	static const unsigned passes[] = { 0, HT_RULE_BUILTIN, HT_RULE_LAST };
	ht_scoped(ht_arena) arena = { 0 };
	struct sorter sorter = { .recording = recording, .functions = &split->functions };

	split->arm = arm;
	split->recording = recording;
	split->sums = ht_new_array(struct ht_amount, ht_intern_count(&rules->buckets));
	if (!split->sums)
		return &ht_out_of_memory;
	HT_TRY(ht_functions_rank(recording, &split->functions));
	HT_TRY(sorter_prepare(&sorter, &arena));
	for (size_t pass = 0; pass < HT_COUNT_OF(passes); pass++) {
		ht_vector_for_each(rule, rules) {
			if ((rule->flags & (HT_RULE_BUILTIN | HT_RULE_LAST)) == passes[pass])
				apply_rule(&sorter, rule);
		}
	}
	HT_TRY(sum_shares(&sorter, split));
	HT_TRY(ht_cpu_time_of(recording, &arm->usage, &split->seconds));
	HT_TRY(warn_of_missing_sources(recording, rules));
	return warn_of_blind_spots(split);
}

void ht_bucket_split_deinit(struct ht_bucket_split *split)
{
	ht_functions_deinit(&split->functions);
	ht_tally_deinit(&split->parts);
	free(ht_take(split->sums));
}

struct ht_error *ht_bucket_rules_warn_of_unused(const struct ht_bucket_rules *rules,
						struct ht_warnings *warnings)
{
	ht_vector_for_each(rule, rules) {
		if (!rule->used && !(rule->flags & HT_RULE_BUILTIN))
			HT_TRY(ht_warn(warnings, "unused-rule",
				       "%s:%" PRIu64 ": this rule takes no sample of any arm",
				       rule->file, rule->line));
	}
	return NULL;
}

static bool is_in_kernel(uint32_t bucket)
{
	return bucket == HT_BUCKET_KFAULT || bucket == HT_BUCKET_KOTHER;
}

static double percent_in(const struct ht_bucket_split *split, uint32_t bucket)
{
	if ((is_in_kernel(bucket) && split->user_only) ||
	    (bucket == HT_BUCKET_KFAULT && split->kernel_unnamed))
		return NAN;
	return ht_recording_percent(split->recording, split->sums[bucket].weight);
}

static double seconds_in(const struct ht_bucket_split *split, uint32_t bucket)
{
	return percent_in(split, bucket) / 100 * split->seconds;
}

bool ht_bucket_split_estimates_kfault(const struct ht_bucket_split *split)
{
	return !split->recording->has_chains && !isnan(percent_in(split, HT_BUCKET_KFAULT)) &&
	       split->sums[HT_BUCKET_KFAULT].weight + split->sums[HT_BUCKET_KOTHER].weight;
}

/** How far the bucket may differ between two arms only because of what their profiles lack. */
static double blind_seconds(const struct ht_bucket_split *lower,
			    const struct ht_bucket_split *higher, uint32_t bucket)
{
	double seconds = ht_unlisted_part(lower->recording, lower->seconds);

	if (!is_in_kernel(bucket) || lower->recording->has_chains == higher->recording->has_chains)
		return seconds;
	// An estimate by name leaves part of kfault in kother.
	const struct ht_bucket_split *flat = lower->recording->has_chains ? higher : lower;
	return seconds + fmax(seconds_in(flat, HT_BUCKET_KOTHER), 0);
}

struct ht_bucket_figures ht_bucket_figures_of(const struct ht_bucket_split *split,
					      const struct ht_bucket_split *base, uint32_t bucket)
{
	double before = seconds_in(base, bucket);
	double after = seconds_in(split, bucket);
	double noise =
		ht_sampling_noise(ht_sampling_variance(base->recording, before, base->seconds),
				  ht_sampling_variance(split->recording, after, split->seconds));
	double blind = after < before ? blind_seconds(split, base, bucket) :
					blind_seconds(base, split, bucket);

	if (split == base)
		return (struct ht_bucket_figures){ percent_in(split, bucket), after, NAN };
	return (struct ht_bucket_figures){ percent_in(split, bucket), after, after - before,
					   ht_change_judge(after - before, noise, blind) };
}
