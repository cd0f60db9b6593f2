#include "rtos/nuttx/row.h"

#include <ctype.h>

#include "config.h"

enum {
	MOST_NUMBERS = 4,
	/** Of a blank and "0x". */
	ADDRESS_LEAD = 3,
	/** NuttX counts thread ids up from 0, and would take years to hand out this many more. */
	MOST_UNLISTED_PIDS = 1 << 24,
};

/** A decimal number, with the blanks before it. */
struct number {
	uint64_t magnitude;
	bool negative;
	size_t blanks_start;
	size_t start;
	size_t end;
};

/** The numbers before some column of a line, the rightmost first. */
struct numbers {
	struct number at[MOST_NUMBERS];
	size_t count;
};

static size_t skip_blanks_back(const char *text, size_t end)
{
	while (end > 0 && text[end - 1] == ' ')
		end--;
	return end;
}

static void read_numbers_back(const char *text, size_t end, struct numbers *ret)
{
	end = skip_blanks_back(text, end);
	for (ret->count = 0; ret->count < MOST_NUMBERS; ret->count++) {
		struct number *number = &ret->at[ret->count];
		size_t start = end;
		while (start > 0 && isdigit((unsigned char)text[start - 1]))
			start--;
		struct ht_span digits = { text + start, end - start };
		if (!ht_span_take_decimal(&digits, &number->magnitude))
			return;
		number->negative = start > 0 && text[start - 1] == '-';
		number->start = start - number->negative;
		number->end = end;
		end = number->blanks_start = skip_blanks_back(text, number->start);
		if (end > 0 && end == number->start && text[end - 1] != ']' && text[end - 1] != '>')
			return;
	}
}

static size_t list_widths(unsigned layout, size_t ret[MOST_NUMBERS])
{
	size_t count = 0;

	if (layout & HT_ROW_SEQUENCE)
		ret[count++] = HT_ROW_NUMBER_WIDTH;
	if (layout & HT_ROW_OVERHEAD)
		ret[count++] = HT_ROW_OVERHEAD_WIDTH;
	ret[count++] = HT_ROW_NUMBER_WIDTH;
	if (layout & HT_ROW_PID)
		ret[count++] = HT_ROW_PID_WIDTH;
	return count;
}

static bool fill_block(const struct numbers *numbers, unsigned layout, struct ht_block *ret)
{
	const struct number *next = numbers->at;

	*ret = (struct ht_block){ .pid = HT_PID_UNKNOWN };
	if (layout & HT_ROW_SEQUENCE) {
		ret->sequence = next++->magnitude;
		ret->flags |= HT_BLOCK_HAS_SEQUENCE;
	}
	if (layout & HT_ROW_OVERHEAD) {
		if (next->magnitude > UINT32_MAX)
			return false;
		ret->overhead_bytes = (uint32_t)next++->magnitude;
		ret->flags |= HT_BLOCK_HAS_OVERHEAD;
	}
	ret->size_bytes = next++->magnitude;
	for (const struct number *number = numbers->at; number < next; number++) {
		if (number->negative)
			return false;
	}
	if (!(layout & HT_ROW_PID))
		return true;
	if (next->magnitude > (uint64_t)INT32_MAX + next->negative)
		return false;
	// The lowest value stands for "unknown"; its neighbour is just as impossible.
	int32_t pid = (int32_t)HT_MIN(next->magnitude, INT32_MAX);
	ret->pid = next->negative ? -pid : pid;
	return true;
}

static bool fits_layout(const struct numbers *numbers, unsigned layout, bool aligned,
			struct ht_row *row)
{
	size_t widths[MOST_NUMBERS];
	size_t count = list_widths(layout, widths);

	if (numbers->count < count)
		return false;
	const struct number *first = &numbers->at[count - 1];
	for (size_t i = 0; aligned && i < count; i++) {
		size_t room = numbers->at[i].end - numbers->at[i].blanks_start;
		// The blanks of a prefix run into those of the first column.
		if (i + 1 < count ? room != widths[i] : room < widths[i])
			return false;
	}
	row->layout = layout;
	row->numbers_aligned = aligned;
	row->start = aligned ? HT_MIN(first->start, first->end - widths[count - 1]) : first->start;
	return fill_block(numbers, layout, &row->block);
}

static bool choose_layout(const struct numbers *numbers, unsigned layouts, bool aligned,
			  struct ht_row *row)
{
	static const unsigned most_columns_first[] = {
		HT_ROW_PID | HT_ROW_OVERHEAD | HT_ROW_SEQUENCE,
		HT_ROW_PID | HT_ROW_SEQUENCE,
		HT_ROW_PID | HT_ROW_OVERHEAD,
		HT_ROW_PID,
		HT_ROW_OVERHEAD,
		0,
	};

	for (size_t i = 0; i < HT_COUNT_OF(most_columns_first); i++) {
		unsigned layout = most_columns_first[i];
		if ((layouts & 1U << layout) && fits_layout(numbers, layout, aligned, row))
			return true;
	}
	return false;
}

/** Takes "0x" and its digits, and gives their number. Another "0x" may follow with no blank. */
static size_t take_address(struct ht_span *text, uint64_t *ret)
{
	uint64_t value = 0;
	size_t end = 2;

	if (text->length < 3 || text->text[0] != '0' || text->text[1] != 'x')
		return 0;
	for (; end < text->length && isxdigit((unsigned char)text->text[end]); end++) {
		unsigned char digit = (unsigned char)text->text[end];
		if (digit == '0' && end + 1 < text->length && text->text[end + 1] == 'x')
			break;
		if (value >> 60)
			return 0;
		// A letter has bit 6 set, and its low bits are 9 short of its value.
		value = value << 4 | ((digit & 0xfU) + 9 * (digit >> 6));
	}
	if (end == 2)
		return 0;
	*ret = value;
	*text = (struct ht_span){ text->text + end, text->length - end };
	return end - 2;
}

enum ht_row_frames ht_row_check_frames(struct ht_span text, unsigned digits)
{
	size_t count = 0;
	size_t full = 0;
	uint64_t address = 0;

	for (ht_span_skip_blanks(&text); text.length > 0; ht_span_skip_blanks(&text)) {
		size_t length = take_address(&text, &address);
		if (length == 0 || (text.length > 0 && text.text[0] != ' '))
			return HT_FRAMES_BROKEN;
		if (digits == 0 && (length == 8 || length == 16))
			digits = (unsigned)length;
		full += length == digits;
		count++;
	}
	if (full == count)
		return count ? HT_FRAMES_PADDED : HT_FRAMES_NONE;
	return full ? HT_FRAMES_UNEVEN : HT_FRAMES_UNPADDED;
}

static void read_address(struct ht_span line, size_t at, size_t numbers_end, struct ht_row *row)
{
	struct ht_span rest = ht_span_after(line, at);

	if (take_address(&rest, &row->block.address))
		row->block.flags |= HT_BLOCK_HAS_ADDRESS;
	row->address_end = line.length - rest.length;
	size_t digits = row->address_end - numbers_end - ADDRESS_LEAD;
	row->address_aligned = row->address_end > at && (digits == 8 || digits == 16);
	row->digits = row->address_aligned && row->numbers_aligned ? (unsigned)digits : 0;
	row->frames = ht_row_check_frames(rest, row->digits);
}

static bool parse_at(struct ht_span line, size_t at, struct ht_row_rules rules, struct ht_row *row)
{
	struct numbers numbers;

	read_numbers_back(line.text, at, &numbers);
	if (!choose_layout(&numbers, rules.layouts, true, row) &&
	    !choose_layout(&numbers, rules.loose_layouts, false, row))
		return false;
	if (line.text[at] == '0') {
		read_address(line, at, numbers.at[0].end, row);
		return true;
	}
	// A bug in NuttX's format string prints "*p" for the address, and perhaps junk after it.
	row->address_end = line.length;
	row->address_aligned = true;
	row->digits = 0;
	row->frames = HT_FRAMES_NONE;
	return true;
}

/** `     7         176       40         412 0x20001a48 0x08003c1e 0x080112f0` */
bool ht_row_parse(struct ht_span line, struct ht_row_rules rules, struct ht_row *ret)
{
	const char *text = line.text;

	for (size_t i = 1; i + 1 < line.length; i++) {
		bool address = text[i + 1] == 'x' && text[i] == '0' && text[i - 1] == ' ';
		bool misprint = text[i] == '*' && text[i + 1] == 'p';
		if ((address || misprint) && parse_at(line, i, rules, ret))
			return true;
	}
	return false;
}

struct ht_error *ht_row_intern_frames(struct ht_stacks *stacks, struct ht_span text, uint32_t *ret)
{
	// One more than the limit, for the stack table to refuse.
	uint64_t addresses[CONFIG_MAX_FRAMES + 1];
	size_t depth = 0;

	while (text.length > 0 && depth < HT_COUNT_OF(addresses)) {
		if (!take_address(&text, &addresses[depth]))
			text = ht_span_after(text, 1);
		else if (addresses[depth] != 0)
			depth++;
	}
	return ht_stacks_add_addresses(stacks, HT_ADDRESS_PRINTED, addresses, depth, ret);
}

const char *ht_row_impossibility(const struct ht_block *block, unsigned digits,
				 int32_t highest_listed_pid)
{
	if (block->pid != HT_PID_UNKNOWN &&
	    (block->pid < HT_PID_POOL_BACKING ||
	     block->pid > (int64_t)highest_listed_pid + MOST_UNLISTED_PIDS))
		return "has a pid that no task can have";
	if (block->size_bytes == 0)
		return "has a size of 0";
	if (block->size_bytes < block->overhead_bytes)
		return "is smaller than its own header";
	if (!ht_row_fits_memory(block, digits))
		return "runs past the end of memory";
	return NULL;
}

bool ht_row_parse_footer(struct ht_span line, int64_t ret[2], bool *aligned)
{
	struct numbers numbers;

	read_numbers_back(line.text, line.length, &numbers);
	if (numbers.count < 2)
		return false;
	for (size_t i = 0; i < 2; i++) {
		const struct number *number = &numbers.at[1 - i];
		if (number->magnitude > INT64_MAX)
			return false;
		ret[i] =
			number->negative ? -(int64_t)number->magnitude : (int64_t)number->magnitude;
	}
	*aligned = numbers.at[0].end - numbers.at[1].end == HT_ROW_NUMBER_WIDTH &&
		   numbers.at[1].end - numbers.at[1].blanks_start >= HT_ROW_NUMBER_WIDTH;
	return true;
}

bool ht_row_is_aligned(const struct ht_row *row)
{
	return row->numbers_aligned && row->address_aligned;
}
