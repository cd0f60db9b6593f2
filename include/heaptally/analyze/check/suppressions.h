/**
 * @file
 * Leaks that are known and accepted: `leak:PATTERN` for a function or file in the backtrace, as
 * LeakSanitizer has it, and `task:PATTERN` for the owner. A zeroed list is empty.
 */
#ifndef HT_ANALYZE_CHECK_SUPPRESSIONS_H
#define HT_ANALYZE_CHECK_SUPPRESSIONS_H

#include "heaptally/analyze/leaks/leaks.h"
#include "heaptally/base/source.h"

enum ht_suppression_kind { HT_SUPPRESS_LEAK, HT_SUPPRESS_TASK, HT_SUPPRESS_COUNT };

struct ht_suppression {
	enum ht_suppression_kind kind;
	const char *pattern;
	/** With its kind, for messages. */
	const char *text;
	struct ht_place place;
	bool used;
};

struct ht_suppressions {
	HT_VECTOR_OF(struct ht_suppression);
	bool has_kind[HT_SUPPRESS_COUNT];
	struct ht_arena arena;
};

void ht_suppressions_deinit(struct ht_suppressions *suppressions);
/** Adds the lines of a file. A faulty one is a usage error that starts with "FILE:LINE: ". */
struct ht_error *ht_suppressions_read(struct ht_suppressions *suppressions,
				      struct ht_source *source);

/** Whether @p name holds @p pattern: `*` is any text, and `^` and `$` tie it to either end. */
bool ht_suppression_pattern_matches(const char *pattern, const char *name);

/**
 * The first suppression for a leak, or NULL; all that match are marked as used. Without @p stacks,
 * only tasks are matched.
 */
const struct ht_suppression *ht_suppressions_match(struct ht_suppressions *suppressions,
						   const struct ht_stacks *stacks,
						   const struct ht_leak *leak);

#endif
