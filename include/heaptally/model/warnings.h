/**
 * @file
 * What the user must know to trust a report. A zeroed list is ready.
 *
 * Threading: one thread at a time.
 */
#ifndef HT_MODEL_WARNINGS_H
#define HT_MODEL_WARNINGS_H

#include "heaptally/base/intern.h"

struct ht_warning {
	/** A string literal such as "incomplete-dump". Scripts rely on it: docs/output.md. */
	const char *code;
	const char *message;
};

struct ht_warnings {
	HT_VECTOR_OF(struct ht_warning);
	struct ht_intern messages;
};

void ht_warnings_deinit(struct ht_warnings *warnings);
/** Adds a warning, unless one with the same message is there. */
struct ht_error *ht_warn(struct ht_warnings *warnings, const char *code, const char *format, ...)
	HT_PRINTF(3, 4);
/** The first warning with @p code, or NULL. */
const struct ht_warning *ht_warnings_find(const struct ht_warnings *warnings, const char *code);

#endif
