#include "heaptally/model/profile.h"

struct ht_error *ht_profile_create(struct ht_stacks *stacks, enum ht_unit unit,
				   struct ht_profile **ret)
{
	*ret = calloc(1, sizeof(**ret));
	if (!*ret)
		return &ht_out_of_memory;
	(*ret)->stacks = stacks;
	(*ret)->unit = unit;
	return NULL;
}

void ht_profile_destroy(struct ht_profile *profile)
{
	if (!profile)
		return;
	ht_vector_deinit(&profile->labels);
	ht_vector_deinit(&profile->shares);
	ht_index_deinit(&profile->label_index);
	ht_intern_deinit(&profile->share_ids);
	free(profile);
}

void ht_profile_clear(struct ht_profile *profile)
{
	ht_intern_deinit(&profile->share_ids);
	profile->share_ids = (struct ht_intern){ 0 };
	profile->shares.count = 0;
	profile->total = (struct ht_amount){ 0 };
}

struct ht_error *ht_profile_label(struct ht_profile *profile, struct ht_label label, uint32_t *ret)
{
	uint32_t hash = ht_index_hash((uint32_t)label.pid, (uintptr_t)label.name);

	ht_index_for_each(i, &profile->label_index, hash) {
		const struct ht_label *known = &profile->labels.items[i];
		if (known->pid == label.pid && known->name == label.name) {
			*ret = i;
			return NULL;
		}
	}
	*ret = (uint32_t)profile->labels.count;
	HT_TRY(ht_vector_push(&profile->labels, label));
	return ht_index_add(&profile->label_index, hash, *ret);
}

static struct ht_error *add_to_total(struct ht_profile *profile, struct ht_amount amount)
{
	if (amount.count > INT64_MAX - profile->total.count ||
	    amount.weight > INT64_MAX - profile->total.weight)
		return ht_error_input("the sum is too large to be real: it does not fit 63 bits");
	ht_amount_add(&profile->total, amount);
	return NULL;
}

static struct ht_error *index_share(struct ht_profile *profile, uint32_t stack, uint32_t label,
				    uint32_t *ret)
{
	const uint32_t key[] = { stack, label };

	return ht_intern_add(&profile->share_ids, key, sizeof(key), ret);
}

struct ht_error *ht_profile_add_new(struct ht_profile *profile, uint32_t stack, uint32_t label,
				    struct ht_amount amount)
{
	HT_TRY(add_to_total(profile, amount));
	return ht_vector_push(&profile->shares, (struct ht_share){ stack, label, amount });
}

struct ht_error *ht_profile_add(struct ht_profile *profile, uint32_t stack, uint32_t label,
				struct ht_amount amount)
{
	uint32_t share = 0;

	// ht_profile_add_new() leaves its shares out of the index.
	for (size_t i = ht_intern_count(&profile->share_ids); i < profile->shares.count; i++)
		HT_TRY(index_share(profile, profile->shares.items[i].stack,
				   profile->shares.items[i].label, &share));
	HT_TRY(index_share(profile, stack, label, &share));
	if (share == profile->shares.count)
		return ht_profile_add_new(profile, stack, label, amount);
	HT_TRY(add_to_total(profile, amount));
	ht_amount_add(&profile->shares.items[share].amount, amount);
	return NULL;
}

struct ht_error *ht_profile_name_all(const struct ht_profile *profile)
{
	ht_vector_for_each(share, &profile->shares)
		HT_TRY(ht_stacks_want(profile->stacks, share->stack));
	return ht_stacks_name(profile->stacks);
}
