/**
 * @file
 * Stacks for tests, written as text.
 */
#ifndef HT_TESTS_NAMED_STACK_H
#define HT_TESTS_NAMED_STACK_H

#include "heaptally/model/stacks.h"

/** "a b+c ?": innermost first; b is inlined into c, and the last address has no name. */
uint32_t add_named_stack(struct ht_stacks *stacks, const char *functions);

#endif
