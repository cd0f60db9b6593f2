/**
 * @file
 * The steps of ht_walk_heaps() that are the same for every allocator.
 */
#ifndef HT_INSPECT_STEPS_H
#define HT_INSPECT_STEPS_H

#include "heaptally/inspect/allocator.h"

void ht_walker_add_range(struct ht_walker *walker, struct ht_ranges *ranges, struct ht_range range);
/** Takes the next of some blank-separated names; false at their end. */
bool ht_next_name(const char **names, char ret[64]);
/** A clause that names a second culprit of an overflow; empty unless @p other is a used block. */
const char *ht_walker_or_else(struct ht_walker *walker, const struct ht_chunk *other);

/** Lists the ELFs' constants, and makes their writable sections the first roots. */
void ht_walker_read_sections(struct ht_walker *walker);
/** After the tasks: adds the stack that the program started on, if it is in use. */
void ht_walker_add_main_stack(struct ht_walker *walker);
/** After the tasks: where damage lies just below a task's stack, blames or suspects that task. */
void ht_walker_blame_stacks(struct ht_walker *walker);
/** After the heaps: marks the blocks that hold other heaps, and gives the rest of them. */
void ht_walker_find_nested(struct ht_walker *walker, struct ht_ranges *ret);
/** Cuts what is owned or dead out of the roots, adds @p more, and works out what is missing. */
void ht_walker_finish_roots(struct ht_walker *walker, const struct ht_ranges *more);
/** Sorts, and joins those that touch. */
void ht_ranges_merge(struct ht_ranges *ranges);
/** Reports the globals that point into freed blocks, and names those that point to a culprit. */
void ht_walker_find_dangling(struct ht_walker *walker);

#endif
