/**
 * @file
 * The bytes of an input: a file or standard input, unpacked if it is gzip or zstd.
 *
 * Reads return as soon as anything has arrived, so a source may be a live pipe.
 * Threading: one thread at a time.
 */
#ifndef HT_BASE_SOURCE_H
#define HT_BASE_SOURCE_H

#include "heaptally/base/error.h"
#include "heaptally/base/span.h"

struct ht_source;

/** "-" is standard input. @p path is borrowed. */
struct ht_error *ht_source_open(const char *path, struct ht_source **ret);
/** ht_source_open(), then ht_source_decode_text(). */
struct ht_error *ht_source_open_text(const char *path, struct ht_source **ret);
/** A source over a copy of @p bytes, as for a built-in file. */
struct ht_error *ht_source_open_memory(const char *name, struct ht_span bytes,
				       struct ht_source **ret);
void ht_source_destroy(struct ht_source *source);
HT_DEFINE_OWNED(ht_source)

/** Before the first read: drops a byte order mark; if it is UTF-16's, converts to UTF-8. */
struct ht_error *ht_source_decode_text(struct ht_source *source);

/** Until the source is destroyed, Ctrl-C and SIGTERM end a pipe or device, and not the program. */
struct ht_error *ht_source_end_on_interrupt(struct ht_source *source);

/** For messages: the path, or "standard input". It outlives the source. */
const char *ht_source_name(const struct ht_source *source);

/** The next bytes, left unread: at least @p size unless the input ends first. */
struct ht_error *ht_source_peek(struct ht_source *source, size_t size, struct ht_span *ret);
/** Up to @p capacity bytes; 0 only at the end. */
struct ht_error *ht_source_read(struct ht_source *source, void *room, size_t capacity, size_t *ret);

/** Waits for input, and gives whether none came in that time. A file is never silent. */
bool ht_source_is_silent(const struct ht_source *source, int milliseconds);

typedef struct ht_error *ht_chunk_fn(void *context, struct ht_span bytes);
/**
 * In place of any read: passes all the bytes to @p take, a chunk at a time. A large file is mapped
 * into memory, which saves copying it, and raises SIGBUS if it shrinks meanwhile.
 */
struct ht_error *ht_source_scan(struct ht_source *source, ht_chunk_fn *take, void *context);

/** The descriptor if the source is a whole regular file as it stands, for pread(); else -1. */
int ht_source_plain_file(const struct ht_source *source);
/** How much of the input was read, from 0 to 1; negative if its size is unknown. */
double ht_source_progress(const struct ht_source *source);

#endif
