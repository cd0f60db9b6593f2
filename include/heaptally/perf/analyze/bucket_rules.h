/**
 * @file
 * The rules that sort a recording's samples into buckets: data/buckets.ini and the user's files.
 */
#ifndef HT_PERF_ANALYZE_BUCKET_RULES_H
#define HT_PERF_ANALYZE_BUCKET_RULES_H

#include "heaptally/base/ini.h"
#include "heaptally/base/intern.h"
#include "heaptally/base/patterns.h"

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

#endif
