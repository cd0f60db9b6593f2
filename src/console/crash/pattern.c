/* Matches the patterns of a crash format, in time that is linear in the line. */
#include <string.h>

#include "heaptally/console/crash_format.h"

static bool is_text_field(const char *pattern)
{
	return pattern[0] == '%' && strchr("mtfvce*", pattern[1]);
}

static bool take_number(struct ht_span *text, char letter, struct ht_crash_match *match)
{
	bool hex = letter == 'a' || letter == 'x';
	uint64_t value = 0;

	ht_span_skip_blanks(text);
	if (hex)
		(void)ht_span_take_prefix(text, "0x");
	struct ht_span digits = *text;
	if (!(hex ? ht_span_take_hex(text, &value) : ht_span_take_decimal(text, &value)))
		return false;
	digits.length -= text->length;
	ht_match_text(match, letter) = digits;
	if (letter == 'd' || letter == 'x')
		match->number = value;
	return true;
}

/** Takes what stands in the pattern up to its next text field. */
static bool take_fixed_part(struct ht_span *text, const char **pattern,
			    struct ht_crash_match *match)
{
	struct ht_span rest = *text;
	const char *at = *pattern;

	for (; *at && !is_text_field(at); at++) {
		if (*at == '%') {
			if (!take_number(&rest, *++at, match))
				return false;
		} else if (*at == '$') {
			ht_span_skip_blanks(&rest);
			if (rest.length > 0)
				return false;
		} else if (rest.length > 0 && rest.text[0] == *at) {
			rest = ht_span_after(rest, 1);
			if (*at == ' ')
				ht_span_skip_blanks(&rest);
		} else if (*at != ' ' || at[1] || rest.length > 0) {
			return false;
		}
	}
	*text = rest;
	*pattern = at;
	return true;
}

bool ht_crash_match_at(struct ht_span text, const char *pattern, struct ht_crash_match *ret)
{
	enum { LONGEST_FIELD = 400 };
	struct ht_span rest = text;

	*ret = (struct ht_crash_match){ .line = text };
	if (!take_fixed_part(&rest, &pattern, ret))
		return false;
	while (*pattern) {
		char letter = pattern[1];
		struct ht_span field = { rest.text, 0 };

		for (pattern += 2; !take_fixed_part(&rest, &pattern, ret); field.length++) {
			if (rest.length == 0 || field.length == LONGEST_FIELD)
				return false;
			rest = ht_span_after(rest, 1);
		}
		if (letter != '*')
			ht_match_text(ret, letter) = field;
	}
	ret->words = (struct ht_span){ text.text, text.length - rest.length };
	ret->rest = rest;
	return true;
}
