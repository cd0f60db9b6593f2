#include "heaptally/analyze/heap/diff.h"

#include <inttypes.h>

#include "heaptally/analyze/tally.h"
#include "heaptally/base/text.h"

void ht_heap_diff_deinit(struct ht_heap_diff *diff)
{
	ht_tally_deinit(&diff->tasks.rows);
	ht_tally_deinit(&diff->stacks.rows);
}

static const struct ht_profile *profile_of(const struct ht_heap_diff *diff, enum ht_side side)
{
	return diff->sides[side].snapshot->profile;
}

static const struct ht_dump *dump_of(const struct ht_heap_diff *diff, enum ht_side side)
{
	return &diff->sides[side].snapshot->dump;
}

/** Whether @p dump would list any block that @p other does, had it been there. */
static bool covers(const struct ht_dump *dump, const struct ht_dump *other)
{
	if (dump->whole)
		return true;
	// A block drops out of the biggest ones without being freed.
	if (!dump->complete || dump->kind != other->kind || dump->kind == HT_DUMP_BIGGEST ||
	    dump->kind == HT_DUMP_UNKNOWN)
		return false;
	if (dump->command && other->command && ht_text_compare(dump->command, other->command) == 0)
		return true;
	return dump->kind == HT_DUMP_PID ? dump->task_pid == other->task_pid :
					   dump->kind != HT_DUMP_SEQ;
}

static bool has_task_names(const struct ht_profile *profile)
{
	bool named = false;

	ht_vector_for_each(label, &profile->labels)
		named |= label->name != NULL;
	return named;
}

static struct ht_error *sum_tasks(struct ht_heap_diff *diff, struct ht_tally *tasks)
{
	bool one_boot = diff->sides[HT_SIDE_OLD].run == diff->sides[HT_SIDE_NEW].run &&
			dump_of(diff, HT_SIDE_OLD)->boot == dump_of(diff, HT_SIDE_NEW)->boot;
	ht_scoped(ht_buffer) key = { 0 };

	diff->tasks_by_name |= !one_boot && has_task_names(profile_of(diff, HT_SIDE_OLD)) &&
			       has_task_names(profile_of(diff, HT_SIDE_NEW));
	for (enum ht_side side = 0; side < HT_SIDE_COUNT; side++) {
		const struct ht_profile *profile = profile_of(diff, side);
		ht_vector_for_each(share, &profile->shares) {
			HT_TRY(ht_task_key(&key, profile->labels.items[share->label],
					   diff->tasks_by_name));
			HT_TRY(ht_tally_add(tasks,
					    (struct ht_tally_part){ key.items, key.count, side,
								    share->amount, share->label },
					    NULL));
		}
	}
	return NULL;
}

static struct ht_error *sum_stacks(const struct ht_heap_diff *diff, struct ht_tally *stacks)
{
	struct ht_match_side sides[HT_SIDE_COUNT];

	for (enum ht_side side = 0; side < HT_SIDE_COUNT; side++)
		sides[side] = (struct ht_match_side){ profile_of(diff, side),
						      diff->sides[side].wrappers };
	if (!diff->by_address)
		return ht_match_by_names(sides, stacks);

	for (enum ht_side side = 0; side < HT_SIDE_COUNT; side++) {
		ht_vector_for_each(share, &sides[side].profile->shares)
			HT_TRY(ht_tally_add(stacks,
					    (struct ht_tally_part){ &share->stack,
								    sizeof(share->stack), side,
								    share->amount, share->stack },
					    NULL));
	}
	return NULL;
}

/** Two logs of one build share at least the stacks that set the system up. */
static struct ht_error *warn_if_unrelated(const struct ht_heap_diff *diff,
					  struct ht_warnings *warnings)
{
	size_t counts[HT_SIDE_COUNT] = { 0 };
	size_t shared = 0;

	if (!diff->by_address || diff->sides[HT_SIDE_OLD].run == diff->sides[HT_SIDE_NEW].run)
		return NULL;
	ht_vector_for_each(row, &diff->stacks.rows) {
		if (*(const uint32_t *)row->key == HT_STACK_EMPTY)
			continue;
		counts[HT_SIDE_OLD] += row->parts[HT_SIDE_OLD] > 0;
		counts[HT_SIDE_NEW] += row->parts[HT_SIDE_NEW] > 0;
		shared += row->parts[HT_SIDE_OLD] && row->parts[HT_SIDE_NEW];
	}
	if (2 * shared >= HT_MIN(counts[HT_SIDE_OLD], counts[HT_SIDE_NEW]))
		return NULL;
	return ht_warn(
		warnings, "different-builds",
		"only %zu of the old dump's %zu backtraces are in the new one; if the builds "
		"differ, give --old-elf and -e to match stacks by name",
		shared, counts[HT_SIDE_OLD]);
}

struct ht_error *ht_heap_diff_compare(struct ht_heap_diff *diff, struct ht_warnings *warnings)
{
	diff->by_address =
		profile_of(diff, HT_SIDE_OLD)->stacks == profile_of(diff, HT_SIDE_NEW)->stacks;
	diff->comparable = true;
	for (enum ht_side side = 0; side < HT_SIDE_COUNT; side++) {
		const struct ht_dump *dump = dump_of(diff, side);
		const struct ht_dump *other = dump_of(diff, !side);
		bool covered = covers(dump, other);
		bool lacks_backtraces = dump->total.count && !dump->blocks_with_backtrace &&
					other->blocks_with_backtrace;

		diff->comparable &= covered;
		diff->tasks.absent_is_zero[side] = covered;
		diff->stacks.absent_is_zero[side] = covered && !lacks_backtraces;
		if (lacks_backtraces)
			HT_TRY(ht_warn(
				warnings, "no-backtraces",
				HT_PLACE_FORMAT
				": the %s dump has no backtraces, so stacks cannot be compared",
				HT_PLACE_ARGS(dump->place), side == HT_SIDE_OLD ? "old" : "new"));
	}
	if (dump_of(diff, HT_SIDE_OLD)->has_owners && dump_of(diff, HT_SIDE_NEW)->has_owners)
		HT_TRY(sum_tasks(diff, &diff->tasks.rows));
	HT_TRY(sum_stacks(diff, &diff->stacks.rows));
	ht_tally_sort_by_change(&diff->tasks.rows);
	ht_tally_sort_by_change(&diff->stacks.rows);
	return warn_if_unrelated(diff, warnings);
}
