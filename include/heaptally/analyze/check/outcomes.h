/**
 * @file
 * What each check of the gate came to, and the verdict and the report that they add up to.
 * A zeroed list is ready.
 */
#ifndef HT_ANALYZE_CHECK_OUTCOMES_H
#define HT_ANALYZE_CHECK_OUTCOMES_H

#include "heaptally/model/result.h"

/** In rising order: the highest of all outcomes is the verdict. */
enum ht_status {
	HT_STATUS_SUPPRESSED,
	HT_STATUS_PASS,
	HT_STATUS_INCONCLUSIVE,
	HT_STATUS_FAIL,
};

struct ht_outcome {
	/** "run", "leak", "budget" or "baseline". */
	const char *rule;
	enum ht_status status;
	/** What was checked. It stays the same from run to run, so that CI can keep its history. */
	const char *title;
	const char *message;
	/** NULL if it is about no task, or about one without a name. */
	const char *task_name;
	const char *site;
	bool has_pid;
	int32_t pid;
	uint32_t stack;
	size_t first_shown_frame;
};

struct ht_outcomes {
	HT_VECTOR_OF(struct ht_outcome);
	struct ht_arena arena;
};

void ht_outcomes_deinit(struct ht_outcomes *outcomes);
/** Adds a copy of @p outcome and its texts, with the given message. */
struct ht_error *ht_outcomes_add(struct ht_outcomes *outcomes, struct ht_outcome outcome,
				 const char *format, ...) HT_PRINTF(3, 4);
/** Inconclusive if there are none. */
enum ht_status ht_outcomes_verdict(const struct ht_outcomes *outcomes);

/** The report of `check`. People see up to @p top findings. */
struct ht_error *ht_outcomes_result(const struct ht_outcomes *outcomes,
				    const struct ht_stacks *stacks, size_t top,
				    struct ht_result **ret);

#endif
