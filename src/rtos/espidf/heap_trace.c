/* ESP-IDF's standalone heap trace, 4.x and 5.x. */
#include <ctype.h>
#include <string.h>

#include "heaptally/console/rejoin.h"
#include "rtos/espidf/espidf.h"

enum {
	ADDRESS_DIGITS = 8,
	/** Warnings that the trace is incomplete come this many lines after its totals, at most. */
	SUMMARY_LINES = 12,
	LONGEST_TORN_RECORD = 512,
	LONGEST_RECORD = (CONFIG_MAX_FRAMES + 32) * sizeof("0x40376a10"),
};

/** The kinds of RAM that a trace's records lie in, as bits. Up to 4.4 they do not say. */
enum { INTERNAL_RAM = 1 << 0, EXTERNAL_RAM = 1 << 1, UNNAMED_RAM = 1 << 2 };

/** How much of the trace one printing lists. */
struct listed {
	/** As the title gives it; 0 if there was none. */
	uint64_t stated_records;
	uint64_t records;
	unsigned kinds;
};

struct record {
	struct ht_block block;
	struct ht_span callers;
	/** Whether all that follows the address is intact. */
	bool sound;
	bool freed;
	unsigned kind;
};

struct heap_trace {
	struct ht_dialect_host host;
	bool open;
	struct listed listed;
	/** The printing before, if this one may list its other kind of RAM; else zeroed. */
	struct listed first_part;
	/** The kind that came first when two were last printed. */
	unsigned first_kind;
	/** Whether its title is that of a release that can print one kind. */
	bool has_kinds;
	/** The last record: more of it, or word that it was freed, may follow. */
	struct ht_buffer held;
	uint64_t held_line;
	/** The last line, if it may be a record that other output broke into. */
	struct ht_buffer torn;
	uint64_t torn_line;
	unsigned lines_after_totals;
};

static void deinit(void *state)
{
	struct heap_trace *espidf = state;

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
	size_t length = ht_span_take_words(text, "0x") ? text->length : 0;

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

/** `92 bytes (@ 0x3fca2088) allocated CPU 0 ccount 0x05100000 caller 0x40376a10:0x42003c44` */
static bool parse_record(struct ht_span line, struct record *ret)
{
	struct ht_span rest;
	struct ht_span skipped;
	uint64_t cycles = 0;

	*ret = (struct record){ .block = { .pid = HT_PID_UNKNOWN, .flags = HT_BLOCK_HAS_ADDRESS } };
	if (!find_count(line, " bytes", &ret->block.size_bytes, &rest) ||
	    !ht_span_take_words(&rest, "(@") || !take_address(&rest, &ret->block.address))
		return false;
	ret->kind = ht_span_take_words(&rest, ", Internal") ? INTERNAL_RAM :
		    ht_span_take_words(&rest, ", PSRAM")    ? EXTERNAL_RAM :
							      UNNAMED_RAM;
	// From 5.5, in place of a line with the callers that freed it, if there are none.
	rest = ht_span_trim(rest);
	ret->freed = ht_span_ends_with(rest, " freed");
	rest.length -= ret->freed ? strlen(" freed") : 0;
	ret->sound = ht_span_split(rest, "ccount", &skipped, &rest) &&
		     take_address(&rest, &cycles) &&
		     (ht_span_trim(rest).length == 0 ||
		      (ht_span_take_words(&rest, "caller") && are_callers(rest)));
	ret->callers = rest;
	return true;
}

/** @p text has passed are_callers(). */
static struct ht_error *add_stack(struct ht_stacks *stacks, struct ht_span text, uint32_t *ret)
{
	// One more than the limit, for the stack table to refuse.
	uint64_t callers[CONFIG_MAX_FRAMES + 1];
	size_t depth = 0;

	while (depth < HT_COUNT_OF(callers) && take_address(&text, &callers[depth])) {
		depth += callers[depth] != 0;
		(void)ht_span_take_prefix(&text, ":");
	}
	return ht_stacks_add_addresses(stacks, HT_ADDRESS_PRINTED, callers, depth, ret);
}

static struct ht_error *enter_held(struct heap_trace *espidf)
{
	struct ht_dump_builder *builder = espidf->host.builder;
	struct record record;

	if (!parse_record(ht_buffer_span(&espidf->held), &record))
		return NULL;
	espidf->listed.kinds |= record.kind;
	if (record.freed) {
		ht_buffer_clear(&espidf->held);
		return NULL;
	}
	if (record.sound)
		HT_TRY(add_stack(espidf->host.stacks, record.callers, &record.block.stack));
	else
		ht_table_note_lost_backtrace(builder, espidf->held_line);
	ht_buffer_clear(&espidf->held);
	return ht_table_add(builder, &record.block, 1, espidf->held_line);
}

/** Whether @p second lists the kind of RAM that @p first left out. */
static bool is_other_part(struct listed first, struct listed second)
{
	if (first.stated_records == 0 || first.kinds == second.kinds)
		return false;
	// The trace may have gone on between the two.
	return (first.kinds && second.kinds && first.records < first.stated_records &&
		second.records < second.stated_records) ||
	       (first.stated_records == second.stated_records &&
		first.records + second.records == first.stated_records);
}

/** heap_trace_dump_caps() lists one kind of RAM, which is then a heap. Gives whether this may. */
static bool note_kind(struct heap_trace *espidf, struct ht_table_notes *notes)
{
	struct listed listed = espidf->listed;
	struct listed before = espidf->first_part;

	espidf->first_part = (struct listed){ 0 };
	if (!espidf->has_kinds || listed.kinds > EXTERNAL_RAM)
		return false;
	notes->continues = is_other_part(before, listed) && !(listed.kinds & espidf->first_kind);
	notes->may_be_continued = !notes->continues;
	notes->lacks_other_kind = notes->continues || listed.records < listed.stated_records;
	if (notes->continues)
		espidf->first_kind = before.kinds;
	else
		espidf->first_part = listed;
	if (listed.kinds && notes->lacks_other_kind)
		notes->heap_name = listed.kinds == INTERNAL_RAM ? "Internal" : "PSRAM";
	return true;
}

static struct ht_error *close_trace(void *state, bool cut)
{
	struct heap_trace *espidf = state;
	struct ht_dump_builder *builder = espidf->host.builder;

	(void)cut;
	espidf->open = false;
	HT_TRY(enter_held(espidf));
	if (!note_kind(espidf, ht_table_notes(builder)) && !ht_table_notes(builder)->omission &&
	    ht_table_current(builder)->complete &&
	    espidf->listed.records < espidf->listed.stated_records)
		ht_table_notes(builder)->omission = "it lists only some of the trace's records";
	return ht_table_close(builder);
}

static struct ht_error *open_trace(struct heap_trace *espidf, bool titled, uint64_t stated_records)
{
	struct ht_dump_builder *builder = espidf->host.builder;

	HT_TRY(ht_table_open(
		builder,
		(struct ht_title){ .rtos = espidf->host.rtos, .kind = HT_DUMP_USED, .alone = true },
		close_trace, espidf));
	if (titled)
		ht_table_set_start(builder, *espidf->host.place);
	ht_table_notes(builder)->frame_digits = ADDRESS_DIGITS;
	espidf->open = true;
	espidf->listed = (struct listed){ stated_records };
	espidf->has_kinds = false;
	espidf->lines_after_totals = 0;
	return NULL;
}

/** `====== Heap Trace: 7 records (64 capacity) ======`, or `7 allocations trace (64 entry ...` */
static bool parse_title(struct ht_span line, uint64_t *ret)
{
	struct ht_span rest;

	if (ht_span_find_words(line, "Heap Trace:", &rest))
		return take_count(&rest, ret) && ht_span_take_words(&rest, "records");
	return find_count(line, " allocations", ret, &rest) && ht_span_take_words(&rest, "trace (");
}

/** `644 bytes 'leaked' in trace (7 allocations)` */
static bool parse_totals(struct ht_span line, uint64_t *blocks, uint64_t *bytes)
{
	struct ht_span rest;

	return find_count(line, " bytes", bytes, &rest) &&
	       ht_span_split(rest, "trace", &line, &rest) &&
	       (ht_span_find(line, "leaked") || ht_span_find(line, "alive")) &&
	       ht_span_take_words(&rest, "(") && take_count(&rest, blocks) && rest.length > 0;
}

/** `(NB: Internal Buffer has overflowed, so trace data is incomplete.)` */
static struct ht_error *read_summary(struct heap_trace *espidf, struct ht_span line)
{
	struct ht_table_notes *notes = ht_table_notes(espidf->host.builder);

	if (ht_span_find(line, "(NB:") && ht_span_find(line, "overflowed"))
		notes->omission = "the trace buffer overflowed, so older blocks are missing";
	else if (ht_span_find(line, "(NB:") && ht_span_find(line, "duplicate"))
		notes->omission =
			"the heap changed while it was printed, so blocks may stand twice";
	if (ht_span_find(line, "================") || ++espidf->lines_after_totals > SUMMARY_LINES)
		return close_trace(espidf, false);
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
static struct ht_error *try_continuation(struct heap_trace *espidf, struct ht_span line)
{
	size_t length = espidf->held.count;
	struct ht_span held = ht_buffer_span(&espidf->held);
	struct record record;

	if (length == 0 || length + line.length > LONGEST_RECORD ||
	    espidf->host.place->line > espidf->held_line + 1 + length / 40)
		return NULL;
	ht_scoped(ht_splice) splice = { held, ht_rejoin_tail(held, line, length), length, length };
	if (ht_splice_next(&splice) && (is_like_callers(splice.tail) ||
					(parse_record(splice.joined, &record) && record.sound)))
		ht_buffer_add(&espidf->held, splice.tail.text, splice.tail.length);
	return ht_buffer_check(splice.buffer.failed ? &splice.buffer : &espidf->held);
}

static struct ht_error *read_record(struct heap_trace *espidf, struct ht_span line)
{
	if (!espidf->open || ht_table_current(espidf->host.builder)->has_footer)
		HT_TRY(open_trace(espidf, false, 0));
	HT_TRY(enter_held(espidf));
	espidf->listed.records++;
	espidf->held_line = espidf->host.place->line;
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
static struct ht_error *try_tail(struct heap_trace *espidf, struct ht_span line, bool *taken)
{
	struct ht_span head = ht_buffer_span(&espidf->torn);
	struct record record;

	if (head.length == 0 || head.length + line.length > LONGEST_TORN_RECORD)
		return NULL;
	size_t shortest = (size_t)(ht_span_find(head, " b") - head.text);
	ht_scoped(ht_splice) splice = { head, ht_rejoin_tail(head, line, shortest), head.length - 1,
					shortest + 1 };
	while (!*taken && ht_splice_next(&splice))
		*taken = is_foreign(splice.dropped) && parse_record(splice.joined, &record) &&
			 record.sound && ht_span_trim(record.callers).length > 0;
	if (!*taken)
		return ht_buffer_check(&splice.buffer);
	// A head that has its size and address is held already.
	if (espidf->held.count > 0 && espidf->held_line == espidf->torn_line) {
		ht_buffer_clear(&espidf->held);
		espidf->listed.records--;
	}
	ht_table_notes(espidf->host.builder)->rejoined_rows++;
	return read_record(espidf, splice.joined);
}

static struct ht_error *note_torn(struct heap_trace *espidf, struct ht_span line)
{
	espidf->torn_line = espidf->host.place->line;
	if (ht_span_find(line, " b"))
		ht_buffer_add(&espidf->torn, line.text, line.length);
	return ht_buffer_check(&espidf->torn);
}

static struct ht_error *read_dump(void *state, const struct ht_line *input, bool *taken)
{
	struct heap_trace *espidf = state;
	struct ht_span line = input->text;
	struct record record;
	struct ht_span rest;
	uint64_t blocks = 0;
	uint64_t bytes = 0;

	if (line.length == 0)
		return NULL;
	bool is_record = parse_record(line, &record);
	if (!is_record && espidf->open && !ht_table_current(espidf->host.builder)->has_footer)
		HT_TRY(try_tail(espidf, line, taken));
	ht_buffer_clear(&espidf->torn);
	if (*taken)
		return NULL;
	if (espidf->open && !(is_record && record.sound))
		HT_TRY(note_torn(espidf, line));
	*taken = true;
	if (is_record)
		return read_record(espidf, line);
	if (parse_title(line, &blocks)) {
		HT_TRY(open_trace(espidf, true, blocks));
		espidf->has_kinds = ht_span_find(line, "records");
		return NULL;
	}
	*taken = false;
	if (!espidf->open)
		return NULL;
	if (ht_table_current(espidf->host.builder)->has_footer)
		return read_summary(espidf, line);
	if (ht_span_find_words(line, "freed by", &rest)) {
		ht_buffer_clear(&espidf->held);
	} else if (parse_totals(line, &blocks, &bytes)) {
		HT_TRY(enter_held(espidf));
		ht_table_set_footer(espidf->host.builder, (int64_t)blocks, (int64_t)bytes);
	} else if (ht_span_find(line, " ccount ") && ht_span_find(line, "allocated")) {
		ht_table_note_damage(espidf->host.builder, espidf->host.place->line);
	} else {
		return try_continuation(espidf, line);
	}
	return NULL;
}

static const struct ht_sign signs[] = {
	{ "rst:0x", HT_SIGN_BOOT },
	{ 0 },
};

static const struct ht_dialect *const listings[] = {
	&ht_espidf_heap_summary,
	&ht_espidf_task_tracking,
	&ht_espidf_failure_hook,
	&ht_espidf_failure_abort,
	NULL,
};

const struct ht_dialect ht_espidf_dialect = {
	.state_bytes = sizeof(struct heap_trace),
	.listings = listings,
	.marks = (const char *const[]){ "ESP-IDF", "ESP-ROM:", ") cpu_start:", ") main_task:",
					") wifi:", NULL },
	.deinit = deinit,
	.read_dump = read_dump,
	.signs = signs,
	.crashes = &ht_espidf_crashes,
	.backtrace_forms = ht_espidf_backtrace_forms,
};
