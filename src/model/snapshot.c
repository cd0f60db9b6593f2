#include "heaptally/model/snapshot.h"

#include <inttypes.h>

#include "heaptally/model/graph.h"

struct ht_error *ht_blocks_copy(const struct ht_blocks *blocks, struct ht_blocks *ret)
{
	HT_TRY(ht_vector_reserve(ret, blocks->count));
	ht_vector_for_each(block, blocks)
		HT_TRY(ht_vector_push(ret, *block));
	return NULL;
}

void ht_snapshot_deinit(struct ht_snapshot *snapshot)
{
	ht_vector_deinit(&snapshot->blocks);
	ht_vector_deinit(&snapshot->free_blocks);
	ht_vector_deinit(&snapshot->tasks);
	ht_graph_destroy(ht_take(snapshot->graph));
	ht_profile_destroy(ht_take(snapshot->profile));
}

static int compare_pids(const void *a, const void *b)
{
	return HT_COMPARE(((const struct ht_label *)a)->pid, ((const struct ht_label *)b)->pid);
}

struct ht_label ht_snapshot_task(const struct ht_snapshot *snapshot, int32_t pid)
{
	struct ht_label key = { .pid = pid };
	const struct ht_label *found =
		snapshot->tasks.count ? bsearch(&key, snapshot->tasks.items, snapshot->tasks.count,
						sizeof(key), compare_pids) :
					NULL;

	return found ? *found : key;
}

void ht_task_describe(struct ht_buffer *buffer, struct ht_label task)
{
	if (task.name)
		ht_buffer_printf(buffer, "%s%s", task.name,
				 task.from_command ? HT_GUESSED_NAME : "");
	else if (task.pid == HT_PID_UNKNOWN)
		ht_buffer_add_text(buffer, "unknown owner");
	else
		ht_buffer_printf(buffer, "pid %" PRId32, task.pid);
}

struct ht_error *ht_task_key(struct ht_buffer *key, struct ht_label task, bool by_name)
{
	ht_buffer_clear(key);
	ht_task_describe(key, (struct ht_label){ task.pid, by_name ? task.name : NULL });
	return ht_buffer_check(key);
}
