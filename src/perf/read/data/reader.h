/**
 * @file
 * What the parts of the perf.data reader share.
 *
 * reader.c finds the attrs, the features and the data. The data goes through the stream, then
 * records.c, which sends it through the order and follows the processes; weigh.c counts samples.
 */
#ifndef HT_PERF_READ_DATA_READER_H
#define HT_PERF_READ_DATA_READER_H

#include "heaptally/base/cursor.h"
#include "heaptally/perf/read/data.h"
#include "perf/read/data/attrs.h"
#include "perf/read/data/stream.h"
#include "perf/read/processes.h"

/** Past this a period or a loss is damage: it would be days for one sample. */
enum { HT_MOST_COUNT_BITS = 48 };

struct ht_perf_reader {
	struct ht_recording *recording;
	const struct ht_perf_data_options *options;
	struct ht_attrs attrs;
	struct ht_record_stream stream;
	struct ht_record_order order;
	struct ht_processes *processes;
	struct ht_call_chain chain;
	/** As uname prints it; NULL if the file does not say. */
	const char *machine;

	/** The last value of each counter that samples carry. */
	struct ht_intern counter_ids;
	HT_VECTOR(uint64_t) counter_values;

	/** Two accounts of the same loss: the ring buffers' and the events'. */
	uint64_t lost_records;
	uint64_t lost_samples;
	uint64_t throttles;
	uint64_t samples;
	uint64_t stacks_cut_short;
	/** A way of recording callers that was met and is not read; else NULL. */
	const char *unread_callers;
	bool has_hardware_trace;
};

/** Whether a feature's section is worth fetching. */
bool ht_feature_is_read(uint64_t feature);
/** Fails if the feature marks a kind of file that is not read. @p fields may be empty. */
struct ht_error *ht_feature_read(struct ht_perf_reader *reader, uint64_t feature,
				 struct ht_cursor *fields);
/** One of the records that make up the feature of build ids. */
struct ht_error *ht_feature_read_build_id(struct ht_perf_reader *reader,
					  const struct ht_record *record);
/** Gives an image its build id. Warns if it had another. */
struct ht_error *ht_perf_reader_identify(struct ht_perf_reader *reader, uint32_t image,
					 struct ht_span build_id);

/** The handlers of the stream and of the order; their context is the reader. */
ht_record_fn ht_perf_reader_accept;
ht_record_fn ht_perf_reader_replay;

/** Adds a sample, which has been found sound, to the recording if it is of the chosen event. */
struct ht_error *ht_perf_reader_weigh(struct ht_perf_reader *reader,
				      const struct ht_record *record);

#endif
