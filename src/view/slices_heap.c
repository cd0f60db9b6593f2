/* The slices of `heap` and `diff`: for each task, for each heap, and for each task in each heap. */
#include "heaptally/view/slices.h"

#include "heaptally/analyze/split.h"
#include "heaptally/base/number.h"
#include "heaptally/base/sorted.h"
#include "heaptally/base/text.h"

/** Each heap costs a copy of all the blocks. */
enum { MOST_SLICED_HEAPS = 32 };

struct slicer {
	struct ht_slices *slices;
	const char *part;
	/** Either the query, or the diff and its limits. */
	const struct ht_heap_query *query;
	const struct ht_heap_diff *diff;
	struct ht_diff_limits limits;
};

/** What is left of the snapshots, and what they were narrowed by. `heap` has no old side. */
struct narrowed {
	struct ht_snapshot sides[HT_SIDE_COUNT];
	struct ht_block_filter filter;
};

static struct ht_error *report_on(const struct slicer *slicer, const struct narrowed *narrowed,
				  struct ht_result **ret)
{
	if (slicer->query) {
		struct ht_heap_query query = *slicer->query;
		query.snapshot = &narrowed->sides[HT_SIDE_NEW];
		query.filter = narrowed->filter;
		return ht_heap_report(&query, ret);
	}

	ht_scoped(ht_heap_diff) diff = { .tasks_by_name = slicer->diff->tasks_by_name };
	ht_scoped(ht_warnings) told_already = { 0 };
	for (enum ht_side side = 0; side < HT_SIDE_COUNT; side++) {
		diff.sides[side] = slicer->diff->sides[side];
		diff.sides[side].snapshot = &narrowed->sides[side];
	}
	HT_TRY(ht_heap_diff_compare(&diff, &told_already));
	return ht_heap_diff_report(&diff, slicer->limits, ret);
}

static int compare_owners(const void *a, const void *b)
{
	return HT_COMPARE(((const struct ht_block *)a)->pid, ((const struct ht_block *)b)->pid);
}

/** Borrows the run of @p sorted that one task holds. */
static struct ht_blocks blocks_of(const struct ht_blocks *sorted, int32_t pid)
{
	size_t first = ht_first_where(i, sorted->count, sorted->items[i].pid >= pid);
	size_t end = ht_first_where(i, sorted->count, sorted->items[i].pid > pid);

	return (struct ht_blocks){ first < end ? &sorted->items[first] : NULL, end - first };
}

static struct ht_error *slice_tasks(const struct slicer *slicer, const struct narrowed *all)
{
	const struct ht_snapshot *old = &all->sides[HT_SIDE_OLD];
	const struct ht_snapshot *new = &all->sides[HT_SIDE_NEW];
	ht_scoped(ht_task_parts) parts = { 0 };
	ht_cleanup_free struct ht_blocks sorted = { 0 };

	if (!new->dump.has_owners || (slicer->diff && !old->dump.has_owners))
		return NULL;
	HT_TRY(ht_split_by_task((const struct ht_profile *[]){ old->profile, new->profile },
				slicer->slices->match == HT_MATCH_NAME, &parts));
	if (slicer->query && slicer->query->by >= HT_BY_SIZE)
		HT_TRY(ht_blocks_copy(&new->blocks, &sorted));
	ht_vector_sort(&sorted, compare_owners);

	ht_vector_for_each(part, &parts) {
		struct narrowed one = *all;
		struct ht_slice *slice = NULL;

		HT_TRY(ht_slices_add(slicer->slices, slicer->part, all->filter.heap, &part->task,
				     &slice));
		if (part - parts.items >= HT_MOST_SLICED_TASKS)
			continue;
		one.filter.has_pid = true;
		one.filter.pid = part->task.pid;
		for (enum ht_side side = 0; side < HT_SIDE_COUNT; side++)
			one.sides[side].profile = part->profiles[side];
		one.sides[HT_SIDE_NEW].blocks = blocks_of(&sorted, part->task.pid);
		HT_TRY(report_on(slicer, &one, &slice->result));
	}
	return NULL;
}

/** Of its snapshots, it owns only the blocks and the profiles. */
static void narrowed_deinit(struct narrowed *narrowed)
{
	for (enum ht_side side = 0; side < HT_SIDE_COUNT; side++) {
		ht_vector_deinit(&narrowed->sides[side].blocks);
		ht_profile_destroy(narrowed->sides[side].profile);
	}
}

static struct ht_error *narrow_side(const struct ht_snapshot *whole,
				    const struct ht_block_filter *filter, struct ht_snapshot *ret)
{
	*ret = (struct ht_snapshot){ whole->dump, .tasks = whole->tasks, .graph = whole->graph };
	HT_TRY(ht_blocks_copy(&whole->blocks, &ret->blocks));
	HT_TRY(ht_profile_create(whole->profile->stacks, whole->profile->unit, &ret->profile));
	return ht_block_filter_apply(filter, ret);
}

static struct ht_error *slice_heap(const struct slicer *slicer, const struct narrowed *all,
				   const char *name)
{
	ht_scoped(narrowed) one = { .filter = all->filter };
	struct ht_slice *slice = NULL;

	one.filter.heap = name;
	for (enum ht_side side = slicer->diff ? 0 : HT_SIDE_NEW; side < HT_SIDE_COUNT; side++) {
		struct ht_error *error =
			narrow_side(&all->sides[side], &one.filter, &one.sides[side]);
		if (error == &ht_out_of_memory)
			return error;
		// The command would refuse this heap, as when one dump lacks it: it gets no slice.
		if (error) {
			ht_error_destroy(error);
			return NULL;
		}
	}
	HT_TRY(slice_tasks(slicer, &one));
	HT_TRY(ht_slices_add(slicer->slices, slicer->part, name, NULL, &slice));
	HT_TRY(report_on(slicer, &one, &slice->result));
	slice->old_profile = ht_take(one.sides[HT_SIDE_OLD].profile);
	slice->profile = ht_take(one.sides[HT_SIDE_NEW].profile);
	return NULL;
}

static struct ht_error *slice_all(const struct slicer *slicer, const struct narrowed *all)
{
	const struct ht_dump *dump = &all->sides[HT_SIDE_NEW].dump;

	HT_TRY(slice_tasks(slicer, all));
	if (all->filter.heap || dump->heap_count < 2 || dump->heap_count > MOST_SLICED_HEAPS)
		return NULL;
	for (size_t i = 0; i < dump->heap_count; i++) {
		// A heap goes by its number if it has no name of its own.
		struct ht_number_text number = ht_grouped((int64_t)i + 1);
		const char *name = dump->heaps[i].name;
		for (size_t j = 0; j < i && name; j++)
			name = ht_text_compare(name, dump->heaps[j].name) == 0 ? NULL : name;
		HT_TRY(slice_heap(slicer, all, name ?: number.text));
	}
	return NULL;
}

struct ht_error *ht_slice_heap(const struct ht_heap_query *query, const char *part,
			       struct ht_slices *slices)
{
	struct narrowed all = { .sides[HT_SIDE_NEW] = *query->snapshot, .filter = query->filter };

	return slice_all(&(struct slicer){ slices, part, query }, &all);
}

struct ht_error *ht_slice_heap_diff(const struct ht_heap_diff *diff, struct ht_diff_limits limits,
				    struct ht_slices *slices)
{
	struct narrowed all = { { *diff->sides[HT_SIDE_OLD].snapshot,
				  *diff->sides[HT_SIDE_NEW].snapshot } };

	slices->match = diff->tasks_by_name ? HT_MATCH_NAME : HT_MATCH_PID;
	return slice_all(&(struct slicer){ slices, "", NULL, diff, limits }, &all);
}
