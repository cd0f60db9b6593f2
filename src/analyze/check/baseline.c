/* Makes a baseline of dumps. */
#include "heaptally/analyze/check/baseline.h"

#include <string.h>

#include "heaptally/base/text.h"

bool ht_tolerance_exceeded(uint64_t now_bytes, uint64_t old_bytes, struct ht_tolerance tolerance)
{
	return now_bytes > old_bytes &&
	       (double)(now_bytes - old_bytes) >
		       (double)old_bytes * tolerance.percent / 100 + (double)tolerance.bytes;
}

void ht_baseline_deinit(struct ht_baseline *baseline)
{
	ht_vector_deinit(baseline);
	ht_intern_deinit(&baseline->names);
	ht_intern_deinit(&baseline->entry_ids);
}

struct ht_error *ht_baseline_entry(struct ht_baseline *baseline, const char *task, const char *site,
				   struct ht_baseline_entry **ret)
{
	const char *key[] = {
		task ? ht_intern_text(&baseline->names, task, strlen(task)) : NULL,
		site ? ht_intern_text(&baseline->names, site, strlen(site)) : NULL,
	};
	uint32_t id = 0;

	if ((task && !key[0]) || (site && !key[1]))
		return &ht_out_of_memory;
	HT_TRY(ht_intern_add(&baseline->entry_ids, (const void *)key, sizeof(key), &id));
	if (id >= baseline->count)
		HT_TRY(ht_vector_push(baseline, (struct ht_baseline_entry){ key[0], key[1] }));
	*ret = &baseline->items[id];
	return NULL;
}

const struct ht_baseline_entry *ht_baseline_find(const struct ht_baseline *baseline,
						 const char *task, const char *site)
{
	const char *key[] = { task, site };
	uint32_t id = 0;

	for (size_t i = 0; i < HT_COUNT_OF(key); i++) {
		if (key[i] && !ht_intern_find(&baseline->names, key[i], strlen(key[i]), &id))
			return NULL;
		key[i] = key[i] ? ht_intern_key(&baseline->names, id) : NULL;
	}
	return ht_intern_find(&baseline->entry_ids, (const void *)key, sizeof(key), &id) ?
		       &baseline->items[id] :
		       NULL;
}

bool ht_baseline_is_named(const char *name)
{
	return name && strcmp(name, HT_BASELINE_UNNAMED) != 0 &&
	       strcmp(name, HT_BASELINE_NO_BACKTRACE) != 0;
}

bool ht_baseline_has_names(const struct ht_baseline *baseline, bool of_sites)
{
	ht_vector_for_each(entry, baseline) {
		if (ht_baseline_is_named(of_sites ? entry->site : entry->task))
			return true;
	}
	return false;
}

static struct ht_error *add_share(struct ht_baseline *sums, const char *task, const char *site,
				  const struct ht_profile *profile, const struct ht_share *share)
{
	const struct ht_label *owner = &profile->labels.items[share->label];
	struct ht_baseline_entry *entry = NULL;

	HT_TRY(ht_baseline_entry(sums, task, site, &entry));
	ht_amount_add(&entry->amount, share->amount);
	if (site && share->amount.weight > entry->stack_bytes) {
		entry->stack = share->stack;
		entry->stack_bytes = share->amount.weight;
		entry->command = owner->from_command ? owner->name : NULL;
	}
	return NULL;
}

static struct ht_error *add_to_site(struct ht_baseline *sums, const char *task,
				    const struct ht_profile *profile,
				    const struct ht_wrappers *wrappers,
				    const struct ht_share *share)
{
	const char *function =
		ht_site_find_direct(profile->stacks, wrappers, share->stack).function;

	if (!function)
		return add_share(sums, task,
				 share->stack == HT_STACK_EMPTY ? HT_BASELINE_NO_BACKTRACE :
								  HT_BASELINE_UNNAMED,
				 profile, share);

	const char *stem = ht_intern_text(&sums->names, function, ht_symbol_stem(function));
	return stem ? add_share(sums, task, *stem ? stem : HT_BASELINE_UNNAMED, profile, share) :
		      &ht_out_of_memory;
}

static struct ht_error *sum_profile(struct ht_baseline *sums, const struct ht_profile *profile,
				    const struct ht_wrappers *wrappers)
{
	struct ht_baseline_entry *heap = NULL;

	HT_TRY(ht_baseline_entry(sums, NULL, NULL, &heap));
	heap->amount = profile->total;
	if (wrappers)
		HT_TRY(ht_profile_name_all(profile));
	ht_vector_for_each(share, &profile->shares) {
		const struct ht_label *owner = &profile->labels.items[share->label];
		const char *task = owner->name && *owner->name && !owner->from_command ?
					   owner->name :
					   HT_BASELINE_UNNAMED;
		HT_TRY(add_share(sums, task, NULL, profile, share));
		if (wrappers)
			HT_TRY(add_to_site(sums, task, profile, wrappers, share));
	}
	return NULL;
}

struct ht_error *ht_baseline_raise(struct ht_baseline *baseline, const struct ht_profile *profile,
				   const struct ht_wrappers *wrappers)
{
	ht_scoped(ht_baseline) sums = { 0 };

	HT_TRY(sum_profile(&sums, profile, wrappers));
	bool has_sites = ht_baseline_has_names(&sums, true);
	ht_vector_for_each(sum, &sums) {
		struct ht_baseline_entry *entry = NULL;
		if (sum->site && !has_sites)
			continue;
		HT_TRY(ht_baseline_entry(baseline, sum->task, sum->site, &entry));
		if (sum->amount.weight > entry->amount.weight) {
			entry->amount = sum->amount;
			entry->stack = sum->stack;
			entry->stack_bytes = sum->stack_bytes;
			entry->command = sum->command;
		}
	}
	return NULL;
}
