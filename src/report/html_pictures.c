/*
 * The data of the flame graph and the heap map. Their long lists are flat runs of numbers, which
 * keeps a page of 100,000 blocks small:
 *
 *     profile: {unit, labels: [[pid, name, weight]], shares: [stack, label, count, weight, ...]}
 *     map:     {dump, regions, labels, sites: {stack: the place of its site}}
 *     region:  {heap, address, bytes, holes, blocks: [gap, bytes, label, stack, ...],
 *               free: [gap, bytes, ...], pins: [block, rank, bytes that it splits, ...]}
 *
 * A gap counts from the end of the list's previous span, and is negative where they overlap.
 */
#include <inttypes.h>

#include "report/html.h"

static struct ht_error *write_profile(struct ht_page_data *page, const struct ht_profile *profile)
{
	static const char *const unit_names[] = { [HT_UNIT_BYTES] = "bytes",
						  [HT_UNIT_NANOSECONDS] = "nanoseconds",
						  [HT_UNIT_EVENTS] = "events" };
	ht_cleanup_free uint64_t *weights = ht_new_array(uint64_t, profile->labels.count);

	if (!weights)
		return &ht_out_of_memory;
	fprintf(page->out, "{\"unit\":\"%s\",\"shares\":[", unit_names[profile->unit]);
	for (size_t i = 0; i < profile->shares.count; i++) {
		const struct ht_share *share = &profile->shares.items[i];
		uint32_t stack = 0;
		HT_TRY(ht_page_stack(page, profile->stacks, share->stack, &stack));
		fprintf(page->out, "%s%" PRIu32 ",%" PRIu32 ",%" PRIu64 ",%" PRIu64,
			ht_json_comma(i), stack, share->label, share->amount.count,
			share->amount.weight);
		weights[share->label] += share->amount.weight;
	}
	fputs("],\"labels\":[", page->out);
	for (size_t i = 0; i < profile->labels.count; i++) {
		fputs(ht_json_comma(i), page->out);
		ht_page_write_task(page->out, profile->labels.items[i], (int64_t)weights[i]);
	}
	fputs("]}", page->out);
	return NULL;
}

struct ht_error *ht_page_write_profiles(struct ht_page_data *page, const struct ht_profile *profile,
					const struct ht_profile *old_profile)
{
	if (profile) {
		fputs(",\n\"profile\":", page->out);
		HT_TRY(write_profile(page, profile));
	}
	if (!old_profile)
		return NULL;
	fputs(",\n\"oldProfile\":", page->out);
	return write_profile(page, old_profile);
}

struct map_writer {
	struct ht_page_data *page;
	const struct ht_heap_map *map;
	/** Numbers the pids, which are the labels. */
	struct ht_intern pids;
	HT_VECTOR(uint64_t) label_bytes;
	/** Holds each pair of a stack and its site's place once. */
	struct ht_intern sites;
};

static void map_writer_deinit(struct map_writer *writer)
{
	ht_intern_deinit(&writer->pids);
	ht_vector_deinit(&writer->label_bytes);
	ht_intern_deinit(&writer->sites);
}

static struct ht_error *write_holder(struct map_writer *writer, const struct ht_map_span *span)
{
	const struct ht_block *block = &span->block;
	uint32_t site[2] = { 0, span->site_frame };
	uint32_t label = 0;
	uint32_t unused = 0;

	HT_TRY(ht_intern_add(&writer->pids, &block->pid, sizeof(block->pid), &label));
	if (label == writer->label_bytes.count)
		HT_TRY(ht_vector_push(&writer->label_bytes, 0));
	writer->label_bytes.items[label] += block->size_bytes;
	HT_TRY(ht_page_stack(writer->page, writer->map->stacks, block->stack, &site[0]));
	if (span->site_frame)
		HT_TRY(ht_intern_add(&writer->sites, site, sizeof(site), &unused));
	fprintf(writer->page->out, ",%" PRIu32 ",%" PRIu32, label, site[0]);
	return NULL;
}

static struct ht_error *write_spans(struct map_writer *writer, const struct ht_map_region *region,
				    bool free)
{
	const struct ht_map_span *spans = &writer->map->spans.items[region->first_span];
	uint64_t end = region->address;
	size_t written = 0;

	for (const struct ht_map_span *span = spans; span < spans + region->span_count; span++) {
		if (span->free != free)
			continue;
		fprintf(writer->page->out, "%s%" PRId64 ",%" PRIu64, ht_json_comma(written++),
			(int64_t)(span->block.address - end), span->block.size_bytes);
		end = span->block.address + span->block.size_bytes;
		if (!free)
			HT_TRY(write_holder(writer, span));
	}
	return NULL;
}

static void write_pins(FILE *out, const struct ht_map_span *spans, size_t count)
{
	size_t block = 0;
	size_t written = 0;

	for (const struct ht_map_span *span = spans; span < spans + count; span++) {
		if (span->splits_bytes)
			fprintf(out, "%s%zu,%" PRIu32 ",%" PRIu64, ht_json_comma(written++), block,
				span->split_rank, span->splits_bytes);
		block += !span->free;
	}
}

static struct ht_error *write_region(struct map_writer *writer, const struct ht_map_region *region)
{
	FILE *out = writer->page->out;

	fputs("{\"heap\":", out);
	ht_json_string(out, region->heap_name);
	fprintf(out, ",\"address\":\"0x%" PRIx64 "\",\"bytes\":%" PRIu64 ",\"holes\":%d",
		region->address, region->size_bytes, region->has_holes);
	fputs(",\"blocks\":[", out);
	HT_TRY(write_spans(writer, region, false));
	fputs("],\"free\":[", out);
	HT_TRY(write_spans(writer, region, true));
	fputs("],\"pins\":[", out);
	write_pins(out, &writer->map->spans.items[region->first_span], region->span_count);
	fputs("]}", out);
	return NULL;
}

struct ht_error *ht_page_write_map(struct ht_page_data *page, const struct ht_heap_map *map)
{
	ht_scoped(map_writer) writer = { page, map };

	fprintf(page->out, "{\"dump\":%zu,\"regions\":[", map->snapshot->dump.index + 1);
	for (size_t i = 0; i < map->regions.count; i++) {
		fputs(ht_json_comma(i), page->out);
		HT_TRY(write_region(&writer, &map->regions.items[i]));
	}
	fputs("],\"labels\":[", page->out);
	for (uint32_t i = 0; i < writer.label_bytes.count; i++) {
		int32_t pid = *(const int32_t *)ht_intern_key(&writer.pids, i);
		struct ht_label task = ht_snapshot_task(map->snapshot, pid);
		fputs(ht_json_comma(i), page->out);
		ht_page_write_task(page->out, task, (int64_t)writer.label_bytes.items[i]);
	}
	fputs("],\"sites\":{", page->out);
	for (uint32_t i = 0; i < ht_intern_count(&writer.sites); i++) {
		const uint32_t *site = ht_intern_key(&writer.sites, i);
		fprintf(page->out, "%s\"%" PRIu32 "\":%" PRIu32, ht_json_comma(i), site[0],
			site[1]);
	}
	fputs("}}", page->out);
	return NULL;
}
