/**
 * @file
 * Reads a large file through a moving window of mapped memory, which saves copying it.
 *
 * If the file shrinks meanwhile, the program ends with an error. Threading: the main thread only.
 */
#ifndef HT_CLI_MAPPED_H
#define HT_CLI_MAPPED_H

#include "heaptally/base/error.h"
#include "heaptally/base/span.h"

/** @p fraction is how much of the file has been given, @p bytes included. */
typedef struct ht_error *ht_window_fn(void *context, struct ht_span bytes, double fraction);

/** @p ret is false, and nothing is read, if @p file is -1, small, or cannot be mapped. */
struct ht_error *ht_mapped_read(int file, const char *name, ht_window_fn *take, void *context,
				bool *ret);

#endif
