#include "perf/read/text/report.h"

#include <ctype.h>
#include <string.h>

#include "heaptally/base/cleanup.h"

enum { SHORTEST_TITLE = 3, MODE_LENGTH = 4 };

static const struct title {
	const char *text;
	enum ht_report_field field;
} titles[] = {
	{ "Overhead", HT_FIELD_SELF },		 { "Self", HT_FIELD_SELF },
	{ "Children", HT_FIELD_CHILDREN },	 { "Samples", HT_FIELD_SAMPLES },
	{ "Period", HT_FIELD_PERIOD },		 { "Command", HT_FIELD_COMMAND },
	{ "Pid:Command", HT_FIELD_THREAD },	 { "Tid:Command", HT_FIELD_THREAD },
	{ "Tgid:Command", HT_FIELD_THREAD },	 { "Shared Object", HT_FIELD_DSO },
	{ "Symbol", HT_FIELD_SYMBOL },		 { "Source File", HT_FIELD_SOURCE_FILE },
	{ "Source:Line", HT_FIELD_SOURCE_LINE },
};

static bool is_numeric(enum ht_report_field field)
{
	return field < HT_FIELD_COMMAND;
}

/** `perf report -w` cuts titles short. */
static enum ht_report_field field_titled(struct ht_span title)
{
	for (size_t i = 0; i < HT_COUNT_OF(titles) && title.length >= SHORTEST_TITLE; i++) {
		if (title.length <= strlen(titles[i].text) &&
		    memcmp(title.text, titles[i].text, title.length) == 0)
			return titles[i].field;
	}
	return HT_FIELD_OTHER;
}

static bool add_column(struct ht_report_layout *layout, enum ht_report_field field)
{
	if (layout->count == HT_REPORT_MOST_COLUMNS)
		return false;
	layout->columns[layout->count++] = (struct ht_report_column){ .field = field };
	return true;
}

/** Takes all up to @p separator or the end, and the separator. */
static struct ht_span take_cell(struct ht_span *rest, const char *separator)
{
	struct ht_span cell = *rest;

	if (!ht_span_split(*rest, separator, &cell, rest))
		*rest = ht_span_after(*rest, rest->length);
	return ht_span_trim(cell);
}

/** Without -t, two blanks or more part the cells. */
static struct ht_span take_padded_cell(struct ht_span *rest)
{
	ht_span_skip_blanks(rest);
	return take_cell(rest, "  ");
}

/** The separator is what follows the first title, unless that is a blank. */
static void find_separator(struct ht_span heading, struct ht_report_layout *layout)
{
	for (size_t i = 0; i < HT_COUNT_OF(titles); i++) {
		if (!ht_span_take_prefix(&heading, titles[i].text))
			continue;
		while (ht_span_take_prefix(&heading, " "))
			;
		for (size_t at = 0;
		     at < heading.length && at + 1 < sizeof(layout->separator) &&
		     heading.text[at] != ' ' && !isalnum((unsigned char)heading.text[at]);
		     at++)
			layout->separator[at] = heading.text[at];
		return;
	}
}

bool ht_report_layout_has(const struct ht_report_layout *layout, enum ht_report_field field)
{
	for (size_t i = 0; i < layout->count; i++) {
		if (layout->columns[i].field == field)
			return true;
	}
	return false;
}

bool ht_report_layout_from_heading(struct ht_span line, struct ht_report_layout *ret)
{
	struct ht_report_layout layout = { 0 };
	bool has_numbers = false;

	line = ht_span_trim(line);
	if (!ht_span_take_prefix(&line, "#") || ht_span_find(line, ": "))
		return false;
	ht_span_skip_blanks(&line);
	find_separator(line, &layout);
	while (line.length) {
		struct ht_span cell = *layout.separator ? take_cell(&line, layout.separator) :
							  take_padded_cell(&line);
		bool is_hierarchy = ht_span_find(cell, " / ");
		do {
			enum ht_report_field field = field_titled(take_cell(&cell, " / "));
			if (!add_column(&layout, field))
				return false;
			has_numbers |= is_numeric(field);
			layout.levels += is_hierarchy;
		} while (cell.length);
	}
	if (!has_numbers || layout.count < 2)
		return false;
	*ret = layout;
	return true;
}

bool ht_report_layout_add_widths(struct ht_report_layout *layout, struct ht_span line)
{
	struct ht_report_layout measured = *layout;
	struct ht_span rest = line;
	size_t count = 0;

	if (!ht_span_equals(ht_span_take_word(&rest), "#") ||
	    !ht_span_starts_with(ht_span_trim(rest), ".."))
		return false;
	for (struct ht_span dots; (dots = ht_span_take_word(&rest)).length; count++) {
		if (count < layout->count) {
			measured.columns[count].start = (size_t)(dots.text - line.text);
			measured.columns[count].width = dots.length;
		}
	}
	// A title such as "IPC   [IPC Coverage]" was taken for two columns.
	while (measured.count > count &&
	       measured.columns[measured.count - 1].field == HT_FIELD_OTHER)
		measured.count--;
	if (measured.count == count && !layout->levels)
		*layout = measured;
	return true;
}

/** Where the "[.] " or "[k] " before a symbol stands, or NULL. */
static const char *find_mode(struct ht_span text)
{
	for (size_t i = 0; i + MODE_LENGTH <= text.length; i++) {
		const char *at = text.text + i;
		if (at[0] == '[' && at[2] == ']' && at[3] == ' ' && at[1] && strchr(".kguH", at[1]))
			return at;
	}
	return NULL;
}

bool ht_report_split_symbol(struct ht_span cell, char *mode, struct ht_span *ret)
{
	const char *start = find_mode(cell);

	// With -v, the address and the kind of symbol table come first.
	if (!start || (start != cell.text && !ht_span_starts_with(cell, "0")))
		return false;
	*mode = start[1];
	*ret = ht_span_trim(ht_span_after(cell, (size_t)(start - cell.text) + MODE_LENGTH));
	return true;
}

static bool is_number(struct ht_span word, bool percent)
{
	uint64_t whole = 0;
	double real = 0;

	if (percent)
		return ht_span_take_real(&word, &real) && ht_span_equals(word, "%");
	return ht_span_take_decimal(&word, &whole) && word.length == 0;
}

static bool is_valid(enum ht_report_field field, size_t events, struct ht_span cell)
{
	char mode = 0;
	struct ht_span name;

	if (field == HT_FIELD_SYMBOL)
		return ht_report_split_symbol(cell, &mode, &name);
	if (!is_numeric(field))
		return true;
	for (size_t i = 0; i < events; i++) {
		if (!is_number(ht_span_take_word(&cell), field < HT_FIELD_SAMPLES))
			return false;
	}
	return cell.length == 0;
}

static bool set_cell(struct ht_report_cells *cells, enum ht_report_field field, size_t events,
		     struct ht_span cell)
{
	cells->of[field] = ht_span_trim(cell);
	return is_valid(field, events, cells->of[field]);
}

static bool cut_at_separators(const struct ht_report_layout *layout, size_t events,
			      struct ht_span line, struct ht_report_cells *ret)
{
	for (size_t i = 0; i < layout->count; i++) {
		struct ht_span cell =
			i + 1 < layout->count ? take_cell(&line, layout->separator) : line;
		if (!set_cell(ret, layout->columns[i].field, events, cell))
			return false;
	}
	return true;
}

static bool cut_by_widths(const struct ht_report_layout *layout, size_t events, struct ht_span line,
			  struct ht_report_cells *ret)
{
	size_t done = 0;

	for (size_t i = 0; i < layout->count; i++) {
		const struct ht_report_column *column = &layout->columns[i];
		struct ht_span gap = ht_span_after(line, done);
		struct ht_span cell = ht_span_after(line, column->start);

		gap.length = HT_MIN(gap.length, column->start - done);
		if (i + 1 < layout->count)
			cell.length = HT_MIN(cell.length, column->width);
		if (ht_span_trim(gap).length || !set_cell(ret, column->field, events, cell))
			return false;
		done = column->start + column->width;
	}
	return true;
}

static struct ht_span take_words(struct ht_span *rest, size_t count)
{
	struct ht_span all = *rest;

	while (count--)
		ht_span_take_word(rest);
	all.length -= rest->length;
	return all;
}

/** For rows that are out of line with their heading, or have none. */
static bool cut_at_padding(const struct ht_report_layout *layout, size_t events,
			   struct ht_span line, struct ht_report_cells *ret)
{
	struct ht_span first = line;

	ht_span_take_word(&first);
	ret->indent = line.length - first.length;
	for (size_t i = 0; i < layout->count - layout->levels; i++) {
		enum ht_report_field field = layout->columns[i].field;
		struct ht_span cell = i + 1 == layout->count ? line :
				      is_numeric(field)	     ? take_words(&line, events) :
							       take_padded_cell(&line);
		if (!set_cell(ret, field, events, cell))
			return false;
	}
	if (!layout->levels)
		return true;
	// A folded chain follows its percentage after one blank.
	ret->level_text = ht_span_trim(line);
	return ret->level_text.length && ht_span_starts_with(line, "  ");
}

bool ht_report_cut_row(const struct ht_report_layout *layout, size_t events, struct ht_span line,
		       struct ht_report_cells *ret)
{
	*ret = (struct ht_report_cells){ 0 };
	if (*layout->separator)
		return cut_at_separators(layout, events, line, ret);
	if (layout->columns[0].width && cut_by_widths(layout, events, line, ret))
		return true;
	// Without a symbol's mode to go by, a line of a graph could pass for a row.
	return (layout->levels || ht_report_layout_has(layout, HT_FIELD_SYMBOL)) &&
	       cut_at_padding(layout, events, line, ret);
}

static size_t take_numbers(struct ht_span *rest, bool percent)
{
	size_t count = 0;

	for (struct ht_span ahead = *rest; is_number(ht_span_take_word(&ahead), percent); count++)
		*rest = ahead;
	return count;
}

bool ht_report_layout_guess(struct ht_span line, struct ht_report_layout *ret)
{
	const char *symbol = find_mode(line);
	struct ht_span rest = { line.text, symbol ? (size_t)(symbol - line.text) : 0 };
	size_t percents = take_numbers(&rest, true);
	size_t numbers = take_numbers(&rest, false);
	size_t names = 0;

	while (take_padded_cell(&rest).length)
		names++;
	if (percents < 1 || percents > 2 || numbers > 2 || names > 2)
		return false;

	const struct {
		bool present;
		enum ht_report_field field;
	} usual[] = {
		{ percents == 2, HT_FIELD_CHILDREN },
		{ true, HT_FIELD_SELF },
		{ numbers >= 1, HT_FIELD_OTHER },
		{ numbers == 2, HT_FIELD_OTHER },
		{ names == 2, HT_FIELD_COMMAND },
		{ names >= 1, HT_FIELD_DSO },
		{ true, HT_FIELD_SYMBOL },
	};
	*ret = (struct ht_report_layout){ 0 };
	for (size_t i = 0; i < HT_COUNT_OF(usual); i++) {
		if (usual[i].present)
			add_column(ret, usual[i].field);
	}
	return true;
}
