/* The titles, headers and footers of NuttX's tables. */
#include <string.h>

#include "heaptally/console/words.h"
#include "heaptally/rtos/table.h"
#include "rtos/nuttx/reader.h"

enum {
	/** Fewer lines than this, with nothing of a table around them, may look like rows by
	   chance. */
	FEWEST_BARE_ROWS = 3,
	MOST_LINES_IN_HEADER = 3,
	LONGEST_TORN_HEADER = 256,
};

static const struct {
	const char *text;
	struct ht_title title;
} titles[] = {
	{ "Memdump task ALL", { .kind = HT_DUMP_USED } },
	{ "Memdump task stack_alloc_ptr", { .kind = HT_DUMP_PID } },
	{ "Memdump task Unk", { .kind = HT_DUMP_PID } },
	{ "Memdump leak", { .kind = HT_DUMP_LEAK } },
	{ "Memdump biggest", { .kind = HT_DUMP_BIGGEST } },
	{ "Memdump mempool", { .kind = HT_DUMP_MEMPOOL } },
	{ "Dump all used memory", { .kind = HT_DUMP_USED, .vague = true } },
	{ "Dump all free memory", { .kind = HT_DUMP_FREE } },
	{ "Dump allocated orphan nodes", { .kind = HT_DUMP_ORPHAN } },
};

void ht_nuttx_deinit(struct ht_nuttx *nuttx)
{
	ht_mender_deinit(&nuttx->mender);
	ht_buffer_deinit(&nuttx->prefix);
	ht_buffer_deinit(&nuttx->title_head);
	ht_stack_cache_deinit(&nuttx->cache);
	ht_vector_deinit(&nuttx->pool_addresses);
	ht_intern_deinit(&nuttx->status.pids);
	ht_buffer_deinit(&nuttx->status.head);
	ht_buffer_deinit(&nuttx->status.at_edge);
	ht_vector_deinit(&nuttx->status.latest_tasks);
}

static bool is_chance(const struct ht_nuttx *nuttx)
{
	const struct ht_open_table *table = &nuttx->ledger->table;

	return !table->notes.has_start && !nuttx->table.footer_due && !table->entry.has_footer &&
	       !nuttx->table.has_backtraces && table->survey.rows.count < FEWEST_BARE_ROWS;
}

struct ht_error *ht_nuttx_close_table(struct ht_nuttx *nuttx)
{
	struct ht_ledger *ledger = nuttx->ledger;
	struct ht_nuttx_table *table = &nuttx->table;

	if (!table->open)
		return NULL;
	HT_TRY(ht_nuttx_settle(nuttx));
	table->open = false;
	if (is_chance(nuttx)) {
		ledger->table.open = false;
		return NULL;
	}
	// Only free blocks are printed with no owner under a header that has one.
	if (table->has_header && table->header_layout & HT_ROW_PID &&
	    table->layouts_seen & (1U << 0 | 1U << HT_ROW_OVERHEAD))
		ledger->table.title = (struct ht_title){ .kind = HT_DUMP_FREE };
	ht_nuttx_mark_pools(nuttx);
	HT_TRY(ht_table_close(ledger));
	return table->interrupted && !ledger->table.entry.has_footer ? ht_dump_close(ledger) : NULL;
}

static struct ht_error *end_table(void *nuttx)
{
	return ht_nuttx_close_table(nuttx);
}

static struct ht_error *open_table(struct ht_nuttx *nuttx, struct ht_title title)
{
	struct ht_span command;

	HT_TRY(ht_nuttx_close_table(nuttx));
	if (ht_nuttx_find_prompt(nuttx, nuttx->ledger->line, &command))
		HT_TRY(ht_dump_close_if_full(nuttx->ledger));
	HT_TRY(ht_nuttx_end_status(nuttx));
	nuttx->shell.unanswered = 0;
	title.rtos = &ht_nuttx_rtos;
	HT_TRY(ht_table_open(nuttx->ledger, title, end_table, nuttx));
	nuttx->table = (struct ht_nuttx_table){ .open = true };
	nuttx->pool_addresses.count = 0;
	return NULL;
}

struct ht_error *ht_nuttx_open_bare_table(struct ht_nuttx *nuttx)
{
	return open_table(nuttx, (struct ht_title){ .kind = HT_DUMP_UNKNOWN });
}

struct ht_error *ht_nuttx_set_column(struct ht_nuttx *nuttx, struct ht_span line, size_t column)
{
	nuttx->table.column = column;
	ht_buffer_clear(&nuttx->prefix);
	ht_buffer_add(&nuttx->prefix, line.text, column);
	return ht_buffer_check(&nuttx->prefix);
}

static struct ht_error *read_whole_title(struct ht_nuttx *nuttx, struct ht_span line, bool *taken)
{
	struct ht_span rest;

	if (!ht_span_find(line, "ump "))
		return NULL;
	for (size_t i = 0; i < HT_COUNT_OF(titles); i++) {
		const char *at = ht_words_find(line, titles[i].text, &rest);
		struct ht_title title = titles[i].title;
		// After a failed allocation a sentence announces the orphans in the title's words.
		if (!at || ht_span_starts_with(rest, ". "))
			continue;
		if (ht_words_find(rest, ", name:", &rest))
			HT_TRY(ht_ledger_keep(nuttx->ledger, ht_span_trim(rest), &title.task_name));
		*taken = true;
		HT_TRY(open_table(nuttx, title));
		return ht_nuttx_set_column(nuttx, line, (size_t)(at - line.text));
	}
	return NULL;
}

/** Behind a long prefix, even a title is wrapped. */
static struct ht_error *read_title(struct ht_nuttx *nuttx, struct ht_span line, bool *taken)
{
	struct ht_buffer *kept = &nuttx->title_head;

	HT_TRY(read_whole_title(nuttx, line, taken));
	if (line.length == 0)
		return NULL;
	if (!*taken && kept->count > 0) {
		struct ht_span head = { kept->items, kept->count };
		struct ht_span tail =
			ht_span_after(line, ht_mend_shared_prefix(head, line, head.length));
		ht_buffer_add(kept, tail.text, tail.length);
		HT_TRY(ht_buffer_check(kept));
		HT_TRY(read_whole_title(nuttx, (struct ht_span){ kept->items, kept->count },
					taken));
	}
	ht_buffer_clear(kept);
	if (!*taken && (ht_span_find(line, "Memdump") || ht_span_find(line, "Dump a")))
		ht_buffer_add(kept, line.text, line.length);
	return ht_buffer_check(kept);
}

struct header {
	unsigned layout;
	bool aligned;
	size_t column;
};

/** Takes a column's name, and notes whether it is @p width wide. */
static bool take_column(struct ht_span *text, const char *name, size_t width, bool *aligned)
{
	struct ht_span rest = *text;

	ht_span_skip_blanks(&rest);
	if (!ht_span_take_prefix(&rest, name))
		return false;
	*aligned &= text->length - rest.length == width;
	*text = rest;
	return true;
}

static bool parse_header(struct ht_span line, struct header *ret)
{
	struct ht_span rest;
	const char *size = ht_words_find(line, "Size", &rest);
	if (!size)
		return false;
	size_t first_end = line.length - rest.length;
	size_t first_width = HT_ROW_NUMBER_WIDTH;
	size_t before = (size_t)(size - line.text);
	bool ignored = true;

	*ret = (struct header){ .aligned = true, .column = before };
	while (before > 0 && line.text[before - 1] == ' ')
		before--;
	if (ht_span_ends_with((struct ht_span){ line.text, before }, "PID")) {
		*ret = (struct header){ HT_ROW_PID, first_end - before == HT_ROW_NUMBER_WIDTH,
					before - strlen("PID") };
		first_end = before;
		first_width = HT_ROW_PID_WIDTH;
	}
	if (take_column(&rest, "Overhead", HT_ROW_OVERHEAD_WIDTH, &ret->aligned))
		ret->layout |= HT_ROW_OVERHEAD;
	if (ret->layout & HT_ROW_PID &&
	    take_column(&rest, "Sequence", HT_ROW_NUMBER_WIDTH, &ret->aligned))
		ret->layout |= HT_ROW_SEQUENCE;
	if (!take_column(&rest, "Address", 0, &ignored) ||
	    (!(ret->layout & HT_ROW_PID) && ht_span_trim(rest).length > 0))
		return false;

	ret->aligned &= first_end >= first_width;
	for (size_t i = first_end - first_width; ret->aligned && i < ret->column; i++)
		ret->aligned = line.text[i] == ' ';
	if (ret->aligned)
		ret->column = first_end - first_width;
	return true;
}

/** Tries @p line as the tail of a header whose head is among the pieces; @p ret is the head's. */
static struct ht_error *mend_header(struct ht_nuttx *nuttx, struct ht_span line,
				    struct header *header, uint64_t *ret)
{
	struct ht_mender *mender = &nuttx->mender;
	struct ht_buffer *joined = &mender->trial;
	size_t column = nuttx->table.column;

	*ret = 0;
	for (size_t i = mender->count; i-- > 0 && i + MOST_LINES_IN_HEADER >= mender->count;) {
		struct ht_span head = ht_mender_piece(mender, i);
		struct ht_span tail =
			ht_span_after(line, ht_mend_shared_prefix(head, line, column));
		if (head.length < column ||
		    head.length + tail.length > column + LONGEST_TORN_HEADER)
			continue;
		// Past the head's end come the blanks that were trimmed from it.
		for (size_t length = head.length + HT_ROW_NUMBER_WIDTH; length > column; length--) {
			ht_buffer_clear(joined);
			ht_buffer_printf(joined, "%-*.*s%.*s", (int)length,
					 (int)HT_MIN(length, head.length), head.text,
					 HT_SPAN_ARGS(tail));
			HT_TRY(ht_buffer_check(joined));
			if (parse_header((struct ht_span){ joined->items, joined->count },
					 header) &&
			    header->aligned && header->column == column) {
				*ret = mender->pieces[i].line;
				return NULL;
			}
		}
	}
	return NULL;
}

static struct ht_error *read_header(struct ht_nuttx *nuttx, struct ht_span line, bool *taken)
{
	struct ht_nuttx_table *table = &nuttx->table;
	struct header header;
	bool follows_title =
		table->open && !table->has_header && !table->layouts_seen && !table->footer_due;
	uint64_t head_line = 0;

	if (follows_title && nuttx->mender.count <= (size_t)MOST_LINES_IN_HEADER * 2)
		HT_TRY(mend_header(nuttx, line, &header, &head_line));
	if (!head_line && !parse_header(line, &header))
		return NULL;
	// The tail of a torn header looks like one of fewer columns.
	if (follows_title && !(header.layout & HT_ROW_PID) && nuttx->mender.count > 0 &&
	    ht_span_find(ht_mender_piece(&nuttx->mender, 0), "PID"))
		return NULL;
	*taken = true;
	if (!follows_title)
		HT_TRY(ht_nuttx_open_bare_table(nuttx));
	ht_mender_clear(&nuttx->mender);
	table->has_header = true;
	table->header_layout = header.layout;
	if (!head_line)
		HT_TRY(ht_nuttx_set_column(nuttx, line, header.column));
	table->longest_line = line.length;
	if (!header.aligned)
		nuttx->columns = (struct ht_votes){ .flawed = 1 };
	else if (!nuttx->columns.sound && nuttx->columns.flawed <= 1)
		nuttx->columns = (struct ht_votes){ 0 };
	nuttx->ledger->table.entry.place = nuttx->ledger->place;
	if (head_line)
		nuttx->ledger->table.entry.place.line = head_line;
	nuttx->ledger->table.notes.has_start = true;
	nuttx->ledger->table.notes.last_line = nuttx->ledger->place.line;
	return NULL;
}

static struct ht_error *read_footer_title(struct ht_nuttx *nuttx, struct ht_span line, bool *taken)
{
	struct ht_span rest;

	if (!ht_words_find(line, "Total Blks", &rest))
		return NULL;
	*taken = true;
	if (!nuttx->table.open || nuttx->table.footer_due)
		HT_TRY(ht_nuttx_open_bare_table(nuttx));
	HT_TRY(ht_nuttx_settle(nuttx));
	nuttx->table.footer_due = true;
	return NULL;
}

/** Whether two numbers that do not agree with the rows are the footer all the same. */
static bool is_differing_footer(const struct ht_nuttx *nuttx, struct ht_span line, bool aligned)
{
	struct ht_span own = ht_span_after(line, HT_MIN(line.length, nuttx->table.column));

	if (!nuttx->table.footer_due || nuttx->cut)
		return false;
	return aligned || (nuttx->columns.flawed > nuttx->columns.sound &&
			   ht_mend_likely_length(own) == own.length);
}

static struct ht_error *read_footer(struct ht_nuttx *nuttx, struct ht_span line, bool *taken)
{
	struct ht_ledger *ledger = nuttx->ledger;
	uint64_t entered = ledger->table.survey.rows.count;
	int64_t totals[2];
	bool aligned = false;

	if (!nuttx->table.open || !ht_row_parse_footer(line, totals, &aligned))
		return NULL;
	// Without its title, a footer shows itself by agreeing with the rows.
	if (!nuttx->table.footer_due) {
		if (!aligned || (uint64_t)totals[0] - entered > nuttx->mender.count ||
		    (uint64_t)totals[1] < ledger->table.survey.rows.weight)
			return NULL;
		HT_TRY(ht_nuttx_settle(nuttx));
	}
	if (ht_table_agrees(ledger, totals[0], totals[1]) ||
	    is_differing_footer(nuttx, line, aligned)) {
		ht_mender_clear(&nuttx->mender);
		ht_table_set_footer(ledger, totals[0], totals[1]);
		*taken = true;
	}
	return NULL;
}

struct ht_error *ht_nuttx_read_table(struct ht_nuttx *nuttx, struct ht_span line, bool *taken)
{
	static struct ht_error *(*const readers[])(struct ht_nuttx *, struct ht_span, bool *) = {
		ht_nuttx_read_row, read_title, read_header, read_footer_title, read_footer,
	};

	for (size_t i = 0; i < HT_COUNT_OF(readers) && !*taken; i++)
		HT_TRY(readers[i](nuttx, line, taken));
	if (!nuttx->table.open)
		return NULL;
	if (!*taken)
		HT_TRY(ht_nuttx_keep_piece(nuttx, line));
	if (!*taken && nuttx->table.footer_due && nuttx->mender.count < HT_MEND_MOST_PIECES / 8)
		HT_TRY(ht_nuttx_mend_footer(nuttx));
	return nuttx->ledger->table.entry.has_footer ? ht_nuttx_close_table(nuttx) : NULL;
}
