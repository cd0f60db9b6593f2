/**
 * @file
 * The options that say what `check` and `report` hold their input against.
 */
#ifndef HT_CLI_GATE_H
#define HT_CLI_GATE_H

#include "cli/command.h"
#include "heaptally/analyze/check/check.h"

extern const struct ht_option_group ht_gate_options;

/**
 * Fills in a zeroed @p check from the options and the files that they name. @p new_baseline is the
 * path of the baseline that will be written, or NULL.
 */
struct ht_error *ht_gate_prepare(const struct ht_args *args, const char *new_baseline,
				 struct ht_check *check);

#endif
