/**
 * @file
 * The report that `leaks` and `watch` end with.
 */
#ifndef HT_CLI_LEAK_REPORT_H
#define HT_CLI_LEAK_REPORT_H

#include "cli/firmware.h"
#include "heaptally/analyze/leaks/leaks.h"

/** Checks the ELF, judges the dumps, and writes the report. */
struct ht_error *ht_leak_report_emit(struct ht_context *context, struct ht_firmware *firmware,
				     const struct ht_leaks *leaks, const struct ht_run *run);

#endif
