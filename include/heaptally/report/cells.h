/**
 * @file
 * What the flat formats share: a table's columns with its records opened out, and cells as people
 * read them.
 */
#ifndef HT_REPORT_CELLS_H
#define HT_REPORT_CELLS_H

#include <stdio.h>

#include "heaptally/base/buffer.h"
#include "heaptally/model/result.h"

/** The one frame that exports give to an empty stack. */
#define HT_NO_BACKTRACE "[no backtrace]"

/** A column of a table, or a column of one of its records. */
struct ht_field {
	const struct ht_column *column;
	/** The record's own column, or NULL. */
	const struct ht_column *record;
	size_t index;
	size_t index_in_record;
};

struct ht_fields {
	HT_VECTOR_OF(struct ht_field);
};

/** The fields that have a key. */
struct ht_error *ht_fields_for_programs(const struct ht_column *columns, struct ht_fields *ret);
/** The fields that have a heading, less the optional ones that are empty in every row. */
struct ht_error *ht_fields_for_people(const struct ht_result *table, struct ht_fields *ret);
/** Whether it is empty in every row of @p table. */
bool ht_field_is_empty(const struct ht_field *field, const struct ht_result *table);

const struct ht_cell *ht_field_cell(const struct ht_field *field, const struct ht_result *table,
				    size_t row);
/** The rows below a row of a tree, or NULL. */
const struct ht_result *ht_row_subtree(const struct ht_result *table, size_t row);
/** Adds the heading, after the record's if there is one: "Old bytes". */
void ht_field_add_heading(struct ht_buffer *buffer, const struct ht_field *field);

/** Whether a column's cells are short enough to stand side by side with others. */
bool ht_column_is_inline(const struct ht_column *column);
bool ht_column_is_numeric(const struct ht_column *column);
/** Whether a cell is unknown, or a table, stack or series with nothing to show. */
bool ht_cell_is_empty(const struct ht_column *column, const struct ht_cell *cell);

/** Adds a number, text or series, free of control characters. Unknown is "?", or blank. */
void ht_cell_add(struct ht_buffer *buffer, const struct ht_column *column,
		 const struct ht_cell *cell);

/** Adds the frame's function, or else its address. */
void ht_frame_add_name(struct ht_buffer *buffer, const struct ht_frame_walk *walk);
/** The same, under the name that a diff compares it by. @p alignment may be NULL. */
void ht_frame_add_aligned_name(struct ht_buffer *buffer, const struct ht_frame_walk *walk,
			       const struct ht_alignment *alignment);
/** Adds "dir/file.c:12" with that many parts of the path; nothing if the file is unknown. */
void ht_frame_add_place(struct ht_buffer *buffer, const struct ht_frame *frame,
			unsigned components);

/** Writes @p text as ASCII that is inert in an element and in a quoted attribute. */
void ht_xml_text(FILE *out, const char *text);

#endif
