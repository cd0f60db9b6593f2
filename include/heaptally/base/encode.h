/**
 * @file
 * Encodings for bytes that a report carries. Each adds to a buffer.
 */
#ifndef HT_BASE_ENCODE_H
#define HT_BASE_ENCODE_H

#include "heaptally/base/buffer.h"

struct ht_error *ht_gzip(struct ht_span bytes, struct ht_buffer *ret);
void ht_base64_add(struct ht_buffer *buffer, struct ht_span bytes);

#endif
