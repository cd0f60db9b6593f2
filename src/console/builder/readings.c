/* Keeps each reading of a heap's totals with its time, and reads the application's own figure. */
#include <ctype.h>
#include <math.h>
#include <string.h>

#include "console/builder/state.h"
#include "heaptally/base/number.h"
#include "heaptally/console/scan.h"

enum { JITTER_SECONDS = 1, LONGEST_FIGURE = 32 };

/** Also from a level and the milliseconds since the start: `I (88120) app: ...` */
static double find_uptime(struct ht_span line)
{
	static const char *const patterns[] = { "I (%d) ", "W (%d) ", "E (%d) ", "D (%d) " };
	int64_t milliseconds = 0;

	for (size_t i = 0; i < HT_COUNT_OF(patterns); i++) {
		if (ht_scan(line, patterns[i], &milliseconds))
			return (double)milliseconds / 1000;
	}
	return ht_stamp_uptime(line);
}

/** Readings keep a clock of their own, so that they change nothing about the dumps. */
static struct ht_error *read_clock(struct ht_dump_builder *builder)
{
	struct ht_reading_clock *clock = &builder->boot.readings;
	double uptime = find_uptime(builder->line);
	bool has_dump = builder->run->dumps.count || builder->dump.open || builder->table.open;
	bool was_set = false;

	if (uptime < clock->uptime - JITTER_SECONDS && !has_dump && !builder->replaying) {
		HT_TRY(ht_events_start_boot(builder, builder->place, "its uptime started again"));
		builder->boot.used = true;
	}
	clock->seconds =
		ht_log_clock_read(&clock->stamps, builder->margin, builder->line, &was_set);
	if (!isnan(uptime))
		clock->seconds = clock->uptime = uptime;
	// An uptime outranks the terminal's stamps, whose jumps then do not matter.
	clock->jumps += was_set && (isnan(uptime) || clock->stamps.source == HT_CLOCK_UPTIME);
	return NULL;
}

struct ht_error *ht_builder_add_reading(struct ht_dump_builder *builder, struct ht_reading reading,
					bool first)
{
	HT_TRY(ht_boot_use(builder));
	if (first)
		HT_TRY(read_clock(builder));
	reading.stat.place = builder->place;
	reading.stat.boot = builder->boot.number;
	reading.seconds = builder->boot.readings.seconds;
	reading.clock_jumps = builder->boot.readings.jumps;
	reading.events_before = builder->run->events.count;
	reading.damaged |= reading.stat.free_bytes < 0 ||
			   reading.stat.largest_free_bytes > reading.stat.free_bytes;
	return ht_vector_push(&builder->run->readings, reading);
}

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
	unit += *unit == ' ';
	size_t end = length;
	while (isalpha((unsigned char)*unit) && end + 1 < sizeof(text))
		text[end++] = *unit++;
	if (ht_parse_size(text, &bytes))
		return (int64_t)bytes;
	text[length] = '\0';
	return ht_parse_size(text, &bytes) ? (int64_t)bytes : -1;
}

static struct ht_span group_of(const char *line, regmatch_t match)
{
	return (struct ht_span){ line + match.rm_so, (size_t)(match.rm_eo - match.rm_so) };
}

struct ht_error *ht_readings_read_figure(struct ht_dump_builder *builder, struct ht_span line)
{
	struct ht_reading reading = { HT_NO_FIGURES, "--figure" };
	ht_cleanup_free char *text = strndup(line.text, line.length);
	regmatch_t matches[3];

	if (!text)
		return &ht_out_of_memory;
	if (regexec(builder->options.figure, text, HT_COUNT_OF(matches), matches, 0) != 0)
		return NULL;

	// Without a group: the number that the match ends in, or else the next one.
	const char *end = text + matches[0].rm_eo;
	while (end > text + matches[0].rm_so && (isdigit((unsigned char)end[-1]) || end[-1] == '.'))
		end--;
	reading.stat.free_bytes =
		parse_figure(matches[1].rm_so < 0 ? find_number(end) : group_of(text, matches[1]));
	if (matches[2].rm_so >= 0)
		reading.stat.largest_free_bytes = parse_figure(group_of(text, matches[2]));
	return ht_builder_add_reading(builder, reading, true);
}
