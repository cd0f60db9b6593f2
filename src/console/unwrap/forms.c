#include "console/unwrap/forms.h"

#include <jansson.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "heaptally/base/number.h"
#include "heaptally/base/text.h"

/** One form's turn. If the form applies, it writes the plain text to @c out and returns true. */
struct turn {
	struct ht_stored_text *stored;
	struct ht_buffer *out;
	struct ht_unwrapper *unwrapper;
};

static void keep_margin(struct turn turn, struct ht_span margin)
{
	if (margin.length == 0 || turn.stored->margin.length > 0)
		return;
	ht_buffer_clear(&turn.unwrapper->margin);
	ht_buffer_add(&turn.unwrapper->margin, margin.text, margin.length);
	turn.stored->margin = ht_buffer_span(&turn.unwrapper->margin);
}

static struct ht_span string_of(const json_t *value)
{
	return (struct ht_span){ json_string_value(value), json_string_length(value) };
}

/** journald writes a message that has control characters as an array of its bytes. */
static bool add_text_of(struct ht_buffer *out, const json_t *object)
{
	static const char *const keys[] = { "log",     "msg",	      "message", "MESSAGE",
					    "Message", "textPayload", "text",	 "line",
					    "output",  "Output",      "data" };
	const json_t *bytes = json_object_get(object, "MESSAGE");

	for (size_t i = 0; i < HT_COUNT_OF(keys); i++) {
		struct ht_span text = string_of(json_object_get(object, keys[i]));
		if (text.text) {
			ht_buffer_add(out, text.text, text.length);
			return true;
		}
	}
	for (size_t i = 0; i < json_array_size(bytes); i++) {
		double code = json_number_value(json_array_get(bytes, i));
		ht_buffer_add(out, &(char){ (char)(int)fmin(fabs(code), UCHAR_MAX) }, 1);
	}
	return json_is_array(bytes);
}

/** A time is a text, or a count since 1970 of seconds or of any thousandth part of them. */
static void keep_time_of(struct turn turn, const json_t *object)
{
	static const char *const keys[] = { "time",	  "dt",	     "timestamp",
					    "@timestamp", "Time",    "ts",
					    "asctime",	  "created", "__REALTIME_TIMESTAMP" };

	for (size_t i = 0; i < HT_COUNT_OF(keys); i++) {
		const json_t *value = json_object_get(object, keys[i]);
		double count = json_number_value(value);
		char seconds[32];
		if (json_is_string(value) && !ht_parse_real(json_string_value(value), &count))
			return keep_margin(turn, string_of(value));
		if (count < 1e9 || count >= 1e19)
			continue;
		while (count >= 1e10)
			count /= 1000;
		snprintf(seconds, sizeof(seconds), "%.3f", count);
		return keep_margin(turn, ht_span_of(seconds));
	}
}

/*
 * {"log":"nsh\u003e ps\r\n","stream":"stdout","time":"2026-12-25T10:00:00.3Z"}
 * - {"dt": "2026-12-25T10:00:00.300000", "lvl": "target", "msg": "nsh> ps"}
 * [2026-12-25T10:00:00.300Z] {"msg": "nsh> ps"}
 */
static bool undo_json(struct turn turn)
{
	struct ht_span record = turn.stored->text;
	struct ht_span stamp = { record.text, 0 };
	json_error_t fault;

	while (stamp.length < record.length &&
	       strchr("0123456789-+:.TZ[] ", record.text[stamp.length]))
		stamp.length++;
	record = ht_span_after(record, stamp.length);
	if (!ht_span_starts_with(record, "{\"") && !ht_span_starts_with(record, "{ \""))
		return false;
	record.length -= ht_span_ends_with(record, ",");
	json_auto_t *object = json_loadb(record.text, record.length,
					 JSON_ALLOW_NUL | JSON_DECODE_INT_AS_REAL, &fault);
	turn.out->failed |= !object && json_error_code(&fault) == json_error_out_of_memory;
	if (!add_text_of(turn.out, object))
		return false;

	bool is_lava = ht_span_ends_with(stamp, "- ");
	struct ht_span level = string_of(json_object_get(object, "lvl"));
	turn.stored->foreign = is_lava && level.text && !ht_span_equals(level, "target") &&
			       !ht_span_equals(level, "feedback");
	turn.stored->quoted = !is_lava;
	keep_time_of(turn, object);
	keep_margin(turn, stamp);
	return true;
}

/** Takes exactly @p count digits of base 8 or 16. */
static bool take_code(struct ht_span *text, size_t count, bool octal, uint32_t *ret)
{
	struct ht_span digits = { text->text, HT_MIN(count, text->length) };
	uint64_t value = 0;

	if (digits.length < count || !ht_span_take_hex(&digits, &value) || digits.length > 0 ||
	    (octal && value & 0x888))
		return false;
	*ret = (uint32_t)(octal ? (value >> 8) * 64 + (value >> 4 & 7) * 8 + (value & 7) : value);
	*text = ht_span_after(*text, count);
	return true;
}

/** Takes what follows a backslash, if it is an escape of Python's or C's, and adds its meaning. */
static bool add_escaped(struct ht_buffer *out, struct ht_span *text)
{
	static const char letters[] = "nrtabe\\'\"";
	static const char meanings[] = "\n\r\t\a\b\033\\'\"";
	const char *letter = text->length && *text->text ? strchr(letters, *text->text) : NULL;
	struct ht_span rest = ht_span_after(*text, 1);
	char bytes[4];
	uint32_t code = 0;

	if (letter) {
		ht_buffer_add(out, &meanings[letter - letters], 1);
	} else if (ht_span_starts_with(*text, "u") && take_code(&rest, 4, false, &code)) {
		ht_buffer_add(out, bytes, ht_text_encode(code, bytes));
	} else if ((ht_span_starts_with(*text, "x") && take_code(&rest, 2, false, &code)) ||
		   (rest = *text, take_code(&rest, 3, true, &code))) {
		ht_buffer_add(out, &(char){ (char)code }, 1);
	} else {
		return false;
	}
	*text = rest;
	return true;
}

/** Copies @p text. After each @p mark, @p decode may take a code; if not, the mark stays. */
static void add_decoded(struct ht_buffer *out, struct ht_span text, const char *mark,
			bool (*decode)(struct ht_buffer *out, struct ht_span *text))
{
	for (struct ht_span plain; ht_span_split(text, mark, &plain, &text);) {
		ht_buffer_add(out, plain.text, plain.length);
		if (!decode(out, &text))
			ht_buffer_add_text(out, mark);
	}
	ht_buffer_add(out, text.text, text.length);
}

static bool has_escaped_line_end(struct ht_span text)
{
	return ht_span_ends_with(text, "\\n") || ht_span_ends_with(text, "\\r") ||
	       ht_span_find(text, "\\r\\n");
}

/** Where the string that ends @p text opens, or NULL. */
static const char *find_opening_quote(struct ht_span text)
{
	if (!ht_span_ends_with(text, "'") && !ht_span_ends_with(text, "\""))
		return NULL;
	for (size_t i = text.length - 1; i-- > 0;) {
		if (text.text[i] == text.text[text.length - 1] && (!i || text.text[i - 1] != '\\'))
			return text.text + i;
	}
	return NULL;
}

/* 2026-12-25 10:00:00,300 DEBUG read: b'nsh> \x1b[Kps\r\n' */
static bool undo_python_repr(struct turn turn)
{
	struct ht_span record = turn.stored->text;
	const char *quote = find_opening_quote(record);

	if (!quote)
		return false;
	struct ht_span before = { record.text, (size_t)(quote - record.text) };
	struct ht_span inside = { quote + 1, record.length - before.length - 2 };
	bool is_bytes = ht_span_equals(before, "b") || ht_span_ends_with(before, " b") ||
			ht_span_ends_with(before, ":b");
	bool is_read = has_escaped_line_end(inside) ||
		       (turn.unwrapper->shows_line_ends && (is_bytes || before.length == 0));
	if (!is_bytes && !is_read)
		return false;

	before.length -= is_bytes;
	// Without a line end to show that the string is a read, the words before it may be the
	// board's.
	if (!is_read)
		ht_buffer_add(turn.out, before.text, before.length);
	else
		keep_margin(turn, before);
	turn.stored->quoted = is_read;
	add_decoded(turn.out, inside, "\\", add_escaped);
	return true;
}

/* nsh> \x1b[Kps\r\n */
static bool undo_backslashes(struct turn turn)
{
	struct ht_span text = turn.stored->text;

	if (turn.stored->quoted ||
	    !(has_escaped_line_end(text) || ht_span_find(text, "\\x1b[") ||
	      ht_span_find(text, "\\033[") || ht_span_find(text, "\\u001b[")))
		return false;
	add_decoded(turn.out, text, "\\", add_escaped);
	return true;
}

static bool add_octal_control(struct ht_buffer *out, struct ht_span *text)
{
	struct ht_span rest = *text;
	uint32_t code = 0;

	if (!take_code(&rest, 3, true, &code) || (code >= ' ' && code != 0177))
		return false;
	ht_buffer_add(out, &(char){ (char)code }, 1);
	*text = rest;
	return true;
}

/* Dec 25 10:00:00 rig board: nsh> #033[Kps#015 */
static bool undo_rsyslog(struct turn turn)
{
	struct ht_span text = turn.stored->text;
	// A task may be called worker#015, but its line has no tag before it.
	bool ends_line = (ht_span_ends_with(text, "#015") || ht_span_ends_with(text, "#012")) &&
			 (turn.unwrapper->has_syslog_escapes || ht_span_find(text, ": "));

	if (!ends_line && !ht_span_find(text, "#033[") && !ht_span_find(text, "#015#012"))
		return false;
	turn.unwrapper->has_syslog_escapes = true;
	add_decoded(turn.out, text, "#", add_octal_control);
	return true;
}

/** U+2400 to U+241F are the pictures of the control characters, in order. These bytes start them.
 */
static const char picture_start[] = "\xe2\x90";

static bool add_pictured(struct ht_buffer *out, struct ht_span *text)
{
	enum { FIRST = 0x80, SYMBOL_FOR_NEWLINE = 0x24 };
	unsigned code = text->length ? (unsigned char)text->text[0] - (unsigned)FIRST : ' ';

	if (code >= ' ' && code != SYMBOL_FOR_NEWLINE)
		return false;
	ht_buffer_add(out, &(char){ (char)(code < ' ' ? code : '\n') }, 1);
	*text = ht_span_after(*text, 1);
	return true;
}

/* nsh> ␛[Kps␍␊ */
static bool undo_pictures(struct turn turn)
{
	if (!ht_span_find(turn.stored->text, picture_start))
		return false;
	add_decoded(turn.out, turn.stored->text, picture_start, add_pictured);
	return true;
}

/* nsh> ps<CR><LF> */
static bool undo_end_marks(struct turn turn)
{
	static const char *const marks[] = { "<LF>", "<CR>", "<\\n>", "<\\r>", "[0A]",
					     "[0D]", "^M$",  "↵",     "⏎" };
	struct ht_span text = turn.stored->text;

	for (size_t i = 0; i < HT_COUNT_OF(marks); i++) {
		while (ht_span_ends_with(text, marks[i]))
			text.length -= strlen(marks[i]);
	}
	if (text.length == turn.stored->text.length)
		return false;
	ht_buffer_add(turn.out, text.text, text.length);
	return true;
}

/** Outermost first. A new form's first or last byte, or its mark, goes in ht_forms_may_apply(). */
static bool (*const forms[])(struct turn turn) = {
	undo_json, undo_python_repr, undo_end_marks, undo_backslashes, undo_rsyslog, undo_pictures,
};

bool ht_forms_may_apply(struct ht_span record)
{
	if (record.length == 0)
		return false;
	switch (record.text[record.length - 1]) {
	case '}':
	case ',':
	case '\'':
	case '"':
	case '>':
	case ']':
	case '$':
		return true;
	default:
		return memchr(record.text, '\\', record.length) ||
		       memchr(record.text, '#', record.length) ||
		       memchr(record.text, picture_start[0], record.length);
	}
}

struct ht_error *ht_forms_undo(struct ht_unwrapper *unwrapper, struct ht_stored_text *stored)
{
	struct ht_buffer *out = &unwrapper->steps[0];

	for (size_t i = 0; i < HT_COUNT_OF(forms); i++) {
		ht_buffer_clear(out);
		bool applied = forms[i]((struct turn){ stored, out, unwrapper });
		HT_TRY(ht_buffer_check(out));
		if (!applied)
			continue;
		stored->text = (struct ht_span){ ht_buffer_text(out), out->count };
		out = &unwrapper->steps[out == &unwrapper->steps[0]];
	}
	return ht_buffer_check(&unwrapper->margin);
}
