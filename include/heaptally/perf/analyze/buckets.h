/**
 * @file
 * Where the CPU time of each arm goes, by bucket, and how the arms differ.
 *
 * Ownership: a split borrows its arm and its recording.
 */
#ifndef HT_PERF_ANALYZE_BUCKETS_H
#define HT_PERF_ANALYZE_BUCKETS_H

#include "heaptally/analyze/functions.h"
#include "heaptally/analyze/tally.h"
#include "heaptally/model/result.h"
#include "heaptally/perf/analyze/bucket_rules.h"
#include "heaptally/perf/analyze/cpu_time.h"

struct ht_bucket_part {
	uint32_t bucket;
	/** HT_FUNCTION_NONE for samples without an address. */
	uint32_t function;
};

/** One arm's samples, sorted into buckets. */
struct ht_bucket_split {
	const struct ht_arm *arm;
	const struct ht_recording *recording;
	struct ht_functions functions;
	/** Keyed by struct ht_bucket_part, heaviest first. */
	struct ht_tally parts;
	/** By bucket. */
	struct ht_amount *sums;
	/** What the recording's whole stands for; NaN if unknown. */
	double seconds;
	/** Whether it has no kernel samples because none could be taken. */
	bool user_only;
	/** Whether its kernel samples lack the names that tell kfault from kother. */
	bool kernel_unnamed;
};

/** Fills a zeroed split, and marks the rules that it used. Warns of what blurs the figures. */
struct ht_error *ht_bucket_split_init(struct ht_bucket_split *split, const struct ht_arm *arm,
				      const struct ht_recording *recording,
				      struct ht_bucket_rules *rules);
void ht_bucket_split_deinit(struct ht_bucket_split *split);

/** After the last split: warns of each rule of the user's that took no sample. */
struct ht_error *ht_bucket_rules_warn_of_unused(const struct ht_bucket_rules *rules,
						struct ht_warnings *warnings);

struct ht_bucket_comparison {
	const struct ht_bucket_rules *rules;
	const struct ht_bucket_split *splits;
	size_t count;
	/** The split that the others are compared with. */
	const struct ht_bucket_split *baseline;
};

struct ht_bucket_figures {
	/** NaN if unknown. */
	double percent;
	double seconds;
	/** Against the baseline; NaN for the baseline itself. */
	double change_seconds;
	enum ht_change_kind kind;
};

struct ht_bucket_figures ht_bucket_figures_of(const struct ht_bucket_split *split,
					      const struct ht_bucket_split *base, uint32_t bucket);
/** Whether kfault comes from function names alone, for lack of call chains. */
bool ht_bucket_split_estimates_kfault(const struct ht_bucket_split *split);

#endif
