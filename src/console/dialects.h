/**
 * @file
 * Hands each clean line to the dialect that it belongs to. All are read at once, since nothing
 * says beforehand which firmware wrote a log.
 */
#ifndef HT_CONSOLE_DIALECTS_H
#define HT_CONSOLE_DIALECTS_H

#include "heaptally/rtos/espidf/heap_trace.h"
#include "heaptally/rtos/mbed/memory_trace.h"
#include "rtos/nuttx/reader.h"

struct ht_dialects {
	struct ht_ledger *ledger;
	struct ht_nuttx nuttx;
	struct ht_espidf espidf;
	struct ht_mbed mbed;
};

void ht_dialects_init(struct ht_dialects *dialects, struct ht_ledger *ledger);
void ht_dialects_deinit(struct ht_dialects *dialects);

/** @p unterminated: the input ended before the line did. */
struct ht_error *ht_dialects_read(struct ht_dialects *dialects, struct ht_span line,
				  bool unterminated);
/** Closes whatever is open. */
struct ht_error *ht_dialects_finish(struct ht_dialects *dialects);

#endif
