/* Adds events to the run, and keeps its clock. */
#include <inttypes.h>
#include <math.h>

#include "console/builder/state.h"

enum { MOST_EVENT_WARNINGS = 20, LONGEST_KEPT_TEXT = 200 };

struct ht_error *ht_builder_keep(struct ht_dump_builder *builder, struct ht_span text,
				 const char **ret)
{
	*ret = ht_intern_text(&builder->run->stacks->strings, text.text,
			      HT_MIN(text.length, LONGEST_KEPT_TEXT));
	return *ret ? NULL : &ht_out_of_memory;
}

struct ht_error *ht_events_add(struct ht_dump_builder *builder, struct ht_event event)
{
	event.boot = builder->boot.number;
	event.heap = (struct ht_heap_stat){ event.place, event.boot, NULL, -1, -1, -1, -1, -1, -1 };
	HT_TRY(ht_vector_push(&builder->run->events, event));
	if (event.kind == HT_EVENT_ALLOCATION_FAILED)
		return NULL;
	if (builder->in_listing)
		builder->run->listings.items[builder->run->listings.count - 1].extent =
			HT_LISTING_PARTIAL;

	bool crash = event.kind == HT_EVENT_CRASH;
	const char *code = crash ? "crash" : "reboot";
	if (builder->event_warnings >= MOST_EVENT_WARNINGS)
		return ht_warn(builder->warnings, code,
			       "the target %s again later; `heaptally dumps` lists each time",
			       crash ? "crashed" : "rebooted");
	builder->event_warnings++;
	return ht_warn(builder->warnings, code, "%s:%" PRIu64 ": the target %s: %s",
		       event.place.file, event.place.line, crash ? "crashed" : "rebooted",
		       event.text);
}

struct ht_error *ht_events_start_boot(struct ht_dump_builder *builder, struct ht_place place,
				      const char *sign)
{
	bool used = builder->boot.used;

	builder->boot = (struct ht_boot){ .number = builder->boot.number + used, .uptime = NAN };
	builder->first_new_step = builder->run->steps.count;
	if (!used)
		return NULL;
	return ht_events_add(
		builder,
		(struct ht_event){ .kind = HT_EVENT_REBOOT, .place = place, .text = sign });
}

double ht_events_seconds(const struct ht_dump_builder *builder)
{
	struct ht_log_clock clock = builder->boot.clock;
	bool was_set = false;

	clock.periods[1] = 0;
	double seconds = ht_log_clock_read(&clock, builder->margin, builder->line, &was_set);
	return was_set ? NAN : seconds;
}

struct ht_error *ht_events_advance_clock(struct ht_dump_builder *builder, double *ret)
{
	struct ht_dump *dumps = builder->run->dumps.items;
	bool was_set = false;

	*ret = ht_log_clock_read(&builder->boot.clock, builder->margin, builder->line, &was_set);
	if (!was_set)
		return NULL;
	builder->dump.entry.seconds = NAN;
	for (size_t i = builder->run->dumps.count;
	     i-- > builder->timeless_dumps && dumps[i].boot == builder->boot.number;)
		dumps[i].seconds = NAN;
	builder->timeless_dumps = builder->run->dumps.count;
	return ht_warn_of_clock_jump(builder->warnings, builder->place);
}

bool ht_events_sequence_fell(struct ht_boot *boot, uint64_t sequence)
{
	uint64_t before = boot->whole.high_sequence;

	boot->sequences_wrap |= before > UINT32_MAX / 4 * 3 && before <= UINT32_MAX;
	return boot->whole_tables > 0 && !boot->sequences_wrap && sequence < before - before / 10;
}
