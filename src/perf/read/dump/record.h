/**
 * @file
 * The line that spells out one record of a raw dump:
 * `[cpu] [time] 0xoffset [0xsize]: PERF_RECORD_TYPE...`. Its spans point into the line.
 */
#ifndef HT_PERF_READ_DUMP_RECORD_H
#define HT_PERF_READ_DUMP_RECORD_H

#include "perf/read/processes.h"

enum ht_dump_record_type {
	/** The line is something else. */
	HT_DUMP_NO_RECORD,
	/** Of a type that matters, but it cannot be read. */
	HT_DUMP_DAMAGED,
	HT_DUMP_OTHER,
	HT_DUMP_SAMPLE,
	HT_DUMP_MAP,
	HT_DUMP_COMM,
	HT_DUMP_FORK,
	HT_DUMP_LOST,
	HT_DUMP_LOST_SAMPLES,
};

struct ht_dump_record {
	enum ht_dump_record_type type;
	/** 0 if it has none. */
	uint64_t time_ns;
	struct ht_thread_id thread;
	union {
		struct {
			uint64_t misc;
			uint64_t address;
			uint64_t period;
		} sample;
		struct {
			struct ht_map_record record;
			/** Hex digits; empty if the record has none. */
			struct ht_span build_id;
		} map;
		struct {
			struct ht_span name;
			bool exec;
		} comm;
		struct ht_thread_id parent;
		uint64_t lost;
	};
};

struct ht_dump_record ht_dump_record_parse(struct ht_span line);

#endif
