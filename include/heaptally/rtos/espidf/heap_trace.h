/**
 * @file
 * ESP-IDF's standalone heap trace, 4.x and 5.x. A zeroed reader with a ledger is ready.
 */
#ifndef HT_RTOS_ESPIDF_HEAP_TRACE_H
#define HT_RTOS_ESPIDF_HEAP_TRACE_H

#include "console/builder/state.h"

struct ht_espidf {
	struct ht_ledger *ledger;
	bool open;
	/** As the title gives it; 0 if there was none. */
	uint64_t stated_records;
	uint64_t records;
	/** The last record: more of it, or word that it was freed, may follow. */
	struct ht_buffer held;
	uint64_t held_line;
	/** The last line, if it may be a record that other output broke into. */
	struct ht_buffer torn;
	uint64_t torn_line;
	unsigned lines_after_totals;
};

void ht_espidf_deinit(struct ht_espidf *espidf);
/** Sets @p taken if the clean @p line is part of a trace. */
struct ht_error *ht_espidf_read(struct ht_espidf *espidf, struct ht_span line, bool *taken);

#endif
