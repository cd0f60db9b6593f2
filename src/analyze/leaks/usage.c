/* Heap use by task over the dumps of a boot. */
#include "analyze/leaks/owners.h"

void ht_heap_usage_deinit(struct ht_heap_usage *usage)
{
	ht_vector_deinit(usage);
	*usage = (struct ht_heap_usage){ 0 };
}

static void add_track(struct ht_task_usage *usage, const struct ht_history *history,
		      const struct ht_track *track)
{
	struct ht_level levels[HT_LEAK_MAX_POINTS] = { 0 };

	ht_track_add_levels(track, levels, history->timeline.point_count);
	for (size_t i = 0; i < history->timeline.point_count; i++) {
		usage->blocks[i] += levels[i].blocks;
		usage->bytes[i] += (double)levels[i].bytes;
	}
}

/** Points past the last are 0 in all, so the latest point that differs decides. */
static int compare_usages(const void *a, const void *b)
{
	const struct ht_task_usage *x = a;
	const struct ht_task_usage *y = b;

	for (size_t i = HT_LEAK_MAX_POINTS; i-- > 0;) {
		if (x->bytes[i] != y->bytes[i])
			return HT_COMPARE(y->bytes[i], x->bytes[i]);
	}
	return HT_COMPARE(x->task.pid, y->task.pid);
}

struct ht_error *ht_leaks_usage(const struct ht_leaks *leaks, const struct ht_run *run,
				uint32_t boot, struct ht_heap_usage *ret)
{
	const struct ht_history *history = ht_leaks_history(leaks, boot);
	ht_cleanup_free struct ht_owners owners = { 0 };

	ht_heap_usage_deinit(ret);
	if (!history)
		return NULL;
	ret->timeline = history->timeline;
	ret->total.task.pid = HT_PID_UNKNOWN;
	HT_TRY(ht_owners_init(&owners, history, run));
	ht_vector_for_each(owner, &owners) {
		struct ht_task_usage usage = { .task = owner->task };
		if (usage.task.pid == HT_PID_CORRUPT)
			usage.task.pid = HT_PID_UNKNOWN;
		HT_TRY(ht_vector_push(ret, usage));
	}
	ht_vector_for_each(track, &history->tracks) {
		const struct ht_owner *owner = ht_owners_find(&owners, track->key.pid);
		add_track(&ret->items[owner - owners.items], history, track);
		add_track(&ret->total, history, track);
	}
	ht_vector_sort(ret, compare_usages);
	return NULL;
}
