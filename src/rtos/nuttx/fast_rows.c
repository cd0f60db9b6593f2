/*
 * Reads runs of plain rows that fit the template of an earlier row, in place of the general parser.
 *
 * Workers scan the parts of a stretch of the input ahead, and change nothing. The reader's thread,
 * which is one of them, adds the parts that are ready: each run but for its last row, since more of
 * that one may follow. It adds just what the general parser would, so the result depends neither on
 * the workers nor on where stretches end.
 */
#include <string.h>

#include "heaptally/base/pool.h"
#include "rtos/nuttx/reader.h"

enum {
	SHORTEST_STRETCH_BYTES = 2048,
	/** With its rows, a part fits a core's own cache. */
	PART_BYTES = 128 * 1024,
	/** Less than this is not worth starting a thread for. */
	PARTS_PER_WORKER = 2,
};

void ht_fast_rows_deinit(struct ht_fast_rows *fast)
{
	for (size_t i = 0; i < HT_FAST_ROWS_MOST_PARTS; i++) {
		ht_vector_deinit(&fast->parts[i].blocks);
		ht_vector_deinit(&fast->parts[i].lines);
	}
}

static void forget_scan(struct ht_fast_rows *fast)
{
	fast->part_count = fast->part = fast->row = 0;
}

/** Adds to the part those of the @p count rows after its last whose backtraces are sound. */
static void keep_sound_rows(const struct ht_fast_rows *fast, struct ht_fast_rows_part *part,
			    const struct ht_span *frames, size_t count)
{
	unsigned digits = fast->template.digits;
	uint32_t stacks[HT_STACK_CACHE_BATCH];
	struct ht_block *blocks = part->blocks.items + part->lines.count;
	struct ht_scanned_line *lines = part->lines.items + part->lines.count;
	size_t kept = 0;

	ht_stack_cache_find(fast->cache, frames, count, ht_row_form(fast->frames, digits), stacks);
	for (size_t i = 0; i < count; i++) {
		if (stacks[i] == HT_STACK_NOT_CACHED) {
			enum ht_row_frames found = ht_row_check_frames(frames[i], digits);
			if (found == HT_FRAMES_NONE)
				stacks[i] = HT_STACK_EMPTY;
			else if (found != fast->frames)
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

/**
 * Where part @p number starts: at a line's start. Each worker finds its own, since reading a page
 * first takes a fault. Part 0 is short, since it is scanned before the workers start.
 */
static size_t start_of_part(const struct ht_fast_rows *fast, size_t number)
{
	size_t most = number ? SHORTEST_STRETCH_BYTES + (number - 1) * PART_BYTES : 0;
	const char *last = memrchr(fast->stretch.text, '\n', HT_MIN(most, fast->stretch.length));

	return last ? (size_t)(last + 1 - fast->stretch.text) : 0;
}

static struct ht_error *scan_part(struct ht_fast_rows *fast, size_t number)
{
	struct ht_fast_rows_part *shared = &fast->parts[number];
	size_t start = start_of_part(fast, number);
	size_t length = start_of_part(fast, number + 1) - start;
	struct ht_span frames[HT_STACK_CACHE_BATCH];
	size_t cursor = 0;

	HT_TRY(ht_vector_reserve(&shared->blocks, length / fast->template.length + 1));
	HT_TRY(ht_vector_reserve(&shared->lines, length / fast->template.length + 1));
	// A copy, since its neighbours in memory are other workers'.
	struct ht_fast_rows_part part = *shared;
	part.text = (struct ht_span){ fast->stretch.text + start, length };
	part.blocks.count = part.lines.count = 0;
	for (size_t count = 1; count > 0;) {
		struct ht_scanned_rows rows = { part.blocks.items + part.lines.count,
						part.lines.items + part.lines.count, frames,
						HT_COUNT_OF(frames) };
		count = ht_row_template_scan(&fast->template, part.text, &cursor, rows);
		keep_sound_rows(fast, &part, frames, count);
	}
	*shared = part;
	atomic_store(&fast->scanned[number], true);
	return NULL;
}

static void start_stretch(struct ht_fast_rows *fast, unsigned jobs, struct ht_span bytes)
{
	size_t most_parts = jobs > 1 ? HT_FAST_ROWS_MOST_PARTS : 2;

	bytes.length -= HT_MIN(bytes.length, HT_TEMPLATE_BYTES_AFTER);
	bytes.length = HT_MIN(bytes.length, SHORTEST_STRETCH_BYTES + 2 * fast->taken_bytes);
	size_t rest = bytes.length - HT_MIN(bytes.length, SHORTEST_STRETCH_BYTES);
	forget_scan(fast);
	fast->stretch = bytes;
	fast->part_count = HT_MIN(1 + (rest + PART_BYTES - 1) / PART_BYTES, most_parts);
	for (size_t i = 0; i < fast->part_count; i++)
		atomic_store(&fast->scanned[i], false);
}

static bool is_scanned(const struct ht_fast_rows *fast, size_t part)
{
	return part < fast->part_count && atomic_load(&fast->scanned[part]);
}

/** Moves to the first scanned row at or after @p at; false if the stretch ends before @p at. */
static bool seek(struct ht_fast_rows *fast, const char *at)
{
	for (; fast->part < fast->part_count; fast->part++, fast->row = 0) {
		const struct ht_fast_rows_part *part = &fast->parts[fast->part];
		while (fast->row < part->lines.count &&
		       part->text.text + part->lines.items[fast->row].start < at)
			fast->row++;
		if (at < part->text.text + part->text.length)
			return true;
	}
	return false;
}

static bool is_at_row(const struct ht_fast_rows *fast, const char *at)
{
	const struct ht_fast_rows_part *part = &fast->parts[fast->part];

	return fast->row < part->lines.count &&
	       part->text.text + part->lines.items[fast->row].start == at;
}

/** Takes the template of the row that was read last, and tells whether it is a new one. */
static bool learn(struct ht_fast_rows *fast, const struct ht_nuttx *nuttx, struct ht_span previous)
{
	enum ht_row_frames frames =
		ht_votes_mostly_flawed(nuttx->frames) ? HT_FRAMES_UNPADDED : HT_FRAMES_PADDED;
	struct ht_row_template template;

	if (!nuttx->holds_row || nuttx->rejoiner.count != 1 || !nuttx->held_row.numbers_aligned)
		return false;
	ht_row_template_learn(&template, previous, ht_rejoiner_piece(&nuttx->rejoiner, 0),
			      &nuttx->held_row);
	// NOLINTNEXTLINE(bugprone-suspicious-memory-comparison,cert-*): its padding is zeroed
	bool same = memcmp(&template, &fast->template, sizeof(template)) == 0;
	same = same && frames == fast->frames;
	if (template.length > 0)
		fast->layouts = ht_nuttx_row_rules(nuttx).layouts;
	if (same || template.length == 0)
		return false;
	// The rows that were scanned ahead fit only the old template.
	forget_scan(fast);
	memcpy(&fast->template, &template, sizeof(template));
	fast->frames = frames;
	fast->cache = &nuttx->cache;
	fast->taken_bytes = 0;
	return true;
}

/** Whether the general parser would take a row of the template as it stands. */
static bool template_applies(const struct ht_fast_rows *fast, const struct ht_nuttx *nuttx)
{
	const struct ht_row_template *template = &fast->template;
	unsigned layouts = ht_nuttx_row_rules(nuttx).layouts;

	return template->length > 0 && nuttx->table.layouts_seen & 1U << template->layout &&
	       layouts & 1U << template->layout && !(layouts & ~fast->layouts) &&
	       !ht_table_current(nuttx->host.builder)->has_footer &&
	       !ht_nuttx_seeks_backing(nuttx, template->layout) &&
	       (template->aligned || ht_votes_mostly_flawed(nuttx->columns)) &&
	       (fast->frames == HT_FRAMES_PADDED || ht_votes_mostly_flawed(nuttx->frames));
}

/** Whether the current part ends in a row, and the next is known to start with one. */
static bool run_goes_on(const struct ht_fast_rows *fast)
{
	const struct ht_fast_rows_part *part = &fast->parts[fast->part];
	const struct ht_fast_rows_part *next = part + 1;

	return part->lines.items[part->lines.count - 1].end == part->text.length &&
	       is_scanned(fast, fast->part + 1) && next->lines.count > 0 &&
	       next->lines.items[0].start == 0;
}

/** Gives stacks to the run of rows at the cursor, and counts those that another follows. */
static struct ht_error *prepare_run(struct ht_fast_rows *fast, struct ht_nuttx *nuttx, size_t *ret)
{
	const struct ht_row_template *template = &fast->template;
	const struct ht_fast_rows_part *part = &fast->parts[fast->part];
	const struct ht_scanned_line *lines = part->lines.items + fast->row;
	struct ht_block *blocks = part->blocks.items + fast->row;
	size_t left = part->lines.count - fast->row;
	uint64_t guard_bytes = nuttx->guard_bytes;
	uint64_t guard_address = nuttx->table.first_guard.address;
	uint64_t with_frames = 0;
	uint32_t longest = 0;
	size_t i = 0;

	for (; i < left; i++) {
		bool followed =
			i + 1 < left ? lines[i].end == lines[i + 1].start : run_goes_on(fast);
		// A guard may start the next table, which is for the general parser to see.
		if (!followed || blocks[i].size_bytes == guard_bytes ||
		    blocks[i].address == guard_address)
			break;
		if (blocks[i].stack == HT_STACK_NOT_CACHED) {
			if (fast->cache_is_shared)
				break;
			size_t from = lines[i].start + template->length;
			struct ht_span text = { part->text.text + from, lines[i].text_end - from };
			HT_TRY(ht_nuttx_intern(nuttx, text,
					       ht_row_form(fast->frames, template->digits),
					       nuttx->host.place->line + i, &blocks[i].stack));
		}
		with_frames += blocks[i].stack != HT_STACK_EMPTY;
		longest = HT_MAX(longest, lines[i].text_end - lines[i].start);
	}
	*ret = i;
	if (i == 0)
		return NULL;
	ht_votes_add(&nuttx->columns, template->aligned, i);
	ht_nuttx_note_frames(nuttx, fast->frames, template->digits, with_frames);
	nuttx->table.longest_line =
		HT_MAX(nuttx->table.longest_line, (size_t)(longest - template->dropped_bytes));
	nuttx->table.last_start = template->start;
	return NULL;
}

static struct ht_error *enter_run(struct ht_fast_rows *fast, struct ht_nuttx *nuttx,
				  struct ht_span *bytes)
{
	const struct ht_fast_rows_part *part = &fast->parts[fast->part];
	struct ht_dump_builder *builder = nuttx->host.builder;
	size_t count = 0;

	nuttx->table.has_aligned_row |= fast->template.aligned;
	HT_TRY(ht_nuttx_settle(nuttx));
	if (!template_applies(fast, nuttx))
		return NULL;
	HT_TRY(prepare_run(fast, nuttx, &count));
	if (count == 0)
		return NULL;
	uint64_t next_line = nuttx->host.place->line + count;
	HT_TRY(ht_table_add(builder, part->blocks.items + fast->row, count, next_line - 1));
	nuttx->host.place->line = next_line;
	size_t length =
		part->lines.items[fast->row + count - 1].end - part->lines.items[fast->row].start;
	fast->row += count;
	fast->taken_bytes += length;
	*bytes = ht_span_after(*bytes, length);
	return NULL;
}

/** Enters the run at the start of @p bytes, through all parts that are scanned by now. */
static struct ht_error *enter_runs(struct ht_fast_rows *fast, struct ht_nuttx *nuttx,
				   struct ht_span *bytes)
{
	for (; is_scanned(fast, fast->part) && is_at_row(fast, bytes->text);
	     fast->part++, fast->row = 0) {
		HT_TRY(enter_run(fast, nuttx, bytes));
		if (fast->row < fast->parts[fast->part].lines.count)
			break;
	}
	return NULL;
}

struct scan {
	struct ht_nuttx *nuttx;
	struct ht_span *bytes;
};

static struct ht_error *scan_and_enter(void *context, unsigned worker, size_t job)
{
	struct scan *scan = context;
	struct ht_fast_rows *fast = &scan->nuttx->fast;

	HT_TRY(scan_part(fast, 1 + job));
	// Settling a held row may add to the cache.
	if (worker != 0 || scan->nuttx->holds_row)
		return NULL;
	return enter_runs(fast, scan->nuttx, scan->bytes);
}

static struct ht_error *scan_stretch(struct ht_fast_rows *fast, struct ht_nuttx *nuttx,
				     struct ht_span *bytes)
{
	start_stretch(fast, nuttx->host.jobs, *bytes);
	HT_TRY(scan_part(fast, 0));
	HT_TRY(enter_runs(fast, nuttx, bytes));
	if (fast->part_count == 1)
		return NULL;

	size_t left = fast->part_count - 1;
	size_t workers = HT_MAX(HT_MIN(nuttx->host.jobs, left / PARTS_PER_WORKER), 1);
	fast->cache_is_shared = true;
	struct ht_error *error = ht_pool_run((unsigned)workers, left, scan_and_enter,
					     &(struct scan){ nuttx, bytes });
	fast->cache_is_shared = false;
	return error;
}

struct ht_error *ht_fast_rows_read(void *state, struct ht_span previous, bool new_input,
				   struct ht_span *bytes)
{
	struct ht_nuttx *nuttx = state;
	struct ht_fast_rows *fast = &nuttx->fast;

	if (new_input)
		forget_scan(fast);
	// The first rows of a table decide its layout, so they go to the general parser.
	if (previous.length < HT_TEMPLATE_BYTES_BEFORE || !nuttx->table.open ||
	    nuttx->table.footer_due || ht_table_current(nuttx->host.builder)->rows.count == 0)
		return NULL;

	bool scanned = seek(fast, bytes->text);
	bool expected = scanned && is_at_row(fast, bytes->text) && template_applies(fast, nuttx);
	if (!expected && learn(fast, nuttx, previous))
		scanned = false;
	if (!template_applies(fast, nuttx))
		return NULL;
	if (!scanned) {
		if (!nuttx->holds_row || nuttx->rejoiner.count != 1)
			return NULL;
		HT_TRY(scan_stretch(fast, nuttx, bytes));
	}
	return enter_runs(fast, nuttx, bytes);
}
