#include "heaptally/base/text.h"

#include <string.h>

uint32_t ht_text_next(const char **text)
{
	static const uint32_t smallest[] = { 0, 0x80, 0x800, 0x10000 };
	const unsigned char *bytes = (const unsigned char *)(*text)++;

	if (bytes[0] < 0x80)
		return bytes[0];
	if (bytes[0] < 0xc0 || bytes[0] > 0xf4)
		return HT_REPLACEMENT_CHARACTER;

	unsigned following = 1U + (bytes[0] >= 0xe0) + (bytes[0] >= 0xf0);
	uint32_t character = bytes[0] & (0x3fU >> following);
	for (unsigned i = 1; i <= following; i++) {
		if ((bytes[i] & 0xc0) != 0x80)
			return HT_REPLACEMENT_CHARACTER;
		character = character << 6 | (bytes[i] & 0x3fU);
	}
	bool surrogate = character >= 0xd800 && character <= 0xdfff;
	if (character < smallest[following] || character > 0x10ffff || surrogate)
		return HT_REPLACEMENT_CHARACTER;
	*text += following;
	return character;
}

size_t ht_text_encode(uint32_t character, char ret[4])
{
	if (character < 0x80) {
		ret[0] = (char)character;
		return 1;
	}
	size_t length = 2U + (character >= 0x800) + (character >= 0x10000);
	for (size_t i = length - 1; i > 0; i--, character >>= 6)
		ret[i] = (char)(0x80 | (character & 0x3f));
	ret[0] = (char)((0xff00U >> length) | character);
	return length;
}

bool ht_text_is_control(uint32_t character)
{
	return character < 0x20 || (character >= 0x7f && character < 0xa0) ||
	       (character >= 0x2028 && character <= 0x202e) ||
	       (character >= 0x2066 && character <= 0x2069);
}

/** Steps past the harmless text at *@p text, up to @p end, and gives its length in bytes. */
static size_t take_harmless(const char **text, const char *end)
{
	const char *start = *text;
	while (*text < end) {
		const char *next = *text + 1;
		if (**text < ' ' || **text > '~') {
			next = *text;
			uint32_t character = ht_text_next(&next);
			if (ht_text_is_control(character) || character == HT_REPLACEMENT_CHARACTER)
				break;
		}
		*text = next;
	}
	return (size_t)(*text - start);
}

static void write_range(FILE *out, const char *text, const char *end)
{
	while (text < end) {
		const char *start = text;
		fwrite(start, 1, take_harmless(&text, end), out);
		if (text < end) {
			fputc('?', out);
			ht_text_next(&text);
		}
	}
}

void ht_text_write(FILE *out, const char *text)
{
	write_range(out, text, text + strlen(text));
}

void ht_text_add(struct ht_buffer *buffer, const char *text)
{
	for (const char *end = text + strlen(text); text < end;) {
		const char *start = text;
		ht_buffer_add(buffer, start, take_harmless(&text, end));
		if (text < end) {
			ht_buffer_add_text(buffer, "?");
			ht_text_next(&text);
		}
	}
}

static size_t range_width(const char *text, const char *end)
{
	size_t width = 0;
	for (; text < end; width++)
		ht_text_next(&text);
	return width;
}

void ht_text_add_short(struct ht_buffer *buffer, const char *text, size_t most)
{
	static const char gap[] = "...";
	size_t length = ht_text_width(text);
	size_t head = length > most ? (most - strlen(gap)) * 2 / 3 : length;
	size_t tail = length > most ? length - (most - head - strlen(gap)) : length;

	for (size_t i = 0; *text; i++) {
		uint32_t character = ht_text_next(&text);
		char bytes[4];

		if (i == head)
			ht_buffer_add_text(buffer, gap);
		if (i < head || i >= tail)
			ht_buffer_add(
				buffer, bytes,
				ht_text_encode(ht_text_is_control(character) ? '?' : character,
					       bytes));
	}
}

size_t ht_text_width(const char *text)
{
	return range_width(text, text + strlen(text));
}

void ht_text_wrap(FILE *out, const char *text, size_t column, size_t indent, size_t width)
{
	bool line_has_word = false;

	while (*text) {
		size_t blanks = strspn(text, " ");
		const char *word = text + blanks;
		const char *end = word + strcspn(word, " \n");
		size_t word_width = range_width(word, end);

		if (line_has_word && word_width && column + blanks + word_width > width) {
			fputc('\n', out);
			column = blanks = 0;
		}
		if (word_width) {
			blanks += column == 0 ? indent : 0;
			fprintf(out, "%*s", (int)blanks, "");
			write_range(out, word, end);
			column += blanks + word_width;
			line_has_word = true;
		}
		text = end;
		if (*text == '\n' && *++text) {
			fputc('\n', out);
			column = 0;
			line_has_word = false;
		}
	}
	fputc('\n', out);
}

const char *ht_path_tail(const char *path, unsigned components)
{
	for (const char *start = path + strlen(path); start > path; start--) {
		if ((start[-1] == '/' || start[-1] == '\\') && --components == 0)
			return start;
	}
	return path;
}

int ht_text_compare(const char *a, const char *b)
{
	return a && b ? strcmp(a, b) : !a - !b;
}

static bool within_edits(const char *a, const char *b, unsigned edits)
{
	while (*a && *a == *b) {
		a++;
		b++;
	}
	if (!*a || !*b)
		return strlen(a) + strlen(b) <= edits;
	if (edits-- == 0)
		return false;
	bool swapped = a[0] == b[1] && a[1] == b[0];
	return within_edits(a + 1, b + 1, edits) || within_edits(a + 1, b, edits) ||
	       within_edits(a, b + 1, edits) || (swapped && within_edits(a + 2, b + 2, edits));
}

bool ht_text_resembles(const char *typed, const char *known)
{
	return within_edits(typed, known, strlen(known) > 4 ? 2 : 1);
}

size_t ht_text_drop_nuls(char *text, size_t length)
{
	const char *first = memchr(text, '\0', length);
	size_t kept = first ? (size_t)(first - text) : length;

	for (size_t i = kept; i < length; i++) {
		if (text[i] || (i + 1 < length && !text[i + 1]))
			text[kept++] = text[i];
	}
	return kept;
}

size_t ht_text_drop_all_nuls(char *text, size_t length)
{
	size_t kept = 0;

	for (size_t i = 0; i < length; i++) {
		if (text[i])
			text[kept++] = text[i];
	}
	return kept;
}
