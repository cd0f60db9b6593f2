#include "heaptally/analyze/group.h"

void ht_alike_deinit(struct ht_alike *alike)
{
	ht_vector_deinit(&alike->tasks);
	ht_vector_deinit(&alike->rows);
}

struct ht_error *ht_alike_count(const struct ht_snapshot *snapshot, struct ht_alike *ret)
{
	ht_scoped(ht_groups) tasks = { 0 };
	ht_scoped(ht_tally) rows = { 0 };

	ret->snapshot = snapshot;
	HT_TRY(ht_profile_name_all(snapshot->profile));
	HT_TRY(ht_group_tasks(snapshot->profile, &tasks));
	for (size_t i = tasks.count; i-- > 0;)
		HT_TRY(ht_vector_push(&ret->tasks, *tasks.items[i].tasks));

	for (size_t i = 0; i < snapshot->blocks.count; i++) {
		const struct ht_block *block = &snapshot->blocks.items[i];
		const uint64_t key[] = {
			block->size_bytes,
			(uint64_t)block->overhead_bytes << 32 | (uint32_t)block->pid,
			block->stack == HT_STACK_EMPTY ? ~(uint64_t)i : block->stack
		};
		// Each block weighs 1, so that the commonest come first, each with its first block.
		struct ht_tally_part part = {
			key, sizeof(key), HT_SIDE_NEW, { 1, 1 }, (uint32_t)i
		};
		HT_TRY(ht_tally_add(&rows, part, NULL));
	}
	ht_tally_sort_by_weight(&rows);
	ht_vector_for_each(row, &rows) {
		struct ht_alike_row alike = { &snapshot->blocks.items[row->examples[HT_SIDE_NEW]],
					      row->sides[HT_SIDE_NEW].count };
		HT_TRY(ht_vector_push(&ret->rows, alike));
	}
	return NULL;
}
