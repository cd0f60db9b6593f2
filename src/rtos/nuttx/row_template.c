#include "rtos/nuttx/row_template.h"

#include <ctype.h>
#include <endian.h>
#include <string.h>

enum {
	WORD = sizeof(uint64_t),
	/** With fewer, the word that holds an address could reach into the column before. */
	FEWEST_ADDRESS_DIGITS = WORD - 3,
	/** Longer lines are left to the general parser, which knows the limits. */
	LONGEST_ROW_BYTES = 4096,
	READ_AHEAD_BYTES = 4096,
	CACHE_LINE_BYTES = 64,
	/** A usual row, with its prefix and eight frames, is up to this long. */
	ROW_CACHE_LINES = 3,
	DIGIT_BIT = '0' ^ ' ',
};

#define EACH_BYTE(value) (0x0101010101010101U * (value))

static void allow(struct ht_row_template *template, size_t at, const char ranges[4])
{
	struct ht_row_template_step *step = &template->steps[at / HT_SIMD_BYTES];

	for (size_t i = 0; i < 2; i++) {
		step->low[i][at % HT_SIMD_BYTES] = (uint8_t)ranges[2 * i];
		step->high[i][at % HT_SIMD_BYTES] = (uint8_t)ranges[2 * i + 1];
	}
}

/** A blank, then more blanks or digits, then a digit. Gives where the column ends. */
static size_t allow_number(struct ht_row_template *template, size_t number, size_t start,
			   size_t width)
{
	allow(template, start, "    ");
	for (size_t at = start + 1; at < start + width; at++) {
		allow(template, at, at + 1 < start + width ? "09  " : "0909");
		template->steps[at / HT_SIMD_BYTES].digit_bit[at % HT_SIMD_BYTES] = DIGIT_BIT;
	}
	template->masks[number] = EACH_BYTE(0x0f) << 8 * (WORD - HT_MIN(width, WORD));
	return template->ends[number] = start + width;
}

static size_t allow_numbers(struct ht_row_template *template, size_t at)
{
	if (template->layout & HT_ROW_PID)
		at = allow_number(template, HT_TEMPLATE_PID, at, HT_ROW_PID_WIDTH);
	at = allow_number(template, HT_TEMPLATE_SIZE, at, HT_ROW_NUMBER_WIDTH);
	if (template->layout & HT_ROW_OVERHEAD)
		at = allow_number(template, HT_TEMPLATE_OVERHEAD, at, HT_ROW_OVERHEAD_WIDTH);
	if (template->layout & HT_ROW_SEQUENCE)
		at = allow_number(template, HT_TEMPLATE_SEQUENCE, at, HT_ROW_NUMBER_WIDTH);
	return at;
}

static void allow_address(struct ht_row_template *template, const char *line, size_t at)
{
	for (; line[at] != 'x'; at++)
		allow(template, at, line[at] == ' ' ? "    " : "0000");
	allow(template, at, "xxxx");
	while (++at < template->length)
		allow(template, at, "09af");
}

void ht_row_template_learn(struct ht_row_template *template, struct ht_span raw,
			   struct ht_span clean, const struct ht_row *row)
{
	struct ht_span body = ht_span_after(clean, row->start);
	size_t start = raw.length - body.length;
	size_t length = start + row->address_end - row->start;

	memset(template, 0, sizeof(*template));
	if (!row->numbers_aligned || !(row->block.flags & HT_BLOCK_HAS_ADDRESS) ||
	    raw.length < body.length || length > (size_t)HT_TEMPLATE_MOST_STEPS * HT_SIMD_BYTES ||
	    body.text[0] != ' ' || memcmp(raw.text + start, body.text, body.length) != 0)
		return;
	const char *mark = memchr(body.text, 'x', body.length);
	size_t address_digits = (size_t)(clean.text + row->address_end - mark) - 1;
	if (address_digits < FEWEST_ADDRESS_DIGITS || address_digits > (size_t)2 * WORD)
		return;

	template->length = length;
	if (address_digits > WORD)
		template->high_address_mask = (1ULL << 4 * (address_digits - WORD)) - 1;
	template->layout = row->layout;
	template->digits = row->digits;
	template->aligned = row->address_aligned;
	template->dropped_bytes = (ptrdiff_t)start - (ptrdiff_t)row->start;
	template->start = row->start;
	for (size_t at = 0; at < start; at++) {
		char c = raw.text[at];
		bool may_vary = isdigit((unsigned char)c) && raw.text[at + 1] != 'x';
		allow(template, at, may_vary ? "0909" : (char[]){ c, c, c, c });
	}
	allow_address(template, raw.text, allow_numbers(template, start));
	for (size_t at = length; at % HT_SIMD_BYTES; at++)
		allow(template, at, "\0\177\200\377");
}

static bool fits(const struct ht_row_template *template, const char *line)
{
	const struct ht_row_template_step *step = template->steps;
	ht_simd8 outside = { 0 };
	ht_simd8 gaps = { 0 };

	for (const char *end = line + template->length; line < end; line += HT_SIMD_BYTES, step++) {
		ht_simd8 text = *(const ht_simd8 *)line;
		// Outside a range, one of the two differences wraps round and has its top bit set.
		outside |= ((text - step->low[0]) | (step->high[0] - text)) &
			   ((text - step->low[1]) | (step->high[1] - text));
		gaps |= *(const ht_simd8 *)(line - 1) & ~text & step->digit_bit;
	}
	ht_simd64 bad = (ht_simd64)((outside & 0x80) | gaps);
	return (bad[0] | bad[1] | bad[2] | bad[3]) == 0;
}

/** The eight bytes before @p end, the first of them lowest. */
static uint64_t load_word(const char *end)
{
	uint64_t word = 0;

	memcpy(&word, end - WORD, WORD);
	return le64toh(word);
}

/** Joins eight digits, one to a byte, into pairs, fours and one number. A blank counts as 0. */
static uint64_t join_digits(uint64_t word, uint64_t base)
{
	word &= EACH_BYTE(0x0f);
	word = (word * (base << 8 | 1)) >> 8 & 0x00ff00ff00ff00ffU;
	word = (word * (base * base << 16 | 1)) >> 16 & 0x0000ffff0000ffffU;
	return (word * (base * base * base * base << 32 | 1)) >> 32;
}

/** What a column of twelve holds beyond its last eight digits. */
static uint64_t high_digits(const char *end)
{
	if (__builtin_expect(end[-WORD - 1] == ' ', true))
		return 0;
	return join_digits(load_word(end - WORD) >> 32 << 32, 10) * 100000000;
}

/** A letter has bit 6 set, and its low bits are 9 short of its value; 'x' is made 0. */
static uint64_t hex_word(const char *end)
{
	uint64_t word = load_word(end);
	uint64_t letters = word >> 6 & EACH_BYTE(1);
	uint64_t marks = letters & word >> 4;

	return join_digits(word + letters * 9 - marks, 16);
}

/** @p block has the flags, and the pid if there is no column for it. */
static void read_block(const struct ht_row_template *template, const char *line,
		       struct ht_block *block)
{
	const size_t *ends = template->ends;
	ht_simd64 numbers = { load_word(line + ends[0]), load_word(line + ends[1]),
			      load_word(line + ends[2]), load_word(line + ends[3]) };

	// As join_digits(), on all four columns at once.
	numbers = (ht_simd64)((ht_simd16)(numbers & template->masks) * (10 << 8 | 1) >> 8);
	numbers = (ht_simd64)((ht_simd32)numbers * (100 << 16 | 1) >> 16);
	numbers = (ht_simd64)((ht_simd32)(numbers & UINT32_MAX) * 10000) + (numbers >> 32);
	block->pid |= (int32_t)numbers[HT_TEMPLATE_PID];
	block->size_bytes = numbers[HT_TEMPLATE_SIZE] + high_digits(line + ends[HT_TEMPLATE_SIZE]);
	block->overhead_bytes = (uint32_t)numbers[HT_TEMPLATE_OVERHEAD];
	if (block->flags & HT_BLOCK_HAS_SEQUENCE)
		block->sequence = numbers[HT_TEMPLATE_SEQUENCE] +
				  high_digits(line + ends[HT_TEMPLATE_SEQUENCE]);
	block->address = hex_word(line + template->length);
	if (template->high_address_mask)
		block->address |=
			(hex_word(line + template->length - WORD) & template->high_address_mask)
			<< 32;
}

/** Whether a block is surely neither a guard nor impossible. */
static bool is_plain(const struct ht_block *block, unsigned digits)
{
	return block->size_bytes > block->overhead_bytes &&
	       (block->sequence > 0 || !(block->flags & HT_BLOCK_HAS_SEQUENCE)) &&
	       ht_row_fits_memory(block, digits);
}

HT_WIDE_LOOP size_t ht_row_template_scan(const struct ht_row_template *restrict template,
					 struct ht_span text, size_t *cursor,
					 struct ht_scanned_rows ret)
{
	const struct ht_block blank = {
		.pid = template->layout & HT_ROW_PID ? 0 : HT_PID_UNKNOWN,
		.flags = HT_BLOCK_HAS_ADDRESS |
			 (template->layout & HT_ROW_OVERHEAD ? HT_BLOCK_HAS_OVERHEAD : 0) |
			 (template->layout & HT_ROW_SEQUENCE ? HT_BLOCK_HAS_SEQUENCE : 0),
	};
	size_t count = 0;
	size_t end = *cursor;

	while (count < ret.capacity && end + template->length < text.length) {
		size_t start = end;
		const char *line = text.text + start;
		struct ht_block block = blank;
#pragma GCC unroll 3
		for (size_t i = 0; i < ROW_CACHE_LINES; i++)
			__builtin_prefetch(line + READ_AHEAD_BYTES + i * CACHE_LINE_BYTES);

		// A line that fits has no line end before the end of its address.
		bool fit = fits(template, line);
		size_t from = fit ? start + template->length : start;
		const char *line_feed = memchr(text.text + from, '\n', text.length - from);
		size_t text_end = (size_t)(line_feed - text.text);
		end = text_end + 1;
		if (!fit || end - start > LONGEST_ROW_BYTES)
			continue;
		read_block(template, line, &block);
		if (!is_plain(&block, template->digits))
			continue;
		while (text.text[text_end - 1] == '\r')
			text_end--;
		ret.blocks[count] = block;
		ret.frames[count] = (struct ht_span){ text.text + from, text_end - from };
		ret.lines[count++] = (struct ht_scanned_line){ (uint32_t)start, (uint32_t)text_end,
							       (uint32_t)end };
	}
	*cursor = end;
	return count;
}
