/**
 * @file
 * What the rules share. A rule groups the members that no rule before it took, and judges each
 * group: rules.c finds the suspects, and accounting.c accounts for all else that grew.
 */
#ifndef HT_ANALYZE_LEAKS_JUDGE_H
#define HT_ANALYZE_LEAKS_JUDGE_H

#include "analyze/leaks/groups.h"

struct ht_judge {
	struct ht_members *members;
	struct ht_leak_findings *findings;
	bool suspects_only;
	/** The owner with the highest pid that has exited; NULL if none has. */
	const struct ht_owner *last_exited;
	/** The members without backtraces, by owner and heap. */
	struct ht_entries no_backtrace;
	/** The members under the keys of the rule that is being applied. */
	struct ht_entries entries;
};

struct ht_rule {
	/** Adds the member to the judge's entries under the keys that it is grouped by, if any. */
	struct ht_error *(*key)(struct ht_judge *judge, struct ht_group_member *member);
	struct ht_error *(*judge)(const struct ht_judge *judge, struct ht_track_group group);
	size_t smallest_group;
	/** Whether it also sees the members of tasks that have exited. */
	bool sees_exited;
};

extern const struct ht_rule ht_book_rules[];

/** Applies @p rules in turn, up to a zeroed one. */
struct ht_error *ht_judge_apply(struct ht_judge *judge, const struct ht_rule *rules);

/** Makes a finding of the group, and takes it. */
struct ht_error *ht_judge_add(const struct ht_judge *judge, struct ht_track_group group,
			      const struct ht_holding *holding, struct ht_leak leak);
/** Keeps later rules from seeing the group's members. */
void ht_take_group(struct ht_track_group group);

/** Adds an entry. Its key is the member's heap and the three numbers. */
struct ht_error *ht_enter(struct ht_entries *entries, struct ht_group_member *member,
			  uint64_t owner, uint64_t first, uint64_t second);
uint64_t ht_owner_key(const struct ht_group_member *member);
/** Groups by task. */
struct ht_error *ht_key_task(struct ht_judge *judge, struct ht_group_member *member);

#endif
