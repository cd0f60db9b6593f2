#include "heaptally/base/number.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "heaptally/base/span.h"

bool ht_parse_integer(const char *text, uint64_t *ret)
{
	struct ht_span rest = ht_span_of(text);
	bool hex = ht_span_take_prefix(&rest, "0x") || ht_span_take_prefix(&rest, "0X");
	return (hex ? ht_span_take_hex(&rest, ret) : ht_span_take_decimal(&rest, ret)) &&
	       rest.length == 0;
}

bool ht_parse_real(const char *text, double *ret)
{
	struct ht_span rest = ht_span_of(text);
	return ht_span_take_real(&rest, ret) && rest.length == 0;
}

/** The bytes in one @p unit, or 0 if it is none. */
static uint64_t unit_bytes(const char *unit)
{
	static const char letters[] = "KMG";

	if (!strcasecmp(unit, "B") || !strcasecmp(unit, "bytes"))
		return 1;
	const char *letter = unit[0] ? strchr(letters, toupper((unsigned char)unit[0])) : NULL;
	if (letter && (!unit[1] || !strcasecmp(unit + 1, "B") || !strcasecmp(unit + 1, "iB") ||
		       !strcasecmp(unit + 1, "byte") || !strcasecmp(unit + 1, "bytes")))
		return UINT64_C(1024) << (10 * (letter - letters));
	return 0;
}

bool ht_parse_size(const char *text, uint64_t *ret)
{
	if (ht_parse_integer(text, ret))
		return *ret <= INT64_MAX;

	struct ht_span rest = ht_span_of(text);
	double amount = 0;
	if (!ht_span_take_real(&rest, &amount))
		return false;
	const char *point = memchr(text, '.', (size_t)(rest.text - text));
	bool ambiguous = point && rest.text - point == 4 && amount >= 1;
	ht_span_skip_blanks(&rest);
	uint64_t unit = unit_bytes(rest.text);
	if (!unit || ambiguous || (point && unit == 1) || amount * (double)unit >= 0x1p53)
		return false;
	*ret = (uint64_t)llround(amount * (double)unit);
	return true;
}

struct ht_number_text ht_grouped(int64_t value)
{
	char digits[24];
	int length = snprintf(digits, sizeof(digits), "%" PRId64, value);
	int first_digit = value < 0;
	struct ht_number_text grouped = { 0 };
	char *next = grouped.text;

	for (int i = 0; i < length; i++) {
		if (i > first_digit && (length - i) % 3 == 0)
			*next++ = ',';
		*next++ = digits[i];
	}
	return grouped;
}

struct ht_number_text ht_size_text(uint64_t bytes)
{
	static const char *const units[] = { "B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB" };
	struct ht_number_text number;
	uint64_t scale = 1;
	size_t unit = 0;

	for (; bytes / scale >= 1024; scale *= 1024)
		unit++;
	snprintf(number.text, sizeof(number.text), "%.*f %s", bytes % scale ? 1 : 0,
		 (double)bytes / (double)scale, units[unit]);
	return number;
}

const char *ht_plural(uint64_t count)
{
	return count == 1 ? "" : "s";
}

double ht_percent(double part, double whole)
{
	return whole > 0 ? 100 * part / whole : NAN;
}
