/* The text format: a report's sentences, figures and tables, one below the other. */
#include "heaptally/report/text.h"

#include "heaptally/base/text.h"

enum { TABLE_INDENT = 2 };

/** What was written last, which decides whether a blank line is due. */
enum part { PART_NONE, PART_TITLE, PART_SENTENCE, PART_FIGURE, PART_TABLE };

struct page {
	struct ht_pen pen;
	enum part last;
	struct ht_buffer text;
};

static void start_part(struct page *page, enum part part)
{
	bool follows_on = page->last == PART_TITLE || (part == page->last && part != PART_TABLE);

	if (page->last != PART_NONE && !follows_on)
		fputc('\n', page->pen.out);
	page->last = part;
}

static const char *heading_of(struct page *page, const struct ht_field *field)
{
	ht_buffer_clear(&page->text);
	ht_field_add_heading(&page->text, field);
	return ht_buffer_text(&page->text);
}

static void write_title(struct page *page, const char *title)
{
	if (page->last != PART_NONE)
		fputc('\n', page->pen.out);
	page->last = *title ? PART_TITLE : PART_NONE;
	if (*title) {
		ht_pen_write(&page->pen, HT_INK_STRONG, title);
		fputc('\n', page->pen.out);
	}
}

static void write_figure(struct page *page, const struct ht_field *field,
			 const struct ht_cell *cell, size_t label_width)
{
	const char *label = heading_of(page, field);
	size_t column = *label ? label_width + 2 : 0;
	bool strong = field->column->flags & HT_COLUMN_STRONG;

	start_part(page, PART_FIGURE);
	if (*label)
		fprintf(page->pen.out, "%s:%*s", label, (int)(column - ht_text_width(label) - 1),
			"");
	ht_buffer_clear(&page->text);
	if (cell->known)
		ht_cell_add(&page->text, field->column, cell);
	else
		ht_buffer_add_text(&page->text, "unknown");
	if (strong)
		ht_pen_ink(&page->pen, HT_INK_STRONG);
	ht_text_wrap(page->pen.out, ht_buffer_text(&page->text), column, column,
		     page->pen.style.width);
	if (strong)
		ht_pen_ink(&page->pen, HT_INK_PLAIN);
}

static struct ht_error *write_section(struct page *page, const struct ht_result *table, size_t row,
				      bool titled);

static struct ht_error *write_table(struct page *page, const struct ht_field *field,
				    const struct ht_result *table)
{
	size_t rows = ht_result_row_count(table);
	bool sections = field->column->flags & HT_COLUMN_SECTIONS && rows;

	write_title(page, heading_of(page, field));
	if (sections) {
		for (size_t row = 0; row < rows; row++)
			HT_TRY(write_section(page, table, row, true));
		if (table->note) {
			start_part(page, PART_TABLE);
			ht_text_wrap(page->pen.out, table->note, 0, 0, page->pen.style.width);
		}
	} else if (rows || table->note) {
		HT_TRY(ht_text_table(&page->pen, table, TABLE_INDENT));
	} else {
		fprintf(page->pen.out, "%*snone\n", TABLE_INDENT, "");
	}
	page->last = PART_TABLE;
	return NULL;
}

static struct ht_error *write_long_cell(struct page *page, const struct ht_field *field,
					const struct ht_cell *cell)
{
	bool sentence =
		field->column->flags & HT_COLUMN_PROSE || field->column->type == HT_TYPE_SERIES;

	start_part(page, sentence ? PART_SENTENCE : PART_TABLE);
	return ht_text_block(&page->pen, field, cell, sentence ? 0 : TABLE_INDENT);
}

static struct ht_error *write_section(struct page *page, const struct ht_result *table, size_t row,
				      bool titled)
{
	ht_cleanup_free struct ht_fields fields = { 0 };
	size_t label_width = 0;

	HT_TRY(ht_fields_for_people(table, &fields));
	for (size_t i = titled; i < fields.count; i++) {
		size_t width = ht_text_width(heading_of(page, &fields.items[i]));
		if (ht_column_is_inline(fields.items[i].column))
			label_width = HT_MAX(label_width, width);
	}

	ht_vector_for_each(field, &fields) {
		const struct ht_column *column = field->column;
		const struct ht_cell *cell = ht_field_cell(field, table, row);
		bool empty = ht_cell_is_empty(column, cell);

		if (titled && field == fields.items) {
			ht_buffer_clear(&page->text);
			ht_cell_add(&page->text, column, cell);
			write_title(page, ht_buffer_text(&page->text));
		} else if (empty && column->flags & HT_COLUMN_OPTIONAL) {
			continue;
		} else if (ht_column_is_inline(column)) {
			write_figure(page, field, cell, label_width);
		} else if (column->type == HT_TYPE_TABLE && cell->known) {
			HT_TRY(write_table(page, field, cell->child));
		} else if (!empty) {
			HT_TRY(write_long_cell(page, field, cell));
		}
	}
	return ht_buffer_check(&page->text);
}

struct ht_error *ht_write_text(FILE *out, const struct ht_report *report)
{
	struct page page = { .pen = { out, report->style } };
	struct ht_error *error = write_section(&page, report->result, 0, false);

	ht_buffer_deinit(&page.text);
	return error;
}
