/*
 * NuttX's tasks in memory, and the record of which one owns a block.
 *
 * A stack's allocation holds, from its low end: thread-local data and
 * arguments, dead space, the saved registers of a waiting task, and its live frames.
 */
#include "rtos/nuttx/heap.h"

enum { MOST_WORDS = 512, MOST_STACK_BYTES = 1 << 26 };

struct ht_owner_layout ht_nuttx_owner_layout(struct ht_walker *walker, const char *tag,
					     bool is_trailer)
{
	const struct ht_data_type *type = ht_types_find(walker->types, tag);

	return (struct ht_owner_layout){
		.pid = ht_type_member(walker->types, type, "pid"),
		.sequence = ht_type_member(walker->types, type, "seqno"),
		.backtrace = ht_type_member(walker->types, type, "backtrace"),
		.trailer_bytes = type && is_trailer ? type->size_bytes : 0,
	};
}

static bool has_word(struct ht_walker *walker, struct ht_range variable, uint64_t value)
{
	uint64_t count = HT_MIN((variable.end - variable.start) / walker->word, MOST_WORDS);

	for (uint64_t i = 0; i < count; i++) {
		if (ht_walker_word(walker, variable.start + i * walker->word) == value)
			return true;
	}
	return false;
}

/** Where a waiting task's live stack starts; 0 if that is unknown. */
static uint64_t saved_stack_pointer(struct ht_walker *walker, struct ht_object tcb,
				    struct ht_range stack)
{
	struct ht_object registers = ht_object_member(walker, tcb, "xcp.regs");
	uint64_t lowest = 0;

	if (!registers.type || registers.type->kind != HT_DATA_ARRAY)
		return ht_object_value(walker, registers);
	// 10.3 keeps them in the control block. The lowest that points into the stack is safe.
	for (uint64_t i = 0; i < HT_MIN(registers.type->count, MOST_WORDS); i++) {
		uint64_t value = ht_object_value(walker, ht_object_element(walker, registers, i));
		if (ht_range_has(stack, value) && (!lowest || value < lowest))
			lowest = value;
	}
	return lowest;
}

static void add_task(struct ht_walker *walker, struct ht_object tcb, bool running)
{
	uint64_t start = ht_object_get(walker, tcb, "stack_alloc_ptr");
	uint64_t floor = ht_object_get(walker, tcb, "stack_base_ptr");
	uint64_t end = floor + ht_object_get(walker, tcb, "adj_stack_size");
	struct ht_walk_task task = {
		.pid = (int32_t)ht_object_get(walker, tcb, "pid"),
		.name = ht_object_text(walker, ht_object_member(walker, tcb, "name")),
		.control_block = tcb.address,
		.running = running,
	};

	if (start && start <= floor && floor < end && end - start <= MOST_STACK_BYTES)
		task.stack = (struct ht_range){ start, end };
	ht_walker_add_task(walker, task, floor,
			   saved_stack_pointer(walker, tcb, (struct ht_range){ floor, end }));
}

/** It is all dead, unless the registers are unknown or a stack pointer lies in it. */
static void add_interrupt_stack(struct ht_walker *walker)
{
	struct ht_walk_task task = {
		.pid = HT_PID_UNKNOWN,
		.name = "interrupts",
		.stack = { ht_walker_symbol(walker, "g_intstackalloc").start,
			   ht_walker_symbol(walker, "g_intstacktop").start },
		.running = walker->input->stack_pointer_count == 0,
	};

	if (task.stack.start && task.stack.start < task.stack.end)
		ht_walker_add_task(walker, task, task.stack.start, task.stack.end);
}

void ht_nuttx_list_tasks(struct ht_walker *walker)
{
	struct ht_object table = ht_object_global(walker, "g_pidhash");
	uint64_t count = ht_object_value(walker, ht_object_global(walker, "g_npidhash"));
	uint64_t first_ready =
		ht_object_get(walker, ht_object_global(walker, "g_readytorun"), "head");
	struct ht_range running = ht_walker_symbol(walker, "g_running_tasks");
	struct ht_range assigned = ht_walker_symbol(walker, "g_assignedtasks");

	walker->has_scheduler = true;
	for (uint64_t i = 0; i < HT_MIN(count, HT_MOST_TASKS); i++) {
		struct ht_object tcb =
			ht_object_element(walker, ht_object_element(walker, table, i), 0);
		if (!tcb.type)
			continue;
		ht_walker_need(walker, (struct ht_range){ tcb.address,
							  tcb.address + tcb.type->size_bytes });
		if (ht_walker_holds(walker, tcb.address))
			add_task(walker, tcb,
				 tcb.address == first_ready ||
					 has_word(walker, running, tcb.address) ||
					 has_word(walker, assigned, tcb.address));
	}
	add_interrupt_stack(walker);
}
