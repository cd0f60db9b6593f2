#include "heaptally/rtos/espidf/heap_trace.h"

#include <ctype.h>
#include <string.h>

#include "config.h"
#include "heaptally/console/rejoin.h"
#include "heaptally/console/words.h"
#include "heaptally/rtos/table.h"
#include "rtos/nuttx/row.h"

enum {
	ADDRESS_DIGITS = 8,
	/** Warnings that the trace is incomplete come this many lines after its totals, at most. */
	SUMMARY_LINES = 12,
	LONGEST_TORN_RECORD = 512,
	LONGEST_RECORD = (CONFIG_MAX_FRAMES + 32) * sizeof("0x40376a10"),
};

struct record {
	struct ht_block block;
	struct ht_span callers;
	/** Whether all that follows the address is intact. */
	bool sound;
};

void ht_espidf_deinit(struct ht_espidf *espidf)
{
	ht_buffer_deinit(&espidf->held);
	ht_buffer_deinit(&espidf->torn);
}

static bool take_count(struct ht_span *text, uint64_t *ret)
{
	ht_span_skip_blanks(text);
	return ht_span_take_decimal(text, ret) && *ret <= UINT32_MAX;
}

/** Finds the number that stands before @p word; @p rest is what follows the word. */
static bool find_count(struct ht_span line, const char *word, uint64_t *ret, struct ht_span *rest)
{
	if (!ht_span_split(line, word, &line, rest))
		return false;
	line = ht_span_trim(line);
	size_t start = line.length;
	while (start > 0 && isdigit((unsigned char)line.text[start - 1]))
		start--;
	line = ht_span_after(line, start);
	return take_count(&line, ret);
}

static bool take_address(struct ht_span *text, uint64_t *ret)
{
	size_t length = ht_words_take(text, "0x") ? text->length : 0;

	return length > 0 && ht_span_take_hex(text, ret) &&
	       (length - text->length == ADDRESS_DIGITS || (*ret == 0 && text->length == 0));
}

static bool are_callers(struct ht_span text)
{
	uint64_t address = 0;

	for (text = ht_span_trim(text); text.length > 0;) {
		if (!take_address(&text, &address) ||
		    (text.length > 0 && !ht_span_take_prefix(&text, ":")))
			return false;
	}
	return true;
}

static bool parse_record(struct ht_span line, struct record *ret)
{
	struct ht_span rest;
	struct ht_span skipped;
	uint64_t cycles = 0;

	*ret = (struct record){ .block = { .pid = HT_PID_UNKNOWN, .flags = HT_BLOCK_HAS_ADDRESS } };
	if (!find_count(line, " bytes", &ret->block.size_bytes, &rest) ||
	    !ht_words_take(&rest, "(@") || !take_address(&rest, &ret->block.address))
		return false;
	ret->sound = ht_span_split(rest, "ccount", &skipped, &rest) &&
		     take_address(&rest, &cycles) &&
		     (ht_span_trim(rest).length == 0 ||
		      (ht_words_take(&rest, "caller") && are_callers(rest)));
	ret->callers = rest;
	return true;
}

static struct ht_span held_record(const struct ht_espidf *espidf)
{
	return (struct ht_span){ ht_buffer_text(&espidf->held), espidf->held.count };
}

static struct ht_error *enter_held(struct ht_espidf *espidf)
{
	struct ht_ledger *ledger = espidf->ledger;
	struct record record;

	if (!parse_record(held_record(espidf), &record))
		return NULL;
	if (record.sound) {
		HT_TRY(ht_row_intern_frames(ledger->run->stacks, record.callers,
					    &record.block.stack));
	} else {
		ht_table_note_lost_backtrace(ledger, espidf->held_line);
	}
	ht_buffer_clear(&espidf->held);
	ledger->table.notes.last_line = espidf->held_line;
	return ht_table_add(ledger, &record.block, 1);
}

static struct ht_error *close_trace(void *context)
{
	struct ht_espidf *espidf = context;
	struct ht_open_table *table = &espidf->ledger->table;

	espidf->open = false;
	HT_TRY(enter_held(espidf));
	if (table->entry.complete && espidf->records < espidf->stated_records &&
	    !table->notes.omission)
		table->notes.omission = "it lists only some of the trace's records";
	return ht_table_close(espidf->ledger);
}

static struct ht_error *open_trace(struct ht_espidf *espidf, bool titled, uint64_t stated_records)
{
	struct ht_ledger *ledger = espidf->ledger;

	HT_TRY(ht_table_open(
		ledger,
		(struct ht_title){ .rtos = &ht_espidf_rtos, .kind = HT_DUMP_USED, .alone = true },
		close_trace, espidf));
	ledger->table.notes.has_start = titled;
	ledger->table.dump.frame_digits = ADDRESS_DIGITS;
	espidf->open = true;
	espidf->stated_records = stated_records;
	espidf->records = 0;
	espidf->lines_after_totals = 0;
	return NULL;
}

static bool parse_title(struct ht_span line, uint64_t *ret)
{
	struct ht_span rest;

	if (ht_words_find(line, "Heap Trace:", &rest))
		return take_count(&rest, ret) && ht_words_take(&rest, "records");
	return find_count(line, " allocations", ret, &rest) && ht_words_take(&rest, "trace (");
}

static bool parse_totals(struct ht_span line, uint64_t *blocks, uint64_t *bytes)
{
	struct ht_span rest;

	return find_count(line, " bytes", bytes, &rest) &&
	       ht_span_split(rest, "trace", &line, &rest) &&
	       (ht_span_find(line, "leaked") || ht_span_find(line, "alive")) &&
	       ht_words_take(&rest, "(") && take_count(&rest, blocks) && rest.length > 0;
}

static struct ht_error *read_summary(struct ht_espidf *espidf, struct ht_span line)
{
	struct ht_table_notes *notes = &espidf->ledger->table.notes;

	if (ht_span_find(line, "(NB:") && ht_span_find(line, "overflowed"))
		notes->omission = "the trace buffer overflowed, so older blocks are missing";
	else if (ht_span_find(line, "(NB:") && ht_span_find(line, "duplicate"))
		notes->omission =
			"the heap changed while it was printed, so blocks may stand twice";
	if (ht_span_find(line, "================") || ++espidf->lines_after_totals > SUMMARY_LINES)
		return close_trace(espidf);
	return NULL;
}

static bool is_like_callers(struct ht_span text)
{
	for (size_t i = 0; i < text.length; i++) {
		if (!isxdigit((unsigned char)text.text[i]) && !strchr("x: ", text.text[i]))
			return false;
	}
	return true;
}

/** Adds @p line to the held record if it is the rest of it, wrapped at the window's edge. */
static struct ht_error *try_continuation(struct ht_espidf *espidf, struct ht_span line)
{
	size_t length = espidf->held.count;
	struct ht_span held = held_record(espidf);
	struct record record;

	if (length == 0 || length + line.length > LONGEST_RECORD ||
	    espidf->ledger->place.line > espidf->held_line + 1 + length / 40)
		return NULL;
	line = ht_span_after(line, ht_mend_shared_prefix(held, line, length));
	ht_buffer_add(&espidf->held, line.text, line.length);
	HT_TRY(ht_buffer_check(&espidf->held));
	if (!is_like_callers(line) && !(parse_record(held_record(espidf), &record) && record.sound))
		espidf->held.count = length;
	return NULL;
}

static struct ht_error *read_record(struct ht_espidf *espidf, struct ht_span line)
{
	if (!espidf->open || espidf->ledger->table.entry.has_footer)
		HT_TRY(open_trace(espidf, false, 0));
	HT_TRY(enter_held(espidf));
	espidf->records++;
	espidf->held_line = espidf->ledger->place.line;
	ht_buffer_add(&espidf->held, line.text, line.length);
	return ht_buffer_check(&espidf->held);
}

/** Whether @p text can be cut from a torn record with none of its callers. */
static bool is_foreign(struct ht_span text)
{
	return !ht_span_find(text, ":0x") && !ht_span_starts_with(text, "0x") &&
	       !ht_span_starts_with(text, ":") && !is_like_callers(text);
}

/** Tries @p line as the tail of the torn record, at each place where that may break off. */
static struct ht_error *try_tail(struct ht_espidf *espidf, struct ht_span line, bool *taken)
{
	struct ht_span head = { espidf->torn.items, espidf->torn.count };
	ht_scoped(ht_buffer) joined = { 0 };
	struct record record;

	if (head.length == 0 || head.length + line.length > LONGEST_TORN_RECORD)
		return NULL;
	size_t shortest = (size_t)(ht_span_find(head, " b") - head.text);
	line = ht_span_after(line, ht_mend_shared_prefix(head, line, shortest));
	for (size_t length = head.length - 1; length > shortest && !*taken; length--) {
		if (!is_foreign(ht_span_after(head, length)))
			continue;
		ht_buffer_clear(&joined);
		ht_buffer_add(&joined, head.text, length);
		ht_buffer_add(&joined, line.text, line.length);
		HT_TRY(ht_buffer_check(&joined));
		*taken = parse_record((struct ht_span){ joined.items, joined.count }, &record) &&
			 record.sound && ht_span_trim(record.callers).length > 0;
	}
	if (!*taken)
		return NULL;
	// A head that has its size and address is held already.
	if (espidf->held.count > 0 && espidf->held_line == espidf->torn_line) {
		ht_buffer_clear(&espidf->held);
		espidf->records--;
	}
	espidf->ledger->table.entry.mended_rows++;
	return read_record(espidf, (struct ht_span){ joined.items, joined.count });
}

static struct ht_error *note_torn(struct ht_espidf *espidf, struct ht_span line)
{
	espidf->torn_line = espidf->ledger->place.line;
	if (ht_span_find(line, " b"))
		ht_buffer_add(&espidf->torn, line.text, line.length);
	return ht_buffer_check(&espidf->torn);
}

struct ht_error *ht_espidf_read(struct ht_espidf *espidf, struct ht_span line, bool *taken)
{
	struct record record;
	struct ht_span rest;
	uint64_t blocks = 0;
	uint64_t bytes = 0;

	bool is_record = parse_record(line, &record);
	if (!is_record && espidf->open && !espidf->ledger->table.entry.has_footer)
		HT_TRY(try_tail(espidf, line, taken));
	ht_buffer_clear(&espidf->torn);
	if (*taken)
		return NULL;
	if (espidf->open && !(is_record && record.sound))
		HT_TRY(note_torn(espidf, line));
	*taken = true;
	if (is_record)
		return read_record(espidf, line);
	if (parse_title(line, &blocks))
		return open_trace(espidf, true, blocks);
	*taken = false;
	if (!espidf->open || line.length == 0)
		return NULL;
	if (espidf->ledger->table.entry.has_footer)
		return read_summary(espidf, line);
	if (ht_words_find(line, "freed by", &rest)) {
		ht_buffer_clear(&espidf->held);
	} else if (parse_totals(line, &blocks, &bytes)) {
		HT_TRY(enter_held(espidf));
		ht_table_set_footer(espidf->ledger, (int64_t)blocks, (int64_t)bytes);
	} else if (ht_span_find(line, " ccount ") && ht_span_find(line, "allocated")) {
		ht_table_note_damage(espidf->ledger, espidf->ledger->place.line);
	} else {
		return try_continuation(espidf, line);
	}
	return NULL;
}
