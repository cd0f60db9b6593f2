/**
 * @file
 * The sentences that the reports of `tests` and `check --per-test` share.
 */
#ifndef HT_VIEW_TESTS_H
#define HT_VIEW_TESTS_H

#include "heaptally/analyze/tests/tests.h"

#define HT_NO_TEST_ADVICE                                                                     \
	"No command or test marker stands between two dumps. Dump before the first test and " \
	"after each; --marker names tests by a line of their own."

/** Adds what a test left, and why it has its verdict. */
void ht_test_add_explanation(struct ht_buffer *text, const struct ht_test *test);

#endif
