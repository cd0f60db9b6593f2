/**
 * @file
 * The fast way through a table: runs of plain rows that fit the shape of an earlier one.
 *
 * Workers scan a stretch of the input ahead, and change nothing. The reader's thread then enters
 * each run but for its last row, since more of that one may follow. It enters just what the slow
 * way would have, so the result depends neither on the workers nor on where stretches end.
 *
 * A zeroed burst is ready. Threading: one thread at a time.
 */
#ifndef HT_RTOS_NUTTX_FAST_ROWS_H
#define HT_RTOS_NUTTX_FAST_ROWS_H

#include "rtos/nuttx/reader.h"
#include "rtos/nuttx/row_template.h"

enum { HT_BURST_MOST_PARTS = 64 };

/** One job's part of the stretch, and the plain rows in it. */
struct ht_burst_part {
	struct ht_span text;
	struct ht_blocks blocks;
	HT_VECTOR(struct ht_scanned_line) lines;
};

struct ht_burst {
	struct ht_shape shape;
	/** What the backtraces must be like: HT_FRAMES_PADDED, unless the firmware does not pad. */
	enum ht_row_frames frames;
	/** The layouts that the shape's was chosen from. */
	unsigned layouts;
	const struct ht_stack_cache *cache;
	struct ht_burst_part parts[HT_BURST_MOST_PARTS];
	size_t part_count;
	/** The next row. */
	size_t part;
	size_t row;
	/** Since the shape was learned; a stretch is at most twice as long, so little is in vain.
	 */
	size_t taken_bytes;
};

void ht_burst_deinit(struct ht_burst *burst);
/** The bytes that were scanned are going away. */
void ht_burst_forget(struct ht_burst *burst);
/**
 * Enters the rows that @p bytes starts with, if any, and steps past them. @p previous is the line
 * that was read last, and lies just before @p bytes.
 */
struct ht_error *ht_burst_read(struct ht_burst *burst, struct ht_nuttx *nuttx,
			       struct ht_span previous, struct ht_span *bytes);

#endif
