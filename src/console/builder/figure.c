/* Reads the free bytes from a line of the application's own, for --figure. */
#include <ctype.h>
#include <string.h>

#include "console/builder/state.h"
#include "heaptally/base/number.h"

enum { LONGEST_FIGURE = 32, MOST_GROUPS = 9, FEWEST_IN_SERIES = 4 };

/** The first number from @p text on, with any fraction and commas between thousands. */
static struct ht_span find_number(const char *text)
{
	text += strcspn(text, "0123456789");
	if (text[0] == '0' && text[1] == 'x')
		return (struct ht_span){ text, 2 + strspn(text + 2, "0123456789abcdefABCDEF") };

	size_t length = strspn(text, "0123456789");
	bool grouped = length <= 3;
	while ((text[length] == '.' && isdigit((unsigned char)text[length + 1])) ||
	       (grouped && text[length] == ',' && strspn(text + length + 1, "0123456789") == 3))
		length += 1 + strspn(text + length + 1, "0123456789");
	return (struct ht_span){ text, length };
}

/** In bytes, with the unit that follows @p number in its line; -1 if it is no size. */
static int64_t parse_figure(struct ht_span number)
{
	char text[2 * LONGEST_FIGURE] = "";
	const char *unit = number.text + number.length;
	size_t length = 0;
	uint64_t bytes = 0;

	if (number.length > LONGEST_FIGURE)
		return -1;
	for (size_t i = 0; i < number.length; i++) {
		if (number.text[i] != ',')
			text[length++] = number.text[i];
	}
	// A sensor's value, 4096.00000, is a whole number. 4.000 may mean thousands.
	const char *point = strchr(text, '.');
	size_t zeros = point ? strspn(point + 1, "0") : 0;
	if (zeros > 0 && zeros != 3 && !point[1 + zeros]) {
		length = (size_t)(point - text);
		memset(text + length, 0, 1 + zeros);
	}
	unit += *unit == ' ';
	size_t end = length;
	while (isalpha((unsigned char)*unit) && end + 1 < sizeof(text))
		text[end++] = *unit++;
	if (ht_parse_size(text, &bytes))
		return (int64_t)bytes;
	text[length] = '\0';
	return ht_parse_size(text, &bytes) ? (int64_t)bytes : -1;
}

/** For an expression without a group: the number that starts or ends the match, or the next. */
static struct ht_span number_of_match(const char *line, regmatch_t match)
{
	const char *start = line + match.rm_so;
	const char *end = line + match.rm_eo;

	if (isdigit((unsigned char)*start) && end > start && !isdigit((unsigned char)end[-1]))
		return find_number(start);
	while (end > start && (isdigit((unsigned char)end[-1]) || end[-1] == '.'))
		end--;
	return find_number(end);
}

/** The words that lead up to @p number, from one word before the match on: `min free heap`. */
static struct ht_span label_of(const char *line, regmatch_t match, const char *number)
{
	const char *start = number;
	const char *limit = line + match.rm_so;

	limit -= limit > line && limit[-1] == ' ';
	while (limit > line && (isalpha((unsigned char)limit[-1]) || limit[-1] == '_'))
		limit--;
	while (number > limit && !isalpha((unsigned char)number[-1]))
		start = --number;
	while (start > limit && !isdigit((unsigned char)start[-1]))
		start--;
	while (start < number && !isalpha((unsigned char)*start))
		start++;
	return (struct ht_span){ start, (size_t)(number - start) };
}

struct ht_error *ht_figure_read(struct ht_dump_builder *builder, struct ht_span line)
{
	struct ht_reading reading = { HT_NO_FIGURES, "--figure" };
	ht_cleanup_free char *text = strndup(line.text, line.length);
	regmatch_t matches[1 + MOST_GROUPS];
	struct ht_span numbers[2];
	size_t count = 0;

	if (!text)
		return &ht_out_of_memory;
	if (regexec(builder->options.figure, text, HT_COUNT_OF(matches), matches, 0) != 0)
		return NULL;
	// A group such as (Free|free) only chooses between words.
	for (size_t i = 1; i < HT_COUNT_OF(matches) && count < HT_COUNT_OF(numbers); i++) {
		struct ht_span group = { text + HT_MAX(matches[i].rm_so, 0),
					 (size_t)(matches[i].rm_eo - matches[i].rm_so) };
		if (group.length > 0 && isdigit((unsigned char)group.text[0]))
			numbers[count++] = group;
	}
	if (count == 0)
		numbers[0] = number_of_match(text, matches[0]);
	reading.stat.free_bytes = parse_figure(numbers[0]);
	if (count > 1)
		reading.stat.largest_free_bytes = parse_figure(numbers[1]);
	HT_TRY(ht_builder_keep(builder, label_of(text, matches[0], numbers[0].text),
			       &reading.label));
	return ht_builder_add_reading(builder, reading, true);
}

static int compare_labels(const void *left, const void *right)
{
	return strcmp((*(struct ht_reading *const *)left)->label,
		      (*(struct ht_reading *const *)right)->label);
}

struct ht_error *ht_figure_finish(struct ht_run *run)
{
	ht_cleanup_free HT_VECTOR(struct ht_reading *) all = { 0 };
	size_t series = 0;

	ht_vector_for_each(reading, &run->readings) {
		if (reading->label && !reading->damaged)
			HT_TRY(ht_vector_push(&all, reading));
	}
	ht_vector_sort(&all, compare_labels);
	for (size_t start = 0, end = 0; start < all.count; start = end) {
		while (end < all.count && all.items[end]->label == all.items[start]->label)
			end++;
		series += end - start >= FEWEST_IN_SERIES;
	}
	for (size_t i = 0; series > 1 && i < all.count; i++)
		all.items[i]->stat.name = all.items[i]->label;
	return NULL;
}
