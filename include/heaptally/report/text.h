/**
 * @file
 * The parts of the text format, for Markdown's code blocks too; and frames as lines of text.
 */
#ifndef HT_REPORT_TEXT_H
#define HT_REPORT_TEXT_H

#include "heaptally/report/cells.h"
#include "heaptally/report/format.h"

enum ht_ink { HT_INK_PLAIN, HT_INK_STRONG, HT_INK_FAINT, HT_INK_BAR };

struct ht_pen {
	FILE *out;
	struct ht_style style;
};

/** Switches to @p ink; HT_INK_PLAIN switches back. */
void ht_pen_ink(const struct ht_pen *pen, enum ht_ink ink);
/** Writes @p text in @p ink, free of control characters. */
void ht_pen_write(const struct ht_pen *pen, enum ht_ink ink, const char *text);

/** Writes aligned rows, each followed by its cells that are too long for a column. */
struct ht_error *ht_text_table(const struct ht_pen *pen, const struct ht_result *table,
			       size_t indent);
/** Writes one such long cell: sentences, code, a series or frames. */
struct ht_error *ht_text_lines(const struct ht_pen *pen, const struct ht_field *field,
			       const struct ht_cell *cell, size_t indent);
/** The same for a cell that may also be a table. */
struct ht_error *ht_text_block(const struct ht_pen *pen, const struct ht_field *field,
			       const struct ht_cell *cell, size_t indent);

/** For `decode`: a line for each frame of @p location, number @p index of its backtrace. */
void ht_annotation_write(const struct ht_pen *pen, const struct ht_location *location, size_t index,
			 const char *line_end);

/** What the options of GNU addr2line choose, for the scripts that read its text. */
struct ht_addr2line_layout {
	bool addresses;
	bool functions;
	bool inlines;
	bool base_names;
	bool pretty;
	/** 8 or 16. An address that needs more gets 16. */
	unsigned address_digits;
};

/** Adds the answer for one address, which has at least one frame. */
void ht_addr2line_add(struct ht_buffer *out, const struct ht_addr2line_layout *layout,
		      uint64_t address, const struct ht_frame *frames, size_t count);

#endif
