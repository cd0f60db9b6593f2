/* Aligned tables that fit the terminal. */
#include <math.h>

#include "heaptally/base/text.h"
#include "heaptally/report/text.h"

enum {
	GAP = 2,
	TREE_STEP = 2,
	DEEPEST_TREE_INDENT = 40,
	BLOCK_INDENT = 4,
	NARROWEST_TEXT = 12,
	NARROWEST_BAR = 8,
	WIDEST_BAR = 20,
};

struct slot {
	const struct ht_field *field;
	size_t width;
	bool left_aligned;
};

struct layout {
	const struct ht_pen *pen;
	size_t indent;
	struct ht_fields fields;
	HT_VECTOR(struct slot) slots;
	/** The column that shows the depth in a tree: the strong text, else the first text. */
	const struct slot *tree_slot;
	const struct ht_field *bar;
	size_t bar_width;
	bool has_headings;
	/** Whether the last row had lines of its own under it. */
	bool needs_space;
	struct ht_buffer text;
	struct ht_buffer shortened;
};

static void layout_deinit(struct layout *layout)
{
	ht_vector_deinit(&layout->fields);
	ht_vector_deinit(&layout->slots);
	ht_buffer_deinit(&layout->text);
	ht_buffer_deinit(&layout->shortened);
}

/** The text of a row's cell, or of the heading if @p table is NULL. */
static const char *slot_text(struct layout *layout, const struct slot *slot,
			     const struct ht_result *table, size_t row, size_t depth)
{
	ht_buffer_clear(&layout->text);
	if (slot == layout->tree_slot)
		ht_buffer_printf(&layout->text, "%*s",
				 (int)HT_MIN(depth * TREE_STEP, DEEPEST_TREE_INDENT), "");
	if (table)
		ht_cell_add(&layout->text, slot->field->column,
			    ht_field_cell(slot->field, table, row));
	else
		ht_field_add_heading(&layout->text, slot->field);
	return ht_buffer_text(&layout->text);
}

static void measure(struct layout *layout, const struct ht_result *table, size_t depth)
{
	for (size_t row = 0; table && row < ht_result_row_count(table); row++) {
		ht_vector_for_each(slot, &layout->slots) {
			size_t width = ht_text_width(slot_text(layout, slot, table, row, depth));
			slot->width = HT_MAX(slot->width, width);
		}
		measure(layout, ht_row_subtree(table, row), depth + 1);
	}
}

/** The name that a row is about gives way later than the rest. */
static size_t spare_width(const struct slot *slot)
{
	return slot->field->column->flags & HT_COLUMN_STRONG ? slot->width / 2 : slot->width;
}

/** Narrows the widest text columns until the table fits; what is left over goes to the bar. */
static void fit(struct layout *layout)
{
	size_t room = layout->pen->style.width;
	size_t used = layout->indent;

	ht_vector_for_each(slot, &layout->slots) {
		slot->width = HT_MIN(slot->width, room);
		used += slot->width + (slot > layout->slots.items ? GAP : 0);
	}
	for (; used > room; used--) {
		struct slot *widest = NULL;
		ht_vector_for_each(slot, &layout->slots) {
			if (slot->field->column->type == HT_TYPE_TEXT &&
			    slot->width > NARROWEST_TEXT &&
			    (!widest || spare_width(slot) >= spare_width(widest)))
				widest = slot;
		}
		if (!widest)
			return;
		widest->width--;
	}
	if (layout->bar && used + GAP + NARROWEST_BAR <= room)
		layout->bar_width = HT_MIN(room - used - GAP, WIDEST_BAR);
}

static struct ht_error *plan(struct layout *layout, const struct ht_result *table)
{
	HT_TRY(ht_fields_for_people(table, &layout->fields));
	ht_vector_for_each(field, &layout->fields) {
		if (!ht_column_is_inline(field->column))
			continue;
		struct slot slot = { field, 0, !ht_column_is_numeric(field->column) };
		slot.width = ht_text_width(slot_text(layout, &slot, NULL, 0, 0));
		layout->has_headings |= slot.width > 0;
		if (field->column->flags & HT_COLUMN_BAR && !layout->bar)
			layout->bar = field;
		HT_TRY(ht_vector_push(&layout->slots, slot));
	}
	ht_vector_for_each(slot, &layout->slots) {
		const struct ht_column *column = slot->field->column;
		if (column->type == HT_TYPE_TEXT &&
		    (!layout->tree_slot || column->flags & HT_COLUMN_STRONG))
			layout->tree_slot = slot;
	}
	measure(layout, table, 0);
	fit(layout);
	return ht_buffer_check(&layout->text);
}

static void write_bar(const struct layout *layout, double percent, size_t blanks)
{
	static const char *const eighths[] = { "", "▏", "▎", "▍", "▌", "▋", "▊", "▉" };
	const struct ht_pen *pen = layout->pen;
	double cells = fmin(fmax(percent, 0), 100) / 100 * (double)layout->bar_width;
	long length = pen->style.unicode ? lround(cells * 8) : 8 * lround(cells);

	if (length == 0)
		return;
	fprintf(pen->out, "%*s", (int)blanks, "");
	ht_pen_ink(pen, HT_INK_BAR);
	for (long i = 0; i < length / 8; i++)
		fputs(pen->style.unicode ? "█" : "#", pen->out);
	fputs(eighths[length % 8], pen->out);
	ht_pen_ink(pen, HT_INK_PLAIN);
}

/** Writes a row's columns, or the headings if @p table is NULL. No line ends in blanks. */
static void write_line(struct layout *layout, const struct ht_result *table, size_t row,
		       size_t depth)
{
	const struct ht_pen *pen = layout->pen;
	size_t blanks = layout->indent;

	ht_vector_for_each(slot, &layout->slots) {
		const char *text = slot_text(layout, slot, table, row, depth);
		size_t width = ht_text_width(text);
		size_t padding = slot->width - HT_MIN(width, slot->width);
		bool strong = slot->field->column->flags & HT_COLUMN_STRONG;
		enum ht_ink ink = !table ? HT_INK_FAINT : strong ? HT_INK_STRONG : HT_INK_PLAIN;

		if (width == 0) {
			blanks += padding + GAP;
			continue;
		}
		fprintf(pen->out, "%*s", (int)(blanks + (slot->left_aligned ? 0 : padding)), "");
		if (ink != HT_INK_PLAIN)
			ht_pen_ink(pen, ink);
		if (width > slot->width) {
			ht_buffer_clear(&layout->shortened);
			ht_text_add_short(&layout->shortened, text, slot->width);
			text = ht_buffer_text(&layout->shortened);
		}
		fputs(text, pen->out);
		if (ink != HT_INK_PLAIN)
			ht_pen_ink(pen, HT_INK_PLAIN);
		blanks = (slot->left_aligned ? padding : 0) + GAP;
	}
	if (table && layout->bar_width && ht_field_cell(layout->bar, table, row)->known)
		write_bar(layout, ht_field_cell(layout->bar, table, row)->real, blanks);
	fputc('\n', pen->out);
}

static struct ht_error *write_blocks(struct layout *layout, const struct ht_result *table,
				     size_t row)
{
	size_t indent = layout->indent + (layout->slots.count ? BLOCK_INDENT : 0);

	layout->needs_space = false;
	ht_vector_for_each(field, &layout->fields) {
		const struct ht_column *column = field->column;
		const struct ht_cell *cell = ht_field_cell(field, table, row);
		if (ht_column_is_inline(column) || column->flags & HT_COLUMN_TREE ||
		    ht_cell_is_empty(column, cell))
			continue;
		HT_TRY(ht_text_block(layout->pen, field, cell, indent));
		layout->needs_space |= column->type != HT_TYPE_TEXT;
	}
	return NULL;
}

static struct ht_error *write_rows(struct layout *layout, const struct ht_result *table,
				   size_t depth)
{
	const struct ht_pen *pen = layout->pen;

	for (size_t row = 0; table && row < ht_result_row_count(table); row++) {
		if (layout->needs_space)
			fputc('\n', pen->out);
		if (layout->slots.count)
			write_line(layout, table, row, depth);
		HT_TRY(write_blocks(layout, table, row));
		HT_TRY(write_rows(layout, ht_row_subtree(table, row), depth + 1));
	}
	if (table && table->note) {
		if (layout->needs_space)
			fputc('\n', pen->out);
		ht_text_wrap(pen->out, table->note, 0, layout->indent, pen->style.width);
	}
	return NULL;
}

struct ht_error *ht_text_table(const struct ht_pen *pen, const struct ht_result *table,
			       size_t indent)
{
	ht_scoped(layout) layout = { .pen = pen, .indent = indent };

	HT_TRY(plan(&layout, table));
	if (layout.has_headings && ht_result_row_count(table))
		write_line(&layout, NULL, 0, 0);
	HT_TRY(write_rows(&layout, table, 0));
	HT_TRY(ht_buffer_check(&layout.shortened));
	return ht_buffer_check(&layout.text);
}

struct ht_error *ht_text_block(const struct ht_pen *pen, const struct ht_field *field,
			       const struct ht_cell *cell, size_t indent)
{
	if (field->column->type != HT_TYPE_TABLE)
		return ht_text_lines(pen, field, cell, indent);
	ht_scoped(ht_buffer) heading = { 0 };
	ht_field_add_heading(&heading, field);
	if (heading.count)
		fprintf(pen->out, "%*s%s:\n", (int)indent, "", ht_buffer_text(&heading));
	HT_TRY(ht_buffer_check(&heading));
	return ht_text_table(pen, cell->child, indent);
}
