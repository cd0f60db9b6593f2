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

struct line {
	const struct ht_frame *frame;
	struct ht_amount amount;
};

struct lines {
	HT_VECTOR_OF(struct line);
};

static int compare_places(const void *left, const void *right)
{
	const struct ht_frame *a = ((const struct line *)left)->frame;
	const struct ht_frame *b = ((const struct line *)right)->frame;
	int order = ht_text_compare(a->file, b->file);

	return order ? order : HT_COMPARE(a->line, b->line);
}

static int compare_heat(const void *a, const void *b)
{
	int order = HT_COMPARE(((const struct line *)b)->amount.weight,
			       ((const struct line *)a)->amount.weight);

	return order ? order : compare_places(a, b);
}

static struct ht_error *sum_lines(const struct ht_stacks *stacks, const struct ht_hot_sites *sites,
				  struct lines *ret)
{
	size_t kept = 0;

	ht_vector_for_each(site, sites) {
		const struct ht_frame *frame = stacks->locations.items[site->location].frames;
		if (frame->file && frame->line)
			HT_TRY(ht_vector_push(ret, (struct line){ frame, site->amount }));
	}
	ht_vector_sort(ret, compare_places);
	ht_vector_for_each(line, ret) {
		if (kept && compare_places(&ret->items[kept - 1], line) == 0)
			ht_amount_add(&ret->items[kept - 1].amount, line->amount);
		else
			ret->items[kept++] = *line;
	}
	ret->count = kept;
	ht_vector_sort(ret, compare_heat);
	return NULL;
}

/** Puts a cell of text for people, and takes its size off the room that is left. */
static void put_counted(struct ht_hotspot *hotspot, struct ht_buffer *text)
{
	hotspot->used_bytes += text->count;
	ht_put_buffer(hotspot->table, text);
	ht_buffer_clear(text);
}

static size_t room_left(const struct ht_hotspot *hotspot)
{
	return hotspot->room_bytes - HT_MIN(hotspot->used_bytes, hotspot->room_bytes);
}

static struct ht_error *put_lines(struct ht_hotspot *hotspot, struct ht_buffer *text)
{
	ht_cleanup_free struct lines lines = { 0 };
	struct ht_result *table = ht_put_child(hotspot->table);

	HT_TRY(sum_lines(hotspot->query->recording->stacks, hotspot->sites, &lines));
	ht_vector_for_each(line, &lines) {
		double percent = ht_percent((double)line->amount.weight,
					    (double)hotspot->function->self.weight);

		ht_put_text(table, line->frame->file);
		ht_put_integer(table, line->frame->line);
		ht_put_integer_if(table, hotspot->query->recording->has_counts,
				  (int64_t)line->amount.count);
		ht_put_real(table, percent);
		if (line - lines.items >= NAMED_LINES || percent < 1)
			continue;
		ht_buffer_add_text(text, text->count ? ", " : "");
		ht_text_add_short(text, ht_path_tail(line->frame->file, 1), LONGEST_FILE);
		ht_buffer_printf(text, ":%" PRIu32 " (%.0f%%)", line->frame->line, percent);
	}
	put_counted(hotspot, text);
	return NULL;
}

static struct ht_error *put_callers(struct ht_hotspot *hotspot, struct ht_buffer *text)
{
	ht_cleanup_free struct ht_call_tree tree = { 0 };
	const struct ht_recording *recording = hotspot->query->recording;

	HT_TRY(ht_put_call_tree(hotspot->table, hotspot->trees, hotspot->index,
				HT_TREE_SELF_CALLERS));
	if (recording->has_chains)
		HT_TRY(ht_call_tree_grow(hotspot->trees, hotspot->index, HT_TREE_SELF_CALLERS,
					 &tree));
	ht_hotspot_draw_callers(text, recording, &tree, room_left(hotspot) / 3);
	put_counted(hotspot, text);
	return NULL;
}

static struct ht_error *put_code(struct ht_hotspot *hotspot, struct ht_buffer *text)
{
	ht_scoped(ht_hot_code) code = { hotspot->query, hotspot->function };

	HT_TRY(ht_hot_code_load(&code, hotspot->sites));
	if (code.instructions.count) {
		HT_TRY(ht_hotspot_draw_code(text, &code, room_left(hotspot)));
		ht_hotspot_put_instructions(ht_put_child(hotspot->table), &code);
	} else {
		ht_put_unknown(hotspot->table);
	}
	put_counted(hotspot, text);
	if (!code.instructions.count && hotspot->query->code)
		ht_buffer_printf(text, "No disassembly: %s.", code.absence);
	put_counted(hotspot, text);
	return NULL;
}

void ht_hotspot_add_name(struct ht_buffer *text, const struct ht_function *function)
{
	ht_text_add_short(text, function->name ? function->name : "(unnamed)", LONGEST_TITLE);
}

struct ht_error *ht_hotspot_put_section(struct ht_hotspot *hotspot)
{
	const struct ht_recording *recording = hotspot->query->recording;
	const struct ht_function *function = hotspot->function;
	double percent = ht_recording_percent(recording, function->self.weight);
	struct ht_result *table = hotspot->table;
	ht_scoped(ht_buffer) text = { 0 };

	ht_buffer_printf(&text, "%.1f%% ", percent);
	ht_hotspot_add_name(&text, function);
	if (function->dso)
		ht_buffer_printf(&text, " in %s", function->dso);
	put_counted(hotspot, &text);
	ht_put_text(table, function->name);
	ht_put_text(table, function->dso);
	ht_put_integer_if(table, recording->has_counts, (int64_t)function->self.count);
	ht_put_real(table, percent);
	ht_put_real(table, ht_recording_seconds(recording, function->self.weight));
	ht_put_real(table, hotspot->total_percent);
	HT_TRY(put_lines(hotspot, &text));
	HT_TRY(put_callers(hotspot, &text));
	return put_code(hotspot, &text);
}
