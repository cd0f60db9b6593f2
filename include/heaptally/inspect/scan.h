/**
 * @file
 * From a walk of the heaps to the graph of its blocks: every word that may be a pointer counts.
 */
#ifndef HT_INSPECT_SCAN_H
#define HT_INSPECT_SCAN_H

#include "heaptally/inspect/inspect.h"
#include "heaptally/model/graph.h"

/**
 * Sets the graph of the @p snapshot that ht_inspect() made. It reads only the walk's roots and
 * chunks, never where a pointer leads, since that may be a device of a live target.
 */
struct ht_error *ht_scan_pointers(const struct ht_inspect_input *input, const struct ht_walk *walk,
				  struct ht_snapshot *snapshot);

#endif
