#include "heaptally/view/reports.h"

#include "heaptally/base/number.h"
#include "view/cause.h"
#include "view/describe.h"
#include "view/evidence.h"

enum { NAMED_SUSPECTS = 3 };

static const struct ht_column task_columns[] = {
	{ NULL, "Pid", HT_TYPE_ID },
	{ NULL, "Task", HT_TYPE_TEXT, HT_COLUMN_STRONG | HT_COLUMN_OPTIONAL },
	{ NULL, "Blocks", HT_TYPE_COUNT },
	{ NULL, "Bytes", HT_TYPE_BYTES },
	{ NULL, "Last", HT_TYPE_BYTES, HT_COLUMN_SIGNED | HT_COLUMN_OPTIONAL },
	{ NULL, "Growth", HT_TYPE_BYTES, HT_COLUMN_SIGNED | HT_COLUMN_OPTIONAL },
	{ NULL, "Share", HT_TYPE_PERCENT, HT_COLUMN_BAR },
	{ 0 },
};

static const struct ht_column suspect_columns[] = {
	{ NULL, "Verdict", HT_TYPE_TEXT },
	{ NULL, "Pid", HT_TYPE_ID },
	{ NULL, "Task", HT_TYPE_TEXT, HT_COLUMN_OPTIONAL },
	{ NULL, "Site", HT_TYPE_TEXT, HT_COLUMN_STRONG | HT_COLUMN_OPTIONAL },
	{ NULL, "Blocks", HT_TYPE_COUNT },
	{ NULL, "Bytes", HT_TYPE_BYTES },
	{ NULL, "Per dump", HT_TYPE_BYTES, HT_COLUMN_SIGNED | HT_COLUMN_OPTIONAL },
	{ NULL, "What", HT_TYPE_TEXT, HT_COLUMN_OPTIONAL },
	{ 0 },
};

static const struct ht_column view_columns[] = {
	{ NULL, "", HT_TYPE_TEXT, HT_COLUMN_PROSE | HT_COLUMN_STRONG },
	{ NULL, "Tasks", HT_TYPE_TABLE, 0, task_columns },
	{ NULL, "Suspects", HT_TYPE_TABLE, 0, suspect_columns },
	{ 0 },
};

static void add_change(struct ht_buffer *buffer, int64_t bytes)
{
	ht_buffer_printf(buffer, "%s%s", bytes < 0 ? "" : "+", ht_grouped(bytes).text);
}

static void put_summary(struct ht_result *view, const struct ht_heap_usage *usage)
{
	const struct ht_leak_timeline *timeline = &usage->timeline;
	size_t last = timeline->point_count - 1;
	ht_scoped(ht_buffer) text = { 0 };

	ht_buffer_printf(&text, "Dump %zu", timeline->dumps[last] + 1);
	ht_add_amount(&text, ": ",
		      (struct ht_amount){ (uint64_t)usage->total.blocks[last],
					  (uint64_t)usage->total.bytes[last] });
	if (last > 0) {
		ht_buffer_add_text(&text, ", ");
		add_change(&text, (int64_t)(usage->total.bytes[last] - usage->total.bytes[0]));
		ht_buffer_printf(&text, " since dump %zu", timeline->dumps[0] + 1);
	}
	ht_put_buffer(view, &text);
}

static void put_tasks(struct ht_result *table, const struct ht_heap_usage *usage, size_t rows)
{
	size_t last = usage->timeline.point_count - 1;
	bool has_previous = last > 0;

	for (size_t i = 0; i < usage->count && i < rows; i++) {
		const struct ht_task_usage *task = &usage->items[i];
		int64_t bytes = (int64_t)task->bytes[last];

		ht_put_task(table, task->task);
		ht_put_integer(table, (int64_t)task->blocks[last]);
		ht_put_integer(table, bytes);
		ht_put_integer_if(table, has_previous,
				  bytes - (int64_t)task->bytes[last - has_previous]);
		ht_put_integer_if(table, last > 0, bytes - (int64_t)task->bytes[0]);
		ht_put_real(table, ht_percent(task->bytes[last], usage->total.bytes[last]));
	}
	if (usage->count > rows)
		ht_result_set_note(table, "and %zu more", usage->count - rows);
}

static void put_suspects(struct ht_result *table, const struct ht_leak_findings *findings,
			 size_t rows)
{
	size_t dumps = findings->timeline.whole_dumps;

	for (size_t i = 0; i < findings->suspect_count && i < rows; i++) {
		const struct ht_leak *leak = &findings->items[i];
		bool steady = leak->bytes_per_dump > 0;
		ht_scoped(ht_buffer) resource = { 0 };

		ht_put_text(table, ht_leak_verdict_name(leak->verdict));
		ht_put_task(table, leak->task);
		ht_put_text(table, ht_cause_culprit(leak->cause, &leak->site)->function);
		ht_put_unsigned(table, leak->held.count);
		ht_put_unsigned(table, leak->held.weight);
		ht_put_integer_if(table, steady,
				  steady ? (int64_t)(leak->bytes_per_dump + 0.5) : 0);
		ht_cause_add_resource(&resource, leak->cause);
		ht_put_buffer(table, &resource);
	}
	if (findings->suspect_count > rows)
		ht_result_set_note(table, "and %zu more", findings->suspect_count - rows);
	else if (dumps < HT_LEAK_MIN_DUMPS)
		ht_result_set_note(table, "Growth is judged from %d whole dumps; %zu so far.",
				   HT_LEAK_MIN_DUMPS, dumps);
	else if (findings->suspect_count == 0)
		ht_result_set_note(table, "None so far.");
}

struct ht_error *ht_live_result(const struct ht_heap_usage *usage,
				const struct ht_leak_findings *findings, size_t rows,
				struct ht_result **ret)
{
	size_t suspects = HT_MIN(findings->suspect_count, rows - HT_MIN(usage->count, rows / 2));

	HT_TRY(ht_result_create(view_columns, ret));
	put_summary(*ret, usage);
	put_tasks(ht_put_child(*ret), usage, rows - suspects);
	put_suspects(ht_put_child(*ret), findings, suspects);
	return ht_result_check(*ret);
}

static void add_suspects(struct ht_buffer *buffer, const struct ht_leak_findings *findings)
{
	size_t count = findings->suspect_count;
	size_t named = 0;

	ht_buffer_printf(buffer, "; %zu suspect%s", count, ht_plural(count));
	for (size_t i = 0; i < count && named < NAMED_SUSPECTS; i++) {
		const struct ht_leak *leak = &findings->items[i];
		const char *function = ht_cause_culprit(leak->cause, &leak->site)->function;
		if (!function)
			continue;
		ht_buffer_printf(buffer, "%s%s", named++ ? ", " : ": ", function);
		if (leak->cause && leak->cause->resources->type) {
			ht_buffer_add_text(buffer, " (");
			ht_cause_add_resource(buffer, leak->cause);
			ht_buffer_add_text(buffer, ")");
		}
	}
	if (named > 0 && named < count)
		ht_buffer_add_text(buffer, ", ...");
}

void ht_live_add_line(struct ht_buffer *buffer, const struct ht_run *run, size_t dump,
		      const struct ht_leak_findings *findings)
{
	const struct ht_dump *now = &run->dumps.items[dump];

	ht_buffer_printf(buffer, "dump %zu", dump + 1);
	ht_add_amount(buffer, ": ", now->total);
	if (!now->whole) {
		ht_buffer_printf(buffer, "; not a whole dump: %s", now->shortfall);
		return;
	}
	while (dump-- > 0 && run->dumps.items[dump].boot == now->boot) {
		if (!run->dumps.items[dump].whole)
			continue;
		ht_buffer_add_text(buffer, " (");
		add_change(buffer,
			   (int64_t)(now->total.weight - run->dumps.items[dump].total.weight));
		ht_buffer_add_text(buffer, " bytes)");
		break;
	}
	if (findings && findings->suspect_count > 0)
		add_suspects(buffer, findings);
}
