#include "perf/read/dump/events.h"

#include <stdio.h>

#include "heaptally/base/cursor.h"

void ht_dump_events_deinit(struct ht_dump_events *events)
{
	ht_intern_deinit(&events->ids);
	ht_vector_deinit(&events->slot_of_id);
	ht_intern_deinit(&events->pairs);
	ht_vector_deinit(&events->pair_uses);
	ht_vector_deinit(&events->samples_seen);
	ht_vector_deinit(&events->event_of_slot);
	ht_vector_deinit(&events->totals);
	ht_arena_deinit(&events->names);
}

/** `0010:  91 0f 00 ...`, with sixteen bytes or fewer and then the same as text. */
static void see_bytes(struct ht_dump_events *events, struct ht_span line)
{
	uint64_t value = 0;

	if (events->samples_seen.count < 2 || !ht_span_take_hex(&line, &value) ||
	    !ht_span_take_prefix(&line, ": "))
		return;
	if (value == 0)
		events->byte_count = 0;
	if (value != events->byte_count)
		return;
	while (events->byte_count < sizeof(events->bytes) && ht_span_take_prefix(&line, " ") &&
	       ht_span_take_hex(&line, &value))
		events->bytes[events->byte_count++] = (uint8_t)value;
}

/** `49  idx: 0  cpu: 0  tid: 3985` */
static struct ht_error *see_id(struct ht_dump_events *events, struct ht_span line)
{
	const char *pair = ht_span_find(line, "cpu: ");
	uint64_t id = 0;
	uint32_t id_number = 0;
	uint32_t pair_number = 0;

	if (!pair || !ht_span_take_decimal(&line, &id))
		return NULL;
	HT_TRY(ht_intern_add(&events->ids, &id, sizeof(id), &id_number));
	if (id_number < events->slot_of_id.count)
		return NULL;
	HT_TRY(ht_intern_add(&events->pairs, pair, line.length - (size_t)(pair - line.text),
			     &pair_number));
	if (pair_number == events->pair_uses.count)
		HT_TRY(ht_vector_push(&events->pair_uses, 0));

	uint32_t slot = events->pair_uses.items[pair_number]++;
	// An event on other CPUs than those before it has new pairs, and still comes after them.
	if (id_number)
		slot = HT_MAX(slot, events->slot_of_id.items[id_number - 1]);
	if (slot == events->samples_seen.count)
		HT_TRY(ht_vector_push(&events->samples_seen, 0));
	return ht_vector_push(&events->slot_of_id, slot);
}

static struct ht_error *see_total(struct ht_dump_events *events, struct ht_span line)
{
	static const char ending[] = " stats:";

	if (ht_span_starts_with(line, "Aggregated stats:") && events->totals.count == 0)
		return ht_vector_push(&events->totals, (struct ht_dump_total){ 0 });
	if (events->totals.count == 0)
		return NULL;
	if (ht_span_ends_with(line, ending)) {
		char *name = ht_arena_copy(&events->names, line.text, line.length - strlen(ending));
		return name ? ht_vector_push(&events->totals, (struct ht_dump_total){ name, 0 }) :
			      &ht_out_of_memory;
	}
	ht_span_skip_blanks(&line);
	if (ht_span_take_prefix(&line, "SAMPLE events:")) {
		ht_span_skip_blanks(&line);
		ht_span_take_decimal(&line,
				     &events->totals.items[events->totals.count - 1].samples);
	}
	return NULL;
}

struct ht_error *ht_dump_events_see(struct ht_dump_events *events, struct ht_span line)
{
	if (ht_span_take_prefix(&line, ".  ")) {
		see_bytes(events, line);
		return NULL;
	}
	if (ht_span_take_prefix(&line, " ... id: "))
		return see_id(events, line);
	return see_total(events, line);
}

static uint32_t find_slot(const struct ht_dump_events *events)
{
	// The record opens with its type, which is small, so its first byte tells the byte order.
	struct ht_cursor fields = { events->bytes, events->byte_count, events->bytes[0] == 0,
				    false };

	ht_cursor_u64(&fields);
	// The id is the first field after that header, or follows a few too large to be an id.
	while (fields.left >= sizeof(uint64_t)) {
		uint64_t word = ht_cursor_u64(&fields);
		uint32_t number = 0;

		if (ht_intern_find(&events->ids, &word, sizeof(word), &number))
			return events->slot_of_id.items[number];
	}
	return HT_DUMP_SLOT_UNKNOWN;
}

uint32_t ht_dump_events_count(struct ht_dump_events *events)
{
	uint32_t slot = find_slot(events);

	events->byte_count = 0;
	if (slot == HT_DUMP_SLOT_UNKNOWN)
		events->samples_without_slot++;
	else
		events->samples_seen.items[slot]++;
	return slot;
}

/** The next event after @p total that has samples, or NULL. */
static const struct ht_dump_total *next_named(const struct ht_dump_events *events,
					      const struct ht_dump_total *total)
{
	for (size_t i = total ? (size_t)(total - events->totals.items) + 1 : 1;
	     i < events->totals.count; i++) {
		if (events->totals.items[i].samples)
			return &events->totals.items[i];
	}
	return NULL;
}

static struct ht_error *refuse_mixture(const struct ht_recording *recording)
{
	return ht_error_input("%s: mixes the samples of several events, and does not tell which "
			      "is whose; give the perf.data file instead",
			      recording->name);
}

static struct ht_error *choose_among_slots(struct ht_dump_events *events,
					   struct ht_recording *recording)
{
	bool has_names = next_named(events, NULL);
	const struct ht_dump_total *total = NULL;

	for (uint32_t slot = 0; slot < events->samples_seen.count; slot++) {
		char stand_in[sizeof("event-4294967295")];

		HT_TRY(ht_vector_push(&events->event_of_slot, HT_EVENT_NONE));
		if (events->samples_seen.items[slot] == 0)
			continue;
		total = next_named(events, total);
		if (has_names && (!total || events->samples_seen.items[slot] > total->samples))
			return refuse_mixture(recording);
		snprintf(stand_in, sizeof(stand_in), "event-%u", slot + 1);
		HT_TRY(ht_recording_add_event(recording, ht_span_of(total ? total->name : stand_in),
					      &events->event_of_slot.items[slot]));
	}
	return has_names && next_named(events, total) ? refuse_mixture(recording) : NULL;
}

struct ht_error *ht_dump_events_choose(struct ht_dump_events *events,
				       struct ht_recording *recording)
{
	const struct ht_dump_total *first = next_named(events, NULL);
	size_t slots_used = 0;
	size_t index = 0;

	ht_vector_for_each(seen, &events->samples_seen)
		slots_used += *seen != 0;
	if (first ? !next_named(events, first) : slots_used < 2)
		return ht_recording_add_event(recording, ht_span_of(first ? first->name : ""),
					      &index);
	if (events->samples_without_slot)
		return refuse_mixture(recording);
	return choose_among_slots(events, recording);
}
