/*
 * The pools that serve a NuttX heap's small blocks, from 12.1 on. A pool grows by slabs, which are
 * blocks of the heap and aligned to their size:
 *
 *     index in the dictionary | payload, [owner] | payload, [owner] | ... | link to the next slab
 */
#include <inttypes.h>

#include "rtos/nuttx/heap.h"

enum { MOST_POOLS = 1024, MOST_ALIGNMENT = 256, MOST_SLAB_BYTES = 1 << 24 };

/** One marks a free block and the other a used one; 12.11 swapped them. */
static const uint64_t magics[] = { 0x55555555, 0xaaaaaaaa };

struct pools {
	struct ht_object first;
	uint64_t count;
	uint64_t slab_bytes;
	/** What comes before a slab's first block. */
	uint64_t head_bytes;
	uint64_t alignment;
	struct ht_owner_layout owner;
	struct ht_member magic;
};

static uint64_t stride_of(struct ht_walker *walker, const struct pools *pools,
			  struct ht_object pool)
{
	uint64_t size = HT_MIN(ht_object_get(walker, pool, "blocksize"), pools->slab_bytes);

	if (pools->owner.trailer_bytes)
		size = ht_align_up(size + pools->owner.trailer_bytes, pools->alignment);
	return HT_MAX(size, walker->word);
}

static uint64_t first_block(const struct pools *pools, uint64_t slab_link)
{
	return (slab_link & ~(pools->slab_bytes - 1)) + pools->head_bytes;
}

/** The alignment is in no type, but only the right one fills each pool's first slab exactly. */
static bool fills_slabs(struct ht_walker *walker, const struct pools *pools)
{
	for (uint64_t i = 0; i < pools->count; i++) {
		struct ht_object pool = ht_object_element(walker, pools->first, i);
		uint64_t link = ht_object_get(walker, pool, "equeue.head");
		if (link && (link - first_block(pools, link)) % stride_of(walker, pools, pool))
			return false;
	}
	return true;
}

/** Takes the heap's block that holds @p address away from the program. */
static struct ht_chunk *claim(struct ht_walker *walker, uint64_t address, enum ht_chunk_state state)
{
	struct ht_chunk *chunk = ht_walker_chunk_at(walker, address);

	if (chunk && (chunk->state == HT_CHUNK_LIVE || chunk->state == HT_CHUNK_INTERNAL))
		chunk->state = state;
	return chunk;
}

static void claim_tables(struct ht_walker *walker, struct ht_object multiple)
{
	struct ht_object rows = ht_object_member(walker, multiple, "dict");
	uint64_t count = HT_MIN(ht_object_get(walker, multiple, "dict_row_num"), MOST_SLAB_BYTES);
	uint64_t row = 0;

	claim(walker, multiple.address, HT_CHUNK_INTERNAL);
	claim(walker, ht_object_get(walker, multiple, "pools"), HT_CHUNK_INTERNAL);
	claim(walker, ht_object_value(walker, rows), HT_CHUNK_INTERNAL);
	for (uint64_t i = 0;
	     i < count && (row = ht_object_value(walker, ht_object_element(walker, rows, i))); i++)
		claim(walker, row, HT_CHUNK_INTERNAL);
}

/** @p seen has the slabs so far, so that a list that runs in a circle ends. */
static struct ht_error *add_slabs(struct ht_walker *walker, const struct pools *pools,
				  struct ht_object pool, struct ht_intern *seen)
{
	uint64_t stride = stride_of(walker, pools, pool);
	uint64_t usable = HT_MIN(ht_object_get(walker, pool, "blocksize"), stride);

	for (uint64_t link = ht_object_get(walker, pool, "equeue.head"); link && !walker->error;
	     link = ht_walker_word(walker, link) & walker->walk->address_mask) {
		uint64_t block = first_block(pools, link);
		const struct ht_chunk *host = claim(walker, block, HT_CHUNK_BACKING);
		size_t known = ht_intern_count(seen);
		uint32_t id = 0;

		HT_TRY(ht_intern_add(seen, &block, sizeof(block), &id));
		if (!host || id < known || block < host->payload || block > link ||
		    link - host->payload > host->usable_bytes || (link - block) % stride ||
		    !ht_walker_holds(walker, link)) {
			if (ht_walker_is_whole(walker) && (!host || ht_walker_holds(walker, link)))
				ht_walker_report(walker, HT_PROBLEM_INCONSISTENT, link, NULL,
						 "a pool's list of slabs leads to what is no slab");
			ht_walker_heap(walker)->has_gaps = true;
			break;
		}
		for (; block < link && !walker->error; block += stride) {
			struct ht_chunk chunk = { block, stride, block, usable,
						  .flags = HT_BLOCK_IN_POOL };
			ht_walker_add_chunk(walker, chunk, NULL);
		}
	}
	return NULL;
}

static void follow_queues(struct ht_walker *walker, struct ht_object pool)
{
	struct ht_chunk_list list = {
		.name = "a pool's free list",
		.first = ht_object_get(walker, pool, "queue.head"),
		.of_payloads = true,
		.from = HT_CHUNK_LIVE,
		.to = HT_CHUNK_FREE,
	};

	// The blocks of a slab that could not be walked are on it too.
	if (!ht_walker_heap(walker)->has_gaps || ht_walker_chunk_at(walker, list.first))
		ht_walker_follow(walker, &list);
}

/** Reads each used block's owner, and checks its marker; gives how many are used. */
static uint64_t read_blocks(struct ht_walker *walker, const struct pools *pools)
{
	uint64_t used = 0;

	for (size_t i = walker->first_chunk; i < walker->sorted_end; i++) {
		struct ht_chunk *chunk = &walker->walk->chunks.items[i];
		uint64_t trailer = chunk->payload + chunk->usable_bytes;
		if (!(chunk->flags & HT_BLOCK_IN_POOL))
			continue;
		if (chunk->state != HT_CHUNK_LIVE) {
			ht_walker_check_fill(walker, chunk, HT_NUTTX_FREED_FILL);
			continue;
		}
		used++;
		uint64_t magic = ht_walker_field(walker, trailer, pools->magic);
		bool hit = pools->magic.type && magic != magics[0] && magic != magics[1] &&
			   ht_walker_holds(walker, trailer);
		if (hit)
			ht_walker_report(walker, HT_PROBLEM_OVERFLOW, trailer, chunk,
					 "the marker after the block is overwritten, and reads "
					 "0x%" PRIx64,
					 magic);
		else if (pools->owner.trailer_bytes)
			ht_walker_read_owner(walker, &pools->owner, chunk);
	}
	return used;
}

static void add_blocks(struct ht_walker *walker, const struct pools *pools)
{
	ht_scoped(ht_intern) seen = { 0 };
	struct ht_object counter = { 0 };
	uint64_t stated = 0;

	for (uint64_t i = 0; i < pools->count && !walker->error; i++) {
		struct ht_error *error =
			add_slabs(walker, pools, ht_object_element(walker, pools->first, i), &seen);
		ht_walker_fail(walker, error);
	}
	ht_walker_sort(walker);
	for (uint64_t i = 0; i < pools->count; i++) {
		struct ht_object pool = ht_object_element(walker, pools->first, i);
		follow_queues(walker, pool);
		counter = ht_object_member(walker, pool, "nalloc");
		stated += ht_object_value(walker, counter);
	}
	uint64_t used = read_blocks(walker, pools);
	if (counter.type && used != stated && ht_walker_is_whole(walker))
		ht_walker_report(walker, HT_PROBLEM_INCONSISTENT, counter.address, NULL,
				 "the pools count %" PRIu64 " used blocks, but %" PRIu64
				 " are on no free list",
				 stated, used);
}

void ht_nuttx_add_pools(struct ht_walker *walker, struct ht_object multiple)
{
	const struct ht_data_type *trailer = ht_types_find(walker->types, "mempool_backtrace_s");
	struct pools pools = {
		.first = ht_object_member(walker, multiple, "pools"),
		.count = ht_object_get(walker, multiple, "npools"),
		.slab_bytes = ht_object_get(walker, multiple, "expandsize"),
		.head_bytes = ht_object_get(walker, multiple, "minpoolsize"),
		.alignment = walker->word,
		.owner = ht_nuttx_owner_layout(walker, "mempool_backtrace_s", true),
		.magic = ht_type_member(walker->types, trailer, "magic"),
	};

	if (!multiple.type)
		return;
	bool sound = pools.count <= MOST_POOLS && pools.slab_bytes <= MOST_SLAB_BYTES &&
		     __builtin_popcountll(pools.slab_bytes) == 1 &&
		     pools.head_bytes < pools.slab_bytes;
	while (sound && !fills_slabs(walker, &pools)) {
		pools.alignment *= 2;
		sound = pools.alignment <= MOST_ALIGNMENT;
	}
	if (sound) {
		claim_tables(walker, multiple);
		add_blocks(walker, &pools);
		return;
	}
	ht_walker_heap(walker)->has_gaps = true;
	if (ht_walker_holds(walker, multiple.address))
		ht_walker_report(walker, HT_PROBLEM_INCONSISTENT, multiple.address, NULL,
				 "the table of the heap's pools is overwritten");
}
