/**
 * @file
 * Reader for RUNS.jsonl: a JSON object for each run of an arm.
 *
 * The objects may also span lines or stand in an array. Unknown keys are passed over.
 */
#ifndef HT_PERF_READ_RUN_FILE_H
#define HT_PERF_READ_RUN_FILE_H

#include "heaptally/base/buffer.h"
#include "heaptally/base/span.h"
#include "heaptally/model/perf_arm.h"
#include "heaptally/model/warnings.h"

/** Where an arm's profile lies, from the run file's directory; takes the cell and the arm. */
#define HT_PROFILE_PLACE "perf/%s-%s.perf.data"

/** Adds the file's text to @p ret, as UTF-8 with plain line ends. */
struct ht_error *ht_run_file_load(const char *path, struct ht_buffer *ret);
/** Adds the arms in the order first seen. A later run of an arm replaces an earlier one. */
struct ht_error *ht_run_file_parse(const char *name, struct ht_span text, struct ht_arms *ret);
/** The arms of @p cell, or with NULL of the only one, that have a profile; warns of the others. */
struct ht_error *ht_run_file_read_cell(const char *file, const char *cell,
				       struct ht_warnings *warnings, struct ht_arms *arms);

#endif
