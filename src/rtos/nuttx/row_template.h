/**
 * @file
 * The template of a table's rows, learned from one that the general parser has read.
 *
 * Nearly every row differs from the one before only in its digits and its backtrace. A line that
 * fits the template needs no cleaning and no search for its columns, and is checked 32 bytes at a
 * time. Threading: scans may share a template.
 */
#ifndef HT_RTOS_NUTTX_ROW_TEMPLATE_H
#define HT_RTOS_NUTTX_ROW_TEMPLATE_H

#include "heaptally/console/simd.h"
#include "rtos/nuttx/row.h"

enum {
	HT_TEMPLATE_MOST_STEPS = 8,
	/** A scan may look at this many bytes before and after its text. */
	HT_TEMPLATE_BYTES_BEFORE = 16,
	HT_TEMPLATE_BYTES_AFTER = HT_SIMD_BYTES,
};

enum {
	HT_TEMPLATE_PID,
	HT_TEMPLATE_SIZE,
	HT_TEMPLATE_OVERHEAD,
	HT_TEMPLATE_SEQUENCE,
	HT_TEMPLATE_NUMBERS
};

struct ht_row_template_step {
	/** Each byte must lie in one of two ranges, each of at most 128 values. */
	ht_simd8 low[2];
	ht_simd8 high[2];
	/** Inside a number's column: the bit that a digit has and a blank has not. */
	ht_simd8 digit_bit;
};

/** Zeroed before it is filled, so that equal templates have equal bytes. */
struct ht_row_template {
	struct ht_row_template_step steps[HT_TEMPLATE_MOST_STEPS];
	/** Where each number's column ends, and its bits in the eight bytes before that. */
	size_t ends[HT_TEMPLATE_NUMBERS];
	ht_simd64 masks;
	/** The bits that an address has above its lowest 32. */
	uint64_t high_address_mask;
	/** Of a line up to the end of its address; 0 if there is no template. */
	size_t length;
	unsigned layout;
	unsigned digits;
	bool aligned;
	/** How many bytes of the prefix cleaning takes out, and where the clean row starts. */
	ptrdiff_t dropped_bytes;
	size_t start;
};

/** In bytes from the start of the scanned text: without and with the line end. */
struct ht_scanned_line {
	uint32_t start;
	uint32_t text_end;
	uint32_t end;
};

/** Where a scan puts the rows that it finds, with room for @c capacity in each. */
struct ht_scanned_rows {
	/** With no stacks. */
	struct ht_block *blocks;
	struct ht_scanned_line *lines;
	/** What follows each address. */
	struct ht_span *frames;
	size_t capacity;
};

/** @p row was parsed from @p clean, which is @p raw cleaned. Not every row gives a template. */
void ht_row_template_learn(struct ht_row_template *template, struct ht_span raw,
			   struct ht_span clean, const struct ht_row *row);
/**
 * Finds the next lines that fit, from @p cursor on in @p text, which is whole lines. It passes over
 * blocks that need a closer look. Gives their number, and 0 at the end.
 */
size_t ht_row_template_scan(const struct ht_row_template *template, struct ht_span text,
			    size_t *cursor, struct ht_scanned_rows ret);

#endif
