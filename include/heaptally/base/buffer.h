/**
 * @file
 * Text built piece by piece. A zeroed buffer is ready.
 *
 * A failed allocation sticks: later additions do nothing, and ht_buffer_check() reports it.
 */
#ifndef HT_BASE_BUFFER_H
#define HT_BASE_BUFFER_H

#include <stdio.h>

#include "heaptally/base/span.h"
#include "heaptally/base/vector.h"

struct ht_buffer {
	HT_VECTOR_OF(char);
	bool failed;
};

void ht_buffer_deinit(struct ht_buffer *buffer);
void ht_buffer_clear(struct ht_buffer *buffer);
void ht_buffer_add(struct ht_buffer *buffer, const void *bytes, size_t size);
void ht_buffer_add_text(struct ht_buffer *buffer, const char *text);
void ht_buffer_printf(struct ht_buffer *buffer, const char *format, ...) HT_PRINTF(2, 3);

/** The contents with a NUL after them, valid until the next change. Never NULL. */
const char *ht_buffer_text(const struct ht_buffer *buffer);
struct ht_span ht_buffer_span(const struct ht_buffer *buffer);
struct ht_error *ht_buffer_check(const struct ht_buffer *buffer);

/**
 * A stream that adds to @p buffer, at the latest when it is closed; NULL for no memory. Unlike
 * open_memstream()'s, its failures show, in ht_buffer_check().
 */
FILE *ht_buffer_open(struct ht_buffer *buffer);

#endif
