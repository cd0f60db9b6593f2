/**
 * @file
 * Where the CPU time of each arm goes, by bucket, and how the arms differ. The rules that sort
 * samples into buckets come from data/buckets.ini and the user's files.
 *
 * Ownership: a split borrows its arm and its recording.
 */
#ifndef HT_PERF_ANALYZE_BUCKETS_H
#define HT_PERF_ANALYZE_BUCKETS_H

#include "heaptally/analyze/functions.h"
#include "heaptally/analyze/tally.h"
#include "heaptally/base/ini.h"
#include "heaptally/base/intern.h"
#include "heaptally/base/patterns.h"
#include "heaptally/model/result.h"
#include "heaptally/perf/analyze/cpu_time.h"

/** The user's own buckets are numbered after these. */
enum ht_bucket {
	HT_BUCKET_ENGINE,
	HT_BUCKET_ALLOC,
	HT_BUCKET_LIBC,
	HT_BUCKET_MEMOPS,
	HT_BUCKET_KFAULT,
	HT_BUCKET_KOTHER,
	HT_BUCKET_OTHER,
	HT_BUCKET_BUILTIN_COUNT,
};

/** What patterns match in place of a name that an address lacks. */
#define HT_RULE_UNNAMED "(unnamed)"

enum ht_rule_list {
	/** Any one of these four selects a sample. */
	HT_RULE_FUNCTION,
	HT_RULE_LIBRARY,
	HT_RULE_SOURCE,
	HT_RULE_UNDER,
	/** These narrow the selection, unless they are empty. */
	HT_RULE_IN,
	HT_RULE_BESIDE,
	HT_RULE_LIST_COUNT,
};

enum ht_rule_flag {
	HT_RULE_KERNEL = 1 << 0,
	HT_RULE_USER = 1 << 1,
	HT_RULE_NO_CHAIN = 1 << 2,
	HT_RULE_NO_SOURCE = 1 << 3,
	/** Tried after the built-in rules rather than before them. */
	HT_RULE_LAST = 1 << 4,
	HT_RULE_BUILTIN = 1 << 5,
};

struct ht_bucket_rule {
	uint32_t bucket;
	struct ht_patterns lists[HT_RULE_LIST_COUNT];
	/** Of enum ht_rule_flag. */
	unsigned flags;
	const char *file;
	uint64_t line;
	/** Whether it took a sample of any recording so far. */
	bool used;
};

struct ht_bucket_rules {
	/** In the order read. */
	HT_VECTOR_OF(struct ht_bucket_rule);
	/** The buckets' names, by number. */
	struct ht_intern buckets;
};

/** Fills zeroed @p rules with the built-in ones. */
struct ht_error *ht_bucket_rules_init(struct ht_bucket_rules *rules);
void ht_bucket_rules_deinit(struct ht_bucket_rules *rules);
/** Adds a user's file. */
struct ht_error *ht_bucket_rules_read(struct ht_bucket_rules *rules, struct ht_source *source);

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
