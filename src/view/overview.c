#include "heaptally/view/reports.h"

#include <inttypes.h>

#include "heaptally/base/number.h"
#include "view/describe.h"
#include "view/totals.h"

static const struct ht_column task_columns[] = {
	{ "pid", NULL, HT_TYPE_ID },
	{ "name", NULL, HT_TYPE_TEXT },
	{ "bytes", NULL, HT_TYPE_SERIES },
	{ 0 },
};

static const struct ht_column usage_columns[] = {
	{ "dumps", NULL, HT_TYPE_SERIES },
	{ "tasks", NULL, HT_TYPE_TABLE, 0, task_columns },
	{ "remark", NULL, HT_TYPE_TEXT },
	{ "noun", NULL, HT_TYPE_TEXT },
	{ 0 },
};

static void put_remark(struct ht_result *chart, const struct ht_run *run,
		       const struct ht_leak_timeline *timeline)
{
	ht_scoped(ht_buffer) text = { 0 };

	if (timeline->point_count < timeline->whole_dumps)
		ht_buffer_printf(&text, "%zu of the ", timeline->point_count);
	ht_buffer_printf(&text, "%zu whole dump%s", timeline->whole_dumps,
			 ht_plural(timeline->whole_dumps));
	if (run->dumps.count && run->dumps.items[run->dumps.count - 1].boot > 0)
		ht_buffer_printf(&text, " of boot %" PRIu32, timeline->boot + 1);
	ht_put_buffer(chart, &text);
}

struct ht_error *ht_usage_chart(const struct ht_leaks *leaks,
				const struct ht_leak_findings *findings, struct ht_result **ret)
{
	ht_scoped(ht_heap_usage) usage = { 0 };
	double numbers[HT_LEAK_MAX_POINTS];

	HT_TRY(ht_leaks_usage(leaks, findings->run, findings->timeline.boot, &usage));
	HT_TRY(ht_result_create(usage_columns, ret));
	if (findings->totals.count) {
		ht_totals_put_chart(*ret, &findings->totals);
		ht_put_text(*ret, "reading");
		return ht_result_check(*ret);
	}
	for (size_t i = 0; i < usage.timeline.point_count; i++)
		numbers[i] = (double)usage.timeline.dumps[i] + 1;
	ht_put_series(*ret, numbers, usage.timeline.point_count);

	struct ht_result *tasks = ht_put_child(*ret);
	ht_vector_for_each(row, &usage) {
		ht_put_task(tasks, row->task);
		ht_put_series(tasks, row->bytes, usage.timeline.point_count);
	}
	put_remark(*ret, findings->run, &usage.timeline);
	ht_put_text(*ret, "dump");
	return ht_result_check(*ret);
}

void ht_overview_deinit(struct ht_overview *overview)
{
	ht_result_destroy(overview->whole);
	for (size_t i = 0; i < HT_PART_COUNT; i++)
		ht_result_destroy(overview->parts[i]);
}

struct ht_error *ht_overview_join(struct ht_overview *overview)
{
	static const char *const keys[HT_PART_COUNT] = { "check", "leaks", "heap",
							 "frag",  "dumps", "holders" };
	static const struct ht_column no_columns[] = { { 0 } };

	for (size_t i = 0; i < HT_PART_COUNT; i++) {
		const struct ht_result *part = overview->parts[i];
		overview->columns[i] =
			(struct ht_column){ keys[i], "", HT_TYPE_RECORD, HT_COLUMN_SECTIONS,
					    part ? part->columns : no_columns };
	}
	HT_TRY(ht_result_create(overview->columns, &overview->whole));
	for (size_t i = 0; i < HT_PART_COUNT; i++)
		ht_put_borrowed(overview->whole, overview->parts[i]);
	return ht_result_check(overview->whole);
}
