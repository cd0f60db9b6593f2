/**
 * @file
 * What target.c and the reader of target files share. Others use target.h.
 */
#ifndef HT_ARCH_TARGET_FILE_H
#define HT_ARCH_TARGET_FILE_H

#include "heaptally/arch/target.h"
#include "heaptally/base/resource.h"

/** The name of the built-in target that @p resource holds; empty if it is another kind of file. */
struct ht_span ht_target_resource_name(const struct ht_resource *resource);

/** Frees all that @p target holds, and empties it. */
void ht_target_reset(struct ht_target *target);

#endif
