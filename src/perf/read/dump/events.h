/**
 * @file
 * Works out which event each sample of a raw dump belongs to.
 *
 * A sample's line does not say. But its bytes hold an id, the ID_INDEX record lists each event's
 * ids in turn, and the closing counts name the events in the same order. A zeroed table is ready.
 */
#ifndef HT_PERF_READ_DUMP_EVENTS_H
#define HT_PERF_READ_DUMP_EVENTS_H

#include "heaptally/model/recording.h"

enum { HT_DUMP_ID_WORDS = 8 };

#define HT_DUMP_SLOT_UNKNOWN UINT32_MAX

struct ht_dump_total {
	const char *name;
	uint64_t samples;
};

struct ht_dump_events {
	/** An event's slot is its place in the ID_INDEX record. */
	struct ht_intern ids;
	HT_VECTOR(uint32_t) slot_of_id;
	/** Each event has one id for a pair of CPU and thread: how often each pair was listed. */
	struct ht_intern pairs;
	HT_VECTOR(uint32_t) pair_uses;
	/** By slot. */
	HT_VECTOR(uint64_t) samples_seen;
	/** Filled at the end, if there are several events. */
	HT_VECTOR(size_t) event_of_slot;
	uint64_t samples_without_slot;

	/** The start of the current record. */
	uint8_t bytes[HT_DUMP_ID_WORDS * sizeof(uint64_t)];
	size_t byte_count;

	/** The closing counts; the first is of all events, and has no name. */
	HT_VECTOR(struct ht_dump_total) totals;
	struct ht_arena names;
};

void ht_dump_events_deinit(struct ht_dump_events *events);

/** Takes what it needs from a line that is no record's own: bytes, ids and closing counts. */
struct ht_error *ht_dump_events_see(struct ht_dump_events *events, struct ht_span line);
/** Counts the current record as a sample, and gives its slot. */
uint32_t ht_dump_events_count(struct ht_dump_events *events);

/** At the end: announces the events. Fails if they cannot be told apart. */
struct ht_error *ht_dump_events_choose(struct ht_dump_events *events,
				       struct ht_recording *recording);

#endif
