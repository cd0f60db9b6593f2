/**
 * @file
 * Readers for the text of `perf script` and `perf report --stdio`, with any fields, and `perf
 * report -D`.
 *
 * Lines that cannot be read are left out, and counted in a warning.
 * Ownership: arguments are borrowed. Threading: calls may overlap if they share no argument.
 */
#ifndef HT_PERF_READ_TEXT_H
#define HT_PERF_READ_TEXT_H

#include "heaptally/base/source.h"
#include "heaptally/model/recording.h"

/** @p start is the start of an input, whose last line may be cut short. */
bool ht_perf_report_recognize(struct ht_span start);
struct ht_error *ht_perf_report_read(struct ht_recording *recording, struct ht_source *source);

bool ht_perf_script_recognize(struct ht_span start);
struct ht_error *ht_perf_script_read(struct ht_recording *recording, struct ht_source *source);

/** The raw dump gives what perf.data does, but for chains that would have to be unwound. */
bool ht_perf_dump_recognize(struct ht_span start);
struct ht_error *ht_perf_dump_read(struct ht_recording *recording, struct ht_source *source);

#endif
