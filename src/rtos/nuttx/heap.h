/**
 * @file
 * NuttX in memory: its heaps, their pools, and its tasks.
 */
#ifndef HT_RTOS_NUTTX_HEAP_H
#define HT_RTOS_NUTTX_HEAP_H

#include "heaptally/inspect/allocator.h"

/** What CONFIG_MM_FILL_ALLOCATIONS fills a freed block with. */
enum { HT_NUTTX_FREED_FILL = 0x55 };

extern const struct ht_allocator *const ht_nuttx_allocators[];

/** Of the struct with @p tag, which is a header or else follows the payload. */
struct ht_owner_layout ht_nuttx_owner_layout(struct ht_walker *walker, const char *tag,
					     bool is_trailer);
/** Adds the blocks of a `struct mempool_multiple_s` to the current heap, which backs them. */
void ht_nuttx_add_pools(struct ht_walker *walker, struct ht_object multiple);
void ht_nuttx_list_tasks(struct ht_walker *walker);

#endif
