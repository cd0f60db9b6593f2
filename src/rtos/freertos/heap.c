/*
 * FreeRTOS's heap_4, and heap_5, which is the same in several regions. A header is {next free
 * block, size}, padded to the port's alignment. A used block has the top bit of its size set, and
 * no link. A header of size 0 ends each region.
 */
#include "rtos/freertos/heap.h"

#include <inttypes.h>

enum {
	MOST_SAMPLES = 4096,
	/** A preempted task's registers and innermost frames lie within this much of its stack. */
	MOST_FRAME_BYTES = 512,
};

struct layout {
	uint64_t alignment;
	uint64_t header_bytes;
	/** What the links are XORed with; 0 without configENABLE_HEAP_PROTECTOR. */
	uint64_t canary;
	uint64_t first_free;
	uint64_t end;
	/** The last block that the free list leads to: pxEnd, unless a link is damaged. */
	uint64_t last_listed;
};

static bool decode(struct ht_walker *walker, const void *context, struct ht_header *header)
{
	const struct layout *layout = context;
	struct ht_chunk *chunk = &header->chunk;
	uint64_t used_bit = UINT64_C(1) << (8 * walker->word - 1);
	uint64_t link = ht_walker_word(walker, chunk->address);
	uint64_t size = ht_walker_word(walker, chunk->address + walker->word);

	chunk->size_bytes = size & ~used_bit;
	chunk->payload = chunk->address + layout->header_bytes;
	chunk->usable_bytes = chunk->size_bytes - layout->header_bytes;
	chunk->state = size & used_bit ? HT_CHUNK_LIVE : HT_CHUNK_FREE;
	bool unlinked = link == 0 || link == layout->canary;
	// vPortFree() clears the bit before it locks the heap: see judge_unlisted().
	if (!(size & used_bit) && unlinked && chunk->address != layout->last_listed)
		chunk->state = HT_CHUNK_DELAYED;
	// The free list is in order of address.
	if (chunk->state == HT_CHUNK_FREE)
		return (link ^ layout->canary) >= chunk->address &&
		       (link ^ layout->canary) <= layout->end;
	return unlinked;
}

static uint64_t find_last_listed(const struct ht_walker *walker, const struct layout *layout)
{
	uint64_t node = layout->first_free;
	uint64_t link = 0;

	while (node < layout->end &&
	       ht_memory_number(walker->input->memory, node, walker->word, &link) &&
	       (link ^ layout->canary) > node && (link ^ layout->canary) <= layout->end)
		node = link ^ layout->canary;
	return node;
}

/** The port's alignment is in no type: it is the usual one, unless a free block shows less. */
static void read_layout(struct ht_walker *walker, struct layout *ret)
{
	uint16_t machine = walker->input->program->images.items[0].elf->machine;
	struct ht_range stated = ht_walker_symbol(walker, "xHeapStructSize");

	ret->canary = ht_walker_own_word(walker, "xHeapCanary");
	ret->first_free = ht_walker_own_word(walker, "xStart") ^ ret->canary;
	ret->end = ht_walker_own_word(walker, "pxEnd");
	ret->last_listed = find_last_listed(walker, ret);
	ret->alignment = machine == EM_RISCV || machine == EM_AARCH64 ? 16 : 8;
	while (ret->alignment > walker->word && (ret->end | ret->first_free) % ret->alignment)
		ret->alignment /= 2;
	ret->header_bytes = ht_align_up(2 * (uint64_t)walker->word, ret->alignment);
	uint64_t size = stated.start ? ht_walker_word(walker, stated.start) : 0;
	if (size >= 2 * (uint64_t)walker->word && size <= 64 && __builtin_popcountll(size) == 1) {
		ret->header_bytes = size;
		ret->alignment =
			size > 2 * (uint64_t)walker->word ? size : HT_MIN(ret->alignment, size);
	}
}

static uint64_t marker_of(const struct layout *layout, struct ht_range region)
{
	return (region.end - layout->header_bytes) & ~(layout->alignment - 1);
}

static void add_region(struct ht_walker *walker, const struct layout *layout,
		       struct ht_range region)
{
	uint64_t marker = marker_of(layout, region);
	struct ht_chain chain = {
		.range = { ht_align_up(region.start, layout->alignment),
			   ht_range_has(region, layout->end) ? layout->end : marker },
		.alignment = layout->alignment,
		.smallest_bytes = layout->header_bytes,
		.size_offset = walker->word,
		.decode = decode,
		.layout = layout,
	};
	struct ht_chunk guard = { chain.range.end, layout->header_bytes,
				  chain.range.end + layout->header_bytes, .flags = HT_BLOCK_GUARD,
				  .state = HT_CHUNK_INTERNAL };

	if (region.end < region.start + 2 * layout->header_bytes || region.end > INT64_MAX / 2)
		return;
	ht_walker_own(walker, region);
	ht_walker_add_chain(walker, &chain);
	ht_walker_add_chunk(walker, guard, NULL);
	ht_walker_sort(walker);
}

static struct ht_error *walk_regions(struct ht_walker *walker, const struct layout *layout,
				     const struct ht_range *regions, size_t count)
{
	struct ht_chunk_list list = {
		.name = "the free list",
		.first = layout->first_free,
		.end = layout->end,
		.key = layout->canary,
		.from = HT_CHUNK_FREE,
		.to = HT_CHUNK_FREE,
	};
	bool has_end = false;

	for (size_t i = 0; i < count; i++)
		has_end |= ht_range_has(regions[i], layout->end);
	if (!has_end)
		return ht_walker_contradiction(walker, "pxEnd, 0x%" PRIx64 ", is outside the heap",
					       layout->end);
	HT_TRY(ht_walker_add_heap(walker, "FreeRTOS"));
	// The allocator suspends the scheduler while it works.
	walker->walk->busy |=
		ht_object_value(walker, ht_object_global(walker, "uxSchedulerSuspended")) != 0;
	for (size_t i = 0; i < HT_MIN(count, HT_MOST_REGIONS); i++)
		add_region(walker, layout, regions[i]);
	ht_walker_follow(walker, &list);
	ht_walker_check_listed(walker);
	ht_walker_check_counter(walker, ht_walker_symbol(walker, "xFreeBytesRemaining"),
				"xFreeBytesRemaining", ht_walker_sum(walker, HT_CHUNK_FREE).weight,
				true);
	return NULL;
}

static struct ht_error *walk_heap_4(struct ht_walker *walker)
{
	struct ht_range region = walker->input->region_count ? walker->input->regions[0] :
							       ht_walker_symbol(walker, "ucHeap");
	struct layout layout;

	read_layout(walker, &layout);
	return layout.end ? walk_regions(walker, &layout, &region, 1) : NULL;
}

/** The program's table for vPortDefineHeapRegions(), if it is a global that has pxEnd. */
static size_t find_table(struct ht_walker *walker, uint64_t end, struct ht_range *ret)
{
	const struct ht_data_type *entry = ht_types_find(walker->types, "HeapRegion");

	for (size_t i = 0; entry && i < ht_types_variable_count(walker->types); i++) {
		const struct ht_variable *variable = ht_types_variable(walker->types, i);
		struct ht_object table = { variable->address,
					   ht_variable_type(walker->types, variable) };
		size_t count = 0;
		if (table.type->kind != HT_DATA_ARRAY ||
		    ht_type_target(walker->types, table.type) != entry)
			continue;
		for (; count < HT_MIN(table.type->count, HT_MOST_REGIONS); count++) {
			struct ht_object row = ht_object_element(walker, table, count);
			ret[count].start = ht_object_get(walker, row, "pucStartAddress");
			ret[count].end =
				ret[count].start + ht_object_get(walker, row, "xSizeInBytes");
			if (ret[count].start == ret[count].end)
				break;
		}
		if (count && ht_range_has(ret[count - 1], end))
			return count;
	}
	return 0;
}

/** Reads {start, size} from the ELF, and not from a live target's flash. */
static struct ht_range read_row(const struct ht_walker *walker, struct ht_memory_range constants,
				uint64_t address)
{
	struct ht_memory memory = { &constants, 1, walker->input->memory->big_endian };
	uint64_t start = 0;
	uint64_t size = 0;

	ht_memory_number(&memory, address, walker->word, &start);
	ht_memory_number(&memory, address + walker->word, walker->word, &size);
	return (struct ht_range){ start, start + size };
}

/** Whether the program wrote the end marker of @p region, which then is one of the heap's. */
static bool has_marker(struct ht_walker *walker, const struct layout *layout,
		       struct ht_range region)
{
	uint64_t marker = marker_of(layout, region);
	uint64_t size = 0;

	return region.start < marker && marker <= layout->end &&
	       ht_memory_number(walker->input->memory, marker + walker->word, walker->word,
				&size) &&
	       size == 0;
}

/** A table that is a local variable is copied from the constants. Its last region has pxEnd. */
static size_t find_initializer(struct ht_walker *walker, const struct layout *layout,
			       struct ht_memory_range constants, struct ht_range *ret)
{
	uint64_t step = 2 * (uint64_t)walker->word;
	uint64_t row = ht_align_up(constants.address, walker->word);
	size_t count = 1;

	for (;; row += walker->word) {
		if (row + step > constants.address + constants.size_bytes)
			return 0;
		ret[0] = read_row(walker, constants, row);
		if (marker_of(layout, ret[0]) == layout->end && has_marker(walker, layout, ret[0]))
			break;
	}
	for (; count < HT_MOST_REGIONS && row >= constants.address + step; count++) {
		row -= step;
		ret[count] = read_row(walker, constants, row);
		if (ret[count].end > ret[count - 1].start ||
		    !has_marker(walker, layout, ret[count]))
			break;
	}
	return count;
}

/** Regions are often arrays, which the free list leads to. A full one is not found that way. */
static size_t find_arrays(struct ht_walker *walker, const struct layout *layout,
			  struct ht_range *ret)
{
	uint64_t node = layout->first_free;
	size_t count = 0;

	for (unsigned i = 0; i < MOST_SAMPLES && count < HT_MOST_REGIONS; i++) {
		struct ht_range array = ht_walker_symbol_at(walker, node);
		if (!array.start)
			return 0;
		if (count == 0 || array.start > ret[count - 1].start)
			ret[count++] = array;
		if (node == layout->end)
			return count;
		node = ht_walker_word(walker, node) ^ layout->canary;
	}
	return 0;
}

static uint64_t count_unfreed(const struct ht_walker *walker)
{
	return ht_walker_sum(walker, HT_CHUNK_LIVE).count +
	       ht_walker_sum(walker, HT_CHUNK_DELAYED).count;
}

static struct ht_error *walk_heap_5(struct ht_walker *walker)
{
	const struct ht_inspect_input *input = walker->input;
	struct ht_range regions[HT_MOST_REGIONS];
	struct layout layout;

	read_layout(walker, &layout);
	if (!layout.end)
		return NULL;
	size_t count = input->region_count ? 0 : find_table(walker, layout.end, regions);
	if (count)
		return walk_regions(walker, &layout, regions, count);

	// Regions from elsewhere than the program's table may be too few, or start too late.
	count = input->region_count;
	ht_vector_for_each(constants, &walker->constants)
		count = count ?: find_initializer(walker, &layout, *constants, regions);
	bool from_table = count != 0;
	count = count ?: find_arrays(walker, &layout, regions);
	if (count)
		HT_TRY(walk_regions(walker, &layout, input->region_count ? input->regions : regions,
				    count));
	uint64_t used = ht_walker_own_word(walker, "xNumberOfSuccessfulAllocations") -
			ht_walker_own_word(walker, "xNumberOfSuccessfulFrees");
	bool agrees = count && (!used || used == count_unfreed(walker));
	// A halt inside the allocator may fall between a block and its count.
	bool may_differ = input->region_count || (count && walker->walk->busy);
	if (may_differ && !agrees && ht_walker_is_whole(walker)) {
		ht_walker_heap(walker)->has_gaps = true;
		ht_walker_heap(walker)->doubt =
			"heap_5 counts more blocks than its known regions hold";
	}
	if (may_differ || (count && (ht_walker_is_whole(walker) ? agrees : from_table)))
		return NULL;
	return ht_error_input("heap_5 keeps no table of its regions, and the ELF shows none; give "
			      "each with --region ADDRESS+SIZE");
}

static bool leads_to(const struct ht_chunk *chunk, uint64_t word)
{
	return word == chunk->address || word == chunk->payload;
}

/** Whether a register, or the live part of some task's stack, points to @p chunk. */
static bool is_in_hand(struct ht_walker *walker, const struct ht_chunk *chunk)
{
	const struct ht_inspect_input *input = walker->input;
	uint64_t value = 0;

	for (size_t i = 0; i < input->register_count; i++) {
		if (leads_to(chunk, input->registers[i]))
			return true;
	}
	ht_vector_for_each(task, &walker->walk->tasks) {
		uint64_t start = HT_MAX(task->stack.start, task->dead.end);
		uint64_t end = HT_MIN(task->stack.end, start + MOST_FRAME_BYTES);
		for (uint64_t word = start; word < end; word += walker->word) {
			if (ht_memory_number(input->memory, word, walker->word, &value) &&
			    leads_to(chunk, value))
				return true;
		}
	}
	return false;
}

/**
 * A block that is marked free and on no list is either damaged, or in the hands of a task that was
 * preempted in vPortFree(). Without registers, one such block may be the running task's.
 */
static void judge_unlisted(struct ht_walker *walker)
{
	struct ht_walk *walk = walker->walk;
	size_t unexplained = 0;
	size_t count = 0;

	// A walk past damage may have met old headers, which look the same.
	if (walk->problems.count)
		return;
	ht_vector_for_each(chunk, &walk->chunks) {
		if (chunk->state != HT_CHUNK_DELAYED || count == HT_MOST_PROBLEMS)
			continue;
		count++;
		unexplained += !is_in_hand(walker, chunk);
		ht_walker_report(
			walker, HT_PROBLEM_INCONSISTENT, chunk->address + walker->word, chunk,
			"it is marked free but is on no list, so either a task is freeing it, "
			"or a write before its start cleared the mark");
	}
	walk->busy |= count && unexplained <= (walker->input->register_count == 0);
}

const struct ht_allocator *const ht_freertos_allocators[] = {
	&(const struct ht_allocator){ "heap_4", "xStart pxEnd ucHeap", .walk = walk_heap_4,
				      .most_given_regions = 1 },
	&(const struct ht_allocator){ "heap_5", "xStart pxEnd !ucHeap", .walk = walk_heap_5,
				      .most_given_regions = HT_MOST_REGIONS },
	&(const struct ht_allocator){ "FreeRTOS heap_1", "xNextFreeByte" },
	&(const struct ht_allocator){ "FreeRTOS heap_2", "xStart xEnd ucHeap" },
	// The tasks are the same on any heap: heap_3 is the C library's.
	&(const struct ht_allocator){ .variables = "pxReadyTasksLists",
				      .list_tasks = ht_freertos_list_tasks },
	&(const struct ht_allocator){ .variables = "xStart pxEnd", .list_tasks = judge_unlisted },
	NULL,
};
