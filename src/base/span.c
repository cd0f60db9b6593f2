#include "heaptally/base/span.h"

#include <string.h>
#include <strings.h>

#include "heaptally/base/vector.h"

static bool is_blank(char c)
{
	return c == ' ' || c == '\t';
}

struct ht_span ht_span_of(const char *text)
{
	return (struct ht_span){ text, strlen(text) };
}

struct ht_span ht_span_after(struct ht_span span, size_t count)
{
	if (count > span.length)
		count = span.length;
	return count ? (struct ht_span){ span.text + count, span.length - count } : span;
}

struct ht_span ht_span_trim(struct ht_span span)
{
	ht_span_skip_blanks(&span);
	while (span.length && is_blank(span.text[span.length - 1]))
		span.length--;
	return span;
}

struct ht_span ht_span_unquote(struct ht_span span)
{
	bool quoted = span.length >= 2 && (span.text[0] == '"' || span.text[0] == '\'') &&
		      span.text[span.length - 1] == span.text[0];

	return quoted ? (struct ht_span){ span.text + 1, span.length - 2 } : span;
}

bool ht_span_equals(struct ht_span span, const char *text)
{
	return span.length == strlen(text) && ht_span_starts_with(span, text);
}

bool ht_span_equals_any_case(struct ht_span span, const char *text)
{
	return span.length == strlen(text) &&
	       (span.length == 0 || strncasecmp(span.text, text, span.length) == 0);
}

bool ht_span_starts_with(struct ht_span span, const char *prefix)
{
	size_t length = strlen(prefix);
	return length == 0 || (span.length >= length && memcmp(span.text, prefix, length) == 0);
}

bool ht_span_ends_with(struct ht_span span, const char *suffix)
{
	size_t length = strlen(suffix);
	return span.length >= length &&
	       ht_span_starts_with(ht_span_after(span, span.length - length), suffix);
}

const char *ht_span_find(struct ht_span span, const char *needle)
{
	return span.length ? memmem(span.text, span.length, needle, strlen(needle)) : NULL;
}

size_t ht_span_line_length(struct ht_span span)
{
	// Short steps keep a text linear that has only one of the two line ends.
	enum { STEP_BYTES = 256 };

	for (size_t done = 0; done < span.length; done += STEP_BYTES) {
		const char *part = span.text + done;
		size_t size = HT_MIN(span.length - done, STEP_BYTES);
		const char *feed = memchr(part, '\n', size);
		const char *back = memchr(part, '\r', feed ? (size_t)(feed - part) : size);
		if (feed || back)
			return (size_t)((back ? back : feed) - span.text);
	}
	return span.length;
}

bool ht_span_split(struct ht_span span, const char *needle, struct ht_span *before,
		   struct ht_span *after)
{
	const char *at = ht_span_find(span, needle);

	if (!at)
		return false;
	*before = (struct ht_span){ span.text, (size_t)(at - span.text) };
	*after = ht_span_after(span, before->length + strlen(needle));
	return true;
}

void ht_span_skip_blanks(struct ht_span *span)
{
	size_t count = 0;
	while (count < span->length && is_blank(span->text[count]))
		count++;
	*span = ht_span_after(*span, count);
}

bool ht_span_take_prefix(struct ht_span *span, const char *prefix)
{
	if (!ht_span_starts_with(*span, prefix))
		return false;
	*span = ht_span_after(*span, strlen(prefix));
	return true;
}

struct ht_span ht_span_take_word(struct ht_span *span)
{
	ht_span_skip_blanks(span);
	struct ht_span word = { span->text, 0 };
	while (word.length < span->length && !is_blank(word.text[word.length]))
		word.length++;
	*span = ht_span_after(*span, word.length);
	return word;
}

/** The value of a digit in any base up to 16; larger for any other character. */
static unsigned digit_value(char c)
{
	if (c >= '0' && c <= '9')
		return (unsigned)(c - '0');
	char lower = (char)(c | 0x20);
	return lower >= 'a' && lower <= 'f' ? (unsigned)(lower - 'a' + 10) : 16;
}

static bool take_number(struct ht_span *span, unsigned base, uint64_t *ret)
{
	uint64_t value = 0;
	size_t count = 0;

	for (; count < span->length && digit_value(span->text[count]) < base; count++) {
		if (__builtin_mul_overflow(value, base, &value) ||
		    __builtin_add_overflow(value, digit_value(span->text[count]), &value))
			return false;
	}
	if (count == 0)
		return false;
	*span = ht_span_after(*span, count);
	*ret = value;
	return true;
}

bool ht_span_take_decimal(struct ht_span *span, uint64_t *ret)
{
	return take_number(span, 10, ret);
}

bool ht_span_take_hex(struct ht_span *span, uint64_t *ret)
{
	return take_number(span, 16, ret);
}

bool ht_span_take_real(struct ht_span *span, double *ret)
{
	uint64_t whole = 0;
	if (!ht_span_take_decimal(span, &whole))
		return false;

	double fraction = 0;
	double scale = 1;
	if (span->length > 1 && span->text[0] == '.' && digit_value(span->text[1]) < 10) {
		size_t count = 1;
		for (; count < span->length && digit_value(span->text[count]) < 10; count++) {
			// Further digits are below a double's precision, and would overflow it.
			if (scale < 1e18) {
				fraction = fraction * 10 + digit_value(span->text[count]);
				scale *= 10;
			}
		}
		*span = ht_span_after(*span, count);
	}
	*ret = (double)whole + fraction / scale;
	return true;
}

bool ht_span_take_words(struct ht_span *text, const char *words)
{
	struct ht_span rest = *text;

	ht_span_skip_blanks(&rest);
	for (; *words; words++) {
		if (*words == ' ')
			ht_span_skip_blanks(&rest);
		else if (rest.length > 0 && rest.text[0] == *words)
			rest = ht_span_after(rest, 1);
		else
			return false;
	}
	*text = rest;
	return true;
}

const char *ht_span_find_words(struct ht_span text, const char *words, struct ht_span *rest)
{
	for (const char *at; (at = memchr(text.text, words[0], text.length));) {
		*rest = ht_span_after(text, (size_t)(at - text.text));
		text = ht_span_after(*rest, 1);
		if (ht_span_take_words(rest, words))
			return at;
	}
	return NULL;
}

struct ht_span ht_span_after_mark(struct ht_span text, const char *mark)
{
	struct ht_span after = { 0 };

	return ht_span_split(text, mark, &text, &after) ? after : (struct ht_span){ 0 };
}
