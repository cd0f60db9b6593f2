/**
 * @file
 * The shape of a table's rows, learned from one that was read the slow way.
 *
 * Nearly every row differs from the one before only in its digits and its backtrace. A line that
 * fits the shape needs no cleaning and no search for its columns, and is checked 16 bytes at a time
 * with the compiler's vector types, which any host has. Threading: a shape may be shared to match.
 */
#ifndef HT_READ_CONSOLE_SHAPE_H
#define HT_READ_CONSOLE_SHAPE_H

#include "heaptally/read/console/nuttx_row.h"

enum {
	HT_SHAPE_STEP = 16,
	HT_SHAPE_MOST_STEPS = 16,
	/** Matching may look at this many bytes before a line and after its address. */
	HT_SHAPE_MARGIN = HT_SHAPE_STEP,
};

typedef int8_t ht_shape_bytes __attribute__((vector_size(HT_SHAPE_STEP)));

/** Signed comparisons are the ones that every vector unit has, hence the bias. */
struct ht_shape_step {
	/** A byte fits if adding the bias leaves it at or below the limit, for either of two
	 * ranges. */
	ht_shape_bytes bias[2];
	ht_shape_bytes limit[2];
	/** A blank must not follow a byte above this: inside a number's column, a digit. */
	ht_shape_bytes limit_before_blank;
};

/** Zeroed before it is filled, so that equal shapes have equal bytes. */
struct ht_shape {
	/** Of a line up to the end of its address; 0 if there is no shape. */
	size_t length;
	unsigned layout;
	unsigned digits;
	bool aligned;
	/** Where the columns end. */
	size_t pid_end;
	size_t size_end;
	size_t overhead_end;
	size_t sequence_end;
	/** The bits that an address has above its lowest 32. */
	uint64_t high_address_mask;
	/** How many bytes of the prefix cleaning takes out, and where the clean row starts. */
	ptrdiff_t dropped_bytes;
	size_t start;
	struct ht_shape_step steps[HT_SHAPE_MOST_STEPS];
};

/** @p row was parsed from @p clean, which is @p raw cleaned. Not every row gives a shape. */
void ht_shape_learn(struct ht_shape *shape, struct ht_span raw, struct ht_span clean,
		    const struct ht_row *row);
/** Reads all but the stack from a @p line that is at least as long as the shape. */
bool ht_shape_match(const struct ht_shape *shape, const char *line, struct ht_block *ret);

#endif
