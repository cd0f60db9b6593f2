/*
 * The tree that heap_caps_print_all_task_stat() prints. The last task has a corner, and the others
 * a tee. Tasks have only names, so each gets a number, from 1, when it is first seen.
 *
 *     └ ALIVE: main, CURRENT MEMORY USAGE 96, PEAK MEMORY USAGE 616, TOTAL HEAP USED 1:
 *          └ HEAP: RAM, CAPS: 0x0010580e, SIZE: 331200, USAGE: CURRENT 96 ..., ALLOC COUNT: 1
 *               ├ ALLOC 0x3fca0000, SIZE 96
 */
#include "heaptally/console/scan.h"
#include "rtos/espidf/espidf.h"

struct task_tracking {
	struct ht_dialect_host host;
	struct ht_intern names;
	int32_t task;
	/** What the lines of the tasks and of their heaps say that the rows add up to. */
	struct ht_amount stated;
	/** The heaps of the current task that are still to come. */
	int64_t heaps_due;
	bool is_last_task;
	/** Those of the open tree. One stands twice if a lost line let two trees run together. */
	struct ht_intern addresses;
};

static void deinit(void *state)
{
	struct task_tracking *tree = state;

	ht_intern_deinit(&tree->names);
	ht_intern_deinit(&tree->addresses);
}

static struct ht_error *close_tree(void *state, bool cut)
{
	struct task_tracking *tree = state;

	(void)cut;
	tree->host.active = false;
	if (tree->is_last_task)
		ht_table_set_footer(tree->host.builder, (int64_t)(tree->stated.count & INT64_MAX),
				    (int64_t)(tree->stated.weight & INT64_MAX));
	return ht_table_close(tree->host.builder);
}

static struct ht_error *open_tree(struct task_tracking *tree, bool has_one_task)
{
	struct ht_dump_builder *builder = tree->host.builder;
	struct ht_title title = { tree->host.rtos, has_one_task ? HT_DUMP_PID : HT_DUMP_USED,
				  .alone = true };

	HT_TRY(ht_table_open(builder, title, close_tree, tree));
	ht_table_set_start(builder, *tree->host.place);
	// A deleted task is named too, and often left its blocks on purpose, as main does.
	HT_TRY(ht_builder_start_tasks(builder));
	ht_builder_limit_tasks(builder, HT_LISTING_PARTIAL);
	tree->host.active = true;
	tree->stated = (struct ht_amount){ 0 };
	ht_intern_deinit(&tree->addresses);
	tree->addresses = (struct ht_intern){ 0 };
	return NULL;
}

static struct ht_error *read_task(struct task_tracking *tree, struct ht_span line,
				  const int64_t *figures)
{
	struct ht_span branch;
	struct ht_span name;
	uint32_t id = 0;

	if (!ht_span_split(line, ", CURRENT MEMORY", &line, &name) ||
	    !(ht_span_split(line, "ALIVE: ", &branch, &name) ||
	      ht_span_split(line, "DELETED: ", &branch, &name)))
		return NULL;
	HT_TRY(ht_intern_add(&tree->names, name.text, name.length, &id));
	tree->task = (int32_t)(id % INT32_MAX) + 1;

	bool is_last = ht_span_find(branch, "└");
	if (!tree->host.active || tree->is_last_task)
		HT_TRY(open_tree(tree, is_last));
	tree->is_last_task = is_last;
	tree->stated.weight += (uint64_t)figures[0];
	tree->heaps_due = figures[2];
	return ht_builder_add_task(tree->host.builder, tree->task, name, -1);
}

static struct ht_error *add_block(struct task_tracking *tree, uint64_t address, uint64_t size_bytes)
{
	struct ht_block block = { address, size_bytes, .pid = tree->task,
				  .flags = HT_BLOCK_HAS_ADDRESS };
	size_t known = ht_intern_count(&tree->addresses);
	uint32_t id = 0;

	HT_TRY(ht_intern_add(&tree->addresses, &address, sizeof(address), &id));
	if (id < known)
		ht_table_notes(tree->host.builder)->omission = "it lists some blocks twice";
	return ht_table_add(tree->host.builder, &block, 1, tree->host.place->line);
}

static struct ht_error *read_status(void *state, struct ht_span line)
{
	struct task_tracking *tree = state;
	int64_t figures[3];

	if (ht_scan(line, "USAGE %d, PEAK MEMORY USAGE %d, TOTAL HEAP USED %d:", figures)) {
		HT_TRY(read_task(tree, line, figures));
	} else if (tree->host.active && ht_scan(line, "ALLOC COUNT: %d", figures)) {
		tree->stated.count += (uint64_t)figures[0];
		tree->heaps_due--;
	} else if (tree->host.active && ht_scan(line, "ALLOC 0x%x, SIZE %d", figures)) {
		HT_TRY(add_block(tree, (uint64_t)figures[0], (uint64_t)figures[1]));
	}
	if (tree->host.active && tree->is_last_task && tree->heaps_due <= 0 &&
	    ht_table_current(tree->host.builder)->rows.count >= tree->stated.count)
		return close_tree(tree, false);
	return NULL;
}

const struct ht_dialect ht_espidf_task_tracking = {
	.state_bytes = sizeof(struct task_tracking),
	.opener = "CURRENT MEMORY USAGE",
	.deinit = deinit,
	.read_status = read_status,
};
