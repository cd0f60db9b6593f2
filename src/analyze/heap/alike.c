#include "heaptally/analyze/heap/alike.h"

#include "heaptally/analyze/group.h"
#include "view/describe.h"

static const struct ht_column pid_columns[] = {
	{ "pid", NULL, HT_TYPE_ID },
	{ "bytes", NULL, HT_TYPE_BYTES },
	{ 0 },
};

static const struct ht_column row_columns[] = {
	{ "count", NULL, HT_TYPE_COUNT },
	{ "size", NULL, HT_TYPE_BYTES },
	{ "pid", NULL, HT_TYPE_ID },
	{ "overhead", NULL, HT_TYPE_BYTES },
	{ "address", NULL, HT_TYPE_ADDRESS },
	{ "frames", NULL, HT_TYPE_FRAMES },
	{ 0 },
};

static const struct ht_column report_columns[] = {
	{ "pids", NULL, HT_TYPE_TABLE, 0, pid_columns }, { "bytes", NULL, HT_TYPE_BYTES },
	{ "frame_digits", NULL, HT_TYPE_COUNT },	 { "named", NULL, HT_TYPE_BOOL },
	{ "rows", NULL, HT_TYPE_TABLE, 0, row_columns }, { 0 },
};

static struct ht_error *put_pids(struct ht_result *table, const struct ht_profile *profile)
{
	ht_scoped(ht_groups) tasks = { 0 };

	HT_TRY(ht_group_tasks(profile, &tasks));
	for (size_t i = tasks.count; i-- > 0;) {
		ht_put_pid(table, profile->labels.items[tasks.items[i].tasks->label].pid);
		ht_put_unsigned(table, tasks.items[i].amount.weight);
	}
	return NULL;
}

static struct ht_error *put_rows(struct ht_result *table, const struct ht_snapshot *snapshot)
{
	ht_scoped(ht_tally) rows = { 0 };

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
		const struct ht_block *block = &snapshot->blocks.items[row->examples[HT_SIDE_NEW]];
		ht_put_unsigned(table, row->sides[HT_SIDE_NEW].count);
		ht_put_unsigned(table, block->size_bytes);
		ht_put_pid(table, block->pid);
		ht_put_integer_if(table, block->flags & HT_BLOCK_HAS_OVERHEAD,
				  block->overhead_bytes);
		if (block->flags & HT_BLOCK_HAS_ADDRESS)
			ht_put_address(table, block->address);
		else
			ht_put_unknown(table);
		ht_put_frames(table, snapshot->profile->stacks, block->stack, 0);
	}
	return NULL;
}

struct ht_error *ht_alike_report(const struct ht_run *run, const struct ht_snapshot *snapshot,
				 struct ht_result **ret)
{
	ht_owned(ht_result) *report = NULL;

	HT_TRY(ht_profile_name_all(snapshot->profile));
	HT_TRY(ht_result_create(report_columns, &report));
	HT_TRY(put_pids(ht_put_child(report), snapshot->profile));
	ht_put_unsigned(report, snapshot->profile->total.weight);
	ht_put_unsigned(report, snapshot->dump.frame_digits);
	ht_put_bool(report, run->stacks->namer != NULL);
	HT_TRY(put_rows(ht_put_child(report), snapshot));
	HT_TRY(ht_result_check(report));
	*ret = ht_take(report);
	return NULL;
}
