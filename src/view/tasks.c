#include "heaptally/view/tasks.h"

#include <inttypes.h>

void ht_put_pid(struct ht_result *result, int32_t pid)
{
	ht_put_integer_if(result, pid != HT_PID_UNKNOWN, pid);
}

void ht_task_describe(struct ht_buffer *buffer, struct ht_label task)
{
	if (task.name)
		ht_buffer_add_text(buffer, task.name);
	else if (task.pid == HT_PID_UNKNOWN)
		ht_buffer_add_text(buffer, "unknown owner");
	else
		ht_buffer_printf(buffer, "pid %" PRId32, task.pid);
}
