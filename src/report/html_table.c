/*
 * A result as the page takes it:
 *
 *     {fields: [{heading, key, kind, FLAG: true...}], rows, note}
 *     row: {cells, owners, heap, address, below}
 *
 * A number or a path is [value, text], so that it sorts by the one and reads as in the other
 * formats. A stack is [number, first frame shown], and what is unknown or empty is null.
 */
#include <inttypes.h>

#include "heaptally/base/text.h"
#include "heaptally/report/cells.h"
#include "report/html.h"

static const struct {
	enum ht_column_flag flag;
	const char *name;
} flag_names[] = {
	{ HT_COLUMN_STRONG, "strong" },	    { HT_COLUMN_PATH, "path" },
	{ HT_COLUMN_SIGNED, "signed" },	    { HT_COLUMN_BAR, "bar" },
	{ HT_COLUMN_OPTIONAL, "optional" }, { HT_COLUMN_SECTIONS, "sections" },
};

static const char *kind_of(const struct ht_column *column)
{
	if (column->type == HT_TYPE_SERIES)
		return "series";
	if (column->type == HT_TYPE_FRAMES)
		return "frames";
	if (column->type >= HT_TYPE_RECORD)
		return "table";
	if (!ht_column_is_inline(column))
		return column->flags & HT_COLUMN_CODE ? "code" : "prose";
	return ht_column_is_numeric(column) ? "number" : "text";
}

static void flush_text(struct ht_page_data *page)
{
	ht_json_string(page->out, ht_buffer_text(&page->text));
	ht_buffer_clear(&page->text);
}

static void write_field(struct ht_page_data *page, const struct ht_field *field)
{
	fprintf(page->out, "{\"kind\":\"%s\",\"key\":", kind_of(field->column));
	ht_json_string(page->out, field->column->key);
	if (field->column->heading)
		ht_field_add_heading(&page->text, field);
	fputs(",\"heading\":", page->out);
	flush_text(page);
	for (size_t i = 0; i < HT_COUNT_OF(flag_names); i++) {
		if (field->column->flags & flag_names[i].flag)
			fprintf(page->out, ",\"%s\":true", flag_names[i].name);
	}
	fputc('}', page->out);
}

static void write_pair(struct ht_page_data *page, const struct ht_column *column,
		       const struct ht_cell *cell)
{
	fputc('[', page->out);
	if (column->type == HT_TYPE_ADDRESS)
		fprintf(page->out, "%" PRIu64, cell->address);
	else
		ht_json_cell(page->out, column, cell, 0);
	fputc(',', page->out);
	ht_cell_add(&page->text, column, cell);
	flush_text(page);
	fputc(']', page->out);
}

static struct ht_error *write_table(struct ht_page_data *page, const struct ht_result *table,
				    bool of_heaps);

static struct ht_error *write_cell(struct ht_page_data *page, const struct ht_column *column,
				   const struct ht_cell *cell)
{
	// A table that is not optional is shown to be empty.
	bool is_kept = column->type == HT_TYPE_TABLE && cell->known &&
		       !(column->flags & HT_COLUMN_OPTIONAL);
	uint32_t stack = 0;

	if (ht_cell_is_empty(column, cell) && !is_kept) {
		fputs("null", page->out);
	} else if (column->type >= HT_TYPE_RECORD) {
		return write_table(page, cell->child, ht_text_compare(column->key, "heaps") == 0);
	} else if (column->type == HT_TYPE_FRAMES) {
		HT_TRY(ht_page_stack(page, cell->frames.stacks, cell->frames.stack, &stack));
		fprintf(page->out, "[%" PRIu32 ",%" PRIu32 "]", stack, cell->frames.first_shown);
	} else if (column->type == HT_TYPE_SERIES ||
		   (column->type == HT_TYPE_TEXT && !(column->flags & HT_COLUMN_PATH))) {
		ht_json_cell(page->out, column, cell, 0);
	} else {
		write_pair(page, column, cell);
	}
	return NULL;
}

void ht_page_write_task(FILE *out, struct ht_label task, int64_t bytes)
{
	if (task.pid == HT_PID_UNKNOWN)
		fputs("[null,", out);
	else
		fprintf(out, "[%" PRId32 ",", task.pid);
	ht_json_string(out, task.name);
	if (bytes < 0)
		fputc(']', out);
	else
		fprintf(out, ",%" PRId64 "%s]", bytes,
			task.name && task.from_command ? ",true" : "");
}

/** The known cell under @p key, if that is of @p type; else NULL. */
static const struct ht_cell *find_known(const struct ht_result *table, size_t row, const char *key,
					enum ht_type type)
{
	const struct ht_cell *cell = ht_result_find(table, row, key);

	if (!cell || !cell->known)
		return NULL;
	return table->columns[cell - ht_result_row(table, row)].type == type ? cell : NULL;
}

static void write_owner(FILE *out, const struct ht_result *table, size_t row)
{
	const struct ht_cell *pid = find_known(table, row, "pid", HT_TYPE_ID) ?:
					    find_known(table, row, "old_pid", HT_TYPE_ID);
	const struct ht_cell *name = find_known(table, row, "name", HT_TYPE_TEXT);
	struct ht_label task = { pid ? (int32_t)pid->integer : HT_PID_UNKNOWN,
				 name ? name->text : NULL };

	ht_page_write_task(out, task, -1);
}

/** A row is about the tasks of its "pids" table, or else about its own "pid". */
static void write_owners(FILE *out, const struct ht_result *table, size_t row)
{
	const struct ht_cell *pids = find_known(table, row, "pids", HT_TYPE_TABLE);

	if (!pids && !ht_result_find(table, row, "pid"))
		return;
	fputs(",\"owners\":[", out);
	if (!pids)
		write_owner(out, table, row);
	for (size_t i = 0; pids && i < ht_result_row_count(pids->child); i++) {
		fputs(ht_json_comma(i), out);
		write_owner(out, pids->child, i);
	}
	fputc(']', out);
}

/** A row's block is its "address", or else the first of those that it lists. */
static void write_address(FILE *out, const struct ht_result *table, size_t row)
{
	const struct ht_cell *own = find_known(table, row, "address", HT_TYPE_ADDRESS);
	const struct ht_cell *list = find_known(table, row, "addresses", HT_TYPE_TABLE) ?:
					     find_known(table, row, "oldest", HT_TYPE_TABLE);

	if (!own && list && ht_result_row_count(list->child))
		own = find_known(list->child, 0, list->child->columns[0].key, HT_TYPE_ADDRESS);
	if (own)
		fprintf(out, ",\"address\":\"0x%" PRIx64 "\"", own->address);
}

static const struct ht_cell *cell_to_show(const struct ht_field *field,
					  const struct ht_result *table, size_t row)
{
	while (field->column->flags & HT_COLUMN_DITTO && row > 0 &&
	       !ht_field_cell(field, table, row)->known)
		row--;
	return ht_field_cell(field, table, row);
}

static struct ht_error *write_rows(struct ht_page_data *page, const struct ht_fields *fields,
				   const struct ht_result *table, bool of_heaps);

static struct ht_error *write_row(struct ht_page_data *page, const struct ht_fields *fields,
				  const struct ht_result *table, size_t row, bool of_heaps)
{
	const struct ht_cell *heap =
		find_known(table, row, of_heaps ? "name" : "heap", HT_TYPE_TEXT);

	fputs("{\"cells\":[", page->out);
	for (size_t i = 0; i < fields->count; i++) {
		const struct ht_field *field = &fields->items[i];
		fputs(ht_json_comma(i), page->out);
		HT_TRY(write_cell(page, field->column, cell_to_show(field, table, row)));
	}
	fputc(']', page->out);
	write_owners(page->out, table, row);
	write_address(page->out, table, row);
	if (heap) {
		fputs(",\"heap\":", page->out);
		ht_json_string(page->out, heap->text);
	}
	if (ht_row_subtree(table, row)) {
		fputs(",\"below\":", page->out);
		HT_TRY(write_rows(page, fields, ht_row_subtree(table, row), false));
	}
	fputc('}', page->out);
	return NULL;
}

static struct ht_error *write_rows(struct ht_page_data *page, const struct ht_fields *fields,
				   const struct ht_result *table, bool of_heaps)
{
	fputc('[', page->out);
	for (size_t row = 0; row < ht_result_row_count(table); row++) {
		fputs(row ? ",\n" : "", page->out);
		HT_TRY(write_row(page, fields, table, row, of_heaps));
	}
	fputc(']', page->out);
	return NULL;
}

/** Those for people, less a tree's branches. Frames fold away here, so unheaded ones show too. */
static struct ht_error *choose_fields(const struct ht_result *table, struct ht_fields *ret)
{
	ht_cleanup_free struct ht_fields shown = { 0 };
	size_t spare_frames = SIZE_MAX;

	HT_TRY(ht_fields_for_people(table, &shown));
	ht_vector_for_each(field, &shown) {
		if (!(field->column->flags & (HT_COLUMN_TREE | HT_COLUMN_ABRIDGED)))
			HT_TRY(ht_vector_push(ret, *field));
	}
	for (size_t i = 0; i < table->column_count; i++) {
		if (table->columns[i].type != HT_TYPE_FRAMES ||
		    table->columns[i].flags & HT_COLUMN_ABRIDGED)
			continue;
		if (table->columns[i].heading)
			return NULL;
		spare_frames = HT_MIN(spare_frames, i);
	}
	if (spare_frames == SIZE_MAX)
		return NULL;
	struct ht_field frames = { &table->columns[spare_frames], .index = spare_frames };
	return ht_field_is_empty(&frames, table) ? NULL : ht_vector_push(ret, frames);
}

static struct ht_error *write_table(struct ht_page_data *page, const struct ht_result *table,
				    bool of_heaps)
{
	ht_cleanup_free struct ht_fields fields = { 0 };

	HT_TRY(choose_fields(table, &fields));
	fputs("{\"fields\":[", page->out);
	for (size_t i = 0; i < fields.count; i++) {
		fputs(ht_json_comma(i), page->out);
		write_field(page, &fields.items[i]);
	}
	fputs("],\"rows\":", page->out);
	HT_TRY(write_rows(page, &fields, table, of_heaps));
	fputs(",\"note\":", page->out);
	ht_json_string(page->out, table->note);
	fputc('}', page->out);
	return ht_buffer_check(&page->text);
}

struct ht_error *ht_page_write_table(struct ht_page_data *page, const struct ht_result *table)
{
	return write_table(page, table, false);
}
