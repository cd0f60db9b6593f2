/**
 * @file
 * Brings the names of two builds into line, so that one function has one name.
 */
#ifndef HT_PERF_ANALYZE_DIFF_NAMES_H
#define HT_PERF_ANALYZE_DIFF_NAMES_H

#include <regex.h>

#include "heaptally/base/buffer.h"

/** Zeroed, it drops symbol versions and compilers' clone suffixes. */
struct ht_name_merger {
	bool keeps_clones;
	/** Whether to drop the `_123` and `$4` that code generators add. */
	bool strips_suffixes;
	HT_VECTOR(struct ht_rename *) renames;
};

void ht_name_merger_deinit(struct ht_name_merger *merger);
/** @p rule is REGEX=TEXT, and is borrowed. Renames apply last, in the order added. */
struct ht_error *ht_name_merger_add_rename(struct ht_name_merger *merger, const char *rule);
/** Replaces the contents of @p ret. */
struct ht_error *ht_name_merger_apply(const struct ht_name_merger *merger, const char *name,
				      struct ht_buffer *ret);

#endif
