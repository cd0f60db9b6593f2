/**
 * @file
 * The shape of a table's rows, learned from one that was read the slow way.
 *
 * Nearly every row differs from the one before only in its digits and its backtrace. A line that
 * fits the shape needs no cleaning and no search for its columns, and is checked 32 bytes at a
 * time. Threading: scans may share a shape.
 */
#ifndef HT_RTOS_NUTTX_ROW_TEMPLATE_H
#define HT_RTOS_NUTTX_ROW_TEMPLATE_H

#include "heaptally/console/simd.h"
#include "rtos/nuttx/row.h"

enum {
	HT_SHAPE_MOST_STEPS = 8,
	/** A scan may look at this many bytes before and after its text. */
	HT_SHAPE_BYTES_BEFORE = 16,
	HT_SHAPE_BYTES_AFTER = HT_LANE_BYTES,
};

enum { HT_SHAPE_PID, HT_SHAPE_SIZE, HT_SHAPE_OVERHEAD, HT_SHAPE_SEQUENCE, HT_SHAPE_NUMBERS };

struct ht_shape_step {
	/** Each byte must lie in one of two ranges, each of at most 128 values. */
	ht_lanes8 low[2];
	ht_lanes8 high[2];
	/** Inside a number's column: the bit that a digit has and a blank has not. */
	ht_lanes8 digit_bit;
};

/** Zeroed before it is filled, so that equal shapes have equal bytes. */
struct ht_shape {
	struct ht_shape_step steps[HT_SHAPE_MOST_STEPS];
	/** Where each number's column ends, and its bits in the eight bytes before that. */
	size_t ends[HT_SHAPE_NUMBERS];
	ht_lanes64 masks;
	/** The bits that an address has above its lowest 32. */
	uint64_t high_address_mask;
	/** Of a line up to the end of its address; 0 if there is no shape. */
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

/** @p row was parsed from @p clean, which is @p raw cleaned. Not every row gives a shape. */
void ht_shape_learn(struct ht_shape *shape, struct ht_span raw, struct ht_span clean,
		    const struct ht_row *row);
/**
 * Finds the next lines that fit, from @p cursor on in @p text, which is whole lines. It passes over
 * blocks that need a closer look. Gives their number, and 0 at the end.
 */
size_t ht_shape_scan(const struct ht_shape *shape, struct ht_span text, size_t *cursor,
		     struct ht_scanned_rows ret);

#endif
