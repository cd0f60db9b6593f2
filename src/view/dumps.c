#include "heaptally/view/reports.h"

#include "heaptally/base/number.h"
#include "view/cut.h"
#include "view/describe.h"

static const struct ht_column dump_columns[] = {
	{ "dump", "Dump", HT_TYPE_ID },
	{ "file", NULL, HT_TYPE_TEXT },
	{ NULL, "Log", HT_TYPE_TEXT, HT_COLUMN_OPTIONAL | HT_COLUMN_PATH, .same_as = "file" },
	{ "line", "Line", HT_TYPE_ID },
	{ "boot", NULL, HT_TYPE_ID },
	{ NULL, "Boot", HT_TYPE_ID, HT_COLUMN_OPTIONAL, .same_as = "boot" },
	{ "seconds", NULL, HT_TYPE_REAL },
	{ "kind", "Kind", HT_TYPE_TEXT, HT_COLUMN_STRONG },
	{ "tables", NULL, HT_TYPE_COUNT },
	{ NULL, "Heaps", HT_TYPE_COUNT, HT_COLUMN_OPTIONAL, .same_as = "tables" },
	{ "blocks", "Blocks", HT_TYPE_COUNT },
	{ "bytes", "Bytes", HT_TYPE_BYTES },
	{ "whole", "Whole", HT_TYPE_BOOL },
	{ "command", "Command", HT_TYPE_TEXT, HT_COLUMN_OPTIONAL },
	{ "why_not_whole", "", HT_TYPE_TEXT, HT_COLUMN_PROSE | HT_COLUMN_OPTIONAL },
	{ "lost_backtraces", NULL, HT_TYPE_COUNT },
	{ "corrupt_blocks", NULL, HT_TYPE_COUNT },
	{ "cut_backtraces", NULL, HT_TYPE_COUNT },
	{ 0 },
};

static const struct ht_column pid_columns[] = {
	{ "pid", NULL, HT_TYPE_ID },
	{ "blocks", NULL, HT_TYPE_COUNT },
	{ "bytes", NULL, HT_TYPE_BYTES },
	{ 0 },
};

static const struct ht_column table_columns[] = {
	{ "dump", NULL, HT_TYPE_ID },
	{ "file", NULL, HT_TYPE_TEXT },
	{ "line", NULL, HT_TYPE_ID },
	{ "kind", NULL, HT_TYPE_TEXT },
	{ "heap", NULL, HT_TYPE_TEXT },
	{ "blocks", NULL, HT_TYPE_COUNT },
	{ "bytes", NULL, HT_TYPE_BYTES },
	{ "complete", NULL, HT_TYPE_BOOL },
	{ "footer_blocks", NULL, HT_TYPE_COUNT },
	{ "footer_bytes", NULL, HT_TYPE_BYTES },
	{ "mended_rows", NULL, HT_TYPE_COUNT },
	{ "damaged_lines", NULL, HT_TYPE_COUNT },
	{ "pids", NULL, HT_TYPE_TABLE, 0, pid_columns },
	{ 0 },
};

static const struct ht_column event_columns[] = {
	{ "file", NULL, HT_TYPE_TEXT },
	{ NULL, "Log", HT_TYPE_TEXT, HT_COLUMN_OPTIONAL | HT_COLUMN_PATH, .same_as = "file" },
	{ "line", "Line", HT_TYPE_ID },
	{ "boot", "Boot", HT_TYPE_ID },
	{ "kind", "Event", HT_TYPE_TEXT, HT_COLUMN_STRONG },
	{ "text", "Sign", HT_TYPE_TEXT },
	{ 0 },
};

static const struct ht_column columns[] = {
	{ "summary", "", HT_TYPE_TEXT, HT_COLUMN_PROSE | HT_COLUMN_STRONG },
	{ "dumps", "Dumps", HT_TYPE_TABLE, 0, dump_columns },
	{ "tables", NULL, HT_TYPE_TABLE, HT_COLUMN_CSV, table_columns },
	{ "events", "Events", HT_TYPE_TABLE, HT_COLUMN_OPTIONAL, event_columns },
	{ 0 },
};

/** People see the log, the boot and the number of heaps only where there are several. */
static void hide_constant_columns(const struct ht_run *run, struct ht_result *dumps,
				  struct ht_result *events)
{
	bool logs = false;
	bool boots = false;
	bool heaps = false;

	ht_vector_for_each(dump, &run->dumps) {
		logs |= dump->place.file != run->dumps.items[0].place.file;
		boots |= dump->boot > 0;
		heaps |= dump->heap_count > 1;
	}
	ht_result_repeat_if(dumps, "file", logs);
	ht_result_repeat_if(dumps, "boot", boots);
	ht_result_repeat_if(dumps, "tables", heaps);
	ht_result_repeat_if(events, "file", logs);
}

static void put_dump(struct ht_result *rows, const struct ht_dump *dump)
{
	ht_put_unsigned(rows, dump->index + 1);
	ht_put_place(rows, dump->place);
	ht_put_unsigned(rows, dump->boot + 1);
	ht_put_real(rows, dump->seconds);
	ht_put_text(rows, ht_dump_kind_name(dump->kind));
	ht_put_unsigned(rows, dump->heap_count);
	ht_put_unsigned(rows, dump->total.count);
	ht_put_unsigned(rows, dump->total.weight);
	ht_put_bool(rows, dump->whole);
	ht_put_text(rows, dump->command);
	ht_put_text(rows, dump->shortfall);
	ht_put_unsigned(rows, dump->lost_backtraces);
	ht_put_unsigned(rows, dump->corrupt_blocks);
	ht_put_unsigned(rows, dump->cut_backtraces);
}

static void put_table(struct ht_result *rows, const struct ht_run *run,
		      const struct ht_table *table)
{
	ht_put_unsigned(rows, table->dump + 1);
	ht_put_place(rows, table->place);
	ht_put_text(rows, ht_dump_kind_name(run->dumps.items[table->dump].kind));
	ht_put_text(rows, table->heap_name);
	ht_put_unsigned(rows, table->rows.count);
	ht_put_unsigned(rows, table->rows.weight);
	ht_put_bool(rows, table->complete);
	ht_put_integer_if(rows, table->has_footer, table->footer_blocks);
	ht_put_integer_if(rows, table->has_footer, table->footer_bytes);
	ht_put_unsigned(rows, table->mended_rows);
	ht_put_unsigned(rows, table->damaged_lines);

	struct ht_result *pids = ht_put_child(rows);
	for (size_t i = 0; i < table->pid_count; i++) {
		ht_put_integer(pids, table->pids[i].pid);
		ht_put_unsigned(pids, table->pids[i].amount.count);
		ht_put_unsigned(pids, table->pids[i].amount.weight);
	}
}

static void put_event(struct ht_result *rows, const struct ht_event *event)
{
	static const char *const names[] = {
		[HT_EVENT_REBOOT] = "reboot",
		[HT_EVENT_CRASH] = "crash",
		[HT_EVENT_ALLOCATION_FAILED] = "allocation-failed",
	};

	ht_put_place(rows, event->place);
	ht_put_unsigned(rows, event->boot + 1);
	ht_put_text(rows, names[event->kind]);
	ht_put_text(rows, event->text);
}

static void put_summary(struct ht_result *result, const struct ht_run *run)
{
	ht_scoped(ht_buffer) text = { 0 };
	uint64_t whole = 0;
	uint64_t mended = 0;

	ht_vector_for_each(dump, &run->dumps)
		whole += dump->whole;
	ht_vector_for_each(table, &run->tables)
		mended += table->mended_rows;
	ht_buffer_printf(&text, "%s dump%s, %s whole.", ht_grouped((int64_t)run->dumps.count).text,
			 ht_plural(run->dumps.count), ht_grouped((int64_t)whole).text);
	if (mended > 0)
		ht_buffer_printf(&text, " %s torn or wrapped row%s put together again.",
				 ht_grouped((int64_t)mended).text, mended == 1 ? " was" : "s were");
	ht_put_buffer(result, &text);
}

struct ht_error *ht_dumps_report(const struct ht_run *run, size_t top, struct ht_result **ret)
{
	struct ht_cut cut = ht_cut_rows(top, run->dumps.count);
	size_t first = cut.hidden.count;

	HT_TRY(ht_result_create(columns, ret));
	put_summary(*ret, run);
	struct ht_result *dumps = ht_put_child(*ret);
	struct ht_result *tables = ht_put_child(*ret);
	struct ht_result *events = ht_put_child(*ret);

	hide_constant_columns(run, dumps, events);
	for (size_t i = first; i < run->dumps.count; i++)
		put_dump(dumps, &run->dumps.items[i]);
	ht_cut_note(&cut, dumps, "shows all.", "%zu earlier dump%s not shown", first,
		    first == 1 ? " is" : "s are");
	ht_vector_for_each(table, &run->tables) {
		if (table->dump >= first)
			put_table(tables, run, table);
	}
	ht_vector_for_each(event, &run->events)
		put_event(events, event);
	return ht_result_check(*ret);
}
