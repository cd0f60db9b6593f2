/**
 * @file
 * How results name the owner of a block.
 */
#ifndef HT_VIEW_TASKS_H
#define HT_VIEW_TASKS_H

#include "heaptally/base/buffer.h"
#include "heaptally/model/result.h"

/** Puts a pid, or unknown for HT_PID_UNKNOWN. */
void ht_put_pid(struct ht_result *result, int32_t pid);
/** Adds a task as people see it: its name, or else "pid 7". */
void ht_task_describe(struct ht_buffer *buffer, struct ht_label task);

#endif
