#include "rtos/nuttx/fast_rows.h"

#include <string.h>

#include "heaptally/base/pool.h"

enum {
	SHORTEST_STRETCH_BYTES = 2048,
	/** With its rows, a part fits a core's own cache. */
	PART_BYTES = 128 * 1024,
	/** Less than this is not worth starting a thread for. */
	PARTS_PER_WORKER = 2,
};

void ht_burst_deinit(struct ht_burst *burst)
{
	for (size_t i = 0; i < HT_BURST_MOST_PARTS; i++) {
		ht_vector_deinit(&burst->parts[i].blocks);
		ht_vector_deinit(&burst->parts[i].lines);
	}
}

void ht_burst_forget(struct ht_burst *burst)
{
	burst->part_count = burst->part = burst->row = 0;
}

/** Adds to the part those of the @p count rows after its last whose backtraces are sound. */
static void keep_sound_rows(const struct ht_burst *burst, struct ht_burst_part *part,
			    const struct ht_span *frames, size_t count)
{
	unsigned digits = burst->shape.digits;
	uint32_t stacks[HT_STACK_CACHE_BATCH];
	struct ht_block *blocks = part->blocks.items + part->lines.count;
	struct ht_scanned_line *lines = part->lines.items + part->lines.count;
	size_t kept = 0;

	ht_stack_cache_find(burst->cache, frames, count, ht_row_form(burst->frames, digits),
			    stacks);
	for (size_t i = 0; i < count; i++) {
		if (stacks[i] == HT_STACK_NOT_CACHED) {
			enum ht_row_frames found = ht_row_check_frames(frames[i], digits);
			if (found == HT_FRAMES_NONE)
				stacks[i] = HT_STACK_EMPTY;
			else if (found != burst->frames)
				continue;
		}
		if (kept < i) {
			blocks[kept] = blocks[i];
			lines[kept] = lines[i];
		}
		blocks[kept++].stack = stacks[i];
	}
	part->blocks.count = part->lines.count += kept;
}

static struct ht_error *scan_part(void *context, unsigned worker, size_t job)
{
	struct ht_burst *burst = context;
	// A copy, since its neighbours in memory are other workers'.
	struct ht_burst_part part = burst->parts[job];
	struct ht_span frames[HT_STACK_CACHE_BATCH];
	size_t cursor = 0;

	(void)worker;
	for (size_t count = 1; count > 0;) {
		struct ht_scanned_rows rows = { part.blocks.items + part.lines.count,
						part.lines.items + part.lines.count, frames,
						HT_COUNT_OF(frames) };
		count = ht_shape_scan(&burst->shape, part.text, &cursor, rows);
		keep_sound_rows(burst, &part, frames, count);
	}
	burst->parts[job] = part;
	return NULL;
}

static struct ht_error *scan(struct ht_burst *burst, unsigned jobs, struct ht_span bytes)
{
	size_t most_parts = jobs > 1 ? HT_BURST_MOST_PARTS : 1;

	ht_burst_forget(burst);
	bytes.length -= HT_MIN(bytes.length, HT_SHAPE_BYTES_AFTER);
	bytes.length = HT_MIN(bytes.length, SHORTEST_STRETCH_BYTES + 2 * burst->taken_bytes);
	while (burst->part_count < most_parts) {
		const char *last = memrchr(bytes.text, '\n', HT_MIN(bytes.length, PART_BYTES));
		if (!last)
			break;
		size_t length = (size_t)(last + 1 - bytes.text);
		struct ht_burst_part *part = &burst->parts[burst->part_count++];
		part->text = (struct ht_span){ bytes.text, length };
		part->blocks.count = part->lines.count = 0;
		HT_TRY(ht_vector_reserve(&part->blocks, length / burst->shape.length + 1));
		HT_TRY(ht_vector_reserve(&part->lines, length / burst->shape.length + 1));
		bytes = ht_span_after(bytes, length);
	}
	size_t workers = HT_MAX(HT_MIN(jobs, burst->part_count / PARTS_PER_WORKER), 1);
	return ht_pool_run((unsigned)workers, burst->part_count, scan_part, burst);
}

/** Moves to the first scanned row at or after @p at; false if the stretch ends before @p at. */
static bool seek(struct ht_burst *burst, const char *at)
{
	for (; burst->part < burst->part_count; burst->part++, burst->row = 0) {
		const struct ht_burst_part *part = &burst->parts[burst->part];
		while (burst->row < part->lines.count &&
		       part->text.text + part->lines.items[burst->row].start < at)
			burst->row++;
		if (at < part->text.text + part->text.length)
			return true;
	}
	return false;
}

static bool is_at_row(const struct ht_burst *burst, const char *at)
{
	const struct ht_burst_part *part = &burst->parts[burst->part];

	return burst->row < part->lines.count &&
	       part->text.text + part->lines.items[burst->row].start == at;
}

/** Takes the shape of the row that was read last, and tells whether it is a new one. */
static bool learn(struct ht_burst *burst, const struct ht_nuttx *nuttx, struct ht_span previous)
{
	enum ht_row_frames frames =
		ht_votes_habit(nuttx->frames) ? HT_FRAMES_UNPADDED : HT_FRAMES_PADDED;
	struct ht_shape shape;

	if (!nuttx->holds_row || nuttx->mender.count != 1 || !nuttx->held_row.numbers_aligned)
		return false;
	ht_shape_learn(&shape, previous, ht_mender_piece(&nuttx->mender, 0), &nuttx->held_row);
	// NOLINTNEXTLINE(bugprone-suspicious-memory-comparison,cert-*): its padding is zeroed
	bool same = memcmp(&shape, &burst->shape, sizeof(shape)) == 0 && frames == burst->frames;
	if (shape.length > 0)
		burst->layouts = ht_nuttx_row_rules(nuttx).layouts;
	if (same || shape.length == 0)
		return false;
	memcpy(&burst->shape, &shape, sizeof(shape));
	burst->frames = frames;
	burst->cache = &nuttx->cache;
	burst->taken_bytes = 0;
	return true;
}

/** Whether the slow way would take a row of the shape as it stands. */
static bool shape_holds(const struct ht_burst *burst, const struct ht_nuttx *nuttx)
{
	const struct ht_shape *shape = &burst->shape;
	unsigned layouts = ht_nuttx_row_rules(nuttx).layouts;

	return shape->length > 0 && nuttx->table.layouts_seen & 1U << shape->layout &&
	       layouts & 1U << shape->layout && !(layouts & ~burst->layouts) &&
	       !nuttx->ledger->table.entry.has_footer &&
	       !ht_nuttx_seeks_backing(nuttx, shape->layout) &&
	       (shape->aligned || ht_votes_habit(nuttx->columns)) &&
	       (burst->frames == HT_FRAMES_PADDED || ht_votes_habit(nuttx->frames));
}

/** Gives stacks to the run of rows at the cursor, and counts those that another follows. */
static struct ht_error *prepare_run(struct ht_burst *burst, struct ht_nuttx *nuttx, size_t *ret)
{
	const struct ht_shape *shape = &burst->shape;
	const struct ht_burst_part *part = &burst->parts[burst->part];
	const struct ht_scanned_line *lines = part->lines.items + burst->row;
	struct ht_block *blocks = part->blocks.items + burst->row;
	size_t left = part->lines.count - burst->row;
	uint64_t guard_bytes = nuttx->guard_bytes;
	uint64_t with_frames = 0;
	uint32_t longest = 0;
	size_t i = 0;

	for (; i + 1 < left && lines[i].end == lines[i + 1].start; i++) {
		if (blocks[i].size_bytes == guard_bytes)
			break;
		if (blocks[i].stack == HT_STACK_NOT_CACHED) {
			size_t from = lines[i].start + shape->length;
			struct ht_span text = { part->text.text + from, lines[i].text_end - from };
			HT_TRY(ht_nuttx_intern(nuttx, text,
					       ht_row_form(burst->frames, shape->digits),
					       nuttx->ledger->place.line + i, &blocks[i].stack));
		}
		with_frames += blocks[i].stack != HT_STACK_EMPTY;
		longest = HT_MAX(longest, lines[i].text_end - lines[i].start);
	}
	*ret = i;
	if (i == 0)
		return NULL;
	ht_votes_add(&nuttx->columns, shape->aligned, i);
	ht_nuttx_note_frames(nuttx, burst->frames, shape->digits, with_frames);
	nuttx->table.longest_line =
		HT_MAX(nuttx->table.longest_line, (size_t)(longest - shape->dropped_bytes));
	nuttx->table.last_start = shape->start;
	return NULL;
}

static struct ht_error *enter_run(struct ht_burst *burst, struct ht_nuttx *nuttx,
				  struct ht_span *bytes)
{
	const struct ht_burst_part *part = &burst->parts[burst->part];
	struct ht_ledger *ledger = nuttx->ledger;
	size_t count = 0;

	nuttx->table.has_aligned_row |= burst->shape.aligned;
	HT_TRY(ht_nuttx_settle(nuttx));
	if (!shape_holds(burst, nuttx))
		return NULL;
	HT_TRY(prepare_run(burst, nuttx, &count));
	HT_TRY(ht_table_add(ledger, part->blocks.items + burst->row, count));
	ledger->place.line += count;
	if (count > 0)
		ledger->table.notes.last_line = ledger->place.line - 1;
	size_t length =
		part->lines.items[burst->row + count].start - part->lines.items[burst->row].start;
	burst->row += count;
	burst->taken_bytes += length;
	*bytes = ht_span_after(*bytes, length);
	return NULL;
}

struct ht_error *ht_burst_read(struct ht_burst *burst, struct ht_nuttx *nuttx,
			       struct ht_span previous, struct ht_span *bytes)
{
	// The first rows of a table settle its layout, the slow way.
	if (!nuttx->table.open || nuttx->table.footer_due ||
	    nuttx->ledger->table.survey.rows.count == 0)
		return NULL;

	bool scanned = seek(burst, bytes->text);
	bool expected = scanned && is_at_row(burst, bytes->text) && shape_holds(burst, nuttx);
	if (!expected && learn(burst, nuttx, previous))
		scanned = false;
	if (!shape_holds(burst, nuttx))
		return NULL;
	if (!scanned) {
		if (!nuttx->holds_row || nuttx->mender.count != 1)
			return NULL;
		HT_TRY(scan(burst, nuttx->ledger->options.jobs, *bytes));
		scanned = seek(burst, bytes->text);
	}
	return scanned && is_at_row(burst, bytes->text) ? enter_run(burst, nuttx, bytes) : NULL;
}
