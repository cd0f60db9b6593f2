#include "heaptally/report/cells.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "heaptally/base/number.h"
#include "heaptally/base/text.h"

enum { PATH_COMPONENTS = 2, SERIES_HEAD = 4, SERIES_TAIL = 8 };

static const struct ht_cell unknown_cell = { 0 };

const struct ht_cell *ht_field_cell(const struct ht_field *field, const struct ht_result *table,
				    size_t row)
{
	const struct ht_cell *cell = &ht_result_row(table, row)[field->index];

	if (!field->record)
		return cell;
	return cell->known ? &ht_result_row(cell->child, 0)[field->index_in_record] : &unknown_cell;
}

bool ht_cell_is_empty(const struct ht_column *column, const struct ht_cell *cell)
{
	if (!cell->known)
		return true;
	if (column->type == HT_TYPE_TABLE)
		return ht_result_row_count(cell->child) == 0 && !cell->child->note;
	if (column->type == HT_TYPE_FRAMES)
		return ht_stacks_get(cell->frames.stacks, cell->frames.stack).depth == 0;
	return column->type == HT_TYPE_SERIES && cell->series.count == 0;
}

const struct ht_result *ht_row_subtree(const struct ht_result *table, size_t row)
{
	for (size_t i = 0; i < table->column_count; i++) {
		const struct ht_cell *cell = &ht_result_row(table, row)[i];
		if (table->columns[i].flags & HT_COLUMN_TREE && cell->known)
			return cell->child;
	}
	return NULL;
}

bool ht_field_is_empty(const struct ht_field *field, const struct ht_result *table)
{
	for (size_t row = 0; table && row < ht_result_row_count(table); row++) {
		if (!ht_cell_is_empty(field->column, ht_field_cell(field, table, row)) ||
		    !ht_field_is_empty(field, ht_row_subtree(table, row)))
			return false;
	}
	return true;
}

/** @p shown is the table if the fields are for people, and NULL if they are for programs. */
static struct ht_error *add_field(struct ht_fields *fields, const struct ht_result *shown,
				  struct ht_field field)
{
	const struct ht_column *column = field.column;
	unsigned flags = column->flags | (field.record ? field.record->flags : 0);

	if (shown ? !column->heading : !column->key || flags & HT_COLUMN_NO_CSV)
		return NULL;
	if (shown && flags & HT_COLUMN_OPTIONAL && ht_field_is_empty(&field, shown))
		return NULL;
	return ht_vector_push(fields, field);
}

static struct ht_error *list_fields(const struct ht_column *columns, const struct ht_result *shown,
				    struct ht_fields *ret)
{
	for (size_t i = 0; columns[i].key || columns[i].heading; i++) {
		const struct ht_column *column = &columns[i];
		if (column->type != HT_TYPE_RECORD) {
			HT_TRY(add_field(ret, shown, (struct ht_field){ column, NULL, i, 0 }));
			continue;
		}
		if (!(shown ? column->heading : column->key))
			continue;
		for (size_t j = 0; column->columns[j].key || column->columns[j].heading; j++)
			HT_TRY(add_field(ret, shown,
					 (struct ht_field){ &column->columns[j], column, i, j }));
	}
	return NULL;
}

struct ht_error *ht_fields_for_programs(const struct ht_column *columns, struct ht_fields *ret)
{
	return list_fields(columns, NULL, ret);
}

struct ht_error *ht_fields_for_people(const struct ht_result *table, struct ht_fields *ret)
{
	return list_fields(table->columns, table, ret);
}

void ht_field_add_heading(struct ht_buffer *buffer, const struct ht_field *field)
{
	const char *heading = field->column->heading;
	const char *outer = field->record ? field->record->heading : "";

	ht_text_add(buffer, outer);
	if (*outer && *heading) {
		bool acronym = isupper((unsigned char)heading[1]);
		ht_buffer_printf(buffer, " %c",
				 acronym ? *heading : tolower((unsigned char)*heading));
		heading++;
	}
	ht_text_add(buffer, heading);
}

bool ht_column_is_inline(const struct ht_column *column)
{
	return column->type < HT_TYPE_SERIES &&
	       !(column->flags & (HT_COLUMN_PROSE | HT_COLUMN_CODE));
}

bool ht_column_is_numeric(const struct ht_column *column)
{
	return column->type > HT_TYPE_TEXT && column->type < HT_TYPE_SERIES &&
	       column->type != HT_TYPE_BOOL;
}

static void add_series(struct ht_buffer *buffer, const double *values, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		if (i == SERIES_HEAD && count > SERIES_HEAD + SERIES_TAIL + 1) {
			ht_buffer_add_text(buffer, "  ...");
			i = count - SERIES_TAIL;
		}
		ht_buffer_printf(buffer, "%s%s", i ? "  " : "",
				 fabs(values[i]) < 0x1p63 ? ht_grouped(llround(values[i])).text :
							    "?");
	}
}

static void add_real(struct ht_buffer *buffer, const struct ht_column *column, double value)
{
	int decimals = column->type == HT_TYPE_SECONDS ? 3 : 1;
	const char *unit = column->type == HT_TYPE_PERCENT ? "%" : "";
	bool is_signed = column->flags & HT_COLUMN_SIGNED;
	bool rounds_away = fabs(value) < 0.5 * pow(10, -decimals);

	if (rounds_away && value > 0 && !is_signed) {
		ht_buffer_printf(buffer, "<%.*f%s", decimals, pow(10, -decimals), unit);
		return;
	}
	ht_buffer_add_text(buffer, is_signed && value > 0 && !rounds_away ? "+" : "");
	if (column->type == HT_TYPE_REAL && fabs(value) < 0x1p63 &&
	    (fabs(value) >= 100 || value == rint(value)))
		ht_buffer_add_text(buffer, ht_grouped(llround(value)).text);
	else
		ht_buffer_printf(buffer, "%.*f%s", decimals, rounds_away ? 0 : value, unit);
}

void ht_cell_add(struct ht_buffer *buffer, const struct ht_column *column,
		 const struct ht_cell *cell)
{
	if (!cell->known) {
		ht_buffer_add_text(buffer, column->flags & HT_COLUMN_OPTIONAL ? "" : "?");
		return;
	}
	switch (column->type) {
	case HT_TYPE_TEXT:
		ht_text_add(buffer, column->flags & HT_COLUMN_PATH ?
					    ht_path_tail(cell->text, PATH_COMPONENTS) :
					    cell->text);
		break;
	case HT_TYPE_ID:
		ht_buffer_printf(buffer, "%" PRId64, cell->integer);
		break;
	case HT_TYPE_COUNT:
	case HT_TYPE_BYTES:
		ht_buffer_printf(buffer, "%s%s",
				 column->flags & HT_COLUMN_SIGNED && cell->integer > 0 ? "+" : "",
				 ht_grouped(cell->integer).text);
		break;
	case HT_TYPE_ADDRESS:
		ht_buffer_printf(buffer, "0x%" PRIx64, cell->address);
		break;
	case HT_TYPE_BOOL:
		ht_buffer_add_text(buffer, cell->truth ? "yes" : "no");
		break;
	case HT_TYPE_PERCENT:
	case HT_TYPE_SECONDS:
	case HT_TYPE_REAL:
		add_real(buffer, column, cell->real);
		break;
	case HT_TYPE_SERIES:
		add_series(buffer, cell->series.values, cell->series.count);
		break;
	case HT_TYPE_FRAMES:
	case HT_TYPE_RECORD:
	case HT_TYPE_TABLE:
		break;
	}
}

void ht_frame_add_name(struct ht_buffer *buffer, const struct ht_frame_walk *walk)
{
	if (walk->frame->function)
		ht_text_add(buffer, walk->frame->function);
	else if (walk->location->kind == HT_ADDRESS_NONE)
		ht_buffer_add_text(buffer, "?");
	else
		ht_buffer_printf(buffer, "0x%" PRIx64, walk->location->address);
}

void ht_frame_add_aligned_name(struct ht_buffer *buffer, const struct ht_frame_walk *walk,
			       const struct ht_alignment *alignment)
{
	ht_scoped(ht_buffer) name = { 0 };

	if (!alignment || !walk->frame->function) {
		ht_frame_add_name(buffer, walk);
		return;
	}
	ht_owned(ht_error) *error =
		alignment->rename(alignment->context, walk->frame->function, &name);
	buffer->failed |= error != NULL;
	ht_text_add(buffer, ht_buffer_text(&name));
}

void ht_frame_add_place(struct ht_buffer *buffer, const struct ht_frame *frame, unsigned components)
{
	if (!frame->file)
		return;
	ht_text_add(buffer, ht_path_tail(frame->file, components));
	if (frame->line)
		ht_buffer_printf(buffer, ":%" PRIu32, frame->line);
}

void ht_xml_text(FILE *out, const char *text)
{
	while (*text) {
		uint32_t character = ht_text_next(&text);

		// XML has no way to write U+FFFE, U+FFFF or most control characters.
		if ((character != '\n' && ht_text_is_control(character)) ||
		    (character | 1) == 0xffff)
			fputc('?', out);
		else if (character > '~' || strchr("<>&\"'\n", (int)character))
			fprintf(out, "&#%" PRIu32 ";", character);
		else
			fputc((int)character, out);
	}
}
