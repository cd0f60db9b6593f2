/**
 * @file
 * Cuts the data of a recording into records, and unpacks those of `perf record -z`.
 *
 * After damage it goes on from the next place where several plausible records follow each other.
 */
#ifndef HT_PERF_READ_DATA_STREAM_H
#define HT_PERF_READ_DATA_STREAM_H

#include "heaptally/base/buffer.h"
#include "heaptally/base/span.h"
#include "heaptally/model/warnings.h"

/** The records that perf writes itself. The kernel's are in <linux/perf_event.h>. */
enum ht_record_type {
	HT_RECORD_ATTR = 64,
	HT_RECORD_TRACING_DATA = 66,
	HT_RECORD_BUILD_ID = 67,
	HT_RECORD_FINISHED_ROUND = 68,
	HT_RECORD_AUXTRACE = 71,
	HT_RECORD_EVENT_UPDATE = 78,
	HT_RECORD_FEATURE = 80,
	HT_RECORD_COMPRESSED = 81,
	HT_RECORD_COMPRESSED2 = 83,
};

struct ht_record {
	uint32_t type;
	uint16_t misc;
	/** All that follows the header; not aligned. */
	struct ht_span body;
	/** In the file: of the record, or of the compressed one that held its end. */
	uint64_t offset;
};

/** The record lasts only for the call. */
typedef struct ht_error *ht_record_fn(void *context, const struct ht_record *record);

/** Bytes that are not cut into records yet. */
struct ht_framer {
	struct ht_buffer pending;
	/** Of data that trails a record and is no part of it. */
	uint64_t skip_bytes;
	bool lost;
};

/** Start with the name, the handler and the offset; all else is zero. */
struct ht_record_stream {
	const char *name;
	ht_record_fn *handle;
	void *context;
	/** In the file, of the first pending byte. */
	uint64_t offset;

	struct ht_framer outer;
	struct ht_framer inner;
	void *zstd;
	bool zstd_failed;
	uint64_t unpacked_bytes;

	uint64_t damage_count;
	uint64_t skipped_bytes;
	uint64_t first_damage_offset;
	const char *first_damage;
	/** After ht_record_stream_end(): whether the data ended within a record. */
	bool torn;
};

void ht_record_stream_deinit(struct ht_record_stream *stream);

/** Room for the next @p size bytes of data; NULL for no memory. */
char *ht_framer_room(struct ht_framer *framer, size_t size);
/** Hands on the records that are whole now that @p size bytes of the outer room are filled. */
struct ht_error *ht_record_stream_feed(struct ht_record_stream *stream, size_t size);
struct ht_error *ht_record_stream_end(struct ht_record_stream *stream);

/** Counts a record that the handler cannot use. @p reason is a literal clause. */
void ht_record_stream_reject(struct ht_record_stream *stream, const struct ht_record *record,
			     const char *reason);
/** One warning for all the damage, if there was any. */
struct ht_error *ht_record_stream_warn(const struct ht_record_stream *stream,
				       struct ht_warnings *warnings);

/**
 * Puts records in time order. perf writes one CPU's buffer after another, and marks the end of
 * each round; only the last two rounds can overlap, so only they are held.
 *
 * Start with the handler; all else is zero. The handler's records are aligned for 64-bit numbers.
 */
struct ht_record_order {
	ht_record_fn *handle;
	void *context;

	HT_VECTOR(struct ht_waiting_record) waiting;
	size_t waiting_bytes;
	uint64_t added;
	uint64_t latest_ns;
	/** The latest time at the end of the round before. */
	uint64_t settled_ns;
};

void ht_record_order_deinit(struct ht_record_order *order);

/** Copies @p record. Records of equal time keep their order. */
struct ht_error *ht_record_order_add(struct ht_record_order *order, const struct ht_record *record,
				     uint64_t time_ns);
struct ht_error *ht_record_order_end_round(struct ht_record_order *order);
struct ht_error *ht_record_order_flush(struct ht_record_order *order);

#endif
