#include "heaptally/console/splitter.h"

#include <string.h>

#include "heaptally/base/text.h"

enum { ESCAPE = 0x1b, DELETE = 0x7f, TAB_STOP = 8, LONGEST_CHARACTER = 4 };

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

static size_t add_wide_character(struct ht_buffer *out, struct ht_span text)
{
	char bytes[LONGEST_CHARACTER + 1] = { 0 };
	const char *next = bytes;

	memcpy(bytes, text.text, HT_MIN(text.length, LONGEST_CHARACTER));
	uint32_t character = ht_text_next(&next);
	size_t length = (size_t)(next - bytes);
	if (character == 0xa0 || character == 0x2007 || character == 0x202f)
		ht_buffer_add(out, " ", 1);
	else if (character != HT_REPLACEMENT_CHARACTER && character != 0xfeff &&
		 character != 0x200b && !ht_text_is_control(character))
		ht_buffer_add(out, bytes, length);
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
static size_t add_special(struct ht_buffer *out, struct ht_span text)
{
	unsigned char first = (unsigned char)text.text[0];

	if (first == ESCAPE)
		return escape_length(text);
	if (first == '^')
		return caret_length(text);
	if (first > DELETE)
		return add_wide_character(out, text);
	if (first == '\t')
		ht_buffer_add(out, "        ", TAB_STOP - out->count % TAB_STOP);
	else if (first == '\b' && out->count > 0)
		out->count--;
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
	ht_buffer_clear(scratch);
	for (; raw.length > 0; plain = plain_length(raw)) {
		ht_buffer_add(scratch, raw.text, plain);
		raw = ht_span_after(raw, plain);
		if (raw.length > 0)
			raw = ht_span_after(raw, add_special(scratch, raw));
	}
	*ret = (struct ht_span){ ht_buffer_text(scratch), scratch->count };
	return ht_buffer_check(scratch);
}
