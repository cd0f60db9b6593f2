/**
 * @file
 * The allocators of the C libraries for microcontrollers. Their symbols suffice to walk them.
 */
#ifndef HT_RTOS_LIBC_HEAPS_H
#define HT_RTOS_LIBC_HEAPS_H

#include "heaptally/inspect/allocator.h"

extern const struct ht_allocator ht_newlib_allocator;
extern const struct ht_allocator ht_newlib_nano_allocator;
extern const struct ht_allocator ht_picolibc_allocator;

#endif
