/* Works out which memory outside the heaps is in use: sections and stacks, less what is dead. */
#include <string.h>

#include "heaptally/program/elf/parts.h"
#include "inspect/steps.h"

/** With no sign of where the main stack ends, this much above its pointer is taken for it. */
enum { MOST_MAIN_STACK_BYTES = 1 << 20 };

/** Whether a section that is marked writable only holds what the linker put there, in flash. */
static bool is_linker_table(const char *name)
{
	const char *prefixes = ".init .preinit .fini .ctors .dtors .eh_frame .got .jcr";

	for (char prefix[64]; ht_next_name(&prefixes, prefix);) {
		if (strncmp(name, prefix, strlen(prefix)) == 0)
			return true;
	}
	return false;
}

void ht_walker_read_sections(struct ht_walker *walker)
{
	ht_vector_for_each(image, &walker->input->program->images) {
		for (struct ht_section section = { 0 };
		     ht_section_next(image->elf->handle, &section);) {
			uint64_t start = section.header.sh_addr + image->offset;
			uint64_t flags = section.header.sh_flags;
			if (!(flags & SHF_ALLOC))
				continue;
			if (flags & SHF_WRITE && !is_linker_table(section.name)) {
				struct ht_range range = { start, start + section.header.sh_size };
				ht_walker_add_range(walker, &walker->walk->roots, range);
				continue;
			}
			struct ht_cursor bytes = ht_section_bytes(&section, image->elf->big_endian);
			struct ht_memory_range constant = { start, bytes.left, bytes.next };
			if (bytes.left)
				ht_walker_fail(walker,
					       ht_vector_push(&walker->constants, constant));
		}
	}
	ht_vector_sort(&walker->constants, ht_compare_uint64);
}

void ht_ranges_merge(struct ht_ranges *ranges)
{
	size_t kept = 0;

	ht_vector_sort(ranges, ht_compare_uint64);
	ht_vector_for_each(range, ranges) {
		if (kept && range->start <= ranges->items[kept - 1].end)
			ranges->items[kept - 1].end =
				HT_MAX(ranges->items[kept - 1].end, range->end);
		else
			ranges->items[kept++] = *range;
	}
	ranges->count = kept;
}

static void subtract(struct ht_walker *walker, struct ht_ranges *ranges, struct ht_ranges *holes)
{
	ht_cleanup_free struct ht_ranges left = { 0 };
	size_t next = 0;

	ht_ranges_merge(ranges);
	ht_ranges_merge(holes);
	ht_vector_for_each(range, ranges) {
		for (; next < holes->count && holes->items[next].start < range->end; next++) {
			struct ht_range hole = holes->items[next];
			ht_walker_add_range(walker, &left,
					    (struct ht_range){ range->start, hole.start });
			range->start = HT_MAX(range->start, hole.end);
			if (hole.end > range->end)
				break;
		}
		ht_walker_add_range(walker, &left, *range);
	}
	HT_SWAP(*ranges, left);
}

void ht_walker_add_task(struct ht_walker *walker, struct ht_walk_task task, uint64_t floor,
			uint64_t saved)
{
	const struct ht_inspect_input *input = walker->input;
	uint64_t live = task.running || saved < floor || saved > task.stack.end ? 0 : saved;

	for (size_t i = 0; i < input->stack_pointer_count; i++) {
		uint64_t pointer = input->stack_pointers[i];
		if (pointer > floor && pointer < task.stack.end + task.running)
			live = live ? HT_MIN(live, pointer) : pointer;
	}
	const struct ht_cpu *cpu = ht_cpu_of_machine(input->program->images.items[0].elf->machine);
	if (live < task.stack.end)
		live -= HT_MIN(live, cpu->red_zone_bytes);
	if (live > floor && floor >= task.stack.start)
		task.dead = (struct ht_range){ floor, live };
	if (walker->walk->tasks.count < HT_MOST_TASKS)
		ht_walker_fail(walker, ht_vector_push(&walker->walk->tasks, task));
}

/** The stack pointer that lies in no task's stack; 0 if there is none. */
static uint64_t stray_stack_pointer(const struct ht_walker *walker)
{
	uint64_t pointer =
		walker->input->stack_pointer_count ? walker->input->stack_pointers[0] : 0;

	ht_vector_for_each(task, &walker->walk->tasks) {
		if (pointer >= task->stack.start && pointer <= task->stack.end)
			return 0;
	}
	return pointer;
}

/** From the linker script, or else from the first word of a Cortex-M's vector table; else 0. */
static uint64_t initial_stack_pointer(struct ht_walker *walker)
{
	const struct ht_elf *elf = walker->input->program->images.items[0].elf;
	const char *names = "_estack __StackTop __stack __stack_top _stack_top __stack_end__";
	uint64_t top = ht_walker_any_symbol(walker, names).start;
	uint64_t lowest = UINT64_MAX;

	if (top || elf->arm_profile != 'M')
		return top;
	ht_vector_for_each(constant, &walker->constants)
		lowest = HT_MIN(lowest, constant->address);
	// The reset vector, a Thumb address, comes second.
	uint64_t reset = walker->constants.count ? ht_walker_word(walker, lowest + 4) : 0;
	return reset & 1 && ht_elf_find_code(elf, reset) ? ht_walker_word(walker, lowest) : 0;
}

/** The highest end of a section or heap that is at most @p address; or 0. */
static uint64_t data_end_below(const struct ht_walk *walk, uint64_t address)
{
	const struct ht_ranges *lists[] = { &walk->roots, &walk->owned };
	uint64_t end = 0;

	for (size_t i = 0; i < HT_COUNT_OF(lists); i++) {
		ht_vector_for_each(range, lists[i])
			end = range->end <= address ? HT_MAX(end, range->end) : end;
	}
	return end;
}

/** Where the memory that holds @p address ends, at most @p most bytes on. */
static uint64_t held_end(const struct ht_walker *walker, uint64_t address, uint64_t most)
{
	uint64_t size = 0;

	while (size < most && ht_walker_holds(walker, address + size))
		size += HT_MIN(ht_memory_at(walker->input->memory, address + size).size_bytes,
			       most);
	return address + HT_MIN(size, most);
}

void ht_walker_add_main_stack(struct ht_walker *walker)
{
	uint64_t pointer = stray_stack_pointer(walker);
	struct ht_walk_task task = { HT_PID_UNKNOWN, "main", .running = true };

	// With a scheduler, the main stack is the interrupts'. A task may also have overrun its
	// own.
	if (walker->has_scheduler && (!pointer || ht_walker_chunk_at(walker, pointer)))
		return;
	uint64_t top = initial_stack_pointer(walker);
	task.stack = ht_walker_symbol_at(walker, (pointer ?: top) - 1);
	if (!task.stack.start) {
		uint64_t low = pointer ?: data_end_below(walker->walk, top ? top - 1 : UINT64_MAX);
		if (top < low || (pointer && top - low > MOST_MAIN_STACK_BYTES))
			top = held_end(walker, low, MOST_MAIN_STACK_BYTES);
		// Without a stack pointer, what lies between the heap and the top is all in doubt.
		task.stack =
			(struct ht_range){ HT_MAX(low, top - HT_MIN(top, MOST_MAIN_STACK_BYTES)),
					   top };
	}
	ht_walker_add_task(walker, task, task.stack.start, 0);
}

void ht_walker_find_nested(struct ht_walker *walker, struct ht_ranges *ret)
{
	struct ht_walk *walk = walker->walk;
	ht_cleanup_free struct ht_ranges inner = { 0 };

	// The chunks are still in order of heap, and by address in each.
	for (size_t end = 0; walk->heaps.count > 1 && end < walk->chunks.count;) {
		walker->first_chunk = end;
		while (end < walk->chunks.count &&
		       walk->chunks.items[end].heap == walk->chunks.items[walker->first_chunk].heap)
			end++;
		walker->sorted_end = end;
		ht_vector_for_each(range, &walk->owned) {
			struct ht_chunk *host = ht_walker_chunk_at(walker, range->start);
			if (!host || range->start < host->payload ||
			    range->end > host->payload + host->usable_bytes ||
			    (host->state != HT_CHUNK_LIVE && host->state != HT_CHUNK_BACKING))
				continue;
			host->state = HT_CHUNK_BACKING;
			ht_walker_add_range(walker, &inner, *range);
			ht_walker_add_range(
				walker, ret,
				(struct ht_range){ host->payload,
						   host->payload + host->usable_bytes });
		}
	}
	subtract(walker, ret, &inner);
	walker->first_chunk = 0;
	walker->sorted_end = walk->heaps.count > 1 ? 0 : walker->sorted_end;
	ht_walker_sort(walker);
}

void ht_walker_finish_roots(struct ht_walker *walker, const struct ht_ranges *more)
{
	struct ht_walk *walk = walker->walk;
	ht_cleanup_free struct ht_ranges dead = { 0 };

	ht_vector_for_each(task, &walk->tasks) {
		ht_walker_add_range(walker, &walk->roots, task->stack);
		ht_walker_add_range(walker, &dead, task->dead);
	}
	subtract(walker, &walk->roots, &walk->owned);
	ht_vector_for_each(range, more)
		ht_walker_add_range(walker, &walk->roots, *range);
	subtract(walker, &walk->roots, &dead);

	ht_vector_for_each(root, &walk->roots)
		ht_walker_need(walker, *root);
	ht_vector_for_each(chunk, &walk->chunks) {
		if (chunk->state == HT_CHUNK_LIVE)
			ht_walker_need(walker,
				       (struct ht_range){ chunk->payload,
							  chunk->payload + chunk->usable_bytes });
	}
	subtract(walker, &walk->missing, &dead);
}
