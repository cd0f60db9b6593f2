#include "report/json.h"

#include <inttypes.h>
#include <math.h>

#include "heaptally/base/text.h"

enum { SCHEMA = 1 };

static bool is_plain(char c)
{
	return c >= ' ' && c <= '~' && c != '"' && c != '\\' && c != '<';
}

void ht_json_string(FILE *out, const char *text)
{
	if (!text) {
		fputs("null", out);
		return;
	}
	fputc('"', out);
	while (*text) {
		const char *start = text;
		while (is_plain(*text))
			text++;
		fwrite(start, 1, (size_t)(text - start), out);
		if (!*text)
			break;

		char bytes[4];
		uint32_t character = ht_text_next(&text);
		if (character == '"' || character == '\\')
			fprintf(out, "\\%c", (char)character);
		else if (character == '\n')
			fputs("\\n", out);
		else if (ht_text_is_control(character) ||
			 (character == '<' && (*text == '/' || *text == '!')))
			fprintf(out, "\\u%04" PRIx32, character);
		else
			fwrite(bytes, 1, ht_text_encode(character, bytes), out);
	}
	fputc('"', out);
}

void ht_json_real(FILE *out, double value)
{
	if (!isfinite(value))
		fputs("null", out);
	else if (value == rint(value) && fabs(value) < 0x1p53)
		fprintf(out, "%" PRId64, (int64_t)value);
	else
		fprintf(out, "%.9g", value);
}

/** Starts the next item of a list, which has one item a line. */
static void start_item(FILE *out, bool first, int depth)
{
	fprintf(out, "%s\n%*s", first ? "" : ",", 2 * depth, "");
}

static void write_frames(FILE *out, const struct ht_cell *cell, int depth)
{
	fputc('[', out);
	ht_frames_for_each(walk, cell->frames.stacks, cell->frames.stack) {
		start_item(out, walk.index == 0, depth + 1);
		if (walk.location->kind == HT_ADDRESS_NONE)
			fputs("{\"address\": null, \"function\": ", out);
		else
			fprintf(out, "{\"address\": \"0x%" PRIx64 "\", \"function\": ",
				walk.location->address);
		ht_json_string(out, walk.frame->function);
		fputs(", \"file\": ", out);
		ht_json_string(out, walk.frame->file);
		if (walk.frame->line)
			fprintf(out, ", \"line\": %" PRIu32, walk.frame->line);
		else
			fputs(", \"line\": null", out);
		fputs(walk.frame->inlined ? ", \"inlined\": true}" : ", \"inlined\": false}", out);
	}
	fputc(']', out);
}

static void write_series(FILE *out, const struct ht_cell *cell)
{
	fputc('[', out);
	for (size_t i = 0; i < cell->series.count; i++) {
		fputs(i ? ", " : "", out);
		ht_json_real(out, cell->series.values[i]);
	}
	fputc(']', out);
}

static bool is_for_json(const struct ht_column *column)
{
	return column->key && !(column->flags & HT_COLUMN_NO_JSON);
}

void ht_json_object(FILE *out, const struct ht_result *result, size_t row, size_t first_column,
		    int depth)
{
	const struct ht_cell *cells = ht_result_row(result, row);
	const char *separator = "";

	fputc('{', out);
	for (size_t i = first_column; i < result->column_count; i++) {
		if (!is_for_json(&result->columns[i]))
			continue;
		fprintf(out, "%s\"%s\": ", separator, result->columns[i].key);
		ht_json_cell(out, &result->columns[i], &cells[i], depth);
		separator = ", ";
	}
	fputc('}', out);
}

static void write_table(FILE *out, const struct ht_result *table, bool as_map, int depth)
{
	fputc(as_map ? '{' : '[', out);
	for (size_t row = 0; row < ht_result_row_count(table); row++) {
		start_item(out, row == 0, depth + 1);
		if (as_map) {
			ht_json_string(out, ht_result_row(table, row)->text);
			fputs(": ", out);
		}
		ht_json_object(out, table, row, as_map, depth + 1);
	}
	fputc(as_map ? '}' : ']', out);
}

static void write_list(FILE *out, const struct ht_result *list)
{
	fputc('[', out);
	for (size_t row = 0; row < ht_result_row_count(list); row++) {
		fputs(row ? ", " : "", out);
		ht_json_cell(out, list->columns, ht_result_row(list, row), 0);
	}
	fputc(']', out);
}

void ht_json_cell(FILE *out, const struct ht_column *column, const struct ht_cell *cell, int depth)
{
	if (!cell->known) {
		fputs("null", out);
		return;
	}
	switch (column->type) {
	case HT_TYPE_TEXT:
		ht_json_string(out, cell->text);
		break;
	case HT_TYPE_ID:
	case HT_TYPE_COUNT:
	case HT_TYPE_BYTES:
		fprintf(out, "%" PRId64, cell->integer);
		break;
	case HT_TYPE_ADDRESS:
		fprintf(out, "\"0x%" PRIx64 "\"", cell->address);
		break;
	case HT_TYPE_BOOL:
		fputs(cell->truth ? "true" : "false", out);
		break;
	case HT_TYPE_PERCENT:
	case HT_TYPE_SECONDS:
	case HT_TYPE_REAL:
		ht_json_real(out, cell->real);
		break;
	case HT_TYPE_SERIES:
		write_series(out, cell);
		break;
	case HT_TYPE_FRAMES:
		write_frames(out, cell, depth);
		break;
	case HT_TYPE_RECORD:
		ht_json_object(out, cell->child, 0, 0, depth);
		break;
	case HT_TYPE_TABLE:
		if (column->flags & HT_COLUMN_LIST)
			write_list(out, cell->child);
		else
			write_table(out, cell->child, column->flags & HT_COLUMN_MAP, depth);
		break;
	}
}

void ht_json_warnings(FILE *out, const struct ht_warnings *warnings)
{
	fputc('[', out);
	ht_vector_for_each(warning, warnings) {
		start_item(out, warning == warnings->items, 2);
		fprintf(out, "{\"code\": \"%s\", \"message\": ", warning->code);
		ht_json_string(out, warning->message);
		fputc('}', out);
	}
	fputc(']', out);
}

struct ht_error *ht_write_json(FILE *out, const struct ht_report *report)
{
	const struct ht_result *result = report->result;

	fprintf(out, "{\n  \"schema\": %d,\n  \"warnings\": ", SCHEMA);
	ht_json_warnings(out, report->warnings);
	for (size_t i = 0; i < result->column_count; i++) {
		if (!is_for_json(&result->columns[i]))
			continue;
		fprintf(out, ",\n  \"%s\": ", result->columns[i].key);
		ht_json_cell(out, &result->columns[i], &ht_result_row(result, 0)[i], 1);
	}
	fputs("\n}\n", out);
	return NULL;
}
