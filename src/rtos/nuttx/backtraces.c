/* The lines on which NuttX prints a backtrace. */
#include <string.h>

#include "rtos/nuttx/reader.h"

enum { FRAMES_ON_A_FULL_LINE = 8 };

static bool take_number_then(struct ht_span *rest, const char *mark, uint64_t *ret)
{
	ht_span_skip_blanks(rest);
	return ht_span_take_decimal(rest, ret) && ht_span_take_prefix(rest, mark);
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
			ht_backtrace_line_add(ret, address);
	}
}

/** `backtrace| 3: 0x80201c04 0x8020a11e` */
static bool parse_dumpstack(struct ht_span line, struct ht_backtrace_line *ret)
{
	struct ht_span rest = ht_span_after_mark(line, "backtrace|");

	if (!rest.text || !take_number_then(&rest, ":", &ret->head.thread))
		return false;
	take_frames(rest, 0, ret);
	return true;
}

/** `[BackTrace|14|1]:    0x21a7c8   0x21873e` */
static bool parse_indexed(struct ht_span line, struct ht_backtrace_line *ret)
{
	struct ht_span rest = ht_span_after_mark(line, "[BackTrace|");

	if (!rest.text || !take_number_then(&rest, "|", &ret->head.thread) ||
	    !take_number_then(&rest, "]: ", &ret->head.index))
		return false;
	take_frames(rest, 0, ret);
	return true;
}

/** `backtrace:`, which ends the backtrace before it. */
static bool parse_title(struct ht_span line, struct ht_backtrace_line *ret)
{
	(void)ret;
	return ht_span_ends_with(ht_span_trim(line), "backtrace:");
}

/** `[ 3] [<0x80201c04>] bus_wait+0xa/0x9c` */
static bool parse_named(struct ht_span line, struct ht_backtrace_line *ret)
{
	struct ht_span rest = ht_span_after_mark(line, "] [<0x");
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
		ht_backtrace_line_add(ret, address);
	return true;
}

/** `     7         176         412 0x20001a48 0x08003c1e 0x080112f0` */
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

static bool continues_dumpstack(const struct ht_backtrace_head *before, uint64_t first_frame,
				const struct ht_backtrace_line *line)
{
	// Nothing marks a second line. One that starts as the first did is the same dump again.
	return before->frame_count == FRAMES_ON_A_FULL_LINE && line->head.frame_count > 0 &&
	       (line->head.line == before->line + 1 || line->frames[0] != first_frame);
}

const struct ht_backtrace_form ht_nuttx_backtrace_forms[] = {
	{ parse_dumpstack, HT_ADDRESS_PRINTED, .of_thread = true,
	  .continues = continues_dumpstack },
	{ parse_indexed, HT_ADDRESS_PRINTED, .of_thread = true,
	  .continues = ht_backtrace_has_next_index },
	{ parse_title, HT_ADDRESS_PRINTED },
	{ parse_named, HT_ADDRESS_PRINTED, .of_thread = true, .line_per_frame = true },
	{ parse_row, HT_ADDRESS_PRINTED },
	{ 0 },
};
