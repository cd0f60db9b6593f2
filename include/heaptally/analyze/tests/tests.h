/**
 * @file
 * What each test left behind. A test is what ran between two dumps.
 *
 * Each rise of a stack's blocks is charged to the test that ran then, and each fall takes back the
 * latest charges. So a block that is replaced, or freed by a later test, is no one's leftover.
 *
 * Ownership: findings own their arrays, and borrow from the struct ht_tests and the run.
 * Threading: one thread at a time.
 */
#ifndef HT_ANALYZE_TESTS_TESTS_H
#define HT_ANALYZE_TESTS_TESTS_H

#include "heaptally/analyze/check/suppressions.h"

struct ht_tests;

struct ht_error *ht_tests_create(struct ht_tests **ret);
void ht_tests_destroy(struct ht_tests *tests);
HT_DEFINE_OWNED(ht_tests)

/** Takes the next snapshot, which needs its profile and is not changed, into a struct ht_tests. */
struct ht_error *ht_tests_offer(void *tests, const struct ht_run *run,
				struct ht_snapshot *snapshot);

/** In rising order of concern. */
enum ht_test_verdict { HT_TEST_CLEAN, HT_TEST_ONCE, HT_TEST_UNDECIDED, HT_TEST_LEAKS };

/** Why a test is undecided. */
enum ht_test_doubt {
	HT_DOUBT_ONE_RUN,
	/** Its first run left no blocks, but a later one did. */
	HT_DOUBT_LATER_RUN,
	/** Its last runs left none, but too few of them. */
	HT_DOUBT_PAUSED,
	/** It left no more than their stacks have held before. */
	HT_DOUBT_COMES_AND_GOES,
	/** The dump before or after one of its runs is damaged. */
	HT_DOUBT_DAMAGE,
	/** A trace that was started anew hides what earlier runs left. */
	HT_DOUBT_TRACE,
};

/** What one stack, or one call of the application, holds of a test's leftovers. */
struct ht_test_suspect {
	size_t test;
	uint32_t stack;
	struct ht_site site;
	/** NULL without names. */
	const struct ht_cause *cause;
	/** Of a block from the first run that left some; 0 if unknown. */
	uint64_t sequence;
	/** The latest owner. */
	struct ht_label task;
	struct ht_amount left;
	/** How many of the test's runs left some. */
	size_t runs;
	/** NULL unless the user has accepted it. */
	const struct ht_suppression *suppression;
};

struct ht_test {
	const char *name;
	/** False for the stretches in which nothing is known to have run. */
	bool is_named;
	size_t runs;
	size_t leaving_runs;
	enum ht_test_verdict verdict;
	enum ht_test_doubt doubt;
	/** These leave out what is suppressed. */
	struct ht_amount left;
	/** The largest first, and the suppressed last. */
	const struct ht_test_suspect *suspects;
	size_t suspect_count;
};

/** Zeroed when empty. */
struct ht_test_findings {
	/** In the order of first run. */
	HT_VECTOR_OF(struct ht_test);
	HT_VECTOR(struct ht_test_suspect) suspects;
	const struct ht_run *run;
	struct ht_arena arena;
};

void ht_test_findings_deinit(struct ht_test_findings *findings);

/** Looks up names, so call ht_firmware_check() first. @p suppressions may be NULL. */
struct ht_error *ht_tests_judge(const struct ht_tests *tests, const struct ht_run *run,
				const struct ht_leak_options *options,
				struct ht_suppressions *suppressions, struct ht_test_findings *ret);

#endif
