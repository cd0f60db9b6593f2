/*
 * CSV: the report's table that is marked for it. If that holds a marked table in turn, each of its
 * rows is repeated for the rows of that one.
 */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "heaptally/base/text.h"
#include "heaptally/report/cells.h"
#include "heaptally/report/format.h"

struct sheet {
	FILE *out;
	/** The cells of the line so far, each followed by a comma. */
	struct ht_buffer line;
	struct ht_buffer cell;
};

static void sheet_deinit(struct sheet *sheet)
{
	ht_buffer_deinit(&sheet->line);
	ht_buffer_deinit(&sheet->cell);
}

/** Moves the cell's text to the line. An apostrophe keeps a spreadsheet from running it. */
static void add_text_cell(struct sheet *sheet)
{
	const char *text = ht_buffer_text(&sheet->cell);
	char first = text[strspn(text, " ")];
	bool quoted = strpbrk(text, ",;\"");

	ht_buffer_add_text(&sheet->line, quoted ? "\"" : "");
	ht_buffer_add_text(&sheet->line, first && strchr("=+-@", first) ? "'" : "");
	for (; *text; text++) {
		ht_buffer_add(&sheet->line, text, 1);
		if (*text == '"')
			ht_buffer_add(&sheet->line, text, 1);
	}
	ht_buffer_add_text(&sheet->line, quoted ? "\"" : "");
	ht_buffer_clear(&sheet->cell);
}

static void add_frames(struct ht_buffer *text, const struct ht_cell *cell)
{
	ht_frames_for_each(walk, cell->frames.stacks, cell->frames.stack) {
		ht_buffer_add_text(text, walk.index ? " < " : "");
		ht_frame_add_name(text, &walk);
	}
}

static void add_series(struct ht_buffer *text, const struct ht_cell *cell)
{
	for (size_t i = 0; i < cell->series.count; i++) {
		ht_buffer_add_text(text, i ? " " : "");
		if (isnan(cell->series.values[i]))
			ht_buffer_add_text(text, "?");
		else
			ht_buffer_printf(text, "%.0f", cell->series.values[i]);
	}
}

static void add_cell(struct sheet *sheet, enum ht_type type, const struct ht_cell *cell)
{
	switch (type) {
	case HT_TYPE_ID:
	case HT_TYPE_COUNT:
	case HT_TYPE_BYTES:
		ht_buffer_printf(&sheet->line, "%" PRId64, cell->integer);
		break;
	case HT_TYPE_ADDRESS:
		ht_buffer_printf(&sheet->line, "0x%" PRIx64, cell->address);
		break;
	case HT_TYPE_BOOL:
		ht_buffer_add_text(&sheet->line, cell->truth ? "true" : "false");
		break;
	case HT_TYPE_PERCENT:
	case HT_TYPE_SECONDS:
	case HT_TYPE_REAL:
		ht_buffer_printf(&sheet->line, "%.9g", cell->real);
		break;
	case HT_TYPE_TEXT:
		ht_text_add(&sheet->cell, cell->text);
		break;
	case HT_TYPE_SERIES:
		add_series(&sheet->cell, cell);
		break;
	case HT_TYPE_FRAMES:
		add_frames(&sheet->cell, cell);
		break;
	case HT_TYPE_RECORD:
	case HT_TYPE_TABLE:
		break;
	}
	add_text_cell(sheet);
}

static const struct ht_column *marked_table(const struct ht_column *columns)
{
	for (; columns->key || columns->heading; columns++) {
		if (columns->flags & HT_COLUMN_CSV)
			return columns;
	}
	return NULL;
}

static void end_line(struct sheet *sheet)
{
	fwrite(ht_buffer_text(&sheet->line), 1, sheet->line.count - (sheet->line.count > 0),
	       sheet->out);
	fputc('\n', sheet->out);
}

static struct ht_error *write_header(struct sheet *sheet, const struct ht_column *columns)
{
	for (const char *table = NULL; columns;) {
		const struct ht_column *inner = marked_table(columns);
		ht_cleanup_free struct ht_fields fields = { 0 };

		HT_TRY(ht_fields_for_programs(columns, &fields));
		ht_vector_for_each(field, &fields) {
			const char *outer = field->record ? field->record->key : table;
			if (field->column->type != HT_TYPE_TABLE)
				ht_buffer_printf(&sheet->line, "%s%s%s,", outer ? outer : "",
						 outer ? "_" : "", field->column->key);
		}
		table = inner ? inner->key : NULL;
		columns = inner ? inner->columns : NULL;
	}
	end_line(sheet);
	ht_buffer_clear(&sheet->line);
	return NULL;
}

/** Writes the rows of @p table, or with NULL one row of blanks, after what the line holds. */
static struct ht_error *write_rows(struct sheet *sheet, const struct ht_column *columns,
				   const struct ht_result *table)
{
	const struct ht_column *inner = marked_table(columns);
	size_t outer_bytes = sheet->line.count;
	ht_cleanup_free struct ht_fields fields = { 0 };

	HT_TRY(ht_fields_for_programs(columns, &fields));
	for (size_t row = 0; row < (table ? ht_result_row_count(table) : 1); row++) {
		sheet->line.count = outer_bytes;
		ht_vector_for_each(field, &fields) {
			const struct ht_cell *cell =
				table ? ht_field_cell(field, table, row) : NULL;
			if (field->column->type == HT_TYPE_TABLE)
				continue;
			if (cell && cell->known)
				add_cell(sheet, field->column->type, cell);
			ht_buffer_add_text(&sheet->line, ",");
		}
		if (!inner) {
			end_line(sheet);
			continue;
		}
		const struct ht_cell *cell =
			table ? &ht_result_row(table, row)[inner - columns] : NULL;
		bool filled = cell && cell->known && ht_result_row_count(cell->child);
		HT_TRY(write_rows(sheet, inner->columns, filled ? cell->child : NULL));
	}
	return NULL;
}

struct ht_error *ht_write_csv(FILE *out, const struct ht_report *report)
{
	const struct ht_result *table = report->result;
	const struct ht_column *marked = marked_table(table->columns);
	const struct ht_column *columns = marked ? marked->columns : table->columns;
	ht_scoped(sheet) sheet = { .out = out };

	if (marked) {
		const struct ht_cell *cell = &ht_result_row(table, 0)[marked - table->columns];
		table = cell->known ? cell->child : NULL;
	}
	HT_TRY(write_header(&sheet, columns));
	if (table)
		HT_TRY(write_rows(&sheet, columns, table));
	HT_TRY(ht_buffer_check(&sheet.cell));
	return ht_buffer_check(&sheet.line);
}
