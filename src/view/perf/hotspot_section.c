/* The section on one hot function. */
#include <inttypes.h>

#include "heaptally/base/number.h"
#include "heaptally/base/text.h"
#include "view/perf/hotspot_parts.h"

enum { LONGEST_TITLE = 120, NAMED_LINES = 4, LONGEST_FILE = 50 };

static const struct ht_column line_columns[] = {
	{ "file", NULL, HT_TYPE_TEXT },
	{ "line", NULL, HT_TYPE_ID },
	{ "samples", NULL, HT_TYPE_COUNT },
	{ "percent", NULL, HT_TYPE_PERCENT },
	{ 0 },
};

const struct ht_column ht_hotspot_columns[] = {
	{ NULL, "Function", HT_TYPE_TEXT },
	{ "name", NULL, HT_TYPE_TEXT },
	{ "dso", NULL, HT_TYPE_TEXT },
	{ "self_samples", NULL, HT_TYPE_COUNT },
	{ "self_percent", NULL, HT_TYPE_PERCENT },
	{ "self_seconds", NULL, HT_TYPE_SECONDS },
	{ "total_percent", NULL, HT_TYPE_PERCENT },
	{ "lines", NULL, HT_TYPE_TABLE, 0, line_columns },
	{ NULL, "Hottest lines", HT_TYPE_TEXT, HT_COLUMN_PROSE | HT_COLUMN_OPTIONAL },
	{ "callers", NULL, HT_TYPE_TABLE, 0, ht_call_tree_columns },
	{ NULL, "Callers", HT_TYPE_TEXT, HT_COLUMN_CODE | HT_COLUMN_OPTIONAL },
	{ "instructions", NULL, HT_TYPE_TABLE, HT_COLUMN_CSV, ht_hot_instruction_columns },
	{ NULL, "Hot code", HT_TYPE_TEXT, HT_COLUMN_CODE | HT_COLUMN_OPTIONAL },
	{ NULL, "", HT_TYPE_TEXT, HT_COLUMN_PROSE | HT_COLUMN_OPTIONAL },
	{ 0 },
};

void ht_hotspot_put_text(struct ht_hotspot_page *page, struct ht_result *result)
{
	page->used_bytes += page->text.count;
	ht_put_buffer(result, &page->text);
	ht_buffer_clear(&page->text);
}

void ht_hotspot_add_name(struct ht_buffer *text, const struct ht_function *function)
{
	ht_text_add_short(text, function->name ? function->name : "(unnamed)", LONGEST_TITLE);
}

static void put_lines(struct ht_hotspot_page *page, struct ht_result *section,
		      const struct ht_hotspot *hotspot)
{
	struct ht_result *table = ht_put_child(section);
	struct ht_buffer *text = &page->text;

	ht_vector_for_each(line, &hotspot->lines) {
		double percent = ht_percent((double)line->amount.weight,
					    (double)hotspot->function->self.weight);

		ht_put_text(table, line->frame->file);
		ht_put_integer(table, line->frame->line);
		ht_put_integer_if(table, page->hotspots->query->recording->has_counts,
				  (int64_t)line->amount.count);
		ht_put_real(table, percent);
		if (line - hotspot->lines.items >= NAMED_LINES || percent < 1)
			continue;
		ht_buffer_add_text(text, text->count ? ", " : "");
		ht_text_add_short(text, ht_path_tail(line->frame->file, 1), LONGEST_FILE);
		ht_buffer_printf(text, ":%" PRIu32 " (%.0f%%)", line->frame->line, percent);
	}
	ht_hotspot_put_text(page, section);
}

static struct ht_error *put_code(struct ht_hotspot_page *page, struct ht_result *table,
				 const struct ht_hotspot *hotspot, size_t room_bytes)
{
	ht_scoped(ht_hot_code) code = { page->hotspots->query, hotspot->function };

	HT_TRY(ht_hot_code_load(&code, &hotspot->sites));
	if (code.instructions.count) {
		HT_TRY(ht_hotspot_draw_code(&page->text, &code, page->options.max_bytes == 0,
					    room_bytes));
		ht_hotspot_put_instructions(ht_put_child(table), &code);
	} else {
		ht_put_unknown(table);
	}
	ht_hotspot_put_text(page, table);
	if (!code.instructions.count && code.query->code)
		ht_buffer_printf(&page->text, "No disassembly: %s.", code.absence);
	ht_hotspot_put_text(page, table);
	return NULL;
}

struct ht_error *ht_hotspot_put_section(struct ht_hotspot_page *page, struct ht_result *table,
					size_t index, size_t room_bytes)
{
	const struct ht_recording *recording = page->hotspots->query->recording;
	const struct ht_hotspot *hotspot = &page->hotspots->items[index];
	const struct ht_function *function = hotspot->function;
	size_t start = page->used_bytes;

	ht_buffer_printf(&page->text, "%.1f%% ", hotspot->self_percent);
	ht_hotspot_add_name(&page->text, function);
	if (function->dso)
		ht_buffer_printf(&page->text, " in %s", function->dso);
	ht_hotspot_put_text(page, table);
	ht_put_text(table, function->name);
	ht_put_text(table, function->dso);
	ht_put_integer_if(table, recording->has_counts, (int64_t)function->self.count);
	ht_put_real(table, hotspot->self_percent);
	ht_put_real(table, ht_recording_seconds(recording, function->self.weight));
	ht_put_real(table, hotspot->total_percent);
	put_lines(page, table, hotspot);

	// The callers may take a third of the room that is left, and the code has the rest.
	ht_put_call_tree(table, recording, recording->has_chains ? &hotspot->callers : NULL);
	ht_hotspot_draw_callers(&page->text, recording, &hotspot->callers,
				(room_bytes - HT_MIN(page->used_bytes - start, room_bytes)) / 3);
	ht_hotspot_put_text(page, table);
	return put_code(page, table, hotspot,
			room_bytes - HT_MIN(page->used_bytes - start, room_bytes));
}
