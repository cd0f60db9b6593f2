/**
 * @file
 * Every RTOS and C library that is known.
 */
#ifndef HT_RTOS_TABLE_H
#define HT_RTOS_TABLE_H

#include "heaptally/model/rtos.h"

/** Ends with NULL. The first is assumed where nothing shows which one a target runs. */
extern const struct ht_rtos *const ht_rtos_table[];

extern const struct ht_rtos ht_nuttx_rtos;
extern const struct ht_rtos ht_espidf_rtos;
extern const struct ht_rtos ht_mbed_rtos;
extern const struct ht_rtos ht_px4_rtos;
extern const struct ht_rtos ht_zephyr_rtos;
extern const struct ht_rtos ht_rtthread_rtos;
extern const struct ht_rtos ht_tizenrt_rtos;
extern const struct ht_rtos ht_host_rtos;
extern const struct ht_rtos ht_freertos_rtos;
extern const struct ht_rtos ht_libc_rtos;
extern const struct ht_rtos ht_other_rtos;

#endif
