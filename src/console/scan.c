#include "heaptally/console/scan.h"

#include <string.h>

enum { MOST_BITS = 48 };

static bool take_number(struct ht_span *text, bool hex, int64_t *ret)
{
	uint64_t value = 0;

	ht_span_skip_blanks(text);
	if (!(hex ? ht_span_take_hex(text, &value) : ht_span_take_decimal(text, &value)))
		return false;
	*ret = (int64_t)value;
	return value >> MOST_BITS == 0;
}

bool ht_scan_start(struct ht_span text, const char *pattern, int64_t *ret)
{
	for (; *pattern; pattern++) {
		if (*pattern == '%') {
			if (!take_number(&text, *++pattern == 'x', ret++))
				return false;
		} else if (*pattern == ' ') {
			ht_span_skip_blanks(&text);
		} else if (*pattern == '$') {
			return ht_span_trim(text).length == 0;
		} else if (text.length > 0 && text.text[0] == *pattern) {
			text = ht_span_after(text, 1);
		} else {
			return false;
		}
	}
	return true;
}

bool ht_scan(struct ht_span line, const char *pattern, int64_t *ret)
{
	for (const char *at;
	     line.length > 0 && (at = memchr(line.text, pattern[0], line.length));) {
		line = ht_span_after(line, (size_t)(at - line.text));
		if (ht_scan_start(line, pattern, ret))
			return true;
		line = ht_span_after(line, 1);
	}
	return false;
}
