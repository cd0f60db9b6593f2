#include "heaptally/console/splitter.h"

#include <string.h>

#include "heaptally/base/text.h"

enum { ESCAPE = 0x1b, DELETE = 0x7f, TAB_STOP = 8, LONGEST_CHARACTER = 4, WIDEST_SCREEN = 512 };

/** One row of a terminal, parted at the cursor. */
struct row {
	struct ht_buffer *left;
	/** From the cursor on; it lies at the end of these WIDEST_SCREEN bytes. */
	char *right;
	size_t right_start;
	/** Columns that the cursor was moved past the end of the text. */
	size_t gap;
	/** The screen's row and column 0, as the first absolute move implied them; -1 before it. */
	int64_t screen_row;
	int64_t origin;
};

static bool continues_character(char c)
{
	return (c & 0xc0) == 0x80;
}

static size_t length_at_cursor(const struct row *row)
{
	size_t end = row->right_start + 1;

	while (end < WIDEST_SCREEN && continues_character(row->right[end]))
		end++;
	return end - row->right_start;
}

/** Writes whole characters over those at the cursor. */
static void put(struct row *row, const char *text, size_t length)
{
	for (; length > 0 && row->gap > 0; row->gap--)
		ht_buffer_add(row->left, " ", 1);
	for (size_t i = 0; i < length && row->right_start < WIDEST_SCREEN; i++)
		row->right_start += continues_character(text[i]) ? 0 : length_at_cursor(row);
	ht_buffer_add(row->left, text, length);
}

static void move_cursor(struct row *row, int64_t columns)
{
	struct ht_buffer *left = row->left;

	for (; columns > 0 && row->right_start < WIDEST_SCREEN; columns--) {
		ht_buffer_add(left, row->right + row->right_start, length_at_cursor(row));
		row->right_start += length_at_cursor(row);
	}
	columns += (int64_t)row->gap;
	row->gap = (size_t)HT_MIN(HT_MAX(columns, 0), WIDEST_SCREEN);
	for (; columns < 0 && left->count > 0 && row->right_start >= LONGEST_CHARACTER; columns++) {
		do
			row->right[--row->right_start] = left->items[--left->count];
		while (continues_character(row->right[row->right_start]));
	}
}

/**
 * A logger's stamp shifts the text, so columns count from the first absolute move on a row, which
 * is taken to name the place where the cursor is. An editor starts so, having asked for that place.
 */
static void place_cursor(struct row *row, int64_t screen_row, int64_t column)
{
	if (screen_row != row->screen_row) {
		move_cursor(row, (int64_t)(WIDEST_SCREEN - row->right_start));
		row->gap = 0;
		row->screen_row = screen_row;
		row->origin = (int64_t)row->left->count - column;
	}
	move_cursor(row, row->origin + column - (int64_t)(row->left->count + row->gap));
}

static int64_t take_parameter(struct ht_span *text)
{
	uint64_t value = 0;

	ht_span_take_decimal(text, &value);
	ht_span_take_prefix(text, ";");
	return (int64_t)HT_MIN(HT_MAX(value, 1), WIDEST_SCREEN);
}

/**
 * ESC[3D, ESC[24;6H, ESC[K. No erase reaches left of the cursor: what stands there is a logger's
 * stamp or another task's output.
 */
static void apply_escape(struct row *row, struct ht_span escape)
{
	struct ht_span parameters = ht_span_after(escape, 2);

	if (parameters.length == 0 || escape.text[1] != '[')
		return;
	int64_t first = take_parameter(&parameters);
	switch (escape.text[escape.length - 1]) {
	case 'C':
		move_cursor(row, first);
		break;
	case 'D':
		move_cursor(row, -first);
		break;
	case 'G':
		place_cursor(row, HT_MAX(row->screen_row, 0), first);
		break;
	case 'H':
	case 'f':
		// Without a column it goes home, to draw another screen.
		if (parameters.length > 1)
			place_cursor(row, first, take_parameter(&parameters));
		break;
	case 'J':
	case 'K':
		if (escape.text[2] != '1')
			row->right_start = WIDEST_SCREEN;
		break;
	default:
		break;
	}
}

static bool is_between(char c, char low, char high)
{
	return c >= low && c <= high;
}

/** An operating system command, such as a window title, runs to BEL or ESC. */
static size_t command_length(struct ht_span text)
{
	for (size_t i = 2; i < text.length; i++) {
		if (text.text[i] == '\a')
			return i + 1;
		if (text.text[i] == ESCAPE)
			return i;
	}
	return 1;
}

static size_t escape_length(struct ht_span text)
{
	size_t i = 2;

	if (text.length < 2)
		return 1;
	switch (text.text[1]) {
	case '[':
		while (i < text.length && is_between(text.text[i], '0', '?'))
			i++;
		return i + (i < text.length && is_between(text.text[i], '@', '~'));
	case ']':
		return command_length(text);
	case '(':
	case ')':
		return HT_MIN(text.length, 3);
	default:
		return is_between(text.text[1], '0', '~') ? 2 : 1;
	}
}

static size_t add_wide_character(struct row *row, struct ht_span text)
{
	char bytes[LONGEST_CHARACTER + 1] = { 0 };
	const char *next = bytes;

	memcpy(bytes, text.text, HT_MIN(text.length, LONGEST_CHARACTER));
	uint32_t character = ht_text_next(&next);
	size_t length = (size_t)(next - bytes);
	if (character == 0xa0 || character == 0x2007 || character == 0x202f)
		put(row, " ", 1);
	else if (character != HT_REPLACEMENT_CHARACTER && character != 0xfeff &&
		 character != 0x200b && !ht_text_is_control(character))
		put(row, bytes, length);
	return length;
}

/** `cat -v`, pagers and editors spell control characters out: ^M, ^@ and ^[. */
static size_t caret_length(struct ht_span text)
{
	if (ht_span_starts_with(text, "^[["))
		return 1 + escape_length(ht_span_after(text, 1));
	if (ht_span_starts_with(text, "^@") || ht_span_equals(text, "^M"))
		return 2;
	return ht_span_equals(text, "^M^M") ? text.length : 0;
}

/** Deals with the character that @p text starts with, and gives the bytes that it took. */
static size_t add_special(struct row *row, struct ht_span text)
{
	unsigned char first = (unsigned char)text.text[0];

	if (first == ESCAPE || first == '^') {
		text.length = first == ESCAPE ? escape_length(text) : caret_length(text);
		apply_escape(row, ht_span_after(text, first == '^'));
		return text.length;
	}
	if (first > DELETE)
		return add_wide_character(row, text);
	if (first == '\t')
		put(row, "        ", TAB_STOP - row->left->count % TAB_STOP);
	if (first == '\b') {
		bool at_end = row->right_start == WIDEST_SCREEN;
		move_cursor(row, -1);
		// At the end of a line it is the echo of the key that rubs out.
		if (at_end)
			row->right_start = WIDEST_SCREEN;
	}
	return 1;
}

static size_t plain_length(struct ht_span text)
{
	size_t length = 0;

	while (length < text.length && is_between(text.text[length], ' ', '~') &&
	       (text.text[length] != '^' || caret_length(ht_span_after(text, length)) == 0))
		length++;
	return length;
}

struct ht_error *ht_clean_line(struct ht_span raw, struct ht_buffer *scratch, struct ht_span *ret)
{
	size_t plain = plain_length(raw);

	*ret = raw;
	if (plain == raw.length)
		return NULL;
	char right[WIDEST_SCREEN];
	struct row row = { scratch, right, WIDEST_SCREEN, .screen_row = -1 };
	ht_buffer_clear(scratch);
	for (; raw.length > 0; plain = plain_length(raw)) {
		put(&row, raw.text, plain);
		raw = ht_span_after(raw, plain);
		if (raw.length > 0)
			raw = ht_span_after(raw, add_special(&row, raw));
	}
	ht_buffer_add(scratch, row.right + row.right_start, WIDEST_SCREEN - row.right_start);
	// A move to the left may have shortened the text without ending it anew.
	if (scratch->count > 0)
		scratch->items[scratch->count] = '\0';
	*ret = (struct ht_span){ ht_buffer_text(scratch), scratch->count };
	return ht_buffer_check(scratch);
}
