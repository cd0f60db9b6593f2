/**
 * @file
 * The files that a CI service shows, for the commands that can fail a job.
 */
#ifndef HT_CLI_CI_OUTPUT_H
#define HT_CLI_CI_OUTPUT_H

#include "cli/context.h"

extern const struct ht_option ht_option_junit;
extern const struct ht_option ht_option_markdown;

/** ht_context_emit(), and the files that those two options name. */
struct ht_error *ht_emit_for_ci(struct ht_context *context, struct ht_report report);

#endif
