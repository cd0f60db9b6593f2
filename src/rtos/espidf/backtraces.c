/* The lines on which ESP-IDF prints a backtrace. */
#include <string.h>

#include "rtos/espidf/espidf.h"

enum { ADDRESS_DIGITS = 8 };

/** Exactly eight digits, since some builds print the next address with no blank before it. */
static bool take_address(struct ht_span *rest, uint64_t *ret)
{
	struct ht_span digits = { rest->text, HT_MIN(rest->length, strlen("0x") + ADDRESS_DIGITS) };
	size_t length = digits.length;

	if (length < strlen("0x") + ADDRESS_DIGITS || !ht_span_take_prefix(&digits, "0x") ||
	    !ht_span_take_hex(&digits, ret) || digits.length > 0)
		return false;
	*rest = ht_span_after(*rest, length);
	return true;
}

/** `Backtrace: 0x400f3246:0x3ffb4e20 0x400d4ef1:0x3ffb4e40`: pairs of pc and stack pointer. */
static bool parse_crash(struct ht_span line, struct ht_backtrace_line *ret)
{
	struct ht_span rest = ht_span_after_mark(line, "Backtrace:");
	uint64_t pc = 0;
	uint64_t stack_pointer = 0;

	for (ht_span_skip_blanks(&rest); ht_span_starts_with(rest, "0x");
	     ht_span_skip_blanks(&rest)) {
		ret->head.damaged = !take_address(&rest, &pc) || !ht_span_take_prefix(&rest, ":");
		if (ret->head.damaged)
			break;
		ht_backtrace_line_add(ret, pc);
		if (!take_address(&rest, &stack_pointer)) {
			ret->head.damaged = true;
			break;
		}
	}
	return ret->head.frame_count > 0;
}

/** `... allocated CPU 0 ccount 0x05100000 caller 0x40376a10:0x42003c44`, or `freed by 0x...` */
static bool parse_callers(struct ht_span line, struct ht_backtrace_line *ret)
{
	struct ht_span rest =
		ht_span_after_mark(ht_span_after_mark(line, " allocated CPU "), " caller ");
	uint64_t address = 0;

	if (!rest.text)
		rest = ht_span_after_mark(line, "freed by ");
	while (take_address(&rest, &address)) {
		if (address != 0)
			ht_backtrace_line_add(ret, address);
		if (!ht_span_take_prefix(&rest, ":"))
			break;
	}
	ret->head.damaged |= ht_span_starts_with(rest, "0");
	return ret->head.frame_count > 0;
}

/** `BT2: 0x400D6842  (backtrace)`, as ESPHome prints the crash of the boot before. */
static bool parse_numbered(struct ht_span line, struct ht_backtrace_line *ret)
{
	struct ht_span rest = ht_span_after_mark(line, " BT");
	uint64_t address = 0;

	if (!rest.text || !ht_span_take_decimal(&rest, &ret->head.index) ||
	    !ht_span_take_words(&rest, ": ") || !ht_span_starts_with(rest, "0x"))
		return false;
	ret->head.damaged = !take_address(&rest, &address);
	if (!ret->head.damaged)
		ht_backtrace_line_add(ret, address);
	return true;
}

const struct ht_backtrace_form ht_espidf_backtrace_forms[] = {
	{ parse_crash, HT_ADDRESS_PRINTED, .of_thread = true },
	{ parse_numbered, HT_ADDRESS_PRINTED, .of_thread = true,
	  .continues = ht_backtrace_has_next_index },
	{ parse_callers, HT_ADDRESS_RETURN },
	{ 0 },
};
