/* The titles, headers and footers of NuttX's tables. */
#include <string.h>

#include "rtos/nuttx/reader.h"

enum {
	/** With no title, header or footer, fewer lines may look like rows by chance. */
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
	{ "Dump all used memory", { .kind = HT_DUMP_USED, .ambiguous = true } },
	{ "Dump all free memory", { .kind = HT_DUMP_FREE } },
	{ "Dump allocated orphan nodes", { .kind = HT_DUMP_ORPHAN } },
};

static bool is_no_table(const struct ht_nuttx *nuttx)
{
	const struct ht_nuttx_table *table = &nuttx->table;
	const struct ht_table *entry = ht_table_current(nuttx->host.builder);

	return table->title.kind == HT_DUMP_UNKNOWN && !table->has_header && !table->footer_due &&
	       !entry->has_footer && !table->has_backtraces && entry->rows.count < FEWEST_BARE_ROWS;
}

struct ht_error *ht_nuttx_close_table(struct ht_nuttx *nuttx)
{
	struct ht_dump_builder *builder = nuttx->host.builder;
	struct ht_nuttx_table *table = &nuttx->table;

	if (!table->open)
		return NULL;
	HT_TRY(ht_nuttx_settle(nuttx));
	table->open = false;
	if (is_no_table(nuttx)) {
		ht_table_discard(builder);
		return NULL;
	}
	// Only free blocks are printed with no owner under a header that has one.
	if (table->has_header && table->header_layout & HT_ROW_PID &&
	    table->layouts_seen & (1U << 0 | 1U << HT_ROW_OVERHEAD))
		ht_table_set_kind(builder, HT_DUMP_FREE);
	ht_nuttx_mark_pools(nuttx);
	HT_TRY(ht_table_close(builder));
	return table->interrupted && !ht_table_current(builder)->has_footer ?
		       ht_dump_close(builder) :
		       NULL;
}

static struct ht_error *end_table(void *state, bool cut)
{
	struct ht_nuttx *nuttx = state;

	nuttx->cut |= cut;
	return ht_nuttx_close_table(nuttx);
}

static struct ht_error *open_table(struct ht_nuttx *nuttx, struct ht_title title)
{
	struct ht_span command;

	HT_TRY(ht_nuttx_close_table(nuttx));
	if (ht_nuttx_find_prompt(nuttx, nuttx->line, &command))
		HT_TRY(ht_dump_close_if_full(nuttx->host.builder));
	HT_TRY(ht_nuttx_end_status(nuttx));
	nuttx->shell.unanswered = 0;
	title.rtos = nuttx->host.rtos;
	HT_TRY(ht_table_open(nuttx->host.builder, title, end_table, nuttx));
	nuttx->table = (struct ht_nuttx_table){ .open = true, .title = title };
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

/** `Memdump task stack_alloc_ptr: 0x20004c00, adj_stack_size: 1984, name: logd` */
static struct ht_error *read_whole_title(struct ht_nuttx *nuttx, struct ht_span line, bool *taken)
{
	struct ht_span rest;

	if (!ht_span_find(line, "ump "))
		return NULL;
	for (size_t i = 0; i < HT_COUNT_OF(titles); i++) {
		const char *at = ht_span_find_words(line, titles[i].text, &rest);
		struct ht_title title = titles[i].title;
		// After a failed allocation a sentence announces the orphans in the title's words.
		if (!at || ht_span_starts_with(rest, ". "))
			continue;
		if (ht_span_find_words(rest, ", name:", &rest))
			HT_TRY(ht_builder_keep(nuttx->host.builder, ht_span_trim(rest),
					       &title.task_name));
		*taken = true;
		HT_TRY(open_table(nuttx, title));
		ht_table_set_start(nuttx->host.builder, *nuttx->host.place);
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
		struct ht_span head = ht_buffer_span(kept);
		ht_scoped(ht_splice) splice = { head, ht_rejoin_tail(head, line, head.length),
						head.length, head.length };
		if (ht_splice_next(&splice))
			HT_TRY(read_whole_title(nuttx, splice.joined, taken));
		HT_TRY(ht_buffer_check(&splice.buffer));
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

/** `   PID        Size Overhead    Sequence    Address Backtrace` */
static bool parse_header(struct ht_span line, struct header *ret)
{
	struct ht_span rest;
	const char *size = ht_span_find_words(line, "Size", &rest);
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
static struct ht_error *rejoin_header(struct ht_nuttx *nuttx, struct ht_span line,
				      struct header *header, uint64_t *ret)
{
	struct ht_rejoiner *rejoiner = &nuttx->rejoiner;
	size_t column = nuttx->table.column;

	*ret = 0;
	for (size_t i = rejoiner->count; i-- > 0 && i + MOST_LINES_IN_HEADER >= rejoiner->count;) {
		struct ht_span head = ht_rejoiner_piece(rejoiner, i);
		struct ht_span tail = ht_rejoin_tail(head, line, column);
		if (head.length < column ||
		    head.length + tail.length > column + LONGEST_TORN_HEADER)
			continue;
		// Past the head's end come the blanks that were trimmed from it.
		ht_scoped(ht_splice) splice = { head, tail, head.length + HT_ROW_NUMBER_WIDTH,
						column + 1 };
		while (ht_splice_next(&splice)) {
			if (parse_header(splice.joined, header) && header->aligned &&
			    header->column == column) {
				*ret = rejoiner->pieces[i].line;
				return NULL;
			}
		}
		HT_TRY(ht_buffer_check(&splice.buffer));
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

	if (follows_title && nuttx->rejoiner.count <= (size_t)MOST_LINES_IN_HEADER * 2)
		HT_TRY(rejoin_header(nuttx, line, &header, &head_line));
	if (!head_line && !parse_header(line, &header))
		return NULL;
	// The tail of a torn header looks like one of fewer columns.
	if (follows_title && !(header.layout & HT_ROW_PID) && nuttx->rejoiner.count > 0 &&
	    ht_span_find(ht_rejoiner_piece(&nuttx->rejoiner, 0), "PID"))
		return NULL;
	*taken = true;
	if (!follows_title)
		HT_TRY(ht_nuttx_open_bare_table(nuttx));
	ht_rejoiner_clear(&nuttx->rejoiner);
	table->has_header = true;
	table->header_layout = header.layout;
	if (!head_line)
		HT_TRY(ht_nuttx_set_column(nuttx, line, header.column));
	table->longest_line = line.length;
	if (!header.aligned)
		nuttx->columns = (struct ht_votes){ .flawed = 1 };
	else if (!nuttx->columns.sound && nuttx->columns.flawed <= 1)
		nuttx->columns = (struct ht_votes){ 0 };
	struct ht_place place = *nuttx->host.place;
	ht_table_set_start(nuttx->host.builder,
			   (struct ht_place){ place.file, head_line ?: place.line });
	return NULL;
}

/** `  Total Blks  Total Size` */
static struct ht_error *read_footer_title(struct ht_nuttx *nuttx, struct ht_span line, bool *taken)
{
	struct ht_span rest;

	if (!ht_span_find_words(line, "Total Blks", &rest))
		return NULL;
	*taken = true;
	if (!nuttx->table.open || nuttx->table.footer_due)
		HT_TRY(ht_nuttx_open_bare_table(nuttx));
	HT_TRY(ht_nuttx_settle(nuttx));
	nuttx->table.footer_due = true;
	ht_table_notes(nuttx->host.builder)->footer_due = true;
	return NULL;
}

/** Whether two numbers that do not agree with the rows are the footer all the same. */
static bool is_differing_footer(const struct ht_nuttx *nuttx, struct ht_span line, bool aligned)
{
	struct ht_span own = ht_span_after(line, nuttx->table.column);

	if (!nuttx->table.footer_due || nuttx->cut)
		return false;
	return aligned || (ht_votes_mostly_flawed(nuttx->columns) &&
			   ht_rejoin_likely_length(own) == own.length);
}

/** `          11        6592` */
static struct ht_error *read_footer(struct ht_nuttx *nuttx, struct ht_span line, bool *taken)
{
	struct ht_dump_builder *builder = nuttx->host.builder;
	uint64_t entered = ht_table_current(builder)->rows.count;
	int64_t totals[2];
	bool aligned = false;

	if (!nuttx->table.open || !ht_row_parse_footer(line, totals, &aligned))
		return NULL;
	// Without its title, a footer shows itself by agreeing with the rows.
	if (!nuttx->table.footer_due) {
		if (!aligned || (uint64_t)totals[0] - entered > nuttx->rejoiner.count ||
		    (uint64_t)totals[1] < ht_table_current(builder)->rows.weight)
			return NULL;
		HT_TRY(ht_nuttx_settle(nuttx));
	}
	if (ht_table_agrees(builder, totals[0], totals[1]) ||
	    is_differing_footer(nuttx, line, aligned)) {
		ht_rejoiner_clear(&nuttx->rejoiner);
		ht_table_set_footer(builder, totals[0], totals[1]);
		*taken = true;
	}
	return NULL;
}

struct ht_error *ht_nuttx_read_heading(struct ht_nuttx *nuttx, struct ht_span line, bool *taken)
{
	static struct ht_error *(*const readers[])(struct ht_nuttx *, struct ht_span, bool *) = {
		read_title,
		read_header,
		read_footer_title,
		read_footer,
	};

	for (size_t i = 0; i < HT_COUNT_OF(readers) && !*taken; i++)
		HT_TRY(readers[i](nuttx, line, taken));
	return NULL;
}
