/* Takes commands, listings and the start of each table. */
#include <math.h>

#include "console/builder/state.h"

void ht_builder_deinit(struct ht_dump_builder *builder)
{
	ht_sums_deinit(&builder->table.sums);
	ht_sum_grid_deinit(&builder->table.grid);
	ht_sums_deinit(&builder->table.backing);
	ht_vector_deinit(&builder->table.blocks);
	ht_sums_deinit(&builder->dump.sums);
	ht_vector_deinit(&builder->dump.ranges);
	ht_snapshot_deinit(&builder->snapshot);
	ht_vector_deinit(&builder->table.lost_addresses);
	ht_intern_deinit(&builder->quiet_commands);
	ht_intern_deinit(&builder->states);
	ht_vector_deinit(&builder->state_dumps);
	ht_intern_deinit(&builder->pids);
	ht_vector_deinit(&builder->latest_tasks);
	ht_intern_deinit(&builder->corrupt_addresses);
}

void ht_builder_see_command(struct ht_dump_builder *builder, bool replays)
{
	builder->replaying = replays;
	builder->in_listing = false;
	builder->boot.crashed = false;
	builder->dump.prompted = true;
}

void ht_builder_set_request(struct ht_dump_builder *builder, struct ht_request request)
{
	if (request.window.set)
		builder->boot.window = request.window;
	builder->request = request;
}

struct ht_error *ht_builder_start_tasks(struct ht_dump_builder *builder)
{
	builder->in_listing = true;
	return ht_vector_push(&builder->run->listings,
			      (struct ht_ps_listing){ builder->place, builder->boot.number });
}

void ht_builder_limit_tasks(struct ht_dump_builder *builder, enum ht_listing_extent extent)
{
	struct ht_ps_listing *listing =
		&builder->run->listings.items[builder->run->listings.count - 1];

	listing->extent = HT_MAX(listing->extent, extent);
}

/** Takes @p task as @p known again, even if listings between lost its row or a byte of its name. */
static bool continue_task(struct ht_task *known, const struct ht_task *task)
{
	if (known->boot != task->boot ||
	    (known->name != task->name && !ht_one_byte_apart(known->name, task->name)))
		return false;
	// Of two spellings, the one that is seen twice in a row holds.
	if (known->name == task->name)
		known->name_confirmed = true;
	else if (!known->name_confirmed)
		known->name = task->name;
	known->last_listing = task->last_listing;
	if (!known->has_stack_use && task->stack_bytes >= 0)
		known->stack_bytes = task->stack_bytes;
	return true;
}

struct ht_error *ht_builder_add_task(struct ht_dump_builder *builder, int32_t pid,
				     struct ht_span name, int64_t stack_bytes)
{
	struct ht_run *run = builder->run;
	size_t listing = run->listings.count - 1;
	struct ht_task task = { builder->boot.number, pid, NULL, listing, listing, stack_bytes };
	uint32_t id = 0;

	HT_TRY(ht_builder_keep(builder, name, &task.name));
	HT_TRY(ht_intern_add(&builder->pids, &pid, sizeof(pid), &id));
	builder->boot.high_pid = HT_MAX(builder->boot.high_pid, pid);
	if (id == builder->latest_tasks.count) {
		HT_TRY(ht_vector_push(&builder->latest_tasks, 0));
	} else {
		builder->last_task = builder->latest_tasks.items[id];
		if (continue_task(&run->tasks.items[builder->last_task], &task))
			return NULL;
	}
	builder->last_task = builder->latest_tasks.items[id] = run->tasks.count;
	return ht_vector_push(&run->tasks, task);
}

void ht_builder_see_stack_use(struct ht_dump_builder *builder, int64_t used_bytes)
{
	struct ht_task *task = &builder->run->tasks.items[builder->last_task];

	task->stack_listing = task->last_listing;
	if (task->has_stack_use && used_bytes <= task->stack_used_bytes)
		return;
	task->has_stack_use = true;
	task->stack_used_bytes = used_bytes;
	task->stack_place = builder->place;
}

struct ht_error *ht_builder_add_heap_stat(struct ht_dump_builder *builder, struct ht_heap_stat stat,
					  bool first)
{
	struct ht_boot *boot = &builder->boot;

	if (first) {
		boot->first_heap_stat = builder->run->heap_stats.count;
		boot->heap_stat_count = 0;
	}
	stat.place = builder->place;
	stat.boot = boot->number;
	HT_TRY(ht_vector_push(&builder->run->heap_stats, stat));
	boot->heap_stats_fresh = true;
	builder->heap_count = ++boot->heap_stat_count;
	builder->heap_count_boot = boot->number;
	return NULL;
}

struct ht_error *ht_table_open(struct ht_dump_builder *builder, struct ht_title title,
			       ht_table_end_fn *end, void *dialect)
{
	struct ht_open_table *table = &builder->table;
	struct ht_boot *boot = &builder->boot;

	HT_TRY(ht_table_end(builder, false));
	HT_TRY(ht_boot_see_time(builder, true));
	HT_TRY(ht_boot_use(builder));
	double seconds = NAN;
	if (!boot->stamp_damaged)
		HT_TRY(ht_events_advance_clock(builder, &seconds));
	table->open = true;
	table->end = end;
	table->dialect = dialect;
	table->entry = (struct ht_table){ .place = builder->place };
	table->notes = (struct ht_table_notes){ 0 };
	table->last_line = builder->place.line;
	table->has_start = table->needs_no_footer = false;
	table->title = title;
	table->request = builder->request;
	table->dump = (struct ht_dump){
		.command = builder->request.command,
		.boot = boot->number,
		.seconds = seconds,
		.listings_before = builder->run->listings.count,
		.events_before = builder->run->events.count,
		.steps_before = builder->run->steps.count,
		.rtos = title.rtos,
		.task_name = title.task_name,
	};
	table->heap_stats =
		(struct ht_stat_range){ boot->first_heap_stat,
					boot->heap_stats_fresh ? boot->heap_stat_count : 0 };
	boot->heap_stats_fresh = false;
	boot->crashed = false;
	ht_row_stats_init(&table->stats);
	ht_sums_clear(&table->sums);
	ht_sum_grid_clear(&table->grid);
	ht_sums_clear(&table->backing);
	table->blocks.count = table->lost_addresses.count = 0;
	builder->in_listing = false;
	return NULL;
}
