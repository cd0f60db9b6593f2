/**
 * @file
 * How each event of a recording was set up, and the fields that this gives its records.
 * A zeroed list is ready. A sample's spans point into its record.
 */
#ifndef HT_PERF_READ_DATA_ATTRS_H
#define HT_PERF_READ_DATA_ATTRS_H

#include <linux/perf_event.h>

#include "heaptally/model/recording.h"
#include "perf/read/data/stream.h"
#include "perf/read/processes.h"

struct ht_attr {
	struct perf_event_attr setup;
	/** As the file names it; else NULL. */
	const char *name;
	/** Its index among the recording's events; HT_EVENT_NONE if it is not one of them. */
	size_t event;
};

struct ht_attrs {
	HT_VECTOR_OF(struct ht_attr);
	/** The ids that records carry, and the index of each one's attr. */
	struct ht_intern ids;
	HT_VECTOR(size_t) owners;
	/** How many the recording has been told of. */
	size_t announced;
};

void ht_attrs_deinit(struct ht_attrs *attrs);

/** Adds a perf_event_attr of any size, with its array of ids. */
struct ht_error *ht_attrs_add(struct ht_attrs *attrs, struct ht_span setup, struct ht_span ids);
/** NULL if no event has that id. */
struct ht_attr *ht_attrs_by_id(const struct ht_attrs *attrs, uint64_t id);
/** The event that a record of the kernel's belongs to; NULL if there is none. */
const struct ht_attr *ht_attrs_of_record(const struct ht_attrs *attrs,
					 const struct ht_record *record);

/** Tells the recording of the events that it has not heard of. Call it once they are named. */
struct ht_error *ht_attrs_announce(struct ht_attrs *attrs, struct ht_recording *recording);

/** What was not recorded is zero or empty, and an id is -1. */
struct ht_sample {
	uint64_t ip;
	struct ht_thread_id thread;
	uint64_t time_ns;
	/** Its own, or else the event's. */
	uint64_t period;
	/** With `:S`, the counters of the event's group: each starts with its value. */
	struct ht_span counters;
	size_t counter_bytes;
	/** Where in a counter its id is; 0 if it has none. */
	size_t counter_id_offset;
	struct ht_span chain;
	/** PERF_SAMPLE_REGS_ABI_*. */
	uint64_t register_abi;
	struct ht_span registers;
	/** The valid part of the copy. */
	struct ht_span stack;
};

/** False if the fields do not fill @p body as @p setup says they do. */
bool ht_sample_parse(const struct perf_event_attr *setup, struct ht_span body,
		     struct ht_sample *ret);

/** The time at the end of a record that is no sample; 0 if it has none. */
uint64_t ht_trailer_time(const struct perf_event_attr *setup, struct ht_span body);

#endif
