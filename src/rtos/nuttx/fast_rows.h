/**
 * @file
 * Reads runs of plain rows that fit the template of an earlier row, in place of the general parser.
 *
 * Workers scan a stretch of the input ahead, and change nothing. The reader's thread then adds each
 * run but for its last row, since more of that one may follow. It adds just what the general parser
 * would, so the result depends neither on the workers nor on where stretches end.
 *
 * Threading: one thread at a time.
 */
#ifndef HT_RTOS_NUTTX_FAST_ROWS_H
#define HT_RTOS_NUTTX_FAST_ROWS_H

#include "heaptally/console/builder.h"
#include "heaptally/console/stack_cache.h"
#include "rtos/nuttx/row_template.h"

enum { HT_FAST_ROWS_MOST_PARTS = 64 };

/** One job's part of the stretch, and the plain rows in it. */
struct ht_fast_rows_part {
	struct ht_span text;
	struct ht_blocks blocks;
	HT_VECTOR(struct ht_scanned_line) lines;
};

struct ht_fast_rows {
	struct ht_row_template template;
	/** What the backtraces must be like: HT_FRAMES_PADDED, unless the firmware does not pad. */
	enum ht_row_frames frames;
	/** The layouts that the template's was chosen from. */
	unsigned layouts;
	const struct ht_stack_cache *cache;
	struct ht_fast_rows_part parts[HT_FAST_ROWS_MOST_PARTS];
	size_t part_count;
	/** The next row. */
	size_t part;
	size_t row;
	/** Since the template was learned. A stretch is at most twice that, to limit waste. */
	size_t taken_bytes;
};

void ht_fast_rows_deinit(struct ht_fast_rows *fast);
/** The dialect's read_fast_rows(). */
struct ht_error *ht_fast_rows_read(void *state, struct ht_span previous, bool new_input,
				   struct ht_span *bytes);

#endif
