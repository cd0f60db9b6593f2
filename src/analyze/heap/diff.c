#include "heaptally/analyze/heap/diff.h"

#include <inttypes.h>

#include "analyze/match.h"
#include "heaptally/analyze/heap/choose.h"
#include "heaptally/analyze/site.h"
#include "heaptally/base/number.h"
#include "heaptally/base/text.h"
#include "view/describe.h"

/** What put_changes() fills. */
#define CHANGE_COLUMNS                                                          \
	{ "change_bytes", "Change", HT_TYPE_BYTES, HT_COLUMN_SIGNED },          \
		{ "change_blocks", "Blocks", HT_TYPE_COUNT, HT_COLUMN_SIGNED }, \
		{ NULL, "Old", HT_TYPE_BYTES }, { NULL, "New", HT_TYPE_BYTES }, \
		{ "old", NULL, HT_TYPE_RECORD, 0, ht_amount_columns },          \
	{                                                                       \
		"new", NULL, HT_TYPE_RECORD, 0, ht_amount_columns               \
	}

static const struct ht_column task_columns[] = {
	CHANGE_COLUMNS,
	{ "old_pid", NULL, HT_TYPE_ID },
	{ "pid", NULL, HT_TYPE_ID },
	{ "name", NULL, HT_TYPE_TEXT },
	{ NULL, "Task", HT_TYPE_TEXT, HT_COLUMN_STRONG },
	{ 0 },
};

static const struct ht_column stack_columns[] = {
	CHANGE_COLUMNS,
	{ "site", NULL, HT_TYPE_TEXT },
	{ NULL, "Site", HT_TYPE_TEXT, HT_COLUMN_STRONG | HT_COLUMN_OPTIONAL },
	{ "frames", "Backtrace", HT_TYPE_FRAMES },
	{ 0 },
};

static const struct ht_column total_columns[] = {
	{ "old", NULL, HT_TYPE_RECORD, 0, ht_amount_columns },
	{ "new", NULL, HT_TYPE_RECORD, 0, ht_amount_columns },
	{ 0 },
};

static const struct ht_column report_columns[] = {
	{ NULL, "", HT_TYPE_TEXT, HT_COLUMN_PROSE | HT_COLUMN_STRONG },
	{ NULL, "Old", HT_TYPE_TEXT, HT_COLUMN_PROSE },
	{ "old_dump", NULL, HT_TYPE_RECORD, 0, ht_dump_columns },
	{ NULL, "New", HT_TYPE_TEXT, HT_COLUMN_PROSE },
	{ "new_dump", NULL, HT_TYPE_RECORD, 0, ht_dump_columns },
	{ "matched_by", NULL, HT_TYPE_TEXT },
	{ "total", NULL, HT_TYPE_RECORD, 0, total_columns },
	{ "pids", "Tasks", HT_TYPE_TABLE, HT_COLUMN_OPTIONAL, task_columns },
	{ "stacks", "Stacks", HT_TYPE_TABLE, HT_COLUMN_CSV, stack_columns },
	{ 0 },
};

static const struct ht_profile *profile_of(const struct ht_heap_diff_query *query,
					   enum ht_side side)
{
	return query->sides[side].snapshot->profile;
}

static const struct ht_dump *dump_of(const struct ht_heap_diff_query *query, enum ht_side side)
{
	return &query->sides[side].snapshot->dump;
}

static bool is_one_build(const struct ht_heap_diff_query *query)
{
	return profile_of(query, HT_SIDE_OLD)->stacks == profile_of(query, HT_SIDE_NEW)->stacks;
}

static int64_t change_in_blocks(const struct ht_amount sides[HT_SIDE_COUNT])
{
	return (int64_t)sides[HT_SIDE_NEW].count - (int64_t)sides[HT_SIDE_OLD].count;
}

/** Whether the side's dump would list any block that the other one does, had it been there. */
static bool covers_other(const struct ht_heap_diff_query *query, enum ht_side side)
{
	const struct ht_dump *dump = dump_of(query, side);
	const struct ht_dump *other = dump_of(query, !side);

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

bool ht_heap_diff_is_comparable(const struct ht_heap_diff_query *query)
{
	return covers_other(query, HT_SIDE_OLD) && covers_other(query, HT_SIDE_NEW);
}

static bool lacks_backtraces(const struct ht_heap_diff_query *query, enum ht_side side)
{
	return dump_of(query, side)->total.count && !dump_of(query, side)->blocks_with_backtrace &&
	       dump_of(query, !side)->blocks_with_backtrace;
}

/** @p would_show tells, for each side, whether a row that it lacks is known to be empty there. */
static void put_changes(struct ht_result *table, const struct ht_tally_row *row,
			const bool would_show[HT_SIDE_COUNT])
{
	const bool known[] = { row->parts[HT_SIDE_OLD] || would_show[HT_SIDE_OLD],
			       row->parts[HT_SIDE_NEW] || would_show[HT_SIDE_NEW] };
	bool both = known[HT_SIDE_OLD] && known[HT_SIDE_NEW];

	ht_put_integer_if(table, both, ht_tally_change(row));
	ht_put_integer_if(table, both, change_in_blocks(row->sides));
	for (enum ht_side side = 0; side < HT_SIDE_COUNT; side++)
		ht_put_integer_if(table, known[side], (int64_t)row->sides[side].weight);
	for (enum ht_side side = 0; side < HT_SIDE_COUNT; side++) {
		if (known[side])
			ht_put_amount(table, row->sides[side]);
		else
			ht_put_unknown(table);
	}
}

/** Sorts the tally, leaves in it the rows to show, and says under the table what is left out. */
static void keep_shown(struct ht_tally *tally, struct ht_result *table,
		       const struct ht_heap_diff_query *query)
{
	size_t kept = 0;
	size_t cut = 0;
	size_t unchanged = 0;

	ht_tally_sort_by_change(tally);
	ht_vector_for_each(row, tally) {
		if (!query->lists_unchanged && !ht_tally_change(row) &&
		    !change_in_blocks(row->sides))
			unchanged++;
		else if (kept == query->top)
			cut++;
		else
			tally->items[kept++] = *row;
	}
	tally->count = kept;
	if (cut)
		ht_result_set_note(table, "and %zu more; --top 0 shows all that changed", cut);
	else if (unchanged)
		ht_result_set_note(table, "%s%zu unchanged", kept ? "and " : "all ", unchanged);
}

static bool has_task_names(const struct ht_profile *profile)
{
	bool named = false;

	ht_vector_for_each(label, &profile->labels)
		named |= label->name != NULL;
	return named;
}

/** A pid means the same task only within one boot. A row's examples are labels. */
static struct ht_error *sum_tasks(const struct ht_heap_diff_query *query, struct ht_tally *tasks)
{
	bool one_boot = query->sides[HT_SIDE_OLD].run == query->sides[HT_SIDE_NEW].run &&
			dump_of(query, HT_SIDE_OLD)->boot == dump_of(query, HT_SIDE_NEW)->boot;
	bool by_name = !one_boot && has_task_names(profile_of(query, HT_SIDE_OLD)) &&
		       has_task_names(profile_of(query, HT_SIDE_NEW));
	ht_scoped(ht_buffer) key = { 0 };

	for (enum ht_side side = 0; side < HT_SIDE_COUNT; side++) {
		const struct ht_profile *profile = profile_of(query, side);
		ht_vector_for_each(share, &profile->shares) {
			struct ht_label task = profile->labels.items[share->label];
			task.name = by_name ? task.name : NULL;
			ht_buffer_clear(&key);
			ht_task_describe(&key, task);
			HT_TRY(ht_buffer_check(&key));
			HT_TRY(ht_tally_add(tasks,
					    (struct ht_tally_part){ key.items, key.count, side,
								    share->amount, share->label },
					    NULL));
		}
	}
	return NULL;
}

static struct ht_error *put_tasks(struct ht_result *table, const struct ht_heap_diff_query *query)
{
	const bool would_show[] = { covers_other(query, HT_SIDE_OLD),
				    covers_other(query, HT_SIDE_NEW) };
	ht_scoped(ht_tally) tasks = { 0 };
	ht_scoped(ht_buffer) text = { 0 };

	if (!dump_of(query, HT_SIDE_OLD)->has_owners || !dump_of(query, HT_SIDE_NEW)->has_owners)
		return NULL;
	HT_TRY(sum_tasks(query, &tasks));
	keep_shown(&tasks, table, query);
	ht_vector_for_each(row, &tasks) {
		struct ht_label shown = { 0 };
		put_changes(table, row, would_show);
		for (enum ht_side side = 0; side < HT_SIDE_COUNT; side++) {
			struct ht_label task = { HT_PID_UNKNOWN };
			if (row->parts[side]) {
				task = profile_of(query, side)->labels.items[row->examples[side]];
				shown = (struct ht_label){ task.pid,
							   task.name ? task.name : shown.name };
			}
			ht_put_pid(table, task.pid);
		}
		ht_put_text(table, shown.name);
		ht_buffer_clear(&text);
		ht_task_describe(&text, shown);
		ht_put_buffer(table, &text);
	}
	return NULL;
}

static struct ht_error *sum_stacks(const struct ht_heap_diff_query *query, struct ht_tally *stacks)
{
	struct ht_match_side sides[HT_SIDE_COUNT];

	for (enum ht_side side = 0; side < HT_SIDE_COUNT; side++)
		sides[side] = (struct ht_match_side){ profile_of(query, side),
						      query->sides[side].wrappers };
	if (!is_one_build(query))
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
static struct ht_error *warn_if_unrelated(const struct ht_heap_diff_query *query,
					  const struct ht_tally *stacks)
{
	size_t counts[HT_SIDE_COUNT] = { 0 };
	size_t shared = 0;

	if (!is_one_build(query) || query->sides[HT_SIDE_OLD].run == query->sides[HT_SIDE_NEW].run)
		return NULL;
	ht_vector_for_each(row, stacks) {
		if (*(const uint32_t *)row->key == HT_STACK_EMPTY)
			continue;
		counts[HT_SIDE_OLD] += row->parts[HT_SIDE_OLD] > 0;
		counts[HT_SIDE_NEW] += row->parts[HT_SIDE_NEW] > 0;
		shared += row->parts[HT_SIDE_OLD] && row->parts[HT_SIDE_NEW];
	}
	if (2 * shared >= HT_MIN(counts[HT_SIDE_OLD], counts[HT_SIDE_NEW]))
		return NULL;
	return ht_warn(
		query->warnings, "different-builds",
		"only %zu of the old dump's %zu backtraces are in the new one; if the builds "
		"differ, give --old-elf and -e to match stacks by name",
		shared, counts[HT_SIDE_OLD]);
}

static struct ht_error *warn_if_without_backtraces(const struct ht_heap_diff_query *query,
						   enum ht_side side)
{
	struct ht_place place = dump_of(query, side)->place;

	if (!lacks_backtraces(query, side))
		return NULL;
	return ht_warn(query->warnings, "no-backtraces",
		       "%s:%" PRIu64
		       ": the %s dump has no backtraces, so stacks cannot be compared",
		       place.file, place.line, side == HT_SIDE_OLD ? "old" : "new");
}

static enum ht_side shown_side(const struct ht_tally_row *row)
{
	return row->parts[HT_SIDE_NEW] ? HT_SIDE_NEW : HT_SIDE_OLD;
}

static struct ht_error *put_stacks(struct ht_result *table, const struct ht_heap_diff_query *query)
{
	ht_scoped(ht_tally) rows = { 0 };
	bool would_show[HT_SIDE_COUNT];

	for (enum ht_side side = 0; side < HT_SIDE_COUNT; side++) {
		would_show[side] = covers_other(query, side) && !lacks_backtraces(query, side);
		HT_TRY(warn_if_without_backtraces(query, side));
	}
	HT_TRY(sum_stacks(query, &rows));
	HT_TRY(warn_if_unrelated(query, &rows));
	keep_shown(&rows, table, query);
	ht_vector_for_each(row, &rows)
		HT_TRY(ht_stacks_want(profile_of(query, shown_side(row))->stacks,
				      row->examples[shown_side(row)]));
	HT_TRY(ht_stacks_name(profile_of(query, HT_SIDE_NEW)->stacks));

	ht_vector_for_each(row, &rows) {
		enum ht_side side = shown_side(row);
		const struct ht_stacks *stacks = profile_of(query, side)->stacks;
		uint32_t stack = row->examples[side];
		struct ht_site site = ht_site_find(stacks, query->sides[side].wrappers, stack);

		put_changes(table, row, would_show);
		ht_put_text(table, site.function);
		if (stack == HT_STACK_EMPTY)
			ht_put_text(table, "(no backtrace)");
		else
			ht_put_site_label(table, &site);
		ht_put_frames(table, stacks, stack, site.frame_index);
	}
	return NULL;
}

static void put_headline(struct ht_result *report, bool comparable,
			 const struct ht_amount totals[HT_SIDE_COUNT])
{
	int64_t old_bytes = (int64_t)totals[HT_SIDE_OLD].weight;
	int64_t new_bytes = (int64_t)totals[HT_SIDE_NEW].weight;
	int64_t blocks = change_in_blocks(totals);

	if (!comparable) {
		ht_put_textf(report,
			     "The change is unknown: the dumps list %s and %s bytes, but not the "
			     "same part of the heap. Any change below may be blocks left out.",
			     ht_grouped(old_bytes).text, ht_grouped(new_bytes).text);
		return;
	}
	ht_put_textf(report, "%s%s bytes and %s%s block%s: from %s to %s bytes",
		     new_bytes >= old_bytes ? "+" : "", ht_grouped(new_bytes - old_bytes).text,
		     blocks >= 0 ? "+" : "", ht_grouped(blocks).text,
		     ht_plural((uint64_t)llabs(blocks)), ht_grouped(old_bytes).text,
		     ht_grouped(new_bytes).text);
}

struct ht_error *ht_heap_diff(const struct ht_heap_diff_query *query, struct ht_result **ret)
{
	const struct ht_amount totals[] = { profile_of(query, HT_SIDE_OLD)->total,
					    profile_of(query, HT_SIDE_NEW)->total };
	ht_owned(ht_result) *report = NULL;

	HT_TRY(ht_result_create(report_columns, &report));
	put_headline(report, ht_heap_diff_is_comparable(query), totals);
	for (enum ht_side side = 0; side < HT_SIDE_COUNT; side++) {
		ht_put_dump_sentence(report, query->sides[side].run,
				     query->sides[side].snapshot->dump.index);
		ht_put_dump(report, dump_of(query, side));
	}
	ht_put_text(report, is_one_build(query) ? "address" : "name");
	struct ht_result *total = ht_put_child(report);
	ht_put_amount(total, totals[HT_SIDE_OLD]);
	ht_put_amount(total, totals[HT_SIDE_NEW]);
	HT_TRY(put_tasks(ht_put_child(report), query));
	HT_TRY(put_stacks(ht_put_child(report), query));
	HT_TRY(ht_result_check(report));
	*ret = ht_take(report);
	return NULL;
}
