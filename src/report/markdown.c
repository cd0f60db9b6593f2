/* Markdown, as GitHub and GitLab show it. */
#include <ctype.h>
#include <string.h>

#include "heaptally/base/text.h"
#include "heaptally/report/text.h"

enum { CODE_WIDTH = 120, SHORTEST_FENCE = 3, DEEPEST_HEADING = 6 };

struct page {
	FILE *out;
	/** Whether a list of figures is open, and needs a blank line after it. */
	bool in_list;
	struct ht_buffer text;
};

static bool is_markup(const char *start, const char *at)
{
	if (*at == '_')
		return at == start || !isalnum((unsigned char)at[-1]) ||
		       !isalnum((unsigned char)at[1]);
	if (at == start && strchr("#+-=", *at))
		return !isdigit((unsigned char)at[1]);
	return strchr("\\`*[]|~$", *at);
}

/** Writes the page's text and clears it. None of it can be taken for markup, in a cell either. */
static void flush_escaped(struct page *page)
{
	const char *start = ht_buffer_text(&page->text);

	for (const char *at = start; *at;) {
		const char *from = at;
		uint32_t character = ht_text_next(&at);
		if (character == '<' || character == '>')
			fputs(character == '<' ? "&lt;" : "&gt;", page->out);
		else if (character == '&')
			fputs("&amp;", page->out);
		else if (character == '\n')
			fputs("<br>", page->out);
		else if (ht_text_is_control(character) || character == HT_REPLACEMENT_CHARACTER)
			fputc('?', page->out);
		else
			fprintf(page->out, "%s%.*s", is_markup(start, from) ? "\\" : "",
				(int)(at - from), from);
	}
	ht_buffer_clear(&page->text);
}

static void start_block(struct page *page)
{
	fputs(page->in_list ? "\n" : "", page->out);
	page->in_list = false;
}

/** Writes the page's text, if there is any, as a block between @p before and @p after. */
static void flush_block(struct page *page, const char *before, const char *after)
{
	if (!page->text.count)
		return;
	start_block(page);
	fputs(before, page->out);
	flush_escaped(page);
	fprintf(page->out, "%s\n\n", after);
}

static void flush_heading(struct page *page, unsigned level)
{
	static const char marks[] = "###### ";
	flush_block(page, &marks[DEEPEST_HEADING - HT_MIN(level, DEEPEST_HEADING)], "");
}

static void add_value(struct ht_buffer *text, const struct ht_column *column,
		      const struct ht_cell *cell)
{
	if (!cell->known && !ht_column_is_inline(column))
		return;
	if (column->flags & HT_COLUMN_PROSE) {
		ht_buffer_add_text(text, cell->text);
		return;
	}
	if (column->type != HT_TYPE_FRAMES) {
		ht_cell_add(text, column, cell);
		return;
	}
	ht_frames_for_each(walk, cell->frames.stacks, cell->frames.stack) {
		if (walk.index < cell->frames.first_shown)
			continue;
		ht_buffer_add_text(text, walk.index > cell->frames.first_shown ? "\n" : "");
		ht_frame_add_name(text, &walk);
		if (walk.frame->file) {
			ht_buffer_add_text(text, walk.frame->inlined ? " (inlined, " : " (");
			ht_frame_add_place(text, walk.frame, 1);
			ht_buffer_add_text(text, ")");
		}
	}
}

static void write_fence(FILE *out, size_t length)
{
	while (length--)
		fputc('`', out);
	fputc('\n', out);
}

/** Writes what a Markdown table cannot hold as the text format has it, in a code block. */
static struct ht_error *write_fenced(struct page *page, const struct ht_field *field,
				     const struct ht_cell *cell)
{
	ht_scoped(ht_buffer) text = { 0 };
	struct ht_pen pen = { ht_buffer_open(&text), { .width = CODE_WIDTH } };
	struct ht_column untitled = *field->column;
	if (!pen.out)
		return &ht_out_of_memory;

	untitled.heading = "";
	struct ht_error *error =
		ht_text_block(&pen, &(struct ht_field){ .column = &untitled }, cell, 0);
	fclose(pen.out);
	HT_TRY(error ?: ht_buffer_check(&text));
	const char *code = ht_buffer_text(&text);

	// The fence must be longer than any run of backticks inside.
	size_t fence = SHORTEST_FENCE;
	for (const char *run = code; (run = strchr(run, '`')); run += strspn(run, "`"))
		fence = HT_MAX(fence, strspn(run, "`") + 1);
	start_block(page);
	write_fence(page->out, fence);
	fputs(code, page->out);
	write_fence(page->out, fence);
	fputc('\n', page->out);
	return NULL;
}

static void write_grid(struct page *page, const struct ht_fields *fields,
		       const struct ht_result *table)
{
	start_block(page);
	ht_vector_for_each(field, fields) {
		fputs("| ", page->out);
		ht_field_add_heading(&page->text, field);
		flush_escaped(page);
		fputc(' ', page->out);
	}
	fputs("|\n", page->out);
	ht_vector_for_each(field, fields)
		fputs(ht_column_is_numeric(field->column) ? "|--:" : "|---", page->out);
	fputs("|\n", page->out);

	for (size_t row = 0; row < ht_result_row_count(table); row++) {
		ht_vector_for_each(field, fields) {
			fputs("| ", page->out);
			add_value(&page->text, field->column, ht_field_cell(field, table, row));
			flush_escaped(page);
			fputc(' ', page->out);
		}
		fputs("|\n", page->out);
	}
	fputc('\n', page->out);
}

static struct ht_error *write_section(struct page *page, const struct ht_result *table, size_t row,
				      unsigned level);

static struct ht_error *write_table(struct page *page, const struct ht_field *field,
				    const struct ht_cell *cell, unsigned level)
{
	const struct ht_result *table = cell->child;
	size_t rows = ht_result_row_count(table);
	ht_cleanup_free struct ht_fields fields = { 0 };
	bool nested = false;

	HT_TRY(ht_fields_for_people(table, &fields));
	ht_vector_for_each(inner, &fields)
		nested |= inner->column->type == HT_TYPE_TABLE ||
			  inner->column->flags & HT_COLUMN_CODE;
	for (size_t i = 0; i < table->column_count; i++)
		nested |= (table->columns[i].flags & HT_COLUMN_TREE) != 0;

	ht_field_add_heading(&page->text, field);
	bool titled = page->text.count > 0;
	flush_heading(page, level);
	if (field->column->flags & HT_COLUMN_SECTIONS) {
		for (size_t row = 0; row < rows; row++)
			HT_TRY(write_section(page, table, row, level + titled));
	} else if (rows && nested) {
		return write_fenced(page, field, cell);
	} else if (rows) {
		write_grid(page, &fields, table);
	}
	ht_buffer_add_text(&page->text, table->note ? table->note : rows ? "" : "None.");
	flush_block(page, "", "");
	return NULL;
}

static void write_value(struct page *page, const struct ht_field *field, const struct ht_cell *cell)
{
	bool strong = field->column->flags & HT_COLUMN_STRONG;

	ht_field_add_heading(&page->text, field);
	bool listed = page->text.count && ht_column_is_inline(field->column);
	ht_buffer_add_text(&page->text, page->text.count ? ": " : "");
	if (cell->known)
		add_value(&page->text, field->column, cell);
	else
		ht_buffer_add_text(&page->text, "unknown");
	if (!listed) {
		flush_block(page, strong ? "**" : "", strong ? "**" : "");
		return;
	}
	fputs("- ", page->out);
	flush_escaped(page);
	fputc('\n', page->out);
	page->in_list = true;
}

/** A @p level above 1 makes the first cell the section's heading. */
static struct ht_error *write_section(struct page *page, const struct ht_result *table, size_t row,
				      unsigned level)
{
	ht_cleanup_free struct ht_fields fields = { 0 };

	HT_TRY(ht_fields_for_people(table, &fields));
	ht_vector_for_each(field, &fields) {
		const struct ht_column *column = field->column;
		const struct ht_cell *cell = ht_field_cell(field, table, row);
		bool empty = ht_cell_is_empty(column, cell);

		if (level > 1 && field == fields.items) {
			ht_cell_add(&page->text, column, cell);
			flush_heading(page, level);
		} else if (empty && column->flags & HT_COLUMN_OPTIONAL) {
			continue;
		} else if (column->type == HT_TYPE_TABLE && cell->known) {
			HT_TRY(write_table(page, field, cell, level + 1));
		} else if (column->flags & HT_COLUMN_CODE && !empty) {
			ht_field_add_heading(&page->text, field);
			flush_heading(page, level + 1);
			HT_TRY(write_fenced(page, field, cell));
		} else if (!empty || ht_column_is_inline(column)) {
			write_value(page, field, cell);
		}
	}
	return ht_buffer_check(&page->text);
}

struct ht_error *ht_write_markdown(FILE *out, const struct ht_report *report)
{
	struct page page = { .out = out };

	ht_buffer_add_text(&page.text, report->title);
	flush_heading(&page, 1);
	ht_vector_for_each(warning, report->warnings) {
		ht_buffer_add_text(&page.text, warning->message);
		flush_block(&page, "> **Warning:** ", "");
	}
	struct ht_error *error = write_section(&page, report->result, 0, 1);
	ht_buffer_deinit(&page.text);
	return error;
}
