/**
 * @file
 * cmocka, and assertions on our errors. Unit tests run at the top of the source tree.
 */
#ifndef HT_TESTS_UNIT_H
#define HT_TESTS_UNIT_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "heaptally/base/error.h"

/** Ends the test, in a way that the static analyzer can see. */
__attribute__((noreturn)) void fail_with(const char *message, const char *file, int line);
void check_error(struct ht_error *error, const char *words, const char *file, int line);

#define assert_ok(call)                                                      \
	do {                                                                 \
		struct ht_error *unexpected_ = (call);                       \
		if (unexpected_)                                             \
			fail_with(unexpected_->message, __FILE__, __LINE__); \
	} while (0)

/** Checks that @p call fails with a message that holds @p words, and destroys the error. */
#define assert_error(call, words) check_error(call, words, __FILE__, __LINE__)

#endif
