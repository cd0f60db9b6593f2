#include "heaptally/view/reports.h"

#include <inttypes.h>

#include "heaptally/base/number.h"
#include "view/cause.h"
#include "view/cut.h"
#include "view/describe.h"

enum { NAMED_OWNERS = 2 };

static const struct ht_column heap_columns[] = {
	{ "bytes", "Bytes", HT_TYPE_BYTES },
	{ "blocks", "Blocks", HT_TYPE_COUNT },
	{ "name", "Heap", HT_TYPE_TEXT },
	{ 0 },
};

static const struct ht_column task_columns[] = {
	{ "bytes", "Bytes", HT_TYPE_BYTES },
	{ NULL, "Share", HT_TYPE_PERCENT, HT_COLUMN_BAR },
	{ "blocks", "Blocks", HT_TYPE_COUNT },
	{ "pid", "PID", HT_TYPE_ID },
	{ "name", NULL, HT_TYPE_TEXT },
	{ NULL, "Task", HT_TYPE_TEXT, HT_COLUMN_STRONG | HT_COLUMN_OPTIONAL },
	{ 0 },
};

static const struct ht_column owner_columns[] = {
	{ "pid", NULL, HT_TYPE_ID },
	{ "name", NULL, HT_TYPE_TEXT },
	{ "blocks", NULL, HT_TYPE_COUNT },
	{ "bytes", NULL, HT_TYPE_BYTES },
	{ 0 },
};

static const struct ht_column group_columns[] = {
	{ "bytes", "Bytes", HT_TYPE_BYTES },
	{ NULL, "Share", HT_TYPE_PERCENT },
	{ "blocks", "Blocks", HT_TYPE_COUNT },
	{ "site", NULL, HT_TYPE_TEXT },
	{ "file", NULL, HT_TYPE_TEXT },
	{ "size", "Each", HT_TYPE_BYTES, HT_COLUMN_OPTIONAL },
	{ "caller", NULL, HT_TYPE_TEXT },
	{ "type", NULL, HT_TYPE_TEXT },
	{ NULL, "Type", HT_TYPE_TEXT, HT_COLUMN_STRONG | HT_COLUMN_OPTIONAL },
	{ NULL, "Site", HT_TYPE_TEXT, HT_COLUMN_STRONG | HT_COLUMN_OPTIONAL },
	{ NULL, "File", HT_TYPE_TEXT, HT_COLUMN_STRONG | HT_COLUMN_OPTIONAL | HT_COLUMN_PATH },
	{ NULL, "Held by", HT_TYPE_TEXT, HT_COLUMN_OPTIONAL },
	{ "backtraces", NULL, HT_TYPE_COUNT },
	{ "pids", NULL, HT_TYPE_TABLE, 0, owner_columns },
	{ "frames", NULL, HT_TYPE_FRAMES },
	{ NULL, "Backtrace", HT_TYPE_FRAMES, HT_COLUMN_OPTIONAL },
	{ 0 },
};

static const struct ht_column share_columns[] = {
	{ "pid", NULL, HT_TYPE_ID },
	{ "name", NULL, HT_TYPE_TEXT },
	{ "blocks", NULL, HT_TYPE_COUNT },
	{ "bytes", NULL, HT_TYPE_BYTES },
	{ "site", NULL, HT_TYPE_TEXT },
	{ "file", NULL, HT_TYPE_TEXT },
	{ "size", NULL, HT_TYPE_BYTES },
	{ "frames", NULL, HT_TYPE_FRAMES },
	{ 0 },
};

static const struct ht_column caller_share_columns[] = {
	{ "pid", NULL, HT_TYPE_ID },	   { "name", NULL, HT_TYPE_TEXT },
	{ "blocks", NULL, HT_TYPE_COUNT }, { "bytes", NULL, HT_TYPE_BYTES },
	{ "caller", NULL, HT_TYPE_TEXT },  { 0 },
};

static const struct ht_column type_share_columns[] = {
	{ "pid", NULL, HT_TYPE_ID },	   { "name", NULL, HT_TYPE_TEXT },
	{ "blocks", NULL, HT_TYPE_COUNT }, { "bytes", NULL, HT_TYPE_BYTES },
	{ "type", NULL, HT_TYPE_TEXT },	   { 0 },
};

#define REPORT_COLUMNS(groups_heading, csv_columns)                                            \
	{                                                                                      \
		{ NULL, "", HT_TYPE_TEXT, HT_COLUMN_PROSE | HT_COLUMN_STRONG },                \
			{ NULL, "", HT_TYPE_TEXT, HT_COLUMN_PROSE },                           \
			{ "dump", NULL, HT_TYPE_RECORD, 0, ht_dump_columns },                  \
			{ "total", NULL, HT_TYPE_RECORD, 0, ht_amount_columns },               \
			{ "heaps", "Heaps", HT_TYPE_TABLE, HT_COLUMN_OPTIONAL, heap_columns }, \
			{ "pids", "Tasks", HT_TYPE_TABLE, HT_COLUMN_OPTIONAL, task_columns },  \
			{ "stacks", groups_heading, HT_TYPE_TABLE, 0, group_columns },         \
			{ "shares", NULL, HT_TYPE_TABLE, HT_COLUMN_CSV | HT_COLUMN_NO_JSON,    \
			  csv_columns },                                                       \
			{ "advice", "", HT_TYPE_TEXT, HT_COLUMN_PROSE }, { 0 },                \
	}

static const struct ht_column *const report_columns[] = {
	[HT_BY_STACK] = (const struct ht_column[])REPORT_COLUMNS("Largest stacks", share_columns),
	[HT_BY_SITE] = (const struct ht_column[])REPORT_COLUMNS("Largest sites", share_columns),
	[HT_BY_CALLER] =
		(const struct ht_column[])REPORT_COLUMNS("Largest callers", caller_share_columns),
	[HT_BY_FILE] = (const struct ht_column[])REPORT_COLUMNS("Largest files", share_columns),
	[HT_BY_SIZE] = (const struct ht_column[])REPORT_COLUMNS("Block sizes", share_columns),
	[HT_BY_TYPE] =
		(const struct ht_column[])REPORT_COLUMNS("Largest types", type_share_columns),
};

static void put_headline(struct ht_result *report, const struct ht_heap_query *query)
{
	const struct ht_profile *profile = query->snapshot->profile;
	const struct ht_block_filter *filter = &query->filter;
	ht_scoped(ht_buffer) text = { 0 };

	ht_add_amount(&text, "", profile->total);
	if (filter->has_pid || filter->task) {
		ht_buffer_add_text(&text, ", held by ");
		if (profile->labels.count == 1)
			ht_task_describe(&text, profile->labels.items[0]);
		else if (filter->has_pid)
			ht_buffer_add_text(&text, "that pid");
		else
			ht_buffer_printf(&text, "the tasks that match '%s'", filter->task);
	}
	if (filter->heap)
		ht_buffer_printf(&text, ", in heap %s", filter->heap);
	if (filter->has_since)
		ht_buffer_printf(&text, ", from sequence %" PRIu64 " on", filter->since);
	ht_put_buffer(report, &text);
}

static void put_heaps(struct ht_result *table, const struct ht_heap_query *query,
		      const struct ht_dump *dump)
{
	if (dump->heap_count == 1 || ht_block_filter_is_set(&query->filter))
		return;
	for (size_t i = 0; i < dump->heap_count; i++) {
		const struct ht_heap *heap = &dump->heaps[i];
		ht_put_unsigned(table, heap->listed.weight);
		ht_put_unsigned(table, heap->listed.count);
		ht_put_text(table, heap->name);
	}
}

static void put_sums(struct ht_result *table, const struct ht_profile *profile,
		     struct ht_amount amount)
{
	ht_put_unsigned(table, amount.weight);
	ht_put_real(table, ht_percent((double)amount.weight, (double)profile->total.weight));
	ht_put_unsigned(table, amount.count);
}

/** Gives the number of groups to show, and says under the table what is left out. */
static size_t cut_groups(struct ht_result *table, const struct ht_groups *groups, size_t top)
{
	struct ht_cut cut = { top };

	ht_vector_for_each(group, groups)
		ht_cut_shows(&cut, group->amount.weight);
	ht_cut_note_bytes(&cut, table);
	return cut.shown;
}

static struct ht_error *put_tasks(struct ht_result *table, const struct ht_heap_query *query)
{
	const struct ht_profile *profile = query->snapshot->profile;
	const struct ht_rtos *rtos = query->snapshot->dump.rtos;
	const char *lister = rtos ? rtos->shell.list_tasks : NULL;
	ht_scoped(ht_groups) tasks = { 0 };

	HT_TRY(ht_group_tasks(profile, &tasks));
	size_t shown = cut_groups(table, &tasks, query->top_tasks);
	for (size_t i = 0; i < shown; i++) {
		struct ht_label task = profile->labels.items[tasks.items[i].tasks->label];
		if (task.pid == HT_PID_UNKNOWN && tasks.count == 1)
			break;
		put_sums(table, profile, tasks.items[i].amount);
		ht_put_task(table, task);
		if (task.from_command)
			ht_put_textf(table, "%s" HT_GUESSED_NAME, task.name);
		else if (task.name || !query->run->listings.count)
			ht_put_text(table, task.name);
		else
			ht_put_textf(table, "(not in %s)", lister ?: "the task list");
	}
	return NULL;
}

static void put_owner(struct ht_result *table, const struct ht_profile *profile,
		      const struct ht_share *share)
{
	ht_put_task(table, profile->labels.items[share->label]);
	ht_put_unsigned(table, share->amount.count);
	ht_put_unsigned(table, share->amount.weight);
}

static void put_owner_names(struct ht_result *table, const struct ht_profile *profile,
			    const struct ht_group *group)
{
	size_t named = group->task_count > NAMED_OWNERS ? 1 : group->task_count;
	ht_scoped(ht_buffer) text = { 0 };

	for (size_t i = 0; i < named; i++) {
		ht_buffer_add_text(&text, i ? ", " : "");
		if (profile->labels.items[group->tasks[i].label].pid != HT_PID_UNKNOWN)
			ht_task_describe(&text, profile->labels.items[group->tasks[i].label]);
	}
	if (named < group->task_count)
		ht_buffer_printf(&text, " and %zu more", group->task_count - named);
	ht_put_buffer(table, &text);
}

/** Puts what the group's blocks have in common; the rest is unknown. */
static void put_key(struct ht_result *table, enum ht_grouping by, const struct ht_group *group,
		    const struct ht_site *site)
{
	bool one_stack = group->stack_count == 1;

	ht_put_text(table, by == HT_BY_SITE || one_stack ? site->function : NULL);
	ht_put_text(table, by == HT_BY_SITE || by == HT_BY_FILE || one_stack ? site->file : NULL);
	ht_put_integer_if(table, by == HT_BY_SIZE,
			  (int64_t)(group->amount.weight / group->amount.count));
}

/** Puts the same for people. Gives whether that says enough without the frames. */
static bool put_labels(struct ht_result *table, enum ht_grouping by, const struct ht_group *group,
		       const struct ht_site *site)
{
	const char *lacking = group->stack == HT_STACK_EMPTY ? "(no backtrace)" : NULL;

	ht_put_text(table, group->type);
	ht_put_text(table,
		    by == HT_BY_TYPE ? group->type ?: "(no typed pointer leads to them)" : NULL);
	if (by >= HT_BY_FILE)
		ht_put_unknown(table);
	else
		ht_put_site_label(table, site, lacking);
	ht_put_text(table, by != HT_BY_FILE ? NULL : lacking ? lacking : site->file);
	return by >= HT_BY_SIZE || ((by == HT_BY_SITE || by == HT_BY_CALLER) && site->function) ||
	       (by == HT_BY_FILE && site->file);
}

static void put_group(struct ht_result *table, struct ht_result *shares,
		      const struct ht_heap_query *query, const struct ht_group *group)
{
	const struct ht_profile *profile = query->snapshot->profile;
	struct ht_site site = ht_site_find(profile->stacks, query->wrappers, group->stack);
	struct ht_site caller = ht_call_find(profile->stacks, query->wrappers, group->stack).caller;
	bool by_caller = query->by == HT_BY_CALLER && caller.function;

	put_sums(table, profile, group->amount);
	put_key(table, query->by, group, &site);
	ht_put_text(table, by_caller || group->stack_count == 1 ? caller.function : NULL);
	bool labelled = put_labels(table, query->by, group, by_caller ? &caller : &site);
	put_owner_names(table, profile, group);
	ht_put_unsigned(table, group->stack_count);
	struct ht_result *owners = ht_put_child(table);
	ht_put_frames(table, profile->stacks, group->stack, site.frame_index);
	ht_put_frames(table, profile->stacks, labelled ? HT_STACK_EMPTY : group->stack,
		      site.frame_index);

	for (size_t i = 0; i < group->task_count; i++) {
		put_owner(owners, profile, &group->tasks[i]);
		put_owner(shares, profile, &group->tasks[i]);
		if (query->by == HT_BY_TYPE || query->by == HT_BY_CALLER) {
			ht_put_text(shares, query->by == HT_BY_TYPE ? group->type :
					    caller.function	    ?:
								      site.function);
			continue;
		}
		put_key(shares, query->by, group, &site);
		if (group->stack_count == 1)
			ht_put_frames(shares, profile->stacks, group->stack, 0);
		else
			ht_put_unknown(shares);
	}
}

static struct ht_error *put_groups(struct ht_result *report, const struct ht_heap_query *query)
{
	const struct ht_profile *profile = query->snapshot->profile;
	struct ht_result *table = ht_put_child(report);
	struct ht_result *shares = ht_put_child(report);
	ht_scoped(ht_groups) groups = { 0 };

	HT_TRY(query->by >= HT_BY_SIZE ?
		       ht_group_blocks(query->snapshot, profile, query->by, &groups) :
		       ht_group_profile(profile, query->wrappers, query->by, &groups));
	size_t shown = cut_groups(table, &groups, query->top);
	for (size_t i = 0; i < shown; i++) {
		ht_group_sort_tasks(profile, &groups.items[i]);
		HT_TRY(ht_stacks_want(profile->stacks, groups.items[i].stack));
	}
	HT_TRY(ht_stacks_name(profile->stacks));

	for (size_t i = 0; i < shown; i++)
		put_group(table, shares, query, &groups.items[i]);
	return NULL;
}

/** Says how much of a report by caller has none for want of depth. All stacks have their names. */
static void add_cut_advice(struct ht_buffer *text, const struct ht_heap_query *query)
{
	const struct ht_profile *profile = query->snapshot->profile;
	size_t deepest = ht_stacks_max_depth(profile->stacks);
	struct ht_amount cut = { 0 };

	ht_vector_for_each(share, &profile->shares) {
		if (ht_stacks_get(profile->stacks, share->stack).depth == deepest &&
		    ht_call_find(profile->stacks, query->wrappers, share->stack).ends_inside)
			ht_amount_add(&cut, share->amount);
	}
	if (!cut.count)
		return;
	ht_add_amount(text,
		      "Listed by site, as their backtraces end before the application: ", cut);
	ht_add_depth_advice(text, query->run);
	ht_buffer_add_text(text, ".\n");
}

struct ht_error *ht_heap_report(const struct ht_heap_query *query, struct ht_result **ret)
{
	const struct ht_dump *dump = &query->snapshot->dump;
	ht_scoped(ht_buffer) advice = { 0 };

	HT_TRY(ht_result_create(report_columns[query->by], ret));
	struct ht_result *report = *ret;
	put_headline(report, query);
	ht_put_dump_sentence(report, query->run, dump->index);
	ht_put_dump(report, dump);
	ht_put_amount(report, query->snapshot->profile->total);
	put_heaps(ht_put_child(report), query, dump);
	HT_TRY(put_tasks(ht_put_child(report), query));
	HT_TRY(put_groups(report, query));
	if (query->by == HT_BY_CALLER)
		add_cut_advice(&advice, query);
	// The advice for memory without owners is to sum by type.
	if (query->by != HT_BY_TYPE || dump->has_owners)
		ht_dump_add_advice(&advice, query->run, dump->index);
	ht_put_sentences(report, &advice);
	return ht_result_check(report);
}
