/* Detects reboots, and records crashes and failed allocations. */
#include <math.h>

#include "console/builder/state.h"

enum {
	/** Time stamps are taken before the line is printed, so they can step back a little. */
	JITTER_SECONDS = 1,
	/** Lines of the start-up have an uptime below this. */
	STARTING_SECONDS = 2,
	/** An uptime that a new boot will not pass before it prints its first time stamp. */
	SETTLED_SECONDS = 30,
};

static struct ht_error *reboot(struct ht_dump_builder *builder, struct ht_place place,
			       const char *sign)
{
	HT_TRY(ht_table_end(builder, false));
	HT_TRY(ht_dump_close(builder));
	return ht_events_start_boot(builder, place, sign);
}

static struct ht_error *reboot_at_banner(struct ht_dump_builder *builder)
{
	return reboot(builder, builder->boot.banner, "it printed its start-up banner");
}

/** A padded stamp, `[   41.454118]`, keeps its width unless it lost or doubled a byte. */
static bool has_damaged_stamp(struct ht_boot *boot, struct ht_span line)
{
	struct ht_span stamp = ht_span_after_mark(line, "[ ");
	const char *end = stamp.text ? ht_span_find(stamp, "]") : NULL;
	size_t width = end ? (size_t)(end - stamp.text) : 0;
	size_t usual = boot->stamp_width;

	boot->stamp_damaged = !boot->stamp_damaged && width && usual &&
			      (width + 1 == usual || width == usual + 1);
	if (!boot->stamp_damaged)
		boot->stamp_width = width;
	return boot->stamp_damaged;
}

struct ht_error *ht_boot_see_time(struct ht_dump_builder *builder, bool of_table)
{
	double before = builder->boot.uptime;

	// Other lines may come from another core, with a clock of its own.
	if (!of_table && (builder->table.open || !(before >= SETTLED_SECONDS)))
		return NULL;
	if (of_table && has_damaged_stamp(&builder->boot, builder->line))
		return NULL;
	double now = ht_stamp_uptime(builder->line);
	if (isnan(now) || (builder->replaying && !of_table))
		return NULL;

	bool restarted = now < before - JITTER_SECONDS && (of_table || now < STARTING_SECONDS);
	// The dump before must be judged while its own time is the latest.
	if (restarted && of_table && !builder->replaying)
		HT_TRY(ht_dump_close(builder));
	if (builder->boot.banner.line && now >= before - JITTER_SECONDS)
		builder->boot.banner.line = 0;
	else if (builder->boot.banner.line)
		HT_TRY(reboot_at_banner(builder));
	else if (restarted && of_table && ht_repeats_has_time(builder, now))
		builder->boot.uptime_repeats = true;
	else if (restarted && !builder->replaying)
		HT_TRY(reboot(builder, builder->place, "its uptime started again"));
	if (of_table)
		builder->boot.uptime = now;
	return NULL;
}

struct ht_error *ht_boot_see_banner(struct ht_dump_builder *builder, bool sure)
{
	struct ht_boot *boot = &builder->boot;

	sure |= builder->table.open || boot->crashed || !(boot->uptime >= SETTLED_SECONDS);
	builder->request = (struct ht_request){ 0 };
	builder->replaying = false;
	boot->banner = builder->place;
	return sure ? reboot_at_banner(builder) : ht_dump_close(builder);
}

struct ht_error *ht_boot_use(struct ht_dump_builder *builder)
{
	if (builder->boot.banner.line)
		HT_TRY(reboot_at_banner(builder));
	builder->boot.used = true;
	return NULL;
}

struct ht_error *ht_boot_see_counter(struct ht_dump_builder *builder, uint64_t sequence)
{
	HT_TRY(ht_dump_close(builder));
	if (!ht_events_sequence_fell(&builder->boot, sequence))
		return NULL;
	return reboot(builder, builder->place, "its sequence numbers started again");
}

static struct ht_error *add_line_event(struct ht_dump_builder *builder, struct ht_span text,
				       struct ht_event event)
{
	if (!builder->table.open)
		HT_TRY(ht_dump_close(builder));
	HT_TRY(ht_boot_use(builder));
	HT_TRY(ht_builder_keep(builder, ht_span_trim(text), &event.text));
	if (!event.place.line)
		event.place = builder->place;
	return ht_events_add(builder, event);
}

struct ht_error *ht_boot_see_crash(struct ht_dump_builder *builder, const struct ht_crash *crash)
{
	struct ht_event event = { HT_EVENT_CRASH, crash->rtos, crash->place,
				  .crash = builder->run->crashes.count };

	HT_TRY(add_line_event(builder, ht_span_of(crash->headline), event));
	builder->boot.crashed = true;
	return NULL;
}

struct ht_error *ht_boot_see_failed_allocation(struct ht_dump_builder *builder,
					       const struct ht_rtos *rtos, struct ht_span text,
					       uint64_t request_bytes)
{
	// The allocator prints the next tables itself: no command asked for them.
	builder->request = (struct ht_request){ 0 };
	return add_line_event(builder, text,
			      (struct ht_event){ .kind = HT_EVENT_ALLOCATION_FAILED,
						 .rtos = rtos,
						 .request_bytes = request_bytes });
}

bool ht_boot_has_just_failed(const struct ht_dump_builder *builder, uint64_t request_bytes)
{
	const struct ht_event *events = builder->run->events.items;
	size_t count = builder->run->events.count;

	count -= count > 0 && events[count - 1].kind == HT_EVENT_CRASH;
	return count > 0 && events[count - 1].kind == HT_EVENT_ALLOCATION_FAILED &&
	       events[count - 1].request_bytes == request_bytes;
}

void ht_boot_see_failure_summary(struct ht_dump_builder *builder, struct ht_heap_stat stat)
{
	size_t count = builder->run->events.count;
	struct ht_event *event = count ? &builder->run->events.items[count - 1] : NULL;

	if (!event || event->kind != HT_EVENT_ALLOCATION_FAILED || event->heap.total_bytes >= 0)
		return;
	stat.place = event->heap.place;
	stat.boot = event->heap.boot;
	event->heap = stat;
}
