/**
 * @file
 * What `perf buckets` and `perf run` share: the rules, where profiles lie, and the report.
 */
#ifndef HT_CLI_ARMS_H
#define HT_CLI_ARMS_H

#include "cli/command.h"
#include "heaptally/model/perf_arm.h"
#include "heaptally/perf/analyze/buckets.h"

extern const struct ht_option_group ht_bucket_options;

/** Fills zeroed @p rules with the built-in ones and those of --rules. */
struct ht_error *ht_arms_load_rules(const struct ht_context *context,
				    struct ht_bucket_rules *rules);
/** The arm that --baseline names, or else the first. */
struct ht_error *ht_arms_baseline(const struct ht_context *context, const struct ht_arms *arms,
				  size_t *ret);
/** Reads the profile at each arm's path, and emits the comparison. */
struct ht_error *ht_arms_report(struct ht_context *context, const struct ht_arms *arms,
				struct ht_bucket_rules *rules);

#endif
