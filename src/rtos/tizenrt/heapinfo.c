/*
 * TizenRT's `heapinfo -a`. It has no footer, but its rows must fill each region without a gap.
 * A row's address is that of the block's header, and Owner is the caller.
 *
 *     REGION #0 Start=0x0x60300400, End=0x0x603017d0, Size=5088
 *     0x60300410 |     4112 |   A    | 0x e031a45 |  11(S)|
 *     0x60301420 |      656 |   F    |            |       |
 */
#include <inttypes.h>
#include <stdio.h>

#include "heaptally/console/dialect.h"
#include "heaptally/console/scan.h"

enum { LARGEST_HEADER = 64, GUARD_CALLER = 0xdead };
enum { ADDRESS, SIZE, CALLER, PID, FIGURES };

struct heapinfo {
	struct ht_dialect_host host;
	uint32_t header_bytes;
	/** Where the next row must start, and the region's end. */
	int64_t next;
	int64_t end;
	uint64_t gaps;
	uint64_t first_gap_line;
	struct ht_heap_stat free;
	/** The one owner of all rows so far, or else HT_PID_UNKNOWN. */
	int32_t owner;
};

static void step_to(struct heapinfo *heap, int64_t address, int64_t size_bytes)
{
	if (address != heap->next && heap->gaps++ == 0)
		heap->first_gap_line = heap->host.place->line;
	heap->next = address + size_bytes;
}

static struct ht_error *close_heap(void *state, bool cut)
{
	struct heapinfo *heap = state;
	struct ht_dump_builder *builder = heap->host.builder;
	struct ht_table_notes *notes = ht_table_notes(builder);
	char text[96];

	(void)cut;
	heap->host.active = false;
	step_to(heap, heap->end, 0);
	// `heapinfo -f` lists only the free blocks, and `heapinfo -p` only those of one task.
	if (ht_table_current(builder)->rows.count == 0) {
		ht_table_discard(builder);
		return NULL;
	}
	if (heap->gaps && heap->free.free_blocks == 0 && heap->owner != HT_PID_UNKNOWN) {
		ht_table_set_kind(builder, HT_DUMP_PID);
		heap->gaps = 0;
	} else if (heap->gaps) {
		snprintf(text, sizeof(text), "rows are missing or damaged, first at line %" PRIu64,
			 heap->first_gap_line);
		HT_TRY(ht_builder_keep(builder, ht_span_of(text), &notes->omission));
	} else {
		notes->stat = &heap->free;
	}
	ht_table_set_no_footer(builder, heap->gaps);
	return ht_table_close(builder);
}

static struct ht_error *read_region(struct heapinfo *heap, int64_t number, int64_t start,
				    int64_t end, int64_t size_bytes)
{
	struct ht_dump_builder *builder = heap->host.builder;
	int64_t header_bytes = size_bytes - (end - start);

	if (number == 0 || !heap->host.active) {
		HT_TRY(ht_table_open(builder, (struct ht_title){ heap->host.rtos, HT_DUMP_USED },
				     close_heap, heap));
		ht_table_set_start(builder, *heap->host.place);
		*heap = (struct heapinfo){ heap->host, .free = HT_NO_FIGURES };
		heap->free.free_bytes = heap->free.largest_free_bytes = heap->free.free_blocks = 0;
		heap->host.active = true;
		// A later region without the first is a gap too.
		heap->end = number;
	}
	step_to(heap, heap->end, 0);
	heap->next = start;
	heap->end = end;
	heap->header_bytes =
		header_bytes > 0 && header_bytes <= LARGEST_HEADER ? (uint32_t)header_bytes : 0;
	return NULL;
}

static struct ht_error *add_used(struct heapinfo *heap, const int64_t *row)
{
	uint64_t caller = (uint64_t)row[CALLER];
	struct ht_block block = {
		.address = (uint64_t)row[ADDRESS] + heap->header_bytes,
		.size_bytes = (uint64_t)row[SIZE],
		.pid = (int32_t)HT_MIN(row[PID], INT32_MAX),
		.overhead_bytes = heap->header_bytes,
		.flags = HT_BLOCK_HAS_ADDRESS | (heap->header_bytes ? HT_BLOCK_HAS_OVERHEAD : 0),
	};
	bool first = ht_table_current(heap->host.builder)->rows.count == 0;

	step_to(heap, row[ADDRESS], row[SIZE]);
	heap->owner = first || heap->owner == block.pid ? block.pid : HT_PID_UNKNOWN;
	HT_TRY(ht_stacks_add_addresses(heap->host.stacks, HT_ADDRESS_PRINTED, &caller,
				       caller != 0 && caller != GUARD_CALLER, &block.stack));
	return ht_table_add(heap->host.builder, &block, 1, heap->host.place->line);
}

static void add_free(struct heapinfo *heap, const int64_t *row)
{
	step_to(heap, row[ADDRESS], row[SIZE]);
	heap->free.free_bytes = HT_MIN(heap->free.free_bytes + row[SIZE], INT64_MAX / 2);
	heap->free.largest_free_bytes = HT_MAX(heap->free.largest_free_bytes, row[SIZE]);
	heap->free.free_blocks++;
}

static struct ht_error *read_status(void *state, struct ht_span line)
{
	struct heapinfo *heap = state;
	int64_t at[FIGURES];

	if (ht_scan(line, "REGION #%d Start=0x0x%x, End=0x0x%x, Size=%d", at) ||
	    ht_scan(line, "REGION #%d Start=0x%x, End=0x%x, Size=%d", at))
		return read_region(heap, at[0], at[1], at[2], at[3]);
	if (!heap->host.active)
		return NULL;
	if (ht_scan(line, "0x%x | %d | A | 0x%x | %d |", at) ||
	    ht_scan(line, "0x%x | %d | A | 0x%x | %d(S)|", at))
		return add_used(heap, at);
	if (ht_scan(line, "0x%x | %d | F |", at))
		add_free(heap, at);
	else if (ht_span_find(line, "Summary of Heap") || ht_span_find(line, "TASH>>"))
		return close_heap(heap, false);
	return NULL;
}

const struct ht_dialect ht_tizenrt_heapinfo = {
	.state_bytes = sizeof(struct heapinfo),
	.opener = "REGION #",
	.read_status = read_status,
};
