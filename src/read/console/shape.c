#include "heaptally/read/console/shape.h"

#include <ctype.h>
#include <endian.h>
#include <string.h>

typedef uint8_t wrapping_bytes __attribute__((vector_size(HT_SHAPE_STEP)));

enum {
	WORD = sizeof(uint64_t),
	/** With fewer, the word that holds an address could reach into the column before. */
	FEWEST_ADDRESS_DIGITS = WORD - 3,
};

#define EACH_BYTE(value) (0x0101010101010101U * (value))

static void allow(struct ht_shape *shape, size_t at, const char ranges[4])
{
	struct ht_shape_step *step = &shape->steps[at / HT_SHAPE_STEP];

	for (size_t i = 0; i < 2; i++) {
		uint8_t low = (uint8_t)ranges[2 * i];
		uint8_t high = (uint8_t)ranges[2 * i + 1];
		step->bias[i][at % HT_SHAPE_STEP] = (int8_t)(uint8_t)(INT8_MIN - low);
		step->limit[i][at % HT_SHAPE_STEP] = (int8_t)(INT8_MIN + high - low);
	}
	step->limit_before_blank[at % HT_SHAPE_STEP] = INT8_MAX;
}

/** A blank, then more blanks or digits, then a digit. Gives where the column ends. */
static size_t allow_number(struct ht_shape *shape, size_t start, size_t width)
{
	allow(shape, start, "    ");
	for (size_t at = start + 1; at < start + width; at++) {
		allow(shape, at, at + 1 < start + width ? "09  " : "0909");
		shape->steps[at / HT_SHAPE_STEP].limit_before_blank[at % HT_SHAPE_STEP] = ' ';
	}
	return start + width;
}

static size_t allow_numbers(struct ht_shape *shape, size_t at)
{
	if (shape->layout & HT_ROW_PID)
		at = shape->pid_end = allow_number(shape, at, HT_ROW_PID_WIDTH);
	at = shape->size_end = allow_number(shape, at, HT_ROW_NUMBER_WIDTH);
	if (shape->layout & HT_ROW_OVERHEAD)
		at = shape->overhead_end = allow_number(shape, at, HT_ROW_OVERHEAD_WIDTH);
	if (shape->layout & HT_ROW_SEQUENCE)
		at = shape->sequence_end = allow_number(shape, at, HT_ROW_NUMBER_WIDTH);
	return at;
}

static void allow_address(struct ht_shape *shape, const char *line, size_t at)
{
	for (; line[at] != 'x'; at++)
		allow(shape, at, line[at] == ' ' ? "    " : "0000");
	allow(shape, at, "xxxx");
	while (++at < shape->length)
		allow(shape, at, "09af");
}

void ht_shape_learn(struct ht_shape *shape, struct ht_span raw, struct ht_span clean,
		    const struct ht_row *row)
{
	struct ht_span body = ht_span_after(clean, row->start);
	size_t start = raw.length - body.length;
	size_t length = start + row->address_end - row->start;

	memset(shape, 0, sizeof(*shape));
	if (!row->numbers_aligned || !(row->block.flags & HT_BLOCK_HAS_ADDRESS) ||
	    raw.length < body.length || length > (size_t)HT_SHAPE_MOST_STEPS * HT_SHAPE_STEP ||
	    body.text[0] != ' ' || memcmp(raw.text + start, body.text, body.length) != 0)
		return;
	const char *mark = memchr(body.text, 'x', body.length);
	size_t address_digits = (size_t)(clean.text + row->address_end - mark) - 1;
	if (address_digits < FEWEST_ADDRESS_DIGITS || address_digits > (size_t)2 * WORD)
		return;
	shape->length = length;
	if (address_digits > WORD)
		shape->high_address_mask = (1ULL << 4 * (address_digits - WORD)) - 1;
	shape->layout = row->layout;
	shape->digits = row->digits;
	shape->aligned = row->address_aligned;
	shape->dropped_bytes = (ptrdiff_t)start - (ptrdiff_t)row->start;
	shape->start = row->start;
	for (size_t at = 0; at < start; at++) {
		char c = raw.text[at];
		bool may_vary = isdigit((unsigned char)c) && raw.text[at + 1] != 'x';
		allow(shape, at, may_vary ? "0909" : (char[]){ c, c, c, c });
	}
	allow_address(shape, raw.text, allow_numbers(shape, start));
	for (size_t at = length; at % HT_SHAPE_STEP; at++)
		allow(shape, at, "\0\377\0\377");
}

static inline ht_shape_bytes load_step(const char *text)
{
	ht_shape_bytes step;

	memcpy(&step, text, sizeof(step));
	return step;
}

static inline ht_shape_bytes is_outside(ht_shape_bytes text, const struct ht_shape_step *step,
					size_t range)
{
	return (ht_shape_bytes)((wrapping_bytes)text + (wrapping_bytes)step->bias[range]) >
	       step->limit[range];
}

static inline bool fits(const struct ht_shape *shape, const char *line)
{
	const struct ht_shape_step *step = shape->steps;
	ht_shape_bytes bad = { 0 };
	uint64_t halves[2];

	for (const char *end = line + shape->length; line < end; line += HT_SHAPE_STEP, step++) {
		ht_shape_bytes text = load_step(line);
		bad |= is_outside(text, step, 0) & is_outside(text, step, 1);
		bad |= (text == ' ') & (load_step(line - 1) > step->limit_before_blank);
	}
	memcpy(halves, &bad, sizeof(halves));
	return (halves[0] | halves[1]) == 0;
}

/** The eight bytes before @p end, the first of them lowest. */
static inline uint64_t load_word(const char *end)
{
	uint64_t word = 0;

	memcpy(&word, end - WORD, WORD);
	return le64toh(word);
}

/** Joins eight digits, one to a byte, into pairs, fours and one number. A blank counts as 0. */
static inline uint64_t join_digits(uint64_t word, uint64_t base)
{
	word &= EACH_BYTE(0x0f);
	word = (word * (base << 8 | 1)) >> 8 & 0x00ff00ff00ff00ffU;
	word = (word * (base * base << 16 | 1)) >> 16 & 0x0000ffff0000ffffU;
	return (word * (base * base * base * base << 32 | 1)) >> 32;
}

static inline uint64_t wide_number(const char *end)
{
	uint64_t number = join_digits(load_word(end), 10);

	if (end[-WORD - 1] != ' ')
		number += join_digits(load_word(end - WORD) >> 32 << 32, 10) * 100000000;
	return number;
}

/** A letter has bit 6 set, and its low bits are 9 short of its value; 'x' is made 0. */
static inline uint64_t hex_word(const char *end)
{
	uint64_t word = load_word(end);
	uint64_t letters = word >> 6 & EACH_BYTE(1);
	uint64_t marks = letters & word >> 4;

	return join_digits(word + letters * 9 - marks, 16);
}

bool ht_shape_match(const struct ht_shape *shape, const char *line, struct ht_block *ret)
{
	const char *address_end = line + shape->length;

	if (!fits(shape, line))
		return false;
	*ret = (struct ht_block){
		.address = hex_word(address_end),
		.size_bytes = wide_number(line + shape->size_end),
		.pid = HT_PID_UNKNOWN,
		.flags = HT_BLOCK_HAS_ADDRESS,
	};
	if (shape->high_address_mask)
		ret->address |= (hex_word(address_end - WORD) & shape->high_address_mask) << 32;
	if (shape->layout & HT_ROW_PID)
		ret->pid = (int32_t)join_digits(load_word(line + shape->pid_end) >> 16 << 16, 10);
	if (shape->layout & HT_ROW_OVERHEAD) {
		ret->overhead_bytes =
			(uint32_t)join_digits(load_word(line + shape->overhead_end), 10);
		ret->flags |= HT_BLOCK_HAS_OVERHEAD;
	}
	if (shape->layout & HT_ROW_SEQUENCE) {
		ret->sequence = wide_number(line + shape->sequence_end);
		ret->flags |= HT_BLOCK_HAS_SEQUENCE;
	}
	return true;
}
