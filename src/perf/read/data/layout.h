/**
 * @file
 * The two forms of perf.data: where each keeps its events, its features and its records.
 */
#ifndef HT_PERF_READ_DATA_LAYOUT_H
#define HT_PERF_READ_DATA_LAYOUT_H

#include "perf/read/data/reader.h"

/** Feeds all of the source to the reader. @p ret is how it falls short, as a clause, or NULL. */
struct ht_error *ht_layout_read(struct ht_perf_reader *reader, struct ht_source *source,
				const char **ret);

#endif
