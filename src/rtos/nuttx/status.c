/* What `ps`, `free` and the allocator's own messages tell. */
#include <ctype.h>
#include <math.h>
#include <string.h>

#include "rtos/nuttx/reader.h"

enum {
	/** In place of an offset, for the one figure that a struct ht_heap_stat lacks. */
	MOST_USED = 0,
	NARROWEST_WINDOW = 60,
};

/** The figures of a heap, by their names in `free` and after a failed allocation. */
static const struct {
	const char *column;
	const char *label;
	size_t offset;
} figures[] = {
	{ "total", "Total:", offsetof(struct ht_heap_stat, total_bytes) },
	{ "used", ", used:", offsetof(struct ht_heap_stat, used_bytes) },
	{ "free", ", free:", offsetof(struct ht_heap_stat, free_bytes) },
	{ "largest", ", largest:", offsetof(struct ht_heap_stat, largest_free_bytes) },
	{ "maxfree", NULL, offsetof(struct ht_heap_stat, largest_free_bytes) },
	{ "nused", ", nused:", offsetof(struct ht_heap_stat, used_blocks) },
	{ "nfree", ", nfree:", offsetof(struct ht_heap_stat, free_blocks) },
	{ "maxused", NULL, MOST_USED },
};

static bool find_number_after(struct ht_span line, const char *label, uint64_t *ret)
{
	if (!ht_span_find_words(line, label, &line))
		return false;
	ht_span_skip_blanks(&line);
	return ht_span_take_decimal(&line, ret);
}

static void forget_columns(struct ht_nuttx *nuttx)
{
	ht_ps_end(nuttx);
	nuttx->status.columns_before_policy = 0;
	nuttx->status.free_column_count = 0;
	ht_buffer_clear(&nuttx->status.head);
}

static struct ht_error *start_output(struct ht_nuttx *nuttx)
{
	forget_columns(nuttx);
	if (!nuttx->table.open)
		HT_TRY(ht_dump_close(nuttx->host.builder));
	return ht_boot_use(nuttx->host.builder);
}

/** `      total       used       free    maxused    maxfree  nused  nfree name` */
static struct ht_error *read_free_header(struct ht_nuttx *nuttx, const struct ht_words *words,
					 bool *taken)
{
	struct ht_nuttx_status *status = &nuttx->status;
	size_t first = ht_words_find(words, 0, "total");

	if (ht_words_find(words, first, "used") != first + 1 ||
	    ht_words_find(words, first, "free") != first + 2 || first + 3 >= words->count)
		return NULL;
	*taken = true;
	HT_TRY(start_output(nuttx));
	status->free_rows = 0;
	for (size_t i = first; i < words->count && i < first + HT_FREE_MOST_COLUMNS; i++) {
		for (size_t j = 0; j < HT_COUNT_OF(figures); j++) {
			if (ht_span_equals(words->at[i], figures[j].column))
				status->free_columns[status->free_column_count++] =
					figures[j].offset;
		}
	}
	return NULL;
}

static void set_figure(struct ht_heap_stat *stat, size_t offset, int64_t value)
{
	if (offset != MOST_USED)
		memcpy((char *)stat + offset, &value, sizeof(value));
}

bool ht_nuttx_totals_add_up(const struct ht_heap_stat *stat)
{
	// Some releases leave their guards out of the sum.
	enum { GUARD_BYTES = 256 };
	double rest =
		(double)stat->total_bytes - (double)stat->used_bytes - (double)stat->free_bytes;

	return stat->used_bytes >= 0 && fabs(rest) <= GUARD_BYTES;
}

/** `      79328       6592      72736       7104      71768     11      3 Umem` */
static struct ht_error *read_free_row(struct ht_nuttx *nuttx, const struct ht_words *words,
				      bool *taken)
{
	struct ht_nuttx_status *status = &nuttx->status;
	struct ht_heap_stat stat = HT_NO_FIGURES;
	size_t count = status->free_column_count;
	int64_t value = 0;

	if (words->count <= count)
		return NULL;
	bool name_last = !ht_word_parse_count(words->at[words->count - 1], &value);
	size_t first = words->count - count - name_last;
	struct ht_span name = words->at[name_last ? words->count - 1 : first - 1];
	for (size_t i = 0; i < count; i++) {
		if (!ht_word_parse_count(words->at[first + i], &value))
			return NULL;
		set_figure(&stat, status->free_columns[i], value);
		if (status->free_columns[i] == MOST_USED && status->free_rows == 0)
			ht_builder_see_most_used(nuttx->host.builder, (uint64_t)value);
	}
	if (!name_last && !ht_span_ends_with(name, ":"))
		return NULL;
	name.length -= !name_last;
	*taken = true;
	// Pages and program memory are no heaps, and memdump prints no table for them.
	if (ht_span_equals(name, "Page") || ht_span_equals(name, "Prog"))
		return NULL;
	HT_TRY(ht_builder_keep(nuttx->host.builder, name, &stat.name));
	// The `free` of a Linux host, which a CI log may hold too, has no largest block.
	struct ht_reading reading = { stat, "'free'", .damaged = !ht_nuttx_totals_add_up(&stat) };
	if (stat.largest_free_bytes >= 0)
		HT_TRY(ht_builder_add_reading(nuttx->host.builder, reading,
					      status->free_rows == 0));
	return ht_builder_add_heap_stat(nuttx->host.builder, stat, status->free_rows++ == 0);
}

/** `Total:79328, used:6592, free:72736, largest:71768, nused:11, nfree:3` */
static struct ht_heap_stat parse_failure_summary(struct ht_span line)
{
	struct ht_heap_stat stat = HT_NO_FIGURES;
	uint64_t value = 0;

	for (size_t i = 0; i < HT_COUNT_OF(figures); i++) {
		if (figures[i].label && find_number_after(line, figures[i].label, &value) &&
		    value <= INT64_MAX)
			set_figure(&stat, figures[i].offset, (int64_t)value);
	}
	return stat;
}

/** `mm_malloc: WARNING: Allocation failed, size 4112`, or `The current sequence number 5120` */
static struct ht_error *read_message(struct ht_nuttx *nuttx, struct ht_span line)
{
	struct ht_dump_builder *builder = nuttx->host.builder;
	uint64_t value = 0;

	if (find_number_after(line, "Allocation failed, size", &value)) {
		const char *at = ht_span_find(line, "Allocation");
		return ht_boot_see_failed_allocation(builder, nuttx->host.rtos,
						     ht_span_after(line, (size_t)(at - line.text)),
						     value);
	}
	if (!nuttx->table.open && find_number_after(line, "The current sequence number", &value))
		return ht_boot_see_counter(builder, value);
	if (ht_span_find(line, " largest:"))
		ht_boot_see_failure_summary(builder, parse_failure_summary(line));
	return NULL;
}

static bool has_policy(struct ht_span line)
{
	return ht_span_find(line, " POLICY ") || ht_span_find(line, " FIFO ") ||
	       ht_span_find(line, " RR ");
}

/** Whether @p head ends with a whole column of `ps`, so that a blank must follow. */
static bool ends_column(struct ht_span head)
{
	static const char *const ends[] = { "SIGMASK", "HEAP", "STACK", "USED", "FILLED", "CPU" };

	if (!ht_span_find(head, "POLICY"))
		return ht_span_ends_with(head, "%") || ht_span_ends_with(head, "%!");
	for (size_t i = 0; i < HT_COUNT_OF(ends); i++) {
		if (ht_span_ends_with(head, ends[i]))
			return true;
	}
	return false;
}

static struct ht_error *read_words(struct ht_nuttx *nuttx, struct ht_span line, bool *taken)
{
	struct ht_words words;

	ht_words_split(line, &words);
	if (ht_ps_is_header(&words)) {
		*taken = true;
		HT_TRY(start_output(nuttx));
		return ht_ps_read_header(nuttx, &words);
	}
	if (nuttx->status.columns_before_policy)
		HT_TRY(ht_ps_read_row(nuttx, &words, taken));
	if (!*taken)
		HT_TRY(read_free_header(nuttx, &words, taken));
	if (!*taken && nuttx->status.free_column_count)
		HT_TRY(read_free_row(nuttx, &words, taken));
	return NULL;
}

/** Reads @p line as the rest of @p head, which was wrapped at the window's edge. */
static struct ht_error *read_joined(struct ht_nuttx *nuttx, struct ht_span head,
				    struct ht_span line, bool *taken)
{
	struct ht_nuttx_status *status = &nuttx->status;
	struct ht_span tail = ht_rejoin_tail(head, line, head.length);
	bool parted = ends_column(head) && tail.length > 0 && isalnum((unsigned char)tail.text[0]);

	// Blanks at the edge may have been trimmed, most likely if the head falls short of it.
	bool trimmed = parted || head.length < status->wrap_width;
	ht_scoped(ht_splice) splice = { head, tail, head.length + trimmed, head.length + !trimmed };
	while (!*taken && ht_splice_next(&splice))
		HT_TRY(read_words(nuttx, splice.joined, taken));
	HT_TRY(ht_buffer_check(&splice.buffer));
	if (*taken)
		status->wrap_width = HT_MAX(status->wrap_width, head.length + parted);
	return NULL;
}

static bool may_be_status(const struct ht_nuttx_status *status, struct ht_span line)
{
	return status->columns_before_policy || status->free_column_count || status->head.count ||
	       status->ps_asked || ht_span_find(line, "POLICY") || ht_span_find(line, "total ");
}

/** The lines of `ps` are wider than most windows, and the names stand at their ends. */
static bool may_be_head(const struct ht_nuttx_status *status, struct ht_span line)
{
	return has_policy(line) || (status->free_column_count && line.length >= NARROWEST_WINDOW &&
				    isdigit((unsigned char)line.text[line.length - 1]));
}

static struct ht_error *read_line(struct ht_nuttx *nuttx, struct ht_span line, bool *taken)
{
	struct ht_nuttx_status *status = &nuttx->status;
	struct ht_buffer *head = &status->head;

	if (!may_be_status(status, line))
		return read_message(nuttx, line);
	HT_TRY(read_words(nuttx, line, taken));
	bool joins = !*taken && head->count > 0;
	if (joins)
		HT_TRY(read_joined(nuttx, ht_buffer_span(head), line, taken));
	if (!joins || !*taken)
		HT_TRY(ht_ps_see_unread(nuttx, ht_buffer_span(head)));
	ht_buffer_clear(head);
	if (*taken)
		return NULL;
	if (may_be_head(status, line))
		ht_buffer_add(head, line.text, line.length);
	else
		HT_TRY(ht_ps_see_unread(nuttx, line));
	HT_TRY(ht_buffer_check(head));
	return read_message(nuttx, line);
}

static struct ht_error *read_kept_line(struct ht_nuttx *nuttx)
{
	struct ht_buffer *kept = &nuttx->status.at_edge;
	bool taken = false;

	HT_TRY(ht_buffer_check(kept));
	if (kept->count > 0)
		HT_TRY(read_line(nuttx, ht_buffer_span(kept), &taken));
	ht_buffer_clear(kept);
	return NULL;
}

/** Such a line can pass for whole, with half a name or without its last columns. */
static bool fills_window(const struct ht_nuttx_status *status, struct ht_span line)
{
	return line.length == status->longest_line && may_be_status(status, line) &&
	       !status->head.count && !ht_span_find(line, "Allocation") &&
	       (ht_nuttx_is_usual_width(line.length) ||
		ht_nuttx_is_usual_width(line.length - status->margin) ||
		line.length == status->wrap_width);
}

/** What another task prints has a tag, as in `wifi: beacon lost`; the rest of a row has none. */
static bool is_tail(const struct ht_nuttx_status *status, struct ht_span line)
{
	struct ht_span head = ht_buffer_span(&status->at_edge);

	return !ht_span_find(ht_rejoin_tail(head, line, head.length), ": ") && !has_policy(line) &&
	       !ht_span_find(line, "total ") && line.length < status->longest_line * 3 / 4;
}

struct ht_error *ht_nuttx_read_status(void *state, struct ht_span line)
{
	struct ht_nuttx *nuttx = state;
	struct ht_nuttx_status *status = &nuttx->status;
	struct ht_buffer *kept = &status->at_edge;
	bool taken = false;

	status->longest_line = HT_MAX(status->longest_line, line.length);
	if (kept->count > 0 && is_tail(status, line))
		HT_TRY(read_joined(nuttx, ht_buffer_span(kept), line, &taken));
	if (taken) {
		ht_buffer_clear(kept);
		return NULL;
	}
	HT_TRY(read_kept_line(nuttx));
	if (!fills_window(status, line))
		return read_line(nuttx, line, &taken);
	ht_buffer_add(kept, line.text, line.length);
	return ht_buffer_check(kept);
}

struct ht_error *ht_nuttx_end_status(void *state)
{
	struct ht_nuttx *nuttx = state;

	HT_TRY(read_kept_line(nuttx));
	HT_TRY(ht_ps_see_unread(nuttx, ht_buffer_span(&nuttx->status.head)));
	forget_columns(nuttx);
	nuttx->status.ps_asked = false;
	return NULL;
}
