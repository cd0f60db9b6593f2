#include "analyze/leaks/judge.h"

struct ht_error *ht_enter(struct ht_entries *entries, struct ht_group_member *member,
			  uint64_t owner, uint64_t first, uint64_t second)
{
	struct ht_entry entry = { { owner << 16 | member->track->key.heap, first, second },
				  member };

	return ht_vector_push(entries, entry);
}

uint64_t ht_owner_key(const struct ht_group_member *member)
{
	return (uint64_t)(uint32_t)member->track->key.pid + 1;
}

struct ht_error *ht_key_task(struct ht_judge *judge, struct ht_group_member *member)
{
	return ht_enter(&judge->entries, member, ht_owner_key(member), 0, 0);
}

void ht_take_group(struct ht_track_group group)
{
	for (size_t i = 0; i < group.count; i++)
		group.entries[i].member->taken = true;
}

struct ht_error *ht_judge_add(const struct ht_judge *judge, struct ht_track_group group,
			      const struct ht_holding *holding, struct ht_leak leak)
{
	ht_take_group(group);
	if (judge->suspects_only && leak.verdict > HT_LEAK_LAST_SUSPECT)
		return NULL;
	return ht_leak_findings_add(judge->findings, judge->members, holding, leak);
}

static struct ht_error *list_entries(struct ht_judge *judge, const struct ht_rule *rule)
{
	judge->entries.count = 0;
	ht_vector_for_each(member, judge->members) {
		if (!member->taken && (rule->sees_exited || member->owner->fate != HT_FATE_GONE))
			HT_TRY(rule->key(judge, member));
	}
	ht_entries_sort(&judge->entries);
	return NULL;
}

struct ht_error *ht_judge_apply(struct ht_judge *judge, const struct ht_rule *rules)
{
	for (const struct ht_rule *rule = rules; rule->key; rule++) {
		if (rule == rules || rule->key != rule[-1].key)
			HT_TRY(list_entries(judge, rule));
		for (struct ht_track_group group = { 0 };
		     ht_entries_next(&judge->entries, &group);) {
			if (group.count >= rule->smallest_group && !ht_track_group_is_empty(group))
				HT_TRY(rule->judge(judge, group));
		}
	}
	return NULL;
}
