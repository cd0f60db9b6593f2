/* Keeps each reading of a heap's totals with its time. */
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

#include "console/builder/state.h"
#include "heaptally/console/scan.h"

enum { JITTER_SECONDS = 1 };

/** Also from a level and the milliseconds since the start: `I (88120) `, `[ 88120][I]` */
static double find_uptime(struct ht_span line)
{
	static const char *const patterns[] = { "I (%d) ", "W (%d) ", "E (%d) ", "D (%d) ",
						"[%d][I]", "[%d][W]", "[%d][E]", "[%d][D]" };
	int64_t milliseconds = 0;

	for (size_t i = 0; i < HT_COUNT_OF(patterns); i++) {
		if (ht_scan(line, patterns[i], &milliseconds))
			return (double)milliseconds / 1000;
	}
	return ht_stamp_uptime(line);
}

/* Thu, Dec 31 01:08:50 2026 */
void ht_readings_see_date(struct ht_dump_builder *builder, struct ht_span line)
{
	enum { SHORTEST = sizeof("Thu Dec 1 01:08:50 2026") - 1 };
	char text[HT_LONGEST_DATE_LINE];
	struct tm date;

	if (line.length < SHORTEST || line.length >= sizeof(text) || builder->boot.has_dump ||
	    !memchr(line.text, ':', line.length))
		return;
	snprintf(text, sizeof(text), "%.*s", HT_SPAN_ARGS(line));
	const char *rest = strptime(text, "%a", &date);
	if (rest && (*rest == ',' || *rest == ' '))
		memcpy(builder->boot.readings.date, text, sizeof(text));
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
	if (isnan(clock->seconds))
		clock->seconds = ht_log_clock_read(&clock->stamps, ht_span_of(clock->date),
						   builder->line, &was_set);
	clock->date[0] = '\0';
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
