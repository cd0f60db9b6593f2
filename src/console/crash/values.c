/* Register pairs and rows of stack words. */
#include <ctype.h>
#include <string.h>

#include "console/crash/parts.h"

enum { WORDS_IN_A_ROW = 8, FEWEST_IN_A_DUMP = 8, LONGEST_NAME = 12 };

/** Printed with 8 or 16 digits, as are R0, A0, S0, T0 and so on. */
static const char padded_names[] =
	" PC LR SP FP IP SB SL RA GP TP PS PSR XPSR CPSR PSP MSP EXC_RETURN CONTROL CFSR HFSR DFSR"
	" MMFSR BFSR UFSR BFAR MMFAR CFAULTS HFAULTS DFAR IFAR IFSR EPC MEPC MCAUSE MTVAL MSTATUS"
	" SAR CAUSE VADDR EXCCAUSE EXCVADDR ";
/** Printed with as few digits as it takes, as are X0 to X30. */
static const char unpadded_names[] = " ELR SPSR SP_EL0 SP_ELX ";

enum width { NO_REGISTER, PADDED, UNPADDED };

static bool is_name_character(char c)
{
	return isalnum((unsigned char)c) || c == '_';
}

static enum width width_of(struct ht_span name)
{
	char key[LONGEST_NAME + 3] = " ";
	struct ht_span digits = ht_span_after(name, 1);
	uint64_t number = 0;

	if (name.length < 2 || name.length > LONGEST_NAME)
		return NO_REGISTER;
	for (size_t i = 0; i < name.length; i++)
		key[i + 1] = (char)toupper((unsigned char)name.text[i]);
	key[name.length + 1] = ' ';
	if (ht_span_take_decimal(&digits, &number) && digits.length == 0 && number < 32 &&
	    strchr("RASTX", key[1]))
		return key[1] == 'X' ? UNPADDED : PADDED;
	if (strstr(padded_names, key))
		return PADDED;
	return strstr(unpadded_names, key) ? UNPADDED : NO_REGISTER;
}

/** Gives the number of digits; 0 unless a whole word of hex starts @p text. */
static size_t take_hex_word(struct ht_span *text, uint64_t *ret)
{
	struct ht_span rest = *text;

	(void)ht_span_take_prefix(&rest, "0x");
	size_t before = rest.length;
	if (!ht_span_take_hex(&rest, ret) || (rest.length > 0 && is_name_character(rest.text[0])))
		return 0;
	*text = rest;
	return before - rest.length;
}

static struct ht_span take_name(struct ht_span *text)
{
	struct ht_span name = { text->text, 0 };

	while (name.length < text->length && is_name_character(name.text[name.length]))
		name.length++;
	*text = ht_span_after(*text, name.length);
	return name;
}

/** `R0: cf000000 R1: cf000001`, `r14/lr:  0x00001335`, `MEPC    : 0x80001916`, `R00=5b5b5b5b` */
static bool parse_registers(struct ht_span rest, struct ht_crash_values *ret)
{
	while (rest.length > 0 && ret->count < HT_COUNT_OF(ret->items)) {
		struct ht_span name = take_name(&rest);
		enum width width = width_of(name);
		uint64_t value = 0;

		if (width == NO_REGISTER) {
			rest = ht_span_after(rest, name.length == 0);
			continue;
		}
		if (ht_span_take_prefix(&rest, "/"))
			(void)take_name(&rest);
		if (!ht_span_take_words(&rest, ": ") && !ht_span_take_words(&rest, "= "))
			continue;
		const char *start = rest.text;
		size_t digits = take_hex_word(&rest, &value);
		if (digits == 8 || digits == 16 || (digits > 0 && width == UNPADDED)) {
			ret->items[ret->count].name = name;
			ret->items[ret->count++].value = value;
		} else if (!ret->damage) {
			ret->damage = start;
		}
	}
	return ret->count > 0 || ret->damage;
}

/** A row that lost bytes has its later words at the wrong addresses, so none of it is used. */
static void parse_words(struct ht_span rest, bool has_short_rows, struct ht_crash_values *ret)
{
	const char *start = rest.text;

	for (ht_span_skip_blanks(&rest); rest.length > 0 && ret->count < WORDS_IN_A_ROW;
	     ht_span_skip_blanks(&rest)) {
		if (take_hex_word(&rest, &ret->items[ret->count].value) !=
		    (size_t)2 * ret->word_bytes)
			break;
		ret->count++;
	}
	bool whole = ret->count == WORDS_IN_A_ROW || (has_short_rows && rest.length == 0);
	if (!whole || ret->address % 4 != 0 ||
	    (rest.length > 0 && take_hex_word(&rest, &(uint64_t){ 0 }))) {
		ret->count = 0;
		ret->damage = start;
	}
}

/** `0x6000ad10: 00000000 0000000f ...`, `80043200: 0x00000000 0x800406e4 ...` */
static bool parse_row(struct ht_span rest, bool has_short_rows, struct ht_crash_values *ret)
{
	enum { FEWEST_ADDRESS_DIGITS = 4 };

	while (rest.length > 0) {
		struct ht_span name = take_name(&rest);
		uint64_t first = 0;

		if (name.length == 0)
			rest = ht_span_after(rest, 1);
		if (name.length == 0 || !ht_span_take_prefix(&rest, ":") ||
		    take_hex_word(&name, &ret->address) < FEWEST_ADDRESS_DIGITS)
			continue;
		struct ht_span words = ht_span_trim(rest);
		size_t digits = take_hex_word(&words, &first);
		if (digits != 8 && digits != 16)
			continue;
		ret->word_bytes = (uint8_t)(digits / 2);
		parse_words(rest, has_short_rows, ret);
		return true;
	}
	return false;
}

bool ht_crash_parse_values(struct ht_span line, bool has_short_rows, struct ht_crash_values *ret)
{
	*ret = (struct ht_crash_values){ 0 };
	return parse_row(line, has_short_rows, ret) || parse_registers(line, ret);
}

/** A row that starts on a stack is filled up with zeros past its top. */
static uint64_t end_of_row(const struct ht_crash *crash, uint64_t address)
{
	ht_vector_for_each(stack, &crash->stacks) {
		if (stack->base && address - stack->base < stack->size_bytes)
			return stack->base + stack->size_bytes;
	}
	return UINT64_MAX;
}

static struct ht_error *add_register(struct ht_crash *crash, struct ht_span name, uint64_t value)
{
	// R07 is R7.
	if (name.length == 3 && name.text[1] == '0') {
		char shorter[] = { name.text[0], name.text[2] };
		return ht_crash_add_register(crash, (struct ht_span){ shorter, 2 }, value);
	}
	return ht_crash_add_register(crash, name, value);
}

struct ht_error *ht_crash_add_values(struct ht_crash_report *report,
				     const struct ht_crash_values *values)
{
	struct ht_crash *crash = &report->crash;
	uint64_t end = end_of_row(crash, values->address);

	for (size_t i = 0; i < values->count && !report->others_follow; i++) {
		uint64_t address = values->address + i * values->word_bytes;
		if (!values->word_bytes) {
			HT_TRY(add_register(crash, values->items[i].name, values->items[i].value));
		} else if (address < end) {
			crash->word_bytes = values->word_bytes;
			HT_TRY(ht_crash_take_word(report, address, values->items[i].value,
						  values->word_bytes));
		}
	}
	return NULL;
}

bool ht_crash_has_register_dump(const struct ht_crash *crash)
{
	static const char *const counters[] = { "PC", "R15", "EPC", "MEPC", "ELR" };
	uint64_t value = 0;

	for (size_t i = 0; i < HT_COUNT_OF(counters); i++) {
		if (ht_crash_register(crash, counters[i], &value))
			return crash->registers.count >= FEWEST_IN_A_DUMP;
	}
	return false;
}
