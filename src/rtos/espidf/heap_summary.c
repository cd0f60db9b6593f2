/*
 * What heap_caps_print_heap_info() prints: each region with the asked capabilities, and their sum.
 *
 *     Heap summary for capabilities 0x00000004:
 *       At 0x3ffb7100 len 7352 free 208 allocated 6120 min_free 96
 *         largest_free_block 96 alloc_blocks 31 free_blocks 3 total_blocks 34
 *       Totals:
 *         free 60318 allocated 129642 min_free 56200 largest_free_block 24576
 */
#include <inttypes.h>
#include <stdio.h>

#include "heaptally/console/scan.h"
#include "rtos/espidf/espidf.h"

struct heap_summary {
	struct ht_dialect_host host;
	int64_t capabilities;
	/** The region whose second line is due; its name is NULL if there is none. */
	struct ht_heap_stat region;
	/** Of the regions so far. */
	int64_t free_bytes;
	int64_t used_bytes;
};

static struct ht_error *name_heap(struct heap_summary *summary, const char *kind, int64_t number,
				  struct ht_heap_stat *stat)
{
	char name[32];

	snprintf(name, sizeof(name), "%s 0x%" PRIx64, kind, (uint64_t)number);
	return ht_builder_keep(summary->host.builder, ht_span_of(name), &stat->name);
}

static struct ht_error *start_region(struct heap_summary *summary, const int64_t *figures)
{
	summary->region = HT_NO_FIGURES;
	summary->region.total_bytes = figures[1];
	summary->region.free_bytes = figures[2];
	summary->region.used_bytes = figures[3];
	// Masked so that the sums cannot overflow.
	summary->free_bytes = (summary->free_bytes + figures[2]) & (INT64_MAX >> 1);
	summary->used_bytes = (summary->used_bytes + figures[3]) & (INT64_MAX >> 1);
	return name_heap(summary, "at", figures[0], &summary->region);
}

static struct ht_error *end_region(struct heap_summary *summary, const int64_t *figures)
{
	struct ht_reading reading = { summary->region, "heap_caps_print_heap_info()", HT_REGION };

	summary->region.name = NULL;
	reading.stat.largest_free_bytes = figures[0];
	reading.stat.used_blocks = figures[1];
	reading.stat.free_blocks = figures[2];
	return ht_builder_add_reading(summary->host.builder, reading, false);
}

/** The regions are measured again for the sum, so the two may differ, but not by a lost digit. */
static bool lost_a_digit(int64_t printed, int64_t of_regions)
{
	return printed < of_regions / 2;
}

static struct ht_error *add_sum(struct heap_summary *summary, const int64_t *figures)
{
	struct ht_reading reading = { HT_NO_FIGURES, "heap_caps_print_heap_info()",
				      summary->used_bytes ? HT_SUM_OF_REGIONS : HT_WHOLE_HEAP };

	summary->host.active = false;
	reading.stat.free_bytes = figures[0];
	reading.stat.used_bytes = figures[1];
	reading.stat.largest_free_bytes = figures[3];
	reading.damaged = lost_a_digit(figures[0], summary->free_bytes) ||
			  lost_a_digit(figures[1], summary->used_bytes);
	HT_TRY(name_heap(summary, "caps", summary->capabilities, &reading.stat));
	return ht_builder_add_reading(summary->host.builder, reading, true);
}

static struct ht_error *read_status(void *state, struct ht_span line)
{
	struct heap_summary *summary = state;
	int64_t figures[4];

	if (ht_scan(line, "Heap summary for capabilities 0x%x:", figures)) {
		*summary = (struct heap_summary){ summary->host, figures[0] };
		summary->host.active = true;
	}
	if (!summary->host.active)
		return NULL;
	if (ht_scan(line, "At 0x%x len %d free %d allocated %d min_free", figures))
		return start_region(summary, figures);
	if (summary->region.name &&
	    ht_scan(line, "largest_free_block %d alloc_blocks %d free_blocks %d total", figures))
		return end_region(summary, figures);
	if (ht_scan(line, "free %d allocated %d min_free %d largest_free_block %d", figures))
		return add_sum(summary, figures);
	return NULL;
}

const struct ht_dialect ht_espidf_heap_summary = {
	.state_bytes = sizeof(struct heap_summary),
	.opener = "Heap summary for",
	.read_status = read_status,
};
