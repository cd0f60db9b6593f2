/**
 * @file
 * What target.c and the reader of target files share. Others use target.h.
 */
#ifndef HT_SYMBOLIZE_TARGET_FILE_H
#define HT_SYMBOLIZE_TARGET_FILE_H

#include "heaptally/base/resource.h"
#include "heaptally/symbolize/target.h"

/** The name of the built-in target that @p resource holds; empty if it is another kind of file. */
struct ht_span ht_target_resource_name(const struct ht_resource *resource);

/** Frees all that @p target holds, and zeroes it. */
void ht_target_reset(struct ht_target *target);

#endif
