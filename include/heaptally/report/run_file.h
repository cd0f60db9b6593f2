/**
 * @file
 * Writer for RUNS.jsonl.
 */
#ifndef HT_REPORT_RUN_FILE_H
#define HT_REPORT_RUN_FILE_H

#include <stdio.h>

#include "heaptally/model/arm.h"

/** Writes the line for one run, of which all is known. */
void ht_run_file_write(FILE *out, const struct ht_arm *arm);

#endif
