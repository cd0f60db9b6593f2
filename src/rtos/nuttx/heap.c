/*
 * NuttX's heaps from 10.3 on: its own allocator, or TLSF. Offsets and widths come from the ELF, and
 * the release from the order of a header's members:
 *
 *     to 12.0   {[owner], size, preceding}   used: a bit of `preceding`, the top one in 10.3
 *     12.1 on   {preceding, size, [owner]}   used: bit 0 of `size`; bit 1: the one before is free
 *
 * From 12.1 on, `preceding` is the last word of the block before, unless that block is free.
 */
#include "rtos/nuttx/heap.h"

#include <inttypes.h>
#include <string.h>

#include "heaptally/program/elf/parts.h"

enum { IS_USED = 1, PREVIOUS_IS_FREE = 2, MOST_CPUS = 64, NEW_FILL = 0xaa, NO_HOLDER = 0x7ffffffe };

/** From this value of g_nx_initstate on, no task runs again. */
enum { PANIC_STATE = 7 };

struct layout {
	struct ht_member size;
	struct ht_member preceding;
	uint64_t header_bytes;
	/** To 12.0: the bit of `preceding` that marks a used chunk. Else 0. */
	uint64_t used_bit;
};

struct heap {
	struct ht_object object;
	struct ht_range regions[HT_MOST_REGIONS];
	size_t region_count;
};

struct addresses {
	HT_VECTOR_OF(uint64_t);
};

static bool decode(struct ht_walker *walker, const void *context, struct ht_header *header)
{
	const struct layout *layout = context;
	struct ht_chunk *chunk = &header->chunk;
	uint64_t size = ht_walker_field(walker, chunk->address, layout->size);
	bool used = size & IS_USED;

	chunk->payload = chunk->address + layout->header_bytes;
	if (layout->used_bit) {
		uint64_t preceding = ht_walker_field(walker, chunk->address, layout->preceding);
		used = preceding & layout->used_bit;
		header->previous_bytes = preceding & ~layout->used_bit;
		chunk->size_bytes = size;
		chunk->usable_bytes = size - layout->header_bytes;
	} else {
		header->knows_previous = true;
		header->previous_is_free = size & PREVIOUS_IS_FREE;
		if (header->previous_is_free)
			header->previous_bytes =
				ht_walker_field(walker, chunk->address, layout->preceding);
		chunk->size_bytes = size & ~(uint64_t)(IS_USED | PREVIOUS_IS_FREE);
		chunk->usable_bytes = chunk->size_bytes - layout->header_bytes +
				      layout->preceding.type->size_bytes;
	}
	chunk->state = used ? HT_CHUNK_LIVE : HT_CHUNK_FREE;
	return header->previous_bytes || !(layout->used_bit || header->previous_is_free);
}

/** Both ends of a region are used chunks without a payload. */
static void add_guard(struct ht_walker *walker, const struct layout *layout, uint64_t address)
{
	const struct ht_chunk *before = ht_walker_chunk_at(walker, address - 1);
	struct ht_header header = { .chunk.address = address };

	// A core that leaves out the unused end of the heap is as good as a whole one.
	if (ht_walker_holds(walker, address + layout->header_bytes - 1)) {
		decode(walker, layout, &header);
		if (header.chunk.size_bytes != layout->header_bytes ||
		    header.chunk.state != HT_CHUNK_LIVE)
			ht_walker_report(walker, HT_PROBLEM_OVERFLOW, address + layout->size.offset,
					 before,
					 "the guard at an end of the region is overwritten");
	}
	struct ht_chunk guard = { address, layout->header_bytes, address + layout->header_bytes,
				  .state = HT_CHUNK_INTERNAL };
	ht_walker_add_chunk(walker, guard, NULL);
}

static void follow_free_list(struct ht_walker *walker, struct ht_object heap)
{
	struct ht_object heads = ht_object_member(walker, heap, "mm_nodelist");
	const struct ht_data_type *node = ht_type_target(walker->types, heads.type);

	if (!node)
		return;
	// One list runs through all free chunks, with a head before each size class.
	struct ht_chunk_list list = {
		.name = "the free list",
		.first = heads.address,
		.next_offset = ht_type_member(walker->types, node, "flink").offset,
		.back_offset = ht_type_member(walker->types, node, "blink").offset,
		.heads = { heads.address, heads.address + heads.type->size_bytes },
		.from = HT_CHUNK_FREE,
		.to = HT_CHUNK_FREE,
	};
	ht_walker_follow(walker, &list);
	ht_walker_check_listed(walker);
}

/**
 * To 12.0, and with TLSF, a short overflow hits a pid and nothing else. It shows as a pid that was
 * not given out yet, and whose low byte goes on with the data before it.
 */
static void check_pids(struct ht_walker *walker, const struct ht_owner_layout *owner)
{
	struct ht_object last = ht_object_global(walker, "g_lastpid");
	int64_t highest = (int64_t)ht_object_value(walker, last);

	if (!last.type || !owner->pid.type || owner->pid.offset)
		return;
	for (size_t i = walker->first_chunk; i < walker->sorted_end; i++) {
		struct ht_chunk *chunk = &walker->walk->chunks.items[i];
		uint64_t record = owner->trailer_bytes ? chunk->payload + chunk->usable_bytes :
							 chunk->address;
		uint64_t low = (uint8_t)chunk->pid;
		if (chunk->pid <= highest || !low || low == NEW_FILL ||
		    ht_walker_number(walker, record - 4, 4) != low * UINT64_C(0x01010101))
			continue;
		int32_t pid = chunk->pid;
		chunk->pid = HT_PID_UNKNOWN;
		ht_walker_report(
			walker, HT_PROBLEM_OVERFLOW, record,
			owner->trailer_bytes ? chunk : ht_walker_chunk_at(walker, record - 1),
			"the pid that follows it reads %" PRId32 ", which no task has had", pid);
	}
}

static struct ht_error *add_own_regions(struct ht_walker *walker, const struct heap *heap)
{
	const struct ht_data_type *node = ht_types_find(walker->types, "mm_allocnode_s");
	struct ht_owner_layout owner = ht_nuttx_owner_layout(walker, "mm_allocnode_s", false);
	struct layout layout = { ht_type_member(walker->types, node, "size"),
				 ht_type_member(walker->types, node, "preceding"),
				 node ? node->size_bytes : 0 };
	uint64_t total = 0;

	if (!layout.size.type || !layout.preceding.type)
		return ht_error_input(
			"the ELF's struct mm_allocnode_s is not one of NuttX 10.3 on");
	for (size_t i = 0; i < heap->region_count; i++)
		total += heap->regions[i].end + layout.header_bytes - heap->regions[i].start;
	if (total != ht_object_get(walker, heap->object, "mm_heapsize"))
		return ht_walker_contradiction(walker,
					       "mm_heapsize is not the size of the regions");
	if (layout.size.offset < layout.preceding.offset) {
		uint64_t flag = ht_walker_field(walker, heap->regions[0].start, layout.preceding);
		layout.used_bit = flag == 0x8000 || flag == 0x80000000 ? flag : IS_USED;
	}
	for (size_t i = 0; i < heap->region_count; i++) {
		struct ht_range region = heap->regions[i];
		struct ht_chain chain = {
			.range = { region.start + layout.header_bytes, region.end },
			.alignment = walker->word,
			.smallest_bytes = layout.header_bytes + 2 * (uint64_t)walker->word,
			.size_offset = layout.size.offset,
			.size_is_exposed = !layout.used_bit || layout.size.offset == 0,
			.decode = decode,
			.layout = &layout,
			.owner = &owner,
		};
		ht_walker_own(walker,
			      (struct ht_range){ region.start, region.end + layout.header_bytes });
		add_guard(walker, &layout, region.start);
		ht_walker_add_chain(walker, &chain);
		add_guard(walker, &layout, region.end);
		ht_walker_sort(walker);
	}
	follow_free_list(walker, heap->object);
	check_pids(walker, &owner);
	return NULL;
}

static struct ht_error *add_tlsf_regions(struct ht_walker *walker, const struct heap *heap)
{
	struct ht_owner_layout owner = ht_nuttx_owner_layout(walker, "memdump_backtrace_s", true);
	uint64_t total = 0;

	for (size_t i = 0; i < heap->region_count; i++)
		total += heap->regions[i].end - heap->regions[i].start;
	if (total != ht_object_get(walker, heap->object, "mm_heapsize"))
		return ht_walker_contradiction(walker,
					       "mm_heapsize is not the size of the regions");
	for (size_t i = 0; i < heap->region_count; i++)
		ht_tlsf_add_pool(walker, heap->regions[i], &owner);
	ht_tlsf_check(walker, ht_object_get(walker, heap->object, "mm_tlsf"));
	check_pids(walker, &owner);
	return NULL;
}

/** Releases differ in whether mm_curused counts the guards and the heap's own struct. */
static void check_used_bytes(struct ht_walker *walker, struct ht_object heap, bool is_tlsf)
{
	struct ht_object counter = ht_object_member(walker, heap, "mm_curused");
	struct ht_amount live = ht_walker_sum(walker, HT_CHUNK_LIVE);
	uint64_t guards = ht_walker_sum(walker, HT_CHUNK_INTERNAL).weight;
	uint64_t stated = ht_object_value(walker, counter);
	uint64_t used = live.weight;

	if (!counter.type)
		return;
	if (is_tlsf)
		used -= live.count *
			(walker->word +
			 ht_nuttx_owner_layout(walker, "memdump_backtrace_s", true).trailer_bytes);
	if (stated != used)
		used += guards;
	if (stated != used)
		used += heap.type->size_bytes;
	// Until the releases that have mm_nokasan, the counter drifted in realloc() and memalign().
	bool exact = !is_tlsf && ht_object_member(walker, heap, "mm_nokasan").type;
	ht_walker_check_counter(
		walker,
		(struct ht_range){ counter.address, counter.address + counter.type->size_bytes },
		"mm_curused", used, exact);
}

/** Blocks that were freed while the heap could not be locked, or that are held back on purpose. */
static void follow_delay_lists(struct ht_walker *walker, struct ht_object heap)
{
	struct ht_object lists = ht_object_member(walker, heap, "mm_delaylist");

	for (uint64_t i = 0; lists.type && i < HT_MIN(lists.type->count, MOST_CPUS); i++) {
		struct ht_chunk_list list = {
			.name = "the list of delayed frees",
			.first = ht_object_value(walker, ht_object_element(walker, lists, i)),
			.of_payloads = true,
			.from = HT_CHUNK_LIVE,
			.to = HT_CHUNK_DELAYED,
		};
		ht_walker_follow(walker, &list);
	}
	if (!ht_object_member(walker, heap, "mm_delaycount").type || !ht_walker_is_whole(walker))
		return;
	for (size_t i = walker->first_chunk; i < walker->sorted_end; i++) {
		if (walker->walk->chunks.items[i].state == HT_CHUNK_DELAYED)
			ht_walker_check_fill(walker, &walker->walk->chunks.items[i],
					     HT_NUTTX_FREED_FILL);
	}
}

static bool is_locked(struct ht_walker *walker, struct ht_object heap)
{
	static const char *const counts[] = { "mm_lock.sem.semcount", "mm_lock.semcount",
					      "mm_semaphore.semcount" };
	struct ht_object holder = ht_object_member(walker, heap, "mm_lock.sem.val.mholder");

	if (holder.type)
		return (ht_object_value(walker, holder) & NO_HOLDER) != NO_HOLDER;
	for (size_t i = 0; i < HT_COUNT_OF(counts); i++) {
		struct ht_object count = ht_object_member(walker, heap, counts[i]);
		if (count.type)
			return (int64_t)ht_object_value(walker, count) < 1;
	}
	return false;
}

/** Whether the system is in a panic that began in the task that holds the heap's lock. */
static bool crashed_inside(struct ht_walker *walker, struct ht_object heap)
{
	struct ht_object holder = ht_object_member(walker, heap, "mm_lock.sem.val.mholder");
	struct ht_object running =
		ht_object_element(walker, ht_object_global(walker, "g_running_tasks"), 0);

	if (ht_object_value(walker, ht_object_global(walker, "g_nx_initstate")) < PANIC_STATE)
		return false;
	if (!holder.type)
		holder = ht_object_member(walker, heap, "mm_lock.holder");
	return holder.type &&
	       (ht_object_value(walker, holder) & INT32_MAX) ==
		       ht_object_get(walker, ht_object_element(walker, running, 0), "pid");
}

static struct ht_error *read_regions(struct ht_walker *walker, struct heap *heap)
{
	struct ht_object starts = ht_object_member(walker, heap->object, "mm_heapstart");
	struct ht_object ends = ht_object_member(walker, heap->object, "mm_heapend");
	struct ht_object stated = ht_object_member(walker, heap->object, "mm_nregions");
	uint64_t count = stated.type ? ht_object_value(walker, stated) : 1;

	if (!starts.type || count == 0 || count > HT_MIN(starts.type->count, HT_MOST_REGIONS))
		return ht_walker_contradiction(walker, "the heap has %" PRIu64 " regions", count);
	for (; heap->region_count < count; heap->region_count++) {
		size_t i = heap->region_count;
		struct ht_range region = {
			ht_object_value(walker, ht_object_element(walker, starts, i)),
			ht_object_value(walker, ht_object_element(walker, ends, i)),
		};
		if (region.start < walker->word || region.start % walker->word ||
		    region.end <= region.start || region.end > INT64_MAX ||
		    region.end - region.start < 4 * (uint64_t)walker->word)
			return ht_walker_contradiction(walker,
						       "a region of the heap runs from 0x%" PRIx64
						       " to 0x%" PRIx64,
						       region.start, region.end);
		heap->regions[i] = region;
	}
	return NULL;
}

static struct ht_error *walk_heap(struct ht_walker *walker, struct ht_object object)
{
	struct heap heap = { object };
	bool is_tlsf = ht_object_member(walker, object, "mm_tlsf").type != NULL;

	HT_TRY(read_regions(walker, &heap));
	HT_TRY(ht_walker_add_heap(
		walker,
		ht_object_text(walker, ht_object_member(walker, object, "mm_procfs.name"))));
	ht_walker_own(walker, (struct ht_range){ object.address,
						 object.address + object.type->size_bytes });
	HT_TRY(is_tlsf ? add_tlsf_regions(walker, &heap) : add_own_regions(walker, &heap));
	check_used_bytes(walker, object, is_tlsf);
	follow_delay_lists(walker, object);
	ht_nuttx_add_pools(
		walker, ht_object_element(walker, ht_object_member(walker, object, "mm_mpool"), 0));
	// Damage that the allocator crashed on is real, and no change that it has half made.
	bool is_damaged = walker->walk->problems.count > walker->problems_before;
	walker->walk->busy |=
		is_locked(walker, object) && !(is_damaged && crashed_inside(walker, object));
	return NULL;
}

static struct ht_error *add_address(struct addresses *heaps, uint64_t address)
{
	ht_vector_for_each(known, heaps) {
		if (*known == address)
			return NULL;
	}
	return address ? ht_vector_push(heaps, address) : NULL;
}

/** Those that procfs lists come first, in the order that `memdump` prints them. */
static struct ht_error *list_heaps(struct ht_walker *walker, const struct ht_data_type *type,
				   struct addresses *ret)
{
	struct ht_member own_entry = ht_type_member(walker->types, type, "mm_procfs");
	struct ht_object link = ht_object_global(walker, "g_procfs_meminfo");

	for (unsigned i = 0; i <= HT_MOST_HEAPS && link.type; i++) {
		struct ht_object entry = ht_object_element(walker, link, 0);
		uint64_t heap = ht_object_get(walker, entry, "heap") ?:
					ht_object_get(walker, entry, "user_data");
		// Other allocators may be listed too, with an entry that is not inside a heap.
		if (heap + own_entry.offset == entry.address)
			HT_TRY(add_address(ret, heap));
		link = ht_object_member(walker, entry, "next");
	}
	HT_TRY(add_address(ret, ht_walker_own_word(walker, "g_kmmheap")));
	return add_address(ret, ht_walker_own_word(walker, "g_mmheap"));
}

/** g_version holds the commit and the time of the build. */
static struct ht_error *compare_version(struct ht_walker *walker)
{
	struct ht_object version = ht_object_global(walker, "g_version");
	const char *running = version.type && version.type->kind == HT_DATA_ARRAY &&
					      ht_walker_holds(walker, version.address) ?
				      ht_object_text(walker, version) :
				      NULL;
	const struct ht_loaded_image *image = &walker->input->program->images.items[0];

	for (struct ht_section section = { 0 };
	     running && ht_section_next(image->elf->handle, &section);) {
		struct ht_cursor bytes = ht_section_bytes(&section, false);
		uint64_t offset = version.address - image->offset - section.header.sh_addr;
		if (!(section.header.sh_flags & SHF_ALLOC) || !ht_cursor_take(&bytes, offset))
			continue;
		const char *built = ht_cursor_string(&bytes);
		if (*built && strncmp(built, running, strlen(running)) != 0)
			return ht_walker_contradiction(
				walker, "its g_version is \"%s\", not \"%s\"", running, built);
	}
	return NULL;
}

static struct ht_error *check_elfs(struct ht_walker *walker, const struct ht_data_type *type)
{
	struct ht_range user = ht_walker_symbol(walker, "g_mmheap");
	struct ht_range pointer = user.start ? user : ht_walker_symbol(walker, "g_kmmheap");

	if (pointer.end - pointer.start != walker->word)
		return ht_error_input("the firmware uses the allocator of TizenRT, or of a NuttX "
				      "before 10.3, which cannot be walked");
	if (!ht_walker_symbol(walker, "g_pidhash").start ||
	    (!user.start && ht_types_find(walker->types, "userspace_s")))
		return ht_error_input(
			"this is one half of a protected build; give both ELFs, as in "
			"-e nuttx -e nuttx_user.elf");
	if (!type)
		return ht_error_input(
			"the ELF does not describe struct mm_heap_s; build NuttX with "
			"CONFIG_DEBUG_SYMBOLS=y");
	return compare_version(walker);
}

static struct ht_error *walk_heaps(struct ht_walker *walker)
{
	const struct ht_data_type *type = ht_types_find(walker->types, "mm_heap_s");
	ht_cleanup_free struct addresses heaps = { 0 };

	HT_TRY(check_elfs(walker, type));
	// KASAN's software tags, and the hardware's, are a pointer's top byte.
	if (walker->input->program->images.items[0].elf->machine == EM_AARCH64)
		walker->walk->address_mask >>= 8;
	HT_TRY(list_heaps(walker, type, &heaps));
	ht_vector_for_each(address, &heaps)
		HT_TRY(walk_heap(walker, (struct ht_object){ *address, type }));
	return NULL;
}

#define POOL_FUNCTIONS                                                                      \
	"mempool_alloc mempool_allocate mempool_free mempool_release mempool_remove_queue " \
	"mempool_add_queue"

const struct ht_allocator *const ht_nuttx_allocators[] = {
	&(const struct ht_allocator){ "nuttx", "g_mmheap", POOL_FUNCTIONS, walk_heaps,
				      ht_nuttx_list_tasks },
	&(const struct ht_allocator){ "nuttx", "g_kmmheap !g_mmheap", POOL_FUNCTIONS, walk_heaps,
				      ht_nuttx_list_tasks },
	NULL,
};
