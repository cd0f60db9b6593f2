#include "heaptally/console/backtrace_line.h"

#include <string.h>

#include "rtos/nuttx/row.h"

enum { ESP_DIGITS = 8 };

/** What follows the first @p mark; its text is NULL if there is none. */
static struct ht_span after_mark(struct ht_span line, const char *mark)
{
	const char *found = ht_span_find(line, mark);

	return found ? ht_span_after(line, (size_t)(found - line.text) + strlen(mark)) :
		       (struct ht_span){ 0 };
}

static bool take_number_then(struct ht_span *rest, const char *mark, uint64_t *ret)
{
	ht_span_skip_blanks(rest);
	return ht_span_take_decimal(rest, ret) && ht_span_take_prefix(rest, mark);
}

static void add_frame(struct ht_backtrace_line *line, uint64_t address)
{
	if (line->head.frame_count < HT_COUNT_OF(line->frames))
		line->frames[line->head.frame_count++] = address;
	else
		line->head.damaged = true;
}

/*
 * Frames are padded to one width, with zeros or with blanks. One that is narrower lost bytes, or
 * was cut off by other output, and would be named wrongly. @p digits is 0 if the first frame must
 * tell.
 */
static void take_frames(struct ht_span rest, unsigned digits, struct ht_backtrace_line *ret)
{
	bool unpadded = ht_row_check_frames(rest, digits) == HT_FRAMES_UNPADDED &&
			!ht_span_starts_with(rest, "  ");
	size_t length = digits ? strlen("0x") + digits : 0;
	size_t columns = 0;

	while (ht_span_trim(rest).length > 0) {
		size_t before = rest.length;
		struct ht_span word = ht_span_take_word(&rest);
		bool same_width = unpadded || !length || word.length == length ||
				  before - rest.length == columns;
		uint64_t address = 0;

		if (!length) {
			length = word.length;
			columns = before - rest.length;
		}
		// A null pointer is printed without its 0x.
		bool marked = ht_span_take_prefix(&word, "0x");
		if (!ht_span_take_hex(&word, &address) || (!marked && address != 0))
			return;
		if (word.length > 0 || !same_width) {
			ret->head.damaged = true;
			return;
		}
		if (marked)
			add_frame(ret, address);
	}
}

static bool parse_dumpstack(struct ht_span line, struct ht_backtrace_line *ret)
{
	struct ht_span rest = after_mark(line, "backtrace|");

	if (!rest.text || !take_number_then(&rest, ":", &ret->head.thread))
		return false;
	take_frames(rest, 0, ret);
	return true;
}

static bool parse_indexed(struct ht_span line, struct ht_backtrace_line *ret)
{
	struct ht_span rest = after_mark(line, "[BackTrace|");

	if (!rest.text || !take_number_then(&rest, "|", &ret->head.thread) ||
	    !take_number_then(&rest, "]: ", &ret->head.index))
		return false;
	take_frames(rest, 0, ret);
	return true;
}

static bool parse_title(struct ht_span line, struct ht_backtrace_line *ret)
{
	(void)ret;
	return ht_span_ends_with(ht_span_trim(line), "backtrace:");
}

static bool parse_named(struct ht_span line, struct ht_backtrace_line *ret)
{
	struct ht_span rest = after_mark(line, "] [<0x");
	uint64_t address = 0;

	if (!rest.text)
		return false;
	const char *bracket =
		memrchr(line.text, '[', (size_t)(rest.text - line.text) - strlen("] [<0x"));
	if (!bracket)
		return false;
	struct ht_span thread = ht_span_after(line, (size_t)(bracket - line.text) + 1);
	if (!take_number_then(&thread, "]", &ret->head.thread))
		return false;

	ret->head.damaged = !ht_span_take_hex(&rest, &address) || !ht_span_take_prefix(&rest, ">]");
	if (!ret->head.damaged)
		add_frame(ret, address);
	return true;
}

/** Exactly eight digits, since some builds print the next address with no blank before it. */
static bool take_esp_address(struct ht_span *rest, uint64_t *ret)
{
	struct ht_span digits = { rest->text, HT_MIN(rest->length, strlen("0x") + ESP_DIGITS) };
	size_t length = digits.length;

	if (length < strlen("0x") + ESP_DIGITS || !ht_span_take_prefix(&digits, "0x") ||
	    !ht_span_take_hex(&digits, ret) || digits.length > 0)
		return false;
	*rest = ht_span_after(*rest, length);
	return true;
}

static bool parse_esp_crash(struct ht_span line, struct ht_backtrace_line *ret)
{
	struct ht_span rest = after_mark(line, "Backtrace:");
	uint64_t pc = 0;
	uint64_t stack_pointer = 0;

	for (ht_span_skip_blanks(&rest); ht_span_starts_with(rest, "0x");
	     ht_span_skip_blanks(&rest)) {
		ret->head.damaged =
			!take_esp_address(&rest, &pc) || !ht_span_take_prefix(&rest, ":");
		if (ret->head.damaged)
			break;
		add_frame(ret, pc);
		if (take_esp_address(&rest, &stack_pointer))
			continue;
		ret->head.damaged = true;
		break;
	}
	return ret->head.frame_count > 0;
}

static bool parse_esp_callers(struct ht_span line, struct ht_backtrace_line *ret)
{
	struct ht_span rest = after_mark(after_mark(line, " allocated CPU "), " caller ");
	uint64_t address = 0;

	if (!rest.text)
		rest = after_mark(line, "freed by ");
	while (take_esp_address(&rest, &address)) {
		if (address != 0)
			add_frame(ret, address);
		if (!ht_span_take_prefix(&rest, ":"))
			break;
	}
	ret->head.damaged |= ht_span_starts_with(rest, "0");
	return ret->head.frame_count > 0;
}

static bool parse_row(struct ht_span line, struct ht_backtrace_line *ret)
{
	// With no header to go by, a row whose blanks were changed must have three numbers or more.
	static const struct ht_row_rules any_layout = {
		.layouts = (1U << HT_ROW_LAYOUTS) - 1,
		.loose_layouts = 1U << (HT_ROW_PID | HT_ROW_SEQUENCE),
	};
	struct ht_row row;

	if (!ht_row_parse(line, any_layout, &row) || row.frames == HT_FRAMES_NONE)
		return false;
	take_frames(ht_span_after(line, row.address_end), row.digits, ret);
	return ret->head.frame_count > 0;
}

void ht_backtrace_line_parse(struct ht_span line, struct ht_backtrace_line *ret)
{
	static const struct {
		enum ht_backtrace_form form;
		bool (*parse)(struct ht_span line, struct ht_backtrace_line *ret);
	} forms[] = {
		{ HT_BACKTRACE_DUMPSTACK, parse_dumpstack },
		{ HT_BACKTRACE_DUMPSTACK_INDEXED, parse_indexed },
		{ HT_BACKTRACE_DUMPSTACK_TITLE, parse_title },
		{ HT_BACKTRACE_DUMPSTACK_NAMED, parse_named },
		{ HT_BACKTRACE_ESP_CRASH, parse_esp_crash },
		{ HT_BACKTRACE_ESP_CALLERS, parse_esp_callers },
		{ HT_BACKTRACE_MEMDUMP_ROW, parse_row },
	};

	for (size_t i = 0; i < HT_COUNT_OF(forms); i++) {
		ret->head = (struct ht_backtrace_head){ .form = forms[i].form };
		if (forms[i].parse(line, ret))
			return;
	}
	ret->head = (struct ht_backtrace_head){ .form = HT_BACKTRACE_NONE };
}
