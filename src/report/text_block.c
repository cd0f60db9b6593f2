/* The cells that take lines of their own in text: sentences, code, series and frames. */

#include "heaptally/base/text.h"
#include "heaptally/report/text.h"

enum { FUNCTION_WIDTH = 32, GAP = 2, PATH_COMPONENTS = 2 };

void ht_pen_ink(const struct ht_pen *pen, enum ht_ink ink)
{
	static const char *const codes[] = {
		[HT_INK_PLAIN] = "\033[0m",
		[HT_INK_STRONG] = "\033[1m",
		[HT_INK_FAINT] = "\033[2m",
		[HT_INK_BAR] = "\033[36m",
	};

	if (pen->style.colour)
		fputs(codes[ink], pen->out);
}

void ht_pen_write(const struct ht_pen *pen, enum ht_ink ink, const char *text)
{
	if (ink != HT_INK_PLAIN)
		ht_pen_ink(pen, ink);
	ht_text_write(pen->out, text);
	if (ink != HT_INK_PLAIN)
		ht_pen_ink(pen, HT_INK_PLAIN);
}

static void write_code(const struct ht_pen *pen, const char *code, size_t indent,
		       struct ht_buffer *line)
{
	while (*code) {
		ht_buffer_clear(line);
		for (; *code && *code != '\n'; code++)
			ht_buffer_add(line, *code == '\t' ? " " : code, 1);
		code += *code == '\n';
		fprintf(pen->out, "%*s", line->count ? (int)indent : 0, "");
		ht_text_write(pen->out, ht_buffer_text(line));
		fputc('\n', pen->out);
	}
}

static void write_frame(const struct ht_pen *pen, const struct ht_frame_walk *walk, size_t indent,
			struct ht_buffer *text)
{
	size_t room = pen->style.width;

	ht_buffer_clear(text);
	ht_frame_add_name(text, walk);
	ht_buffer_add_text(text, walk->frame->inlined ? " (inlined)" : "");
	size_t column = indent + ht_text_width(ht_buffer_text(text));
	if (column > room) {
		ht_text_wrap(pen->out, ht_buffer_text(text), 0, indent, room);
		column = 0;
	} else {
		fprintf(pen->out, "%*s%s", (int)indent, "", ht_buffer_text(text));
	}

	size_t start = HT_MAX(column, indent + FUNCTION_WIDTH) + GAP;
	for (unsigned components = PATH_COMPONENTS; components > 0; components--) {
		ht_buffer_clear(text);
		ht_frame_add_place(text, walk->frame, components);
		if (start + ht_text_width(ht_buffer_text(text)) <= room)
			break;
	}
	if (text->count && start + ht_text_width(ht_buffer_text(text)) > room) {
		fputs(column ? "\n" : "", pen->out);
		column = 0;
		start = indent + GAP;
	}
	if (text->count) {
		fprintf(pen->out, "%*s", (int)(start - column), "");
		ht_pen_write(pen, HT_INK_FAINT, ht_buffer_text(text));
	}
	if (column || text->count)
		fputc('\n', pen->out);
}

/** Bare addresses share lines; a frame with a name or a file has its own. */
static struct ht_error *write_frames(const struct ht_pen *pen, const struct ht_cell *cell,
				     size_t indent, struct ht_buffer *text)
{
	ht_scoped(ht_buffer) bare = { 0 };
	struct ht_frame_walk walk = ht_frame_walk_start(cell->frames.stacks, cell->frames.stack);

	for (bool more = true; more;) {
		more = ht_frame_walk_next(&walk);
		if (more && walk.index < cell->frames.first_shown)
			continue;
		if (more && !walk.frame->function && !walk.frame->file) {
			ht_buffer_add_text(&bare, bare.count ? " " : "");
			ht_frame_add_name(&bare, &walk);
			continue;
		}
		if (bare.count)
			ht_text_wrap(pen->out, ht_buffer_text(&bare), 0, indent, pen->style.width);
		ht_buffer_clear(&bare);
		if (more)
			write_frame(pen, &walk, indent, text);
	}
	return ht_buffer_check(&bare);
}

static void write_sentences(const struct ht_pen *pen, const struct ht_column *column,
			    const struct ht_cell *cell, size_t indent, struct ht_buffer *text)
{
	bool strong = column->flags & HT_COLUMN_STRONG;

	ht_buffer_add_text(text, text->count ? ": " : "");
	if (column->type == HT_TYPE_SERIES)
		ht_cell_add(text, column, cell);
	else
		ht_buffer_add_text(text, cell->text);
	if (strong)
		ht_pen_ink(pen, HT_INK_STRONG);
	ht_text_wrap(pen->out, ht_buffer_text(text), 0, indent, pen->style.width);
	if (strong)
		ht_pen_ink(pen, HT_INK_PLAIN);
}

struct ht_error *ht_text_lines(const struct ht_pen *pen, const struct ht_field *field,
			       const struct ht_cell *cell, size_t indent)
{
	const struct ht_column *column = field->column;
	ht_scoped(ht_buffer) text = { 0 };

	ht_field_add_heading(&text, field);
	if (column->type == HT_TYPE_FRAMES) {
		HT_TRY(write_frames(pen, cell, indent, &text));
	} else if (column->flags & HT_COLUMN_CODE) {
		if (text.count)
			fprintf(pen->out, "%*s%s:\n", (int)indent, "", ht_buffer_text(&text));
		write_code(pen, cell->text, indent, &text);
	} else {
		write_sentences(pen, column, cell, indent, &text);
	}
	return ht_buffer_check(&text);
}
