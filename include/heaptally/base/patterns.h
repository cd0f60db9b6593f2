/**
 * @file
 * A list of shell-style patterns (`*`, `?`, `[...]`) for whole names. A zeroed list is ready.
 */
#ifndef HT_BASE_PATTERNS_H
#define HT_BASE_PATTERNS_H

#include "heaptally/base/arena.h"
#include "heaptally/base/span.h"
#include "heaptally/base/vector.h"

struct ht_patterns {
	HT_VECTOR_OF(const char *);
	struct ht_arena arena;
};

void ht_patterns_deinit(struct ht_patterns *patterns);
/** The pattern is copied. */
struct ht_error *ht_patterns_add(struct ht_patterns *patterns, struct ht_span pattern);
/** Adds each item of a list that commas separate. */
struct ht_error *ht_patterns_add_list(struct ht_patterns *patterns, const char *list);
/** A name that equals a pattern matches too, as `operator new[]` does. NULL never matches. */
bool ht_patterns_match(const struct ht_patterns *patterns, const char *name);

#endif
