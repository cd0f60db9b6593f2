/**
 * @file
 * One row of a NuttX memdump table, in any layout and behind any prefix.
 *
 * Threading: parsing keeps no state.
 */
#ifndef HT_RTOS_NUTTX_ROW_H
#define HT_RTOS_NUTTX_ROW_H

#include "heaptally/model/snapshot.h"

/** A layout is the set of columns that a row has besides Size and Address. */
enum {
	HT_ROW_PID = 1 << 0,
	HT_ROW_OVERHEAD = 1 << 1,
	HT_ROW_SEQUENCE = 1 << 2,
	HT_ROW_LAYOUTS = 8,

	HT_ROW_PID_WIDTH = 6,
	HT_ROW_NUMBER_WIDTH = 12,
	HT_ROW_OVERHEAD_WIDTH = 9,
};

enum ht_row_frames {
	HT_FRAMES_NONE,
	/** Each has all its 8 or 16 digits. */
	HT_FRAMES_PADDED,
	/** Addresses, none of full length. */
	HT_FRAMES_UNPADDED,
	/** Addresses, some of full length. */
	HT_FRAMES_UNEVEN,
	/** Something else follows the address. */
	HT_FRAMES_BROKEN,
};

struct ht_row {
	/** With no stack yet. */
	struct ht_block block;
	unsigned layout;
	/** Where its first column starts, and where its address ends. */
	size_t start;
	size_t address_end;
	/** Whether the columns have NuttX's widths, which shows that no byte of them is lost. */
	bool numbers_aligned;
	bool address_aligned;
	/** The digits of a padded address; 0 if unknown. */
	unsigned digits;
	enum ht_row_frames frames;
};

struct ht_row_rules {
	/** Bit n: layout n is possible. */
	unsigned layouts;
	/** For a row whose blanks were changed: the layouts to try, the one with most columns
	 * first. */
	unsigned loose_layouts;
};

bool ht_row_parse(struct ht_span line, struct ht_row_rules rules, struct ht_row *ret);
bool ht_row_is_aligned(const struct ht_row *row);
/** What @p text, which follows an address of @p digits, is. */
enum ht_row_frames ht_row_check_frames(struct ht_span text, unsigned digits);
/** Interns the addresses in @p text, whatever separates them. */
struct ht_error *ht_row_intern_frames(struct ht_stacks *stacks, struct ht_span text, uint32_t *ret);
/** How a backtrace was printed, as one number. */
__attribute__((unused)) static inline uint8_t ht_row_form(enum ht_row_frames frames,
							  unsigned digits)
{
	return (uint8_t)(digits + frames);
}

/** With room to spare, for a block whose address is not where it starts. */
__attribute__((unused)) static inline bool ht_row_fits_memory(const struct ht_block *block,
							      unsigned digits)
{
	uint64_t top = digits == 8 ? UINT32_MAX : UINT64_MAX;

	return block->size_bytes >> 40 == 0 && block->size_bytes / 2 <= top - block->address;
}

/** What is impossible about a block, to follow "this block"; NULL if nothing. */
const char *ht_row_impossibility(const struct ht_block *block, unsigned digits,
				 int32_t highest_listed_pid);

/** The two numbers that end @p line; @p aligned tells whether they have a footer's widths. */
bool ht_row_parse_footer(struct ht_span line, int64_t ret[2], bool *aligned);

#endif
