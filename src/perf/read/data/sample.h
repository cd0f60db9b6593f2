/**
 * @file
 * The fields of a sample, and the time of any other record. Spans point into the record.
 */
#ifndef HT_PERF_READ_DATA_SAMPLE_H
#define HT_PERF_READ_DATA_SAMPLE_H

#include <linux/perf_event.h>

#include "perf/read/processes.h"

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
