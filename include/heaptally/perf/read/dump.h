/**
 * @file
 * Reader for the text of `perf report -D`: every record of a recording, spelled out.
 *
 * It gives what the perf.data reader does, but for chains that would have to be unwound.
 * Ownership: arguments are borrowed. Threading: one thread at a time for each recording.
 */
#ifndef HT_PERF_READ_DUMP_H
#define HT_PERF_READ_DUMP_H

#include "heaptally/base/source.h"
#include "heaptally/model/recording.h"

bool ht_perf_dump_recognize(struct ht_span start);
/** Records that cannot be read are counted, and told in a warning. */
struct ht_error *ht_perf_dump_read(struct ht_recording *recording, struct ht_source *source);

#endif
