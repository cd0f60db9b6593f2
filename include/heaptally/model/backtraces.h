/**
 * @file
 * The backtraces of a console, in its order. Their stack ids are those of the reader's table.
 */
#ifndef HT_MODEL_BACKTRACES_H
#define HT_MODEL_BACKTRACES_H

#include "heaptally/model/stacks.h"

struct ht_backtrace {
	/** Its first line, from 1. */
	uint64_t line;
	uint32_t stack;
};

struct ht_backtrace_list {
	HT_VECTOR_OF(struct ht_backtrace);
};

#endif
