/**
 * @file
 * FreeRTOS in memory.
 */
#ifndef HT_RTOS_FREERTOS_HEAP_H
#define HT_RTOS_FREERTOS_HEAP_H

#include "heaptally/inspect/allocator.h"

extern const struct ht_allocator *const ht_freertos_allocators[];

void ht_freertos_list_tasks(struct ht_walker *walker);

#endif
