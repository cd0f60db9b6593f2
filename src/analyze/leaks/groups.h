/**
 * @file
 * One leak may be spread over several tracks, so the rules judge groups of them. A member of a
 * group is a track with its owner, its call path and its live blocks.
 *
 * Ownership: the history, the run and the options are borrowed.
 */
#ifndef HT_ANALYZE_LEAKS_GROUPS_H
#define HT_ANALYZE_LEAKS_GROUPS_H

#include "analyze/leaks/owners.h"
#include "analyze/leaks/trend.h"

struct ht_group_member {
	const struct ht_track *track;
	const struct ht_owner *owner;
	/** The ids of its calls from the site outwards; without names, its whole stack. */
	struct ht_stack path;
	/** Equal for two paths if one is a prefix of the other; 0 for no backtrace. */
	uint32_t path_id;
	bool site_named;
	/** Its live blocks, as indices into the history's. */
	const uint32_t *blocks;
	size_t block_count;
	uint64_t smallest_bytes;
	/** Whether a finding has it already, or a rule has accounted for it. */
	bool taken;
	/** Of its task's blocks at its call path; flat if they only moved there. */
	enum ht_trend_kind trend;
};

struct ht_members {
	/** All tracks but those of pool backing and of corrupt blocks. */
	HT_VECTOR_OF(struct ht_group_member);
	const struct ht_history *history;
	struct ht_owners owners;
	/** An enum ht_block_use for each of the history's blocks. */
	uint8_t *uses;
	uint32_t *block_order;
	struct ht_intern calls;
	struct ht_arena arena;
};

/** Without @p wrappers, no name is looked up or used. */
struct ht_error *ht_members_init(struct ht_members *members, const struct ht_history *history,
				 const struct ht_run *run, const struct ht_wrappers *wrappers);
void ht_members_deinit(struct ht_members *members);

/** A member with a sort key. Entries with equal keys form a group, which is sorted by pid. */
struct ht_entry {
	uint64_t key[3];
	struct ht_group_member *member;
};

struct ht_entries {
	HT_VECTOR_OF(struct ht_entry);
};

struct ht_track_group {
	const struct ht_entry *entries;
	size_t count;
};

void ht_entries_sort(struct ht_entries *entries);
/** Steps @p group, which starts zeroed, to the next run of equal keys. */
bool ht_entries_next(const struct ht_entries *entries, struct ht_track_group *group);
/** Steps @p part, which starts zeroed, to the next owner's members in @p group. */
bool ht_track_group_next_owner(struct ht_track_group group, struct ht_track_group *part);
/** The same for the next call path, in a group of one owner. */
bool ht_track_group_next_path(struct ht_track_group group, struct ht_track_group *part);
/** Whether none of its members has a live block. */
bool ht_track_group_is_empty(struct ht_track_group group);

/** What a group holds, apart from running tasks' and the allocator's own blocks. */
struct ht_holding {
	struct ht_series series;
	struct ht_amount held;
	/** NULL if it holds nothing. */
	const struct ht_live_block *newest;
	const struct ht_live_block *oldest[HT_LEAK_MAX_OLDEST];
	size_t oldest_count;
	/** How many tasks hold its blocks, and whether a task list has any of them. */
	size_t task_count;
	bool owner_seen_alive;
	/** Whether every block may be a task's stack or control block. */
	bool maybe_tasks;
};

struct ht_holding ht_holding_of(const struct ht_members *members, struct ht_track_group group);
/** The same, with running tasks' stacks and control blocks. */
struct ht_holding ht_holding_with_tasks(const struct ht_members *members,
					struct ht_track_group group);

/**
 * Adds @p leak, which has its verdict, reason and trend, with the figures of @p holding. The caller
 * sets its timeline and its site.
 */
struct ht_error *ht_leak_findings_add(struct ht_leak_findings *findings,
				      const struct ht_members *members,
				      const struct ht_holding *holding, struct ht_leak leak);

/** Gives the groups their verdicts, and adds the boot's findings, or only its suspects, to @p ret.
 */
struct ht_error *ht_leak_rules_apply(struct ht_members *members, bool suspects_only,
				     struct ht_leak_findings *ret);

/** Gives each finding its cause, and makes one of those that have the same. */
struct ht_error *ht_leak_findings_merge(struct ht_leak_findings *findings,
					const struct ht_wrappers *wrappers);

/** What was free in a heap at the end of a timeline, by the latest `free`; NaN if unknown. */
double ht_leak_free_bytes(const struct ht_run *run, const struct ht_leak_timeline *timeline,
			  uint16_t heap);

#endif
