/**
 * @file
 * What the files of the ESP-IDF dialect share.
 */
#ifndef HT_RTOS_ESPIDF_ESPIDF_H
#define HT_RTOS_ESPIDF_ESPIDF_H

#include "heaptally/console/dialect.h"
#include "heaptally/model/setup.h"

extern const struct ht_setup ht_espidf_setup;
extern const struct ht_dialect ht_espidf_dialect;
extern const struct ht_dialect ht_espidf_heap_summary;
extern const struct ht_dialect ht_espidf_task_tracking;
extern const struct ht_dialect ht_espidf_failure_hook;
extern const struct ht_dialect ht_espidf_failure_abort;
extern const struct ht_crash_format ht_espidf_crashes;
extern const struct ht_backtrace_form ht_espidf_backtrace_forms[];

#endif
