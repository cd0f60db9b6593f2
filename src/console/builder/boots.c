/* Reboots, crashes and failed allocations. */
#include <inttypes.h>
#include <math.h>

#include "console/builder/state.h"

enum {
	DAY_SECONDS = 24 * 3600,
	/** Time stamps are taken before the line is printed, so they can step back a little. */
	JITTER_SECONDS = 1,
	/** Lines of the start-up have an uptime below this. */
	STARTING_SECONDS = 2,
	/** An uptime that a new boot will not pass before it prints its first time stamp. */
	SETTLED_SECONDS = 30,
	MOST_EVENT_WARNINGS = 20,
};

static struct ht_error *add_event(struct ht_ledger *ledger, struct ht_event event)
{
	event.boot = ledger->boot.number;
	event.heap = (struct ht_heap_stat){ event.place, event.boot, NULL, -1, -1, -1, -1, -1, -1 };
	HT_TRY(ht_vector_push(&ledger->run->events, event));
	if (event.kind == HT_EVENT_ALLOCATION_FAILED)
		return NULL;

	bool crash = event.kind == HT_EVENT_CRASH;
	const char *code = crash ? "crash" : "reboot";
	if (ledger->event_warnings >= MOST_EVENT_WARNINGS)
		return ht_warn(ledger->warnings, code,
			       "the target %s again later; `heaptally dumps` lists each time",
			       crash ? "crashed" : "rebooted");
	ledger->event_warnings++;
	return ht_warn(ledger->warnings, code, "%s:%" PRIu64 ": the target %s: %s",
		       event.place.file, event.place.line, crash ? "crashed" : "rebooted",
		       event.text);
}

static struct ht_error *start_boot(struct ht_ledger *ledger, struct ht_place place,
				   const char *sign)
{
	bool used = ledger->boot.used;

	ledger->boot = (struct ht_boot){ .number = ledger->boot.number + used, .uptime = NAN };
	if (!used)
		return NULL;
	return add_event(
		ledger, (struct ht_event){ .kind = HT_EVENT_REBOOT, .place = place, .text = sign });
}

static struct ht_error *reboot(struct ht_ledger *ledger, struct ht_place place, const char *sign)
{
	HT_TRY(ht_table_end(ledger));
	HT_TRY(ht_dump_close(ledger));
	return start_boot(ledger, place, sign);
}

static struct ht_error *believe_banner(struct ht_ledger *ledger)
{
	return reboot(ledger, ledger->boot.banner, "it printed its start-up banner");
}

double ht_boot_seconds(struct ht_ledger *ledger)
{
	struct ht_stamp stamp = ht_stamp_read(ledger->line);

	if (!isnan(stamp.uptime) || isnan(stamp.clock))
		return stamp.uptime;
	if (stamp.clock < DAY_SECONDS && ledger->last_clock - stamp.clock > DAY_SECONDS / 2.0)
		ledger->clock_offset += DAY_SECONDS;
	ledger->last_clock = stamp.clock;
	return stamp.clock + ledger->clock_offset;
}

struct ht_error *ht_boot_see_time(struct ht_ledger *ledger, bool of_table)
{
	double before = ledger->boot.uptime;

	// Other lines may come from another core, with a clock of its own.
	if (!of_table && (ledger->table.open || !(before >= SETTLED_SECONDS)))
		return NULL;
	double now = ht_stamp_read(ledger->line).uptime;
	if (isnan(now) || (ledger->replaying && !of_table))
		return NULL;

	bool restarted = now < before - JITTER_SECONDS && (of_table || now < STARTING_SECONDS);
	if (ledger->boot.banner.line && now >= before - JITTER_SECONDS)
		ledger->boot.banner.line = 0;
	else if (ledger->boot.banner.line)
		HT_TRY(believe_banner(ledger));
	else if (restarted && !ledger->replaying)
		HT_TRY(reboot(ledger, ledger->place, "its uptime started again"));
	if (of_table)
		ledger->boot.uptime = now;
	return NULL;
}

struct ht_error *ht_boot_see_banner(struct ht_ledger *ledger, bool sure)
{
	struct ht_boot *boot = &ledger->boot;

	sure |= ledger->table.open || boot->crashed || !(boot->uptime >= SETTLED_SECONDS);
	ledger->request = (struct ht_request){ 0 };
	ledger->replaying = false;
	boot->banner = ledger->place;
	return sure ? believe_banner(ledger) : ht_dump_close(ledger);
}

struct ht_error *ht_boot_use(struct ht_ledger *ledger)
{
	if (ledger->boot.banner.line)
		HT_TRY(believe_banner(ledger));
	ledger->boot.used = true;
	return NULL;
}

/** Whether the newest sequence number lies well below that of the last whole dump. */
static bool fell_back(struct ht_boot *boot, uint64_t sequence)
{
	uint64_t before = boot->whole.high_sequence;

	boot->sequences_wrap |= before > UINT32_MAX / 4 * 3 && before <= UINT32_MAX;
	return boot->whole_tables > 0 && !boot->sequences_wrap && sequence < before - before / 10;
}

struct ht_error *ht_boot_see_counter(struct ht_ledger *ledger, uint64_t sequence)
{
	HT_TRY(ht_dump_close(ledger));
	if (!fell_back(&ledger->boot, sequence))
		return NULL;
	return reboot(ledger, ledger->place, "its sequence numbers started again");
}

static bool could_be_part(const struct ht_survey *part, const struct ht_survey *all)
{
	for (size_t i = 0; i < HT_SEQUENCE_WORDS; i++) {
		if (part->sequences[i] & ~all->sequences[i])
			return false;
	}
	return part->rows.count <= all->rows.count;
}

struct ht_error *ht_boot_see_sequences(struct ht_ledger *ledger)
{
	struct ht_open_dump *dump = &ledger->dump;

	// The newest blocks may just have been freed; but then all that is left was there before.
	if (!ht_survey_has_sequences(&dump->survey) ||
	    !fell_back(&ledger->boot, dump->survey.high_sequence) ||
	    could_be_part(&dump->survey, &ledger->boot.whole))
		return NULL;
	HT_TRY(start_boot(ledger, dump->entry.place, "its sequence numbers started again"));
	ledger->boot.used = true;
	dump->entry.boot = ledger->boot.number;
	dump->entry.events_before = ledger->run->events.count;
	return NULL;
}

static struct ht_error *add_line_event(struct ht_ledger *ledger, struct ht_span text,
				       struct ht_event event)
{
	if (!ledger->table.open)
		HT_TRY(ht_dump_close(ledger));
	HT_TRY(ht_boot_use(ledger));
	HT_TRY(ht_ledger_keep(ledger, ht_span_trim(text), &event.text));
	event.place = ledger->place;
	return add_event(ledger, event);
}

struct ht_error *ht_boot_see_crash(struct ht_ledger *ledger, struct ht_span text)
{
	// One crash prints several telling lines.
	if (ledger->boot.crashed)
		return NULL;
	HT_TRY(add_line_event(ledger, text, (struct ht_event){ .kind = HT_EVENT_CRASH }));
	ledger->boot.crashed = true;
	return NULL;
}

struct ht_error *ht_boot_see_failed_allocation(struct ht_ledger *ledger, const struct ht_rtos *rtos,
					       struct ht_span text, uint64_t request_bytes)
{
	// The tables that follow are the allocator's own doing.
	ledger->request = (struct ht_request){ 0 };
	return add_line_event(ledger, text,
			      (struct ht_event){ .kind = HT_EVENT_ALLOCATION_FAILED,
						 .rtos = rtos,
						 .request_bytes = request_bytes });
}
