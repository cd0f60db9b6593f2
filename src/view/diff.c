#include "heaptally/view/reports.h"

#include "heaptally/base/number.h"
#include "view/cut.h"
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

static const struct ht_profile *profile_of(const struct ht_heap_diff *diff, enum ht_side side)
{
	return diff->sides[side].snapshot->profile;
}

static int64_t change_in_blocks(const struct ht_amount sides[HT_SIDE_COUNT])
{
	return (int64_t)sides[HT_SIDE_NEW].count - (int64_t)sides[HT_SIDE_OLD].count;
}

static void put_changes(struct ht_result *table, const struct ht_tally_row *row,
			const struct ht_changes *changes)
{
	const bool known[] = { row->parts[HT_SIDE_OLD] || changes->absent_is_zero[HT_SIDE_OLD],
			       row->parts[HT_SIDE_NEW] || changes->absent_is_zero[HT_SIDE_NEW] };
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

/** Drops the rows that are not shown, and says under the table what is left out. */
static void keep_shown(struct ht_result *table, struct ht_tally *rows, struct ht_diff_limits limits)
{
	struct ht_cut cut = { limits.top };
	size_t unchanged = 0;

	ht_vector_for_each(row, rows) {
		if (!limits.lists_unchanged && !ht_tally_change(row) &&
		    !change_in_blocks(row->sides))
			unchanged++;
		else if (ht_cut_shows(&cut, 0))
			rows->items[cut.shown - 1] = *row;
	}
	rows->count = cut.shown;
	if (unchanged && !cut.hidden.count)
		ht_result_set_note(table, "%s%zu unchanged", cut.shown ? "and " : "all ",
				   unchanged);
	ht_cut_note(&cut, table, "shows all that changed", "and %zu more",
		    (size_t)cut.hidden.count);
}

static void put_tasks(struct ht_result *table, struct ht_heap_diff *diff,
		      struct ht_diff_limits limits)
{
	ht_scoped(ht_buffer) text = { 0 };

	keep_shown(table, &diff->tasks.rows, limits);
	ht_vector_for_each(row, &diff->tasks.rows) {
		struct ht_label shown = { 0 };
		put_changes(table, row, &diff->tasks);
		for (enum ht_side side = 0; side < HT_SIDE_COUNT; side++) {
			struct ht_label task = { HT_PID_UNKNOWN };
			if (row->parts[side]) {
				task = profile_of(diff, side)->labels.items[row->examples[side]];
				shown = task.name ? task : shown;
				shown.pid = task.pid;
			}
			ht_put_pid(table, task.pid);
		}
		ht_put_text(table, shown.name);
		ht_buffer_clear(&text);
		ht_task_describe(&text, shown);
		ht_put_buffer(table, &text);
	}
}

static enum ht_side shown_side(const struct ht_tally_row *row)
{
	return row->parts[HT_SIDE_NEW] ? HT_SIDE_NEW : HT_SIDE_OLD;
}

static struct ht_error *put_stacks(struct ht_result *table, struct ht_heap_diff *diff,
				   struct ht_diff_limits limits)
{
	keep_shown(table, &diff->stacks.rows, limits);
	ht_vector_for_each(row, &diff->stacks.rows)
		HT_TRY(ht_stacks_want(profile_of(diff, shown_side(row))->stacks,
				      row->examples[shown_side(row)]));
	HT_TRY(ht_stacks_name(profile_of(diff, HT_SIDE_NEW)->stacks));

	ht_vector_for_each(row, &diff->stacks.rows) {
		enum ht_side side = shown_side(row);
		const struct ht_stacks *stacks = profile_of(diff, side)->stacks;
		uint32_t stack = row->examples[side];
		struct ht_site site = ht_site_find(stacks, diff->sides[side].wrappers, stack);

		put_changes(table, row, &diff->stacks);
		ht_put_text(table, site.function);
		ht_put_site_label(table, &site, stack == HT_STACK_EMPTY);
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

struct ht_error *ht_heap_diff_report(struct ht_heap_diff *diff, struct ht_diff_limits limits,
				     struct ht_result **ret)
{
	const struct ht_amount totals[] = { profile_of(diff, HT_SIDE_OLD)->total,
					    profile_of(diff, HT_SIDE_NEW)->total };

	HT_TRY(ht_result_create(report_columns, ret));
	struct ht_result *report = *ret;
	put_headline(report, diff->comparable, totals);
	for (enum ht_side side = 0; side < HT_SIDE_COUNT; side++) {
		const struct ht_dump *dump = &diff->sides[side].snapshot->dump;
		ht_put_dump_sentence(report, diff->sides[side].run, dump->index);
		ht_put_dump(report, dump);
	}
	ht_put_text(report, diff->by_address ? "address" : "name");
	struct ht_result *total = ht_put_child(report);
	ht_put_amount(total, totals[HT_SIDE_OLD]);
	ht_put_amount(total, totals[HT_SIDE_NEW]);
	put_tasks(ht_put_child(report), diff, limits);
	HT_TRY(put_stacks(ht_put_child(report), diff, limits));
	return ht_result_check(report);
}
