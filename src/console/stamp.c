#include <math.h>
#include <time.h>

#include "heaptally/console/splitter.h"

enum { LONGEST_PREFIX = 120, DATE_LENGTH = sizeof("2026-04-09T") - 1 };

static bool take_digits(struct ht_span *text, size_t count, int *ret)
{
	struct ht_span digits = { text->text, HT_MIN(count, text->length) };
	uint64_t value = 0;

	if (digits.length < count || !ht_span_take_decimal(&digits, &value) || digits.length > 0)
		return false;
	*text = ht_span_after(*text, count);
	*ret = (int)value;
	return true;
}

static bool take_date_separator(struct ht_span *text)
{
	return ht_span_take_prefix(text, "-") || ht_span_take_prefix(text, "/") ||
	       ht_span_take_prefix(text, ".");
}

/** Only a date with the year first is read: any other order is a guess. */
static double date_seconds(struct ht_span text)
{
	struct tm date = { 0 };

	if (!take_digits(&text, 4, &date.tm_year) || !take_date_separator(&text) ||
	    !take_digits(&text, 2, &date.tm_mon) || !take_date_separator(&text) ||
	    !take_digits(&text, 2, &date.tm_mday))
		return 0;
	date.tm_year -= 1900;
	date.tm_mon--;
	return (double)timegm(&date);
}

static double clock_at(struct ht_span line, size_t at)
{
	struct ht_span text = ht_span_after(line, at);
	int hours = 0;
	int minutes = 0;
	double seconds = 0;

	if (!take_digits(&text, 2, &hours) || !ht_span_take_prefix(&text, ":") ||
	    !take_digits(&text, 2, &minutes) || !ht_span_take_prefix(&text, ":") ||
	    !ht_span_take_real(&text, &seconds) || seconds > 61)
		return NAN;
	if (at >= DATE_LENGTH)
		seconds += date_seconds(ht_span_after(line, at - DATE_LENGTH));
	return hours * 3600 + minutes * 60 + seconds;
}

static double uptime_in(struct ht_span text)
{
	uint64_t whole = 0;
	double seconds = 0;

	ht_span_skip_blanks(&text);
	struct ht_span rest = text;
	if (!ht_span_take_decimal(&rest, &whole) || !ht_span_starts_with(rest, ".") ||
	    !ht_span_take_real(&text, &seconds) || !ht_span_starts_with(text, "]"))
		return NAN;
	return seconds;
}

struct ht_stamp ht_stamp_read(struct ht_span line)
{
	struct ht_stamp stamp = { NAN, NAN };

	line.length = HT_MIN(line.length, LONGEST_PREFIX);
	for (size_t i = 0; i < line.length && isnan(stamp.uptime); i++) {
		if (line.text[i] == '[')
			stamp.uptime = uptime_in(ht_span_after(line, i + 1));
		else if (line.text[i] == ':' && i >= 2 && isnan(stamp.clock))
			stamp.clock = clock_at(line, i - 2);
	}
	return stamp;
}
