#include "heaptally/view/dumps.h"

#include <inttypes.h>

#include "heaptally/analyze/heap/choose.h"
#include "heaptally/base/buffer.h"
#include "heaptally/base/number.h"

enum { MOST_WARNINGS = 10 };

static const struct ht_column dump_columns[] = {
	{ "dump", "Dump", HT_TYPE_ID, 0, NULL },
	{ "file", NULL, HT_TYPE_TEXT, 0, NULL },
	{ NULL, "Log", HT_TYPE_TEXT, HT_COLUMN_OPTIONAL | HT_COLUMN_PATH, NULL },
	{ "line", "Line", HT_TYPE_ID, 0, NULL },
	{ "boot", NULL, HT_TYPE_ID, 0, NULL },
	{ NULL, "Boot", HT_TYPE_ID, HT_COLUMN_OPTIONAL, NULL },
	{ "seconds", NULL, HT_TYPE_REAL, 0, NULL },
	{ "kind", "Kind", HT_TYPE_TEXT, HT_COLUMN_STRONG, NULL },
	{ "tables", NULL, HT_TYPE_COUNT, 0, NULL },
	{ NULL, "Heaps", HT_TYPE_COUNT, HT_COLUMN_OPTIONAL, NULL },
	{ "blocks", "Blocks", HT_TYPE_COUNT, 0, NULL },
	{ "bytes", "Bytes", HT_TYPE_BYTES, 0, NULL },
	{ "whole", "Whole", HT_TYPE_BOOL, 0, NULL },
	{ "command", "Command", HT_TYPE_TEXT, HT_COLUMN_OPTIONAL, NULL },
	{ "why_not_whole", "", HT_TYPE_TEXT, HT_COLUMN_PROSE | HT_COLUMN_OPTIONAL, NULL },
	{ "lost_backtraces", NULL, HT_TYPE_COUNT, 0, NULL },
	{ "corrupt_blocks", NULL, HT_TYPE_COUNT, 0, NULL },
	{ 0 },
};

static const struct ht_column pid_columns[] = {
	{ "pid", NULL, HT_TYPE_ID, 0, NULL },
	{ "blocks", NULL, HT_TYPE_COUNT, 0, NULL },
	{ "bytes", NULL, HT_TYPE_BYTES, 0, NULL },
	{ 0 },
};

static const struct ht_column table_columns[] = {
	{ "dump", NULL, HT_TYPE_ID, 0, NULL },
	{ "file", NULL, HT_TYPE_TEXT, 0, NULL },
	{ "line", NULL, HT_TYPE_ID, 0, NULL },
	{ "kind", NULL, HT_TYPE_TEXT, 0, NULL },
	{ "heap", NULL, HT_TYPE_TEXT, 0, NULL },
	{ "blocks", NULL, HT_TYPE_COUNT, 0, NULL },
	{ "bytes", NULL, HT_TYPE_BYTES, 0, NULL },
	{ "complete", NULL, HT_TYPE_BOOL, 0, NULL },
	{ "footer_blocks", NULL, HT_TYPE_COUNT, 0, NULL },
	{ "footer_bytes", NULL, HT_TYPE_BYTES, 0, NULL },
	{ "mended_rows", NULL, HT_TYPE_COUNT, 0, NULL },
	{ "damaged_lines", NULL, HT_TYPE_COUNT, 0, NULL },
	{ "pids", NULL, HT_TYPE_TABLE, 0, pid_columns },
	{ 0 },
};

static const struct ht_column event_columns[] = {
	{ "file", NULL, HT_TYPE_TEXT, 0, NULL },
	{ NULL, "Log", HT_TYPE_TEXT, HT_COLUMN_OPTIONAL | HT_COLUMN_PATH, NULL },
	{ "line", "Line", HT_TYPE_ID, 0, NULL },
	{ "boot", "Boot", HT_TYPE_ID, 0, NULL },
	{ "kind", "Event", HT_TYPE_TEXT, HT_COLUMN_STRONG, NULL },
	{ "text", "Sign", HT_TYPE_TEXT, 0, NULL },
	{ 0 },
};

static const struct ht_column columns[] = {
	{ "summary", "", HT_TYPE_TEXT, HT_COLUMN_PROSE | HT_COLUMN_STRONG, NULL },
	{ "dumps", "Dumps", HT_TYPE_TABLE, 0, dump_columns },
	{ "tables", NULL, HT_TYPE_TABLE, HT_COLUMN_CSV, table_columns },
	{ "events", "Events", HT_TYPE_TABLE, HT_COLUMN_OPTIONAL, event_columns },
	{ 0 },
};

/** People are shown a column only if it differs between dumps. */
struct variety {
	bool logs;
	bool boots;
	bool heaps;
};

static struct variety survey(const struct ht_run *run)
{
	struct variety variety = { 0 };

	ht_vector_for_each(dump, &run->dumps) {
		variety.logs |= dump->place.file != run->dumps.items[0].place.file;
		variety.boots |= dump->boot > 0;
		variety.heaps |= dump->heap_count > 1;
	}
	return variety;
}

static void put_place(struct ht_result *rows, struct ht_place place, struct variety variety)
{
	ht_put_text(rows, place.file);
	ht_put_text(rows, variety.logs ? place.file : NULL);
	ht_put_unsigned(rows, place.line);
}

static void put_dump(struct ht_result *rows, const struct ht_run *run, size_t index,
		     struct variety variety)
{
	const struct ht_dump *dump = &run->dumps.items[index];

	ht_put_unsigned(rows, index + 1);
	put_place(rows, dump->place, variety);
	ht_put_unsigned(rows, dump->boot + 1);
	ht_put_integer_if(rows, variety.boots, dump->boot + 1);
	ht_put_real(rows, dump->seconds);
	ht_put_text(rows, ht_dump_kind_name(dump->kind));
	ht_put_unsigned(rows, dump->heap_count);
	ht_put_integer_if(rows, variety.heaps, (int64_t)dump->heap_count);
	ht_put_unsigned(rows, dump->total.count);
	ht_put_unsigned(rows, dump->total.weight);
	ht_put_bool(rows, dump->whole);
	ht_put_text(rows, dump->command);
	ht_put_text(rows, dump->shortfall);
	ht_put_unsigned(rows, dump->lost_backtraces);
	ht_put_unsigned(rows, dump->corrupt_blocks);
}

static void put_table(struct ht_result *rows, const struct ht_run *run,
		      const struct ht_table *table)
{
	ht_put_unsigned(rows, table->dump + 1);
	ht_put_text(rows, table->place.file);
	ht_put_unsigned(rows, table->place.line);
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

static void put_event(struct ht_result *rows, const struct ht_event *event, struct variety variety)
{
	static const char *const names[] = {
		[HT_EVENT_REBOOT] = "reboot",
		[HT_EVENT_CRASH] = "crash",
		[HT_EVENT_ALLOCATION_FAILED] = "allocation-failed",
	};

	put_place(rows, event->place, variety);
	ht_put_unsigned(rows, event->boot + 1);
	ht_put_text(rows, names[event->kind]);
	ht_put_text(rows, event->text);
}

static struct ht_error *put_summary(struct ht_result *result, const struct ht_run *run)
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
	ht_put_text(result, ht_buffer_text(&text));
	return ht_buffer_check(&text);
}

/** A dump that was asked to list a part of the heap, and did, needs no warning. */
static struct ht_error *warn_of_losses(const struct ht_run *run, struct ht_warnings *warnings)
{
	size_t count = 0;

	ht_vector_for_each(dump, &run->dumps) {
		size_t number = (size_t)(dump - run->dumps.items) + 1;
		bool lacks_rows = !dump->complete || (dump->kind == HT_DUMP_USED && !dump->whole);
		if ((!lacks_rows && !dump->lost_backtraces) || ++count > MOST_WARNINGS)
			continue;
		if (lacks_rows)
			HT_TRY(ht_warn(warnings, "incomplete-dump",
				       "%s: dump %zu is incomplete: %s", dump->place.file, number,
				       dump->shortfall));
		else
			HT_TRY(ht_dump_warn_of_lost_backtraces(run, number - 1, warnings));
	}
	if (count <= MOST_WARNINGS)
		return NULL;
	return ht_warn(warnings, "incomplete-dump", "more dumps are damaged: %zu in all", count);
}

struct ht_error *ht_dumps_analyze(const struct ht_run *run, size_t top,
				  struct ht_warnings *warnings, struct ht_result **ret)
{
	ht_owned(ht_result) *result = NULL;
	struct variety variety = survey(run);
	size_t first = run->dumps.count - HT_MIN(top, run->dumps.count);

	HT_TRY(warn_of_losses(run, warnings));
	HT_TRY(ht_result_create(columns, &result));
	HT_TRY(put_summary(result, run));
	struct ht_result *dumps = ht_put_child(result);
	for (size_t i = first; i < run->dumps.count; i++)
		put_dump(dumps, run, i, variety);
	if (first > 0)
		ht_result_set_note(dumps, "%zu earlier dump%s not shown; --top 0 shows all.", first,
				   first == 1 ? " is" : "s are");
	struct ht_result *tables = ht_put_child(result);
	ht_vector_for_each(table, &run->tables) {
		if (table->dump >= first)
			put_table(tables, run, table);
	}
	struct ht_result *events = ht_put_child(result);
	ht_vector_for_each(event, &run->events)
		put_event(events, event, variety);
	HT_TRY(ht_result_check(result));
	*ret = ht_take(result);
	return NULL;
}
