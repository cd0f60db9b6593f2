/* What is scanned: the live blocks, and as roots the globals, the stacks and the registers. */
#include <inttypes.h>

#include "heaptally/base/sorted.h"
#include "heaptally/program/naming/symbol_names.h"
#include "inspect/scan/state.h"

/** A block is a task's stack, and not just something around it, if it has no more than this beside.
 */
enum { STACK_PADDING_BYTES = 256 };

static struct ht_range overlap(struct ht_range a, struct ht_range b)
{
	return (struct ht_range){ HT_MAX(a.start, b.start), HT_MIN(a.end, b.end) };
}

static struct ht_range range_of_block(const struct ht_scan *scan, uint32_t block)
{
	const struct ht_node *node = &scan->graph->blocks.items[block];

	return (struct ht_range){ node->address, node->address + node->usable_bytes };
}

/** The block that @p address lies in, or HT_NODE_NONE. */
static uint32_t block_at(const struct ht_scan *scan, uint64_t address)
{
	uint32_t block = ht_scan_block_before(scan, address);

	return block != HT_NODE_NONE && address < range_of_block(scan, block).end ? block :
										    HT_NODE_NONE;
}

/** Adds the parts of a stack that are in use as memory: those in its block, or in the roots. */
static struct ht_error *add_stack(const struct ht_scan *scan, struct ht_range stack,
				  struct ht_ranges *ret)
{
	uint32_t block = block_at(scan, stack.start);

	if (stack.start >= stack.end)
		return NULL;
	if (block != HT_NODE_NONE)
		return ht_vector_push(ret, overlap(stack, range_of_block(scan, block)));
	ht_vector_for_each(range, &scan->walk->roots) {
		if (range->start < stack.end && stack.start < range->end)
			HT_TRY(ht_vector_push(ret, overlap(stack, *range)));
	}
	return NULL;
}

/** The first part of @p rest that is in no stack, which is taken off @p rest. May be empty. */
static struct ht_range take_outside_stacks(const struct ht_scan *scan, struct ht_range *rest)
{
	const struct ht_range *stacks = scan->stacks.items;
	size_t next = ht_count_below(stacks, scan->stacks.count, sizeof(*stacks), rest->start + 1);
	struct ht_range part = *rest;

	if (next > 0)
		part.start = HT_MAX(part.start, stacks[next - 1].end);
	if (next < scan->stacks.count)
		part.end = HT_MIN(part.end, stacks[next].start);
	rest->start = part.end;
	return part;
}

static struct ht_error *scan_outside_stacks(struct ht_scan *scan, enum ht_word_home home,
					    struct ht_range range)
{
	for (struct ht_range rest = range; rest.start < rest.end;)
		HT_TRY(ht_scan_range(scan, home, take_outside_stacks(scan, &rest), range.start));
	return NULL;
}

/** Ends a root whose edges were pushed, and whose name is the scan's text. */
static struct ht_error *end_root(struct ht_scan *scan, struct ht_root root,
				 const struct ht_data_type *type)
{
	HT_TRY(ht_scan_keep_text(scan, &root.name));
	if (ht_scan_add_type_name(scan, type))
		HT_TRY(ht_scan_keep_text(scan, &root.type));
	HT_TRY(ht_vector_push(&scan->graph->roots, root));
	HT_TRY(ht_vector_push(&scan->node_types, type));
	scan->node++;
	return ht_graph_end_node(scan->graph);
}

struct global {
	/** NULL where there is no symbol. */
	const char *name;
	struct ht_range range;
	const struct ht_data_type *type;
};

static const struct ht_variable *variable_before(const struct ht_types *types, uint64_t address)
{
	size_t next = ht_first_where(i, ht_types_variable_count(types),
				     ht_types_variable(types, i)->address > address);

	return next ? ht_types_variable(types, next - 1) : NULL;
}

/** By the debug information, or else by the symbols. */
static struct global find_global(struct ht_scan *scan, uint64_t address)
{
	const struct ht_variable *variable = variable_before(scan->types, address);
	const struct ht_data_type *type = ht_variable_type(scan->types, variable);

	if (variable && address - variable->address < type->size_bytes)
		return (struct global){ variable->name ?: "(unnamed)",
					{ variable->address, variable->address + type->size_bytes },
					type };
	ht_vector_for_each(image, &scan->input->program->images) {
		const struct ht_symbol *symbol =
			ht_elf_find_data(image->elf, address - image->offset);
		if (!symbol)
			continue;
		uint64_t start = symbol->address + image->offset;
		const char *name = ht_demangle(&scan->graph->arena, symbol->name, HT_NAMES_SHORT);
		return (struct global){ name ?: symbol->name,
					{ start, start + symbol->size_bytes } };
	}
	return (struct global){ NULL, { address, address + 1 } };
}

/** Scans a range as one, then cuts its edges into a root for each variable that has any. */
static struct ht_error *add_globals(struct ht_scan *scan, struct ht_range range)
{
	struct ht_graph *graph = scan->graph;
	size_t next = graph->edges.count;

	HT_TRY(scan_outside_stacks(scan, HT_IN_GLOBAL, range));
	for (size_t end = graph->edges.count; next < end;) {
		struct global global =
			find_global(scan, range.start + graph->edges.items[next].offset);
		do {
			struct ht_edge *edge = &graph->edges.items[next++];
			edge->offset = (uint32_t)(range.start + edge->offset - global.range.start);
			// No type can settle it.
			if (edge->member == HT_MEMBER_DOUBTFUL && !global.type)
				*edge = (struct ht_edge){ edge->to, edge->offset,
							  .interior = true };
		} while (next < end &&
			 range.start + graph->edges.items[next].offset < global.range.end);

		if (global.name)
			ht_buffer_add_text(&scan->text, global.name);
		else
			ht_buffer_printf(&scan->text, "data at 0x%" PRIx64, global.range.start);
		graph->edges.count = next;
		HT_TRY(end_root(scan,
				(struct ht_root){ global.name ? HT_ROOT_GLOBAL : HT_ROOT_OTHER,
						  .address = global.range.start,
						  .pid = HT_PID_UNKNOWN },
				global.type));
		graph->edges.count = end;
	}
	return NULL;
}

/** Adds an edge from the task at hand to a block that holds its stack or its control block. */
static struct ht_error *add_task_block(struct ht_scan *scan, uint32_t block, bool is_stack,
				       bool is_all_of_it)
{
	struct ht_task_block own = { block, ht_graph_node_count(scan->graph), is_stack };
	uint32_t member = 0;

	HT_TRY(ht_scan_member(scan, is_stack ? "(stack)" : "(control block)", &member));
	HT_TRY(ht_vector_push(&scan->graph->edges, (struct ht_edge){ block, 0, member }));
	return is_all_of_it ? ht_vector_push(&scan->task_blocks, own) : NULL;
}

static struct ht_error *add_task(struct ht_scan *scan, const struct ht_walk_task *task)
{
	ht_cleanup_free struct ht_ranges parts = { 0 };
	uint32_t stack = block_at(scan, task->stack.start);
	uint32_t control = task->control_block ? block_at(scan, task->control_block) : HT_NODE_NONE;
	struct ht_range dead =
		task->dead.start < task->dead.end ? task->dead : (struct ht_range){ 0 };

	if (control != HT_NODE_NONE)
		HT_TRY(add_task_block(scan, control, false,
				      scan->payloads[control] == task->control_block));
	if (stack != HT_NODE_NONE && task->stack.start < task->stack.end)
		HT_TRY(add_task_block(scan, stack, true,
				      scan->graph->blocks.items[stack].usable_bytes <=
					      task->stack.end - task->stack.start +
						      STACK_PADDING_BYTES));
	HT_TRY(add_stack(scan, task->stack, &parts));
	ht_vector_for_each(part, &parts) {
		struct ht_range below = overlap(*part, (struct ht_range){ 0, dead.start });
		struct ht_range above = overlap(*part, (struct ht_range){ dead.end, UINT64_MAX });
		HT_TRY(ht_scan_range(scan, HT_IN_STACK, below, task->stack.start));
		HT_TRY(ht_scan_range(scan, HT_IN_STACK, above, task->stack.start));
	}
	if (task->name || task->pid != HT_PID_UNKNOWN)
		ht_task_describe(&scan->text, (struct ht_label){ task->pid, task->name });
	else
		ht_buffer_add_text(&scan->text, "stack");
	return end_root(
		scan,
		(struct ht_root){ HT_ROOT_STACK, .address = task->stack.start, .pid = task->pid,
				  .is_task = task->control_block || task->pid != HT_PID_UNKNOWN },
		NULL);
}

static struct ht_error *add_registers(struct ht_scan *scan)
{
	for (size_t i = 0; i < scan->input->register_count; i++)
		HT_TRY(ht_scan_value(scan, HT_IN_REGISTER,
				     scan->input->registers[i] & scan->walk->address_mask, 0));
	ht_buffer_add_text(&scan->text, "the CPU's registers");
	return end_root(scan, (struct ht_root){ HT_ROOT_REGISTERS, .pid = HT_PID_UNKNOWN }, NULL);
}

/** What could not be walked may be live or free, so its pointers neither hold nor are ignored. */
static struct ht_error *add_damage(struct ht_scan *scan, const struct ht_chunk *chunk)
{
	struct ht_range range = { chunk->address, chunk->address + chunk->size_bytes };

	HT_TRY(ht_scan_range(scan, HT_IN_DAMAGE, range, range.start));
	ht_buffer_printf(&scan->text, "unreadable heap at 0x%" PRIx64, range.start);
	return end_root(
		scan,
		(struct ht_root){ HT_ROOT_OTHER, .address = range.start, .pid = HT_PID_UNKNOWN },
		NULL);
}

struct ht_error *ht_scan_nodes(struct ht_scan *scan)
{
	const struct ht_walk *walk = scan->walk;
	size_t count = scan->graph->blocks.count;

	ht_vector_for_each(task, &walk->tasks)
		HT_TRY(add_stack(scan, task->stack, &scan->stacks));
	ht_vector_sort(&scan->stacks, ht_compare_uint64);
	for (; scan->node < count; scan->node++) {
		HT_TRY(scan_outside_stacks(scan, HT_IN_BLOCK, range_of_block(scan, scan->node)));
		HT_TRY(ht_vector_push(&scan->node_types, NULL));
	}
	HT_TRY(ht_scan_flush(scan, HT_IN_BLOCK));
	ht_vector_for_each(range, &walk->roots)
		HT_TRY(add_globals(scan, *range));
	ht_vector_for_each(task, &walk->tasks)
		HT_TRY(add_task(scan, task));
	ht_vector_for_each(chunk, &walk->chunks) {
		if (chunk->state == HT_CHUNK_UNKNOWN)
			HT_TRY(add_damage(scan, chunk));
	}
	return add_registers(scan);
}
