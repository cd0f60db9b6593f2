/**
 * @file
 * Puts records in time order. perf writes one CPU's buffer after another, and marks the end of
 * each round; only the last two rounds can overlap, so only they are held.
 *
 * Start with the handler; all else is zero. The handler's records are aligned for 64-bit numbers.
 */
#ifndef HT_PERF_READ_DATA_ORDER_H
#define HT_PERF_READ_DATA_ORDER_H

#include "perf/read/data/stream.h"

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
