#include "report/svg_drawing.h"

#include "heaptally/base/text.h"
#include "heaptally/report/cells.h"

int64_t ht_svg_integer(const struct ht_result *table, size_t row, const char *key)
{
	return ht_result_find(table, row, key)->integer;
}

const struct ht_result *ht_svg_child(const struct ht_result *table, const char *key)
{
	return ht_result_find(table, 0, key)->child;
}

void ht_svg_name(const struct ht_drawing *drawing, const char *name, size_t most)
{
	ht_buffer_clear(drawing->name);
	ht_text_add_short(drawing->name, name, most);
	ht_xml_text(drawing->out, ht_buffer_text(drawing->name));
}

void ht_svg_start_text(FILE *out, double x, double y, const char *attributes)
{
	fprintf(out, "<text x=\"%.1f\" y=\"%.1f\" %s>", x, y, attributes);
}

void ht_svg_text(FILE *out, double x, double y, const char *attributes, const char *format, ...)
{
	va_list arguments;

	ht_svg_start_text(out, x, y, attributes);
	va_start(arguments, format);
	vfprintf(out, format, arguments);
	va_end(arguments);
	fputs("</text>\n", out);
}

void ht_svg_box(FILE *out, double x, double y, double width, double height, const char *paint)
{
	fprintf(out, "<rect x=\"%.1f\" y=\"%.1f\" width=\"%.1f\" height=\"%.1f\" %s/>\n", x, y,
		width, height, paint);
}
