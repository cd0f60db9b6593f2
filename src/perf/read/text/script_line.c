#include "perf/read/text/script_line.h"

#include <ctype.h>
#include <string.h>

#include "heaptally/model/profile.h"

/** How wide perf prints each field, with the blank before it. */
enum { TID_WIDTH = 6, PERIOD_WIDTH = 11, TIME_WIDTH = 14, COMM_WIDTH = 17, ADDRESS_WIDTH = 17 };
enum { NANOSECOND_DIGITS = 9, MICROSECOND_DIGITS = 6 };

struct word {
	struct ht_span text;
	/** With the blanks before it. */
	size_t width;
};

static struct word take_first(struct ht_span *rest)
{
	size_t length = rest->length;
	struct ht_span text = ht_span_take_word(rest);
	return (struct word){ text, length - rest->length };
}

/** The last word of @p head, and what is before it. One that starts the line has no blank. */
static struct word peek_last(struct ht_span head, struct ht_span *before)
{
	size_t end = head.length;
	while (end && isblank((unsigned char)head.text[end - 1]))
		end--;
	size_t start = end;
	while (start && !isblank((unsigned char)head.text[start - 1]))
		start--;
	*before = (struct ht_span){ head.text, start };
	while (before->length && isblank((unsigned char)head.text[before->length - 1]))
		before->length--;
	return (struct word){ { head.text + start, end - start },
			      end - before->length + (before->length == 0) };
}

static bool is_decimal(struct ht_span word, uint64_t *ret)
{
	return ht_span_take_decimal(&word, ret) && word.length == 0;
}

static bool is_hex(struct ht_span word, uint64_t *ret)
{
	return ht_span_take_hex(&word, ret) && word.length == 0;
}

/** Drops a "+0x28" from the end of @p text. */
static struct ht_span without_offset(struct ht_span text)
{
	const char *plus = text.length ? memrchr(text.text, '+', text.length) : NULL;
	uint64_t offset = 0;

	if (plus) {
		struct ht_span tail = ht_span_after(text, (size_t)(plus - text.text));
		if (ht_span_take_prefix(&tail, "+0x") && is_hex(tail, &offset))
			text.length = (size_t)(plus - text.text);
	}
	return text;
}

/** Where the parenthesis that opens the dso stands in @p text, or the text's length. */
static size_t find_dso(struct ht_span text)
{
	size_t last_plain = text.length;

	for (size_t at = 0; at + 1 < text.length; at++) {
		if (text.text[at] != '(' || (at && text.text[at - 1] != ' '))
			continue;
		struct ht_span symbol = { text.text, at ? at - 1 : 0 };
		if (text.text[at + 1] == '/' || text.text[at + 1] == '[' ||
		    (at > 1 && isxdigit((unsigned char)text.text[at - 2]) &&
		     without_offset(symbol).length < symbol.length))
			return at;
		if (at)
			last_plain = at;
	}
	// A name such as `f(void (*)(int))` ends in a parenthesis too, but not in a lone pair.
	struct ht_span tail = ht_span_after(text, last_plain);
	return tail.length && ht_span_find(tail, ")") == tail.text + tail.length - 1 ? last_plain :
										       text.length;
}

/** Drops what `-F insn` and its kin print after the frame. */
static struct ht_span without_trailers(struct ht_span text)
{
	static const char *const trailers[] = { " ilen: ", " insn: ", " ABI:" };

	for (size_t i = 0; i < HT_COUNT_OF(trailers) && !ht_span_ends_with(text, ")"); i++) {
		const char *start = ht_span_find(text, trailers[i]);
		if (start)
			text.length = (size_t)(start - text.text);
	}
	return ht_span_trim(text);
}

bool ht_script_parse_frame(struct ht_span line, struct ht_script_frame *ret)
{
	*ret = (struct ht_script_frame){ 0 };
	if (!is_hex(ht_span_take_word(&line), &ret->address))
		return false;
	line = without_trailers(ht_span_trim(line));

	size_t open = find_dso(line);
	ret->symbol = without_offset(ht_span_trim((struct ht_span){ line.text, open }));
	if (open == line.length)
		return true;

	const char *close = memrchr(line.text + open, ')', line.length - open);
	if (!close)
		return false;
	struct ht_span dso = { line.text + open + 1, (size_t)(close - line.text) - open - 1 };
	ret->inlined = ht_span_equals(dso, "inlined");
	if (!ret->inlined)
		ret->dso = without_offset(dso);
	return true;
}

static bool is_time(struct ht_span word, uint64_t *ret)
{
	uint64_t seconds = 0;
	uint64_t fraction = 0;

	if (!ht_span_take_decimal(&word, &seconds) || !ht_span_take_prefix(&word, "."))
		return false;
	size_t digits = word.length - 1;
	if (!ht_span_take_decimal(&word, &fraction) || !ht_span_equals(word, ":") ||
	    digits > NANOSECOND_DIGITS)
		return false;
	for (; digits < NANOSECOND_DIGITS; digits++)
		fraction *= 10;
	return !__builtin_mul_overflow(seconds, 1000000000, ret) &&
	       !__builtin_add_overflow(*ret, fraction, ret);
}

static bool is_event(struct ht_span word)
{
	return word.length > 1 && ht_span_ends_with(word, ":");
}

static bool is_cpu(struct ht_span word)
{
	uint64_t cpu = 0;
	size_t length = word.length;
	return ht_span_take_prefix(&word, "[") &&
	       (ht_span_take_decimal(&word, &cpu) || ht_span_take_prefix(&word, "-01")) &&
	       ht_span_equals(word, "]") && length >= sizeof("[000]") - 1;
}

static bool take_id(struct ht_span *word, int32_t *ret)
{
	uint64_t id = 0;

	*ret = HT_PID_UNKNOWN;
	if (ht_span_take_prefix(word, "-1"))
		return true;
	if (!ht_span_take_decimal(word, &id) || id > INT32_MAX)
		return false;
	*ret = (int32_t)id;
	return true;
}

/** Takes "tid" or "pid/tid". */
static bool is_tid(struct ht_span word, int32_t *ret)
{
	return take_id(&word, ret) && (!ht_span_take_prefix(&word, "/") || take_id(&word, ret)) &&
	       word.length == 0;
}

/** Drops what `-F misc` prints: where the CPU was, as letters. */
static struct ht_span without_mode(struct ht_span head)
{
	struct ht_span before;
	struct ht_span earlier;
	struct word mode = peek_last(head, &before);
	struct word id = peek_last(before, &earlier);
	int32_t tid = 0;

	if (mode.text.length == 1 && strchr("KUHGg", mode.text.text[0]) &&
	    (is_cpu(id.text) || (id.width >= TID_WIDTH && is_tid(id.text, &tid))))
		return before;
	return head;
}

/** @p unpadded says that blanks were squeezed, so that widths tell nothing. */
static void parse_thread(struct ht_span head, bool unpadded, struct ht_script_sample *sample)
{
	struct ht_span before;
	int32_t tid = 0;

	head = without_mode(head);
	struct word last = peek_last(head, &before);
	if (is_cpu(last.text)) {
		head = before;
		last = peek_last(head, &before);
		unpadded = true;
	}
	// The 1 of "pool worker 1" is no tid.
	if ((unpadded || last.width >= TID_WIDTH || last.text.length > 3) &&
	    is_tid(last.text, &tid)) {
		sample->tid = tid;
		head = before;
	}
	sample->comm = ht_span_trim(head);
}

/** Where the first or the last padded address in @p text starts, with its blanks; or NULL. */
static const char *find_address(struct ht_span text, bool last)
{
	const char *found = NULL;
	uint64_t address = 0;

	while (text.length && (last || !found)) {
		const char *start = text.text;
		struct word word = take_first(&text);
		if (word.width >= ADDRESS_WIDTH && is_hex(word.text, &address))
			found = start;
	}
	return found;
}

/** With `-F addr`, the data's address and name come before those of the instruction. */
static void parse_own_frame(struct ht_span rest, struct ht_script_sample *sample)
{
	const char *address = find_address(rest, true);

	if (address)
		rest = ht_span_after(rest, (size_t)(address - rest.text));
	sample->has_frame = ht_script_parse_frame(rest, &sample->frame);
}

static void parse_after_time(struct ht_span rest, struct ht_script_sample *sample)
{
	struct ht_span ahead = rest;
	struct word word = take_first(&ahead);
	struct ht_span further = ahead;

	// An address may be all digits too, but it is wider, and no event follows it.
	if (is_decimal(word.text, &sample->period) &&
	    (word.width < ADDRESS_WIDTH || is_event(ht_span_take_word(&further)))) {
		sample->has_period = true;
		rest = ahead;
		word = take_first(&ahead);
	}
	if (is_event(word.text)) {
		sample->event = (struct ht_span){ word.text.text, word.text.length - 1 };
		rest = ahead;
	}
	parse_own_frame(rest, sample);
}

static void parse_without_time(struct ht_span line, struct ht_script_sample *sample)
{
	const char *address = find_address(line, false);
	struct ht_span head = { line.text, address ? (size_t)(address - line.text) : line.length };
	struct ht_span before;

	if (address)
		parse_own_frame(ht_span_after(line, head.length), sample);
	struct word last = peek_last(head, &before);
	if (is_event(last.text)) {
		sample->event = (struct ht_span){ last.text.text, last.text.length - 1 };
		head = before;
		last = peek_last(head, &before);
	}
	bool is_comm = before.length == 0 && last.width == COMM_WIDTH;
	if (last.width >= PERIOD_WIDTH && !is_comm && is_decimal(last.text, &sample->period)) {
		sample->has_period = true;
		head = before;
	}
	parse_thread(head, false, sample);
}

struct ht_script_sample ht_script_parse_sample(struct ht_span line)
{
	struct ht_script_sample sample = { .tid = HT_PID_UNKNOWN };

	for (struct ht_span rest = line; rest.length;) {
		struct ht_span head = { line.text, line.length - rest.length };
		struct word word = take_first(&rest);
		if (word.text.length > MICROSECOND_DIGITS && is_time(word.text, &sample.time_ns)) {
			sample.has_time = true;
			parse_thread(head, word.width < TIME_WIDTH, &sample);
			parse_after_time(rest, &sample);
			return sample;
		}
	}
	sample.time_ns = 0;
	parse_without_time(line, &sample);
	return sample;
}

bool ht_script_parse_source(struct ht_span line, struct ht_script_source *ret)
{
	static const char inlined[] = " (inlined)";
	uint64_t number = 0;

	if (!ht_span_take_prefix(&line, "  ") || ht_span_starts_with(line, " "))
		return false;
	line = without_trailers(ht_span_trim(line));
	*ret = (struct ht_script_source){ .inlined = ht_span_ends_with(line, inlined) };
	if (ret->inlined)
		line.length -= sizeof(inlined) - 1;

	const char *colon = line.length ? memrchr(line.text, ':', line.length) : NULL;
	size_t length = colon ? (size_t)(colon - line.text) : 0;
	if (!colon || !is_decimal(ht_span_after(line, length + 1), &number))
		return ht_span_ends_with(line, "]") || ht_span_find(line, "+");
	if (number && number <= UINT32_MAX) {
		ret->file = (struct ht_span){ line.text, length };
		ret->line = (uint32_t)number;
	}
	return true;
}

bool ht_script_is_indented(struct ht_span line)
{
	return ht_span_starts_with(line, "\t") || take_first(&line).width > ADDRESS_WIDTH;
}
