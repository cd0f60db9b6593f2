/* Reads the time stamps before a line, and follows a log's clock from one stamp to the next. */
#include "console/stamp.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "heaptally/base/vector.h"

enum {
	LONGEST_PREFIX = 120,
	LONGEST_DATE = 24,
	HOUR = 3600,
	DAY = 24 * HOUR,
	/** Stamps are taken before a line is printed, so they can step back a little. */
	JITTER_SECONDS = 2,
	/** Shorter steps lie within one dump. */
	SHORTEST_PERIOD_SECONDS = 5,
	/** The least that summer time moves a clock by. */
	SMALLEST_SETTING_SECONDS = HOUR / 2,
	LONGEST_STEP_SECONDS = 60 * DAY,
};

/**
 * What stands before and after the time of day, for strptime(). Where several fit, as for 03/04/26,
 * all are kept, and the next stamp tells them apart.
 */
static const struct layout {
	const char *before;
	const char *after;
	/** For a date without its year: the year to take, and its days, after which it repeats. */
	int year;
	int days;
} layouts[] = {
	{ "%Y-%m-%dT", "" },	     { "%Y-%m-%d ", "" },	  { "%Y-%m-%d_", "" },
	{ "%Y/%m/%d ", "" },	     { "%Y.%m.%d ", "" },	  { "%Y%m%d ", "" },
	{ "%Y-%b-%d ", "" },	     { "%b %d ", " %Y" },	  { "%b %d %Y ", "" },
	{ "%b %d, %Y ", "" },	     { "%d %b %Y ", "" },	  { "%d-%b-%Y ", "" },
	{ "%d.%m.%Y ", "" },	     { "%d-%m-%Y ", "" },	  { "%m-%d-%Y ", "" },
	{ "%d/%m/%Y ", "" },	     { "%m/%d/%Y ", "" },	  { "%d/%m/%y ", "" },
	{ "%m/%d/%y ", "" },	     { "%y/%m/%d ", "" },	  { "%y-%m-%d ", "" },
	{ "%d.%m.%y ", "" },	     { "%b %d ", "", 1971, 365 }, { "%b %d ", "", 1972, 366 },
	{ "%m-%d ", "", 1971, 365 }, { "%m-%d ", "", 1972, 366 }, { "", "", 1970, 1 },
};

_Static_assert(HT_COUNT_OF(layouts) == HT_CLOCK_LAYOUTS, "a reading for each layout");

struct stamp {
	/** By layout; NaN where it does not fit. */
	double readings[HT_CLOCK_LAYOUTS];
	bool has_zone;
};

/* [  731.201731]. After other text, it takes three decimals: `temperature [20.5]` is none. */
static double uptime_in(struct ht_span text, bool starts_line)
{
	uint64_t whole = 0;
	double seconds = 0;

	ht_span_skip_blanks(&text);
	struct ht_span rest = text;
	if (!ht_span_take_decimal(&rest, &whole) || !ht_span_starts_with(rest, ".") ||
	    !ht_span_take_real(&text, &seconds) || !ht_span_starts_with(text, "]") ||
	    (!starts_line && text.text - rest.text <= 3))
		return NAN;
	return seconds;
}

double ht_stamp_uptime(struct ht_span line)
{
	const char *start = line.text;
	double uptime = NAN;

	line.length = HT_MIN(line.length, LONGEST_PREFIX);
	for (struct ht_span before; isnan(uptime) && ht_span_split(line, "[", &before, &line);)
		uptime = uptime_in(line, line.text == start + 1);
	return uptime;
}

/** Takes ".123", ",123" or ":123". */
static double take_fraction(const char **text)
{
	double fraction = 0;
	double unit = 1;

	if (!**text || !strchr(".,:", **text) || !isdigit((unsigned char)(*text)[1]))
		return 0;
	for (++*text; isdigit((unsigned char)**text); ++*text) {
		unit /= 10;
		fraction += unit * (**text - '0');
	}
	return fraction;
}

/** 9:05:07.123 PM +02:00. A stopwatch's hours go past 23, which strptime() would refuse. */
static const char *parse_time(const char *text, double *ret, bool *ret_has_zone)
{
	struct tm time = { 0 };
	char *rest = NULL;
	double hours = (double)strtoul(text, &rest, 10);

	if (!isdigit((unsigned char)*text) || !(text = strptime(rest, ":%M:%S", &time)))
		return NULL;
	*ret = time.tm_min * 60 + time.tm_sec + take_fraction(&text);
	if ((rest = strptime(text, " %p", &time)) && !isalpha((unsigned char)*rest)) {
		hours = fmod(hours, 12) + (toupper((unsigned char)rest[-2]) == 'P' ? 12 : 0);
		text = rest;
	}
	// A row's pid of -1 is no zone.
	rest = strptime(text, "%z", &time);
	*ret_has_zone = rest && (*text != ' ' || (text[1] != ' ' && rest - text > 5));
	*ret += hours * HOUR - (*ret_has_zone ? (double)time.tm_gmtoff : 0);
	return *ret_has_zone ? rest : text;
}

/** Where the stamp at @p text ends, or NULL if it does not have this layout. */
static const char *parse_stamp(const char *text, const struct layout *layout, double *ret,
			       bool *ret_has_zone)
{
	struct tm date = { .tm_year = layout->year - 1900, .tm_mday = 1 };

	if (!(text = strptime(text, layout->before, &date)) ||
	    !(text = parse_time(text, ret, ret_has_zone)) ||
	    !(text = strptime(text, layout->after, &date)) || date.tm_year < 70)
		return NULL;
	int day = date.tm_mday;
	*ret += (double)timegm(&date);
	return date.tm_mday == day ? text : NULL;
}

/** Keeps the readings of the layouts that take the most of @p text. */
static bool read_stamp_at(const char *text, struct stamp *ret)
{
	const char *ends[HT_CLOCK_LAYOUTS];
	const char *longest = text;

	for (size_t i = 0; i < HT_CLOCK_LAYOUTS; i++) {
		bool has_zone = false;
		ends[i] = parse_stamp(text, &layouts[i], &ret->readings[i], &has_zone);
		if (ends[i] && ends[i] > longest) {
			longest = ends[i];
			ret->has_zone = has_zone;
		}
	}
	for (size_t i = 0; i < HT_CLOCK_LAYOUTS; i++) {
		if (ends[i] != longest)
			ret->readings[i] = NAN;
	}
	return longest > text;
}

/** The first colon of the first H:M:S in @p text, or NULL. */
static const char *find_time(const char *text)
{
	struct tm time;

	for (const char *at = strchr(text, ':'); at; at = strchr(at + 1, ':')) {
		if (at > text && isdigit((unsigned char)at[-1]) && strptime(at, ":%M:%S", &time))
			return at;
	}
	return NULL;
}

/** Seconds since 1970 with a fraction, as `ts %.s` writes them and the unwrapper does for JSON. */
static bool read_epoch(const char *text, struct stamp *ret)
{
	enum { DIGITS = 10 };
	struct ht_span rest = ht_span_of(text);

	if (strspn(text, "0123456789") != DIGITS || text[DIGITS] != '.' ||
	    !ht_span_take_real(&rest, &ret->readings[0]))
		return false;
	for (size_t i = 1; i < HT_CLOCK_LAYOUTS; i++)
		ret->readings[i] = NAN;
	return ret->has_zone = true;
}

static bool read_stamp(struct ht_span line, struct stamp *ret)
{
	char text[LONGEST_PREFIX + 1];

	snprintf(text, sizeof(text), "%.*s", (int)HT_MIN(line.length, LONGEST_PREFIX), line.text);
	if (read_epoch(text, ret))
		return true;
	const char *colon = find_time(text);
	if (!colon)
		return false;
	for (const char *at = colon - HT_MIN(colon - text, LONGEST_DATE); at < colon; at++) {
		bool starts_word = isalnum((unsigned char)*at) &&
				   (at == text || !(isdigit((unsigned char)*at) ?
							    isdigit((unsigned char)at[-1]) :
							    isalpha((unsigned char)at[-1])));
		if (starts_word && read_stamp_at(at, ret))
			return true;
	}
	return false;
}

/** The shortest way forward from the last stamp, by any layout that fits both; NaN if none. */
static double find_step(const struct ht_log_clock *clock, const struct stamp *stamp)
{
	double shortest = NAN;

	for (size_t i = 0; i < HT_CLOCK_LAYOUTS; i++) {
		double step = stamp->readings[i] - clock->readings[i];
		double cycle = (double)layouts[i].days * DAY;
		// Midnight, or New Year. A shorter way back is a clock that was set.
		if (step < -cycle / 2)
			step += cycle;
		if (step >= -JITTER_SECONDS)
			shortest = fmin(shortest, step);
	}
	return shortest;
}

/** Whether a step this long may be a setting of the clock, and not time that has passed. */
static bool breaks_pace(const struct ht_log_clock *clock, double step)
{
	bool steady = clock->periods[1] > 0 && fabs(clock->periods[0] - clock->periods[1]) <=
						       JITTER_SECONDS + clock->periods[0] / 20;

	return steady && step >= SHORTEST_PERIOD_SECONDS &&
	       fabs(step - clock->periods[0]) > SMALLEST_SETTING_SECONDS - JITTER_SECONDS;
}

static bool read_clock_stamp(struct ht_span margin, struct ht_span line, struct stamp *ret)
{
	return (margin.length > 0 && read_stamp(margin, ret)) || read_stamp(line, ret);
}

double ht_log_clock_read(struct ht_log_clock *clock, struct ht_span margin, struct ht_span line,
			 bool *ret_was_set)
{
	double now = clock->source == HT_CLOCK_DATE ? NAN : ht_stamp_uptime(line);
	bool first = clock->source == HT_CLOCK_NONE;
	struct stamp stamp = { 0 };
	double step = now - clock->seconds;

	*ret_was_set = false;
	if (!isnan(now)) {
		clock->source = HT_CLOCK_UPTIME;
		*ret_was_set = !first && step > LONGEST_STEP_SECONDS;
	} else if (clock->source != HT_CLOCK_UPTIME && read_clock_stamp(margin, line, &stamp)) {
		clock->source = HT_CLOCK_DATE;
		step = find_step(clock, &stamp);
		*ret_was_set = !first && (!(step <= LONGEST_STEP_SECONDS) ||
					  (!stamp.has_zone && breaks_pace(clock, step)));
		for (size_t i = 0; i < HT_CLOCK_LAYOUTS && isnan(now); i++)
			now = first || *ret_was_set ? stamp.readings[i] : clock->seconds + step;
		memcpy(clock->readings, stamp.readings, sizeof(clock->readings));
	} else {
		return NAN;
	}
	if (!first && !*ret_was_set && step >= SHORTEST_PERIOD_SECONDS) {
		clock->periods[1] = clock->periods[0];
		clock->periods[0] = step;
	}
	if (*ret_was_set)
		clock->periods[0] = clock->periods[1] = 0;
	return clock->seconds = now;
}
