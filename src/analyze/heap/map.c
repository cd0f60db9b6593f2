#include "heaptally/analyze/heap/frag.h"

enum {
	/** More marks than this would hide the blocks. */
	MOST_MARKED_PER_HEAP = 100,
	/** An allocator's own words between two blocks are no hole. */
	WIDEST_SEAM_BYTES = 16,
	/** A wider hole starts a new region. */
	WIDEST_HOLE_BYTES = 1 << 20,
};

/** Keeps every offset exact in a page's floating-point numbers. */
static const uint64_t largest_span_bytes = UINT64_C(1) << 40;

void ht_heap_map_deinit(struct ht_heap_map *map)
{
	ht_vector_deinit(&map->spans);
	ht_vector_deinit(&map->regions);
}

static int compare_places(const void *left, const void *right)
{
	const struct ht_block *a = &((const struct ht_map_span *)left)->block;
	const struct ht_block *b = &((const struct ht_map_span *)right)->block;

	if (a->heap != b->heap)
		return HT_COMPARE(a->heap, b->heap);
	if (a->address != b->address)
		return HT_COMPARE(a->address, b->address);
	// A pool's backing comes before the blocks that are drawn over it.
	return HT_COMPARE(b->size_bytes, a->size_bytes);
}

static int compare_spans(const void *left, const void *right)
{
	const struct ht_map_span *a = left;
	const struct ht_map_span *b = right;
	int order = compare_places(a, b);

	if (!order)
		order = HT_COMPARE(a->free, b->free);
	if (!order)
		order = HT_COMPARE(a->block.pid, b->block.pid);
	return order ? order : HT_COMPARE(a->block.stack, b->block.stack);
}

static struct ht_error *add_span(struct ht_heap_map *map, struct ht_map_span span)
{
	const struct ht_block *block = &span.block;

	if (block->size_bytes > HT_MIN(largest_span_bytes, UINT64_MAX - block->address))
		return NULL;
	return ht_vector_push(&map->spans, span);
}

static struct ht_error *add_blocks(struct ht_heap_map *map, struct ht_stacks *stacks,
				   const struct ht_wrappers *wrappers)
{
	// One more than the site's place, for each stack whose site was found.
	ht_cleanup_free uint32_t *sites = ht_new_array(uint32_t, ht_stacks_count(stacks));

	if (!sites)
		return &ht_out_of_memory;
	ht_vector_for_each(block, &map->snapshot->blocks)
		HT_TRY(ht_stacks_want(stacks, block->stack));
	HT_TRY(ht_stacks_name(stacks));

	ht_vector_for_each(block, &map->snapshot->blocks) {
		uint32_t *site = &sites[block->stack];
		if (!(block->flags & HT_BLOCK_HAS_ADDRESS) || block->flags & HT_BLOCK_CORRUPT)
			continue;
		if (!*site)
			*site = 1 + ht_site_find(stacks, wrappers, block->stack).frame_index;
		HT_TRY(add_span(map, (struct ht_map_span){ *block, .site_frame = *site - 1 }));
	}
	ht_vector_sort(&map->spans, compare_spans);
	return NULL;
}

/** The first @p block_count spans are the used blocks, sorted. */
static struct ht_error *add_free_space(struct ht_heap_map *map, size_t block_count,
				       const struct ht_snapshot *free, uint16_t heap)
{
	ht_scoped(ht_free_space) space = { 0 };

	HT_TRY(ht_free_space_find(free, map->snapshot, heap, &space));
	for (uint32_t i = 0; i < space.pins.count && i < MOST_MARKED_PER_HEAP; i++) {
		struct ht_map_span key = { space.pins.items[i].block };
		struct ht_map_span *span =
			bsearch(&key, map->spans.items, block_count, sizeof(key), compare_places);
		if (span) {
			span->splits_bytes = space.pins.items[i].joined_bytes;
			span->split_rank = i;
		}
	}
	ht_vector_for_each(run, &space.runs) {
		struct ht_block extent = { run->address, run->size_bytes, .heap = heap };
		HT_TRY(add_span(map, (struct ht_map_span){ extent, .free = true }));
	}
	return NULL;
}

static bool starts_region(const struct ht_map_span *span, uint64_t hole_bytes)
{
	const struct ht_block *before = &span[-1].block;
	bool between_guards = before->flags & span->block.flags & HT_BLOCK_GUARD;

	return before->heap != span->block.heap ||
	       hole_bytes > (between_guards ? WIDEST_SEAM_BYTES : WIDEST_HOLE_BYTES);
}

static struct ht_error *find_regions(struct ht_heap_map *map, const struct ht_dump *dump)
{
	struct ht_map_region *region = NULL;

	for (size_t i = 0; i < map->spans.count; i++) {
		const struct ht_block *block = &map->spans.items[i].block;
		uint64_t end = region ? region->address + region->size_bytes : 0;
		uint64_t hole_bytes = block->address > end ? block->address - end : 0;

		if (!region || starts_region(&map->spans.items[i], hole_bytes)) {
			struct ht_map_region next = { dump->heaps[block->heap].name, block->address,
						      .first_span = i };
			HT_TRY(ht_vector_push(&map->regions, next));
			region = &map->regions.items[map->regions.count - 1];
		} else {
			region->has_holes |= hole_bytes > WIDEST_SEAM_BYTES;
		}
		region->size_bytes = HT_MAX(region->size_bytes,
					    block->address - region->address + block->size_bytes);
		region->span_count++;
	}
	return NULL;
}

struct ht_error *ht_map_lay_out(const struct ht_snapshot *used, const struct ht_snapshot *free,
				struct ht_stacks *stacks, const struct ht_wrappers *wrappers,
				struct ht_heap_map *ret)
{
	if (!used)
		return NULL;
	const struct ht_dump *dump = &used->dump;
	ret->snapshot = used;
	ret->stacks = stacks;
	HT_TRY(add_blocks(ret, stacks, wrappers));

	size_t block_count = ret->spans.count;
	for (size_t heap = 0; dump->whole && block_count && heap < dump->heap_count; heap++)
		HT_TRY(add_free_space(ret, block_count, free, (uint16_t)heap));
	ht_vector_sort(&ret->spans, compare_spans);
	return find_regions(ret, dump);
}
